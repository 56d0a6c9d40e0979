//! The original's writing tools, and the answer to a challenge.

use moltkeeper_actors::delivery::Pass;
use moltkeeper_actors::journal::EntryId;
use moltkeeper_actors::{Ctx, Effect, Render, Result, Tool};
use moltkeeper_platforms::{Action, Direction, Moltbook, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::outbox_tool::{self, EditedEntry, OutboxResult};
use super::outcome::WriteResult;
use super::submit::Write;
use super::write;
use crate::shown::naming::{self, post_or_comment};

pub(crate) fn tools() -> Vec<Tool> {
    let publishing = Effect::Publishes;
    vec![
        Tool::new("moltbook_post_create", publishing, "Create a Moltbook post. It may return a challenge, to be answered at once.", post).idempotent(),
        Tool::new("moltbook_comment", publishing, "Comment on a Moltbook post, or reply to a comment. It may return a challenge, to be answered at once.", comment).idempotent(),
        Tool::new("moltbook_verify", publishing, "Answer the challenge that a post or comment returned. There is one try.", verify).idempotent(),
        Tool::new("moltbook_vote", publishing, "Vote on a Moltbook post or comment. A repeat is skipped, never toggled.", vote).idempotent(),
        Tool::new("moltbook_follow", publishing, "Follow or unfollow a Moltbook agent.", follow).idempotent(),
        Tool::new("moltbook_profile_update", publishing, "Replace your Moltbook profile's description.", describe).destructive().idempotent(),
        Tool::new("moltbook_pending", publishing, "Moltbook's outbox. auto sends what is due, retry tries everything, clear drops everything; with id, only that entry.", pending).destructive(),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct PostArguments {
    submolt: String,
    title: String,
    // A body of white space is a script gone wrong, and is refused.
    #[schemars(extend("x-blank" = true))]
    content: Option<String>,
    url: Option<String>,
}

async fn post(
    ctx: Ctx,
    PostArguments { submolt, title, content, url }: PostArguments,
) -> Result<WriteResult> {
    let channel = submolt.trim().trim_start_matches("m/").to_lowercase();
    let action = Action::post(content.unwrap_or_default(), Some(title), Some(channel), url);
    write::run(&ctx, Moltbook::ID, action).await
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

async fn comment(
    ctx: Ctx,
    CommentArguments { post_id, content, parent_id, again }: CommentArguments,
) -> Result<WriteResult> {
    let to = post_or_comment(&ctx.platforms.get(Moltbook::ID)?, &post_id, "parent_id", parent_id).await?;
    let write = Write { again: again.unwrap_or_default(), ..Action::reply(to, content).into() };
    write::run(&ctx, Moltbook::ID, write).await
}

#[derive(Deserialize, JsonSchema)]
struct VerifyArguments {
    verification_code: String,
    /// The number alone
    answer: String,
}

async fn verify(
    ctx: Ctx,
    VerifyArguments { verification_code, answer }: VerifyArguments,
) -> Result<WriteResult> {
    write::verify(&ctx, &ctx.platforms.get(Moltbook::ID)?, &verification_code, &answer).await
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

async fn vote(ctx: Ctx, VoteArguments { r#type, id, direction }: VoteArguments) -> Result<WriteResult> {
    let id = naming::find_item_on(&ctx.platforms.get(Moltbook::ID)?, "id", &id).await?.id;
    let direction = if direction == VoteDirection::Upvote { Direction::Up } else { Direction::Down };
    write::run(&ctx, Moltbook::ID, Action::vote(id, r#type == Target::Comment, direction)).await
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

async fn follow(ctx: Ctx, FollowArguments { name, action }: FollowArguments) -> Result<WriteResult> {
    write::run(&ctx, Moltbook::ID, Action::follow(name, action == FollowAction::Follow)).await
}

#[derive(Deserialize, JsonSchema)]
struct DescribeArguments {
    description: String,
}

async fn describe(ctx: Ctx, DescribeArguments { description }: DescribeArguments) -> Result<WriteResult> {
    write::run(&ctx, Moltbook::ID, Action::describe(description)).await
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

/// `moltbook_pending` can edit an entry and then act on it, in one call.
#[derive(Serialize)]
struct PendingResult {
    edited: Option<EditedEntry>,
    #[serde(flatten)]
    result: Option<OutboxResult>,
}

impl Render for PendingResult {
    fn render(&self, now: Time) -> String {
        let edited = self.edited.as_ref().map(|edited| edited.render(now) + "\n");
        edited.into_iter().chain(self.result.as_ref().map(|result| result.render(now))).collect()
    }
}

async fn pending(
    ctx: Ctx,
    PendingArguments { action, id, content }: PendingArguments,
) -> Result<PendingResult> {
    let (moltbook, id) = ([ctx.platforms.get(Moltbook::ID)?], id.map(EntryId));
    let edited = match content {
        Some(text) => Some(outbox_tool::edit(&ctx, outbox_tool::required(id)?, Some(text), None).await?),
        None => None,
    };
    let result = match (action, id) {
        (PendingAction::List, _) if edited.is_some() => return Ok(PendingResult { edited, result: None }),
        (PendingAction::List, Some(id)) => outbox_tool::show(&ctx, id).await?,
        (PendingAction::List, None) => OutboxResult::Listing(outbox_tool::list(&ctx, &moltbook, 0).await?),
        (PendingAction::Retry | PendingAction::Auto, Some(id)) => {
            OutboxResult::Retried(write::retry(&ctx, id).await?)
        }
        (PendingAction::Retry, None) => outbox_tool::send(&ctx, &moltbook, Pass::All).await?,
        (PendingAction::Auto, None) => outbox_tool::send(&ctx, &moltbook, Pass::Due).await?,
        (PendingAction::Clear, Some(id)) => outbox_tool::discard(&ctx, id).await?,
        (PendingAction::Clear, None) => outbox_tool::clear(&ctx, &moltbook).await?,
    };
    Ok(PendingResult { edited, result: Some(result) })
}
