//! A stored value, which is the user's own JSON.

use moltkeeper_actors::{Ctx, Failure, Result, readable};
use moltkeeper_platforms::Untrusted;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::credentials;

const MAX_VALUE_CHARS: usize = 10_000;
/// JSON readers, ours included, give up at 128 levels, and a result wraps the value in a few more.
const MAX_DATA_DEPTH: usize = 100;

/// A value that may be stored. It is kept as JSON text, which preserves every digit
/// and cannot make its record too deep to read.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Json(String);

impl Json {
    /// A tool's argument. Its schema says `string`, because some clients reject a field with several types.
    /// Clients that keep to the schema therefore send an object or array as text.
    pub(crate) fn from_argument(ctx: &Ctx, given: &Value) -> Result<Self> {
        if let Some(text) = given.as_str()
            && text.trim().chars().nth(MAX_VALUE_CHARS).is_none()
            && let Ok(value @ (Value::Object(_) | Value::Array(_))) = serde_json::from_str(text)
        {
            return Self::checked(ctx, text.trim().to_owned(), &value);
        }
        Self::new(ctx, given)
    }

    pub(crate) fn new(ctx: &Ctx, value: &Value) -> Result<Self> {
        Self::checked(ctx, value.to_string(), value)
    }

    fn checked(ctx: &Ctx, text: String, value: &Value) -> Result<Self> {
        let chars = text.chars().count();
        if chars > MAX_VALUE_CHARS {
            let cause = format!("`value` is {chars} characters of JSON; the limit is {MAX_VALUE_CHARS}");
            return Err(Failure::limit(cause));
        }
        credentials::check(ctx, "value", &readable(value))?;
        Ok(Self(text))
    }

    pub(crate) fn text(&self) -> &str {
        &self.0
    }

    /// The value for a result's data, unless it is nested too deeply to be one.
    pub(super) fn parsed(&self) -> Option<Value> {
        serde_json::from_str(&self.0).ok().filter(|value| depth(value) <= MAX_DATA_DEPTH)
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// `value` with each string and key cleaned as other people's words are.
pub(super) fn cleaned(value: Value) -> Value {
    let clean = |text: String| Untrusted::new(text).cleaned();
    match value {
        Value::String(text) => clean(text).into(),
        Value::Array(items) => items.into_iter().map(cleaned).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(key, field)| (clean(key), cleaned(field))).collect()
        }
        other => other,
    }
}
