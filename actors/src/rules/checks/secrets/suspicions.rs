//! Signs that a text may hold a secret. They lead to a warning and never to a refusal.

use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};

use super::formats::is_placeholder;

/// Bits a character above which a value is more likely drawn at random than written.
const RANDOM_ENTROPY: f64 = 3.5;

/// What it is, its shape, and a further test of the shape's group (or of all of it, if it has none).
type Sign = (&'static str, &'static str, fn(&str) -> bool);

const SIGNS: &[Sign] = &[
    ("a dotfile path", r"(?:~|\$HOME|/root|/(?:home|Users)/[\w.-]+)/\.\w", |_| true),
    (
        "the name of a secret variable",
        r"(?i)\b(?:anthropic|openai|aws|github|moltbook|moltkeeper|chatr|bluesky)_\w*(?:key|token|secret|password)\b",
        |_| true,
    ),
    (
        "an auth header with a token",
        r#"(?i)\b(?:bearer|authorization: *(?:basic|token)|x-api-key"?:) +"?([\w.~+/-]{20,})"#,
        is_filled_in,
    ),
    ("a password in a command", r#"\bcurl\b[ -~]* (?:-u|--user)[ =]["']?[\w.@-]+:([!-~]{4,})"#, is_filled_in),
    ("something shaped like a key", r"\b(?:sk|key|token)-([[:alnum:]]{20,})", is_filled_in),
    ("long base64", r"[[:alnum:]+/]{40,}=*", is_base64),
    (
        "a random value given to a key-like name",
        r#"(?i)(?:key|secret|passw(?:or)?d|credentials?|\wtoken)["']? *(?::=|=>|[=:]) *["'`]?([\w+/=.-]{10,})"#,
        is_random,
    ),
    (
        "a random value given to a key-like name",
        // "Token" often means a cryptocurrency, so a public wallet address after it does not count.
        r#"(?i)\btoken["']? *(?::=|=>|[=:]) *["'`]?([\w+/=.-]{10,})"#,
        |value| is_random(value) && !is_wallet_address(value.trim_end_matches('.')),
    ),
];

static SHAPES: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let compile = |shape| RegexBuilder::new(shape).unicode(false).build().expect("a valid pattern");
    SIGNS.iter().map(|(_, shape, _)| compile(shape)).collect()
});

pub(super) fn raised_by(text: &str) -> impl Iterator<Item = &'static str> {
    SIGNS.iter().zip(SHAPES.iter()).filter_map(move |((what, _, holds), shape)| {
        let mut values = shape.captures_iter(text).map(|groups| groups.get(1).unwrap_or(groups.get_match()));
        values.any(|value| holds(value.as_str())).then_some(*what)
    })
}

fn is_filled_in(value: &str) -> bool {
    !value.starts_with(['$', '<']) && !is_placeholder(value)
}

/// Whether `run` is base64, and neither a hash (which is in one case) nor a URL's path (which has frequent
/// slashes).
fn is_base64(run: &str) -> bool {
    let mixed_case = run.contains(char::is_lowercase) && run.contains(char::is_uppercase);
    let path = run.split('/').all(|segment| segment.len() < 32 || is_wallet_address(segment));
    run.ends_with('=') || mixed_case && !path
}

/// A public address in hex, as on Ethereum, or in base58, as on Solana. A private key in either is longer.
fn is_wallet_address(word: &str) -> bool {
    let base58 = |c: char| c.is_ascii_alphanumeric() && !matches!(c, '0' | 'O' | 'I' | 'l');
    match word.strip_prefix("0x") {
        Some(digits) => digits.len() == 40 && digits.bytes().all(|byte| byte.is_ascii_hexdigit()),
        None => (32..=48).contains(&word.len()) && word.chars().all(base58),
    }
}

fn is_random(value: &str) -> bool {
    let mut counts = [0u32; 256];
    for byte in value.bytes() {
        counts[usize::from(byte)] += 1;
    }
    let shares =
        counts.iter().filter(|count| **count > 0).map(|count| f64::from(*count) / value.len() as f64);
    let entropy: f64 = shares.map(|share| -share * share.log2()).sum();
    entropy > RANDOM_ENTROPY && value.contains(|c: char| c.is_ascii_digit()) && is_filled_in(value)
}
