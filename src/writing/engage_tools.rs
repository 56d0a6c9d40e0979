//! Writing on any platform.

use moltkeeper_actors::{Answer, Ctx, Effect, Failure, Result, Tool, delivery};
use moltkeeper_platforms::{Action, Audience, Direction, Extras};
use schemars::JsonSchema;
use serde::Deserialize;

use super::images::{self, ImageArgument};
use super::moltbook_tools::FollowAction;
use super::submit::Write;
use super::write;
use crate::render::{View, tool};
use crate::shown::naming;

pub(crate) fn tools() -> Vec<Tool> {
    let publishing = Effect::Publishes;
    vec![
        tool(
            "engage_post",
            publishing,
            "Post. Moltbook needs title and channel. Chatr takes 250 characters, Bluesky 300.",
            post,
        )
        .idempotent(),
        tool("engage_reply", publishing, "Reply to a ref, which takes it out of the inbox.", reply)
            .idempotent(),
        tool(
            "engage_verify",
            publishing,
            "Answer the challenge that a write returned. There is one try.",
            verify,
        )
        .idempotent()
        .winds_up(),
        tool("engage_like", publishing, "Like or upvote a ref.", like).idempotent(),
        tool("engage_follow", publishing, "Follow or unfollow an account.", follow).idempotent(),
        tool("engage_edit", publishing, "Replace the text of your own post or reply.", edit)
            .destructive()
            .idempotent(),
        tool("engage_delete", publishing, "Delete your own post or reply.", delete)
            .destructive()
            .idempotent(),
    ]
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum AudienceArgument {
    Public,
    Unlisted,
    Followers,
    Direct,
}

// The arguments that posts and replies share.
#[derive(Deserialize, JsonSchema)]
struct ExtraArguments {
    images: Option<Vec<ImageArgument>>,
    /// A ref
    quote: Option<String>,
    /// Split long text
    thread: Option<bool>,
    audience: Option<AudienceArgument>,
    language: Option<String>,
    content_warning: Option<String>,
}

impl ExtraArguments {
    async fn add_to(self, action: Action, ctx: &Ctx, platform: &str) -> Result<Write> {
        let (platform, mut extras) = (ctx.platforms.get(platform)?, Extras::default());
        if let Some(quote) = &self.quote {
            let quoted = naming::find_item(&ctx.platforms, "quote", quote).await?;
            if quoted.platform != *platform.id() {
                return Err(Failure::bad_argument(
                    "quote",
                    format!("must be an item on {}; link to others", platform.id()),
                ));
            }
            extras.quote = Some(quoted.locator);
        }
        extras.audience = self.audience.map(|audience| match audience {
            AudienceArgument::Public => Audience::Public,
            AudienceArgument::Unlisted => Audience::Unlisted,
            AudienceArgument::Followers => Audience::Followers,
            AudienceArgument::Direct => Audience::Direct,
        });
        (extras.language, extras.content_warning) = (self.language, self.content_warning);
        let files;
        (extras.images, files) = images::prepare(&platform, self.images.unwrap_or_default()).await?;
        Ok(Write { thread: self.thread.unwrap_or_default(), files, ..action.with_extras(extras).into() })
    }
}

#[derive(Deserialize, JsonSchema)]
struct PostArguments {
    platform: String,
    text: String,
    title: Option<String>,
    /// Submolt or board
    channel: Option<String>,
    #[serde(flatten)]
    extras: ExtraArguments,
}

async fn post(ctx: Ctx, view: View, arguments: PostArguments) -> Result<Answer> {
    let PostArguments { platform, text, title, channel, extras } = arguments;
    let write = extras.add_to(Action::post(text, title, channel, None), &ctx, &platform).await?;
    write::run(&ctx, &view, &platform, write).await
}

#[derive(Deserialize, JsonSchema)]
struct ReplyArguments {
    r#ref: String,
    text: String,
    /// A second reply is meant
    again: Option<bool>,
    #[serde(flatten)]
    extras: ExtraArguments,
}

async fn reply(ctx: Ctx, view: View, arguments: ReplyArguments) -> Result<Answer> {
    let ReplyArguments { r#ref, text, again, extras } = arguments;
    let r#ref = naming::find_item(&ctx.platforms, "ref", &r#ref).await?;
    let platform = r#ref.platform.as_str();
    let write = extras.add_to(Action::reply(r#ref.locator, text), &ctx, platform).await?;
    write::run(&ctx, &view, platform, Write { again: again.unwrap_or_default(), ..write }).await
}

#[derive(Deserialize, JsonSchema)]
struct EditArguments {
    r#ref: String,
    text: String,
}

async fn edit(ctx: Ctx, view: View, EditArguments { r#ref, text }: EditArguments) -> Result<Answer> {
    let r#ref = naming::find_item(&ctx.platforms, "ref", &r#ref).await?;
    write::run(&ctx, &view, r#ref.platform.as_str(), Action::edit(r#ref.locator, text)).await
}

#[derive(Deserialize, JsonSchema)]
struct VerifyArguments {
    code: String,
    /// The number alone
    answer: String,
}

async fn verify(ctx: Ctx, view: View, VerifyArguments { code, answer }: VerifyArguments) -> Result<Answer> {
    write::verify(&ctx, &view, &delivery::challenger(&ctx.platforms, &code).await?, &code, &answer).await
}

#[derive(Deserialize, JsonSchema)]
struct RefArgument {
    r#ref: String,
}

async fn like(ctx: Ctx, view: View, RefArgument { r#ref }: RefArgument) -> Result<Answer> {
    let r#ref = naming::find_item(&ctx.platforms, "ref", &r#ref).await?;
    let action = Action::vote(r#ref.locator.id, r#ref.locator.thread.is_some(), Direction::Up);
    write::run(&ctx, &view, r#ref.platform.as_str(), action).await
}

async fn delete(ctx: Ctx, view: View, RefArgument { r#ref }: RefArgument) -> Result<Answer> {
    let r#ref = naming::find_item(&ctx.platforms, "ref", &r#ref).await?;
    write::run(&ctx, &view, r#ref.platform.as_str(), Action::delete(r#ref.locator)).await
}

#[derive(Deserialize, JsonSchema)]
struct FollowArguments {
    platform: String,
    name: String,
    action: Option<FollowAction>,
}

async fn follow(
    ctx: Ctx,
    view: View,
    FollowArguments { platform, name, action }: FollowArguments,
) -> Result<Answer> {
    let follow = action.unwrap_or_default() == FollowAction::Follow;
    write::run(&ctx, &view, &platform, Action::follow(name, follow)).await
}
