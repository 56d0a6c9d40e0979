//! x

pub(crate) mod briefing;
pub(crate) mod command;
pub(crate) mod recap;
pub(crate) mod rotation;
pub(crate) mod tools;
pub(crate) mod transcript;
