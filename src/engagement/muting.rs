//! The agent's own, lesser blocklist: an author is muted on one platform, and the operator can undo it.

use moltkeeper_actors::records::blocklist::MUTED;
use moltkeeper_actors::{Blocklist, Failure, FailureKind, PlatformHandle, Result, State};
use moltkeeper_platforms::{Name, PlatformId};
use serde::Serialize;

use crate::render::words;

/// The list is held in memory, so an agent in a loop must not grow it without end.
const MAX_MUTED: usize = 5_000;

/// What came of muting or unmuting.
#[derive(Serialize)]
pub(crate) struct MuteChange {
    pub(crate) platform: PlatformId,
    #[serde(serialize_with = "words::name")]
    pub(crate) author: Name,
    pub(crate) muted: bool,
    /// False if it was so already.
    pub(crate) changed: bool,
    /// How many items left the inbox, or came back to it.
    pub(crate) inbox_items: usize,
}

/// Mutes `typed` on `platform`, or unmutes them.
pub(crate) async fn set(
    state: &State,
    blocklist: &Blocklist,
    platform: &PlatformHandle,
    typed: &str,
    muted: bool,
) -> Result<MuteChange> {
    let author = author_named(platform, typed).await?;
    if muted && platform.known_account().await?.is(&author) {
        return Err(Failure::bad_argument("name", "is your own"));
    }
    if !muted && blocklist.contains(&author) {
        let cause = format!("the operator blocked {author}, and only the operator can undo that");
        return Err(Failure::new(FailureKind::NotAllowed, cause));
    }
    let waiting = || {
        let (blocklist, platform) = (blocklist.clone(), platform.id().clone());
        state.read(move |tx| blocklist.count_waiting(tx, Some(&platform)))
    };
    let (before, key) = (waiting().await?, (platform.id().clone(), author.key()));
    let changed = state.write(move |tx| {
        let (changed, now) = (tx.get(&MUTED, &key)?.is_some() != muted, tx.now());
        if !muted {
            tx.remove(&MUTED, &key);
        } else if changed && tx.scan(&MUTED, &()).count() >= MAX_MUTED {
            let cause = format!("{MAX_MUTED} authors are muted; unmute some first");
            return Err(Failure::new(FailureKind::Limit, cause));
        } else if changed {
            tx.put(&MUTED, &key, &now)?;
        }
        Ok(changed)
    });
    let changed = changed.await?;
    blocklist.reload().await?;
    let inbox_items = before.abs_diff(waiting().await?);
    Ok(MuteChange { platform: platform.id().clone(), author, muted, changed, inbox_items })
}

/// The name that the author's items carry. Only another form of it, such as a DID, is looked up.
async fn author_named(platform: &PlatformHandle, typed: &str) -> Result<Name> {
    let author = Name::new(Name::new(typed).key());
    if author.is_unknown() {
        return Err(Failure::bad_argument("name", "is blank"));
    }
    if author.bare().is_some() {
        return Ok(author);
    }
    let profile =
        platform.read(|client, call| async move { client.profile(&call, Some(typed.trim())).await });
    Ok(profile.await.ok().map(|profile| profile.name).filter(|name| !name.is_unknown()).unwrap_or(author))
}
