//! What a tool or a command answers: a text, and the same as data.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Failure, FailureKind, Result};

/// The longest text of a tool's result, in characters.
pub const MAX_RESULT_CHARS: usize = 20_000;

/// Which forms of a result the caller wants.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Form {
    /// For MCP and a terminal.
    Text,
    /// For a program.
    TextAndData,
}

/// What a tool call or a command answers.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reply {
    /// The result, or the kind and cause of the failure.
    pub text: String,
    /// Whether the call failed.
    pub is_error: bool,
    /// The result as a JSON object, or null if there is none.
    #[serde(default)]
    pub data: Value,
    /// If the call failed: the kind of failure, its cause, and when to try again.
    #[serde(default)]
    pub failure: Option<Failure>,
}

impl Reply {
    #[doc(hidden)]
    pub fn plain(text: String) -> Self {
        Self { text, is_error: false, data: Value::Null, failure: None }
    }

    #[doc(hidden)]
    pub fn failed(failure: Failure) -> Self {
        Self { text: failure.to_string(), is_error: true, data: Value::Null, failure: Some(failure) }
    }
}

/// A result in the forms that were asked for. It may still hold credentials, which are removed when it is
/// turned into a [`Reply`].
pub struct Answer {
    /// For a model or a person.
    pub text: String,
    /// For a program: a JSON object, or null if only text was asked for.
    pub data: Value,
    /// Set if this is a full report that ends in failure, as that of `doctor` can be.
    pub failure: Option<FailureKind>,
}

impl Answer {
    /// Puts one more field at the start of the data, such as the one that says which kind of result this is.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        if let Some(fields) = self.data.as_object_mut() {
            fields.shift_insert(0, name.into(), value.into());
        }
        self
    }
}

/// `value` as the data of an [`Answer`].
pub fn to_data(value: &impl Serialize) -> Result<Value> {
    serde_json::to_value(value).map_err(Failure::internal)
}
