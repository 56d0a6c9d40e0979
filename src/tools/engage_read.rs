//! The `engage_*` tools that read, on any platform.

use moltkeeper_actors::{Ctx, Effect, Failure, Result, Tool};
use moltkeeper_platforms::{FeedQuery, Ref, SearchQuery, Shape};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::engagement::reading::{Ids, given, lists, people, room, thread};

pub(super) fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "engage_feed",
            Effect::ReadsPlatform,
            "Read a platform's newest posts, or search it with query. Each comes with a ref for the other engage tools.",
            feed,
        ),
        Tool::new(
            "engage_thread",
            Effect::ReadsPlatform,
            "Read a post or comment with its replies. A forum thread is then tracked for new comments.",
            read_thread,
        ),
        Tool::new(
            "engage_profile",
            Effect::ReadsPlatform,
            "Read an account's profile, or without a name your own.",
            profile,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Feed {
    platform: String,
    query: Option<String>,
    channel: Option<String>,
    #[serde(default = "crate::engagement::reading::limit::<15>")]
    #[schemars(range(min = 1, max = 50))]
    limit: usize,
    offset: Option<usize>,
    /// In a chat room, read on from this message.
    since_id: Option<String>,
}

async fn feed(ctx: Ctx, args: Feed) -> Result<String> {
    let link = ctx.platform(&args.platform)?;
    let (text, since_id, offset) = (given(args.query), given(args.since_id), args.offset.unwrap_or(0));
    let is_room = text.is_none() && link.spec().shape == Shape::Stream;
    let mut query = FeedQuery::newest(args.limit);
    query.channel = given(args.channel);
    match text {
        _ if is_room && offset > 0 => {
            Err(Failure::bad_argument("offset", "is not for a chat room; use since_id"))
        }
        _ if is_room => room::read(&link, Ids::Refs, query, since_id).await,
        _ if since_id.is_some() => Err(Failure::bad_argument("since_id", "is only for reading a chat room")),
        Some(_) if query.channel.is_some() => {
            Err(Failure::bad_argument("channel", "cannot narrow a `query`"))
        }
        Some(text) => lists::search(&link, Ids::Refs, SearchQuery::new(text, args.limit), offset).await,
        None => lists::feed(&link, Ids::Refs, query, offset).await,
    }
}

#[derive(Deserialize, JsonSchema)]
struct Thread {
    #[serde(rename = "ref")]
    #[schemars(with = "String")]
    target: Ref,
    offset: Option<usize>,
    /// Stop tracking it, and read nothing.
    untrack: Option<bool>,
}

async fn read_thread(ctx: Ctx, args: Thread) -> Result<String> {
    let Ref { platform, locator, .. } = args.target;
    let link = ctx.platform(platform.as_str())?;
    match args.untrack {
        Some(true) => thread::untrack(&link, locator.root().clone()).await,
        _ => thread::read(&link, Ids::Refs, locator, args.offset.unwrap_or(0)).await,
    }
}

#[derive(Deserialize, JsonSchema)]
struct Profile {
    platform: String,
    name: Option<String>,
}

async fn profile(ctx: Ctx, args: Profile) -> Result<String> {
    people::profile(&ctx.platform(&args.platform)?, Ids::Refs, given(args.name)).await
}
