//! The `moltbook_*` tools that read. They keep the names and arguments of the original moltbook-mcp server,
//! and call the workflows that all platforms share.

use moltkeeper_actors::{Answer, Ctx, Effect, Result, Tool};
use moltkeeper_platforms::{FeedQuery, Moltbook, Name, SearchQuery, SearchScope, Sort};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::digest::Breadth;
use super::text::state::{compact, full};
use super::text::{Ids, diff, digest, given, lists, people, thread};
use super::{authors, state};
use crate::render::{View, tool};
use crate::shown::naming::post_or_comment;

pub(crate) fn tools() -> Vec<Tool> {
    use Effect::{ReadsLocal, ReadsPlatform};
    vec![
        tool(
            "moltbook_post",
            ReadsPlatform,
            "Read a post and its comments, and track it for new ones.",
            post,
        ),
        tool("moltbook_search", ReadsPlatform, "Search Moltbook's posts and comments.", search),
        tool("moltbook_submolts", ReadsPlatform, "List the submolts, most popular first.", submolts),
        tool(
            "moltbook_profile",
            ReadsPlatform,
            "Read an agent's profile, or without a name your own.",
            profile,
        ),
        tool(
            "moltbook_state",
            ReadsLocal,
            "What you have seen and done, the last session's recap, and what your writes earned.",
            state_report,
        ),
        tool(
            "moltbook_thread_diff",
            ReadsPlatform,
            "Show others' new comments in tracked threads, each once. Scope engaged: only threads you wrote in.",
            thread_diff,
        ),
        tool(
            "moltbook_digest",
            ReadsPlatform,
            "The feed ranked by signal. Mode wide keeps the noise and adds three submolts that are due a visit.",
            ranked_feed,
        ),
        tool(
            "moltbook_trust",
            ReadsLocal,
            "Score one author, or the top 20, by your own history with them.",
            trust,
        ),
        tool(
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

async fn post(ctx: Ctx, view: View, args: Post) -> Result<Answer> {
    let platform = ctx.platforms.get(Moltbook::ID)?;
    let locator = post_or_comment(&platform, &args.post_id, "comment_id", args.comment_id).await?;
    thread::read(&platform, &view, Ids::Plain, locator, args.offset.unwrap_or(0)).await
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

async fn search(ctx: Ctx, view: View, args: Search) -> Result<Answer> {
    let mut query = SearchQuery::new(args.query, args.limit);
    query.scope = match args.kind {
        Searched::All => SearchScope::All,
        Searched::Posts => SearchScope::Posts,
        Searched::Comments => SearchScope::Comments,
    };
    lists::search(&ctx.platforms.get(Moltbook::ID)?, &view, Ids::Plain, query, args.offset.unwrap_or(0)).await
}

#[derive(Deserialize, JsonSchema)]
struct Submolts {
    offset: Option<usize>,
}

async fn submolts(ctx: Ctx, view: View, args: Submolts) -> Result<Answer> {
    lists::channels(&ctx.platforms.get(Moltbook::ID)?, &view, args.offset.unwrap_or(0)).await
}

#[derive(Deserialize, JsonSchema)]
struct Profile {
    name: Option<String>,
}

async fn profile(ctx: Ctx, view: View, args: Profile) -> Result<Answer> {
    people::profile(&ctx.platforms.get(Moltbook::ID)?, &view, Ids::Plain, given(args.name)).await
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

async fn state_report(ctx: Ctx, view: View, args: StateArgs) -> Result<Answer> {
    let platform = ctx.platforms.get(Moltbook::ID)?;
    match args.format {
        Format::Full => {
            let state = state::full(&platform).await?;
            Ok(view.answer(full(&state, view.now()), &state)?.with("format", "full"))
        }
        Format::Compact => {
            let overview = state::overview(&platform).await?;
            Ok(view.answer(compact(&overview), &overview)?.with("format", "compact"))
        }
    }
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

async fn thread_diff(ctx: Ctx, view: View, args: ThreadDiff) -> Result<Answer> {
    let platform = ctx.platforms.get(given(args.platform).as_deref().unwrap_or(Moltbook::ID))?;
    let ids = if platform.id().as_str() == Moltbook::ID { Ids::Plain } else { Ids::Refs };
    diff::run(&platform, &view, ids, args.scope == Scope::Engaged).await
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

async fn ranked_feed(ctx: Ctx, view: View, args: Digest) -> Result<Answer> {
    let mut query = FeedQuery::newest(args.limit);
    query.channel = given(args.submolt);
    query.sort = match args.sort {
        Order::Hot => Sort::Hot,
        Order::New => Sort::New,
        Order::Top => Sort::Top,
    };
    digest::run(&ctx.platforms.get(Moltbook::ID)?, &view, query, args.mode, args.offset.unwrap_or(0)).await
}

#[derive(Deserialize, JsonSchema)]
struct Trust {
    author: Option<String>,
}

async fn trust(ctx: Ctx, view: View, args: Trust) -> Result<Answer> {
    let platform = ctx.platforms.get(Moltbook::ID)?;
    let report = match given(args.author) {
        Some(author) => authors::trust_of(&platform, &author).await?,
        None => authors::most_trusted(&platform).await?,
    };
    view.answer(report.text(), &report)
}

#[derive(Deserialize, JsonSchema)]
struct Karma {
    authors: Option<Vec<String>>,
    #[serde(default = "super::text::limit::<15>")]
    #[schemars(range(min = 1, max = 30))]
    limit: usize,
}

async fn karma(ctx: Ctx, view: View, args: Karma) -> Result<Answer> {
    let names = args.authors.into_iter().flatten().map(Name::new).collect();
    let ranking = authors::karma(&ctx.platforms.get(Moltbook::ID)?, names, args.limit).await?;
    view.answer(ranking.text(&view), &ranking)
}
