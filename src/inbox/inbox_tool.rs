//! `engage_inbox`.

use moltkeeper_actors::{Answer, Ctx, Effect, Result, Tool};
use moltkeeper_platforms::{Directness, Time, span};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::dismiss::{self, Dismissal};
use super::fetch::FETCH_TIME;
use super::item::Canned;
use super::list::{InboxCheck, InboxContents, InboxView};
use super::message::InboxMessage;
use crate::details::text as details_text;
use crate::memory::recall_tool;
use crate::people::contacts::Restraint;
use crate::render::{TextPage, View, tool};

const DEFAULT_LIMIT: usize = 10;
const TEXT_CHARS: usize = 800;
const CANNED_CHARS: usize = 60;

pub(crate) fn tools() -> Vec<Tool> {
    let description = "Replies and mentions, each kept until you answer or dismiss it.";
    let rare = &["limit", "offset", "dismiss_older_than_days", "dismiss_canned", "set_aside"];
    vec![tool("engage_inbox", Effect::FetchesRemote, description, run).idempotent().unlisted_when_lean(rare)]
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
    dismiss_canned: Option<bool>,
    /// List what was too old when first seen
    set_aside: Option<bool>,
}

#[derive(Serialize)]
struct InboxListing {
    /// Everything that waits, including what is `awaiting_author`.
    total: usize,
    /// How many of them are canned.
    canned: usize,
    items: Vec<InboxMessage>,
    next_offset: Option<usize>,
    awaiting_author: usize,
    /// How many items were too old when first seen. They are not in `total`, unless they are what is listed.
    set_aside: usize,
    #[serde(skip)]
    lists_set_aside: bool,
    /// How many could be shown after this page.
    #[serde(skip)]
    left: usize,
    checks: Vec<InboxCheck>,
}

async fn run(ctx: Ctx, view: View, arguments: Arguments) -> Result<Answer> {
    let Arguments { platform, limit, offset, dismiss, dismiss_older_than_days, dismiss_canned, set_aside } =
        arguments;
    let platforms = ctx.platforms.within(FETCH_TIME).named(platform.as_deref())?;
    let canned = dismiss_canned == Some(true);
    if dismiss.is_some() || dismiss_older_than_days.is_some() || canned {
        let refs = dismiss.unwrap_or_default();
        let dismissal = dismiss::run(&ctx, &platforms, refs, dismiss_older_than_days, canned).await?;
        return Ok(view.answer(dismissal.text(&view), &dismissal)?.with("result", "dismissed"));
    }
    let (inbox, lists_set_aside) = (InboxView::new(&ctx.platforms), set_aside == Some(true));
    let inbox = if lists_set_aside { inbox.set_aside() } else { inbox };
    let InboxContents { mut waiting, awaiting_author, checks } = inbox.read(&platforms).await?;

    let (total, offset) = (waiting.len() + awaiting_author, offset.unwrap_or_default());
    let canned = waiting.iter().filter(|one| one.is_canned()).count();
    let limit = limit.unwrap_or(DEFAULT_LIMIT);
    let (paging, mut items) = inbox.page(&ctx.call, &platforms, (offset, limit), &mut waiting).await?;
    let mut page = TextPage::new();
    page.line(format!("Inbox: {total} {}", if lists_set_aside { "set aside" } else { "waiting" }));

    let fitting = page.items(items.iter().map(|message| line(message, TEXT_CHARS, &view)));
    let left = waiting.len() - fitting;
    items.truncate(fitting);
    paging.record(items.iter().map(|message| message.r#ref.clone()).collect()).await?;
    inbox.note_shown(&ctx.call, &items).await?;
    let goes_on = left > 0 || (awaiting_author > 0 && fitting > 0);
    let listing = InboxListing {
        total,
        canned,
        items,
        next_offset: goes_on.then(|| offset.saturating_add(fitting)),
        awaiting_author,
        set_aside: inbox.set_aside().count(&platforms).await?,
        lists_set_aside,
        left,
        checks,
    };
    listing.add_footer(&mut page, &view);
    Ok(view.answer(page.finish(), &listing)?.with("result", "listing"))
}

impl InboxListing {
    /// The lines that follow the items.
    fn add_footer(&self, page: &mut TextPage, view: &View) {
        if let Some(next) = self.next_offset.filter(|_| self.left > 0) {
            let left = self.left;
            page.line(format!("{left} more: offset={next}, or answer or dismiss these and call again."));
        }
        if self.awaiting_author > 0 {
            let from = self.next_offset.map(|next| format!(" with offset={next}")).unwrap_or_default();
            let count = self.awaiting_author;
            page.line(format!("{count} not shown until their authors are looked up; call again{from}."));
        }
        if self.canned > 0 {
            let canned = self.canned;
            page.line(format!("{canned} canned, listed last: dismiss_canned=true dismisses them all."));
        }
        if !self.lists_set_aside {
            note_set_aside(self.set_aside, page);
        }
        for check in &self.checks {
            if let Some(failure) = &check.error {
                page.line(format!("Not checked: {}", failure.describe(view.now(), view.zone())));
            } else if check.has_more {
                page.line(format!("{} has more to fetch; call again.", check.platform));
            }
        }
    }
}

impl Dismissal {
    fn text(&self, view: &View) -> String {
        let text = format!("Dismissed {}; {} still waiting.", self.dismissed, self.total);
        if self.not_in_inbox.is_empty() {
            return text;
        }
        let refs: Vec<_> = self.not_in_inbox.iter().map(|item| view.name(item)).collect();
        format!("{text} Not in the inbox: {}.", refs.join(", "))
    }
}

/// Says how many items were set aside, if any were, and how to see them.
pub(crate) fn note_set_aside(count: usize, page: &mut TextPage) {
    if count > 0 {
        page.line(format!(
            "{count} set aside as too old when first seen: engage_inbox set_aside=true lists them."
        ));
    }
}

/// A message with its ref, and up to `max_chars` of its text.
pub(crate) fn line(message: &InboxMessage, max_chars: usize, view: &View) -> String {
    let (InboxMessage { details: shown, text, .. }, now) = (message, view.now());
    let mut words =
        vec![view.name_with_platform(&message.r#ref), message.author.clone().unwrap_or_default().to_string()];
    words.extend(details_text::marks(shown));
    if let Some(canned) = message.canned {
        return format!("{} canned ({}): {}", words.join(" "), cause(canned), text.line(CANNED_CHARS));
    }
    let quotes_us = shown.our_quoted_post().is_some();
    let how = match message.kind {
        Directness::Reply => "replied",
        Directness::Comment => "commented",
        _ if quotes_us => "quoted you",
        _ => "mentioned you",
    };
    words.push(format!("{how} {} ago", span(message.created_at, now)));
    let context = match (&shown.in_reply_to, &message.context) {
        (Some(parent), _) => format!(", replying to {}", details_text::excerpt(parent, max_chars / 2)),
        (None, Some(context)) if !quotes_us => format!(", on {}", context.line(max_chars / 4)),
        _ => String::new(),
    };
    let mut said = details_text::attachments(&shown.attachments, max_chars / 2);
    if !text.is_blank() || said.is_empty() {
        said.insert(0, text.line(max_chars));
    }
    said.extend(message.known.as_ref().map(|known| format!("({})", recall_tool::in_brief(known, now))));
    said.extend(message.author_dismissed.then(|| "(you have dismissed this author twice)".to_owned()));
    said.extend(message.reply_entry.map(|id| format!("(your reply is outbox entry {id})")));
    said.extend(message.rejection.as_ref().map(|rejection| {
        let reason = rejection.reason.as_ref().map(|reason| format!(": {reason}"));
        format!("(the operator rejected your reply{})", reason.unwrap_or_default())
    }));
    said.extend(message.restraint.map(|restraint| advice(restraint, now)));
    format!("{}{context}: {}", words.join(" "), said.join(" "))
}

fn cause(canned: Canned) -> &'static str {
    match canned {
        Canned::Repeated => "one of several copies",
        Canned::Flooding => "one of a flood",
    }
}

fn advice(restraint: Restraint, now: Time) -> String {
    match restraint {
        Restraint::AskedToStop { last_word_left: true } => {
            "(they ask you to stop: dismiss it, or say one last word)".into()
        }
        Restraint::AskedToStop { .. } => "(cannot be answered, as they asked you to stop: dismiss it)".into(),
        Restraint::Capped { until, .. } => {
            let wait = until.map(|until| format!(" for {}", span(now, until))).unwrap_or_default();
            format!("(cannot be answered{wait}: they have had the day's replies)")
        }
    }
}
