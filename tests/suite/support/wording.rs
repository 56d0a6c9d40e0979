//! The snapshots in `tests/wording`: one file for each tool, command or page, with a named case for
//! each thing that it can say. A test names the case that it expects, and never quotes a sentence.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

/// With this variable set, a case is written to its snapshot in place of being compared.
const UPDATE: &str = "UPDATE_SNAPSHOTS";
const CASE_MARK: &str = "=== ";

/// What differs from run to run, and what a snapshot shows in its place.
const VARYING: [(&str, &str); 15] = [
    (r"\S*/\.tmp[A-Za-z0-9]{6}", "<folder>"),
    (r"(127\.0\.0\.\d+|localhost):\d+", "<host>"),
    (r"\bpid \d+", "pid <pid>"),
    (r"\bos error \d+", "os error <number>"),
    (concat!(r"\b", env!("CARGO_PKG_VERSION"), r"\b"), "<version>"),
    (r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "<id>"),
    (r"at://did:plc:\w+/app\.bsky\.feed\.post/\w+", "<id>"),
    (r"did:plc:\w+", "<did>"),
    (r"\b\d{15,}\b", "<id>"),
    (r"moltbook_verify_[0-9a-f]+", "<code>"),
    (r"\b([A-Z][a-z]+day )?\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z| UTC)?)?", "<time>"),
    (r"\b\d\d:\d\d(:\d\d)?( UTC)?\b", "<time>"),
    (r"\b\d+( ?ms|[smhd])\b", "<span>"),
    // A table's columns are as wide as their longest value.
    (r"(\S) {2,}", "$1  "),
    (r"(?m) +$", ""),
];

/// A text of ours on its way to being compared with a snapshot.
pub(crate) struct Wording {
    snapshot: String,
    text: String,
}

impl Wording {
    /// `text` as said by `speaker`: a tool, a command, a page or a route.
    pub(crate) fn of(speaker: &str, text: &str) -> Self {
        Self { snapshot: speaker.into(), text: text.into() }
    }

    /// Only the lines that hold `value`, which the test itself supplied.
    #[track_caller]
    pub(crate) fn about(self, value: &str) -> Self {
        let lines: Vec<_> = self.text.lines().filter(|line| line.contains(value)).collect();
        assert!(!lines.is_empty(), "no line holds {value:?} in:\n{}", self.text);
        Self { text: lines.join("\n"), ..self }
    }

    /// With `<label>` in place of `value`, so that one case serves every platform or person.
    pub(crate) fn hiding(self, value: &str, label: &str) -> Self {
        Self { text: self.text.replace(value, &format!("<{label}>")), ..self }
    }

    /// Asserts that the text is the snapshot's `case`.
    #[track_caller]
    pub(crate) fn says(self, case: &'static str) {
        static MASKS: LazyLock<[(Regex, &str); VARYING.len()]> =
            LazyLock::new(|| VARYING.map(|(pattern, mask)| (Regex::new(pattern).unwrap(), mask)));
        let masked =
            MASKS.iter().fold(self.text, |text, (varying, mask)| varying.replace_all(&text, *mask).into());
        let (said, path) = (masked.trim_end(), folder().join(format!("{}.txt", self.snapshot)));
        if std::env::var_os(UPDATE).is_some() {
            return store(&path, case, said);
        }
        let snapshot = std::fs::read_to_string(path).unwrap_or_default();
        let expected = cases(&snapshot).remove(case);
        assert!(
            expected == Some(said),
            "{}, case {case:?}, said:\n{said}\nand its snapshot has:\n{}\nIf the change is meant, run with {UPDATE}=1.",
            self.snapshot,
            expected.unwrap_or("(no such case)"),
        );
    }
}

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/wording")
}

fn cases(snapshot: &str) -> BTreeMap<&str, &str> {
    let sections = snapshot.strip_prefix(CASE_MARK).into_iter().flat_map(|rest| rest.split("\n=== "));
    sections
        .map(|section| section.split_once('\n').unwrap())
        .map(|(case, text)| (case, text.trim_end()))
        .collect()
}

fn store(path: &Path, case: &str, text: &str) {
    let mut file = File::options().read(true).write(true).create(true).truncate(false).open(path).unwrap();
    // Tests that run side by side write to the same snapshot.
    file.lock().unwrap();
    let mut snapshot = String::new();
    file.read_to_string(&mut snapshot).unwrap();
    let mut cases = cases(&snapshot);
    cases.insert(case, text);
    let sections: Vec<_> = cases.iter().map(|(case, text)| format!("{CASE_MARK}{case}\n{text}\n")).collect();
    file.rewind().and_then(|()| file.set_len(0)).unwrap();
    file.write_all(sections.join("\n").as_bytes()).and_then(|()| file.unlock()).unwrap();
}

#[test]
fn every_case_in_a_snapshot_is_expected_by_some_test() {
    let suite: String = super::sources("tests/suite").into_iter().map(|(_, code)| code).collect();
    for file in std::fs::read_dir(folder()).unwrap() {
        let path = file.unwrap().path();
        for case in cases(&std::fs::read_to_string(&path).unwrap()).keys() {
            assert!(suite.contains(&format!("{case:?}")), "no test names {case:?} of {}", path.display());
        }
    }
}
