//! The last checks before a journalled write is claimed: the account's status, open challenges, the
//! breaker, pacing and conduct.

use std::time::Duration;

use moltkeeper_platforms::{Action, ErrorKind, Prepared, Time, later};

use super::{Submitted, gate, holding, release};
use crate::handles::Origin;
use crate::handles::platform::Message;
use crate::handles::sender::Trigger;
use crate::journal::{Entry, EntryId, Reached, awaited_deletion, ledger};
use crate::records::account::{ACCOUNT_STATUS, AccountStatus, same_account};
use crate::rules::policy::{HOUR, MINUTE};
use crate::{Circuit, Failure, FailureKind, PlatformHandle, Preparation, Result, Tx};

/// A write is not started with less time than this, since a timeout would leave it unknown.
pub(super) const LEAST_TIME: Duration = Duration::from_secs(8);

/// Why a write is not going now.
pub(super) enum Obstacle {
    /// One of our own rules makes the write wait. This is not reported as a failure.
    Wait(Wait),
    /// The failure may go away, so a write with text waits in the outbox.
    Temporary(Failure),
    /// The failure will not go away, so the write is given up.
    Permanent(Failure),
}

impl From<Failure> for Obstacle {
    fn from(failure: Failure) -> Self {
        use ErrorKind::{CdnBlocked, MissingCredentials, NotFound, Rejected, Unsupported};
        match failure.kind {
            FailureKind::Platform(CdnBlocked | MissingCredentials | NotFound | Rejected | Unsupported)
            | FailureKind::Conduct
            | FailureKind::Secret
            | FailureKind::Vetoed => Self::Permanent(failure),
            _ => Self::Temporary(failure),
        }
    }
}

/// What a write waits for.
#[derive(Clone, Copy)]
pub(super) enum Wait {
    /// A cooldown or a cap, which ends at this time.
    Pacing(Time),
    /// The write may bring a challenge, which only an agent can answer, so it waits for an agent's call.
    AgentCall,
    /// The session could not afford to answer the challenge that the write may bring.
    LaterSession,
    OpenChallenge(EntryId),
    /// Unknown writes may each hide a failed challenge, and one more could get us suspended.
    UnknownWrites(Time),
    /// The write is a correction, and this entry has yet to delete what it replaces.
    Deletion(EntryId, Time),
    /// Its call ended, or had too little time left to send it.
    AnotherCall,
}

impl Wait {
    /// The reason in the log.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Pacing(_) => "pacing",
            Self::AgentCall => "needs_agent_call",
            Self::LaterSession => "budget",
            Self::OpenChallenge(_) => "open_challenge",
            Self::UnknownWrites(_) => "unknown_writes",
            Self::Deletion(..) => "deletion",
            Self::AnotherCall => "call_ended",
        }
    }

    pub(super) fn until(self) -> Option<Time> {
        match self {
            Self::Pacing(until) | Self::UnknownWrites(until) | Self::Deletion(_, until) => Some(until),
            _ => None,
        }
    }

    /// The reason as the journal keeps it.
    pub(super) fn why(self, entry: &Entry) -> String {
        match self {
            Self::Pacing(_) => {
                format!("{}'s limits allow no {} yet", entry.platform, entry.action.kind().label())
            }
            Self::AgentCall => "it goes out only in an agent's own call, as it may bring a challenge".into(),
            Self::LaterSession => {
                "this session has too little budget left for a challenge, so a later one sends it".into()
            }
            Self::OpenChallenge(other) => format!("the challenge of entry {other} has to be answered first"),
            Self::UnknownWrites(_) => "earlier writes of unknown outcome have to be settled first".into(),
            Self::Deletion(deletion, _) => format!("entry {deletion} has to delete what it corrects first"),
            Self::AnotherCall => "the call ended before it could be sent".into(),
        }
    }
}

/// What the store says about sending one entry now.
pub(super) struct Situation {
    pub(super) status: AccountStatus,
    /// The result of `gate::objection`. It is checked this early too, so that no request is made to prepare a
    /// forbidden write.
    objection: Option<Failure>,
    /// Whether the entry was written for the account now in use.
    pub(super) ours: bool,
    open_challenge: Option<EntryId>,
    awaited_deletion: Option<EntryId>,
    /// Unknown writes that may turn out to hold a challenge that nobody can answer.
    possibly_stranded: u32,
}

impl Situation {
    /// `others` is the whole outbox.
    pub(super) fn read(
        tx: &mut Tx,
        platform: &PlatformHandle,
        entry: &Entry,
        mut others: Vec<Entry>,
    ) -> Result<Self> {
        let account = platform.account_key();
        others.retain(|other| {
            other.platform == entry.platform && other.id != entry.id && other.action.kind().is_speech()
        });
        let author = entry.account.as_ref();
        Ok(Self {
            status: tx.get_or_default(&ACCOUNT_STATUS, &entry.platform)?,
            objection: gate::objection(tx, platform, entry, None)?,
            ours: author.map_or(Ok(false), |author| same_account(tx, &entry.platform, author, account))?,
            awaited_deletion: awaited_deletion(tx, entry)?.map(|deletion| deletion.id),
            open_challenge: others.iter().find(|other| other.stage.is_challenged()).map(|other| other.id),
            possibly_stranded: others.iter().filter(|other| other.may_hide_a_challenge()).count() as u32,
        })
    }
}

/// The id of a dry run's entry, which is never stored. It is the highest id, so it sorts after every entry in
/// the outbox.
const NOT_JOURNALLED: EntryId = EntryId(u64::MAX);

/// For a dry run: the checks that need the platform, and what the write would wait for. The `warnings`
/// gathered so far are included in the outcome.
pub(super) async fn dry_run(
    platform: &PlatformHandle,
    action: Action,
    at: Option<Time>,
    mut warnings: Vec<String>,
) -> Result<Submitted> {
    let (entry, on) = (unjournalled(platform, action), platform.clone());
    let read = platform.state().write(move |tx| {
        let outbox = ledger::age(tx)?;
        Ok((Situation::read(tx, &on, &entry, outbox)?, entry))
    });
    let (situation, entry) = read.await?;
    let mut cache = None;
    let checked = async {
        if at.is_some() {
            // What stands in the way today says nothing about the day on which it would leave.
            return match prepare(platform, &entry, &mut cache).await {
                Err(refusal @ Obstacle::Permanent(_)) => Err(refusal),
                _ => Ok(()),
            };
        }
        check(platform, &entry, Trigger::New, &situation, &mut cache).await?;
        pace(platform, &entry, false).await
    };
    let obstacle = match checked.await {
        Ok(()) => None,
        Err(Obstacle::Wait(wait)) => {
            let kind = FailureKind::Platform(ErrorKind::RateLimited);
            Some(Failure::new(kind, wait.why(&entry)).until(wait.until()))
        }
        Err(Obstacle::Temporary(failure)) => Some(failure),
        Err(Obstacle::Permanent(failure)) => return Err(failure),
    };
    let reached = cache.as_ref().map(|preparation| preparation.reached.clone());
    warnings.extend(cache.into_iter().flat_map(|preparation| preparation.warnings));
    let kind = entry.action.kind();
    let held_for = holding::would_be_held_for(platform, entry, reached).await?;
    Ok(Submitted::DryRun { platform: platform.id().clone(), kind, obstacle, held_for, at, warnings })
}

/// Makes the checks that `entry` would meet before it is sent, and returns whom it reaches and their warnings. The
/// write is not counted against any limit.
pub async fn rehearse(platform: &PlatformHandle, entry: &Entry) -> Result<(Reached, Vec<String>)> {
    let mut preparation = Preparation::of(platform, entry, true).await?;
    preparation.recheck(platform).await.map(|()| (preparation.reached, preparation.warnings))
}

/// An entry for `action` that exists only to be checked.
pub(super) fn unjournalled(platform: &PlatformHandle, action: Action) -> Entry {
    let mut entry = Entry::new(NOT_JOURNALLED, platform.id().clone(), action, HOUR, platform.now());
    entry.account = Some(platform.account_key().clone());
    entry
}

/// Runs the checks before a claim. The caller still has to call `pace`, which can count the write against the
/// platform's limits.
pub(super) async fn check(
    platform: &PlatformHandle,
    entry: &Entry,
    trigger: Trigger,
    situation: &Situation,
    cache: &mut Option<Preparation>,
) -> Result<Prepared, Obstacle> {
    check_account(platform, entry, trigger, situation)?;
    if let Some(deletion) = situation.awaited_deletion {
        // The deletion ends this wait when it is done. The time is for finding out that it was given up.
        return Err(Obstacle::Wait(Wait::Deletion(deletion, later(platform.now(), 5 * MINUTE))));
    }
    if platform.spec().challenges && entry.action.kind().is_speech() {
        check_challenges(platform, situation).map_err(Obstacle::Wait)?;
    }
    let may_probe = matches!(platform.call().origin(), Origin::Agent | Origin::Operator);
    if platform.view().await?.circuit == Circuit::HalfOpen && may_probe {
        // Probe the half-open circuit with a read. A write that failed could be left with an unknown outcome.
        platform.ping().await.map_err(Obstacle::Temporary)?;
    }
    // A new write is prepared even if pacing will make it wait, so that its call learns at once if it would
    // be refused.
    if trigger != Trigger::New {
        pace(platform, entry, false).await?;
    }

    release::check_again(platform, entry).await?;
    let prepared = prepare(platform, entry, cache).await?;
    let could_get_stuck = entry.action.kind().is_speech() && !prepared.idempotent;
    // Check first that the platform is up. A write sent during an outage would have an unknown outcome, and
    // without an idempotency key it would never be resent automatically.
    if could_get_stuck
        && entry.has_waited(platform.now())
        && !platform.has_answered()
        && let Some(outage) = platform.ping().await.err().filter(Failure::is_outage)
    {
        return Err(Obstacle::Temporary(outage));
    }
    if platform.call().is_interrupted() || platform.time_left() < LEAST_TIME {
        return Err(Obstacle::Wait(Wait::AnotherCall));
    }
    Ok(prepared)
}

fn check_account(
    platform: &PlatformHandle,
    entry: &Entry,
    trigger: Trigger,
    situation: &Situation,
) -> Result<(), Obstacle> {
    if !situation.ours {
        let cause = "it was written under other credentials, and goes out under these only if the operator approves it";
        return Err(Failure::new(FailureKind::NeedsPerson, cause).into());
    }
    if entry.is_takedown() {
        return Ok(());
    }
    if let Some(objection) = &situation.objection {
        return Err(objection.clone().into());
    }
    let (id, status, now) = (platform.id(), &situation.status, platform.now());
    let paused = status.paused(id, platform.account_key(), entry.action.kind(), now);
    let stopped = status.stop(id, platform.policy().writes.max_failed_challenges);
    match stopped.or(status.suspended(id, now)).or(paused.filter(|_| trigger < Trigger::Flush)) {
        Some(failure) => Err(Obstacle::Temporary(failure)),
        None => Ok(()),
    }
}

fn check_challenges(platform: &PlatformHandle, situation: &Situation) -> Result<(), Wait> {
    let Situation { status, open_challenge, possibly_stranded, .. } = situation;
    let at_risk =
        status.failed_challenges + possibly_stranded >= platform.policy().writes.max_failed_challenges;
    match open_challenge {
        _ if platform.call().origin() != Origin::Agent => Err(Wait::AgentCall),
        Some(other) => Err(Wait::OpenChallenge(*other)),
        None if platform.call().scope().takes_no_challenge => Err(Wait::LaterSession),
        None if *possibly_stranded > 0 && at_risk => {
            Err(Wait::UnknownWrites(later(platform.now(), 10 * MINUTE)))
        }
        None => Ok(()),
    }
}

/// Whether the platform's limits allow the write now. With `charge`, it is counted against them.
pub(super) async fn pace(platform: &PlatformHandle, entry: &Entry, charge: bool) -> Result<(), Obstacle> {
    let kind = entry.next_write().kind();
    match platform.ask(|reply| Message::PaceWrite { kind, charge, reply }).await? {
        Some(until) => Err(Obstacle::Wait(Wait::Pacing(until))),
        None => Ok(()),
    }
}

/// The reads that the write needs, and the checks that depend on them.
pub(super) async fn prepare(
    platform: &PlatformHandle,
    entry: &Entry,
    cache: &mut Option<Preparation>,
) -> Result<Prepared, Obstacle> {
    // A resend must carry the same idempotency key as the request that may have arrived.
    let keyed = entry.prepared.as_ref().filter(|prepared| prepared.idempotent && entry.in_doubt);
    if let Some(prepared) = keyed {
        cache.take_if(|cached| !cached.is_for(entry));
        return Ok(prepared.clone());
    }
    let earlier_warnings = cache.as_ref().map(|cached| cached.warnings.clone()).unwrap_or_default();
    // A scheduled post counts against the limits of the day on which it leaves.
    let is_rehearsal = entry.id == NOT_JOURNALLED || entry.awaits_its_time();
    let still_fits = |cached: &Preparation| cached.is_for(entry) && cached.is_rehearsal == is_rehearsal;
    let preparation = match cache.take().filter(still_fits) {
        Some(cached) => cache.insert(cached),
        None => {
            let fresh = cache.insert(Preparation::of(platform, entry, is_rehearsal).await?);
            fresh.warnings = earlier_warnings;
            fresh
        }
    };
    // While the write waited, others may have gone, or someone may have asked us to stop.
    preparation.recheck(platform).await?;
    Ok(preparation.by_client(platform, entry).await?.clone())
}
