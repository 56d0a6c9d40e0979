//! The page on which the operator gives the agent a task, and sees what came of the earlier ones.

use askama::Template;
use moltkeeper_actors::Result;
use serde::{Deserialize, Serialize};

use super::frame::{HiddenFields, Page, PageRequest};
use super::words::{Moment, Tone, sentence, visible};
use crate::guidance::tasks::{self, MAX_CHARS, Task, TaskStatus};
use crate::sessions::tell_command::what_was_done;

#[derive(Template, Serialize, Deserialize)]
#[template(path = "parts/task_row.html")]
pub(super) struct TaskRow {
    pub(super) number: u64,
    pub(super) text: String,
    pub(super) status: String,
    pub(super) tone: Tone,
    pub(super) is_open: bool,
    pub(super) given: Moment,
    /// Set while its time has not come.
    pub(super) due: Option<Moment>,
    /// The session that finished it, and our sentence on what that session did.
    pub(super) outcome: Option<(u64, String)>,
    /// What the agent said of it.
    pub(super) summary: Option<String>,
}

impl TaskRow {
    /// Every task that is kept: the open ones, and then the others, each newest first.
    pub(super) async fn all(request: &PageRequest) -> Result<Vec<Self>> {
        let mut all = tasks::listing(&request.ctx.state).await?;
        all.sort_by_key(|task| task.status.is_open());
        Ok(all.into_iter().rev().map(|task| Self::of(request, task)).collect())
    }

    fn of(request: &PageRequest, task: Task) -> Self {
        let Task { number, text, status, created_at, due_at, outcome, .. } = task;
        let zone = request.zone();
        Self {
            number,
            text,
            status: status.label().into(),
            tone: match status {
                TaskStatus::Done => Tone::Good,
                TaskStatus::LeftUndone => Tone::Bad,
                TaskStatus::Open => Tone::Warn,
                TaskStatus::Scheduled | TaskStatus::Withdrawn => Tone::Idle,
            },
            is_open: status.is_open(),
            given: request.moment(created_at),
            due: (status == TaskStatus::Scheduled).then(|| request.moment(due_at)),
            outcome: outcome.as_ref().map(|done| (done.session, sentence(&what_was_done(done, zone), zone))),
            summary: outcome.and_then(|done| done.summary).map(|summary| visible(summary.raw())),
        }
    }
}

#[derive(Template, Serialize, Deserialize)]
#[template(path = "tasks.html")]
pub(super) struct TasksPage {
    hidden_fields: HiddenFields,
    tasks: Vec<TaskRow>,
    zone: String,
    /// The values of the form's fields.
    text: String,
    at: String,
}

impl Page for TasksPage {
    fn place(&self) -> (&str, &str) {
        ("Tasks", "Tasks")
    }

    fn fields(&self) -> Vec<String> {
        vec!["text".into(), "at".into()]
    }
}

pub(super) async fn page(request: PageRequest) -> Result<TasksPage> {
    Ok(TasksPage {
        tasks: TaskRow::all(&request).await?,
        zone: request.zone().to_string(),
        text: request.typed("text").unwrap_or_default(),
        at: request.typed("at").unwrap_or_default(),
        hidden_fields: request.hidden_fields,
    })
}
