//! The page of the operator's notes and the agent's questions.

use askama::Template;
use moltkeeper_actors::Result;
use serde::{Deserialize, Serialize};

use super::frame::{HiddenFields, Page, PageRequest};
use super::words::{Moment, visible};
use crate::guidance::{self, MAX_CHARS};

#[derive(Template, Serialize, Deserialize)]
#[template(path = "notes.html")]
pub(super) struct NotesPage {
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

pub(super) async fn page(request: PageRequest) -> Result<NotesPage> {
    let (notes, questions) = guidance::listing(&request.ctx.state).await?;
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
}
