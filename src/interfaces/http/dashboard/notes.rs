//! The page of the operator's notes and the agent's questions.

use askama::Template;
use axum::response::Response;
use serde::{Deserialize, Serialize};

use super::frame::{HiddenFields, Operator, Page};
use super::words::{Moment, visible};
use crate::guidance::{self, MAX_CHARS};
use crate::interfaces::http::refusal::Refusal;

#[derive(Template, Serialize, Deserialize)]
#[template(path = "notes.html")]
struct NotesPage {
    hidden_fields: HiddenFields,
    questions: Vec<Row>,
    notes: Vec<Row>,
    typed: String,
}

#[derive(Serialize, Deserialize)]
struct Row {
    number: u64,
    text: String,
    at: Moment,
    session: Option<u64>,
}

impl Page for NotesPage {
    fn place(&self) -> (&str, &str) {
        ("Notes", "Notes")
    }
}

pub(super) async fn show(operator: Operator) -> Result<Response, Refusal> {
    let shown = operator.show(|request| async move {
        let (notes, questions) =
            request.ctx.state.read(|tx| Ok((guidance::notes(tx)?, guidance::open_questions(tx)?))).await?;
        let row = |number, text: &str, at, session| Row {
            number,
            text: visible(text),
            at: request.moment(at),
            session,
        };
        Ok(NotesPage {
            questions: questions
                .iter()
                .map(|it| row(it.number, it.text.raw(), it.created_at, Some(it.session)))
                .collect(),
            notes: notes.iter().map(|note| row(note.number, &note.text, note.created_at, None)).collect(),
            typed: request.typed().text.unwrap_or_default(),
            hidden_fields: request.hidden_fields,
        })
    });
    shown.await
}
