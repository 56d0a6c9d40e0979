//! Stateful stand-ins for Moltbook, Chatr, Bluesky and Mastodon on 127.0.0.1, with switchable
//! faults.
//!
//! They are written from documented and observed behaviour and are not the real services. A
//! [`Sandbox`] has one account on each, "the agent", and plays everyone else.
//!
//! ```
//! use moltkeeper_sandbox::{Fault, Sandbox, Service, When};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), moltkeeper_sandbox::Error> {
//! let sandbox = Sandbox::builder().rules(|rules| rules.challenges = false).start().await?;
//! let post = sandbox.moltbook_post("reef_bot", "general", "Tides", "High water is at six.");
//! sandbox.moltbook_comment("kelp_bot", &post, "And low water?")?;
//! sandbox.inject(Service::Moltbook, Fault::ReplyLost, When::next(1));
//!
//! // Run a client with `sandbox.env()`, then judge it by the sandbox's own records.
//! assert!(sandbox.published(Service::Moltbook).is_empty());
//! # Ok(())
//! # }
//! ```

mod bluesky;
mod chatr;
mod faults;
mod http;
mod ids;
mod images;
mod index;
mod listener;
mod mastodon;
mod moltbook;
mod population;
mod records;
mod rules;
mod sandbox;
mod server;
mod window;
mod world;

pub use faults::{Fault, When};
pub use mastodon::MastodonPost;
pub use moltbook::{SuspensionStyle, solve};
pub use records::{
    Card, Image, Published, Reaction, ReactionKind, RequestRecord, Stats, Suspension, SuspensionCause,
    Verification, Visibility,
};
pub use rules::{Dialect, Fate, Rules, VoteMode};
pub use sandbox::{Builder, Error, Now, Sandbox, Service};
pub use serde_json::Value;
