//! Whether each platform can be used: its circuit, its account's standing, and the operator's pauses.
//!
//! The engine keeps those records. `availability` sums them up, and the tools and commands here show and change them.

pub(crate) mod availability;
pub(crate) mod circuit;
pub(crate) mod circuit_command;
pub(crate) mod circuit_tools;
pub(crate) mod remedies;
pub(crate) mod store_loss;
pub(crate) mod suspension_command;
