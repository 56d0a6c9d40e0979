//! Tasks: single things that the operator asks of the agent.
//!
//! Only the operator's command makes one, so briefings show it without the markers that surround untrusted text. A
//! task stays open until the agent marks it done or the operator withdraws it. It is a reason for a session until the
//! agent has had a few chances at it.

use moltkeeper_actors::records::sessions::{self, Ending};
use moltkeeper_actors::{Failure, Result, State, Table, Tx};
use moltkeeper_platforms::{Time, Untrusted};
use serde::{Deserialize, Serialize};

use crate::render::words;

/// The name puts it in the sent log too, so that a restore neither loses a task nor reopens a finished one.
const TASKS: Table<u64, Record> = Table::new("restraint.task");
const CHANCES: Table<u64, Chances> = Table::new("operator.task_chances");
/// Tasks and follow-ups are numbered together, because the agent finishes both by their numbers in one list.
const COUNTER: &str = "follow_up";

pub(crate) const MAX_CHARS: usize = 2_000;
const MAX_OPEN: usize = 20;
const ENDED_KEPT: usize = 50;
/// A briefing shows tasks up to this length in all, and the others wait for a later session.
const CHARS_SHOWN: usize = 2_500;
/// A task starts no more sessions once this many have ended well without finishing it.
const GOOD_SESSIONS: usize = 3;
/// The same for sessions however they ended, since the task itself may be what makes them fail.
const ALL_SESSIONS: usize = 8;

#[derive(Serialize, Deserialize)]
struct Record {
    text: String,
    created_at: Time,
    due_at: Time,
    outcome: Option<Outcome>,
    is_withdrawn: bool,
}

/// The numbers of the sessions that could have finished an open task.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Chances {
    /// The E runs that began while it was due. They count even if the agent never asks for its briefing.
    runs: Vec<u64>,
    /// The same in a mode that sends nothing.
    dry_runs: Vec<u64>,
    /// The sessions that were shown it and could write, in a run or not.
    briefed: Vec<u64>,
}

/// A task as results show it. Its JSON fields are public, and have to stay compatible.
#[derive(Clone, Serialize)]
pub(crate) struct Task {
    pub(crate) number: u64,
    /// The operator's words, on one line.
    pub(crate) text: String,
    pub(crate) status: TaskStatus,
    pub(crate) created_at: Time,
    pub(crate) due_at: Time,
    /// Whether a session that could write has been shown it while it is open.
    pub(crate) was_shown: bool,
    /// Set once it is done.
    pub(crate) outcome: Option<Outcome>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TaskStatus {
    /// Its time has not come, and the agent knows nothing of it.
    Scheduled,
    Open,
    /// The agent has had its chances. Briefings still show it, but it starts no session.
    LeftUndone,
    Done,
    Withdrawn,
}

/// How the agent finished a task.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub(crate) session: u64,
    pub(crate) at: Time,
    /// What the agent said of it. It is untrusted, because the agent may have copied it from anyone.
    #[serde(serialize_with = "words::plain_option")]
    pub(crate) summary: Option<Untrusted>,
    /// How many writes that session had published, whatever the agent says.
    pub(crate) published: usize,
    /// How many of its writes were still in the outbox.
    pub(crate) waiting: usize,
}

impl TaskStatus {
    /// Whether the task is neither done nor withdrawn.
    pub(crate) fn is_open(self) -> bool {
        !matches!(self, Self::Done | Self::Withdrawn)
    }

    fn is_due(self) -> bool {
        matches!(self, Self::Open | Self::LeftUndone)
    }

    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Scheduled => "scheduled",
            Self::Open => "open",
            Self::LeftUndone => "left undone",
            Self::Done => "done",
            Self::Withdrawn => "withdrawn",
        }
    }
}

impl Task {
    fn of(tx: &Tx, number: u64, record: Record) -> Result<Self> {
        let Record { text, created_at, due_at, outcome, is_withdrawn } = record;
        let Chances { runs, briefed, .. } = tx.get_or_default(&CHANCES, &number)?;
        let status = if is_withdrawn {
            TaskStatus::Withdrawn
        } else if outcome.is_some() {
            TaskStatus::Done
        // A task for at once is due even if the clock has been set back since.
        } else if due_at > created_at && due_at > tx.now() {
            TaskStatus::Scheduled
        } else if are_used_up(tx, &runs, GOOD_SESSIONS)? || are_used_up(tx, &briefed, GOOD_SESSIONS)? {
            TaskStatus::LeftUndone
        } else {
            TaskStatus::Open
        };
        Ok(Self { number, text, status, created_at, due_at, was_shown: !briefed.is_empty(), outcome })
    }
}

/// Whether `enough` of the sessions `numbers` have ended well, or too many have ended in any way.
fn are_used_up(tx: &Tx, numbers: &[u64], enough: usize) -> Result<bool> {
    let mut endings = Vec::new();
    for &number in numbers {
        // A session that is no longer kept has long ended.
        endings.extend(sessions::get(tx, number)?.map_or(Some(Ending::Success), |session| session.ending));
    }
    let good = endings.iter().filter(|ending| **ending == Ending::Success).count();
    Ok(good >= enough || endings.len() >= ALL_SESSIONS)
}

/// Every open task and the latest that have ended, oldest first.
pub(crate) fn all(tx: &Tx) -> Result<Vec<Task>> {
    tx.scan(&TASKS, &()).map(|row| row.and_then(|(number, record)| Task::of(tx, number, record))).collect()
}

/// [`all`], for an interface.
pub(crate) async fn listing(state: &State) -> Result<Vec<Task>> {
    state.read(all).await
}

/// The next number for a task or a follow-up. After a restore the sent log can bring back tasks with numbers above
/// the counter, so the counter is first raised past them.
pub(crate) fn next_number(tx: &mut Tx) -> Result<u64> {
    let latest = tx.scan_back(&TASKS, &()).first()?.map_or(0, |(number, _)| number);
    tx.raise_counter(COUNTER, latest)?;
    tx.next_number(COUNTER)
}

/// Stores a task for `at`, or for now, and returns it with whether it is new. If the same task is open, as when a
/// script is run twice, that one is returned, and gets its chances anew if it was left undone.
pub(crate) fn add(tx: &mut Tx, text: String, at: Option<Time>) -> Result<(Task, bool)> {
    let (now, mut open) = (tx.now(), all(tx)?);
    open.retain(|task| task.status.is_open());
    let has_same_time = |task: &Task| at.map_or(task.status.is_due(), |at| at == task.due_at);
    if let Some(mut same) = open.iter().find(|task| task.text == text && has_same_time(task)).cloned() {
        if same.status == TaskStatus::LeftUndone {
            tx.remove(&CHANCES, &same.number);
            (same.status, same.was_shown) = (TaskStatus::Open, false);
        }
        return Ok((same, false));
    }
    if open.len() >= MAX_OPEN {
        return Err(Failure::limit(format!("{MAX_OPEN} tasks are open already; withdraw one first")));
    }
    let number = next_number(tx)?;
    let record =
        Record { text, created_at: now, due_at: at.unwrap_or(now), outcome: None, is_withdrawn: false };
    tx.put(&TASKS, &number, &record)?;
    Ok((Task::of(tx, number, record)?, true))
}

/// Ends the open task `number` undone.
pub(crate) fn withdraw(tx: &mut Tx, number: u64) -> Result<Task> {
    let record =
        tx.get(&TASKS, &number)?.ok_or_else(|| Failure::not_found(format!("there is no task {number}")))?;
    if record.outcome.is_some() {
        return Err(Failure::not_allowed(format!("task {number} is done already")));
    }
    end(tx, number, Record { is_withdrawn: true, ..record })
}

/// The tasks whose time has come and that have not ended, oldest first.
pub(crate) fn due(tx: &Tx) -> Result<Vec<Task>> {
    Ok(all(tx)?.into_iter().filter(|task| task.status.is_due()).collect())
}

/// Marks the task `number` as done, and returns whether it could be. One that no briefing has shown cannot, so
/// that a mistaken number does not end a task that came during the session.
pub(crate) fn finish(tx: &mut Tx, number: u64, outcome: Outcome) -> Result<bool> {
    let was_shown = !tx.get_or_default(&CHANCES, &number)?.briefed.is_empty();
    let record = tx.get(&TASKS, &number)?.filter(|record| record.outcome.is_none() && !record.is_withdrawn);
    let Some(record) = record.filter(|_| was_shown) else { return Ok(false) };
    end(tx, number, Record { outcome: Some(outcome), ..record }).map(|_| true)
}

/// Stores a task that has ended, and removes the oldest of the others that have.
fn end(tx: &mut Tx, number: u64, record: Record) -> Result<Task> {
    let ended = all(tx)?.into_iter().rev().filter(|task| !task.status.is_open() && task.number != number);
    ended.skip(ENDED_KEPT - 1).for_each(|old| tx.remove(&TASKS, &old.number));
    tx.remove(&CHANCES, &number);
    tx.put(&TASKS, &number, &record)?;
    Task::of(tx, number, record)
}

/// The due tasks that the next briefing has room for. Those that were left undone come last, so that they do not
/// crowd out the others.
fn next_shown(tx: &Tx) -> Result<Vec<Task>> {
    let (mut due, mut chars) = (due(tx)?, 0);
    due.sort_by_key(|task| task.status == TaskStatus::LeftUndone);
    due.retain(|task| {
        chars += task.text.chars().count();
        chars <= CHARS_SHOWN
    });
    Ok(due)
}

/// The tasks for a briefing. They are recorded as shown to `writer`, the session if it can write.
pub(crate) fn show(tx: &mut Tx, writer: Option<u64>) -> Result<Vec<Task>> {
    let shown = next_shown(tx)?;
    let Some(session) = writer else { return Ok(shown) };
    for task in &shown {
        tx.update(&CHANCES, &task.number, |chances| note(&mut chances.briefed, session))?;
    }
    Ok(shown)
}

/// The numbers of the tasks that are a reason for an E run. A run that `rehearses` cannot finish one, so each task
/// starts only one such run, and keeps its chances for runs that can write.
pub(crate) fn wanting_a_run(tx: &Tx, rehearses: bool) -> Result<Vec<u64>> {
    let mut numbers = Vec::new();
    for task in next_shown(tx)?.into_iter().filter(|task| task.status == TaskStatus::Open) {
        let is_rehearsed =
            rehearses && are_used_up(tx, &tx.get_or_default(&CHANCES, &task.number)?.dry_runs, 1)?;
        numbers.extend((!is_rehearsed).then_some(task.number));
    }
    Ok(numbers)
}

/// Records that the E run `session` has begun.
pub(crate) fn note_run(tx: &mut Tx, session: u64, rehearses: bool) -> Result<()> {
    for number in wanting_a_run(tx, rehearses)? {
        tx.update(&CHANCES, &number, |chances| {
            note(if rehearses { &mut chances.dry_runs } else { &mut chances.runs }, session)
        })?;
    }
    Ok(())
}

fn note(sessions: &mut Vec<u64>, session: u64) {
    if sessions.len() < ALL_SESSIONS && !sessions.contains(&session) {
        sessions.push(session);
    }
}
