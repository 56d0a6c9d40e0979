//! `outbox`, and the actions that `moltbook_pending` shares with it.

use moltkeeper_actors::delivery::{self, Pass};
use moltkeeper_actors::journal::{Entry, EntryId, Stage};
use moltkeeper_actors::records::told::{Recipient, Repeat};
use moltkeeper_actors::{Answer, Ctx, Effect, Failure, PlatformHandle, Result, Tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::entry::OutboxEntry;
use super::entry_text::{self, EXCERPT_CHARS};
use super::outcome::{open_challenge_lines, warning_line};
use super::rewording::{self, Wording};
use super::{outbox, write};
use crate::render::{TextPage, View, tool};

const WHOLE_TEXT_CHARS: usize = 15_000;
/// How many entries that ended unpublished one result tells of.
const ENDED_SHOWN: usize = 10;

pub(crate) fn tools() -> Vec<Tool> {
    let description = "Your waiting writes. send sends what is due; retry, edit and drop take an id.";
    let tool = tool("outbox", Effect::Publishes, description, outbox)
        .destructive()
        .fitted(|tool, platforms| {
            tool.keep_if("title", platforms.iter().any(|platform| platform.max_title.is_some()));
        })
        .unlisted_when_lean(&["title", "at", "platform", "offset"]);
    vec![tool]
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
    at: Option<String>,
    platform: Option<String>,
    offset: Option<usize>,
}

#[derive(Serialize)]
struct OutboxListing {
    total: usize,
    items: Vec<OutboxEntry>,
    next_offset: Option<usize>,
    /// Entries that ended unpublished. Each is shown until the agent has been told.
    ended: Vec<OutboxEntry>,
}

#[derive(Serialize)]
struct SendSummary {
    /// How many entries were tried. `items` holds fewer if they do not all fit.
    tried: usize,
    items: Vec<OutboxEntry>,
    /// How many are still in the outbox.
    total: usize,
    open_challenges: Vec<OutboxEntry>,
}

/// An entry that was edited or dropped, with the copies for which that was done too.
#[derive(Serialize)]
struct Changed {
    #[serde(flatten)]
    entry: OutboxEntry,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    copies: Vec<OutboxEntry>,
}

impl Changed {
    fn of(mut entries: Vec<Entry>, id: EntryId) -> Result<Self> {
        entries.sort_by_key(|entry| entry.id != id);
        let mut entries = entries.into_iter().map(OutboxEntry::from);
        let entry = entries.next().ok_or_else(|| Failure::bad_argument("id", "names nothing to change"))?;
        Ok(Self { entry, copies: entries.collect() })
    }

    fn text(&self, done: &str, view: &View) -> String {
        let mut text = format!("{done}. Entry {} is {}", self.entry.id, entry_text::state(&self.entry, view));
        for copy in &self.copies {
            let state = entry_text::state(copy, view);
            text += &format!("\nIts copy for {}, entry {}, is {state}", copy.platform, copy.id);
        }
        text
    }
}

#[derive(Serialize)]
struct EditedEntry {
    #[serde(flatten)]
    changed: Changed,
    warnings: Vec<String>,
}

async fn outbox(ctx: Ctx, view: View, arguments: Arguments) -> Result<Answer> {
    let Arguments { action, id, text, title, at, platform, offset } = arguments;
    let (platforms, id) = (ctx.platforms.named(platform.as_deref())?, id.map(EntryId));
    let editing = matches!(action, OutboxAction::Edit);
    if editing != (text.is_some() || title.is_some() || at.is_some()) {
        let problem = "or `title` or `at` goes with action=edit, and only with it";
        return Err(Failure::bad_argument("text", problem));
    }
    match (action, id) {
        (OutboxAction::List, None) => list(&ctx, &view, &platforms, offset.unwrap_or_default()).await,
        (OutboxAction::List, Some(id)) => show(&ctx, &view, id).await,
        (OutboxAction::Send, None) => send(&ctx, &view, &platforms, Pass::Due).await,
        (OutboxAction::Send | OutboxAction::Retry, id) => write::retry(&ctx, &view, required(id)?).await,
        (OutboxAction::Edit, id) => {
            let edited = edit(&ctx, &view, &platforms, required(id)?, Wording { text, title }, at.as_deref());
            Ok(edited.await?.with("result", "edited"))
        }
        (OutboxAction::Drop, id) => discard(&ctx, &view, &platforms, required(id)?).await,
    }
}

pub(super) fn required(id: Option<EntryId>) -> Result<EntryId> {
    id.ok_or_else(|| Failure::bad_argument("id", "is required for this action"))
}

pub(super) async fn list(
    ctx: &Ctx,
    view: &View,
    platforms: &[PlatformHandle],
    offset: usize,
) -> Result<Answer> {
    let entries = outbox::settled(&ctx.state, platforms).await?;
    let ended = match ctx.call.recipient() {
        Some(caller) => {
            // A session that may not send counts as a rehearsal, so that the ended entries are still reported
            // to a later session that can write them again.
            let caller = Recipient { rehearses: !ctx.call.may_send(), ..caller };
            let (ended, _) =
                delivery::tell_unreported(&ctx.state, caller, Repeat::Nothing, ENDED_SHOWN).await?;
            OutboxEntry::all(ended)
        }
        None => Vec::new(),
    };
    let (mut page, total) = (TextPage::new(), entries.len());
    for entry in &ended {
        page.line(format!("Ended: {}", entry_text::line(entry, EXCERPT_CHARS, view)));
    }
    page.line(if total == 0 { "The outbox is empty.".into() } else { format!("Outbox: {total}") });
    let mut items = OutboxEntry::all(entries.into_iter().skip(offset));
    page.keep_fitting(&mut items, |entry| entry_text::line(entry, EXCERPT_CHARS, view));
    let next_offset = Some(offset.saturating_add(items.len())).filter(|next| *next < total);
    if let Some(next) = next_offset {
        page.line(format!("{} more: outbox offset={next}", total - next));
    }
    let listing = OutboxListing { total, items, next_offset, ended };
    Ok(view.answer(page.finish(), &listing)?.with("result", "listing"))
}

/// One entry with its whole text, also after it has ended.
pub(super) async fn show(ctx: &Ctx, view: &View, id: EntryId) -> Result<Answer> {
    let entry = OutboxEntry::from(outbox::find(&ctx.state, id).await?);
    Ok(view.answer(entry_text::line(&entry, WHOLE_TEXT_CHARS, view), &entry)?.with("result", "entry"))
}

pub(super) async fn send(ctx: &Ctx, view: &View, platforms: &[PlatformHandle], pass: Pass) -> Result<Answer> {
    let reports = if ctx.call.may_send() { outbox::send(platforms, pass).await? } else { Vec::new() };
    if reports.is_empty() {
        let (result, why) = match ctx.call.may_send() {
            true => ("nothing_due", "Nothing is due.\n"),
            false => ("dry_run", "Dry run: nothing was sent.\n"),
        };
        let mut listing = list(ctx, view, platforms, 0).await?;
        listing.text.insert_str(0, why);
        return Ok(listing.with("result", result));
    }
    let went = |stage: &Stage| matches!(stage, Stage::Published { .. } | Stage::Challenged { .. });
    let any_went = reports.iter().any(|report| went(&report.entry.stage));
    let failure = reports.iter().find_map(|report| report.failure.clone()).filter(|_| !any_went);

    let mut summary = SendSummary {
        tried: reports.len(),
        total: outbox::waiting(&ctx.state, platforms).await?.len(),
        open_challenges: OutboxEntry::all(outbox::challenges_in_the_way(&ctx.state, &reports).await?),
        items: OutboxEntry::all(reports.into_iter().map(|report| report.entry)),
    };
    let (mut page, challenges) = (TextPage::new(), open_challenge_lines(&summary.open_challenges, view));
    page.keep_fitting(&mut summary.items, |entry| entry_text::line(entry, 0, view));
    page.line(format!("Still in the outbox: {}{challenges}", summary.total));
    if let Some(failure) = failure {
        let cause = format!("nothing was published.\n{}", page.finish());
        return Err(Failure::new(failure.kind, cause).until(failure.retry_at));
    }
    Ok(view.answer(page.finish(), &summary)?.with("result", "sent"))
}

/// Edits the entry `id`, or those copies in its announcement that wait for `platforms`.
pub(super) async fn edit(
    ctx: &Ctx,
    view: &View,
    platforms: &[PlatformHandle],
    id: EntryId,
    wording: Wording,
    at: Option<&str>,
) -> Result<Answer> {
    let entries = outbox::with_copies(&ctx.state, id, platforms).await?;
    let (entries, warnings) = rewording::edit(&ctx.platforms, entries, wording, at).await?;
    let changed = Changed::of(entries, id)?;
    view.answer(changed.text("Edited", view) + &warning_line(&warnings), &EditedEntry { changed, warnings })
}

/// Drops the entry `id`, or those copies in its announcement that wait for `platforms`.
pub(super) async fn discard(
    ctx: &Ctx,
    view: &View,
    platforms: &[PlatformHandle],
    id: EntryId,
) -> Result<Answer> {
    let ids = outbox::with_copies(&ctx.state, id, platforms).await?.iter().map(|entry| entry.id).collect();
    let changed = Changed::of(delivery::discard(&ctx.platforms, ids).await?, id)?;
    Ok(view.answer(changed.text("Dropped", view), &changed)?.with("result", "dropped"))
}

/// Drops the entries that are certainly unsent. The others are still to be settled or answered.
pub(super) async fn clear(ctx: &Ctx, view: &View, platforms: &[PlatformHandle]) -> Result<Answer> {
    let entries = outbox::waiting(&ctx.state, platforms).await?;
    let (unsent, kept): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| entry.stage.is_unsent());
    for entry in &unsent {
        delivery::discard(&ctx.platforms, vec![entry.id]).await?;
    }
    let (dropped, kept) = (unsent.len(), kept.len());
    let text = match kept {
        0 => format!("Dropped: {dropped}."),
        _ => format!("Dropped: {dropped}. Kept, as they may be on the platform: {kept}."),
    };
    view.answer(text, &json!({"result": "cleared", "dropped": dropped, "kept": kept}))
}
