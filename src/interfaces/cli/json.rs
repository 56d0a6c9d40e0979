//! What `moltkeeper call --json` prints: one line on standard output, whatever the outcome.

use std::ffi::OsString;
use std::fmt::Write as _;
use std::io::Write as _;
use std::process::ExitCode;

use moltkeeper_actors::{Failure, FailureKind, Reply};
use moltkeeper_platforms::strip_invisible;
use serde_json::json;

use crate::Error;

/// The code with which clap exits after a mistake in the command line.
const USAGE: u8 = 2;

/// Prints a tool's reply, and returns the exit code that goes with it.
pub(super) fn print(reply: &Reply) -> ExitCode {
    let (line, code) = match &reply.failure {
        None => (json!({"ok": true, "data": reply.data, "text": reply.text}), ExitCode::SUCCESS),
        Some(Failure { kind, cause, retry_at, .. }) => {
            let error = json!({"kind": kind.label(), "message": cause, "retry_at": retry_at});
            let mut line = json!({"ok": false, "error": error});
            // A list of replies that all failed still has the outcome of each.
            if !reply.data.is_null() {
                line["data"] = reply.data.clone();
            }
            (line, ExitCode::FAILURE)
        }
    };
    drop(writeln!(std::io::stdout(), "{}", escape_invisible(&line.to_string())));
    code
}

/// Reports that the settings are wrong, or that the store or the owner cannot be reached.
pub(super) fn print_error(error: &Error) -> ExitCode {
    let kind = if matches!(error, Error::Store(_)) { FailureKind::Storage } else { FailureKind::Unavailable };
    print(&Reply::failed(Failure::new(kind, error.to_string())))
}

/// Reports a command line that could not be parsed, without repeating any of it.
pub(super) fn print_usage_error(usage: &clap::Error) -> ExitCode {
    let cause = format!("{}; see `moltkeeper call --help`", usage.kind());
    print(&Reply::failed(Failure::bad_input(cause)));
    ExitCode::from(USAGE)
}

/// Whether a command line that could not be parsed was meant as `call --json`.
pub(super) fn is_asked_for(command_line: impl Iterator<Item = OsString>) -> bool {
    let words: Vec<_> = command_line.skip(1).take_while(|word| word != "--").collect();
    let command = words.iter().find(|word| !word.as_encoded_bytes().starts_with(b"-"));
    command.is_some_and(|command| command == "call") && words.iter().any(|word| word == "--json")
}

/// The same JSON, with `\u` escapes for the characters that a terminal would obey or hide.
/// serde_json escapes only those below U+0020, and the others can occur only inside strings.
fn escape_invisible(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        if strip_invisible(character.encode_utf8(&mut [0; 4])).is_empty() {
            for unit in character.encode_utf16(&mut [0; 2]) {
                let _ = write!(escaped, "\\u{unit:04x}");
            }
        } else {
            escaped.push(character);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn invisible_characters_are_escaped_and_read_back_unchanged() {
        let text = "é🦀\u{1b}\u{7f}\u{9b}\u{200d}\u{202e}\u{2028}\u{e0041}";
        let printed = escape_invisible(&serde_json::to_string(text).unwrap());
        assert_eq!(printed, r#""é🦀\u001b\u007f\u009b\u200d\u202e\u2028\udb40\udc41""#);
        assert_eq!(serde_json::from_str::<String>(&printed).unwrap(), text);
    }
}
