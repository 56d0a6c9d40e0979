//! Turning records into words for a person. The templates escape them, so no markers are needed.

use std::fmt;

use askama::Template;
use moltkeeper_actors::checks::LazyRegex;
use moltkeeper_platforms::{
    MARKER_END, MARKER_START, Name, PlatformId, Time, Untrusted, Zone, strip_invisible,
};
use regex::Captures;
use serde::{Deserialize, Serialize};
use url::form_urlencoded::Serializer;

use crate::render::words::length;
use crate::support::typed_time::TypedTime;

/// How much attention something deserves. It prints as its CSS class.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Tone {
    Idle,
    Good,
    Warn,
    Bad,
}

impl fmt::Display for Tone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A moment, as a distance from now and in full.
#[derive(Template, Serialize, Deserialize)]
#[template(path = "parts/moment.html")]
pub(super) struct Moment {
    pub(super) relative: String,
    pub(super) exact: String,
}

impl Moment {
    pub(super) fn new(at: Time, now: Time, zone: &Zone) -> Self {
        let relative = match (at - now).num_seconds() {
            1.. => format!("in {}", length(at - now)),
            -59..=0 => "just now".into(),
            _ => format!("{} ago", length(now - at)),
        };
        Self { relative, exact: date_and_time(at, zone) }
    }
}

pub(super) fn date_and_time(at: Time, zone: &Zone) -> String {
    zone.format(at, "%-d %b %Y, %R")
}

/// Someone, with the address of their page here.
#[derive(Serialize, Deserialize)]
pub(super) struct Person {
    pub(super) name: String,
    pub(super) page: String,
}

impl Person {
    pub(super) fn new(platform: &PlatformId, name: &Name) -> Option<Self> {
        let page = address_about("/dashboard/person", platform, name, &[]);
        (!name.is_unknown()).then(|| Self { name: visible(name.raw()).chars().take(100).collect(), page })
    }
}

/// The page at `path` for one person, with `more` parameters.
pub(super) fn address_about(path: &str, platform: &PlatformId, name: &Name, more: &[(&str, &str)]) -> String {
    let (key, id) = (name.key(), name.account().map_or("", |id| id.as_str()));
    address(path, &[&[("platform", platform.as_str()), ("name", &key), ("id", id)], more].concat())
}

/// One of our own addresses, without the parameters that are empty.
pub(super) fn address(path: &str, parameters: &[(&str, &str)]) -> String {
    let given = parameters.iter().filter(|(_, value)| !value.is_empty());
    let query = Serializer::new(String::new()).extend_pairs(given).finish();
    if query.is_empty() { path.into() } else { format!("{path}?{query}") }
}

/// Text without invisible characters.
pub(super) fn visible(text: &str) -> String {
    strip_invisible(text).into_owned()
}

/// Someone's `words` without invisible characters, unless they are blank.
pub(super) fn unless_blank(words: &Untrusted) -> Option<String> {
    (!words.is_blank()).then(|| visible(words.raw()))
}

/// `text` with quotation marks in place of the markers around untrusted text.
pub(super) fn unmarked(text: &str) -> String {
    visible(text).trim().replace(MARKER_START, "“").replace(MARKER_END, "”")
}

/// The cause of a failure as a [`sentence`]. An argument that it starts with is a field to the reader of a page.
pub(super) fn problem(cause: &str, zone: &Zone) -> String {
    static ARGUMENT: LazyRegex = LazyRegex::new(r"^`-*([A-Za-z]+)` ");
    let field = |found: &Captures| match &found[1] {
        "at" => "the time ".into(),
        name => format!("the {} ", name.to_lowercase()),
    };
    sentence(&ARGUMENT.replace(cause, field), zone)
}

/// Turns a message written for the agent or a terminal into a sentence for a page. The markers around
/// untrusted text become quotation marks, and timestamps become readable dates. Backticks are kept, and the
/// template's `prose` shows what is between them as code.
pub(super) fn sentence(cause: &str, zone: &Zone) -> String {
    static TIME: LazyRegex = LazyRegex::new(
        r"(?-u)\d{4}-\d\d-\d\d(T[\d:.]{8,}(Z|[+-]\d\d:\d\d)| \d\d:\d\d ([A-Z][A-Za-z]{2,4}|[+-]\d\d(:?\d\d)?)\b)",
    );
    let quoted = unmarked(cause);
    let worded = TIME.replace_all(&quoted, |found: &Captures| {
        // The pattern has a whole date, so the present moment plays no part.
        let time =
            found[0].parse::<TypedTime>().ok().and_then(|time| time.ahead_of(Time::default(), zone).ok());
        time.map_or_else(|| found[0].to_owned(), |time| date_and_time(time, zone))
    });
    let mut text = worded.into_owned();
    // Capitalise the first word only if it is all letters. A name, which usually has a colon after it, keeps
    // its case.
    let starts_with_word =
        text.split(' ').next().is_some_and(|word| word.chars().all(|c| c.is_ascii_alphabetic() || c == '\''));
    if let Some(first) = text.get_mut(..1).filter(|_| starts_with_word) {
        first.make_ascii_uppercase();
    }
    if !text.trim_end_matches('”').ends_with(['.', '?', '!']) {
        text.push('.');
    }
    text
}
