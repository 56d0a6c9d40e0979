//! Keeps a URL that the agent or a peer supplies from reaching this machine or a private network.
//!
//! `target` parses such a URL, `ranges` says which IP addresses are not public, and `guard` checks both the
//! URL and each connection that is made to it.

pub(crate) mod guard;
mod ranges;
pub(crate) mod target;
