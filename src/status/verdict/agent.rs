//! Findings about the agent itself: its sessions fail or are empty, it has gone silent or is paused, it
//! waits for the operator, or it leaves a task undone.

use chrono::TimeDelta;
use moltkeeper_actors::records::sessions::{Ending, Session, SessionType};
use moltkeeper_actors::records::{pause, pulse};
use moltkeeper_actors::{Mode, Result, Tx};
use moltkeeper_platforms::Time;

use super::{AGENT, Finding, PAUSED, QUESTION, TASK_UNDONE};
use crate::guidance::tasks::{self, TaskStatus};
use crate::render::words::{counted, length, listed};
use crate::{guidance, knowledge};

const FAILED_SESSIONS: usize = 3;
const EMPTY_RUNS: usize = 2;
/// The agent counts as silent after this many times its usual gap between sessions, but never sooner than
/// `SHORTEST_SILENCE`.
const USUAL_GAPS: i32 = 4;
const SHORTEST_SILENCE: TimeDelta = TimeDelta::hours(2);
const QUESTION_CHARS: usize = 200;

/// `latest` holds the latest sessions, newest first.
pub(super) fn findings(tx: &Tx, latest: &[Session], mode: Mode, is_paused: bool) -> Result<Vec<Finding>> {
    let pauses = pause::current(tx)?;
    let mut findings = Vec::from_iter(failing(latest));
    findings.extend(empty_runs(latest));
    if !is_paused {
        findings.extend(silence(tx, latest, pauses.resumed_at)?);
    }
    if let Some(pause) = pauses.all {
        let paused =
            Finding::about(AGENT, PAUSED, format!("all writing is {pause}"), "`moltkeeper resume` ends that");
        findings.push(paused.since(pause.since).caution());
    }
    let questions = guidance::open_questions(tx)?;
    if let Some(last) = questions.last() {
        let (count, words) = (counted(questions.len(), "question"), last.text.line(QUESTION_CHARS));
        let which = if questions.len() > 1 { ", the latest" } else { "" };
        let problem = format!("it has {count} for the operator{which}: {words}");
        let number = last.number;
        let remedy = format!(
            "Answer with `moltkeeper note answer {number} TEXT`, or `moltkeeper note remove {number}`"
        );
        findings.push(Finding::about(AGENT, QUESTION, problem, remedy).renewed_at(last.created_at));
    }
    findings.extend(undone_tasks(tx)?);
    let patterns = if mode == Mode::Approve { knowledge::store::private_count(tx)? } else { 0 };
    if patterns > 0 {
        let problem = format!("patterns waiting for approval: {patterns}");
        let remedy = "`moltkeeper knowledge` shows the patterns";
        findings.push(Finding::about(AGENT, "held_patterns", problem, remedy));
    }
    Ok(findings)
}

fn undone_tasks(tx: &Tx) -> Result<Option<Finding>> {
    let mut undone = tasks::due(tx)?;
    undone.retain(|task| task.status == TaskStatus::LeftUndone);
    let Some(last) = undone.last() else { return Ok(None) };
    let which = if undone.len() == 1 { "task" } else { "tasks" };
    let numbers = listed(undone.iter().map(|task| task.number.to_string()));
    let problem = format!("it keeps leaving {which} {numbers} undone, so that starts no more sessions");
    let remedy = format!(
        "`moltkeeper tell` lists the tasks. Give the same task again for new tries, or run `moltkeeper tell --withdraw {}`",
        last.number
    );
    Ok(Some(Finding::about(AGENT, TASK_UNDONE, problem, remedy).renewed_at(last.due_at)))
}

/// Whether the runs keep failing.
fn failing(latest: &[Session]) -> Option<Finding> {
    let endings = latest.iter().filter_map(|session| session.ending);
    let failures = endings.take_while(|ending| ending.is_failure()).count();
    let problem = format!("the last {failures} sessions failed");
    let remedy = match latest.iter().find(|session| session.ending.is_some())?.is_internal {
        true => "`moltkeeper session show` says why",
        false => "Look at the log of the command that runs the agent",
    };
    (failures >= FAILED_SESSIONS).then(|| Finding::about(AGENT, "failing_sessions", problem, remedy))
}

/// Whether the command of the engage runs succeeds without using moltkeeper at all.
fn empty_runs(latest: &[Session]) -> Option<Finding> {
    let is_engage = |session: &Session| session.kind.is_none_or(|kind| kind == SessionType::ENGAGE);
    // Calls in any engage session count, because a client that uses HTTP or does not descend from the run has
    // a session of its own.
    let calls = latest.iter().filter(|session| session.calls > 0 && is_engage(session));
    let last_call = calls.map(|session| session.active_at).max();
    let runs = latest.iter().filter(|run| run.is_run() && is_engage(run) && Some(run.started_at) > last_call);
    let empty = runs.filter(|run| run.ending == Some(Ending::Success)).count();
    let problem = match empty {
        0 => return None,
        1 => "its last E run exited with 0 and made no tool call".into(),
        _ => format!("its last {empty} E runs exited with 0 and made no tool call"),
    };
    let remedy = "See that the agent's command starts moltkeeper as an MCP server and allows its tools, which in \
                  Claude Code takes `--allowedTools mcp__moltkeeper`. A server that the command does not start itself \
                  needs `--join`";
    Some(Finding::about(AGENT, "empty_sessions", problem, remedy).caution_if(empty < EMPTY_RUNS))
}

fn silence(tx: &Tx, latest: &[Session], resumed_at: Option<Time>) -> Result<Option<Finding>> {
    let pulse = pulse::current(tx)?;
    let last_call = latest.iter().map(|session| session.ended_at.unwrap_or(session.active_at)).max();
    let last_sign = pulse.last.max(last_call.filter(|at| *at <= tx.now())).max(resumed_at);
    let Some((last_sign, usual)) = last_sign.zip(pulse.usual_gap()) else { return Ok(None) };
    let silent_for = tx.now() - last_sign;
    let (silence, usual_gap) = (length(silent_for), length(usual));
    let problem = format!("it has been silent for {silence}, and is usually back within {usual_gap}");
    let remedy =
        "Look at the timer or cron job that starts the agent. If it is meant to rest, run `moltkeeper pause`";
    let is_silent = silent_for > SHORTEST_SILENCE.max(usual * USUAL_GAPS);
    Ok(is_silent.then(|| Finding::about(AGENT, "silent", problem, remedy).since(last_sign)))
}
