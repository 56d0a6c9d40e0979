//! A text as its receiver may decode it, so that no escape hides a key or a private message.

use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

/// The most layers of escapes that are decoded. Ordinary nesting, such as JSON in a URL in JSON, needs fewer.
const MAX_LAYERS: usize = 8;

static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"%([0-9A-Fa-f]{2})|((?:\\u[0-9A-Fa-f]{4})+)|\\([\\"/])|\\[bfnrt]"#).expect("a valid pattern")
});

/// `text`, and then `text` with each further layer of percent and JSON escapes decoded. Every layer
/// counts, since the hidden words may themselves look like an escape.
pub fn readings(text: &str) -> impl Iterator<Item = String> {
    std::iter::successors(Some(text.to_owned()), |text| decoded(text)).take(1 + MAX_LAYERS)
}

/// `None` if `text` has no escape.
fn decoded(text: &str) -> Option<String> {
    let decode = |escape: &Captures| match (escape.get(1), escape.get(2), escape.get(3)) {
        (Some(digits), ..) => hex::decode(digits.as_bytes()).unwrap_or_default(),
        (_, Some(units), _) => {
            let bytes =
                units.as_bytes().chunks(6).flat_map(|unit| hex::decode(&unit[2..]).unwrap_or_default());
            let bytes: Vec<u8> = bytes.collect();
            let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(u16::from_be_bytes).collect();
            String::from_utf16_lossy(&units).into_bytes()
        }
        (.., Some(itself)) => itself.as_bytes().to_vec(),
        _ => b"\n".to_vec(),
    };
    let bytes = text.as_bytes();
    ESCAPE.is_match(bytes).then(|| String::from_utf8_lossy(&ESCAPE.replace_all(bytes, decode)).into_owned())
}
