//! What a tool or a command answered, and the ways in which a test looks at it.

use std::process::Output;

use moltkeeper::{Reply, Time};
use serde_json::Value;

use super::Wording;

#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) text: String,
    pub(crate) is_error: bool,
    /// Null over MCP and from a command line, which give only text.
    data: Value,
    kind: Option<String>,
    /// When a failed call can be tried again. Only an embedded moltkeeper says.
    pub(crate) retry_at: Option<Time>,
    /// The tool or command, whose snapshot holds the wording.
    speaker: String,
}

impl Answer {
    pub(crate) fn of_reply(speaker: &str, reply: Reply) -> Self {
        let (kind, retry_at) =
            reply.failure.map(|failure| (failure.kind.label().into(), failure.retry_at)).unzip();
        let (text, is_error, data) = (reply.text, reply.is_error, reply.data);
        Self { text, is_error, data, kind, retry_at: retry_at.flatten(), speaker: speaker.into() }
    }

    /// From an interface that gives only text. There a failure starts with its kind.
    pub(crate) fn of_text(speaker: &str, text: String, is_error: bool) -> Self {
        let kind = text.split_once(": ").filter(|_| is_error).map(|(kind, _)| kind.into());
        Self { text, is_error, data: Value::Null, kind, retry_at: None, speaker: speaker.into() }
    }

    /// From the binary, which was given `words`. The text is its standard output, then its standard error.
    pub(crate) fn of_program(words: &[&str], output: Output) -> Self {
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        Self::of_text(&speaker(words), text, !output.status.success())
    }

    /// The text of a call that must have succeeded.
    #[track_caller]
    pub(crate) fn ok(self) -> String {
        self.succeeded().text
    }

    /// The text of a call that must have failed.
    #[track_caller]
    pub(crate) fn err(self) -> String {
        self.failed().text
    }

    #[track_caller]
    pub(crate) fn succeeded(self) -> Self {
        assert!(!self.is_error, "expected success, got:\n{}", self.text);
        self
    }

    #[track_caller]
    pub(crate) fn failed(self) -> Self {
        assert!(self.is_error, "expected an error, got:\n{}", self.text);
        self
    }

    /// Asserts that the call failed with `kind`.
    #[track_caller]
    pub(crate) fn refused(self, kind: &str) -> Self {
        assert_eq!(self.kind.as_deref(), Some(kind), "in:\n{}", self.text);
        self
    }

    /// Asserts that the call succeeded, with `status` in its data.
    #[track_caller]
    pub(crate) fn is(self, status: &str) -> Self {
        assert_eq!(self.data()["status"], status, "in:\n{}", self.text);
        self
    }

    /// The data of a call that must have succeeded.
    #[track_caller]
    pub(crate) fn data(&self) -> Value {
        assert!(!self.is_error, "expected success, got:\n{}", self.text);
        self.report()
    }

    /// The data of a call that may be a full report of a failure, as that of `doctor` can be.
    #[track_caller]
    pub(crate) fn report(&self) -> Value {
        assert!(!self.data.is_null(), "no data came with:\n{}", self.text);
        self.data.clone()
    }

    /// What a command printed with `--json`.
    #[track_caller]
    pub(crate) fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    /// The text, to be narrowed or masked before it is compared.
    pub(crate) fn wording(&self) -> Wording {
        Wording::of(&self.speaker, &self.text)
    }

    /// Asserts that the whole text is `case` in the speaker's snapshot.
    #[track_caller]
    pub(crate) fn says(self, case: &'static str) -> Self {
        self.wording().says(case);
        self
    }

    /// Asserts that the call succeeded, with data that matches `expected`. An object may have further
    /// fields, at any depth, but a list may not have further items.
    #[track_caller]
    pub(crate) fn holds(self, expected: Value) -> Self {
        fn matches(found: &Value, expected: &Value) -> bool {
            match (found, expected) {
                (Value::Object(found), Value::Object(expected)) => expected
                    .iter()
                    .all(|(name, value)| found.get(name).is_some_and(|found| matches(found, value))),
                (Value::Array(found), Value::Array(expected)) => {
                    found.len() == expected.len()
                        && found.iter().zip(expected).all(|(one, other)| matches(one, other))
                }
                _ => found == expected,
            }
        }
        let data = self.data();
        assert!(matches(&data, &expected), "expected {expected} in:\n{data}");
        self
    }
}

/// Whose snapshot a command line belongs to: that of the tool that it calls, or else of the command.
pub(super) fn speaker(words: &[&str]) -> String {
    let is_name = |word: &&&str| word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    match words.iter().filter(is_name).collect::<Vec<_>>()[..] {
        [&"call", tool, ..] => (*tool).into(),
        [command, ..] => format!("moltkeeper-{command}"),
        [] => "moltkeeper".into(),
    }
}
