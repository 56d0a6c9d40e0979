//! The workflows of taking part: the inbox, the briefing, reading, scoring and the rotation.

pub(crate) mod analytics;
pub(crate) mod availability;
pub(crate) mod briefing;
pub(crate) mod details;
pub(crate) mod drafts;
pub(crate) mod guidance;
pub(crate) mod images;
pub(crate) mod inbox;
pub(crate) mod memory;
pub(crate) mod muting;
pub(crate) mod outbox;
pub(crate) mod paging;
pub(crate) mod reading;
pub(crate) mod report;
pub(crate) mod rotation;
pub(crate) mod scoring;
