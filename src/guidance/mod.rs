//! What the operator and the agent say to each other: standing notes, and questions with their answers.
//!
//! Only the operator's commands write notes and answers, so the agent is shown them without the markers that
//! surround untrusted text. `tasks` holds single things that the operator asks for, `notices` moltkeeper's own
//! one-time messages to the agent, and `persona` reads who the agent is.

pub(crate) mod command;
pub(crate) mod notices;
pub(crate) mod persona;
pub(crate) mod tasks;

use moltkeeper_actors::records::told::{Recipient, Repeat, Told};
use moltkeeper_actors::{Failure, Result, State, Table, Tx, Vault};
use moltkeeper_platforms::{Time, Untrusted};
use serde::{Deserialize, Serialize};

use crate::render::words;

const NOTES: Table<u64, Note> = Table::new("restraint.note");
const QUESTIONS: Table<u64, Question> = Table::new("operator.question");
/// Who has been shown the answer to each question.
const ANSWERS_TOLD: Table<u64, Told> = Table::new("operator.answer_told");
/// The latest questions whose answers the agent has been told, for the operator to read again.
const SETTLED: Table<u64, Question> = Table::new("operator.settled_question");
/// The counter that numbers both notes and questions, so that `note remove` cannot confuse the two.
const COUNTER: &str = "operator.note";

/// The limit is low because every briefing shows all notes, which costs the agent tokens.
const MAX_NOTES: usize = 10;
const MAX_QUESTIONS: usize = 20;
pub(crate) const MAX_CHARS: usize = 500;

/// Standing guidance from the operator.
#[derive(Serialize, Deserialize)]
pub(crate) struct Note {
    pub(crate) number: u64,
    pub(crate) text: String,
    pub(crate) created_at: Time,
}

/// Something that the agent asked of the operator.
#[derive(Serialize, Deserialize)]
pub(crate) struct Question {
    pub(crate) number: u64,
    /// Treated as untrusted, because someone else's text may have fooled the agent into asking it.
    #[serde(serialize_with = "words::plain")]
    pub(crate) text: Untrusted,
    pub(crate) session: u64,
    pub(crate) created_at: Time,
    /// The operator's answer. Once the agent has been told it, the question is settled.
    pub(crate) answer: Option<String>,
}

pub(crate) fn notes(tx: &Tx) -> Result<Vec<Note>> {
    tx.scan(&NOTES, &()).values().collect()
}

/// Stores a note and returns its number. If a note with the same text exists, returns that one's number
/// instead.
pub(crate) fn add_note(tx: &mut Tx, text: String) -> Result<u64> {
    let notes = notes(tx)?;
    if let Some(same) = notes.iter().find(|note| note.text == text) {
        return Ok(same.number);
    }
    if notes.len() >= MAX_NOTES {
        let cause = format!(
            "there are {MAX_NOTES} notes already, and every briefing shows them all; remove one first"
        );
        return Err(Failure::limit(cause));
    }
    let number = next_number(tx)?;
    tx.put(&NOTES, &number, &Note { number, text, created_at: tx.now() }).map(|()| number)
}

/// The next free number. After a loss of the store, the sent log can restore notes with numbers above the
/// counter, so the counter is first raised past them.
fn next_number(tx: &mut Tx) -> Result<u64> {
    let latest = notes(tx)?.last().map_or(0, |note| note.number);
    tx.raise_counter(COUNTER, latest)?;
    tx.next_number(COUNTER)
}

/// Removes the note or the unanswered question `number`.
pub(crate) fn remove(tx: &mut Tx, number: u64) -> Result<()> {
    let question = tx.get(&QUESTIONS, &number)?.or(tx.get(&SETTLED, &number)?);
    if question.as_ref().is_some_and(|question| question.answer.is_some()) {
        let cause = format!("question {number} has been answered, so it was not dismissed");
        return Err(Failure::not_allowed(cause));
    }
    if tx.get(&NOTES, &number)?.is_none() && question.is_none() {
        return Err(Failure::not_found(format!("there is no note or question {number}")));
    }
    tx.remove(&NOTES, &number);
    tx.remove(&QUESTIONS, &number);
    Ok(())
}

/// Moves a question whose answer the agent has been told among the settled ones.
fn settle(tx: &mut Tx, question: &Question) -> Result<()> {
    tx.remove(&QUESTIONS, &question.number);
    tx.remove(&ANSWERS_TOLD, &question.number);
    let old = tx.scan_back(&SETTLED, &()).skip(MAX_QUESTIONS - 1).collect::<Result<Vec<_>>>()?;
    old.iter().for_each(|(number, _)| tx.remove(&SETTLED, number));
    tx.put(&SETTLED, &question.number, question)
}

fn questions(tx: &Tx) -> Result<Vec<Question>> {
    tx.scan(&QUESTIONS, &()).values().collect()
}

/// The questions without an answer, oldest first.
pub(crate) fn open_questions(tx: &Tx) -> Result<Vec<Question>> {
    Ok(questions(tx)?.into_iter().filter(|question| question.answer.is_none()).collect())
}

/// All that the operator can read again.
#[derive(Serialize)]
pub(crate) struct Listing {
    pub(crate) notes: Vec<Note>,
    /// Those without an answer.
    pub(crate) questions: Vec<Question>,
    /// The latest questions that have one, newest first.
    pub(crate) answered: Vec<Question>,
}

pub(crate) async fn listing(state: &State) -> Result<Listing> {
    state.read(read_listing).await
}

fn read_listing(tx: &Tx) -> Result<Listing> {
    let (questions, mut answered): (Vec<_>, Vec<_>) =
        questions(tx)?.into_iter().partition(|question| question.answer.is_none());
    for row in tx.scan(&SETTLED, &()) {
        answered.push(row?.1);
    }
    answered.sort_by_key(|question| std::cmp::Reverse(question.number));
    Ok(Listing { notes: notes(tx)?, questions, answered })
}

/// Keeps a question, unless it is open already. Refuses one for which there is no room.
pub(crate) fn ask(tx: &mut Tx, text: String, session: u64) -> Result<()> {
    let open = open_questions(tx)?;
    if open.iter().any(|question| question.text.reads_as(&text)) {
        return Ok(());
    }
    if open.len() >= MAX_QUESTIONS {
        let problem =
            format!("has no room: {MAX_QUESTIONS} questions are unanswered. The session is still open");
        return Err(Failure::bad_argument("for_operator", problem));
    }
    let number = next_number(tx)?;
    let question =
        Question { number, text: Untrusted::new(text), session, created_at: tx.now(), answer: None };
    tx.put(&QUESTIONS, &number, &question)
}

pub(crate) fn answer(tx: &mut Tx, number: u64, answer: String) -> Result<()> {
    if tx.get(&SETTLED, &number)?.is_some() {
        let cause = format!("the agent has already been told your answer to question {number}");
        return Err(Failure::not_allowed(cause));
    }
    let question = tx.get(&QUESTIONS, &number)?;
    let question = question.ok_or_else(|| Failure::not_found(format!("there is no question {number}")))?;
    tx.remove(&ANSWERS_TOLD, &number);
    tx.put(&QUESTIONS, &number, &Question { answer: Some(answer), ..question })
}

/// The answered questions that `recipient` has not been shown, which are then recorded as shown to it.
/// Without a recipient, returns all whose answers the agent has yet to be told, and marks none.
pub(super) fn answered(tx: &mut Tx, recipient: Option<Recipient>) -> Result<Vec<Question>> {
    let mut news = Vec::new();
    for question in questions(tx)?.into_iter().filter(|question| question.answer.is_some()) {
        let mut told = tx.get_or_default(&ANSWERS_TOLD, &question.number)?;
        match recipient {
            _ if told.is_final(tx)? => settle(tx, &question)?,
            None => news.push(question),
            Some(recipient) if told.is_news_to(tx, recipient, Repeat::IfInDoubt)? => {
                told.note(tx, recipient)?;
                tx.put(&ANSWERS_TOLD, &question.number, &told)?;
                news.push(question);
            }
            Some(_) => {}
        }
    }
    Ok(news)
}

/// The answered questions that are a reason for an E run, because the agent has not been told the answer.
pub(crate) fn untold_answers(tx: &Tx, rehearses: bool) -> Result<Vec<Question>> {
    let mut untold = Vec::new();
    for question in questions(tx)?.into_iter().filter(|question| question.answer.is_some()) {
        let is_told = tx.get_or_default(&ANSWERS_TOLD, &question.number)?.counts(tx, rehearses)?;
        untold.extend((!is_told).then_some(question));
    }
    Ok(untold)
}

/// Cleans text that the operator typed for the agent, and removes any credential. The result is one line,
/// because the agent is shown it without the markers that surround untrusted text.
pub(crate) fn typed_words(vault: &Vault, argument: &str, typed: Option<String>) -> Result<Option<String>> {
    typed_line(vault, argument, &typed.unwrap_or_default(), MAX_CHARS)
}

/// As [`typed_line`], for the words of a command's `text`, which must not be blank.
pub(crate) fn typed_text(vault: &Vault, words: &[String], max_chars: usize) -> Result<String> {
    typed_line(vault, "text", &words.join(" "), max_chars)?
        .ok_or_else(|| Failure::bad_input("no words were given, so nothing was kept"))
}

/// As [`typed_words`], for a text of up to `max_chars`.
pub(crate) fn typed_line(
    vault: &Vault,
    argument: &str,
    typed: &str,
    max_chars: usize,
) -> Result<Option<String>> {
    let cleaned = Untrusted::new(typed).cleaned();
    let line = vault.redact_for_storage(cleaned.split_whitespace().collect::<Vec<_>>().join(" "));
    match line.chars().count() {
        0 => Ok(None),
        length if length <= max_chars => Ok(Some(line)),
        length => {
            Err(Failure::bad_argument(argument, format!("has {length} characters, and may have {max_chars}")))
        }
    }
}
