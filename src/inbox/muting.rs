//! The agent's own, lesser blocklist: an author is muted on one platform, and the operator can undo it.

use moltkeeper_actors::{Failure, PlatformHandle, Result};
use moltkeeper_platforms::{Name, PlatformId};
use serde::Serialize;

use super::list::InboxView;
use crate::people::blocks::{self, Block, BlockKind};
use crate::people::{WithBlocklist, accounts};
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
pub(crate) async fn set(platform: &PlatformHandle, typed: &str, muted: bool) -> Result<MuteChange> {
    let (state, blocklist) = (platform.state(), platform.blocklist());
    let name = accounts::account_on(platform, "name", typed)?;
    let author = accounts::find_account(platform, &name).await?.unwrap_or(name);
    let on = platform.id().clone();
    if muted && platform.known_account().await?.is(&author) {
        return Err(Failure::bad_argument("name", "is your own"));
    }
    if !muted && blocklist.why_hidden(&on, &author) > Some(BlockKind::Muted) {
        let cause = format!("the operator blocked {author}, and only the operator can undo that");
        return Err(Failure::not_allowed(cause));
    }
    let inbox = InboxView::new(platform.platforms());
    let (before, who) = (inbox.count_stored(&on).await?, author.clone());
    let changed = state.write(move |tx| {
        let mut mutes = blocks::all(tx)?;
        mutes.retain(|block| block.kind == BlockKind::Muted);
        let theirs: Vec<_> = mutes.iter().filter(|mute| mute.covers(&on, &who)).collect();
        match (muted, theirs.is_empty()) {
            (true, true) if mutes.len() >= MAX_MUTED => {
                Err(Failure::limit(format!("{MAX_MUTED} authors are muted; unmute some first")))
            }
            (true, true) => Block::new(BlockKind::Muted, Some(on), who, tx.now()).put(tx).map(|()| true),
            (true, false) | (false, true) => Ok(false),
            (false, false) => {
                theirs.into_iter().for_each(|mute| mute.remove(tx));
                Ok(true)
            }
        }
    });
    let changed = changed.await?;
    blocklist.reload(state).await?;
    let inbox_items = before.abs_diff(inbox.count_stored(platform.id()).await?);
    Ok(MuteChange { platform: platform.id().clone(), author, muted, changed, inbox_items })
}
