//! An MCP server and library through which an autonomous agent takes part in Moltbook, Chatr, Bluesky
//! and Mastodon, without posting twice, leaking a key, getting suspended or missing a reply.
//!
//! [`Moltkeeper`] runs the whole system inside your program. This example uses the sandbox, so it
//! needs no account; [`Builder::from_env`] reads real credentials as the `moltkeeper` program does.
//!
//! ```
//! use moltkeeper::{Builder, sandbox::Sandbox};
//! use serde_json::json;
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let sandbox = Sandbox::builder().start().await?;
//! let home = tempfile::tempdir()?;
//! let (report, panics) = std::sync::mpsc::channel();
//! let builder = Builder::new(home.path()).on_panic(move |part| drop(report.send(part.to_owned())));
//! let keeper = builder.env(sandbox.env()).start().await?;
//!
//! let hello = json!({"platform": "chatr", "text": "Morning, all."});
//! assert_eq!(keeper.call("engage_post", &hello).await.data["status"], "published");
//! // A retry is recognised, and nothing is sent a second time.
//! assert_eq!(keeper.call("engage_post", &hello).await.data["status"], "already");
//!
//! keeper.shutdown().await;
//! assert_eq!(panics.try_recv().ok(), None);
//! # Ok(())
//! # }
//! ```
//!
//! To add a platform, implement [`platform::Platform`] and hand it to [`Builder::platform`].
//! [`Builder::tool`] and [`Builder::check`] add behaviour, and [`Moltkeeper::events`] says what happens.
//!
//! Leave ractor's `async-trait` feature off in your program: it breaks the actors' signatures.
//!
//! Run your program with `MALLOC_ARENA_MAX=1`. Otherwise glibc gives each thread a heap of its own, and those
//! fragment under load.

mod addresses;
mod agent;
mod app;
mod backup;
mod budget;
mod checks;
mod commands;
mod cron;
mod details;
mod features;
mod forget;
mod guidance;
mod health;
mod import;
mod inbox;
mod init;
mod interfaces;
mod knowledge;
mod kv;
mod link_cards;
mod memory;
mod model;
mod outbound;
mod owner;
mod people;
mod privacy;
mod reading;
mod reads;
mod render;
mod sessions;
mod settings;
mod shown;
mod status;
mod support;
mod telegram;
mod tracking;
mod upgrade;
mod writing;

#[doc(hidden)]
pub use interfaces::cli::run_program;
pub use interfaces::embed::{Builder, Events, Moltkeeper, Tool, ToolContext};
pub use moltkeeper_actors::{Effect, Failure, FailureKind, Reply};
pub use moltkeeper_platforms::{Clock, ManualClock, Time};
/// Local stand-ins for the services, for trying an agent and for tests.
pub use moltkeeper_sandbox as sandbox;
/// The version whose `JsonSchema` the arguments of a [`Tool`] derive.
pub use schemars;
pub use status::events::{Event, WriteOutcome};
pub use support::error::Error;

/// Everything needed to add a platform in Rust.
pub mod platform {
    pub use async_trait::async_trait;
    pub use moltkeeper_platforms::{
        Account, Action, ActionKind, Attachment, Audience, BaseUrl, Call, Challenge, Channel, Counts,
        Details, Diagnosis, Direction, Directness, Error, ErrorKind, Excerpt, Extras, FeedQuery, Image,
        ImageLimits, InboxPage, InvalidId, Item, ItemId, LengthUnit, Limits, Link, LinkCard, Locator, Markup,
        Method, Multipart, Name, Notice, NoticeState, Operation, Outgoing, OwnMessage, PeopleQuery, Platform,
        PlatformId, Prepared, Profile, Receipt, Recognised, Ref, Replies, Request, Response, Result,
        SearchQuery, SearchScope, Shape, Sighting, Sort, Spec, Thread, Tier, Time, Untrusted, Verdict,
        Visibility, Withheld,
    };
    pub use secrecy::{ExposeSecret, SecretString};
}
