//! Text that other people wrote, and the only code that renders it.
//!
//! Such text may try to give orders to the model that reads it. [`Untrusted`] therefore shows it only between
//! markers, without invisible characters or imitations of those markers, and with a warning if it looks
//! hostile.

mod flags;
mod injection;
mod invisible;
mod markers;
mod name;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use invisible::strip_invisible;
pub use name::{Name, stored_json};

/// Opens remote text in a result.
pub const MARKER_START: &str = "[USER_CONTENT_START]";
/// Closes remote text in a result.
pub const MARKER_END: &str = "[USER_CONTENT_END]";

/// Text that someone else wrote. It has no `Display`: it is shown between markers or not at all.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Untrusted(String);

impl Untrusted {
    /// Wraps remote text.
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    /// The text that a reader would see of remote HTML. If a link's label differs from its address, the
    /// address follows in brackets.
    pub fn from_html(html: &str) -> Self {
        Self(crate::html::to_text(html, |_| None))
    }

    /// The text as it came, for scoring, matching and sending back. Never put it in a result.
    pub fn raw(&self) -> &str {
        &self.0
    }

    /// Whether there is nothing but white space.
    pub fn is_blank(&self) -> bool {
        self.0.trim().is_empty()
    }

    /// Whether it would be shown with a warning of prompt injection.
    #[doc(hidden)]
    pub fn looks_like_injection(&self) -> bool {
        injection::is_attempted_in(&self.cleaned())
    }

    /// Whether this is `ours` as a server would return it: apart from HTML tags and entities,
    /// Unicode form, invisible characters, white space and the hosts of mentions.
    pub fn reads_as(&self, ours: &str) -> bool {
        crate::same_text::same_text(&self.0, ours)
    }

    /// Whether it has `@name` as a word of its own, in any letter case.
    pub fn mentions(&self, name: &Name) -> bool {
        let (text, mention) = (self.0.to_lowercase(), format!("@{}", name.key()));
        let is_in_word = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-');
        !name.is_unknown()
            && text.match_indices(&mention).any(|(at, _)| {
                let after = &text[at + mention.len()..];
                let goes_on = after.strip_prefix(['.', '@']).unwrap_or(after).starts_with(is_in_word);
                !goes_on && !text[..at].ends_with(|letter| is_in_word(letter) || letter == '/')
            })
    }

    /// A copy for storing, cut after `max_chars` characters. A text that was cut ends in `…`.
    #[must_use]
    #[doc(hidden)]
    pub fn shortened(&self, max_chars: usize) -> Self {
        match self.0.char_indices().nth(max_chars) {
            Some((end, _)) => Self(format!("{}…", &self.0[..end])),
            None => self.clone(),
        }
    }

    /// The text without invisible characters and imitations of our markers, and with no markers around it.
    /// This is for a web page, which does its own escaping.
    #[doc(hidden)]
    pub fn cleaned(&self) -> String {
        markers::defuse(&strip_invisible(&self.0))
    }

    /// Between markers, cut to `max_chars` characters, with a short flag if it looks hostile.
    pub fn show(&self, max_chars: usize) -> String {
        self.window(0, max_chars).0
    }

    /// As [`show`](Self::show), on one line.
    pub fn line(&self, max_chars: usize) -> String {
        let words: Vec<&str> = self.0.split_whitespace().collect();
        Self(words.join(" ")).show(max_chars)
    }

    /// As [`show`](Self::show) from character `skip` on, with the offset of what is left, if any.
    #[doc(hidden)]
    pub fn window(&self, skip: usize, max_chars: usize) -> (String, Option<usize>) {
        let visible = strip_invisible(&self.0);
        let mut chars = visible.trim().chars().skip(skip);
        let part: String = chars.by_ref().take(max_chars).collect();
        let left = chars.count();
        // Look for imitations of our markers after cutting, because a cut can turn harmless prose into one.
        let mut shown = format!("{MARKER_START}{}{MARKER_END}", markers::defuse(&part));
        if left > 0 {
            shown.push_str(&format!(" (+{left} chars)"));
        }
        let flags = flags::raised_by(&self.0, &part);
        if !flags.is_empty() {
            shown.push_str(&format!(" ⚠ {}", flags.join(", ")));
        }
        (shown, (left > 0).then(|| skip + max_chars))
    }
}

impl fmt::Debug for Untrusted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.line(200))
    }
}

#[cfg(test)]
mod tests;
