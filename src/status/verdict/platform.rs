//! How one platform stands, and whether anything could be written there.

use moltkeeper_actors::records::account::{self, AccountStatus};
use moltkeeper_actors::{Breaker, Circuit, Ctx, Mode, PlatformHandle, PlatformView, Result, Untried};
use moltkeeper_platforms::{PlatformId, Time};
use serde::Serialize;

use super::{AGENT, Finding, OUTAGE, PAUSED, TAKEDOWN, UNSETTLED};
use crate::app::{OwnerKind, WithApp};
use crate::health::availability::{self, Availability, Obstacle};
use crate::render::words::{counted, length};
use crate::status::claim;

/// A platform's state, summed up in one word.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Condition {
    /// Its latest call succeeded, and nothing is known against it.
    Up,
    NotUsed,
    /// Something has changed since its latest call, such as its key, and no call has tested that yet.
    Untried,
    Failing,
    Down,
    Paused,
    /// It answers, but has no credentials or takes no writes for now.
    ReadOnly,
    NeedsPerson,
    Defunct,
}

impl Condition {
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Up => "up",
            Self::NotUsed => "not used yet",
            Self::Untried => "not tried yet",
            Self::Failing => "failing",
            Self::Down => "down",
            Self::Paused => "paused",
            Self::ReadOnly => "read only",
            Self::NeedsPerson => "needs you",
            Self::Defunct => "defunct",
        }
    }
}

/// How a platform stands, with the records that this was judged from.
pub(crate) struct PlatformVerdict {
    pub(crate) condition: Condition,
    /// Why no post or reply can be sent. An ordinary cooldown does not count.
    pub(crate) no_writes: Option<String>,
    pub(crate) availability: Availability,
    pub(crate) view: PlatformView,
    pub(crate) status: AccountStatus,
}

/// Judges `platform`, and adds what is wrong there to `findings`. `of_writes` holds the findings about its
/// writes, which are added too unless they no longer matter.
pub(super) async fn judge(
    platform: &PlatformHandle,
    mode: Mode,
    mut of_writes: Vec<Finding>,
    findings: &mut Vec<Finding>,
) -> Result<PlatformVerdict> {
    let (id, now) = (platform.id(), platform.now());
    let (view, status) = (platform.view().await?, platform.account_status().await?);
    // The circuit breaker learns of this call's requests only when the call ends. So if the platform has just
    // answered, judge it as if that success had been recorded.
    let breaker = if platform.has_answered() && view.circuit == Circuit::Closed {
        let untried = view.breaker.untried.filter(|why| *why == Untried::NewKey);
        Breaker { last_success: Some(now), untried, ..Breaker::default() }
    } else {
        view.breaker.clone()
    };
    let mut own: Vec<_> = claim::problems(platform).await?.into_iter().map(Finding::from).collect();
    own.extend(refusing(id, &breaker));
    let is_urgent = own.iter().any(|finding| finding.needs_a_person);
    let availability = availability::of(platform).await?;

    let no_writes = match &availability {
        Availability::ReadOnly(obstacle) | Availability::Blocked(obstacle) => Some(obstacle.describe(now)),
        _ if !mode.sends() => Some(format!("the mode is {mode}")),
        _ if status.is_locked_out(platform.account_key(), now) => {
            Some("the platform refuses the account".into())
        }
        _ if breaker.refusals.as_ref().is_some_and(|refusals| refusals.are_total()) => {
            Some("the platform refuses every request".into())
        }
        _ if view.circuit == Circuit::HalfOpen => Some("it has not answered since its outage".into()),
        Availability::Ready => None,
    };
    if let Some(defunct) = &breaker.defunct {
        // If the operator marked the platform defunct, the findings about its writes are dropped, except for
        // an unfinished take-down. If the agent did, they all stay.
        findings.extend(of_writes.into_iter().filter(|one| defunct.by_agent || one.problem.kind == TAKEDOWN));
        let was_down = breaker.opening.is_some();
        if defunct.by_agent && (is_urgent || !was_down) {
            let when = if is_urgent { "while it needed a person" } else { "although it was not down" };
            let problem = format!("the agent has given it up {when} ({})", defunct.reason);
            let remedy = format!(
                "Confirm that with `moltkeeper circuit defunct {id} REASON`, or undo it with `moltkeeper circuit reset {id}`"
            );
            let finding = Finding::new(id, "given_up", problem, remedy);
            findings.push(finding.since(defunct.since).caution_if(is_urgent));
        }
        return Ok(PlatformVerdict { condition: Condition::Defunct, no_writes, availability, view, status });
    }

    let is_failing = !own.is_empty() || breaker.consecutive_failures > 0;
    let untried = untried(platform, &breaker, &status).filter(|_| !is_failing);
    let condition = match (view.circuit, &availability) {
        (Circuit::Open | Circuit::HalfOpen, _) => Condition::Down,
        _ if is_urgent => Condition::NeedsPerson,
        (_, Availability::ReadOnly(Obstacle::Paused(_))) => Condition::Paused,
        _ if is_failing => Condition::Failing,
        _ if untried.is_some() => Condition::Untried,
        (_, Availability::ReadOnly(_)) => Condition::ReadOnly,
        _ if breaker.last_success.is_none() => Condition::NotUsed,
        _ => Condition::Up,
    };
    if matches!(availability, Availability::ReadOnly(Obstacle::UnknownWrites { .. })) && is_urgent {
        // The writes of unknown outcome have stopped all writing here. That stop is reported with its remedy,
        // so they need no finding of their own.
        of_writes.retain(|finding| finding.problem.kind != UNSETTLED);
    }
    findings.extend(own.into_iter().chain(of_writes).chain(untried));
    findings.extend(outage(id, view.circuit, &breaker, now));
    findings.extend(standing_challenges(platform, &status));
    findings.extend(platform.own_pause().await?.map(|pause| {
        let remedy = format!("`moltkeeper resume --platform {id}` ends that");
        Finding::new(id, PAUSED, format!("writing there is {pause}"), remedy).since(pause.since).caution()
    }));
    Ok(PlatformVerdict { condition, no_writes, availability, view, status })
}

fn refusing(id: &PlatformId, breaker: &Breaker) -> Option<Finding> {
    let refusals = breaker.refusals.as_ref().filter(|refusals| refusals.are_suspect())?;
    let problem =
        format!("it has refused every request since its last good answer, last: {}", refusals.cause);
    let remedy = format!(
        "Check its address and whether it blocks this machine, then run `moltkeeper circuit probe {id}`. If it is \
         gone, run `moltkeeper circuit defunct {id} REASON`"
    );
    let finding = Finding::new(id, "refuses_everything", problem, remedy);
    Some(finding.since(refusals.since).caution_if(!refusals.are_total()))
}

fn outage(id: &PlatformId, circuit: Circuit, breaker: &Breaker, now: Time) -> Option<Finding> {
    let cause = breaker.last_error.as_deref().unwrap_or("no cause was recorded");
    let (problem, since) = match (&breaker.opening, circuit) {
        (Some(opening), Circuit::Open | Circuit::HalfOpen) => {
            let since = breaker.first_opened.unwrap_or(opening.since);
            (format!("it has been down for {}: {cause}", length(now - since)), since)
        }
        _ if breaker.consecutive_failures > 0 => {
            let calls = counted(breaker.consecutive_failures, "call");
            (format!("{calls} in a row failed: {cause}"), breaker.last_failure.unwrap_or(now))
        }
        _ => return None,
    };
    let remedy =
        format!("Sessions try it again by themselves, and `moltkeeper circuit probe {id}` does so now");
    Some(Finding::new(id, OUTAGE, problem, remedy).since(since).caution())
}

fn untried(platform: &PlatformHandle, breaker: &Breaker, status: &AccountStatus) -> Option<Finding> {
    let id = platform.id();
    let by_itself = "The next session tries it, and `moltkeeper doctor` does so now";
    let (problem, remedy) = match breaker.untried {
        _ if status.may_still_be_suspended(platform.now()) => (
            "its suspension is only assumed to have ended, as no write has been tried since",
            "The agent's next write there will show",
        ),
        Some(Untried::Reset) => ("its circuit was reset, and nothing has been tried since", by_itself),
        // A new key is not reported as untried if we may not try it. That is so when the check would show us
        // as online and the mode sends nothing.
        Some(Untried::NewKey) if platform.may_check_account() => {
            ("its key was replaced, and the platform has not accepted the new one yet", by_itself)
        }
        _ => return None,
    };
    Some(Finding::new(id, "untried", problem, remedy).caution())
}

fn standing_challenges(platform: &PlatformHandle, status: &AccountStatus) -> Option<Finding> {
    let problem = format!("{} in a row failed", counted(status.failed_challenges, "challenge"));
    let most = platform.conduct().max_failed_challenges;
    let remedy = format!("A correct answer clears the count, and writes stop at {most}");
    let finding = Finding::new(platform.id(), "failed_challenges", problem, remedy);
    let stand = status.failed_challenges > 0 && !platform.writes_stopped(status);
    stand.then(|| finding.since(status.last_failed_challenge.unwrap_or_default()).caution())
}

/// The finding that no platform can be written to.
pub(super) async fn none_writable(ctx: &Ctx) -> Result<Finding> {
    let finding = |problem: &str, remedy| Finding::about(AGENT, "no_platform", problem, remedy);
    if ctx.platforms.all().iter().any(|platform| platform.spec().missing_setting.is_none()) {
        let remedy = "`moltkeeper doctor` tries each one, and says what stands in the way";
        return Ok(finding("no platform can be written to", remedy));
    }
    // If this home has had credentials before, this process was probably started by a command in a shell
    // without the keys, while the agent's own client has them. Then it is only a caution.
    let is_bare = ctx.app().kind == OwnerKind::Auto
        && ctx.state.read(|tx| Ok(account::has_had_credentials(tx))).await?;
    let remedy = "Run `moltkeeper init`, or set a platform's variables, which `moltkeeper doctor` names. Then restart moltkeeper";
    Ok(finding("no platform can be written to, as none has credentials", remedy).caution_if(is_bare))
}
