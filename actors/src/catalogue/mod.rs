//! Defines tools and the catalogue that lists them. It also makes each tool's schema, checks a call's
//! arguments before the tool runs, and removes credentials from the result afterwards.

mod arguments;
pub(crate) mod exit;
pub mod json_size;
mod leaving;
mod offer;
mod reply;
mod schema;
mod tool;

pub use arguments::typed_arguments;
pub use leaving::{check_leaving, readable};
pub use offer::OfferedTool;
pub use reply::{Answer, Form, MAX_RESULT_CHARS, Reply, to_data};
pub use schema::schema_of;
pub use tool::{Catalogue, Effect, Hints, NoArguments, Tool};

/// A tool's arguments as the client sent them, or a tool's schema.
pub type JsonObject = serde_json::Map<String, serde_json::Value>;
