//! Remote text, and the only renderer of it.

mod flags;
mod injection;
mod invisible;
mod markers;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use invisible::strip_invisible;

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

    /// What a reader would see of remote HTML. A link whose label is not its address is followed by that.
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

    /// A copy of at most `max_chars` characters, for keeping.
    #[must_use]
    #[doc(hidden)]
    pub fn shortened(&self, max_chars: usize) -> Self {
        match self.0.char_indices().nth(max_chars) {
            Some((end, _)) => Self(format!("{}…", &self.0[..end])),
            None => self.clone(),
        }
    }

    /// Without invisible characters and marker look-alikes, for a page that escapes it itself.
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
        // Defused after the cut, because a cut can turn harmless prose into a marker.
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

/// A remote name: an author, a channel, a code. It prints bare only if it is plainly a name.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Name(Untrusted);

impl Name {
    /// Wraps a remote name.
    pub fn new(name: impl Into<String>) -> Self {
        Self(Untrusted::new(name))
    }

    /// The name as it came, for matching and sending back. Never put it in a result.
    pub fn raw(&self) -> &str {
        self.0.raw()
    }

    /// The name, if it is up to 100 of `A-Z a-z 0-9 _ . - @` that start with a letter or digit. A host
    /// in it may have a port.
    pub fn bare(&self) -> Option<&str> {
        let name = self.raw();
        let is_port = |(host, port): &(&str, &str)| host.contains('@') && port.parse::<u16>().is_ok();
        let without_port = name.split_once(':').filter(is_port).map_or(name, |(host, _)| host);
        (crate::ids::is_token(without_port, 100, b"_.-@") && markers::defuse(name) == name).then_some(name)
    }

    /// `name`, if this is `name@host` for one of our server's `hosts`. snac adds that to some names and not to others.
    pub(crate) fn without_own_host(self, hosts: &[&str]) -> Self {
        let is_own = |host: &str| hosts.iter().any(|own| own.eq_ignore_ascii_case(host));
        let local = self.raw().rsplit_once('@').filter(|(name, host)| !name.is_empty() && is_own(host));
        local.map(|(name, _)| Self::new(name)).unwrap_or(self)
    }

    /// Whether the platform gave no name.
    pub fn is_unknown(&self) -> bool {
        self.0.is_blank()
    }

    /// The form in which names are compared and indexed: lower case, without a leading `@`.
    pub fn key(&self) -> String {
        let visible = strip_invisible(self.raw());
        visible.trim().trim_start_matches('@').to_lowercase().chars().take(100).collect()
    }

    /// Whether both name the same account or channel.
    pub fn same_as(&self, other: &Name) -> bool {
        !self.is_unknown() && self.key() == other.key()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.bare() {
            Some(name) => f.pad(name),
            None if self.is_unknown() => f.pad("(unknown)"),
            None => f.pad(&self.0.line(100)),
        }
    }
}

#[cfg(test)]
mod tests;
