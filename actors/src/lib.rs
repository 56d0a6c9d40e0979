//! The engine of moltkeeper: a supervisor over a gateway, a state actor, and an actor and a sender for
//! each platform, with the store, the breaker, pacing, the journal of writes and the catalogue of tools.
//!
//! It knows no inbox, history or rule of conduct. Those are features, which it reaches through [`Feature`].
//!
//! Each module may use only the modules to its left in this order:
//! `failure < tasks < rules < store < records < journal < handles < delivery < catalogue < runtime`.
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
pub mod tasks;

pub use catalogue::{
    Answer, Catalogue, Effect, Form, Hints, JsonObject, MAX_RESULT_CHARS, NoArguments, OfferedTool, Reply,
    Tool, check_leaving, json_size, readable, schema_of, to_data, typed_arguments,
};
pub use failure::{Failure, FailureKind, Result};
pub use handles::{
    BackgroundJob, CallInfo, Caller, CircuitChange, ClientFactory, Ctx, Erasure, Feature, Features,
    ImageFiles, PanicHook, PlatformHandle, PlatformSetup, PlatformView, Platforms, Preparation, Scope,
    Snapshot, State, Vault,
};
pub use rules::audience::audience_of;
pub use rules::breaker::{Breaker, Circuit, Defunct, Observation, Opening, Refusals, Untried};
pub use rules::pacing::ServerHold;
pub use rules::policy::{
    CallLimits, CircuitPolicy, DAY, HOUR, LimitOverrides, MINUTE, Mode, Policy, SecretsPolicy, WriteRules,
};
pub use rules::timeline::{Timeline, is_ahead};
pub use rules::{chain, checks};
pub use runtime::{Client, Orchestrator, Setup};
pub use store::{Durability, FORMAT, Key, KeyStart, Row, StoreFolder, SyncMutex, Table, Tx};
