//! What the engine stores besides the journal. Its tables are reached only through these functions.

pub mod account;
pub mod clock;
pub mod concerns;
pub mod loss;
pub mod own_account;
pub mod pause;
pub mod pulse;
pub mod sessions;
pub mod told;
pub(crate) mod traffic;
