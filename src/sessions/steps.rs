//! The record of a built-in agent's session: what its model said, its calls and their results.

use std::fmt::Write;
use std::time::Duration;

use indicatif::HumanCount;
use moltkeeper_actors::journal::Change;
use moltkeeper_actors::records::clock;
use moltkeeper_actors::{DAY, Erasure, Feature, Features, Result, Table, Tx};
use moltkeeper_platforms::{Name, Time, Untrusted};
use serde::{Deserialize, Serialize};

use crate::app::WithApp;

/// By session and in order, each with its time. Results hold private messages, so backups leave the table out.
const STEPS: Table<(u64, u64), (Time, Step)> = Table::incidental("secret.session.step");
/// The counter of how often someone has been forgotten.
const ERASURES: &str = "session.step.erasures";
const KEPT: Duration = Duration::from_secs(14 * DAY.as_secs());
const PRUNED_AT_ONCE: usize = 200;
const SHOWN_CHARS: usize = 10_000;

/// The texts are stored without credentials or invisible characters.
#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Step {
    /// The model answered a request. Nobody but the operator sees what it `said`.
    Answer {
        tokens: u64,
        said: String,
    },
    Call {
        tool: String,
        arguments: String,
        result: String,
        is_error: bool,
    },
    /// The session ended early.
    Stop {
        why: String,
    },
    /// A call whose words `forget` has erased.
    ErasedCall {
        tool: String,
    },
}

pub(crate) struct Steps;

impl Feature for Steps {
    /// Erases the words of every step, because a result or the model can quote a person without naming them.
    fn forget(&self, tx: &mut Tx, _: &mut Erasure) -> Result<()> {
        for (key, (at, step)) in tx.all(&STEPS)? {
            match step {
                Step::Answer { tokens, .. } => {
                    tx.put(&STEPS, &key, &(at, Step::Answer { tokens, said: String::new() }))?
                }
                Step::Call { tool, .. } => tx.put(&STEPS, &key, &(at, Step::ErasedCall { tool }))?,
                Step::Stop { .. } => tx.remove(&STEPS, &key),
                Step::ErasedCall { .. } => {}
            }
        }
        tx.next_number(ERASURES).map(drop)
    }

    fn record(&self, tx: &mut Tx, features: &Features, change: Change) -> Result<()> {
        if !matches!(change, Change::Upkeep) {
            return Ok(());
        }
        let kept = features.app().settings.file.history.keep.map_or(KEPT, |keep| keep.min(KEPT));
        let timeline = clock::timeline(tx)?;
        let old =
            tx.scan(&STEPS, &()).leading(PRUNED_AT_ONCE, |_, (at, _)| timeline.has_passed(*at, kept))?;
        old.iter().for_each(|(key, _)| tx.remove(&STEPS, key));
        Ok(())
    }
}

pub(crate) fn add(tx: &mut Tx, session: u64, step: Step) -> Result<()> {
    let number = tx.scan_back(&STEPS, &session).first()?.map_or(0, |((_, last), _)| last + 1);
    tx.put(&STEPS, &(session, number), &(tx.now(), step))
}

/// A number that changes whenever someone is forgotten.
pub(crate) fn erasures(tx: &Tx) -> Result<u64> {
    tx.counter(ERASURES)
}

pub(crate) fn of_session(tx: &Tx, session: u64) -> Result<Vec<Step>> {
    tx.scan(&STEPS, &session).map(|row| Ok(row?.1.1)).collect()
}

/// How many requests the model answered, and their tokens.
pub(crate) fn totals(steps: &[Step]) -> (usize, u64) {
    steps.iter().fold((0, 0), |(requests, all), step| match step {
        Step::Answer { tokens, .. } => (requests + 1, all.saturating_add(*tokens)),
        _ => (requests, all),
    })
}

/// The steps for a person to read.
pub(crate) fn text(steps: &[Step]) -> String {
    let (requests, tokens) = totals(steps);
    let mut text = format!("The built-in agent; requests: {requests}, tokens: {}.", HumanCount(tokens));
    let marked = |words: &str| Untrusted::new(words).line(SHOWN_CHARS);
    for step in steps {
        let _ = match step {
            Step::Answer { said, .. } if said.is_empty() => Ok(()),
            Step::Answer { said, .. } => write!(text, "\nIt said, unpublished: {}", marked(said)),
            Step::Call { tool, arguments, result, .. } => {
                let arguments =
                    if arguments == "{}" { String::new() } else { format!(" {}", marked(arguments)) };
                write!(text, "\n> {}{arguments}\n  {}", Name::new(tool), result.replace('\n', "\n  "))
            }
            Step::ErasedCall { tool } => write!(text, "\n> {} (erased by `forget`)", Name::new(tool)),
            Step::Stop { why } => write!(text, "\nIt stopped: {why}."),
        };
    }
    text
}
