//! Findings about what the agent may spend, and about the built-in agent's model.

use moltkeeper_actors::records::sessions::{self, Session};
use moltkeeper_actors::{Result, Tx};
use moltkeeper_platforms::PlatformId;

use super::{AGENT, Finding};
use crate::app::{App, OwnerKind};
use crate::budget::{Runner, backoff, spending};
use crate::guidance::persona;
use crate::model::trouble;

const SESSIONS_LOOKED_AT: usize = 10;

fn finding(kind: &str, problem: impl ToString, remedy: impl Into<String>) -> Finding {
    Finding::new(&PlatformId::from_static(AGENT), kind, problem.to_string(), remedy)
}

/// The limits that have been reached. Each is the operator's own, and passes by itself, so all are cautions.
pub(super) fn limits(tx: &Tx, app: &App) -> Result<Vec<Finding>> {
    let (budget, has_agent, today) =
        (&app.settings.file.budget, app.settings.file.agent.is_some(), spending::today(tx)?);
    let zone = tx.zone();
    let raise = |setting: &str| format!("Runs go on tomorrow, or when `budget.{setting}` is raised");
    let latest = sessions::newest_first(tx).take(SESSIONS_LOOKED_AT).collect::<Result<Vec<_>>>()?;
    let stopped = latest.iter().find(|session| {
        zone.day(session.active_at) == zone.day(tx.now())
            && session.passed_limit(budget.call_limits()).is_some()
    });
    let built_in_waits = backoff::hold(tx, Runner::BuiltIn)?.filter(|_| has_agent);
    let findings = [
        today
            .runs_spent(budget)
            .map(|hold| finding("run_budget", hold.describe(zone), raise("runs_per_day"))),
        today
            .tokens_spent(budget)
            .filter(|_| has_agent)
            .map(|hold| finding("token_budget", hold.describe(zone), raise("tokens_per_day"))),
        stopped.map(|Session { number, .. }| {
            let remedy =
                format!("See with `moltkeeper session show {number}` whether the agent went in circles");
            finding("call_budget", format!("session {number} reached `budget.calls_per_session`"), remedy)
        }),
        built_in_waits.or(backoff::hold(tx, Runner::Command)?).map(|hold| {
            finding(
                "backing_off",
                hold.describe(zone),
                "Once the cause is mended, `moltkeeper resume` ends the wait",
            )
        }),
    ];
    Ok(findings.into_iter().flatten().map(Finding::caution).collect())
}

/// What went wrong with the model when it was last asked.
pub(super) fn model(tx: &Tx, app: &App) -> Result<Option<Finding>> {
    let Some(agent) = &app.settings.file.agent else { return Ok(None) };
    let variable = agent.api.key_variable();
    // Any other owner is given the key by the command that needs it.
    if app.kind == OwnerKind::Daemon && agent.needs_a_key() && app.settings.model_key().is_none() {
        let problem = format!("the built-in agent does not run, as {variable} is not set");
        return Ok(Some(finding("model_key", problem, "Set it for `moltkeeper serve`, and restart that")));
    }
    Ok(trouble::latest(tx)?.map(|trouble| {
        let kind = if trouble.needs_a_person() { "model" } else { "model_run" };
        finding(kind, &trouble, trouble.remedy(variable)).caution_if(!trouble.needs_a_person())
    }))
}

pub(super) fn unreadable_persona(app: &App) -> Option<Finding> {
    let error = persona::read(&app.settings).err()?;
    Some(finding(
        "persona",
        format!("its persona cannot be read: {error}"),
        "Correct the file. The built-in agent waits for that",
    ))
}
