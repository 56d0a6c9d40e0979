//! The last step of every call: one text block, free of credentials and within the size limit.

use moltkeeper_platforms::{MARKER_END, MARKER_START, Time, strip_invisible};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::rules::checks::Secrets;

/// The longest result, in characters.
pub const MAX_RESULT_CHARS: usize = 20_000;

const CUT_NOTICE: &str = "\n(Cut at the size limit. Ask for less.)";

/// What a tool call answers.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reply {
    /// The result, or the kind and cause of the failure.
    pub text: String,
    /// Whether the call failed.
    pub is_error: bool,
}

impl Reply {
    #[doc(hidden)]
    pub fn verbatim(text: String, is_error: bool) -> Self {
        Self { text, is_error }
    }

    /// The reply for `outcome`, without any of `secrets`.
    pub(crate) fn new(outcome: Result<String>, secrets: &Secrets, now: Time) -> Self {
        let is_error = outcome.is_err();
        let text = outcome.unwrap_or_else(|failure| failure.describe(now));
        let text = secrets.redact(strip_invisible(text.trim_end()).into_owned());
        Self { text: bounded(text), is_error }
    }
}

/// Tools page their own output. This is the net under them, and it leaves no marker open.
fn bounded(mut text: String) -> String {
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
    use super::*;

    #[test]
    fn an_oversized_result_is_cut_with_its_marker_closed() {
        let cut = bounded(format!("{MARKER_START}{}{MARKER_END}", "é".repeat(30_000)));
        assert_eq!(cut.chars().count(), MAX_RESULT_CHARS);
        assert!(cut.ends_with(&format!("é{MARKER_END}{CUT_NOTICE}")));
    }
}
