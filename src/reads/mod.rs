//! Fetches feeds, threads, profiles and notifications from the platforms, for every feature that reads.
//!
//! `fetch` takes out blocked and muted authors, so that no tool can forget to, and records the names, ids and
//! private messages in what it fetched. `details` is how an item's parent, attachments and labels appear in a
//! result's data, and `details_text` is how they appear in its text.

pub(crate) mod details;
pub(crate) mod details_text;
pub(crate) mod fetch;
