//! Checks of outgoing text. They are plain functions of values and do no I/O.

mod repeats;
mod secrets;

pub use repeats::{DEFAULT_SIMILARITY, Sketch};
pub use secrets::{Finding, Secrets, redact_known_formats};
