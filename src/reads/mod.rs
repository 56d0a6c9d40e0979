//! The door through which every feed, thread, profile and notice comes in.
//!
//! `fetch` takes out blocked and muted authors, so that no tool can forget to, and notes the names, ids and
//! private words that pass. `details` is how an item's parent, attachments and labels appear in a result.

pub(crate) mod details;
pub(crate) mod details_text;
pub(crate) mod fetch;
