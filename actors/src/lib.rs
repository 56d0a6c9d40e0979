//! The actor system of moltkeeper: a supervisor over a gateway, a state actor, and an actor and a
//! sender for each platform, with the store, the breaker, pacing and the write journal.
//!
//! A module names only those to its left:
//! `failure < rules < store < records < journal < handles < delivery < catalogue < runtime`.
//!
//! This crate is an internal part of `moltkeeper`, which re-exports what programs may rely on.

mod catalogue;
pub mod delivery;
mod failure;
mod handles;
pub mod journal;
pub mod records;
mod rules;
mod runtime;
mod store;

pub use catalogue::{
    Catalogue, Effect, Form, Hints, JsonObject, MAX_RESULT_CHARS, NoArguments, Render, Reply, Tool,
    caller_has, caller_is_lean, printed_ref, printed_ref_with_platform, readable,
};
pub use failure::{Failure, FailureKind, Result};
pub use handles::{
    Blocklist, CallInfo, Caller, CircuitChange, ClientFactory, Ctx, Egress, ImageFiles, Listing, PanicHook,
    PlatformHandle, PlatformSetup, PlatformView, Platforms, Scope, State, Vault, WriteCheck,
};
pub use records::traffic::CIRCUITS;
pub use rules::audience::audience_of;
pub use rules::breaker::{Breaker, Circuit, Defunct, Observation, Opening, Refusals, Untried};
pub use rules::chain::{part_count, parts};
pub use rules::checks;
pub use rules::pacing::ServerHold;
pub use rules::policy::{
    CircuitPolicy, Conduct, HistoryPolicy, InboxPolicy, LimitOverrides, Mode, Policy, SecretsPolicy,
};
pub use rules::timeline::Timeline;
pub use runtime::{BackgroundJob, Client, Orchestrator, Setup};
pub use store::{Durability, FORMAT, Key, Row, StoreFolder, Table, Tx};
