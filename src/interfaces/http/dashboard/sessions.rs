//! The pages of the sessions: their list, and one with its words in order.

use askama::Template;
use axum::extract::{Path, Query};
use axum::response::Response;
use moltkeeper_actors::records::sessions::{self, Ending, KEPT_DAYS, Session};
use moltkeeper_actors::{Failure, FailureKind, Result};
use serde::{Deserialize, Serialize};

use super::chart::{Chart, Column};
use super::frame::{Operator, Page, PageRequest};
use super::texts::{PAGE_LENGTH, TextRow};
use super::words::{Moment, Tone, sentence, visible};
use crate::interfaces::http::refusal::Refusal;
use crate::memory::browse::{self, Filter, Side};
use crate::people::WithBlocklist;
use crate::render::words::{counted, length};
use crate::status::report_command::size;

/// A session's page holds this many texts, which is all that nearly any session has.
const TEXTS_PER_PAGE: usize = 100;

#[derive(Serialize, Deserialize)]
pub(super) struct SessionRow {
    pub(super) number: u64,
    pub(super) state: String,
    pub(super) tone: Tone,
    pub(super) at: Moment,
    pub(super) figures: String,
    pub(super) summary: Option<String>,
}

impl SessionRow {
    pub(super) fn of(request: &PageRequest, session: &Session) -> Self {
        let (state, tone) = match session.ending {
            None => ("open", Tone::Idle),
            Some(Ending::Success) if session.calls == 0 => ("made no call", Tone::Idle),
            Some(Ending::Success) => ("finished", Tone::Good),
            Some(Ending::CutOff) => ("cut off", Tone::Warn),
            Some(Ending::Interrupted) => ("interrupted", Tone::Warn),
            Some(Ending::Error) => ("failed", Tone::Bad),
            Some(Ending::Timeout) => ("timed out", Tone::Bad),
            Some(Ending::Crashed) => ("crashed", Tone::Bad),
        };
        let figures = [
            session.kind.map(|kind| format!("type {kind}")),
            Some(counted(session.calls, "call")),
            Some(format!("{} published", session.published.len())),
            Some(format!("read {}", size(session.shown_bytes))),
            session.ended_at.map(|end| format!("took {}", length(end - session.started_at))),
        ];
        Self {
            number: session.number,
            state: state.into(),
            tone,
            at: request.moment(session.started_at),
            figures: figures.into_iter().flatten().collect::<Vec<_>>().join(" · "),
            summary: session.summary.as_deref().map(visible),
        }
    }
}

/// The calls of `sessions`, which come newest first.
pub(super) fn chart(sessions: &[Session]) -> Chart {
    let columns = sessions.iter().rev().map(|session| {
        let published = session.published.len() as u64;
        let other = session.calls.saturating_sub(session.failed_calls).saturating_sub(published);
        let (label, link) = (session.number.to_string(), format!("/dashboard/sessions/{}", session.number));
        Column { label, link, values: [other, published, session.failed_calls] }
    });
    let series = [("other", "other calls"), ("published", "published"), ("failed", "failed")];
    Chart::of(series, &columns.collect::<Vec<_>>())
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Choice {
    /// The number of the session or text that the page follows.
    after: Option<u64>,
}

#[derive(Template, Serialize, Deserialize)]
#[template(path = "sessions.html")]
struct SessionsPage {
    rows: Vec<SessionRow>,
    newest: Option<String>,
    older: Option<String>,
}

impl Page for SessionsPage {
    fn place(&self) -> (&str, &str) {
        ("Sessions", "Sessions")
    }
}

pub(super) async fn list(
    operator: Operator,
    Query(Choice { after }): Query<Choice>,
) -> Result<Response, Refusal> {
    let shown = operator.show(move |request| async move {
        let read = request.ctx.state.read(move |tx| {
            let Some(oldest) = sessions::oldest_number(tx)? else {
                return Ok(Vec::new());
            };
            let end = after.unwrap_or(u64::MAX).min(sessions::latest_number(tx)?.saturating_add(1));
            // An import can leave a long gap in the numbers, which only a scan crosses quickly.
            let page: Vec<_> = (oldest..end)
                .rev()
                .take(PAGE_LENGTH + 1)
                .map(|number| sessions::get(tx, number))
                .collect::<Result<_>>()?;
            if let Some(whole) = page.into_iter().collect::<Option<Vec<_>>>() {
                return Ok(whole);
            }
            let earlier =
                sessions::newest_first(tx).filter(|row| !matches!(row, Ok(session) if session.number >= end));
            earlier.take(PAGE_LENGTH + 1).collect()
        });
        let mut page = read.await?;
        let has_more = page.drain(page.len().min(PAGE_LENGTH)..).next().is_some();
        Ok(SessionsPage {
            rows: page.iter().map(|session| SessionRow::of(&request, session)).collect(),
            newest: after.map(|_| "/dashboard/sessions".into()),
            older: page
                .last()
                .filter(|_| has_more)
                .map(|last| format!("/dashboard/sessions?after={}", last.number)),
        })
    });
    shown.await
}

#[derive(Template, Serialize, Deserialize)]
#[template(path = "session.html")]
struct SessionPage {
    title: String,
    /// `None` once it is no longer kept. Its words still are.
    session: Option<SessionRow>,
    kept_days: u32,
    rows: Vec<TextRow>,
    more: Option<String>,
    /// Its votes, follows and deletions, and what turned it away.
    other_lines: Vec<String>,
    earlier: Option<u64>,
    later: Option<u64>,
}

impl Page for SessionPage {
    fn place(&self) -> (&str, &str) {
        (&self.title, "Sessions")
    }
}

pub(super) async fn show(
    operator: Operator,
    Path(number): Path<u64>,
    Query(Choice { after }): Query<Choice>,
) -> Result<Response, Refusal> {
    let shown = operator.show(move |request| async move {
        let ctx = &request.ctx;
        let (session, latest) =
            ctx.state.read(move |tx| Ok((sessions::get(tx, number)?, sessions::latest_number(tx)?))).await?;
        if !(1..=latest).contains(&number) {
            return Err(Failure::new(FailureKind::NotFound, format!("there is no session {number}")));
        }
        let filter = Filter { side: Side::Both, session: Some(number), ..Filter::default() };
        let texts =
            browse::list(&ctx.state, &ctx.platforms, ctx.blocklist(), filter, after, TEXTS_PER_PAGE).await?;
        let mut rows = TextRow::all(&request, &texts.items).await;
        rows.iter_mut().for_each(|row| row.session = None);
        Ok(SessionPage {
            title: format!("Session {number}"),
            kept_days: KEPT_DAYS,
            rows,
            more: texts.more_after.map(|after| format!("/dashboard/sessions/{number}?after={after}")),
            other_lines: session.as_ref().map(other_lines).unwrap_or_default(),
            session: session.map(|session| SessionRow::of(&request, &session)),
            earlier: (number > 1).then(|| number - 1),
            later: (number < latest).then(|| number + 1),
        })
    });
    shown.await
}

fn other_lines(session: &Session) -> Vec<String> {
    let others =
        session.published.iter().filter(|write| !write.kind.is_speech()).map(|write| write.line.clone());
    // The cause is stored with its kind in front, which says nothing more to a person.
    let skips = session.skips.iter().map(|(platform, cause)| {
        let detail = cause.split_once(&format!("{platform}: ")).map_or(cause.as_str(), |(_, detail)| detail);
        format!("turned away by {platform}: {detail}")
    });
    others.chain(skips).map(|line| sentence(&line)).collect()
}
