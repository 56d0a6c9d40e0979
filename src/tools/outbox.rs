//! `outbox`, and the wording that `moltbook_pending` and the operator's command share with it.

use futures::future::join_all;
use moltkeeper_actors::journal::{self, Entry, EntryId, JOURNAL, Pass, Stage};
use moltkeeper_actors::{Ctx, Effect, Failure, FailureKind, PlatformHandle, Result, Tool};
use moltkeeper_platforms::{Action, Name, Ref, Time, Untrusted};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::write;
use crate::render::page::TextPage;

const EXCERPT_CHARS: usize = 80;
const WHOLE_TEXT_CHARS: usize = 15_000;
/// Entries that ended unpublished, told in one result.
const ENDED_SHOWN: usize = 10;

pub(super) fn tools() -> Vec<Tool> {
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
    /// For edit
    text: Option<String>,
    /// For edit
    title: Option<String>,
    platform: Option<String>,
    offset: Option<usize>,
}

async fn outbox(
    ctx: Ctx,
    Arguments { action, id, text, title, platform, offset }: Arguments,
) -> Result<String> {
    let (links, id) = (ctx.platforms_named(platform.as_deref())?, id.map(EntryId));
    let editing = matches!(action, OutboxAction::Edit);
    if editing != (text.is_some() || title.is_some()) {
        return Err(Failure::bad_argument("text", "or `title` goes with action=edit, and only with it"));
    }
    match (action, id) {
        (OutboxAction::List, None) => list(&ctx, &links, offset.unwrap_or_default()).await,
        (OutboxAction::List, Some(id)) => show(&ctx, id).await,
        (OutboxAction::Send, None) => send(&ctx, &links, Pass::Due).await,
        (OutboxAction::Send | OutboxAction::Retry, id) => retry(&ctx, required(id)?).await,
        (OutboxAction::Edit, id) => edit(&ctx, required(id)?, text, title).await,
        (OutboxAction::Drop, id) => discard(&ctx, required(id)?).await,
    }
}

pub(super) fn required(id: Option<EntryId>) -> Result<EntryId> {
    id.ok_or_else(|| Failure::bad_argument("id", "is required for this action"))
}

/// What an entry is, with up to `max_chars` of each of its texts.
pub(crate) fn subject(entry: &Entry, max_chars: usize) -> String {
    let platform = &entry.platform;
    let what = match &entry.action {
        Action::Post { channel: Some(channel), .. } => format!("{platform} post in {}", Name::new(channel)),
        Action::Follow { name, .. } => {
            format!("{platform} {} {}", entry.action.kind().label(), Name::new(name))
        }
        action => match action.target() {
            Some(target) => format!("{} on {}", action.kind().label(), Ref::new(platform, &target)),
            None => format!("{platform} {}", action.kind().label()),
        },
    };
    // The agent's own text may quote anyone's, so it is marked like theirs.
    let texts = entry
        .action
        .fields()
        .into_iter()
        .filter(|(field, text)| !matches!(*field, "id" | "channel" | "name") && !text.is_empty());
    let texts = texts.map(|(_, text)| Untrusted::new(text));
    let shown: Vec<_> = match max_chars {
        0 => Vec::new(),
        1..=EXCERPT_CHARS => texts.take(1).map(|text| text.line(max_chars)).collect(),
        _ => texts.map(|text| text.show(max_chars)).collect(),
    };
    [format!("{}: {what}", entry.id)].into_iter().chain(shown).collect::<Vec<_>>().join(" ")
}

pub(crate) fn line(entry: &Entry, max_chars: usize, now: Time) -> String {
    format!("{} is {}", subject(entry, max_chars), write::state(entry, now))
}

async fn waiting(ctx: &Ctx, links: &[PlatformHandle]) -> Result<Vec<Entry>> {
    let mut entries = journal::waiting(ctx).await?;
    entries.retain(|entry| links.iter().any(|link| *link.id() == entry.platform));
    Ok(entries)
}

pub(super) async fn list(ctx: &Ctx, links: &[PlatformHandle], offset: usize) -> Result<String> {
    join_all(links.iter().map(journal::settle)).await.into_iter().collect::<Result<()>>()?;
    let entries = waiting(ctx, links).await?;
    let mut page = TextPage::new();
    for ended in journal::take_unreported(ctx, ENDED_SHOWN).await? {
        page.line(format!("Ended: {}", line(&ended, EXCERPT_CHARS, ctx.now())));
    }
    page.line(if entries.is_empty() {
        "The outbox is empty.".into()
    } else {
        format!("Outbox: {}", entries.len())
    });
    let next = offset.saturating_add(
        page.items(entries.iter().skip(offset).map(|entry| line(entry, EXCERPT_CHARS, ctx.now()))),
    );
    if next < entries.len() {
        page.line(format!("{} more: outbox offset={next}", entries.len() - next));
    }
    Ok(page.finish())
}

/// One entry with its whole text, also after it has ended.
pub(super) async fn show(ctx: &Ctx, id: EntryId) -> Result<String> {
    let entry = ctx.state().read(move |tx| tx.get(&JOURNAL, &id)).await?;
    let entry =
        entry.ok_or_else(|| Failure::new(FailureKind::NotFound, format!("the outbox has no entry {id}")))?;
    Ok(line(&entry, WHOLE_TEXT_CHARS, ctx.now()))
}

pub(super) async fn send(ctx: &Ctx, links: &[PlatformHandle], pass: Pass) -> Result<String> {
    if !ctx.may_send() {
        return Ok(format!("Dry run: nothing was sent.\n{}", list(ctx, links, 0).await?));
    }
    let drained = join_all(links.iter().map(|link| journal::drain(link, pass))).await;
    let mut reports: Vec<_> =
        drained.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    if reports.is_empty() {
        return Ok(format!("Nothing is due.\n{}", list(ctx, links, 0).await?));
    }
    // A challenge has a deadline, so it must not be what the size limit leaves out.
    reports.sort_by_key(|report| !matches!(report.entry.stage, Stage::Challenged { .. }));
    let mut page = TextPage::new();
    page.items(reports.iter().map(|report| line(&report.entry, 0, ctx.now())));
    let left = waiting(ctx, links).await?.len();
    page.line(format!("Still in the outbox: {left}{}", write::challenges_in_the_way(ctx, &reports).await?));

    let went = reports
        .iter()
        .any(|report| matches!(report.entry.stage, Stage::Published { .. } | Stage::Challenged { .. }));
    match reports.iter().find_map(|report| report.failure.as_ref()).filter(|_| !went) {
        Some(failure) => {
            Err(Failure::new(failure.kind, format!("nothing was published.\n{}", page.finish()))
                .until(failure.retry_at))
        }
        None => Ok(page.finish()),
    }
}

pub(crate) async fn retry(ctx: &Ctx, id: EntryId) -> Result<String> {
    let report = journal::retry(ctx, id).await?;
    write::outcome(ctx, &report).await
}

pub(super) async fn edit(
    ctx: &Ctx,
    id: EntryId,
    text: Option<String>,
    title: Option<String>,
) -> Result<String> {
    let (entry, warnings) = journal::edit(ctx, id, text, title).await?;
    Ok(format!("Edited. Entry {id} is {}{}", write::state(&entry, ctx.now()), write::warning(&warnings)))
}

pub(super) async fn discard(ctx: &Ctx, id: EntryId) -> Result<String> {
    let entry = journal::discard(ctx, id).await?;
    Ok(format!("Dropped. Entry {id} is {}", write::state(&entry, ctx.now())))
}

/// Drops every entry that is certainly unsent. The others are still to be settled or answered.
pub(super) async fn clear(link: &PlatformHandle) -> Result<String> {
    let entries = waiting(link.ctx(), std::slice::from_ref(link)).await?;
    let (unsent, kept): (Vec<_>, Vec<_>) =
        entries.iter().partition(|entry| matches!(entry.stage, Stage::Held | Stage::Queued { .. }));
    for entry in &unsent {
        journal::discard(link.ctx(), entry.id).await?;
    }
    let kept = if kept.is_empty() {
        String::new()
    } else {
        format!(" Kept, as they may be on the platform: {}.", kept.len())
    };
    Ok(format!("Dropped: {}.{kept}", unsent.len()))
}
