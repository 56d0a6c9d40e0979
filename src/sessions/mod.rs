//! An agent's sessions, from the decision to start one to the report on it.
//!
//! `rotation` decides which type of session comes next, and whether there is anything to do. `tools` has
//! `session_begin` and `session_end`, and `briefing` builds what the first answers and stores what the second
//! leaves behind. `command` is `moltkeeper session`, and `run` has the locks and messages of `session run`.
//! `recap` and `transcript` describe a past session, and `archive` pages through them. `steps` keeps
//! the calls of the built-in agent's sessions.

pub(crate) mod archive;
pub(crate) mod briefing;
pub(crate) mod command;
pub(crate) mod recap;
pub(crate) mod rotation;
pub(crate) mod run;
pub(crate) mod steps;
pub(crate) mod tell_command;
pub(crate) mod tools;
pub(crate) mod transcript;
