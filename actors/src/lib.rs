//! The actor system of moltkeeper: a supervisor over a gateway, a state actor and one actor per
//! platform, with the store, the breaker, pacing and the write journal.
//!
//! This crate is an internal part of `moltkeeper`, which re-exports what programs may rely on.

mod breaker;
pub mod checks;
mod context;
mod failure;
mod gateway;
pub mod journal;
mod orchestrator;
mod pacing;
mod platform;
mod policy;
pub mod records;
mod scheduler;
mod state;
mod store;
mod supervisor;
mod vault;

pub use breaker::{Breaker, CIRCUITS, Circuit, Defunct, Observation, Opening};
pub use context::{Caller, Ctx};
pub use failure::{Failure, FailureKind, Result};
pub use gateway::{Catalogue, Effect, Hints, JsonObject, MAX_RESULT_CHARS, NoArguments, Reply, Scope, Tool};
pub use orchestrator::{Client, Orchestrator, Setup};
pub use platform::{CircuitChange, Listing, PlatformHandle, PlatformSetup, PlatformView};
pub use policy::{CircuitPolicy, Conduct, LimitOverrides, Mode, Policy, SecretsPolicy};
pub use scheduler::BackgroundJob;
pub use state::State;
pub use store::{Durability, FORMAT, Key, Row, Table, Tx};
