//! A failure inside a result's data, in the same form as the `error` of a call that failed.

use moltkeeper_actors::Failure;
use moltkeeper_platforms::Time;
use serde::{Serialize, Serializer};

#[derive(Serialize)]
struct ErrorData<'a> {
    kind: &'static str,
    message: &'a str,
    retry_at: Option<Time>,
}

impl<'a> ErrorData<'a> {
    fn of(failure: &'a Failure) -> Self {
        Self { kind: failure.kind.label(), message: &failure.cause, retry_at: failure.retry_at }
    }
}

pub(crate) fn as_error<S: Serializer>(failure: &Failure, serializer: S) -> Result<S::Ok, S::Error> {
    ErrorData::of(failure).serialize(serializer)
}

pub(crate) fn as_optional_error<S: Serializer>(
    failure: &Option<Failure>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    failure.as_ref().map(ErrorData::of).serialize(serializer)
}
