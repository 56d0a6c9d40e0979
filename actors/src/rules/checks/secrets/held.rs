//! Recognises a credential that we hold, however it is dressed up.
//!
//! Credential and text are both reduced to a skeleton: letters and digits, in lower case. That
//! undoes spacing, line wrapping and case, and makes the two base64 alphabets alike.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use secrecy::{ExposeSecret, SecretString};
use unicode_normalization::UnicodeNormalization;

/// Anything shorter would be found in ordinary text.
pub(super) const MIN_CHARS: usize = 8;
/// The longest prefix that is taken for a label, such as `moltbook_claim_`.
const MAX_PREFIX_BYTES: usize = 16;
/// What must be left after a prefix for the rest to identify the credential alone.
const MIN_CORE_CHARS: usize = 16;

/// One credential, in each form that is searched for.
pub(super) struct Held {
    /// As written, inside a JSON string, and without its prefix.
    spellings: Vec<SecretString>,
    skeletons: Vec<SecretString>,
}

impl Held {
    pub(super) fn new(value: &str) -> Option<Self> {
        if value.chars().count() < MIN_CHARS {
            return None;
        }
        let core = without_prefix(value);
        let json = serde_json::Value::from(value).to_string();
        let json = &json[1..json.len() - 1];
        let mut spellings =
            vec![value.to_owned(), json.to_owned(), json.replace('/', r"\/"), core.to_owned()];
        spellings.dedup();

        let plain = [core.to_owned(), hex_joined(core, ""), hex_joined(core, "0x"), hex_joined(core, r"\x")];
        let forms = plain.into_iter().chain((0..3).map(|offset| base64_at(core, offset)));
        let skeletons = forms.map(|form| skeleton(&form)).filter(|form| form.chars().count() >= MIN_CHARS);
        Some(Self {
            spellings: spellings.into_iter().map(SecretString::from).collect(),
            skeletons: skeletons.map(SecretString::from).collect(),
        })
    }

    pub(super) fn value(&self) -> &str {
        self.spellings[0].expose_secret()
    }

    pub(super) fn spellings(&self) -> impl Iterator<Item = &str> {
        self.spellings.iter().map(ExposeSecret::expose_secret)
    }
}

/// Whether `text` gives away any of `held`.
pub(super) fn any_in(held: &[Arc<Held>], text: &str) -> bool {
    if held.is_empty() {
        return false;
    }
    let bare = skeleton(text);
    held.iter().any(|held| {
        text.contains(held.value()) || held.skeletons.iter().any(|form| bare.contains(form.expose_secret()))
    })
}

fn skeleton(text: &str) -> String {
    // The Hangul fillers are invisible, yet count as letters.
    let visible = |c: &char| c.is_alphanumeric() && !matches!(c, '\u{115F}' | '\u{1160}');
    text.nfkd().filter(visible).flat_map(char::to_lowercase).collect()
}

/// `value` without a label such as `moltbook_sk_`. Searching for the rest finds the credential with or
/// without the label.
fn without_prefix(value: &str) -> &str {
    value
        .rmatch_indices(['_', '-'])
        .filter(|(at, _)| *at < MAX_PREFIX_BYTES)
        .map(|(at, _)| &value[at + 1..])
        .find(|rest| rest.chars().filter(|c| c.is_alphanumeric()).count() >= MIN_CORE_CHARS)
        .unwrap_or(value)
}

fn hex_joined(value: &str, before_each_byte: &str) -> String {
    value.bytes().map(|byte| format!("{before_each_byte}{byte:02x}")).collect()
}

/// The base64 characters that depend on `value` alone when it starts `offset` bytes into a group.
fn base64_at(value: &str, offset: usize) -> String {
    let padded = [&[0; 2][..offset], value.as_bytes()].concat();
    let first = (offset * 8).div_ceil(6);
    let end = padded.len() * 8 / 6;
    STANDARD_NO_PAD.encode(padded)[first..end].to_owned()
}
