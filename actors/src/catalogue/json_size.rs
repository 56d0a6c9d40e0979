//! Checks JSON before it is parsed. A parsed value takes over a hundred bytes, so a small text of many
//! values, such as `[0,0,…]`, can take far more memory than its size suggests.

use moltkeeper_platforms::JsonCount;

/// The most values in one request. A large import is sent as one string.
pub const MAX_VALUES: usize = 20_000;

/// Why a text of JSON is not parsed.
#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    /// It is over the limit, which this gives.
    #[error("it holds more than {0} JSON values")]
    TooManyValues(usize),
    /// It is not JSON, or is nested too deeply.
    #[error("{0}")]
    Invalid(serde_json::Error),
}

/// Refuses `json` if it has more than `max_values` values. A field's name takes memory too, and counts as one.
pub fn check(json: &[u8], max_values: usize) -> Result<(), Unreadable> {
    let JsonCount { values, names, .. } = JsonCount::of(json);
    if values + names > max_values { Err(Unreadable::TooManyValues(max_values)) } else { Ok(()) }
}

/// Whether the request `json` is small enough to parse, and parses.
pub fn check_request(json: &[u8]) -> Result<(), Unreadable> {
    let parse = |json| serde_json::from_slice::<serde_json::Value>(json).map(drop);
    let Err(too_many) = check(json, MAX_VALUES) else { return parse(json).map_err(Unreadable::Invalid) };
    // Each level of nesting counts as a value too. Parsing only the start shows whether that is the real fault.
    match parse(json.get(..MAX_VALUES).unwrap_or(json)) {
        Err(error) if !error.is_eof() => Err(Unreadable::Invalid(error)),
        _ => Err(too_many),
    }
}
