//! What was said to us and still waits for an answer, on all platforms.
//!
//! `items` is the stored item, and every change to one. `fetch` brings in new ones, `review` and `look_up` check
//! that they still wait, and `assess` tells real ones from canned. `list` ranks them, and has the fields that
//! results show. `inbox_tool` is `engage_inbox`, with its wording.

pub(crate) mod assess;
pub(crate) mod canned;
pub(crate) mod fetch;
pub(crate) mod forgetting;
pub(crate) mod inbox_tool;
pub(crate) mod item;
pub(crate) mod items;
pub(crate) mod list;
pub(crate) mod look_up;
pub(crate) mod missing;
pub(crate) mod mute_tool;
pub(crate) mod muting;
pub(crate) mod relation;
pub(crate) mod review;
pub(crate) mod stored;

use moltkeeper_actors::journal::{Change, Entry, Stage, VetoKind};
use moltkeeper_actors::{Erasure, Feature, Features, Result, Tx};
use moltkeeper_platforms::{Action, Locator, PlatformId};

use self::items::InboxList;

pub(crate) struct Inbox;

impl Feature for Inbox {
    fn forget(&self, tx: &mut Tx, erasure: &mut Erasure) -> Result<()> {
        forgetting::forget(tx, erasure)
    }

    fn record(&self, tx: &mut Tx, _: &Features, change: Change) -> Result<()> {
        let (Change::Entered(entry) | Change::Failed(entry) | Change::TargetGone(entry)) = change else {
            return Ok(());
        };
        let Entry { platform, action: Action::Reply { to, .. }, .. } = entry else { return Ok(()) };
        match (change, entry.session, &entry.veto) {
            (Change::TargetGone(_), ..) => items::withdraw(tx, platform, to),
            (Change::Failed(_), Some(session), _) => items::note_failed_reply(tx, platform, &to.id, session),
            (Change::Entered(Entry { stage: Stage::NotSent { .. }, .. }), _, Some(veto))
                if veto.kind == VetoKind::Rejected =>
            {
                items::note_rejection(tx, platform, &to.id, veto.reason.clone())
            }
            _ => Ok(()),
        }
    }

    fn items_named(&self, tx: &Tx, platform: &PlatformId, start: &str) -> Result<Vec<Locator>> {
        let exact = start.parse().ok().map(|id| items::find(tx, platform, &id)).transpose()?.flatten();
        let waiting = match exact {
            Some((InboxList::Waiting, item)) => vec![item],
            _ => items::on(tx, InboxList::Waiting, platform)?,
        };
        Ok(waiting.into_iter().map(|item| item.locator).collect())
    }
}
