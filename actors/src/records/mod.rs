//! What is remembered besides the journal, and the functions that keep its indexes true.

pub mod account;
pub mod blocklist;
pub mod clock;
pub(crate) mod concerns;
pub mod directory;
pub mod follow_ups;
pub mod forgetting;
pub mod history;
pub mod inbox;
pub(crate) mod listed;
pub mod loss;
pub(crate) mod ownership;
pub mod pause;
pub(crate) mod people;
pub mod previews;
pub(crate) mod private;
pub mod pulse;
pub mod sessions;
pub(crate) mod short_refs;
pub mod stats;
pub mod threads;
pub mod told;
pub(crate) mod traffic;
