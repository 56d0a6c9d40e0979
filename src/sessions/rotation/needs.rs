//! Whether an engage session would have anything to do.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use moltkeeper_actors::journal::{Entry, Stage};
use moltkeeper_actors::tasks::join_all;
use moltkeeper_actors::{Ctx, Failure, PlatformHandle, Result, Tx, delivery};
use moltkeeper_platforms::{ActionKind, ErrorKind, PlatformId, Shape, Time, later};
use serde::{Deserialize, Serialize};

use super::Rotation;
use crate::app::WithApp;
use crate::guidance::{self, tasks};
use crate::health::availability::{self, Availability};
use crate::inbox::list::InboxView;
use crate::inbox::ranking::{Waiting, Wake};
use crate::memory::follow_ups;

/// How long the check waits for the platforms, which are all asked at once.
const CHECK_TIME: Duration = Duration::from_secs(25);
/// How often the inbox is refreshed at most. One refresh looks up only a few threads, and a real comment may
/// be behind many canned ones.
const ROUNDS: usize = 6;

/// A reason to start a session.
#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Need {
    /// Inbox items whose time to start a session has come.
    Inbox {
        platform: PlatformId,
        count: usize,
    },
    /// The check stopped before the end of the inbox, where such an item may be waiting.
    Unread {
        platform: PlatformId,
    },
    /// Writes that are due, on a platform whose challenges only the agent can answer.
    Outbox {
        platform: PlatformId,
        count: usize,
    },
    /// A challenge that is open and unanswered, as when the agent died between a write and its answer.
    Challenge {
        platform: PlatformId,
    },
    FollowUps {
        count: usize,
    },
    /// The operator's tasks.
    Tasks {
        count: usize,
    },
    /// The operator's answers to the agent's questions.
    Answers {
        count: usize,
    },
    Browse,
}

/// Strangers' comments on our forum posts that are no reason to start a session yet.
#[derive(Serialize, Deserialize)]
pub(crate) struct Gathering {
    pub(crate) count: usize,
    /// When they become one, unless another engage run begins first.
    pub(crate) until: Time,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Needs {
    pub(crate) reasons: Vec<Need>,
    /// Set if any comments are being gathered.
    pub(crate) gathering: Option<Gathering>,
    /// Why some platforms could not be asked.
    pub(crate) unchecked: BTreeMap<PlatformId, String>,
    /// When a browse is next due, unless browsing is off.
    pub(crate) browse_at: Option<Time>,
}

/// The platforms whose news could not be fetched, or not all of it.
#[derive(Default)]
struct Asked {
    /// Why some could not be asked.
    unchecked: BTreeMap<PlatformId, String>,
    /// The platforms that answered, but have more in the inbox than the check could read.
    unread: BTreeSet<PlatformId>,
}

/// Fetches each platform's new inbox items. It leaves a tenth of each read budget for the session.
async fn ask_platforms(ctx: &Ctx) -> Result<Asked> {
    let (platforms, inbox) = (ctx.platforms.within(CHECK_TIME).all(), InboxView::new(&ctx.platforms));
    let checks = platforms.iter().map(|platform| async move {
        // This process may have only just started, and its outbox job not yet run.
        delivery::release_due(platform).await?;
        let platform = platform.sparing();
        match catch_up(inbox, &platform).await {
            Ok(has_more) => Ok((has_more, delivery::settle(&platform).await.err())),
            Err(failure) => Ok((was_cut_short(inbox, &platform, &failure).await?, Some(failure))),
        }
    });
    let (checks, mut asked): (Vec<Result<_>>, _) = (join_all(checks).await, Asked::default());
    for (platform, check) in platforms.iter().zip(checks) {
        let ((has_more, failure), id) = (check?, platform.id());
        asked.unread.extend(has_more.then(|| id.clone()));
        let why = failure.map(|failure| failure.describe(platform.now(), platform.zone()));
        asked.unchecked.extend(why.map(|why| (id.clone(), why)));
    }
    Ok(asked)
}

/// Refreshes the inbox until it has nothing more to give. Returns true if `ROUNDS` refreshes were not enough.
async fn catch_up(inbox: InboxView<'_>, platform: &PlatformHandle) -> Result<bool> {
    let mut unread_before = usize::MAX;
    for _ in 0..ROUNDS {
        let more = inbox.refresh(platform).await?;
        let unread = count_unread(inbox, platform).await?;
        if !more && (unread == 0 || unread >= unread_before) {
            return Ok(false);
        }
        unread_before = unread;
    }
    Ok(true)
}

/// The items whose threads have never been read, so that their authors and words are unknown.
async fn count_unread(inbox: InboxView<'_>, platform: &PlatformHandle) -> Result<usize> {
    let waiting = inbox.waiting(std::slice::from_ref(platform)).await?;
    Ok(waiting.iter().filter(|one| !one.summary.has_author && one.summary.checked_at.is_none()).count())
}

/// Whether the check failed because its own share of reads or time ran out, so that a session could read
/// more. If the platform is down or refuses reads, a session would learn no more than the check did.
async fn was_cut_short(inbox: InboxView<'_>, platform: &PlatformHandle, failure: &Failure) -> Result<bool> {
    if failure.is(ErrorKind::RateLimited) {
        return Ok(platform.view().await?.read_hold.is_none());
    }
    Ok(failure.is(ErrorKind::OutOfTime) && count_unread(inbox, platform).await? > 0)
}

impl Needs {
    /// Works out the needs from the store. If it `asks_platforms`, their news is fetched first.
    pub(super) async fn of(ctx: &Ctx, asks_platforms: bool) -> Result<Self> {
        let asked = if asks_platforms { ask_platforms(ctx).await? } else { Asked::default() };
        let settings = &ctx.app().settings.file;
        let last_run = ctx.state.read(Rotation::load).await?.engaged_at;
        let (inbox, now, mut reasons) = (InboxView::new(&ctx.platforms), ctx.state.now(), Vec::new());
        // A last run that is dated in the future came from a wrong clock, so it delays nothing.
        let after_last_run = |wait| last_run.filter(|run| *run <= now).map_or(now, |run| later(run, wait));
        let gather_until = after_last_run(settings.sessions.gather);
        let is_due = |wake| wake == Wake::AtNextSlot || (wake == Wake::AfterGathering && gather_until <= now);
        let mut gathered = 0;
        // Listing the outbox also ends the replies that have expired or missed their challenge. It comes
        // first, so that the inbox items that they answered count as waiting again.
        let outbox = delivery::waiting(&ctx.state).await?;
        for platform in ctx.platforms.all() {
            // An answer to a challenge goes out even where nothing else can.
            if ctx.call.mode().sends() && has_open_challenge(&platform, &outbox) {
                reasons.push(Need::Challenge { platform: platform.id().clone() });
            }
            if availability::of(&platform).await? != Availability::Ready {
                continue;
            }
            let waiting = inbox.waiting(std::slice::from_ref(&platform)).await?;
            gathered += waiting.iter().filter(|one| one.wake() == Wake::AfterGathering).count();
            let count = waiting.iter().filter(|one| one.summary.has_author && is_due(one.wake())).count();
            reasons.extend((count > 0).then(|| Need::Inbox { platform: platform.id().clone(), count }));
            if asked.unread.contains(platform.id())
                && is_due(wake_of_unread(&platform, &waiting))
                && availability::takes_replies(&platform).await?
            {
                reasons.push(Need::Unread { platform: platform.id().clone() });
            }
            let count = if ctx.call.mode().sends() { due_writes(&platform, &outbox).await?.len() } else { 0 };
            reasons.extend((count > 0).then(|| Need::Outbox { platform: platform.id().clone(), count }));
        }
        let rehearses = ctx.call.rehearses();
        reasons.extend(ctx.state.read(move |tx| things_to_do(tx, rehearses)).await?);

        let browse_after = settings.sessions.browse_after;
        let browse_at = (!browse_after.is_zero()).then(|| after_last_run(browse_after));
        reasons.extend(browse_at.filter(|at| *at <= now).map(|_| Need::Browse));
        let gathering = (gathered > 0 && now < gather_until)
            .then_some(Gathering { count: gathered, until: gather_until });
        Ok(Self { reasons, gathering, unchecked: asked.unchecked, browse_at })
    }
}

/// The reasons that concern no platform: due follow-ups, and the operator's tasks and answers.
fn things_to_do(tx: &Tx, rehearses: bool) -> Result<Vec<Need>> {
    let mut follow_ups = 0;
    for open in follow_ups::open(tx)?.iter().filter(|open| open.is_due(tx.now())) {
        follow_ups += usize::from(!open.shown_in.counts(tx, rehearses)?);
    }
    let tasks = tasks::wanting_a_run(tx, rehearses)?.len();
    let answers = guidance::untold_answers(tx, rehearses)?.len();
    let mut reasons = Vec::from_iter((follow_ups > 0).then_some(Need::FollowUps { count: follow_ups }));
    reasons.extend((tasks > 0).then_some(Need::Tasks { count: tasks }));
    reasons.extend((answers > 0).then_some(Need::Answers { count: answers }));
    Ok(reasons)
}

/// When the part of an inbox that the check did not reach starts a session. Items that still lack an author are
/// judged by their notifications. If there are none, only notifications are left to fetch. A forum's are taken for
/// strangers' comments, since the next check reads on without a model.
fn wake_of_unread(platform: &PlatformHandle, waiting: &[Waiting]) -> Wake {
    let unfetched =
        if platform.spec().shape == Shape::Forum { Wake::AfterGathering } else { Wake::AtNextSlot };
    waiting.iter().filter(|one| !one.summary.has_author).map(Waiting::wake).min().unwrap_or(unfetched)
}

/// A challenge that has expired is no longer in the `outbox`.
fn has_open_challenge(platform: &PlatformHandle, outbox: &[Entry]) -> bool {
    outbox.iter().any(|entry| {
        entry.platform == *platform.id() && matches!(entry.stage, Stage::Challenged { answered: false, .. })
    })
}

/// The entries of the `outbox` that could go to `platform` now, and need an agent to send them.
pub(crate) async fn due_writes<'a>(platform: &PlatformHandle, outbox: &'a [Entry]) -> Result<Vec<&'a Entry>> {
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
    Ok(outbox.iter().filter(|entry| platform.spec().challenges && is_due(entry)).collect())
}
