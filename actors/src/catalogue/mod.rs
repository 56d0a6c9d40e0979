//! What a tool is, and how its arguments come in and its result goes out.

mod arguments;
pub(crate) mod exit;
mod leaving;
mod reply;
mod schema;
mod tool;

pub use arguments::typed_arguments;
pub use leaving::readable;
pub(crate) use reply::not_data;
pub use reply::{Answer, Form, MAX_RESULT_CHARS, Reply, to_data};
pub use schema::schema_of;
pub use tool::{Catalogue, Effect, Hints, NoArguments, Tool};

/// A tool's arguments as the client sent them, or a tool's schema.
pub type JsonObject = serde_json::Map<String, serde_json::Value>;
