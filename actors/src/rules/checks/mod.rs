//! Recognising credentials and repeats in a text. These are plain functions of values, and do no I/O.

mod escapes;
mod lazy_regex;
mod repeats;
mod secrets;

pub use escapes::readings;
pub use lazy_regex::LazyRegex;
pub use repeats::{DEFAULT_SIMILARITY, Sketch, normalised, text_digest};
pub(crate) use repeats::{RepeatIndex, share_only_a_sign_off};
pub use secrets::{Finding, Secrets, redact_known_formats};
