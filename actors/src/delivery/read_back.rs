//! Checks that a published write is visible on its platform, at once and a few times later. Nothing here ever
//! sends a write.

use std::time::Duration;

use moltkeeper_platforms::{Outgoing, Sighting};

use crate::journal::{Entry, Stage, other_writes, standing_parts, visibility};
use crate::records::account::same_account;
use crate::{Circuit, PlatformHandle, Result, Tx};

/// A write's call waits no longer than this to hear whether it can be seen.
const LONGEST_READ: Duration = Duration::from_secs(5);
const CHECKS_PER_PASS: usize = 5;

fn is_wanted(platform: &PlatformHandle) -> bool {
    platform.spec().reads_back && platform.policy().writes.read_back
}

/// Checks an entry that has just been published, and returns it as it then is.
pub(super) async fn after_publishing(platform: &PlatformHandle, entry: Entry) -> Entry {
    let is_new_text = entry.stage == Stage::Published { existed: false } && entry.action.kind().is_speech();
    if !is_new_text || !is_wanted(platform) {
        return entry;
    }
    let checked = async {
        let (id, watched) = (entry.id, entry.clone());
        platform.state().write(move |tx| visibility::watch(tx, &watched)).await?;
        let Some(sighting) = look(platform, &entry).await? else { return Ok(None) };
        platform.state().write(move |tx| visibility::record(tx, id, sighting).map(Some)).await
    };
    // The write is recorded. A check that fails must not make it look failed.
    let checked: Result<_> = checked.await;
    checked.ok().flatten().unwrap_or(entry)
}

/// Makes a few of the later checks that are due, as far as the read budget has room to spare.
pub async fn recheck(platform: &PlatformHandle) -> Result<()> {
    if !is_wanted(platform) || platform.spec().missing_setting.is_some() {
        return Ok(());
    }
    for id in platform.read_store(|tx, on| visibility::due(tx, on, CHECKS_PER_PASS)).await? {
        if platform.time_left() < LONGEST_READ || platform.view().await?.circuit != Circuit::Closed {
            break;
        }
        let account = platform.account_key().clone();
        let watched = platform.write_store(move |tx, on| match visibility::watched(tx, on, id)? {
            // The entry was written by another account. The current account's list of its own comments would
            // not show it, so skip this check.
            Some(entry) if !same_account(tx, on, entry.account.as_ref().unwrap_or(&account), &account)? => {
                visibility::reschedule(tx, &entry, true).map(|()| None)
            }
            entry => Ok(entry),
        });
        let Some(entry) = watched.await? else { continue };
        let looked = look(platform, &entry).await;
        let failed = looked.is_err();
        let stored = platform.state().write(move |tx| {
            if let Ok(Some(sighting)) = looked {
                visibility::record(tx, id, sighting)?;
            }
            visibility::reschedule(tx, &entry, failed)
        });
        stored.await?;
        if failed {
            break;
        }
    }
    Ok(())
}

async fn look(platform: &PlatformHandle, entry: &Entry) -> Result<Option<Sighting>> {
    // Take the send time by our clock or the platform's, whichever is earlier, so that a difference between
    // them cannot make the published item seem to predate its request.
    let sent_at = entry.first_sent_at.unwrap_or(entry.created_at).min(platform.now());
    let sent_at = sent_at.min(sent_at + (platform.server_now() - platform.now()));
    let own = entry.clone();
    let read = move |tx: &Tx| Ok((other_writes::in_its_place(tx, &own)?, standing_parts(tx, &own)?.pop()));
    let (other_writes, last_part) = platform.state().read(read).await?;
    // Each earlier part of a chain was found when the next one answered it.
    let index = entry.parts.iter().position(|part| Some(part) == last_part.as_ref());
    let mut write = Outgoing::new(entry.part(index.unwrap_or(0)), Default::default(), sent_at);
    (write.other_writes, write.locator) = (other_writes.into(), last_part.or(entry.locator.clone()));
    let reading = platform.within(LONGEST_READ).sparing();
    reading.read(|client, call| async move { client.read_back(&call, &write).await }).await
}
