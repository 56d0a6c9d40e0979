//! Links, mentions and tags. Bluesky does not detect these in a text, so a post has to mark each one with a
//! facet, which gives its range of bytes and what it refers to.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;
use unicode_segmentation::UnicodeSegmentation;
use url::{Position, Url};

use crate::{Action, web_links};

/// A link of more characters than this is shortened in the text.
const LONG_LINK: usize = 40;
/// How much of a long link is shown after its host.
const SHOWN_PATH: usize = 16;
const MAX_HANDLE_BYTES: usize = 253;
const MAX_TAG_GRAPHEMES: usize = 64;
const MAX_TAG_BYTES: usize = 640;
/// Full-width punctuation. Chinese and Japanese put no space beside these marks, so they separate words as a
/// space does.
const WIDE_MARKS: &str = "。、，！？；：「」『』（）【】";

#[derive(Debug, PartialEq)]
enum Mark {
    Link(String),
    /// A handle in lower case.
    Mention(String),
    Tag(String),
}

/// A post's text as it will be shown, and what is marked in it.
pub(super) struct RichText {
    pub(super) text: String,
    marks: Vec<(Range<usize>, Mark)>,
}

#[derive(Serialize)]
pub(super) struct Facet {
    index: Bytes,
    features: [Feature; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Bytes {
    byte_start: usize,
    byte_end: usize,
}

#[derive(Serialize)]
#[serde(tag = "$type")]
enum Feature {
    #[serde(rename = "app.bsky.richtext.facet#link")]
    Link { uri: String },
    #[serde(rename = "app.bsky.richtext.facet#mention")]
    Mention { did: String },
    #[serde(rename = "app.bsky.richtext.facet#tag")]
    Tag { tag: String },
}

impl RichText {
    /// The body of `action`. Nothing else is marked inside the label of a link.
    pub(super) fn of(action: &Action) -> Self {
        let typed = action.text().unwrap_or_default();
        let (mut rich, mut copied) = (Self::new(""), 0);
        for link in action.links() {
            let (before, label) = (typed.get(copied..link.label.start), typed.get(link.label.clone()));
            let Some((before, label)) = before.zip(label) else { continue };
            rich.append(Self::new(before));
            let marks = vec![(0..label.len(), Mark::Link(link.url.clone()))];
            rich.append(Self { text: label.into(), marks });
            copied = link.label.end;
        }
        rich.append(Self::new(&typed[copied..]));
        rich
    }

    fn append(&mut self, more: Self) {
        let shift = self.text.len();
        self.marks.extend(more.marks.into_iter().map(|(at, mark)| (at.start + shift..at.end + shift, mark)));
        self.text.push_str(&more.text);
    }

    pub(super) fn new(typed: &str) -> Self {
        let (mut rich, mut copied) = (Self { text: String::new(), marks: Vec::new() }, 0);
        for link in web_links(typed) {
            let address = &typed[link.clone()];
            let Ok(url) = Url::parse(address) else { continue };
            rich.push_words(&typed[copied..link.start]);
            let start = rich.text.len();
            rich.text.push_str(&shown(address, &url));
            rich.marks.push((start..rich.text.len(), Mark::Link(address.to_owned())));
            copied = link.end;
        }
        rich.push_words(&typed[copied..]);
        rich
    }

    /// Adds `words`, which hold no link, and marks their mentions and tags.
    fn push_words(&mut self, words: &str) {
        static WORD: LazyLock<Regex> = LazyLock::new(|| {
            let rest_of_label = "(?:[A-Za-z0-9-]*[A-Za-z0-9])?";
            let handle = format!(r"(?:[A-Za-z0-9]{rest_of_label}\.)+[A-Za-z]{rest_of_label}");
            // U+FE0F and U+20E3 after a `#` make the keycap emoji.
            let tag = format!(r"[^\s#\x{{FE0F}}\x{{20E3}}{WIDE_MARKS}](?:[^\s#{WIDE_MARKS}]*[^\s\p{{P}}])?");
            Regex::new(&format!(r"@(?<handle>{handle})|#(?<tag>{tag})")).expect("a valid pattern")
        });
        let start = self.text.len();
        self.text.push_str(words);
        for word in WORD.captures_iter(words) {
            let Some(whole) = word.get(0) else { continue };
            let range = start + whole.start()..start + whole.end();
            let opens_a_word = |before: char| {
                before.is_whitespace() || "([\"'“‘,".contains(before) || WIDE_MARKS.contains(before)
            };
            if !self.text[..range.start].chars().next_back().is_none_or(opens_a_word) {
                continue;
            }
            let mark = match (word.name("handle"), word.name("tag")) {
                (Some(handle), _) if is_handle(handle.as_str()) && !name_goes_on(&self.text[range.end..]) => {
                    Mark::Mention(handle.as_str().to_lowercase())
                }
                (_, Some(tag)) if is_tag(tag.as_str()) => Mark::Tag(tag.as_str().to_owned()),
                _ => continue,
            };
            self.marks.push((range, mark));
        }
    }

    /// The text without its links, mentions and tags.
    pub(super) fn prose(&self) -> String {
        let starts = std::iter::once(0).chain(self.marks.iter().map(|(range, _)| range.end));
        let ends = self.marks.iter().map(|(range, _)| range.start).chain([self.text.len()]);
        starts.zip(ends).filter_map(|(start, end)| self.text.get(start..end)).collect()
    }

    /// The handles that are mentioned, each once.
    pub(super) fn handles(&self) -> Vec<&str> {
        let mentioned = self.marks.iter().filter_map(|(_, mark)| match mark {
            Mark::Mention(handle) => Some(handle.as_str()),
            _ => None,
        });
        let mut handles: Vec<&str> = mentioned.collect();
        handles.sort_unstable();
        handles.dedup();
        handles
    }

    /// The facets, given each handle's DID. A handle that has none stays plain text.
    pub(super) fn facets(&self, dids: &HashMap<String, String>) -> Vec<Facet> {
        let facets = self.marks.iter().filter_map(|(range, mark)| {
            let feature = match mark {
                Mark::Link(uri) => Feature::Link { uri: uri.clone() },
                Mark::Mention(handle) => Feature::Mention { did: dids.get(handle)?.clone() },
                Mark::Tag(tag) => Feature::Tag { tag: tag.clone() },
            };
            Some(Facet { index: Bytes { byte_start: range.start, byte_end: range.end }, features: [feature] })
        });
        facets.collect()
    }
}

/// A link as it appears in the text. The host stays whole, so that a reader sees where it leads.
fn shown(typed: &str, url: &Url) -> String {
    if typed.chars().count() <= LONG_LINK {
        return typed.to_owned();
    }
    let (host, path) = (&url[Position::BeforeHost..Position::AfterPort], &url[Position::BeforePath..]);
    match path.char_indices().nth(SHOWN_PATH) {
        Some((end, _)) => format!("{host}{}…", &path[..end]),
        None => format!("{host}{path}"),
    }
}

/// Whether `handle` is within the limits on length. The server would refuse a look-up of several handles if
/// any one of them were too long.
fn is_handle(handle: &str) -> bool {
    handle.len() <= MAX_HANDLE_BYTES && handle.split('.').all(|label| label.len() < 64)
}

/// Whether the text `after` a handle makes it the start of another name, as in `@ann.test@far.example`
/// or `@ann.test_2`. Marking the handle would then notify someone who was not meant.
fn name_goes_on(after: &str) -> bool {
    static MORE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(?:_*|[.-]?)[@＠]?[\p{Latin}0-9]").expect("a valid pattern"));
    MORE.is_match(after)
}

/// "#1" is a number, not a tag.
fn is_tag(tag: &str) -> bool {
    tag.len() <= MAX_TAG_BYTES
        && tag.graphemes(true).count() <= MAX_TAG_GRAPHEMES
        && !tag.chars().all(|letter| letter.is_ascii_digit() || letter.is_ascii_punctuation())
}

#[cfg(test)]
mod tests;
