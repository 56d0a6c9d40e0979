//! Looking into a home.

use std::fs;
use std::path::{Path, PathBuf};

/// Every ordinary file under `folder`, in a fixed order.
pub(crate) fn files_under(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let within = |path: PathBuf| {
        if path.is_dir() { files_under(&path) } else { Vec::from_iter(path.is_file().then_some(path)) }
    };
    paths.into_iter().flat_map(within).collect()
}
