//! The layout that docs/architecture.md describes: modules form no circle, and tables are private.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::support::sources;

/// Words, `::`, and every other sign alone.
fn tokens(code: &str) -> Vec<&str> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[A-Za-z0-9_]+|::|[!-~]").unwrap());
    TOKEN.find_iter(code).map(|token| token.as_str()).collect()
}

/// The first name of each path in `tree`, which is a path or a `{…}` list of them.
fn first_names<'a>(tree: &[&'a str]) -> Vec<&'a str> {
    if tree[0] != "{" {
        return vec![tree[0]];
    }
    let (mut names, mut depth) = (Vec::new(), 0);
    for pair in tree.windows(2) {
        depth += i32::from(pair[0] == "{") - i32::from(pair[0] == "}");
        match pair {
            _ if depth == 0 => break,
            ["{" | ",", name] if depth == 1 && *name != "}" => names.push(*name),
            _ => {}
        }
    }
    names
}

/// What `code` takes from its crate's root, by `crate::` or by as many `super::` as it lies deep.
fn names_from_root(code: &str, file_depth: usize) -> BTreeSet<&str> {
    let tokens = tokens(code);
    // For each open brace, whether it is that of an inline module.
    let (mut names, mut braces) = (BTreeSet::new(), Vec::new());
    for at in 0..tokens.len() {
        match tokens[at..] {
            ["{", ..] => braces.push(at >= 2 && tokens[at - 2] == "mod"),
            ["}", ..] => drop(braces.pop()),
            ["crate", "::", ..] => names.extend(first_names(&tokens[at + 2..])),
            ["super", "::", ..] => {
                let steps = tokens[at..].chunks(2).take_while(|step| *step == ["super", "::"]).count();
                if steps == file_depth + braces.iter().filter(|is_module| **is_module).count() {
                    names.extend(first_names(&tokens[at + 2 * steps..]));
                }
            }
            _ => {}
        }
    }
    names
}

/// The module that each name in the crate's root comes from.
fn origins(root: &str) -> BTreeMap<&str, &str> {
    let tokens = tokens(root);
    let mut origins = BTreeMap::new();
    for statement in tokens.split(|token| *token == ";") {
        if let [.., "mod", module] = statement {
            origins.insert(*module, *module);
        } else if let Some(at) = statement.iter().position(|token| *token == "use") {
            let path: Vec<_> =
                statement[at + 1..].iter().filter(|token| !["crate", "self", "::"].contains(token)).collect();
            assert!(!path.contains(&&"*"), "a glob in the root hides where names come from");
            path[1..].iter().for_each(|name| _ = origins.entry(**name).or_insert(*path[0]));
        }
    }
    origins
}

/// Each use of a module that is not to the left of its user in `layers`.
fn violations(layers: &[&str], root: &str, files: &[(&Path, &str)]) -> Vec<String> {
    let (origins, mut found) = (origins(root), Vec::new());
    let rank = |module: &str| layers.iter().position(|layer| *layer == module);
    for (path, code) in files {
        let module_path = path.with_extension("");
        let steps: Vec<_> = module_path.iter().filter(|step| *step != "mod").collect();
        let module = steps[0].to_str().unwrap();
        let own_rank =
            rank(module).unwrap_or_else(|| panic!("docs/architecture.md has no layer for {module}"));
        for name in names_from_root(code, steps.len()) {
            let origin = origins.get(name).copied().unwrap_or(name);
            if name == "*" || rank(origin) > Some(own_rank) {
                found.push(format!("{} names {name} of {origin}", path.display()));
            }
        }
    }
    found
}

#[test]
fn no_module_names_one_to_its_right() {
    for folder in ["src", "actors/src"] {
        let mut lines = include_str!("../../docs/architecture.md").lines();
        let order = lines.find_map(|line| line.strip_prefix(folder).filter(|order| order.contains(" < ")));
        let layers: Vec<_> = order.unwrap().split('<').map(str::trim).collect();
        let sources = sources(folder);
        let (_, root) = sources.iter().find(|(path, _)| path == Path::new("lib.rs")).unwrap();
        let mut files: Vec<_> = sources.iter().map(|(path, code)| (path.as_path(), code.as_str())).collect();
        files.retain(|(path, _)| !matches!(path.to_str(), Some("lib.rs" | "main.rs")));
        assert!(files.len() > layers.len());
        assert_eq!(violations(&layers, root, &files), [""; 0], "{folder} is {layers:?}");
    }
}

#[test]
fn a_use_is_seen_through_lists_re_exports_and_super() {
    let root = "mod low; pub mod high; pub use high::{deep::Thing, Other as Renamed}; pub use low::Base;";
    for (path, code, is_violation) in [
        ("low/a.rs", "use crate::high::Thing;", true),
        ("low/a.rs", "use crate::{Base, low::{b, c}, Thing};", true),
        ("low/a.rs", "fn f() -> crate::Renamed {}", true),
        ("low/a.rs", "use crate::*;", true),
        ("low/a.rs", "use super::super::high;", true),
        ("low/mod.rs", "use super::Thing;", true),
        ("low.rs", "mod tests { use super::super::Thing; }", true),
        ("low.rs", "mod tests { use super::*; }", false),
        ("low/a.rs", "use super::high; use crate::{Base, low::{high, Thing}};", false),
        ("high/a.rs", "use crate::{Base, Thing};", false),
    ] {
        let found = violations(&["low", "high"], root, &[(Path::new(path), code)]);
        assert_eq!(!found.is_empty(), is_violation, "{path}: {code}");
    }
}

/// Each table that a file under `folder` declares: the file, the table's visibility and its stored name.
fn tables(folder: &str) -> Vec<(PathBuf, String, String)> {
    let table = Regex::new(r#"(pub\S*)? ?const \w+: Table<[^=]*=\s*Table::\w+\("([^"]+)""#).unwrap();
    let mut tables = Vec::new();
    for (path, code) in sources(folder).into_iter().filter(|(path, _)| !path.starts_with("upgrade")) {
        for found in table.captures_iter(code.split("#[cfg(test)]").next().unwrap()) {
            let visibility = found.get(1).map_or("", |visibility| visibility.as_str());
            tables.push((path.clone(), visibility.to_owned(), found[2].to_owned()));
        }
    }
    tables
}

#[test]
fn a_table_is_declared_once_and_is_private_to_its_feature_or_the_engine() {
    let (of_features, of_engine) = (tables("src"), tables("actors/src"));
    assert!(of_features.len() > 40 && of_engine.len() > 20);
    for (path, visibility, name) in &of_features {
        let is_top =
            path.components().count() == 1 || path.iter().nth(1).is_some_and(|file| file == "mod.rs");
        let is_private = visibility.is_empty() || (visibility == "pub(super)" && !is_top);
        assert!(is_private, "{name} can be opened from outside the folder of {}", path.display());
    }
    for (_, visibility, name) in &of_engine {
        assert_ne!(visibility, "pub", "{name} can be opened from outside the engine");
    }
    let mut names = BTreeSet::new();
    for (path, _, name) in of_features.iter().chain(&of_engine) {
        assert!(names.insert(name), "{} declares {name} again", path.display());
    }
}

#[test]
fn the_engine_names_no_feature() {
    let feature =
        Regex::new(r"(?i)inbox|markdown|blocklist|\bhistory::|PastText|PersonId|follow_?up").unwrap();
    for (path, code) in sources("actors/src") {
        assert_eq!(feature.find(&code).map(|word| word.as_str()), None, "in {}", path.display());
    }
}

#[test]
fn only_the_zone_turns_a_moment_into_a_day_or_words() {
    let in_utc = Regex::new(r#"\.date_naive\(|\.to_rfc(3339|2822)|\.format\("%[^"]*"\)"#).unwrap();
    // File names and the JSON of `moltbook-mcp` stay in UTC, and the budget's hours are no moments.
    let exempt = ["backup/export.rs", "backup/repair.rs", "import/tools.rs", "settings/budget.rs"];
    for (path, code) in sources("src").into_iter().chain(sources("actors/src")) {
        // A day that the zone has given may be formatted, if it is called `date` or `day`.
        let is_of_a_day = |at: usize| code[..at].ends_with("date") || code[..at].ends_with("day");
        let found = in_utc.find_iter(&code).find(|found| !is_of_a_day(found.start()));
        let is_exempt = exempt.iter().any(|file| path == Path::new(file));
        assert!(is_exempt || found.is_none(), "{found:?} in {}", path.display());
    }
}

/// Each whole path in `tree`, which starts with a path or a `{…}` list of them.
fn paths<'a>(tree: &[&'a str]) -> Vec<Vec<&'a str>> {
    // For each open brace, how many names come before it.
    let (mut paths, mut path, mut braces) = (Vec::new(), Vec::new(), Vec::new());
    for (at, token) in tree.iter().enumerate() {
        match *token {
            "{" => braces.push(path.len()),
            "," => path.truncate(braces.last().copied().unwrap_or_default()),
            "}" => drop(braces.pop()),
            "::" | "self" => {}
            name => path.push(name),
        }
        let ends_path = !["{", ",", "}", "::"].contains(token) && tree.get(at + 1) != Some(&"::");
        paths.extend(ends_path.then(|| path.clone()));
        if braces.is_empty() && (ends_path || *token == "}") {
            break;
        }
    }
    paths
}

/// Where `code` reaches the store. The engine's types and constants of plain data do not count.
fn reaches_for_the_store(code: &str) -> Vec<String> {
    let (tokens, mut found) = (tokens(code), Vec::new());
    for at in 0..tokens.len() {
        match tokens[at..] {
            [".", "state", ".", "now", ..] => {}
            [".", "state", ".", method, ..]
            | [".", method @ ("read" | "write" | "read_store" | "write_store"), "(", ..] => {
                found.push(method.into())
            }
            ["moltkeeper_actors", "::", ..] => {
                let is_forbidden = |path: &&Vec<&str>| match path[..] {
                    [.., "*"] | ["Tx" | "Table" | "State" | "StoreFolder", ..] => true,
                    // A function, or a module through which one could be called.
                    ["journal" | "records", ..] => {
                        path.iter().all(|name| name.starts_with(char::is_lowercase))
                    }
                    _ => false,
                };
                found
                    .extend(paths(&tokens[at + 2..]).iter().filter(is_forbidden).map(|path| path.join("::")));
            }
            _ => {}
        }
    }
    found
}

#[test]
fn no_interface_reaches_for_the_store() {
    let mut files = sources("src/interfaces");
    files.retain(|(path, _)| !path.ends_with("tests.rs"));
    assert!(files.len() > 30);
    for (path, code) in files {
        assert_eq!(reaches_for_the_store(&code), [""; 0], "in {}", path.display());
    }
}

#[test]
fn the_store_is_seen_through_lists_modules_and_other_names() {
    for (code, reaches) in [
        ("use moltkeeper_actors::{Ctx, Tx};", true),
        ("use moltkeeper_actors::State as Store;", true),
        ("use moltkeeper_actors::*;", true),
        ("use moltkeeper_actors::journal::{self, Entry};", true),
        ("use moltkeeper_actors::{Ctx, records::{sessions::Ending, pause}};", true),
        ("moltkeeper_actors::records::sessions::get(tx, 1)", true),
        ("ctx.state.changes()", true),
        ("store.read(work)", true),
        ("platform.write_store(work)", true),
        ("use moltkeeper_actors::records::sessions::{Ending, KEPT_DAYS}; use axum::extract::State;", false),
        ("use moltkeeper_actors::{journal::{Entry, Stage}, Ctx};", false),
        ("guidance::listing(&ctx.state, ctx.state.now())", false),
    ] {
        assert_eq!(!reaches_for_the_store(code).is_empty(), reaches, "{code}");
    }
}
