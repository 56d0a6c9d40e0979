//! What a tool is, and how its arguments come in and its result goes out.

mod arguments;
pub(crate) mod exit;
mod leaving;
mod printed;
mod reply;
mod schema;
mod tool;

pub use leaving::readable;
pub use printed::{printed_ref, printed_ref_with_platform};
pub(crate) use reply::Rendered;
pub use reply::{Form, MAX_RESULT_CHARS, Render, Reply};
pub use tool::{Catalogue, Effect, Hints, NoArguments, Tool, caller_has, caller_is_lean};

/// A tool's arguments as the client sent them, or a tool's schema.
pub type JsonObject = serde_json::Map<String, serde_json::Value>;
