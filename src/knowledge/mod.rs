//! Patterns that the agent has learned, and their exchange with other agents.
//!
//! A pattern is a short, titled description of a technique. Other agents, called peers, fetch ours and offer
//! theirs over HTTP. A peer's pattern enters only as [`pattern::Pattern::quarantined`], and stays in
//! quarantine until the agent validates it. Any pattern leaves the machine only through [`sharing::shared`].

pub(crate) mod browse;
pub(crate) mod command;
pub(crate) mod curate;
pub(crate) mod digest;
pub(crate) mod id;
pub(crate) mod identity;
pub(crate) mod pattern;
pub(crate) mod pattern_text;
pub(crate) mod pattern_tools;
pub(crate) mod peer;
pub(crate) mod peer_tools;
pub(crate) mod quarantine;
pub(crate) mod sharing;
pub(crate) mod store;
pub(crate) mod view;
pub(crate) mod wire;

/// The toolset's name. When it is off, so are the public routes.
pub(crate) const TOOLSET: &str = "knowledge";
