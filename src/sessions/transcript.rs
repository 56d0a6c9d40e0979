//! Stored sessions as `session list` and `session show` print them.

use std::collections::BTreeMap;
use std::fmt::Write;

use moltkeeper_actors::records::sessions::{ApiUse, Ending, PublishedWrite, Session, SessionType};
use moltkeeper_platforms::{Name, PlatformId, Ref, Time, Untrusted, span};
use serde::Serialize;

use super::recap::Activity;
use super::steps::{self, Step};
use crate::memory::browse::{Text, Texts};
use crate::memory::said_command;
use crate::render::View;
use crate::render::table::table;
use crate::writing::entry::OutboxEntry;
use crate::writing::entry_text;

const SUMMARY_CHARS: usize = 2_000;

/// One session with its words.
pub(super) struct Detail {
    pub(super) session: Session,
    pub(super) texts: Texts,
    pub(super) steps: Vec<Step>,
    /// Its writes that still wait, or ended without being published.
    pub(super) unpublished: Vec<OutboxEntry>,
}

/// A session as `--json` prints it.
#[derive(Serialize)]
pub(super) struct SessionReport<'a> {
    number: u64,
    #[serde(rename = "type")]
    kind: Option<SessionType>,
    started_at: Time,
    ended_at: Option<Time>,
    outcome: Option<Ending>,
    exit_code: Option<u8>,
    summary: Option<&'a str>,
    calls: u64,
    failed_calls: u64,
    /// The size of the results that it was shown.
    shown_bytes: u64,
    platforms: BTreeMap<&'a PlatformId, PlatformUse>,
    published: &'a [PublishedWrite],
    threads: &'a [Ref],
    #[serde(serialize_with = "crate::render::words::names")]
    people: &'a [Name],
    skips: &'a BTreeMap<PlatformId, String>,
    /// What it was told and what it said, in order. Only `session show` has these.
    #[serde(skip_serializing_if = "Option::is_none")]
    texts: Option<&'a [Text]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unpublished: Option<&'a [OutboxEntry]>,
    #[serde(skip_serializing_if = "<[Step]>::is_empty")]
    steps: &'a [Step],
}

#[derive(Serialize)]
struct PlatformUse {
    /// Whether the session did more there than look at the inbox.
    visited: bool,
    #[serde(flatten)]
    api: ApiUse,
}

impl<'a> SessionReport<'a> {
    pub(super) fn of(session: &'a Session) -> Self {
        let platforms = session.api.iter().filter(|(_, api)| api.requests > 0);
        let platforms =
            platforms.map(|(id, api)| (id, PlatformUse { visited: session.visited.contains(id), api: *api }));
        Self {
            number: session.number,
            kind: session.kind,
            started_at: session.started_at,
            ended_at: session.ended_at,
            outcome: session.ending,
            exit_code: session.exit_code,
            summary: session.summary.as_deref(),
            calls: session.calls,
            failed_calls: session.failed_calls,
            shown_bytes: session.shown_bytes,
            platforms: platforms.collect(),
            published: &session.published,
            threads: &session.threads,
            people: &session.people,
            skips: &session.skips,
            texts: None,
            unpublished: None,
            steps: &[],
        }
    }

    pub(super) fn in_detail(Detail { session, texts, steps, unpublished }: &'a Detail) -> Self {
        Self { texts: Some(&texts.items), unpublished: Some(unpublished), steps, ..Self::of(session) }
    }
}

fn outcome(session: &Session) -> String {
    match (session.ending, session.exit_code) {
        (None, _) => "open".into(),
        (Some(Ending::CutOff), _) => "cut off".into(),
        (Some(Ending::Error), Some(code)) => format!("error (exit {code})"),
        (Some(ending), _) => ending.to_string(),
    }
}

fn length(session: &Session, now: Time) -> String {
    span(session.started_at, session.ended_at.unwrap_or(now))
}

pub(super) fn list(sessions: &[Session], view: &View) -> String {
    if sessions.is_empty() {
        return "No sessions.".into();
    }
    let rows = sessions.iter().map(|session| {
        vec![
            session.number.to_string(),
            session.kind.map_or("-".into(), |kind| kind.to_string()),
            view.zone().stamp(session.started_at),
            length(session, view.now()),
            outcome(session),
            session.calls.to_string(),
            Activity::of(session).to_string(),
        ]
    });
    table(&["session", "type", "started", "took", "outcome", "calls", "trace"], rows)
}

pub(super) fn show(Detail { session, texts, steps, unpublished }: &Detail, view: &View) -> String {
    let mut text = format!(
        "Session {}{}: {}. Started {}, {}; calls: {}, failed: {}; shown {} bytes.\nTrace: {}.",
        session.number,
        session.kind.map(|kind| format!(" ({kind})")).unwrap_or_default(),
        outcome(session),
        view.zone().stamp(session.started_at),
        length(session, view.now()),
        session.calls,
        session.failed_calls,
        session.shown_bytes,
        Activity::of(session)
    );
    if let Some(summary) = &session.summary {
        let _ = write!(text, "\nSummary: {}", Untrusted::new(summary).line(SUMMARY_CHARS));
    }
    let platforms =
        SessionReport::of(session).platforms.into_iter().map(|(id, PlatformUse { visited, api })| {
            let how = if visited { "visited" } else { "only checked" };
            format!("{id}: {how}; requests: {}, failed: {}", api.requests, api.errors)
        });
    let published = session.published.iter().map(|write| format!("{}: {}", write.platform, write.line));
    let unpublished = unpublished.iter().map(|entry| entry_text::line(entry, usize::MAX, view));
    let parts: [(&str, Vec<String>); 6] = [
        ("Platforms", platforms.collect()),
        ("Published", published.collect()),
        ("Not published", unpublished.collect()),
        ("Threads", session.threads.iter().map(Ref::to_string).collect()),
        ("People", session.people.iter().map(Name::to_string).collect()),
        ("Skipped", session.skips.iter().map(|(id, cause)| format!("{id}: {cause}")).collect()),
    ];
    for (title, lines) in parts.iter().filter(|(_, lines)| !lines.is_empty()) {
        let _ = write!(text, "\n{title}:\n  {}", lines.join("\n  "));
    }
    if !texts.items.is_empty() {
        let _ = write!(text, "\n\n{}", said_command::paragraphs(texts, view.zone()));
    }
    if !steps.is_empty() {
        let _ = write!(text, "\n\n{}", steps::text(steps));
    }
    text
}
