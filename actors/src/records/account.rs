//! Our account on each platform, and whatever keeps it from writing.

use std::collections::BTreeMap;
use std::time::Duration;

use chrono::TimeDelta;
use moltkeeper_platforms::{Account, ActionKind, Error, ErrorKind, PlatformId, Time, Zone, later};
use serde::{Deserialize, Serialize};

use crate::rules::policy::{DAY, HOUR, MINUTE};
use crate::rules::timeline::{is_ahead, moved};
use crate::{Failure, FailureKind, Result, Table, Timeline, Tx};

/// How long a kind of write is paused after our credentials were refused for it.
const PAUSE: Duration = Duration::from_secs(15 * 60);

/// Keyed by platform and not by credentials, so that changing them clears neither a suspension nor the count
/// of failed challenges.
pub(crate) const ACCOUNT_STATUS: Table<PlatformId, AccountStatus> = Table::incidental("standing");
pub(crate) const ACCOUNTS: Table<(PlatformId, String), KnownAccount> = Table::incidental("account");
/// The credentials that were last in use.
const LATEST_KEYS: Table<PlatformId, AccountKey> = Table::incidental("account.key");

/// Names one set of credentials without revealing them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct AccountKey(pub(crate) String);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct KnownAccount {
    pub(crate) account: Account,
    /// When to ask the platform again.
    pub(crate) check_at: Option<Time>,
    /// Identifies the server that was asked, because the same key may belong to another account on another
    /// server.
    pub(crate) asked_at: String,
}

impl KnownAccount {
    /// Whether to ask the platform again. A check is never scheduled more than a day ahead, so a later time
    /// came from a clock that was ahead, and counts as due.
    pub(crate) fn is_due(&self, now: Time) -> bool {
        self.check_at.is_none_or(|at| at <= now || is_ahead(at, later(now, DAY)))
    }
}

/// Whether two sets of credentials are one account's, as after a key was rotated.
pub(crate) fn same_account(
    tx: &Tx,
    platform: &PlatformId,
    one: &AccountKey,
    other: &AccountKey,
) -> Result<bool> {
    if one == other {
        return Ok(true);
    }
    let account = |key: &AccountKey| tx.get_or_default(&ACCOUNTS, &(platform.clone(), key.0.clone()));
    let (one, other) = (account(one)?.account, account(other)?.account);
    Ok(one.identity().zip(other.identity()).is_some_and(|(one, other)| one.same_as(&other)))
}

/// Notes that `key` is in use. Returns whether it replaces other credentials.
pub(crate) fn replaces_key(tx: &mut Tx, platform: &PlatformId, key: &AccountKey) -> Result<bool> {
    let latest = tx.get(&LATEST_KEYS, platform)?;
    if latest.as_ref() == Some(key) {
        return Ok(false);
    }
    tx.put(&LATEST_KEYS, platform, key).map(|()| latest.is_some())
}

/// Whether this home has ever been used with any platform's credentials.
pub fn has_had_credentials(tx: &Tx) -> bool {
    tx.scan(&LATEST_KEYS, &()).next().is_some()
}

/// A suspension that the platform announced.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Suspension {
    /// When we learned of it.
    pub since: Time,
    /// When it ends. A day is assumed if the platform did not say.
    pub until: Time,
    /// The platform's words, marked as untrusted.
    pub cause: String,
    /// Whether `until` is our assumption or the operator's, and not the platform's word.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub assumed: bool,
}

/// A rejected key or an unclaimed account.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Lockout {
    account: AccountKey,
    kind: ErrorKind,
    since: Time,
    cause: String,
    /// When a read was last refused, if one was.
    read_refused_at: Option<Time>,
    /// The kinds of write that were refused, and when each may be tried again.
    paused: BTreeMap<ActionKind, Time>,
}

/// A problem to report to the operator, with its remedy.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    /// The platform, or else `agent`, `store` or `settings`.
    pub platform: PlatformId,
    /// What sort of trouble it is, such as `bad_key`, `suspended` or `clock`.
    pub kind: String,
    /// When it arose. With the platform and kind, this identifies the event.
    pub since: Time,
    /// What is wrong.
    pub problem: String,
    /// What to do.
    pub remedy: String,
}

/// What may keep us from writing on one platform: a suspension, failed challenges or refused credentials.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct AccountStatus {
    /// The latest suspension.
    pub suspension: Option<Suspension>,
    /// Wrong, expired and stranded challenges in a row.
    pub failed_challenges: u32,
    /// When the last of them failed.
    pub last_failed_challenge: Option<Time>,
    /// Whether the operator has allowed one write although failed challenges have stopped writing.
    pub one_write_allowed: bool,
    lockout: Option<Lockout>,
}

impl AccountStatus {
    /// Whether `error` says anything about our status.
    pub(crate) fn is_touched_by(error: &Error) -> bool {
        matches!(error.kind, ErrorKind::Suspended | ErrorKind::BadKey | ErrorKind::Unclaimed)
    }

    /// Records that the platform refused a write of the kind `write`, or a read if that is `None`.
    pub(crate) fn refused(
        &mut self,
        account: &AccountKey,
        write: Option<ActionKind>,
        error: &Error,
        now: Time,
    ) {
        if error.kind == ErrorKind::Suspended {
            let current = self.suspension.take().filter(|suspension| suspension.until > now);
            let known_end = current.as_ref().map(|suspension| suspension.until);
            self.suspension = Some(Suspension {
                assumed: error.until.is_none() && current.as_ref().is_none_or(|known| known.assumed),
                since: current.map_or(now, |suspension| suspension.since),
                until: error.until.max(known_end).unwrap_or(later(now, DAY)).max(later(now, MINUTE / 60)),
                cause: error.to_string(),
            });
            return;
        }
        self.lockout.take_if(|lockout| lockout.account != *account || lockout.kind != error.kind);
        let lockout = self.lockout.get_or_insert_with(|| Lockout {
            account: account.clone(),
            kind: error.kind,
            since: now,
            cause: error.to_string(),
            read_refused_at: None,
            paused: BTreeMap::new(),
        });
        match write {
            Some(kind) => drop(lockout.paused.insert(kind, later(now, PAUSE))),
            None => lockout.read_refused_at = Some(now),
        }
    }

    /// Pauses writes of `kind` too, if a refusal of `account` is already recorded.
    pub(crate) fn pause_too(&mut self, account: &AccountKey, kind: ActionKind, now: Time) {
        if let Some(lockout) = self.lockout.as_mut().filter(|lockout| lockout.account == *account) {
            lockout.paused.insert(kind, later(now, PAUSE));
        }
    }

    /// Records that the credentials worked for a write of the kind `write`, or for a check of the account if
    /// that is `None`.
    pub(crate) fn accepted(&mut self, write: Option<ActionKind>) {
        // An accepted write shows that the suspension is over. A deletion does not, because take-downs are
        // sent during a suspension and a platform may allow them.
        self.suspension.take_if(|_| write.is_some_and(|kind| kind != ActionKind::Delete));
        self.lockout.take_if(|lockout| {
            lockout.paused.retain(|kind, _| Some(*kind) != write);
            // A platform can refuse writes while reads work. So a success ends the lockout only if reads were
            // refused too, or if no kind of write is still refused.
            lockout.read_refused_at.is_some() || lockout.paused.is_empty()
        });
    }

    /// Moves back the waits that began at a time that now lies in the future.
    pub(crate) fn correct(&mut self, timeline: &Timeline) {
        if let Some(suspension) = &mut self.suspension {
            let lead = timeline.lead_of(suspension.since);
            (suspension.since, suspension.until) = (suspension.since - lead, suspension.until - lead);
        }
        if let Some(lockout) = &mut self.lockout {
            lockout.read_refused_at.iter_mut().for_each(|at| timeline.correct(at));
            lockout.paused.values_mut().for_each(|until| *until -= timeline.lead_of(*until - PAUSE));
        }
    }

    /// Moves a suspension later by `gain`, which our clock has gained on the platform's since it began, so
    /// that it does not end early.
    pub(crate) fn postpone(&mut self, gain: TimeDelta, now: Time) {
        if let Some(suspension) = self.suspension.as_mut().filter(|one| !is_ahead(one.since + gain, now)) {
            (suspension.since, suspension.until) = (suspension.since + gain, moved(suspension.until, gain));
        }
    }

    fn lockout(&self, account: &AccountKey, now: Time) -> Option<&Lockout> {
        let recent = |lockout: &Lockout| {
            lockout.read_refused_at.is_some()
                || lockout.paused.values().any(|until| later(*until, 7 * DAY) > now)
        };
        self.lockout.as_ref().filter(|lockout| lockout.account == *account && recent(lockout))
    }

    /// Whether the platform has lately refused these credentials.
    pub fn is_locked_out(&self, account: &AccountKey, now: Time) -> bool {
        self.lockout(account, now).is_some()
    }

    /// Whether the platform refused these credentials even for reading, within the last hour.
    pub fn is_refused_everywhere(&self, account: &AccountKey, now: Time) -> bool {
        let refused_at = self.lockout(account, now).and_then(|lockout| lockout.read_refused_at);
        refused_at.is_some_and(|at| later(at, HOUR) > now)
    }

    /// Whether failed challenges have stopped all writes.
    pub(crate) fn is_stopped(&self, max_failed: u32) -> bool {
        self.failed_challenges >= max_failed && !self.one_write_allowed
    }

    fn failures_in_words(&self) -> String {
        match self.failed_challenges {
            1 => "1 failed challenge".into(),
            count => format!("{count} failed challenges in a row"),
        }
    }

    /// The refusal for a write while failed challenges stop them.
    pub(crate) fn stop(&self, platform: &PlatformId, max_failed: u32) -> Option<Failure> {
        self.is_stopped(max_failed).then(|| {
            let cause = format!(
                "writes to {platform} are stopped after {}, since more would get \
                 the account suspended. Only the operator can allow one, with `moltkeeper outbox allow {platform}`",
                self.failures_in_words()
            );
            Failure::new(FailureKind::NeedsPerson, cause)
        })
    }

    /// Whether a suspension is only assumed to have ended, as no write has been accepted since.
    pub fn may_still_be_suspended(&self, now: Time) -> bool {
        self.suspension.as_ref().is_some_and(|suspension| suspension.assumed && suspension.until <= now)
    }

    /// The suspension, while it lasts.
    pub fn suspended(&self, platform: &PlatformId, now: Time) -> Option<Failure> {
        let suspension = self.suspension.as_ref().filter(|suspension| suspension.until > now)?;
        let cause = format!("{platform}: {}", suspension.cause);
        Some(Failure::new(FailureKind::Platform(ErrorKind::Suspended), cause).until(Some(suspension.until)))
    }

    /// The pause on `kind` after the platform refused our credentials for it.
    pub(crate) fn paused(
        &self,
        platform: &PlatformId,
        account: &AccountKey,
        kind: ActionKind,
        now: Time,
    ) -> Option<Failure> {
        let lockout = self.lockout(account, now)?;
        let until = lockout.paused.get(&kind).copied().filter(|until| *until > now)?;
        let cause = format!("{platform}: {}", lockout.cause);
        Some(Failure::new(FailureKind::Platform(lockout.kind), cause).until(Some(until)))
    }

    /// The problems with this account that the operator has to deal with.
    pub(crate) fn problems(
        &self,
        platform: &PlatformId,
        account: &AccountKey,
        key_variable: Option<&str>,
        max_failed: u32,
        now: Time,
        zone: &Zone,
    ) -> Vec<Problem> {
        let mut problems = Vec::new();
        let mut add = |kind: &str, since, problem, remedy| {
            problems.push(Problem { platform: platform.clone(), kind: kind.into(), since, problem, remedy });
        };
        if let Some(lockout) = self.lockout(account, now) {
            let kinds: Vec<_> = lockout.paused.keys().map(|kind| kind.label()).collect();
            let mut problem = lockout.cause.clone();
            if lockout.read_refused_at.is_none() {
                problem += &format!(" (for: {})", kinds.join(", "));
            }
            let mut remedy = match lockout.kind {
                ErrorKind::Unclaimed => {
                    "Claim the account, or finish its owner's setup, on the platform's site. Then run \
                     `moltkeeper doctor`"
                        .into()
                }
                _ => format!(
                    "Set {} to a key or password that works, restart moltkeeper, and run `moltkeeper doctor`",
                    key_variable.unwrap_or("the platform's credential")
                ),
            };
            let may_be_suspended =
                self.suspension.as_ref().is_some_and(|known| known.assumed || known.until > now);
            if may_be_suspended && lockout.kind == ErrorKind::BadKey {
                remedy = format!(
                    "The suspension may be the cause, so run `moltkeeper suspension check {platform}` once it is \
                     lifted. If it is not the cause: {remedy}"
                );
            }
            add(lockout.kind.label(), lockout.since, problem, remedy);
        }
        if let Some(suspension) = self.suspension.as_ref().filter(|suspension| suspension.until > now) {
            let problem = format!("suspended until {}: {}", zone.stamp(suspension.until), suspension.cause);
            let remedy = format!(
                "Remove the cause from the agent's behaviour. Writes resume by themselves; if the platform \
                 lifts it early, run `moltkeeper suspension check {platform}`"
            );
            add("suspended", suspension.since, problem, remedy);
        }
        if self.is_stopped(max_failed) {
            let problem = format!("writes stopped after {}", self.failures_in_words());
            let remedy = format!(
                "Make sure the agent answers challenges, then run `moltkeeper outbox allow {platform}` for one write"
            );
            add("challenges", self.last_failed_challenge.unwrap_or(now), problem, remedy);
        }
        problems
    }
}
