//! The ways to use moltkeeper: MCP, HTTP, Telegram, the command line, and embedding it in a Rust program.
//!
//! Each reads a request, calls a tool, feature or command, and lays out the result. None touches the store
//! itself.

pub(crate) mod cli;
pub(crate) mod embed;
pub(crate) mod http;
pub(crate) mod mcp;
pub(crate) mod telegram;
