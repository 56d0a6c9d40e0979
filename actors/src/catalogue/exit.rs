//! Removes our credentials from results. Everything that a tool, a command, an HTTP route or the dashboard
//! shows passes through this module, which other files call "the exit".

use std::borrow::Cow;

use moltkeeper_platforms::{MARKER_END, MARKER_START, Time, Zone, strip_invisible};
use serde_json::Value;

use super::{Answer, MAX_RESULT_CHARS, Reply};
use crate::rules::checks::Secrets;
use crate::{Failure, Result};

const CUT_NOTICE: &str = "\n(Cut at the size limit. Ask for less.)";

/// Turns `outcome` into a reply without credentials. The text also loses invisible characters and terminal
/// control codes.
pub(crate) fn reply(outcome: Result<Answer>, secrets: &Secrets, now: Time, zone: &Zone) -> Reply {
    match outcome {
        Ok(Answer { text: worded, data: value, failure }) => {
            let text = text(&worded, secrets);
            let failure = failure.map(|kind| Failure::new(kind, text.clone()));
            Reply { text, is_error: failure.is_some(), data: data(value, secrets), failure }
        }
        Err(cause) => Reply {
            text: text(&cause.describe(now, zone), secrets),
            ..Reply::failed(failure(cause, secrets))
        },
    }
}

pub(crate) fn failure(mut failure: Failure, secrets: &Secrets) -> Failure {
    failure.cause = text(&failure.cause, secrets);
    failure
}

fn text(text: &str, secrets: &Secrets) -> String {
    secrets.redact(strip_invisible(text.trim_end()).into_owned())
}

/// `value` without credentials, and otherwise exactly as it was, since it may be the user's own JSON.
pub(crate) fn data(value: Value, secrets: &Secrets) -> Value {
    match value {
        Value::String(string) => data_string(string, secrets).into(),
        Value::Number(number) => {
            let digits = number.to_string();
            let redacted = secrets.redact(digits.clone());
            if redacted == digits { number.into() } else { redacted.into() }
        }
        Value::Array(items) => items.into_iter().map(|item| data(item, secrets)).collect(),
        Value::Object(fields) => {
            let redacted = |(name, field)| (data_string(name, secrets), data(field, secrets));
            fields.into_iter().map(redacted).collect()
        }
        Value::Null | Value::Bool(_) => value,
    }
}

fn data_string(string: String, secrets: &Secrets) -> String {
    // Invisible characters inside a credential would hide it from us, but not from a reader.
    if let Cow::Owned(visible) = strip_invisible(&string) {
        let redacted = secrets.redact(visible.clone());
        if redacted != visible {
            return redacted;
        }
    }
    secrets.redact(string)
}

/// Cuts a reply's text to the size limit, in case a tool did not page its own output. If the cut falls inside
/// the markers around remote text, the closing marker is added.
pub(crate) fn within_size_limit(mut reply: Reply) -> Reply {
    reply.text = cut(reply.text);
    reply.failure = reply.failure.map(|failure| Failure { cause: cut(failure.cause), ..failure });
    reply
}

fn cut(mut text: String) -> String {
    if text.chars().nth(MAX_RESULT_CHARS).is_none() {
        return text;
    }
    let room = MAX_RESULT_CHARS - CUT_NOTICE.len() - MARKER_END.len();
    text.truncate(text.char_indices().nth(room).map_or(text.len(), |(at, _)| at));
    if text.rfind(MARKER_START) > text.rfind(MARKER_END) {
        text.push_str(MARKER_END);
    }
    text + CUT_NOTICE
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_oversized_result_is_cut_with_its_marker_closed() {
        let cut = cut(format!("{MARKER_START}{}{MARKER_END}", "é".repeat(30_000)));
        assert_eq!(cut.chars().count(), MAX_RESULT_CHARS);
        assert!(cut.ends_with(&format!("é{MARKER_END}{CUT_NOTICE}")));
    }

    #[test]
    fn data_loses_credentials_wherever_they_stand_and_nothing_else() {
        let secrets = Secrets::new(["the-lasting-key".into(), "48151623".into()]);
        let given = json!({"the-lasting-key": ["the-last\u{200B}ing-key", 48151623, "a\u{200B}b ", 7]});
        assert_eq!(
            data(given, &secrets),
            json!({"[redacted]": ["[redacted]", "[redacted]", "a\u{200B}b ", 7]})
        );
    }
}
