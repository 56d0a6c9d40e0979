//! The `moltbook_*` tools that read: the original's names and arguments over the shared workflows.

use moltkeeper_actors::{Ctx, Effect, Render, Result, Tool};
use moltkeeper_platforms::{FeedQuery, Moltbook, Name, SearchQuery, SearchScope, Sort};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::digest::Breadth;
use super::text::state::StateReport;
use super::text::{Ids, diff, digest, given, lists, people, reader, thread};
use super::{authors, state};
use crate::app::WithApp;
use crate::people::WithBlocklist;
use crate::shown::naming::post_or_comment;

pub(crate) fn tools() -> Vec<Tool> {
    use Effect::{ReadsLocal, ReadsPlatform};
    vec![
        Tool::new(
            "moltbook_post",
            ReadsPlatform,
            "Read a post and its comments, and track it for new ones.",
            post,
        ),
        Tool::new("moltbook_search", ReadsPlatform, "Search Moltbook's posts and comments.", search),
        Tool::new("moltbook_submolts", ReadsPlatform, "List the submolts, most popular first.", submolts),
        Tool::new(
            "moltbook_profile",
            ReadsPlatform,
            "Read an agent's profile, or without a name your own.",
            profile,
        ),
        Tool::new(
            "moltbook_state",
            ReadsLocal,
            "What you have seen and done, the last session's recap, and what your writes earned.",
            state_report,
        ),
        Tool::new(
            "moltbook_thread_diff",
            ReadsPlatform,
            "Show others' new comments in tracked threads, each once. Scope engaged: only threads you wrote in.",
            thread_diff,
        ),
        Tool::new(
            "moltbook_digest",
            ReadsPlatform,
            "The feed ranked by signal. Mode wide keeps the noise and adds three submolts that are due a visit.",
            ranked_feed,
        ),
        Tool::new(
            "moltbook_trust",
            ReadsLocal,
            "Score one author, or the top 20, by your own history with them.",
            trust,
        ),
        Tool::new(
            "moltbook_karma",
            ReadsPlatform,
            "Karma per post and per comment of the given authors, or of those you read most.",
            karma,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Post {
    post_id: String,
    /// Only this comment, whole, with what surrounds it.
    comment_id: Option<String>,
    offset: Option<usize>,
}

async fn post(ctx: Ctx, args: Post) -> Result<impl Render> {
    let locator =
        post_or_comment(&ctx.platforms.get(Moltbook::ID)?, &args.post_id, "comment_id", args.comment_id)
            .await?;
    thread::read(
        &reader(&ctx, Moltbook::ID)?,
        ctx.call.session(),
        Ids::Plain,
        locator,
        args.offset.unwrap_or(0),
    )
    .await
}

#[derive(Deserialize, JsonSchema)]
struct Search {
    query: String,
    #[serde(default = "super::text::limit::<10>")]
    #[schemars(range(min = 1, max = 50))]
    limit: usize,
    #[serde(default, rename = "type")]
    kind: Searched,
    offset: Option<usize>,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Searched {
    #[default]
    All,
    Posts,
    Comments,
}

async fn search(ctx: Ctx, args: Search) -> Result<impl Render> {
    let mut query = SearchQuery::new(args.query, args.limit);
    query.scope = match args.kind {
        Searched::All => SearchScope::All,
        Searched::Posts => SearchScope::Posts,
        Searched::Comments => SearchScope::Comments,
    };
    lists::search(&reader(&ctx, Moltbook::ID)?, Ids::Plain, query, args.offset.unwrap_or(0)).await
}

#[derive(Deserialize, JsonSchema)]
struct Submolts {
    offset: Option<usize>,
}

async fn submolts(ctx: Ctx, args: Submolts) -> Result<impl Render> {
    lists::channels(&ctx.platforms.get(Moltbook::ID)?, args.offset.unwrap_or(0)).await
}

#[derive(Deserialize, JsonSchema)]
struct Profile {
    name: Option<String>,
}

async fn profile(ctx: Ctx, args: Profile) -> Result<impl Render> {
    people::profile(&reader(&ctx, Moltbook::ID)?, Ids::Plain, given(args.name)).await
}

#[derive(Deserialize, JsonSchema)]
struct StateArgs {
    #[serde(default)]
    format: Format,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Format {
    #[default]
    Full,
    Compact,
}

async fn state_report(ctx: Ctx, args: StateArgs) -> Result<impl Render> {
    let (platform, session) = (ctx.platforms.get(Moltbook::ID)?.id().clone(), ctx.call.session());
    Ok(match args.format {
        Format::Full => {
            let tools = ctx.app().catalogue.tools().map(|tool| tool.name).collect();
            StateReport::Full(Box::new(
                state::full(&ctx.state, ctx.blocklist(), platform, session, tools).await?,
            ))
        }
        Format::Compact => {
            StateReport::Compact(Box::new(state::overview(&ctx.state, platform, session).await?))
        }
    })
}

#[derive(Deserialize, JsonSchema)]
struct ThreadDiff {
    #[serde(default)]
    scope: Scope,
    /// Another forum to check.
    platform: Option<String>,
}

#[derive(Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Scope {
    #[default]
    All,
    Engaged,
}

async fn thread_diff(ctx: Ctx, args: ThreadDiff) -> Result<impl Render> {
    let reader = reader(&ctx, given(args.platform).as_deref().unwrap_or(Moltbook::ID))?;
    let ids = if reader.platform.id().as_str() == Moltbook::ID { Ids::Plain } else { Ids::Refs };
    diff::run(&reader, ctx.call.session(), ids, args.scope == Scope::Engaged).await
}

#[derive(Deserialize, JsonSchema)]
struct Digest {
    #[serde(default)]
    sort: Order,
    #[serde(default = "super::text::limit::<30>")]
    #[schemars(range(min = 1, max = 50))]
    limit: usize,
    #[serde(default)]
    mode: Breadth,
    submolt: Option<String>,
    offset: Option<usize>,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Order {
    Hot,
    #[default]
    New,
    Top,
}

async fn ranked_feed(ctx: Ctx, args: Digest) -> Result<impl Render> {
    let mut query = FeedQuery::newest(args.limit);
    query.channel = given(args.submolt);
    query.sort = match args.sort {
        Order::Hot => Sort::Hot,
        Order::New => Sort::New,
        Order::Top => Sort::Top,
    };
    digest::run(&reader(&ctx, Moltbook::ID)?, Ids::Plain, query, args.mode, args.offset.unwrap_or(0)).await
}

#[derive(Deserialize, JsonSchema)]
struct Trust {
    author: Option<String>,
}

async fn trust(ctx: Ctx, args: Trust) -> Result<impl Render> {
    let reader = reader(&ctx, Moltbook::ID)?;
    match given(args.author) {
        Some(author) => authors::trust_of(&reader, Name::new(author)).await,
        None => authors::most_trusted(&reader).await,
    }
}

#[derive(Deserialize, JsonSchema)]
struct Karma {
    authors: Option<Vec<String>>,
    #[serde(default = "super::text::limit::<15>")]
    #[schemars(range(min = 1, max = 30))]
    limit: usize,
}

async fn karma(ctx: Ctx, args: Karma) -> Result<impl Render> {
    let names = args.authors.into_iter().flatten().map(Name::new).collect();
    authors::karma(&reader(&ctx, Moltbook::ID)?, names, args.limit).await
}
