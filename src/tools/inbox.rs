//! `engage_inbox`.

use moltkeeper_actors::{Ctx, Effect, Render, Result};
use moltkeeper_platforms::{Directness, Ref, Time, span};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Tool;
use crate::engagement::inbox::{Dismissal, Inbox, InboxCheck, InboxContents, InboxMessage};
use crate::render::page::TextPage;

const DEFAULT_LIMIT: usize = 10;
const TEXT_CHARS: usize = 800;
/// One platform that hangs must not hold up what the others have to say for long.
const FETCH_TIME: std::time::Duration = std::time::Duration::from_secs(15);

pub(super) fn tools() -> Vec<Tool> {
    let description = "Replies and mentions from all platforms, most pressing first. An item stays until you engage_reply to its ref or dismiss it.";
    vec![Tool::new("engage_inbox", Effect::FetchesRemote, description, run).idempotent()]
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    platform: Option<String>,
    #[schemars(range(min = 1, max = 50))]
    limit: Option<usize>,
    offset: Option<usize>,
    /// Refs that need no answer
    dismiss: Option<Vec<String>>,
    dismiss_older_than_days: Option<u32>,
}

#[derive(Serialize)]
#[serde(tag = "result", rename_all = "snake_case")]
enum InboxResult {
    Listing(InboxListing),
    Dismissed(Dismissal),
}

#[derive(Serialize)]
struct InboxListing {
    /// Everything that waits, including what is `awaiting_author`.
    total: usize,
    items: Vec<InboxMessage>,
    next_offset: Option<usize>,
    awaiting_author: usize,
    checks: Vec<InboxCheck>,
}

async fn run(
    ctx: Ctx,
    Arguments { platform, limit, offset, dismiss, dismiss_older_than_days }: Arguments,
) -> Result<InboxResult> {
    let platforms = ctx.platforms.within(FETCH_TIME).named(platform.as_deref())?;
    let inbox = Inbox::new(&ctx.state, &ctx.blocklist);
    if dismiss.is_some() || dismiss_older_than_days.is_some() {
        let mut refs = Vec::new();
        for text in dismiss.unwrap_or_default() {
            refs.push(ctx.platforms.find_item("dismiss", &text).await?);
        }
        let dismissal = inbox.dismiss(&platforms, refs, dismiss_older_than_days);
        return dismissal.await.map(InboxResult::Dismissed);
    }
    let InboxContents { messages, awaiting_author, checks } = inbox.read(&platforms).await?;

    let (listed, offset, now) = (messages.len(), offset.unwrap_or_default(), ctx.state.now());
    let total = listed + awaiting_author;
    let mut items: Vec<_> = messages.into_iter().skip(offset).take(limit.unwrap_or(DEFAULT_LIMIT)).collect();
    let fitting = heading(total).items(items.iter().map(|message| line(message, TEXT_CHARS, now)));
    items.truncate(fitting);
    let next_offset = Some(offset.saturating_add(fitting)).filter(|next| *next < listed);
    Ok(InboxResult::Listing(InboxListing { total, items, next_offset, awaiting_author, checks }))
}

impl Render for InboxResult {
    fn render(&self, now: Time) -> String {
        match self {
            Self::Listing(listing) => listing.render(now),
            Self::Dismissed(dismissal) => dismissal.render(now),
        }
    }
}

impl Render for InboxListing {
    fn render(&self, now: Time) -> String {
        let mut page = heading(self.total);
        self.items.iter().for_each(|message| page.line(line(message, TEXT_CHARS, now)));
        if let Some(next) = self.next_offset {
            let more = self.total - self.awaiting_author - next;
            page.line(format!("{more} more: offset={next}, or answer or dismiss these and call again."));
        }
        if self.awaiting_author > 0 {
            page.line(format!(
                "{} not shown until their authors are looked up; call again.",
                self.awaiting_author
            ));
        }
        for check in &self.checks {
            match &check.error {
                Some(failure) => page.line(format!("Not checked: {}", failure.describe(now))),
                None if check.has_more => {
                    page.line(format!("{} has more to fetch; call again.", check.platform))
                }
                None => {}
            }
        }
        page.finish()
    }
}

impl Render for Dismissal {
    fn render(&self, _: Time) -> String {
        let text = format!("Dismissed {}; {} still waiting.", self.dismissed, self.total);
        if self.not_in_inbox.is_empty() {
            return text;
        }
        let refs: Vec<_> = self.not_in_inbox.iter().map(Ref::to_string).collect();
        format!("{text} Not in the inbox: {}.", refs.join(", "))
    }
}

fn heading(total: usize) -> TextPage {
    let mut page = TextPage::new();
    page.line(format!("Inbox: {total} waiting"));
    page
}

/// A message with its ref, and up to `max_chars` of its text.
pub(super) fn line(message: &InboxMessage, max_chars: usize, now: Time) -> String {
    let how = match message.kind {
        Directness::Reply => "replied",
        Directness::Comment => "commented",
        _ => "mentioned you",
    };
    let context = message.context.as_ref().map(|context| format!(", on {}", context.line(max_chars / 4)));
    let reply = message.reply_entry.map(|id| format!(" (your reply is outbox entry {id})"));
    format!(
        "{} {} {how} {} ago{}: {}{}",
        message.r#ref,
        message.author.clone().unwrap_or_default(),
        span(message.created_at, now),
        context.unwrap_or_default(),
        message.text.line(max_chars),
        reply.unwrap_or_default()
    )
}
