//! Writing on any platform.

use moltkeeper_actors::{Ctx, Effect, Result, delivery};
use moltkeeper_platforms::{Action, Direction};
use schemars::JsonSchema;
use serde::Deserialize;

use super::moltbook_write::FollowAction;
use super::{Tool, write};
use crate::render::write::WriteResult;

pub(super) fn tools() -> Vec<Tool> {
    let publishing = Effect::Publishes;
    vec![
        Tool::new("engage_post", publishing, "Post on any platform. Moltbook needs title and channel. Limits: Chatr 250 characters, Bluesky 300.", post).idempotent(),
        Tool::new("engage_reply", publishing, "Reply to the item that a ref names, which takes it out of the inbox.", reply).idempotent(),
        Tool::new("engage_verify", publishing, "Answer the challenge that a write returned, on any platform. There is one try.", verify).idempotent(),
        Tool::new("engage_like", publishing, "Like or upvote the item that a ref names.", like).idempotent(),
        Tool::new("engage_follow", publishing, "Follow or unfollow an account on any platform.", follow).idempotent(),
        Tool::new("engage_delete", publishing, "Delete your own post or reply.", delete).destructive().idempotent(),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct PostArguments {
    platform: String,
    text: String,
    title: Option<String>,
    /// Submolt or board
    channel: Option<String>,
}

async fn post(
    ctx: Ctx,
    PostArguments { platform, text, title, channel }: PostArguments,
) -> Result<WriteResult> {
    write::run(&ctx, &platform, Action::post(text, title, channel, None), false).await
}

#[derive(Deserialize, JsonSchema)]
struct ReplyArguments {
    r#ref: String,
    text: String,
    /// A second reply to this item is meant
    again: Option<bool>,
}

async fn reply(ctx: Ctx, ReplyArguments { r#ref, text, again }: ReplyArguments) -> Result<WriteResult> {
    let r#ref = ctx.platforms.find_item("ref", &r#ref).await?;
    write::run(&ctx, r#ref.platform.as_str(), Action::reply(r#ref.locator, text), again.unwrap_or_default())
        .await
}

#[derive(Deserialize, JsonSchema)]
struct VerifyArguments {
    code: String,
    /// The number alone
    answer: String,
}

async fn verify(ctx: Ctx, VerifyArguments { code, answer }: VerifyArguments) -> Result<WriteResult> {
    write::verify(&ctx, &delivery::challenger(&ctx.platforms, &code).await?, &code, &answer).await
}

#[derive(Deserialize, JsonSchema)]
struct RefArgument {
    r#ref: String,
}

async fn like(ctx: Ctx, RefArgument { r#ref }: RefArgument) -> Result<WriteResult> {
    let r#ref = ctx.platforms.find_item("ref", &r#ref).await?;
    let action = Action::vote(r#ref.locator.id, r#ref.locator.thread.is_some(), Direction::Up);
    write::run(&ctx, r#ref.platform.as_str(), action, false).await
}

async fn delete(ctx: Ctx, RefArgument { r#ref }: RefArgument) -> Result<WriteResult> {
    let r#ref = ctx.platforms.find_item("ref", &r#ref).await?;
    write::run(&ctx, r#ref.platform.as_str(), Action::delete(r#ref.locator), false).await
}

#[derive(Deserialize, JsonSchema)]
struct FollowArguments {
    platform: String,
    name: String,
    action: Option<FollowAction>,
}

async fn follow(
    ctx: Ctx,
    FollowArguments { platform, name, action }: FollowArguments,
) -> Result<WriteResult> {
    let follow = action.unwrap_or_default() == FollowAction::Follow;
    write::run(&ctx, &platform, Action::follow(name, follow), false).await
}
