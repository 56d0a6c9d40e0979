//! The actors, and the [`Orchestrator`] that starts and stops them.

mod gateway;
mod orchestrator;
mod platform;
mod scheduler;
mod sender;
mod state;
mod supervisor;

pub use orchestrator::{Client, Orchestrator, Setup};
