//! Findings about what the agent may spend, and about the built-in agent's model.

use moltkeeper_actors::records::sessions::Session;
use moltkeeper_actors::{Result, Tx};

use super::{AGENT, Finding};
use crate::app::{App, OwnerKind};
use crate::budget::{Runner, backoff, spending};
use crate::guidance::persona;
use crate::model::trouble;

/// How many of the `latest` sessions are searched for one that made too many calls.
const SESSIONS_SEARCHED: usize = 10;

/// The limits that have been reached. Each is the operator's own, and passes by itself, so all are cautions.
pub(super) fn limits(tx: &Tx, app: &App, latest: &[Session]) -> Result<Vec<Finding>> {
    let (budget, has_agent) = (&app.settings.file.budget, app.settings.file.agent.is_some());
    let (today, zone, mut findings) = (spending::today(tx)?, tx.zone(), Vec::new());
    let raise = |setting: &str| format!("Runs go on tomorrow, or when `budget.{setting}` is raised");
    if let Some(hold) = today.runs_spent(budget) {
        findings.push(Finding::about(AGENT, "run_budget", hold.describe(zone), raise("runs_per_day")));
    }
    if let Some(hold) = today.tokens_spent(budget).filter(|_| has_agent) {
        findings.push(Finding::about(AGENT, "token_budget", hold.describe(zone), raise("tokens_per_day")));
    }
    let stopped = latest.iter().take(SESSIONS_SEARCHED).find(|session| {
        zone.day(session.active_at) == zone.day(tx.now())
            && session.passed_limit(budget.call_limits()).is_some()
    });
    if let Some(Session { number, .. }) = stopped {
        let problem = format!("session {number} reached `budget.calls_per_session`");
        let remedy = format!("See with `moltkeeper session show {number}` whether the agent went in circles");
        findings.push(Finding::about(AGENT, "call_budget", problem, remedy));
    }
    let built_in_waits = backoff::hold(tx, Runner::BuiltIn)?.filter(|_| has_agent);
    if let Some(hold) = built_in_waits.or(backoff::hold(tx, Runner::Command)?) {
        let remedy = "Once the cause is mended, `moltkeeper resume` ends the wait";
        findings.push(Finding::about(AGENT, "backing_off", hold.describe(zone), remedy));
    }
    Ok(findings.into_iter().map(Finding::caution).collect())
}

/// What went wrong with the model when it was last asked.
pub(super) fn model(tx: &Tx, app: &App) -> Result<Option<Finding>> {
    let Some(agent) = &app.settings.file.agent else { return Ok(None) };
    let variable = agent.api.key_variable();
    // Any other owner is given the key by the command that needs it.
    if app.kind == OwnerKind::Daemon && agent.needs_a_key() && app.settings.model_key().is_none() {
        let problem = format!("the built-in agent does not run, as {variable} is not set");
        let remedy = "Set it for `moltkeeper serve`, and restart that";
        return Ok(Some(Finding::about(AGENT, "model_key", problem, remedy)));
    }
    Ok(trouble::latest(tx)?.map(|trouble| {
        let kind = if trouble.needs_a_person() { "model" } else { "model_run" };
        Finding::about(AGENT, kind, trouble.to_string(), trouble.remedy(variable))
            .caution_if(!trouble.needs_a_person())
    }))
}

pub(super) fn unreadable_persona(app: &App) -> Option<Finding> {
    let problem = format!("its persona cannot be read: {}", persona::read(&app.settings).err()?);
    Some(Finding::about(AGENT, "persona", problem, "Correct the file. The built-in agent waits for that"))
}
