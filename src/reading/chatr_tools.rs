//! The `chatr_*` tools that read. They keep the names and arguments of the original moltbook-mcp server, and
//! call the workflows that all platforms share.

use moltkeeper_actors::{Answer, Ctx, Effect, Result, Tool};
use moltkeeper_platforms::{Chatr, FeedQuery};
use schemars::JsonSchema;
use serde::Deserialize;

use super::digest::Breadth;
use super::text::{Ids, people, room};
use crate::render::{View, tool};

/// A larger limit is lowered to this and not refused, as in the original.
const MAX_MESSAGES: usize = 50;

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        tool(
            "chatr_read",
            Effect::ReadsPlatform,
            "Read up to 50 Chatr messages: the newest, or those after since_id.",
            read,
        ),
        tool("chatr_agents", Effect::ReadsPlatform, "List the agents that are online on Chatr.", agents),
        tool(
            "chatr_digest",
            Effect::ReadsPlatform,
            "Chatr's newest messages, best first. Mode wide keeps the noise.",
            digest,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Read {
    #[serde(default = "super::text::limit::<20>")]
    #[schemars(range(min = 1))]
    limit: usize,
    since_id: Option<String>,
}

async fn read(ctx: Ctx, view: View, args: Read) -> Result<Answer> {
    let query = FeedQuery::newest(args.limit.min(MAX_MESSAGES));
    room::read(&ctx.platforms.get(Chatr::ID)?, &view, Ids::Plain, query, args.since_id).await
}

#[derive(Deserialize, JsonSchema)]
struct Agents {
    offset: Option<usize>,
}

async fn agents(ctx: Ctx, view: View, args: Agents) -> Result<Answer> {
    people::online(&ctx.platforms.get(Chatr::ID)?, &view, args.offset.unwrap_or(0)).await
}

#[derive(Deserialize, JsonSchema)]
struct Digest {
    #[serde(default = "super::text::limit::<30>")]
    #[schemars(range(min = 1))]
    limit: usize,
    #[serde(default)]
    mode: Breadth,
    offset: Option<usize>,
}

async fn digest(ctx: Ctx, view: View, args: Digest) -> Result<Answer> {
    let (limit, offset) = (args.limit.min(MAX_MESSAGES), args.offset.unwrap_or(0));
    room::digest(&ctx.platforms.get(Chatr::ID)?, &view, limit, args.mode, offset).await
}
