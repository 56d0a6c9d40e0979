//! The actor system of moltkeeper: a supervisor over a gateway, a state actor and one actor per
//! platform, with the store, the breaker, pacing and the write journal.
//!
//! This crate is an internal part of `moltkeeper`, which re-exports what programs may rely on.

mod catalogue;
mod delivery;
mod failure;
mod handles;
pub mod journal;
pub mod records;
mod rules;
mod runtime;
mod store;

pub use catalogue::JsonObject;
pub use catalogue::reply::{MAX_RESULT_CHARS, Reply};
pub use catalogue::tool::{Catalogue, Effect, Hints, NoArguments, Scope, Tool};
pub use failure::{Failure, FailureKind, Result};
pub use handles::call::{Caller, Ctx};
pub use handles::platform::{Listing, PlatformHandle, PlatformSetup};
pub use handles::state::State;
pub use rules::breaker::{Breaker, CIRCUITS, Circuit, Defunct, Observation, Opening};
pub use rules::checks;
pub use rules::policy::{CircuitPolicy, Conduct, LimitOverrides, Mode, Policy, SecretsPolicy};
pub use runtime::orchestrator::{Client, Orchestrator, Setup};
pub use runtime::platform::{CircuitChange, PlatformView};
pub use runtime::scheduler::BackgroundJob;
pub use store::{Durability, FORMAT, Key, Row, Table, Tx};
