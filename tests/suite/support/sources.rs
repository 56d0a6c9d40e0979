//! The project's own source files, for tests of how it is laid out.

use std::path::{Path, PathBuf};

/// Each Rust file under `folder` of the project, as its path from there and its text without comments.
pub(crate) fn sources(folder: &str) -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let (mut unvisited, mut found) = (vec![root.clone()], Vec::new());
    while let Some(path) = unvisited.pop() {
        if path.is_dir() {
            unvisited.extend(std::fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = std::fs::read_to_string(&path).unwrap();
            let code: Vec<_> = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
            found.push((path.strip_prefix(&root).unwrap().to_owned(), code.join("\n")));
        }
    }
    found
}
