//! The briefing: all that a session needs to know at its start.

pub(crate) mod handover;
pub(crate) mod our_writes;
mod plan;
mod recap;
pub(crate) mod text;

use std::cmp::Reverse;
use std::collections::HashSet;
use std::time::Duration;

use moltkeeper_actors::journal::{self, HoldReason, Stage};
use moltkeeper_actors::records::account::Problem;
use moltkeeper_actors::records::sessions::{self, SessionType};
use moltkeeper_actors::records::told::{Recipient, Repeat};
use moltkeeper_actors::tasks::join_all;
use moltkeeper_actors::{Ctx, Failure, Mode, PlatformHandle, Result, State, Tx, delivery};
use moltkeeper_platforms::Time;
use serde::Serialize;

use self::our_writes::OurWrites;
pub(crate) use self::plan::PlatformPlan;
use super::recap::Recap;
use crate::app::WithApp;
use crate::guidance::tasks::{self, Task};
use crate::guidance::{self, Note, Question, notices, persona};
use crate::inbox::list::{InboxCheck, InboxView};
use crate::inbox::message::InboxMessage;
use crate::inbox::ranking::Waiting;
use crate::memory::follow_ups::{self, OpenFollowUp};
use crate::status::verdict::Verdict;
use crate::writing::entry::OutboxEntry;

/// How long the briefing waits for the platforms, which are all asked at once.
const DEADLINE: Duration = Duration::from_secs(10);
const INBOX_SHOWN: usize = 5;
const OUTBOX_SHOWN: usize = 3;
const CORRECTIONS_SHOWN: usize = 5;
const FOLLOW_UPS_SHOWN: usize = 4;
const DUE_FOLLOW_UPS_SHOWN: usize = 8;

#[derive(Serialize)]
pub(crate) struct Briefing {
    pub(crate) session: u64,
    pub(crate) now: Time,
    pub(crate) session_type: Option<SessionType>,
    pub(crate) mode: Mode,
    /// Whether the mode and the session's type let writes through.
    pub(crate) may_write: bool,
    /// The kinds of write that wait for approval even in live mode.
    pub(crate) hold: Vec<HoldReason>,
    /// This and `cautions` come from the status verdict.
    pub(crate) needs_a_person: Vec<Problem>,
    pub(crate) cautions: Vec<Problem>,
    /// The operator's `persona.md`. The built-in agent has it in its prompt instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) persona: Option<String>,
    pub(crate) from_operator: FromOperator,
    /// The platforms that are ready come first, and among those the most promising.
    pub(crate) platforms: Vec<PlatformPlan>,
    pub(crate) inbox: InboxSummary,
    pub(crate) outbox: OutboxSummary,
    pub(crate) follow_ups: Vec<OpenFollowUp>,
    pub(crate) older_follow_ups: usize,
    #[serde(flatten)]
    pub(crate) our_writes: OurWrites,
    pub(crate) last_session: Option<Recap>,
    /// A second session whose summary matters, where one of the two was idle.
    pub(crate) other_session: Option<Recap>,
    pub(crate) notices: Vec<String>,
}

#[derive(Serialize)]
pub(crate) struct FromOperator {
    pub(crate) tasks: Vec<Task>,
    pub(crate) notes: Vec<Note>,
    pub(crate) answers: Vec<Question>,
    /// What the operator has taken down, or published in other words.
    pub(crate) corrections: Vec<OutboxEntry>,
}

impl FromOperator {
    /// Gathers what the operator has to say. Answers and corrections keep being shown until a session that
    /// engages on the platforms has seen them. `engaging` is the caller if its session is one of those, and no
    /// other is shown tasks.
    fn take(tx: &mut Tx, engaging: Option<Recipient>) -> Result<Self> {
        let writer = engaging.filter(|caller| !caller.rehearses).map(|caller| caller.session);
        Ok(Self {
            tasks: if engaging.is_some() { tasks::show(tx, writer)? } else { Vec::new() },
            notes: guidance::notes(tx)?,
            answers: guidance::answered(tx, engaging)?,
            corrections: OutboxEntry::all(journal::untold_vetoes(tx, CORRECTIONS_SHOWN, engaging)?),
        })
    }
}

#[derive(Serialize)]
pub(crate) struct InboxSummary {
    pub(crate) total: usize,
    /// How many of them are canned, that is, generic comments. Those are not among the `items`.
    pub(crate) canned: usize,
    /// How many more were too old when first seen.
    pub(crate) set_aside: usize,
    pub(crate) items: Vec<InboxMessage>,
    pub(crate) checks: Vec<InboxCheck>,
}

#[derive(Serialize)]
pub(crate) struct OutboxSummary {
    pub(crate) total: usize,
    pub(crate) items: Vec<OutboxEntry>,
    /// Entries that ended unpublished. Each is shown until the agent has been told.
    pub(crate) ended: Vec<OutboxEntry>,
    pub(crate) more_ended: bool,
    /// How many posts only wait for their time. They are not in `total`.
    pub(crate) scheduled: usize,
    /// The first of those.
    pub(crate) next_scheduled: Vec<OutboxEntry>,
}

impl Briefing {
    pub(crate) async fn gather(ctx: &Ctx) -> Result<Self> {
        let call = ctx.call.clone();
        // A file that cannot be read is in the verdict.
        let persona = persona::read(&ctx.app().settings).ok().flatten();
        let hold = Vec::from_iter(ctx.app().holds().iter().copied());
        let (platforms, inbox) = (ctx.platforms.within(DEADLINE).all(), InboxView::new(&ctx.platforms));
        let checks = platforms
            .iter()
            .map(|platform| async { InboxCheck::new(platform, catch_up(inbox, platform).await) });
        let checks = join_all(checks).await;
        let waiting = inbox.waiting(&platforms).await?;

        let plans = plan(&platforms, &checks, &waiting, ctx.state.now()).await?;
        let outbox = OutboxSummary::take(&ctx.state, call.recipient().filter(|_| call.may_send())).await?;
        let (session, engages) = (call.session(), call.engages());
        let (recipient, engaging) = (call.recipient(), call.recipient().filter(|_| engages));
        let answering = platforms.iter().zip(&checks).filter(|(_, check)| engages && check.error.is_none());
        let reachable: Vec<_> = answering.map(|(platform, _)| platform).collect();
        let our_writes = OurWrites::gather(ctx, &reachable, engaging).await?;
        let inbox = InboxSummary {
            total: waiting.len(),
            canned: waiting.iter().filter(|waiting| waiting.is_canned()).count(),
            set_aside: inbox.set_aside().count(&platforms).await?,
            items: inbox.first_real(waiting, INBOX_SHOWN).await?,
            checks,
        };
        let briefing = ctx.state.write(move |tx| {
            let (follow_ups, older_follow_ups) = choose_follow_ups(tx, engaging)?;
            let (last_session, other_session) = recap::last(tx, session)?;
            let notices = recipient.map(|recipient| notices::tell(tx, recipient)).transpose()?;
            let session = session.unwrap_or_default();
            let is_built_in = sessions::get(tx, session)?.is_some_and(|session| session.is_internal);
            Ok(Self {
                session,
                now: tx.now(),
                session_type: call.session_type(),
                mode: call.mode(),
                may_write: call.may_send(),
                hold,
                needs_a_person: Vec::new(),
                cautions: Vec::new(),
                persona: persona.filter(|_| !is_built_in),
                from_operator: FromOperator::take(tx, engaging)?,
                platforms: plans,
                inbox,
                outbox,
                follow_ups,
                older_follow_ups,
                our_writes,
                other_session: other_session.as_ref().map(Recap::of),
                last_session: last_session.as_ref().map(Recap::of),
                notices: notices.unwrap_or_default(),
            })
        });
        let briefing = briefing.await?;
        // The verdict comes last, so that it reflects the briefing's own requests.
        let Verdict { needs_a_person, cautions, .. } = Verdict::reach(ctx).await?;
        Ok(Self { needs_a_person, cautions, ..briefing })
    }
}

/// The follow-ups to show, and how many others there are. If `engaging` is given, the due ones are recorded
/// as shown to that caller.
fn choose_follow_ups(tx: &mut Tx, engaging: Option<Recipient>) -> Result<(Vec<OpenFollowUp>, usize)> {
    let mut shown = follow_ups::open(tx)?;
    let all_due = shown.partition_point(|open| open.is_due(tx.now()));
    let (rehearses, mut left) = (engaging.is_some_and(|recipient| recipient.rehearses), HashSet::new());
    for open in &shown[..all_due] {
        left.extend(open.shown_in.counts(tx, rehearses)?.then_some(open.number));
    }
    // Due follow-ups that an earlier session saw and left open go last, so that they do not crowd out the
    // others.
    shown[..all_due].sort_by_key(|open| (left.contains(&open.number), open.shown_in.latest_session()));
    let due = all_due.min(DUE_FOLLOW_UPS_SHOWN);
    let others = shown.split_off(due.max(FOLLOW_UPS_SHOWN).min(shown.len())).len();
    if let Some(recipient) = engaging {
        shown[..due].iter().try_for_each(|open| follow_ups::note_shown(tx, open.number, recipient))?;
    }
    Ok((shown, others))
}

/// Makes every request that the briefing needs of one platform. Returns whether its inbox has more.
async fn catch_up(inbox: InboxView<'_>, platform: &PlatformHandle) -> Result<bool> {
    if let Some(Err(failure)) = platform.probe_if_due().await {
        return Err(failure);
    }
    if platform.account_status().await?.is_locked_out(platform.account_key(), platform.now())
        && platform.may_check_account()
    {
        // A person may have fixed the account since. If not, the briefing lists the problem anyway.
        drop(platform.check_account().await);
    }
    let more = inbox.refresh(platform).await;
    delivery::settle(platform).await?;
    delivery::recheck(platform).await?;
    more
}

async fn plan(
    platforms: &[PlatformHandle],
    checks: &[InboxCheck],
    waiting: &[Waiting],
    now: Time,
) -> Result<Vec<PlatformPlan>> {
    let mut plans = Vec::new();
    for (platform, check) in platforms.iter().zip(checks) {
        let on_platform = waiting.iter().filter(|one| one.summary.platform == *platform.id());
        let unanswered = on_platform.filter(|one| one.needs_an_answer()).count();
        let down_now = check.error.as_ref().is_some_and(Failure::is_outage);
        plans.push(PlatformPlan::of(platform, unanswered, down_now).await?);
    }
    plans.sort_by_key(|plan| Reverse((plan.is_ready(), plan.weight(now))));
    Ok(plans)
}

impl OutboxSummary {
    async fn take(state: &State, writer: Option<Recipient>) -> Result<Self> {
        let (mut scheduled, mut entries): (Vec<_>, Vec<_>) =
            delivery::waiting(state).await?.into_iter().partition(|entry| entry.rests_at(state.now()));
        scheduled.sort_by_key(|entry| entry.scheduled_at());
        // An open challenge comes first, because its deadline is only minutes away.
        // Then come the posts whose time has come, which have an hour.
        entries.sort_by_key(|entry| {
            let is_due = entry.stage != Stage::Held && entry.late_at().is_some();
            (!entry.stage.is_challenged(), !is_due)
        });
        let mut summary = Self {
            total: entries.len(),
            items: OutboxEntry::all(entries.into_iter().take(OUTBOX_SHOWN)),
            ended: Vec::new(),
            more_ended: false,
            scheduled: scheduled.len(),
            next_scheduled: OutboxEntry::all(scheduled.into_iter().take(OUTBOX_SHOWN)),
        };
        // Entries that ended unpublished are reported only to a session that may write, since only that one
        // could write them again.
        if let Some(writer) = writer {
            let (ended, more) =
                delivery::tell_unreported(state, writer, Repeat::IfInDoubt, OUTBOX_SHOWN).await?;
            (summary.ended, summary.more_ended) = (OutboxEntry::all(ended), more);
        }
        Ok(summary)
    }
}
