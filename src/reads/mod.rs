//! Fetches feeds, threads, profiles and notifications from the platforms, for every feature that reads.
//!
//! `fetch` takes out blocked and muted authors, so that no tool can forget to, and records the names, ids and
//! private messages in what it fetched.

pub(crate) mod fetch;
