//! `moltkeeper tell`: gives the agent a task and says when it will start on it, or lists or withdraws tasks.

use clap::Args;
use moltkeeper_actors::{Answer, Ctx, Failure, Mode, Result};
use moltkeeper_platforms::Zone;
use serde::{Deserialize, Serialize};

use super::rotation::{self, Impediments};
use crate::app::{OwnerKind, WithApp};
use crate::budget::Runner;
use crate::guidance::tasks::{self, MAX_CHARS, Outcome, Task, TaskStatus};
use crate::guidance::typed_text;
use crate::render::View;
use crate::render::words::counted;
use crate::support::typed_time::TypedTime;

pub(crate) const EXAMPLES: &str = "\
Examples:
  moltkeeper tell 'Announce 0.4'
  moltkeeper tell 'Ask how the upgrade went' --at 2d
  moltkeeper tell                    list the tasks, and what came of them
  moltkeeper tell --withdraw 3

A task has up to 2,000 characters, and 20 can be open. What the agent writes for one passes the usual checks and
holds. After three sessions that end well and leave it undone, or eight that end in any way, it starts no more
sessions and needs a person. Giving it again starts the count anew. A dry run cannot finish a task.";

#[derive(Debug, Clone, Default, Args, Serialize, Deserialize)]
pub(crate) struct Arguments {
    /// The task. Without it, the tasks are listed
    pub(crate) text: Vec<String>,
    /// Not before this: a date and time, or a wait such as 2h
    #[arg(long, value_name = "WHEN", requires = "text")]
    pub(crate) at: Option<TypedTime>,
    /// End this task undone
    #[arg(long, value_name = "NUMBER", conflicts_with_all = ["text", "at"])]
    pub(crate) withdraw: Option<u64>,
    /// Print JSON
    #[arg(long)]
    pub(crate) json: bool,
}

impl Arguments {
    pub(crate) fn only_lists(&self) -> bool {
        self.text.is_empty() && self.withdraw.is_none()
    }
}

#[derive(Serialize)]
#[serde(tag = "result", rename_all = "snake_case")]
enum TellResult {
    Listing { tasks: Vec<Task> },
    Added(Added),
    Withdrawn { task: Task },
}

#[derive(Serialize)]
struct Added {
    task: Task,
    /// False if the same task was open already.
    is_new: bool,
    /// Whether `serve` starts a session for it. If not, it waits for the next E slot.
    wakes: bool,
    mode: Mode,
    #[serde(flatten)]
    impediments: Impediments,
}

pub(crate) async fn run(ctx: &Ctx, view: &View, arguments: Arguments) -> Result<Answer> {
    let result = match arguments {
        Arguments { withdraw: Some(number), .. } => {
            TellResult::Withdrawn { task: ctx.state.write(move |tx| tasks::withdraw(tx, number)).await? }
        }
        Arguments { text, .. } if text.is_empty() => {
            TellResult::Listing { tasks: tasks::listing(&ctx.state).await? }
        }
        Arguments { text, at, .. } => TellResult::Added(add(ctx, &text, at).await?),
    };
    view.answer(result.text(view.zone()), &result)
}

async fn add(ctx: &Ctx, words: &[String], at: Option<TypedTime>) -> Result<Added> {
    let text = typed_text(&ctx.vault, words, MAX_CHARS)?;
    if reads_as_a_command(&text) {
        let cause = "that reads as a command, so nothing was kept. Give the task's own words; `moltkeeper tell` alone \
                     lists the tasks, and `moltkeeper tell --withdraw N` ends one";
        return Err(Failure::bad_input(cause));
    }
    let app = ctx.app();
    let at = at.map(|at| at.still_ahead("--at", ctx.state.now(), app.settings.zone())).transpose()?.flatten();
    let wakes = app.kind == OwnerKind::Daemon && app.settings.file.agent.is_some();
    // These are read first, because the task's own session may begin at once and would count as being in its way.
    let impediments =
        rotation::impediments(ctx, if wakes { Runner::BuiltIn } else { Runner::Command }, at).await?;
    let (task, is_new) = ctx.state.write(move |tx| tasks::add(tx, text, at)).await?;
    Ok(Added { task, is_new, wakes, mode: app.mode(), impediments })
}

/// Whether `text` was typed by the habit of other commands, such as `note list`, or `-` for standard input. As a task,
/// it would start paid sessions in which the agent guesses what is wanted.
fn reads_as_a_command(text: &str) -> bool {
    match Vec::from_iter(text.to_lowercase().split(' '))[..] {
        ["list" | "help" | "-"] => true,
        ["withdraw" | "remove" | "cancel", number] => number.parse::<u64>().is_ok(),
        _ => false,
    }
}

impl TellResult {
    fn text(&self, zone: &Zone) -> String {
        match self {
            Self::Listing { tasks } if tasks.is_empty() => "There are no tasks.".into(),
            Self::Listing { tasks } => {
                tasks.iter().map(|task| task_lines(task, zone)).collect::<Vec<_>>().join("\n")
            }
            Self::Added(added) => added.text(zone),
            Self::Withdrawn { task } => {
                format!("Withdrew task {}. What the agent has already written for it stays.", task.number)
            }
        }
    }
}

impl Added {
    fn text(&self, zone: &Zone) -> String {
        let Self { task, is_new, wakes, mode, impediments: Impediments { running, held, paused, blocked } } =
            self;
        let mut obstacles = Vec::from_iter(held.map(|hold| hold.describe(zone)));
        obstacles.extend(paused.as_ref().map(|pause| format!("writing is {pause}")));
        obstacles.extend(blocked.iter().map(|(platform, why)| format!("{platform} takes no writes ({why})")));
        let due = (task.status == TaskStatus::Scheduled).then(|| zone.with_weekday(task.due_at));
        let start = match (due, running) {
            (Some(due), _) if !obstacles.is_empty() => {
                format!("It is due at {due}, but may wait: {}.", obstacles.join("; "))
            }
            (None, _) if !obstacles.is_empty() => format!("It has to wait: {}.", obstacles.join("; ")),
            (Some(due), _) if *wakes => format!("A session starts for it at {due}."),
            (Some(due), _) => format!("The agent gets it in its first E session after {due}."),
            (None, Some(session)) if *wakes => {
                format!("A session starts for it once session {session} has ended.")
            }
            (None, None) if *wakes && *is_new => "A session starts for it now.".into(),
            (None, _) => "The agent gets it in its next E session.".into(),
        };
        let kept = if *is_new { "Kept as" } else { "That is open already, as" };
        let mut text = format!("{kept} task {}. {start}", task.number);
        if !mode.sends() {
            text += &format!(" The mode is {mode}, in which it stays open.");
        }
        text
    }
}

fn task_lines(Task { number, text, status, created_at, due_at, outcome, .. }: &Task, zone: &Zone) -> String {
    let when = match status {
        TaskStatus::Scheduled => format!("for {}", zone.minute(*due_at)),
        _ => format!("given {}", zone.minute(*created_at)),
    };
    let outcome = outcome.iter().map(|outcome| {
        let said = outcome.summary.as_ref().map(|summary| format!(" It said {}", summary.line(usize::MAX)));
        format!("\n  {}{}", what_was_done(outcome, zone), said.unwrap_or_default())
    });
    format!("Task {number} ({}, {when}): {text}{}", status.label(), String::from_iter(outcome))
}

/// The sentence on what the session that finished a task really did. The agent's own words are not in it.
pub(crate) fn what_was_done(outcome: &Outcome, zone: &Zone) -> String {
    let Outcome { session, at, published, waiting, .. } = outcome;
    let waiting = if *waiting > 0 { format!(" and left {waiting} in the outbox") } else { String::new() };
    let (at, published) = (zone.minute(*at), counted(*published, "write"));
    format!("Session {session} marked it done at {at}, having published {published}{waiting}.")
}
