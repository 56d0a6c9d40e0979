//! An agent's sessions, from the decision to start one to the report on it.
//!
//! `rotation` decides which type of session comes next, and whether there is anything to do. `briefing` is what
//! `session_begin` answers and `session_end` leaves behind. `command` is `moltkeeper session`, `run` is what
//! `session run` keeps and says around the agent's command, and `archive` pages through past sessions.

pub(crate) mod archive;
pub(crate) mod briefing;
pub(crate) mod command;
pub(crate) mod recap;
pub(crate) mod rotation;
pub(crate) mod run;
pub(crate) mod tools;
pub(crate) mod transcript;
