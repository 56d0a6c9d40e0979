//! The ways in: MCP, HTTP, the command line and embedding.

pub(crate) mod cli;
pub(crate) mod embed;
pub(crate) mod http;
pub(crate) mod mcp;
