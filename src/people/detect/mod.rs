//! Finds requests to stop, no-bots tags and `@name` mentions in text.

mod mentions;
mod no_bots;
mod phrases;
mod stop;

use moltkeeper_platforms::strip_invisible;
use regex::Regex;
use unicode_normalization::UnicodeNormalization;

pub(crate) use self::mentions::{Mention, mentions};
pub(crate) use self::no_bots::refuses_bots;
pub(crate) use self::stop::{Tone, tone};

/// `text` in lower case, with decorative letters made plain and apostrophes removed, so that one pattern fits
/// every spelling.
fn plain(text: &str) -> String {
    strip_invisible(text).nfkc().collect::<String>().to_lowercase().replace(['\'', '’', '‘', 'ʼ'], "")
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

#[cfg(test)]
mod tests;
