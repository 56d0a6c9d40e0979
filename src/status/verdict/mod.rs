//! Judges whether anything is wrong. `status`, the dashboard, the metrics, the webhook and the briefing all
//! use this one verdict.
//!
//! All is well only if nothing needs a person and there is no caution. A caution is something that is
//! not well, or not known to be, but that may pass by itself or is the operator's own doing.

mod agent;
mod budget;
mod platform;
mod writes;

use std::collections::BTreeMap;

use moltkeeper_actors::records::account::Problem;
use moltkeeper_actors::records::{loss, sessions};
use moltkeeper_actors::{Ctx, Result, Table, Tx};
use moltkeeper_platforms::{PlatformId, Time};
use serde::Serialize;

pub(crate) use self::platform::{Condition, PlatformVerdict};
use crate::app::{App, OwnerKind, WithApp};
use crate::health::{availability, store_loss};
use crate::settings::{CONFIG, credentials_file};
use crate::telegram;
use crate::telegram::fault::Fault;
use crate::writing::drafts::Draft;

/// The subjects that take the place of a platform's name in a finding that is about no platform.
pub(crate) const OTHER_SUBJECTS: [&str; 3] = [AGENT, "store", SETTINGS];
const AGENT: &str = "agent";
const SETTINGS: &str = "settings";

// The kinds of finding that other code matches on, for example to word or show them differently.
pub(crate) const OUTAGE: &str = "outage";
pub(crate) const PAUSED: &str = "paused";
pub(crate) const HELD: &str = "held_writes";
pub(crate) const BROKEN_OFF: &str = "unfinished_thread";
pub(crate) const STALLED: &str = "stalled_thread";
pub(crate) const REFUSED: &str = "refused_writes";
pub(crate) const EXPIRED: &str = "expired_writes";
pub(crate) const UNSETTLED: &str = "unsettled_writes";
pub(crate) const TAKEDOWN: &str = "unfinished_takedown";
pub(crate) const QUESTION: &str = "question";
pub(crate) const TASK_UNDONE: &str = "task_undone";
pub(crate) const TELEGRAM: &str = "telegram";

/// How many of the latest sessions the findings go by.
const SESSIONS_LOOKED_AT: usize = 30;

/// When each finding that has no start time of its own was first made. The webhook uses that time to tell a
/// new event from one that it has sent.
const NOTICED: Table<(PlatformId, String), Time> = Table::incidental("verdict.noticed");

#[derive(Serialize)]
pub(crate) struct Verdict {
    pub(crate) all_is_well: bool,
    pub(crate) needs_a_person: Vec<Problem>,
    pub(crate) cautions: Vec<Problem>,
    #[serde(skip)]
    pub(crate) platforms: BTreeMap<PlatformId, PlatformVerdict>,
    /// The waiting writes that were judged, oldest first, so that a caller need not read them again.
    #[serde(skip)]
    pub(crate) outbox: Vec<Draft>,
}

/// Something that is not well.
struct Finding {
    problem: Problem,
    needs_a_person: bool,
    /// Whether `problem.since` is the real start. If not, it is only when the finding was last renewed, and
    /// `date` works out the time to report.
    knows_its_start: bool,
}

impl Finding {
    fn new(subject: &PlatformId, kind: &str, problem: impl Into<String>, remedy: impl Into<String>) -> Self {
        let (platform, kind, problem, remedy) = (subject.clone(), kind.into(), problem.into(), remedy.into());
        let problem = Problem { platform, kind, since: Time::default(), problem, remedy };
        Self { problem, needs_a_person: true, knows_its_start: false }
    }

    /// A finding about one of the [`OTHER_SUBJECTS`].
    fn about(
        subject: &'static str,
        kind: &str,
        problem: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self::new(&PlatformId::from_static(subject), kind, problem, remedy)
    }

    fn caution(self) -> Self {
        self.caution_if(true)
    }

    fn caution_if(self, is_caution: bool) -> Self {
        Self { needs_a_person: !is_caution, ..self }
    }

    fn since(self, since: Time) -> Self {
        Self { knows_its_start: true, ..self.renewed_at(since) }
    }

    /// Makes the finding count as a new event at `since`, even if it was there before, so that the webhook is
    /// told again.
    fn renewed_at(self, since: Time) -> Self {
        Self { problem: Problem { since, ..self.problem }, ..self }
    }
}

impl From<Problem> for Finding {
    fn from(problem: Problem) -> Self {
        Self { problem, needs_a_person: true, knows_its_start: true }
    }
}

impl Verdict {
    /// Whether the operator has paused all writing at once, and not just some platforms.
    pub(crate) fn is_all_paused(&self) -> bool {
        self.cautions.iter().any(|caution| caution.kind == PAUSED && caution.platform.as_str() == AGENT)
    }

    /// Works out the verdict. Makes no request to any platform.
    pub(crate) async fn reach(ctx: &Ctx) -> Result<Self> {
        let (state, platforms, app) = (&ctx.state, &ctx.platforms, ctx.app());
        let mode = app.mode();
        let is_paused = availability::total_pause(state, platforms).await?.is_some();
        let outbox = Draft::waiting(platforms).await?;
        let features = platforms.features().clone();
        let stored = state.read(move |tx| {
            let (app, latest) = (features.app(), sessions::newest_first(tx).take(SESSIONS_LOOKED_AT));
            let latest = latest.collect::<Result<Vec<_>>>()?;
            let loss = loss::current(tx)?.map(|loss| store_loss::problem(&loss, tx.zone()));
            let mut findings = Vec::from_iter(loss.map(Finding::from));
            findings.extend(agent::findings(tx, &latest, mode, is_paused)?);
            findings.extend(budget::model(tx, app)?);
            findings.extend(budget::limits(tx, app, &latest)?);
            findings.extend(telegram::records::fault(tx, app)?.map(telegram_fault));
            Ok((findings, writes::findings(tx, &outbox)?, outbox))
        });
        let (mut findings, mut of_writes, outbox) = stored.await?;
        findings.extend(stale_settings(app));
        findings.extend(budget::unreadable_persona(app));
        if let Some(doubt) = &app.mode_in_doubt {
            findings.push(Finding::about(SETTINGS, "mode_in_doubt", doubt.problem(), doubt.remedy()));
        }

        let mut verdicts = BTreeMap::new();
        for platform in platforms.all() {
            let its_writes = of_writes.extract_if(.., |one| one.problem.platform == *platform.id()).collect();
            let verdict = platform::judge(&platform, mode, its_writes, &mut findings).await?;
            verdicts.insert(platform.id().clone(), verdict);
        }
        if mode.sends() && !is_paused && verdicts.values().all(|platform| platform.no_writes.is_some()) {
            findings.push(platform::none_writable(ctx).await?);
        }

        let findings = state.write(move |tx| date(tx, &mut findings).map(|()| findings)).await?;
        let (urgent, others): (Vec<_>, Vec<_>) = findings.into_iter().partition(|one| one.needs_a_person);
        let [needs_a_person, cautions] =
            [urgent, others].map(|findings| Vec::from_iter(findings.into_iter().map(|one| one.problem)));
        let all_is_well = needs_a_person.is_empty() && cautions.is_empty();
        Ok(Self { all_is_well, needs_a_person, cautions, platforms: verdicts, outbox })
    }
}

fn telegram_fault(fault: Fault) -> Finding {
    let kind = match fault {
        Fault::Conflict => "telegram_conflict",
        _ if fault.is_passing() => "telegram_outage",
        _ => TELEGRAM,
    };
    Finding::about(SETTINGS, kind, fault.to_string(), fault.remedy()).caution_if(fault.is_passing())
}

fn stale_settings(app: &App) -> Option<Finding> {
    let (file, has_changed) = match app.settings.file_has_changed() {
        // An automatic owner gets new credentials from its fronts.
        Ok(false) if app.kind != OwnerKind::Auto => {
            (credentials_file::FILE, app.settings.saved_have_changed())
        }
        has_changed => (CONFIG, has_changed),
    };
    let (problem, first) = match has_changed {
        Ok(false) => return None,
        Ok(true) => (format!("{file} has changed, and moltkeeper still runs with the old settings"), ""),
        Err(error) => (format!("{file} has changed, and is no longer valid: {error}"), "Correct the file. "),
    };
    let restart = match app.kind {
        OwnerKind::Daemon => "Restart `moltkeeper serve`, as with `systemctl restart moltkeeper`",
        OwnerKind::Embedded => "Restart the program that embeds moltkeeper",
        OwnerKind::Auto => "Close moltkeeper's clients, and the next one starts it anew",
    };
    let finding = Finding::about(SETTINGS, "config_changed", problem, format!("{first}{restart}"));
    Some(finding.caution_if(app.kind == OwnerKind::Auto && first.is_empty()))
}

/// Gives each finding that does not know its start the time at which it was first made, or last renewed.
fn date(tx: &mut Tx, findings: &mut [Finding]) -> Result<()> {
    let mut ended = tx.scan(&NOTICED, &()).collect::<Result<BTreeMap<_, _>>>()?;
    for Finding { problem, .. } in findings.iter_mut().filter(|finding| !finding.knows_its_start) {
        let key = (problem.platform.clone(), problem.kind.clone());
        let known = ended.remove(&key);
        // Ignore a time in the future, which was set by a clock that was ahead.
        let past = |time: &Time| *time <= tx.now();
        let first = known.filter(past).unwrap_or(tx.now());
        problem.since = Some(problem.since).filter(past).map_or(first, |renewed| renewed.max(first));
        if known != Some(problem.since) {
            tx.put(&NOTICED, &key, &problem.since)?;
        }
    }
    ended.keys().for_each(|key| tx.remove(&NOTICED, key));
    Ok(())
}
