//! The page of the operator's notes and the agent's questions.

use askama::Template;
use moltkeeper_actors::Result;
use serde::{Deserialize, Serialize};

use super::frame::{HiddenFields, Page, PageRequest};
use super::words::{Moment, visible};
use crate::guidance::{self, Listing, MAX_CHARS, Note, Question};

#[derive(Template, Serialize, Deserialize)]
#[template(path = "notes.html")]
pub(super) struct NotesPage {
    hidden_fields: HiddenFields,
    questions: Vec<QuestionRow>,
    answered: Vec<QuestionRow>,
    notes: Vec<NoteRow>,
    new_note: String,
}

#[derive(Serialize, Deserialize)]
struct QuestionRow {
    number: u64,
    text: String,
    at: Moment,
    session: u64,
    field: String,
    /// The answer that was given, or else what has been typed of one.
    answer: String,
}

#[derive(Serialize, Deserialize)]
struct NoteRow {
    number: u64,
    text: String,
    at: Moment,
}

impl Page for NotesPage {
    fn place(&self) -> (&str, &str) {
        ("Notes", "Notes")
    }

    fn fields(&self) -> Vec<String> {
        self.questions.iter().map(|question| question.field.clone()).chain(["text".into()]).collect()
    }
}

/// The name of the field for the answer to the question `number`.
pub(super) fn answer_field(number: u64) -> String {
    format!("answer-{number}")
}

pub(super) async fn page(request: PageRequest) -> Result<NotesPage> {
    let Listing { notes, questions, answered } = guidance::listing(&request.ctx.state).await?;
    let question = |Question { number, text, session, created_at, answer, .. }| {
        let field = answer_field(number);
        let answer = answer.or(request.typed(&field)).unwrap_or_default();
        let at = request.moment(created_at);
        QuestionRow { number, text: visible(text.raw()), at, session, field, answer }
    };
    let note = |Note { number, text, created_at }| NoteRow { number, text, at: request.moment(created_at) };
    Ok(NotesPage {
        questions: questions.into_iter().map(question).collect(),
        answered: answered.into_iter().map(question).collect(),
        notes: notes.into_iter().map(note).collect(),
        new_note: request.typed("text").unwrap_or_default(),
        hidden_fields: request.hidden_fields,
    })
}
