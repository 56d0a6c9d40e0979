//! x

pub(crate) mod blocklist_command;
pub(crate) mod muting;
