//! Whether an engage session would have anything to do.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::join_all;
use moltkeeper_actors::journal::{self, Entry, Stage};
use moltkeeper_actors::records::sessions::{Ending, SESSIONS};
use moltkeeper_actors::{Ctx, PlatformHandle, Result, Tx, delivery};
use moltkeeper_platforms::{ActionKind, PlatformId, Time, later};
use serde::{Deserialize, Serialize};

use crate::engagement::availability::{self, Availability};
use crate::engagement::briefing::follow_ups;
use crate::engagement::inbox::Inbox;

/// All platforms are asked at once, and get this long together.
const CHECK_TIME: Duration = Duration::from_secs(25);
/// One round looks up only a few threads, and a real comment may be behind many canned ones.
const ROUNDS: usize = 6;

/// A reason to start a session.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Need {
    /// Real items that no session has seen and left.
    Inbox {
        platform: PlatformId,
        count: usize,
    },
    /// Writes that are due, and leave only during an agent's call.
    Outbox {
        platform: PlatformId,
        count: usize,
    },
    FollowUps {
        count: usize,
    },
    Browse,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Needs {
    pub(crate) reasons: Vec<Need>,
    /// Why some platforms could not be asked.
    pub(crate) unchecked: BTreeMap<PlatformId, String>,
    /// When a browse is next due, unless browsing is off.
    pub(crate) browse_at: Option<Time>,
}

/// Fetches what is new, within nine tenths of each read budget. Returns why some platforms could not be asked.
pub(super) async fn ask_platforms(ctx: &Ctx) -> BTreeMap<PlatformId, String> {
    let (platforms, inbox) = (ctx.platforms.within(CHECK_TIME).all(), Inbox::new(&ctx.state, &ctx.blocklist));
    let checks = platforms.iter().map(|platform| async move {
        let failure = catch_up(inbox, &platform.sparing()).await.err()?;
        Some((platform.id().clone(), failure.describe(platform.now())))
    });
    join_all(checks).await.into_iter().flatten().collect()
}

async fn catch_up(inbox: Inbox<'_>, platform: &PlatformHandle) -> Result<()> {
    let mut unnamed_before = usize::MAX;
    for _ in 0..ROUNDS {
        let more = inbox.refresh(platform).await?;
        let waiting = inbox.ranked(std::slice::from_ref(platform)).await?;
        let unnamed = waiting.iter().filter(|waiting| waiting.item.author.is_none()).count();
        if !more && (unnamed == 0 || unnamed >= unnamed_before) {
            break;
        }
        unnamed_before = unnamed;
    }
    delivery::settle(platform).await
}

impl Needs {
    /// From what is stored. `last_run` is when the latest engage run began.
    pub(super) async fn of(ctx: &Ctx, last_run: Option<Time>, browse_after: Duration) -> Result<Self> {
        let (inbox, now, mut reasons) = (Inbox::new(&ctx.state, &ctx.blocklist), ctx.state.now(), Vec::new());
        let outbox = ctx.state.read(journal::open_entries).await?;
        for platform in ctx.platforms.all() {
            if availability::of(&platform).await? != Availability::Ready {
                continue;
            }
            let waiting = inbox.ranked(std::slice::from_ref(&platform)).await?;
            let real =
                waiting.iter().filter(|waiting| waiting.needs_an_answer() && waiting.item.author.is_some());
            let shown_in: Vec<_> = real.map(|waiting| waiting.item.shown_in).collect();
            let count = ctx.state.read(move |tx| count_unseen(tx, shown_in)).await?;
            reasons.extend((count > 0).then(|| Need::Inbox { platform: platform.id().clone(), count }));
            let count = if ctx.call.mode().sends() { due_writes(&platform, &outbox).await? } else { 0 };
            reasons.extend((count > 0).then(|| Need::Outbox { platform: platform.id().clone(), count }));
        }
        let due = ctx.state.read(|tx| {
            count_unseen(
                tx,
                follow_ups::open(tx)?.iter().filter(|open| open.is_due(tx.now())).map(|open| open.shown_in),
            )
        });
        reasons.extend(Some(due.await?).filter(|count| *count > 0).map(|count| Need::FollowUps { count }));

        // A run that is dated in the future was made under a wrong clock, and delays nothing.
        let next_browse = last_run.filter(|run| *run <= now).map_or(now, |run| later(run, browse_after));
        let browse_at = (!browse_after.is_zero()).then_some(next_browse);
        reasons.extend(browse_at.filter(|at| *at <= now).map(|_| Need::Browse));
        Ok(Self { reasons, unchecked: BTreeMap::new(), browse_at })
    }
}

/// How many of these were shown to no session, or only to one that failed.
fn count_unseen(tx: &Tx, shown_in: impl IntoIterator<Item = Option<u64>>) -> Result<usize> {
    let mut count = 0;
    for number in shown_in {
        let session = number.map(|number| tx.get_or_default(&SESSIONS, &number)).transpose()?;
        let was_left = session
            .is_some_and(|session| matches!(session.ending, None | Some(Ending::Success | Ending::CutOff)));
        count += usize::from(!was_left);
    }
    Ok(count)
}

async fn due_writes(platform: &PlatformHandle, outbox: &[Entry]) -> Result<usize> {
    let (view, now) = (platform.view().await?, platform.now());
    let is_due = |entry: &&Entry| {
        let paced_until =
            if entry.action.kind() == ActionKind::Post { view.next_post } else { view.next_reply };
        let is_ready = matches!(entry.stage, Stage::Queued { not_before, .. } if not_before.max(paced_until) <= Some(now));
        entry.platform == *platform.id()
            && entry.action.kind().is_speech()
            && is_ready
            && entry.expires_at() > now
    };
    Ok(if platform.spec().challenges { outbox.iter().filter(is_due).count() } else { 0 })
}
