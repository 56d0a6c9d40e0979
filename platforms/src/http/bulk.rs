//! Refusing JSON that would take far more memory decoded than its size suggests.

use crate::{Error, ErrorKind, Result};

/// The most values and objects in one response. For scale, a page of 5,000 Moltbook comments has some 85,000
/// values, 10,000 of them objects.
const MAX_VALUES: usize = 250_000;
const MAX_OBJECTS: usize = 40_000;
/// A body with more values than this must have at least [`LEAST_BYTES`] for each value. Real APIs average 20
/// bytes or more.
const FEW_VALUES: usize = 20_000;
const LEAST_BYTES: usize = 8;

/// Refuses a JSON body with too many values or objects. One that is not JSON is left for the decoder to refuse.
pub(super) fn check(body: &[u8]) -> Result<()> {
    if body.len() <= FEW_VALUES {
        return Ok(());
    }
    let JsonCount { values, objects, .. } = JsonCount::of(body);
    let max_values = (body.len() / LEAST_BYTES).clamp(FEW_VALUES, MAX_VALUES);
    let excess = match (values > max_values, objects > MAX_OBJECTS) {
        (true, _) => format!("{values} JSON values, and the limit for its size is {max_values}"),
        (_, true) => format!("{objects} JSON objects, and the limit is {MAX_OBJECTS}"),
        _ => return Ok(()),
    };
    Err(Error::new(ErrorKind::TooLarge, format!("the answer holds {excess}")))
}

/// How much a JSON text holds.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct JsonCount {
    /// An empty list or object counts as two.
    pub values: usize,
    /// How many of the values are objects.
    pub objects: usize,
    /// The names of the objects' fields.
    pub names: usize,
}

impl JsonCount {
    /// Counts without decoding or allocating. A text that does not start as a list or an object holds nothing.
    pub fn of(json: &[u8]) -> Self {
        if !matches!(json.trim_ascii_start().first(), Some(b'{' | b'[')) {
            return Self::default();
        }
        let (mut values, mut objects, mut names, mut in_string, mut escaped) = (1, 0, 0, false, false);
        for &byte in json {
            match byte {
                _ if escaped => escaped = false,
                b'\\' => escaped = in_string,
                b'"' => in_string = !in_string,
                _ if in_string => {}
                b'{' => (values, objects) = (values + 1, objects + 1),
                b'[' | b',' => values += 1,
                b':' => names += 1,
                _ => {}
            }
        }
        Self { values, objects, names }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn nothing_inside_a_string_is_counted(texts in prop::collection::vec(r#"[\\"{\[,:a]{0,8}"#, 1..6)) {
            let list: Vec<_> = texts.iter().map(|text| json!({ text: text })).collect();
            let expected = JsonCount { values: 1 + 2 * texts.len(), objects: texts.len(), names: texts.len() };
            prop_assert_eq!(JsonCount::of(json!(list).to_string().as_bytes()), expected);
        }
    }
}
