//! What a tool or a command answers: a typed result, and its renderings.

use moltkeeper_platforms::Time;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Failure, FailureKind, Result};

/// The longest text of a tool's result, in characters.
pub const MAX_RESULT_CHARS: usize = 20_000;

/// The typed result of a tool or a command. It serialises to the data that programs get.
pub trait Render: Serialize + Send + 'static {
    /// The text for a model or a person.
    fn render(&self, now: Time) -> String;

    /// Set if this is a full report that ends in failure, as that of `doctor` can be.
    fn failure(&self) -> Option<FailureKind> {
        None
    }
}

/// Which renderings of a result the caller wants.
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

/// A result in the forms that were asked for, before it has passed the [exit](super::exit).
pub(crate) struct Rendered {
    pub(crate) text: String,
    pub(super) data: Value,
    pub(super) failure: Option<FailureKind>,
}

impl Rendered {
    pub(crate) fn of(result: &impl Render, form: Form, now: Time) -> Result<Self> {
        let data = if form == Form::TextAndData { to_data(result)? } else { Value::Null };
        Ok(Self { text: result.render(now), data, failure: result.failure() })
    }
}

pub(crate) fn to_data(value: &impl Serialize) -> Result<Value> {
    serde_json::to_value(value).map_err(|error| Failure::new(FailureKind::Internal, error.to_string()))
}
