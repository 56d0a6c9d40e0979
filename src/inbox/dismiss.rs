//! Closing items that need no answer, and counting that against their authors.

use std::collections::HashSet;

use moltkeeper_actors::{Ctx, PlatformHandle, Result, Tx};
use moltkeeper_platforms::{ItemId, PlatformId, Ref};
use serde::Serialize;

use super::fetch::{FETCH_TIME, owned, owns_inbox};
use super::items;
use super::list::InboxView;
use crate::shown::naming;
use crate::tracking::stats;

#[derive(Serialize)]
pub(crate) struct Dismissal {
    pub(crate) dismissed: usize,
    /// How many items still wait, on all platforms.
    pub(crate) total: usize,
    pub(crate) not_in_inbox: Vec<Ref>,
}

/// Closes the items that the `typed` refs name, and those on the `chosen` platforms that are old enough or `canned`.
///
/// An item that is named counts against its author. An author's canned items count once together, since the
/// agent may not have read them, and age says nothing about an author. Nothing counts in a call that only
/// rehearses, because it could not have answered.
pub(crate) async fn run(
    ctx: &Ctx,
    chosen: &[PlatformHandle],
    typed: Vec<String>,
    older_than_days: Option<u32>,
    canned: bool,
) -> Result<Dismissal> {
    let mut refs = Vec::new();
    for text in typed {
        refs.push(naming::find_item(&ctx.platforms, "dismiss", &text).await?);
    }
    let (inbox, all) = (InboxView::new(&ctx.platforms), ctx.platforms.within(FETCH_TIME).all());
    for platform in &all {
        if !owns_inbox(platform).await? {
            // If the account cannot be learned now, its platform is left out below.
            drop(platform.account().await);
        }
    }
    if canned {
        // Ranking takes the marks off the flood of an author who has become known, which must not be dismissed.
        inbox.waiting(chosen).await?;
        inbox.set_aside().waiting(chosen).await?;
    }
    let (usable, chosen, summaries) = (owned(&all).await?, owned(chosen).await?, inbox.summaries.clone());
    let may_count = !ctx.call.rehearses();
    let closed = ctx.state.write(move |tx| {
        let (mut keys, mut not_in_inbox, now) = (Vec::new(), Vec::new(), tx.now());
        for item in refs {
            let key = (item.platform.clone(), item.locator.id.clone());
            let is_usable = usable.iter().any(|platform| *platform.id() == key.0);
            let is_open = is_usable && items::find(tx, &key.0, &key.1)?.is_some();
            if is_open { keys.push((key, true)) } else { not_in_inbox.push(item) }
        }
        let mut authors_of_canned = HashSet::new();
        summaries.read(tx, |all| {
            for one in chosen.iter().flat_map(|platform| all.on(platform.id())) {
                let is_old = older_than_days.is_some_and(|days| (now - one.at).num_days() >= days.into());
                let is_canned = canned && one.canned().is_some();
                if is_old || is_canned {
                    let counts = is_canned && authors_of_canned.insert(one.person);
                    keys.push(((one.platform.clone(), one.id.clone()), counts));
                }
            }
        })?;
        let mut dismissed = 0;
        for ((platform, id), counts) in &keys {
            dismissed += usize::from(close(tx, platform, id, may_count && *counts)?);
        }
        Ok((dismissed, not_in_inbox))
    });
    let (dismissed, not_in_inbox) = closed.await?;
    Ok(Dismissal { dismissed, total: inbox.count(&all).await?, not_in_inbox })
}

/// Closes the item `id`, as a dismissal of its author if it `counts`. Returns whether it was open.
fn close(tx: &mut Tx, platform: &PlatformId, id: &ItemId, counts: bool) -> Result<bool> {
    let Some(item) = items::close(tx, platform, id)? else { return Ok(false) };
    let author = item.known_author(tx, platform)?.filter(|_| counts);
    stats::update_author(tx, platform, author.as_ref(), |author| {
        author.dismissals = author.dismissals.saturating_add(1)
    })?;
    Ok(true)
}
