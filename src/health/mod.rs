//! x

pub(crate) mod availability;
pub(crate) mod circuit;
pub(crate) mod circuit_command;
pub(crate) mod circuit_tools;
pub(crate) mod suspension_command;
