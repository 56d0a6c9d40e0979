//! What was said to us and still waits for an answer, on all platforms.
//!
//! `item` is the stored item, and `items` makes every change to one. `fetch` brings in new ones, `review` and
//! `look_up` check that they still wait, and `assess` tells real ones from canned. `ranking` orders them by the
//! `summaries` that are kept in memory and says when each starts a session, and `list` pages and counts them.
//! `message` has the fields that results show, and `inbox_tool` is `engage_inbox`, with its wording.

pub(crate) mod assess;
pub(crate) mod canned;
pub(crate) mod dismiss;
pub(crate) mod fetch;
pub(crate) mod forgetting;
pub(crate) mod inbox_tool;
pub(crate) mod item;
pub(crate) mod items;
pub(crate) mod list;
pub(crate) mod look_up;
pub(crate) mod message;
pub(crate) mod missing;
pub(crate) mod mute_tool;
pub(crate) mod muting;
pub(crate) mod ranking;
pub(crate) mod relation;
pub(crate) mod review;
pub(crate) mod stored;
pub(crate) mod summaries;

use async_trait::async_trait;
use moltkeeper_actors::journal::{Change, Entry, Stage, VetoKind};
use moltkeeper_actors::{Erasure, Feature, Features, Platforms, Result, Tx};
use moltkeeper_platforms::{Action, Locator, PlatformId};

use self::items::InboxList;
use self::summaries::{SharedSummaries, whole_items};
use crate::people::WithBlocklist;
use crate::shown::naming::is_named_by;

#[derive(Default)]
pub(crate) struct Inbox {
    summaries: SharedSummaries,
}

#[async_trait]
impl Feature for Inbox {
    fn forget(&self, tx: &mut Tx, erasure: &mut Erasure) -> Result<()> {
        forgetting::forget(tx, erasure)
    }

    fn record(&self, tx: &mut Tx, _: &Features, change: Change) -> Result<()> {
        if matches!(change, Change::Replayed { .. }) {
            self.summaries.clear();
        }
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
            _ if start.is_empty() => items::on(tx, InboxList::Waiting, platform)?,
            _ => self.summaries.read(tx, |all| {
                let lower = start.to_ascii_lowercase();
                let waiting = all.on(platform).filter(|one| one.list == InboxList::Waiting);
                whole_items(tx, waiting.filter(|one| is_named_by(one.id.as_str(), &lower)))
            })??,
        };
        Ok(waiting.into_iter().map(|item| item.locator).collect())
    }

    async fn load(&self, platforms: &Platforms) -> Result<()> {
        self.summaries.follow(platforms.blocklist());
        Ok(())
    }
}
