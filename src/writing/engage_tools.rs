//! Writing on any platform.

use moltkeeper_actors::tasks::join_all;
use moltkeeper_actors::{Answer, Ctx, Effect, Failure, OfferedTool, PlatformHandle, Result, Tool};
use moltkeeper_platforms::{Action, Audience, Direction, ErrorKind, Extras, Operation, Spec};
use schemars::JsonSchema;
use serde::Deserialize;

use super::announcement::{self, PostCopy};
use super::correction::Advice;
use super::images::{self, ImageArgument};
use super::moltbook_tools::FollowAction;
use super::replies::{self, ListedReply};
use super::submit::Write;
use super::{challenge, schedule, write};
use crate::render::{View, tool};
use crate::shown::naming;

/// A platform's length is worth stating to the model if it is at most this.
const SHORT_POST: usize = 500;

pub(crate) fn tools() -> Vec<Tool> {
    let publishing = Effect::Publishes;
    vec![
        tool("engage_post", publishing, "Post.", post)
            .idempotent()
            .works_on(|platform| platform.can(Operation::Post))
            .fitted(fit_post)
            .unlisted_when_lean(&["thread"]),
        tool("engage_reply", publishing, "Reply to one ref with text, or to up to 50 with replies.", reply)
            .idempotent()
            // The words of a write are checked on its way out, and each ref in `replies` by itself.
            .sends_all_but(&["text", "content_warning", "images", "replies"])
            .works_on(|platform| platform.can(Operation::Reply))
            .fitted(fit_extras)
            .unlisted_when_lean(&["again", "thread", "quote", "language"]),
        tool(
            "engage_verify",
            publishing,
            "Answer a challenge, in one try. The next waiting reply is then sent.",
            verify,
        )
        .idempotent()
        .winds_up()
        .works_on(|platform| platform.challenges),
        tool("engage_like", publishing, "Like or upvote.", like)
            .idempotent()
            .works_on(|platform| platform.can(Operation::Like)),
        tool("engage_repost", publishing, "Repost.", repost)
            .idempotent()
            .works_on(|platform| platform.reposts)
            .unlisted_when_lean(&["undo"]),
        tool("engage_follow", publishing, "Follow an account.", follow)
            .idempotent()
            .works_on(|platform| platform.can(Operation::Follow)),
        tool("engage_edit", publishing, "Replace the text of your own post or reply.", edit)
            .destructive()
            .idempotent()
            .works_on(|platform| platform.edits),
        tool("engage_delete", publishing, "Delete your own post or reply.", delete)
            .destructive()
            .idempotent()
            .works_on(|platform| platform.can(Operation::Delete))
            .fitted(fit_delete),
    ]
}

fn fit_delete(tool: &mut OfferedTool, platforms: &[&Spec]) {
    for platform in platforms.iter().filter(|platform| platform.punishes_repeats) {
        tool.description += &format!(" On {}, correct by a reply instead.", platform.id);
    }
}

fn fit_post(tool: &mut OfferedTool, platforms: &[&Spec]) {
    fit_extras(tool, platforms);
    tool.keep_if("also", platforms.len() > 1);
    tool.keep_if("title", platforms.iter().any(|platform| platform.max_title.is_some()));
    tool.keep_if("channel", platforms.iter().any(|platform| platform.can(Operation::PostInChannel)));
    let notes: Vec<_> = platforms.iter().filter_map(|platform| note_on_posts(platform)).collect();
    if !notes.is_empty() {
        tool.description = format!("{} {}.", tool.description, notes.join("; "));
    }
}

/// What a model has to know for its first post on `platform` to be accepted.
fn note_on_posts(platform: &Spec) -> Option<String> {
    let note = match platform.max_title {
        Some(_) if platform.can(Operation::PostInChannel) => "with title and channel".into(),
        Some(_) => "with title".into(),
        None if platform.max_post <= SHORT_POST && !platform.limits_vary => {
            format!("up to {} characters", platform.max_post)
        }
        None => return None,
    };
    Some(format!("{}: {note}", platform.id))
}

/// Keeps those of the [`ExtraArguments`] that one of `platforms` takes.
fn fit_extras(tool: &mut OfferedTool, platforms: &[&Spec]) {
    let any = |takes: fn(&Spec) -> bool| platforms.iter().any(|platform| takes(platform));
    tool.keep_if("images", any(|platform| platform.images.is_some()));
    tool.keep_if("quote", any(|platform| platform.quotes));
    tool.keep_if("thread", any(|platform| platform.chains));
    tool.keep_if("language", any(|platform| platform.languages));
    tool.keep_if("content_warning", any(|platform| platform.content_warnings));
    tool.keep_if("audience", any(|platform| platform.audiences.len() > 1));
    let audiences = || platforms.iter().flat_map(|platform| &platform.audiences);
    tool.keep_choices("audience", |choice| audiences().any(|audience| audience.to_string() == choice));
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
#[derive(Clone, Deserialize, JsonSchema)]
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
        let (platform, mut extras) = (ctx.platforms.get(platform)?, self.settings());
        if let Some(quote) = &self.quote {
            let quoted = naming::find_item(&ctx.platforms, "quote", quote).await?;
            if quoted.platform != *platform.id() {
                let problem = format!("must be an item on {}; link to others", platform.id());
                return Err(Failure::bad_argument("quote", problem));
            }
            extras.quote = Some(quoted.locator);
        }
        let files;
        (extras.images, files) = images::prepare(&platform, self.images.unwrap_or_default()).await?;
        Ok(Write { thread: self.thread.unwrap_or_default(), files, ..action.with_extras(extras).into() })
    }

    /// The extras that say how a text is published. Unlike images and a quote, several texts can share them.
    fn settings(&self) -> Extras {
        let mut extras = Extras::default();
        extras.audience = self.audience.map(|audience| match audience {
            AudienceArgument::Public => Audience::Public,
            AudienceArgument::Unlisted => Audience::Unlisted,
            AudienceArgument::Followers => Audience::Followers,
            AudienceArgument::Direct => Audience::Direct,
        });
        (extras.language, extras.content_warning) = (self.language.clone(), self.content_warning.clone());
        extras
    }
}

#[derive(Clone, Deserialize, JsonSchema)]
struct PostArguments {
    platform: String,
    /// More platforms
    also: Option<Vec<String>>,
    text: String,
    title: Option<String>,
    channel: Option<String>,
    /// E.g. Fri 9:00
    at: Option<String>,
    #[serde(flatten)]
    extras: ExtraArguments,
}

impl PostArguments {
    async fn into_write(self, ctx: &Ctx, platform: &str) -> Result<Write> {
        self.extras.add_to(Action::post(self.text, self.title, self.channel, None), ctx, platform).await
    }

    /// The post for `platform`, without the arguments that are meant for others of `all`. An audience and a content
    /// warning are never left out, since the text would then be shown to more people than was asked for.
    async fn copy_for(mut self, ctx: &Ctx, platform: &PlatformHandle, all: &[PlatformHandle]) -> PostCopy {
        let is_for_others =
            |takes: fn(&Spec) -> bool| !takes(platform.spec()) && all.iter().any(|other| takes(other.spec()));
        self.title.take_if(|_| is_for_others(|spec| spec.max_title.is_some()));
        self.channel.take_if(|_| is_for_others(|spec| spec.can(Operation::PostInChannel)));
        self.extras.thread.take_if(|_| is_for_others(|spec| spec.chains));
        self.extras.language.take_if(|_| is_for_others(|spec| spec.languages));
        let images = self.extras.images.take_if(|_| is_for_others(|spec| spec.images.is_some()));
        let warning = images.map(|_| format!("{} takes no images, so this copy has none", platform.id()));
        let write = self.into_write(ctx, platform.id().as_str()).await;
        PostCopy { platform: platform.clone(), write, warnings: Vec::from_iter(warning) }
    }
}

async fn post(ctx: Ctx, view: View, mut arguments: PostArguments) -> Result<Answer> {
    let (first, also) = (arguments.platform.clone(), arguments.also.take().unwrap_or_default());
    let platforms = announcement::platforms(&ctx.platforms, &first, &also)?;
    let at = schedule::of_post(&ctx.platforms.get(&first)?, arguments.at.as_deref()).await?;
    if platforms.len() == 1 {
        let write = arguments.into_write(&ctx, &first).await?;
        return write::run(&ctx, &view, &first, Write { at, ..write }).await;
    }
    let copies = platforms.iter().map(|platform| arguments.clone().copy_for(&ctx, platform, &platforms));
    announcement::run(&ctx, &view, join_all(copies).await, at).await
}

#[derive(Deserialize, JsonSchema)]
struct ReplyArguments {
    r#ref: Option<String>,
    // `x-blank` lets a blank text through as given, so that it is refused as empty and not as missing.
    #[schemars(extend("x-blank" = true))]
    text: Option<String>,
    replies: Option<Vec<ListedReply>>,
    /// A second reply is meant
    again: Option<bool>,
    #[serde(flatten)]
    extras: ExtraArguments,
}

async fn reply(ctx: Ctx, view: View, arguments: ReplyArguments) -> Result<Answer> {
    let ReplyArguments { r#ref, text, replies, again, extras } = arguments;
    let again = again.unwrap_or_default();
    if let Some(replies) = replies {
        let of_one_reply = [
            ("ref", r#ref.is_some()),
            ("text", text.is_some_and(|text| !text.trim().is_empty())),
            ("images", extras.images.is_some()),
            ("quote", extras.quote.is_some()),
        ];
        if let Some((name, _)) = of_one_reply.into_iter().find(|(_, is_given)| *is_given) {
            let problem = "belongs to a single reply, and cannot go with `replies`. Nothing was sent";
            return Err(Failure::bad_argument(name, problem));
        }
        let thread = extras.thread.unwrap_or_default();
        let as_write = |reply: Action| Write { again, thread, ..reply.with_extras(extras.settings()).into() };
        return replies::run(&ctx, &view, replies, as_write).await;
    }
    let missing = |name| Failure::bad_argument(name, "is required, unless you give `replies`");
    let (r#ref, text) = (r#ref.ok_or_else(|| missing("ref"))?, text.ok_or_else(|| missing("text"))?);
    let r#ref = naming::find_item(&ctx.platforms, "ref", &r#ref).await?;
    let platform = r#ref.platform.as_str();
    let write = extras.add_to(Action::reply(r#ref.locator, text), &ctx, platform).await?;
    write::run(&ctx, &view, platform, Write { again, ..write }).await
}

#[derive(Deserialize, JsonSchema)]
struct EditArguments {
    r#ref: String,
    text: String,
}

async fn edit(ctx: Ctx, view: View, EditArguments { r#ref, text }: EditArguments) -> Result<Answer> {
    let r#ref = naming::find_item(&ctx.platforms, "ref", &r#ref).await?;
    let platform = ctx.platforms.get(r#ref.platform.as_str())?;
    let edit = Action::edit(r#ref.locator.clone(), text.clone());
    match write::run(&ctx, &view, r#ref.platform.as_str(), edit).await {
        Err(refusal) if refusal.is(ErrorKind::Unsupported) && !platform.spec().edits => {
            let advice = Advice::on(&platform, &r#ref.locator, text).await?.text(&platform, &view);
            Err(Failure::new(refusal.kind, format!("{}. {advice}", refusal.cause)))
        }
        outcome => outcome,
    }
}

#[derive(Deserialize, JsonSchema)]
struct VerifyArguments {
    code: String,
    /// The number alone
    answer: String,
}

async fn verify(ctx: Ctx, view: View, VerifyArguments { code, answer }: VerifyArguments) -> Result<Answer> {
    challenge::answer(&ctx, &view, None, &code, &answer).await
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

#[derive(Deserialize, JsonSchema)]
struct RepostArguments {
    r#ref: String,
    undo: Option<bool>,
}

async fn repost(ctx: Ctx, view: View, RepostArguments { r#ref, undo }: RepostArguments) -> Result<Answer> {
    let r#ref = naming::find_item(&ctx.platforms, "ref", &r#ref).await?;
    let action = Action::repost(r#ref.locator, undo.unwrap_or_default());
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

async fn follow(ctx: Ctx, view: View, arguments: FollowArguments) -> Result<Answer> {
    let FollowArguments { platform, name, action } = arguments;
    let follow = action.unwrap_or_default() == FollowAction::Follow;
    write::run(&ctx, &view, &platform, Action::follow(name, follow)).await
}
