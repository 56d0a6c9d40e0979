//! The [`Platform`] trait, its vocabulary and errors, and moltkeeper's own platform clients.
//!
//! This crate knows no actor, database or MCP type. A client turns typed calls into HTTP requests and nothing
//! more. Rate limiting, the circuit breaker and the journal (the stored record of every write) belong to the
//! crate that calls the clients.

mod action;
mod audience;
mod bluesky;
mod call;
mod chatr;
mod clock;
mod declared;
mod details;
mod error;
mod extras;
mod html;
mod http;
mod ids;
mod lenient;
mod lost_writes;
mod mastodon;
mod model;
mod moltbook;
mod notification_paging;
mod outgoing;
mod people_seen;
mod platform;
mod registration;
mod reply_tree;
mod restrictions;
mod same_text;
mod sighting;
mod spec;
mod untrusted;
mod web_links;
mod writes;
mod zone;

pub use action::{Action, ActionKind, Direction, Link};
pub use audience::Audience;
pub use bluesky::{Bluesky, BlueskyOptions};
pub use call::{Call, CallServices};
pub use chatr::Chatr;
pub use clock::{Clock, ManualClock, SystemClock, Time, later, span};
pub use declared::{Declaration, Declared};
pub use details::{Attachment, Details, Excerpt, Withheld};
pub use error::{Error, ErrorKind, Result};
pub use extras::{Extras, Image, ImageLimits, LinkCard, is_language_tag};
pub use http::{
    BaseUrl, Download, Http, JsonCount, MAX_RESPONSE_BYTES, Method, Multipart, Request, Response,
};
pub use ids::{InvalidId, ItemId, Locator, PlatformId, Recognised, Ref};
pub use lost_writes::OtherWrites;
pub use mastodon::{Mastodon, MastodonOptions};
pub use model::{
    Account, Channel, Counts, Directness, FeedQuery, InboxPage, Item, MAX_REPLY_DEPTH, Notice, NoticeState,
    OwnMessage, PeopleQuery, Profile, Replies, SearchQuery, SearchScope, Sort, Thread, Tier, Visibility,
};
pub use moltbook::Moltbook;
pub use outgoing::{Challenge, Outgoing, Prepared, Receipt, Verdict};
pub use people_seen::{PeopleSeen, ProfileSummary, Remark};
pub use platform::{Diagnosis, Platform};
pub use registration::Registration;
pub use restrictions::{Restrictions, Warning};
pub use sighting::Sighting;
pub use spec::{LengthUnit, Limits, Markup, Operation, Shape, Spec};
pub use untrusted::{MARKER_END, MARKER_START, Name, Untrusted, stored_json, strip_invisible};
pub use web_links::web_links;
pub use zone::Zone;
