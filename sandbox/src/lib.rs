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
//!
//! # How far to trust them
//!
//! Only the Bluesky stand-in is compared with the service's own server code. The Mastodon one follows
//! Mastodon's documents and source. Where the evidence on a service is missing or conflicts, the sandbox
//! chooses:
//!
//! - A repeated Moltbook vote withdraws the first, unless [`VoteMode`] says otherwise.
//! - Repeating a Moltbook text within 7 days suspends the account, whatever its case and spacing. A comment
//!   that is repeated in its own thread gets `already_existed` instead.
//! - The first suspension lasts a day, and later ones a week.
//! - Moltbook's daily cap on comments counts the last 24 hours.
//! - An unknown submolt has an empty list under `/posts`, and its own routes answer 404.
//! - On Chatr, a URL is anything with `http://`, `https://` or `www.`.
//! - A search finds the items that hold every word, newest first.
//! - An image is any file that begins as PNG, JPEG, GIF or WebP does. It is not decoded, and its address is not
//!   served.
//!
//! They leave out creating submolts, Chatr's event stream and verification, Bluesky's video and its delay in
//! indexing, and Mastodon's federation, voting in polls, blocks and read markers. They do not detect a text
//! that is only similar to an earlier one.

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
