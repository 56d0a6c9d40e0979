//! The tools that read feeds, threads, profiles and chat rooms (`moltbook_*`, `chatr_*` and `engage_*`), and
//! the ranking of feeds.
//!
//! Each workflow returns data, which `text` puts into words. A workflow asks what shape a platform has
//! (forum, microblog or chat room), never which platform it is. Where reading changes what counts as new, the
//! workflow also returns a value with which the caller records the read, because only the caller knows how
//! much of the data fitted in its result.

pub(crate) mod attention;
pub(crate) mod authors;
pub(crate) mod chatr_tools;
pub(crate) mod diff;
pub(crate) mod digest;
pub(crate) mod discover_tool;
pub(crate) mod discovery;
pub(crate) mod engage_tools;
pub(crate) mod item;
pub(crate) mod lists;
pub(crate) mod moltbook_tools;
mod new_comments;
pub(crate) mod people;
pub(crate) mod room;
pub(crate) mod scoring;
pub(crate) mod state;
pub(crate) mod text;
pub(crate) mod thread;
mod visits;
