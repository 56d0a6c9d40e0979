//! Checks of outgoing text. They are plain functions of values and do no I/O.

mod escapes;
mod everyday;
mod message;
mod repeats;
mod runs;
mod secrets;

pub(crate) use escapes::readings;
pub(crate) use everyday::Everyday;
pub use message::MessageRules;
pub use repeats::{DEFAULT_SIMILARITY, Sketch};
pub(crate) use repeats::{RepeatIndex, share_only_a_sign_off, text_digest};
pub(crate) use runs::{RUN, Words};
pub use secrets::{Finding, Secrets, redact_known_formats};
