//! What the agent remembers: the history of what was said, and the people in it.

pub(crate) mod acquaintance;
pub(crate) mod browse;
pub(crate) mod follow_ups;
pub(crate) mod index;
pub(crate) mod note_tool;
pub(crate) mod recall;
pub(crate) mod recall_tool;
pub(crate) mod said_command;
pub(crate) mod terms;
