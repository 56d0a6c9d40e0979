//! The `moltbook_*` tools that write. They keep the names of the original moltbook-mcp server, and include
//! the tool that answers a challenge.

use moltkeeper_actors::delivery::Pass;
use moltkeeper_actors::journal::EntryId;
use moltkeeper_actors::{Answer, Ctx, Effect, Result, Tool};
use moltkeeper_platforms::{Action, Direction, Moltbook};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::rewording::Wording;
use super::submit::Write;
use super::{challenge, outbox_tool, write};
use crate::render::{View, tool};
use crate::shown::naming::{self, post_or_comment};

pub(crate) fn tools() -> Vec<Tool> {
    let publishing = Effect::Publishes;
    vec![
        tool("moltbook_post_create", publishing, "Create a Moltbook post. It may return a challenge, to be answered at once.", post).idempotent(),
        tool("moltbook_comment", publishing, "Comment on a Moltbook post, or reply to a comment. It may return a challenge, to be answered at once.", comment).idempotent(),
        tool("moltbook_verify", publishing, "Answer the challenge that a post or comment returned. There is one try. The next waiting reply is then sent.", verify).idempotent().winds_up(),
        tool("moltbook_vote", publishing, "Vote on a Moltbook post or comment. A repeat is skipped, never toggled.", vote).idempotent(),
        tool("moltbook_follow", publishing, "Follow or unfollow a Moltbook agent.", follow).idempotent(),
        tool("moltbook_profile_update", publishing, "Replace your Moltbook profile's description.", describe).destructive().idempotent(),
        tool("moltbook_pending", publishing, "Moltbook's outbox. auto sends what is due, retry tries everything, clear drops everything; with id, only that entry.", pending).destructive(),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct PostArguments {
    submolt: String,
    title: String,
    // `x-blank` lets a blank body through as given, so that it is refused as empty and not taken for an
    // omitted one. A body of only white space usually comes from a broken script.
    #[schemars(extend("x-blank" = true))]
    content: Option<String>,
    url: Option<String>,
}

async fn post(ctx: Ctx, view: View, arguments: PostArguments) -> Result<Answer> {
    let PostArguments { submolt, title, content, url } = arguments;
    let channel = submolt.trim().trim_start_matches("m/").to_lowercase();
    let action = Action::post(content.unwrap_or_default(), Some(title), Some(channel), url);
    write::run(&ctx, &view, Moltbook::ID, action).await
}

#[derive(Deserialize, JsonSchema)]
struct CommentArguments {
    post_id: String,
    content: String,
    /// The comment to reply to
    #[schemars(extend("default" = ""))]
    parent_id: Option<String>,
    /// A second reply to this comment is meant
    again: Option<bool>,
}

async fn comment(ctx: Ctx, view: View, arguments: CommentArguments) -> Result<Answer> {
    let CommentArguments { post_id, content, parent_id, again } = arguments;
    let to = post_or_comment(&ctx.platforms.get(Moltbook::ID)?, &post_id, "parent_id", parent_id).await?;
    let write = Write { again: again.unwrap_or_default(), ..Action::reply(to, content).into() };
    write::run(&ctx, &view, Moltbook::ID, write).await
}

#[derive(Deserialize, JsonSchema)]
struct VerifyArguments {
    verification_code: String,
    /// The number alone
    answer: String,
}

async fn verify(ctx: Ctx, view: View, arguments: VerifyArguments) -> Result<Answer> {
    let VerifyArguments { verification_code, answer } = arguments;
    challenge::answer(&ctx, &view, Some(ctx.platforms.get(Moltbook::ID)?), &verification_code, &answer).await
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Target {
    Post,
    Comment,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum VoteDirection {
    Upvote,
    Downvote,
}

#[derive(Deserialize, JsonSchema)]
struct VoteArguments {
    r#type: Target,
    id: String,
    direction: VoteDirection,
}

async fn vote(ctx: Ctx, view: View, arguments: VoteArguments) -> Result<Answer> {
    let VoteArguments { r#type, id, direction } = arguments;
    let id = naming::find_item_on(&ctx.platforms.get(Moltbook::ID)?, "id", &id).await?.id;
    let direction = if direction == VoteDirection::Upvote { Direction::Up } else { Direction::Down };
    write::run(&ctx, &view, Moltbook::ID, Action::vote(id, r#type == Target::Comment, direction)).await
}

#[derive(Default, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(super) enum FollowAction {
    #[default]
    Follow,
    Unfollow,
}

#[derive(Deserialize, JsonSchema)]
struct FollowArguments {
    name: String,
    action: FollowAction,
}

async fn follow(ctx: Ctx, view: View, FollowArguments { name, action }: FollowArguments) -> Result<Answer> {
    write::run(&ctx, &view, Moltbook::ID, Action::follow(name, action == FollowAction::Follow)).await
}

#[derive(Deserialize, JsonSchema)]
struct DescribeArguments {
    description: String,
}

async fn describe(ctx: Ctx, view: View, arguments: DescribeArguments) -> Result<Answer> {
    write::run(&ctx, &view, Moltbook::ID, Action::describe(arguments.description)).await
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum PendingAction {
    #[default]
    List,
    Retry,
    Auto,
    Clear,
}

#[derive(Deserialize, JsonSchema)]
struct PendingArguments {
    #[serde(default)]
    action: PendingAction,
    id: Option<u64>,
    /// Replaces the text of entry id first
    content: Option<String>,
}

/// `moltbook_pending`. If `content` is given, the entry is edited first and `action` is applied afterwards.
async fn pending(ctx: Ctx, view: View, arguments: PendingArguments) -> Result<Answer> {
    let PendingArguments { action, id, content } = arguments;
    let (moltbook, id) = ([ctx.platforms.get(Moltbook::ID)?], id.map(EntryId));
    let edited = match content {
        Some(text) => {
            let wording = Wording { text: Some(text), title: None };
            Some(outbox_tool::edit(&ctx, &view, &moltbook, outbox_tool::required(id)?, wording, None).await?)
        }
        None => None,
    };
    let mut answer = match (action, id) {
        (PendingAction::List, _) if edited.is_some() => view.answer(String::new(), &json!({}))?,
        (PendingAction::List, Some(id)) => outbox_tool::show(&ctx, &view, id).await?,
        (PendingAction::List, None) => outbox_tool::list(&ctx, &view, &moltbook, 0).await?,
        (PendingAction::Retry | PendingAction::Auto, Some(id)) => write::retry(&ctx, &view, id).await?,
        (PendingAction::Retry, None) => outbox_tool::send(&ctx, &view, &moltbook, Pass::All).await?,
        (PendingAction::Auto, None) => outbox_tool::send(&ctx, &view, &moltbook, Pass::Due).await?,
        (PendingAction::Clear, Some(id)) => outbox_tool::discard(&ctx, &view, &moltbook, id).await?,
        (PendingAction::Clear, None) => outbox_tool::clear(&ctx, &view, &moltbook).await?,
    };
    if let Some(edited) = &edited {
        answer.text = format!("{}\n{}", edited.text, answer.text);
    }
    Ok(answer.with("edited", edited.map(|edited| edited.data)))
}
