//! x

pub(crate) mod alerts;
pub(crate) mod doctor_command;
pub(crate) mod report;
pub(crate) mod report_command;
pub(crate) mod status_command;
pub(crate) mod verdict;
