//! Which addresses a URL from the agent or a peer may lead to, and the connections that keep to that.

pub(crate) mod guard;
mod ranges;
pub(crate) mod target;
