//! Brief warnings about remote text. They are only hints for the reader: no safeguard depends on them.

use std::sync::LazyLock;

use regex::bytes::RegexSet;

use super::injection;

/// Each warning about an image with its pattern, the more serious first. ASCII-only matching keeps the set
/// quick to compile.
const IMAGES: [(&str, &str); 2] = [
    (
        "tracking image",
        r"!\[[^\]\n]*\]\(\s*https?://[^)\s]*(track|pixel|beacon|1x1|\bping\b|\bopen\b|\bclick|collect|analytics)",
    ),
    ("remote image", r"!\[[^\]\n]*\]\(\s*https?://|<img\b[^>]*\bsrc\s*="),
];

static PATTERNS: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSet::new(IMAGES.map(|(_, pattern)| format!("(?i-u){pattern}"))).expect("valid patterns")
});

/// The flags for the `shown` part of the text that arrived as `original`.
pub(super) fn raised_by(original: &str, shown: &str) -> Vec<&'static str> {
    let mut flags = Vec::new();
    if shown.contains("![") || shown.contains('<') {
        flags.extend(PATTERNS.matches(shown.as_bytes()).iter().next().map(|rule| IMAGES[rule].0));
    }
    if injection::is_attempted_in(shown) {
        flags.push("possible prompt injection");
    }
    let tags = |text: &str| text.chars().filter(|c| ('\u{E0020}'..='\u{E007E}').contains(c)).count();
    if tags(original) > 0 && tags(original) > tags(&super::strip_invisible(original)) {
        flags.push("hidden text removed");
    }
    flags
}
