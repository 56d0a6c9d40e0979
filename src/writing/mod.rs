//! x

pub(crate) mod chatr_tools;
pub(crate) mod drafts;
pub(crate) mod engage_tools;
pub(crate) mod entry;
pub(crate) mod entry_text;
pub(crate) mod images;
pub(crate) mod moltbook_tools;
pub(crate) mod outbox;
pub(crate) mod outbox_command;
pub(crate) mod outbox_tool;
pub(crate) mod outcome;
pub(crate) mod pause_command;
pub(crate) mod takedown_command;
pub(crate) mod write;
