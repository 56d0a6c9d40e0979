//! The `engage_*` tools that read, on any platform.

use moltkeeper_actors::{Answer, Ctx, Effect, Failure, OfferedTool, Result, Tool};
use moltkeeper_platforms::{FeedQuery, Operation, SearchQuery, Shape, Spec};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::text::{Ids, given, lists, people, room, thread};
use super::thread::untrack;
use crate::app::WithApp;
use crate::render::{View, tool};
use crate::shown::naming;

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        tool("engage_feed", Effect::ReadsPlatform, "Read a feed, or search it with query.", feed)
            .fitted(fit_feed)
            .unlisted_when_lean(&["limit", "offset", "since_id"]),
        tool("engage_thread", Effect::ReadsPlatform, "Read an item with its replies.", read_thread)
            .fitted(|tool, platforms| {
                tool.keep_if("untrack", platforms.iter().any(|platform| platform.shape == Shape::Forum));
            })
            .unlisted_when_lean(&["offset", "untrack"]),
        tool("engage_profile", Effect::ReadsPlatform, "Read a profile, by default your own.", profile)
            .works_on(|platform| platform.can(Operation::ReadProfile)),
    ]
}

fn fit_feed(tool: &mut OfferedTool, platforms: &[&Spec]) {
    let searches = platforms.iter().any(|platform| platform.can(Operation::Search));
    tool.keep_if("query", searches);
    tool.keep_if("channel", platforms.iter().any(|platform| platform.can(Operation::ReadChannel)));
    tool.keep_if("channels", platforms.iter().any(|platform| platform.can(Operation::ListChannels)));
    tool.keep_if("offset", searches || platforms.iter().any(|platform| platform.shape != Shape::Stream));
    tool.keep_if("since_id", platforms.iter().any(|platform| platform.shape == Shape::Stream));
    if !searches {
        tool.description = "Read a feed.".into();
    }
}

#[derive(Deserialize, JsonSchema)]
struct Feed {
    platform: String,
    query: Option<String>,
    channel: Option<String>,
    /// List them
    channels: Option<bool>,
    #[serde(default = "super::text::limit::<15>")]
    #[schemars(range(min = 1, max = 50))]
    limit: usize,
    offset: Option<usize>,
    /// In a chat room, read on from this message.
    since_id: Option<String>,
}

async fn feed(ctx: Ctx, view: View, args: Feed) -> Result<Answer> {
    let platform = ctx.platforms.get(&args.platform)?;
    let (text, since_id, offset) = (given(args.query), given(args.since_id), args.offset.unwrap_or(0));
    let is_room = text.is_none() && platform.spec().shape == Shape::Stream;
    let mut query = FeedQuery::newest(args.limit);
    query.channel = given(args.channel);
    if args.channels == Some(true) {
        if text.is_some() || query.channel.is_some() || since_id.is_some() {
            let problem = "lists the channels; leave it out to read or search posts";
            return Err(Failure::bad_argument("channels", problem));
        }
        return lists::channels(&platform, &view, offset).await;
    }
    match text {
        _ if is_room && offset > 0 => {
            Err(Failure::bad_argument("offset", "is not for a chat room; use since_id"))
        }
        _ if is_room => room::read(&platform, &view, Ids::Refs, query, since_id).await,
        _ if since_id.is_some() => Err(Failure::bad_argument("since_id", "is only for reading a chat room")),
        Some(_) if query.channel.is_some() => {
            Err(Failure::bad_argument("channel", "cannot narrow a `query`"))
        }
        Some(text) => {
            lists::search(&platform, &view, Ids::Refs, SearchQuery::new(text, args.limit), offset).await
        }
        None if !platform.app().settings.interests().is_empty() => {
            lists::ranked_feed(&platform, &view, query, offset).await
        }
        None => lists::feed(&platform, &view, query, offset).await,
    }
}

#[derive(Deserialize, JsonSchema)]
struct Thread {
    #[serde(rename = "ref")]
    target: String,
    offset: Option<usize>,
    /// Only stop tracking it. Reading a forum thread tracks it.
    untrack: Option<bool>,
}

async fn read_thread(ctx: Ctx, view: View, args: Thread) -> Result<Answer> {
    let target = naming::find_item(&ctx.platforms, "ref", &args.target).await?;
    let (platform, locator) = (ctx.platforms.get(target.platform.as_str())?, target.locator);
    if args.untrack == Some(true) {
        let target = untrack(&platform, locator.root().clone()).await?;
        let name = view.name(&target);
        let text = format!("{name} is no longer checked for new comments. Writing in it tracks it again.");
        return view.answer(text, &json!({"status": "untracked", "ref": target}));
    }
    let page = thread::read(&platform, &view, Ids::Refs, locator, args.offset.unwrap_or(0)).await?;
    Ok(page.with("status", "read"))
}

#[derive(Deserialize, JsonSchema)]
struct Profile {
    platform: String,
    name: Option<String>,
}

async fn profile(ctx: Ctx, view: View, args: Profile) -> Result<Answer> {
    people::profile(&ctx.platforms.get(&args.platform)?, &view, Ids::Refs, given(args.name)).await
}
