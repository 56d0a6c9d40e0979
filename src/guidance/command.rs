//! `moltkeeper note`.

use clap::Subcommand;
use moltkeeper_actors::{Answer, Ctx, Result};
use moltkeeper_platforms::Zone;
use serde::{Deserialize, Serialize};

use super::{Listing, MAX_CHARS, Question, typed_text};
use crate::guidance;
use crate::render::View;
use crate::render::words::counted;

pub(crate) const EXAMPLES: &str = "\
Examples:
  moltkeeper note 'Never discuss prices.'    every briefing shows it as yours
  moltkeeper note                            list the notes, and the agent's questions
  moltkeeper note answer 3 'Yes, go ahead.'
  moltkeeper note remove 1

There can be ten notes of up to 500 characters. An answer starts a session as a task does, and briefings repeat
it until an E session has ended well.";

#[derive(Debug, Clone, Subcommand, Serialize, Deserialize)]
pub(crate) enum NoteCommand {
    /// Show the notes, the questions and your latest answers (the default)
    List,
    /// Add a note, as giving only its text does
    Add {
        /// The note
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Answer a question. The next briefing passes the answer on
    Answer {
        /// The question's number
        number: u64,
        /// The answer
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Remove a note, or a question that needs no answer
    Remove {
        /// Its number
        number: u64,
    },
    /// Remove every note
    Clear,
}

#[derive(Serialize)]
#[serde(tag = "result", rename_all = "snake_case")]
enum NoteResult {
    Listing(Listing),
    Added { number: u64 },
    Answered { number: u64 },
    Removed { number: u64 },
    Cleared { count: usize },
}

pub(crate) async fn run(
    ctx: &Ctx,
    view: &View,
    command: Option<NoteCommand>,
    text: Vec<String>,
) -> Result<Answer> {
    let command =
        command.unwrap_or(if text.is_empty() { NoteCommand::List } else { NoteCommand::Add { text } });
    let vault = ctx.vault.clone();
    let done = ctx.state.write(move |tx| {
        let words = |text: Vec<String>| typed_text(&vault, &text, MAX_CHARS);
        Ok(match command {
            NoteCommand::List => NoteResult::Listing(guidance::read_listing(tx)?),
            NoteCommand::Add { text } => NoteResult::Added { number: guidance::add_note(tx, words(text)?)? },
            NoteCommand::Answer { number, text } => {
                guidance::answer(tx, number, words(text)?).map(|()| NoteResult::Answered { number })?
            }
            NoteCommand::Remove { number } => {
                guidance::remove(tx, number).map(|()| NoteResult::Removed { number })?
            }
            NoteCommand::Clear => {
                let notes = guidance::notes(tx)?;
                notes.iter().try_for_each(|note| guidance::remove(tx, note.number))?;
                NoteResult::Cleared { count: notes.len() }
            }
        })
    });
    let done = done.await?;
    view.answer(done.text(view.zone()), &done)
}

impl NoteResult {
    fn text(&self, zone: &Zone) -> String {
        match self {
            Self::Listing(Listing { notes, questions, answered }) => {
                let mut lines = Vec::from_iter(notes.is_empty().then(|| "There are no notes.".to_owned()));
                lines.extend(notes.iter().map(|note| format!("Note {}: {}", note.number, note.text)));
                for Question { number, session, created_at, text, answer } in questions.iter().chain(answered)
                {
                    let (at, text) = (zone.minute(*created_at), text.line(MAX_CHARS));
                    lines.push(format!("Question {number}, from session {session} at {at}: {text}"));
                    lines.extend(answer.as_ref().map(|answer| format!("  Your answer: {answer}")));
                }
                lines.join("\n")
            }
            Self::Added { number } => format!("Kept as note {number}. Every briefing shows it as yours."),
            Self::Answered { number } => {
                format!("Answered question {number}. The next briefing passes it on.")
            }
            Self::Removed { number } => format!("Removed number {number}."),
            Self::Cleared { count } => format!("Removed {}.", counted(*count, "note")),
        }
    }
}
