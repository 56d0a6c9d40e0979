//! The pages of the sessions: their list, and one with its words in order and the built-in agent's calls.

use askama::Template;
use indicatif::HumanCount;
use moltkeeper_actors::Result;
use moltkeeper_actors::records::sessions::{Ending, KEPT_DAYS, Session};
use moltkeeper_platforms::Zone;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::chart::{Chart, Column, Series};
use super::frame::{Page, PageRequest};
use super::rows::TextList;
use super::texts::PAGE_LENGTH;
use super::words::{Moment, Tone, sentence, unmarked, visible};
use crate::memory::browse;
use crate::memory::selection::Filter;
use crate::render::words::{counted, length};
use crate::sessions::archive;
use crate::sessions::steps::{self, Step};
use crate::status::report_command::size;

/// A session's page holds this many texts, which is all that nearly any session has.
const TEXTS_PER_PAGE: usize = 100;

#[derive(Template, Serialize, Deserialize)]
#[template(path = "parts/session_row.html")]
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
        let texts = session.published.iter().filter(|write| write.kind.is_speech()).count();
        let others = session.published.len() - texts;
        let figures = [
            session.kind.map(|kind| format!("type {kind}")),
            Some(counted(session.calls, "call")),
            Some(format!("{} published", counted(texts, "text"))),
            (others > 0).then(|| counted(others, "other write")),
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
        let values = vec![other, published, session.failed_calls];
        Column { title: format!("Session {label}"), label, link: Some(link), values }
    });
    let series = [("other", "other calls"), ("published", "published"), ("failed", "failed")];
    let series = series.map(|(class, name)| Series { class, name, link: None });
    Chart::of(&series, &columns.collect::<Vec<_>>())
}

#[derive(Deserialize)]
struct Choice {
    /// For paging: the number of the last session or text on the previous page.
    after: Option<u64>,
}

#[derive(Template, Serialize, Deserialize)]
#[template(path = "sessions.html")]
pub(super) struct SessionsPage {
    rows: Vec<SessionRow>,
    newest: Option<String>,
    older: Option<String>,
}

impl Page for SessionsPage {
    fn place(&self) -> (&str, &str) {
        ("Sessions", "Sessions")
    }
}

pub(super) async fn list(request: PageRequest) -> Result<SessionsPage> {
    let Choice { after } = request.query()?;
    let (page, has_more) = archive::page(&request.ctx, after, PAGE_LENGTH).await?;
    let continues_after = page.last().filter(|_| has_more);
    Ok(SessionsPage {
        rows: page.iter().map(|session| SessionRow::of(&request, session)).collect(),
        newest: after.map(|_| "/dashboard/sessions".into()),
        older: continues_after.map(|last| format!("/dashboard/sessions?after={}", last.number)),
    })
}

#[derive(Template, Serialize, Deserialize)]
#[template(path = "session.html")]
pub(super) struct SessionPage {
    title: String,
    /// `None` if the session's record is too old to be kept. Its texts are still shown.
    session: Option<SessionRow>,
    list: TextList,
    steps: Vec<StepRow>,
    /// The requests and tokens of those steps.
    spent: String,
    more: Option<String>,
    /// A line for each write without words, such as a vote, and for each platform that turned the session
    /// away.
    other_lines: Vec<String>,
    earlier: Option<u64>,
    later: Option<u64>,
}

/// One thing that the built-in agent did.
#[derive(Serialize, Deserialize)]
struct StepRow {
    label: String,
    has_failed: bool,
    /// A call's arguments, or what the model said.
    words: String,
    result: Option<String>,
}

impl StepRow {
    /// `None` for an answer of the model's that holds only calls.
    fn of(step: &Step, zone: &Zone) -> Option<Self> {
        let (label, words, result) = match step {
            Step::Answer { said, .. } if said.is_empty() => return None,
            Step::Answer { said, .. } => ("It said, unpublished", said.clone(), None),
            Step::Call { tool, arguments, result, .. } => {
                (tool.as_str(), fields(arguments), Some(unmarked(result)))
            }
            Step::ErasedCall { tool } => (tool.as_str(), "Erased when someone was forgotten.".into(), None),
            Step::Stop { why } => ("It stopped", sentence(why, zone), None),
        };
        let has_failed = matches!(step, Step::Call { is_error: true, .. });
        Some(Self { label: visible(label), has_failed, words: visible(&words), result })
    }
}

/// A call's arguments, one to a line. A model may have sent anything in place of a JSON object.
fn fields(arguments: &str) -> String {
    let Ok(Value::Object(fields)) = serde_json::from_str(arguments) else { return arguments.into() };
    let line = |(name, value): (String, Value)| match value {
        Value::String(text) => format!("{name}: {text}"),
        other => format!("{name}: {other}"),
    };
    Vec::from_iter(fields.into_iter().map(line)).join("\n")
}

impl Page for SessionPage {
    fn place(&self) -> (&str, &str) {
        (&self.title, "Sessions")
    }
}

pub(super) async fn one(mut request: PageRequest) -> Result<SessionPage> {
    let (number, Choice { after }) = (request.path::<u64>().await?, request.query()?);
    let (session, steps) = archive::one(&request.ctx, number).await?;
    let (requests, tokens) = steps::totals(&steps);
    let filter = Filter { joins_chains: true, ..archive::texts_of(number) };
    let texts = browse::list(&request.ctx, filter, after, TEXTS_PER_PAGE).await?;
    let mut list = TextList::of(&request, &texts.items).await;
    list.rows.iter_mut().for_each(|row| row.session = None);
    Ok(SessionPage {
        title: format!("Session {number}"),
        list,
        steps: steps.iter().filter_map(|step| StepRow::of(step, request.zone())).collect(),
        spent: format!("{} to the model, {} tokens", counted(requests, "request"), HumanCount(tokens)),
        more: texts.more_after.map(|after| format!("/dashboard/sessions/{number}?after={after}")),
        other_lines: session.as_ref().map(|session| other_lines(session, request.zone())).unwrap_or_default(),
        session: session.map(|session| SessionRow::of(&request, &session)),
        earlier: (number > 1).then(|| number - 1),
        later: (number < archive::count(&request.ctx).await?).then(|| number + 1),
    })
}

fn other_lines(session: &Session, zone: &Zone) -> Vec<String> {
    let others =
        session.published.iter().filter(|write| !write.kind.is_speech()).map(|write| write.line.clone());
    // The cause is stored with its kind in front, which says nothing more to a person.
    let skips = session.skips.iter().map(|(platform, cause)| {
        let kind = cause.split_once(": ").filter(|(kind, _)| !kind.contains(' '));
        let detail = kind.map_or(cause.as_str(), |(_, detail)| detail);
        let detail = detail.strip_prefix(&format!("{platform}: ")).unwrap_or(detail);
        format!("turned away by {platform}: {detail}")
    });
    others.chain(skips).map(|line| sentence(&line, zone)).collect()
}
