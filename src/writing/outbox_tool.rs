//! `outbox`, and the actions that `moltbook_pending` shares with it.

use moltkeeper_actors::delivery::{self, Pass};
use moltkeeper_actors::journal::{EntryId, Stage};
use moltkeeper_actors::records::told::{Recipient, Repeat};
use moltkeeper_actors::{Ctx, Effect, Failure, PlatformHandle, Render, Result, Tool};
use moltkeeper_platforms::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::entry::OutboxEntry;
use super::entry_text::{self, EXCERPT_CHARS};
use super::outbox::{self, Cleared};
use super::outcome::{WriteResult, open_challenge_lines, warning_line};
use super::rewording::{self, Wording};
use super::write;
use crate::render::page::TextPage;

const WHOLE_TEXT_CHARS: usize = 15_000;
/// How many entries that ended unpublished one result tells of.
const ENDED_SHOWN: usize = 10;

pub(crate) fn tools() -> Vec<Tool> {
    let description = "Writes that are waiting or of unknown outcome. send sends what is due (Moltbook text goes out only this way); \
                       retry, edit and drop act on one id.";
    vec![Tool::new("outbox", Effect::Publishes, description, outbox).destructive()]
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum OutboxAction {
    #[default]
    List,
    Send,
    Retry,
    Edit,
    Drop,
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    #[serde(default)]
    action: OutboxAction,
    id: Option<u64>,
    text: Option<String>,
    title: Option<String>,
    platform: Option<String>,
    offset: Option<usize>,
}

#[derive(Serialize)]
#[serde(tag = "result", rename_all = "snake_case")]
pub(super) enum OutboxResult {
    Listing(OutboxListing),
    Entry(OutboxEntry),
    Sent(SendSummary),
    NothingDue(OutboxListing),
    DryRun(OutboxListing),
    Retried(WriteResult),
    Edited(EditedEntry),
    Dropped(OutboxEntry),
    Cleared(Cleared),
}

#[derive(Serialize)]
pub(super) struct OutboxListing {
    total: usize,
    items: Vec<OutboxEntry>,
    next_offset: Option<usize>,
    /// Entries that ended unpublished. Each is shown until the agent has been told.
    ended: Vec<OutboxEntry>,
}

#[derive(Serialize)]
pub(super) struct SendSummary {
    /// How many entries were tried. `items` holds fewer if they do not all fit.
    tried: usize,
    items: Vec<OutboxEntry>,
    /// How many are still in the outbox.
    total: usize,
    open_challenges: Vec<OutboxEntry>,
}

#[derive(Serialize)]
pub(super) struct EditedEntry {
    #[serde(flatten)]
    entry: OutboxEntry,
    warnings: Vec<String>,
}

async fn outbox(
    ctx: Ctx,
    Arguments { action, id, text, title, platform, offset }: Arguments,
) -> Result<OutboxResult> {
    let (platforms, id) = (ctx.platforms.named(platform.as_deref())?, id.map(EntryId));
    let editing = matches!(action, OutboxAction::Edit);
    if editing != (text.is_some() || title.is_some()) {
        return Err(Failure::bad_argument("text", "or `title` goes with action=edit, and only with it"));
    }
    match (action, id) {
        (OutboxAction::List, None) => {
            list(&ctx, &platforms, offset.unwrap_or_default()).await.map(OutboxResult::Listing)
        }
        (OutboxAction::List, Some(id)) => show(&ctx, id).await,
        (OutboxAction::Send, None) => send(&ctx, &platforms, Pass::Due).await,
        (OutboxAction::Send | OutboxAction::Retry, id) => {
            write::retry(&ctx, required(id)?).await.map(OutboxResult::Retried)
        }
        (OutboxAction::Edit, id) => edit(&ctx, required(id)?, text, title).await.map(OutboxResult::Edited),
        (OutboxAction::Drop, id) => discard(&ctx, required(id)?).await,
    }
}

pub(super) fn required(id: Option<EntryId>) -> Result<EntryId> {
    id.ok_or_else(|| Failure::bad_argument("id", "is required for this action"))
}

pub(super) async fn list(ctx: &Ctx, platforms: &[PlatformHandle], offset: usize) -> Result<OutboxListing> {
    let entries = outbox::settled(&ctx.state, platforms).await?;
    let ended = match ctx.call.recipient() {
        Some(caller) => {
            // A session that cannot write them again must not use up the news.
            let caller = Recipient { rehearses: !ctx.call.may_send(), ..caller };
            OutboxEntry::all(
                delivery::tell_unreported(&ctx.state, caller, Repeat::Nothing, ENDED_SHOWN).await?.0,
            )
        }
        None => Vec::new(),
    };
    let mut listing = OutboxListing { total: entries.len(), items: Vec::new(), next_offset: None, ended };

    let now = ctx.state.now();
    let lines = entries.iter().skip(offset).map(|entry| entry_text::line(entry, EXCERPT_CHARS, now));
    let fitting = listing.heading(now).items(lines);
    listing.items = OutboxEntry::all(entries.into_iter().skip(offset).take(fitting));
    listing.next_offset = Some(offset.saturating_add(fitting)).filter(|next| *next < listing.total);
    Ok(listing)
}

/// One entry with its whole text, also after it has ended.
pub(super) async fn show(ctx: &Ctx, id: EntryId) -> Result<OutboxResult> {
    Ok(OutboxResult::Entry(outbox::find(&ctx.state, id).await?.into()))
}

pub(super) async fn send(ctx: &Ctx, platforms: &[PlatformHandle], pass: Pass) -> Result<OutboxResult> {
    if !ctx.call.may_send() {
        return list(ctx, platforms, 0).await.map(OutboxResult::DryRun);
    }
    let reports = outbox::send(platforms, pass).await?;
    if reports.is_empty() {
        return list(ctx, platforms, 0).await.map(OutboxResult::NothingDue);
    }
    let any_went = reports
        .iter()
        .any(|report| matches!(report.entry.stage, Stage::Published { .. } | Stage::Challenged { .. }));
    let failure = reports.iter().find_map(|report| report.failure.clone()).filter(|_| !any_went);

    let now = ctx.state.now();
    let fitting = TextPage::new().items(reports.iter().map(|report| entry_text::line(&report.entry, 0, now)));
    let summary = SendSummary {
        tried: reports.len(),
        total: outbox::waiting(&ctx.state, platforms).await?.len(),
        open_challenges: OutboxEntry::all(outbox::challenges_in_the_way(&ctx.state, &reports).await?),
        items: OutboxEntry::all(reports.into_iter().take(fitting).map(|report| report.entry)),
    };
    match failure {
        Some(failure) => {
            let cause = format!("nothing was published.\n{}", summary.render(now));
            Err(Failure::new(failure.kind, cause).until(failure.retry_at))
        }
        None => Ok(OutboxResult::Sent(summary)),
    }
}

pub(super) async fn edit(
    ctx: &Ctx,
    id: EntryId,
    text: Option<String>,
    title: Option<String>,
) -> Result<EditedEntry> {
    let (entry, warnings) = rewording::edit(&ctx.platforms, id, Wording { text, title }).await?;
    Ok(EditedEntry { entry: entry.into(), warnings })
}

pub(super) async fn discard(ctx: &Ctx, id: EntryId) -> Result<OutboxResult> {
    Ok(OutboxResult::Dropped(delivery::discard(&ctx.platforms, id).await?.into()))
}

pub(super) async fn clear(ctx: &Ctx, platforms: &[PlatformHandle]) -> Result<OutboxResult> {
    let entries = outbox::waiting(&ctx.state, platforms).await?;
    outbox::drop_unsent(&ctx.platforms, &entries).await.map(OutboxResult::Cleared)
}

impl Render for OutboxResult {
    fn render(&self, now: Time) -> String {
        match self {
            Self::Listing(listing) => listing.render(now),
            Self::Entry(entry) => entry_text::line(entry, WHOLE_TEXT_CHARS, now),
            Self::Sent(summary) => summary.render(now),
            Self::NothingDue(listing) => format!("Nothing is due.\n{}", listing.render(now)),
            Self::DryRun(listing) => format!("Dry run: nothing was sent.\n{}", listing.render(now)),
            Self::Retried(write) => write.render(now),
            Self::Edited(edited) => edited.render(now),
            Self::Dropped(entry) => {
                format!("Dropped. Entry {} is {}", entry.id, entry_text::state(entry, now))
            }
            Self::Cleared(Cleared { dropped, kept: 0 }) => format!("Dropped: {dropped}."),
            Self::Cleared(Cleared { dropped, kept }) => {
                format!("Dropped: {dropped}. Kept, as they may be on the platform: {kept}.")
            }
        }
    }
}

impl OutboxListing {
    /// A page with everything that comes before the items.
    fn heading(&self, now: Time) -> TextPage {
        let mut page = TextPage::new();
        for ended in &self.ended {
            page.line(format!("Ended: {}", entry_text::line(ended, EXCERPT_CHARS, now)));
        }
        page.line(match self.total {
            0 => "The outbox is empty.".into(),
            total => format!("Outbox: {total}"),
        });
        page
    }
}

impl Render for OutboxListing {
    fn render(&self, now: Time) -> String {
        let mut page = self.heading(now);
        self.items.iter().for_each(|entry| page.line(entry_text::line(entry, EXCERPT_CHARS, now)));
        if let Some(next) = self.next_offset {
            page.line(format!("{} more: outbox offset={next}", self.total - next));
        }
        page.finish()
    }
}

impl Render for SendSummary {
    fn render(&self, now: Time) -> String {
        let mut page = TextPage::new();
        self.items.iter().for_each(|entry| page.line(entry_text::line(entry, 0, now)));
        page.line(format!(
            "Still in the outbox: {}{}",
            self.total,
            open_challenge_lines(&self.open_challenges, now)
        ));
        page.finish()
    }
}

impl Render for EditedEntry {
    fn render(&self, now: Time) -> String {
        let Self { entry, warnings } = self;
        format!("Edited. Entry {} is {}{}", entry.id, entry_text::state(entry, now), warning_line(warnings))
    }
}
