//! The Model Context Protocol: a [`Server`] for any [`Tools`], over standard input and output or HTTP, and the
//! [`Client`] that the demo uses.
//!
//! Only this crate names rmcp. Its methods return boxed futures, because the body of an `async fn` is compiled
//! in the crate that awaits it, and rmcp's are very large.
//!
//! This crate is an internal part of `moltkeeper`.

mod client;
mod server;
mod stdio;

pub use client::{Called, Client};
pub use server::{MAX_MESSAGE_BYTES, Server, Tools};

/// Why a conversation in MCP could not start or go on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The other side did not begin as the protocol requires.
    #[error("the client on standard input did not speak MCP")]
    NotMcp,
    /// Anything else, in rmcp's words.
    #[error("{0}")]
    Failed(String),
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::Failed(error.to_string())
}
