//! What a tool is, and how its arguments come in and its result goes out.

pub(crate) mod arguments;
pub(crate) mod reply;
pub(crate) mod schema;
pub(crate) mod tool;

/// A tool's arguments as the client sent them, or a tool's schema.
pub type JsonObject = serde_json::Map<String, serde_json::Value>;
