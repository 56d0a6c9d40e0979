//! What the operator looks at before deciding: a draft, its pictures, the writes that ended unpublished,
//! and what a take-down would delete.

use moltkeeper_actors::journal::{self, EntryId};
use moltkeeper_actors::{Ctx, Failure, Result};
use moltkeeper_platforms::Ref;

use super::drafts::{Draft, DraftGroup};
use super::{outbox, takedown};
use crate::memory::browse::{self, Text};

const UNACKNOWLEDGED_SHOWN: usize = 20;
/// Ended writes that need no acknowledging are added only while the list is shorter than this.
const ENDED_SHOWN: usize = 3;
/// How many of the latest journal entries are searched for ended writes that need no acknowledging.
const JOURNAL_SEARCHED: usize = 50;

/// The write `id`, also after it has ended, with the copies that wait with it.
pub(crate) async fn draft(ctx: &Ctx, id: EntryId) -> Result<DraftGroup> {
    let platforms = ctx.platforms.clone();
    let drafts = ctx.state.read(move |tx| {
        let entries = journal::with_waiting_copies(tx, id)?;
        entries.into_iter().map(|entry| Draft::of(tx, &platforms, entry)).collect()
    });
    let group = DraftGroup::all(drafts.await?).pop();
    group.ok_or_else(|| Failure::not_found(format!("the outbox has no entry {id}")))
}

/// The media type and the bytes of a picture of the waiting write `id`, as it will be sent.
pub(crate) async fn image(ctx: &Ctx, id: EntryId, digest: &str) -> Result<(String, Vec<u8>)> {
    let entry = outbox::find(&ctx.state, id).await?;
    let gone = || Failure::not_found(format!("entry {id} has no such image"));
    let image = entry.action.extras().images.iter().find(|image| image.digest == digest).ok_or_else(gone)?;
    Ok((image.media_type.clone(), ctx.images.load(image).await.map_err(|_| gone())?))
}

/// The latest writes that ended unpublished, newest first, and how many entries are to be acknowledged.
pub(crate) async fn ended(ctx: &Ctx) -> Result<(Vec<Draft>, usize)> {
    let platforms = ctx.platforms.clone();
    let read = ctx.state.read(move |tx| {
        let unacknowledged = journal::unacknowledged(tx)?;
        let count = unacknowledged.len();
        let ended = unacknowledged.into_iter().rev().filter(|entry| !entry.stage.is_open());
        let mut shown: Vec<_> = ended.take(UNACKNOWLEDGED_SHOWN).collect();
        for row in journal::newest_first(tx).take(JOURNAL_SEARCHED) {
            let entry = row?;
            let failed = !entry.stage.is_open() && !entry.stage.went_out();
            let is_recent = (tx.now() - entry.changed_at).num_days() < 2;
            let is_shown = shown.iter().any(|other| other.id == entry.id);
            if failed && is_recent && !is_shown && shown.len() < ENDED_SHOWN {
                shown.push(entry);
            }
        }
        Ok((shown.into_iter().map(|entry| Draft::of(tx, &platforms, entry)).collect::<Result<_>>()?, count))
    });
    read.await
}

/// What taking an item down would do.
pub(crate) enum TakedownEffect {
    /// The platform has no way to delete it.
    Unsupported,
    AlreadyDeleted,
    Deletes,
}

/// What taking `item` down would do, and the texts of its chain as far as the history has them.
pub(crate) async fn before_takedown(ctx: &Ctx, item: &Ref) -> Result<(TakedownEffect, Vec<Text>)> {
    let texts = browse::with_its_chain(ctx, item.clone()).await?;
    let effect = if !takedown::can_delete(&ctx.platforms.get(item.platform.as_str())?, &item.locator).await {
        TakedownEffect::Unsupported
    } else if !texts.is_empty() && texts.iter().all(|text| text.shown.deleted) {
        TakedownEffect::AlreadyDeleted
    } else {
        TakedownEffect::Deletes
    };
    Ok((effect, texts))
}
