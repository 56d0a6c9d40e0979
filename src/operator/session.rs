//! `moltkeeper session`: the reports, and the owner's half of `session run`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt::Write;
use std::time::Duration;

use clap::{Args, Subcommand};
use moltkeeper_actors::records::sessions::{
    ApiUse, Ending, KEPT, PublishedWrite, SESSIONS, Session, SessionType,
};
use moltkeeper_actors::{Ctx, Failure, FailureKind, Result};
use moltkeeper_platforms::{Name, PlatformId, Ref, Time, Untrusted, span, stamp};
use serde::{Deserialize, Serialize};

use super::{table, to_json};
use crate::engagement::briefing::recap;
use crate::engagement::rotation::{self, Forecast, MAX_RETRIES, Outcome, Turn};

pub(super) const EXAMPLES: &str = "\
Examples:
  moltkeeper session run -- ./agent
  moltkeeper session run --type E --timeout 5m -- claude -p 'Engage.'
  moltkeeper session next --json
  moltkeeper session show 41";

const RUN_HELP: &str = "\
The command is given SESSION_TYPE, SESSION_NUM and MOLTKEEPER_SESSION. A moltkeeper that it
starts with them joins the session, and writes to platforms only if the type is E.

The exit code is the command's; 124 after the time limit; 75 if another run holds the lock.";

const SUMMARY_CHARS: usize = 2_000;

#[derive(Debug, Clone, Subcommand, Serialize, Deserialize)]
pub(crate) enum SessionCommand {
    /// Run a command as the rotation's next session; what cron or a timer calls
    #[command(after_help = RUN_HELP)]
    Run(RunArguments),
    /// Show the type of the next session
    Next,
    /// List the latest sessions
    List {
        /// How many
        #[arg(long, default_value_t = 20)]
        limit: usize,
    },
    /// Show what one session did
    Show {
        /// Its number; the latest by default
        number: Option<u64>,
    },
    /// What `run` starts, to end the session should `run` itself die
    #[command(hide = true)]
    Watch(WatchArguments),
    #[command(skip)]
    Open { forced: Option<SessionType>, limit: Duration },
    #[command(skip)]
    Close(Outcome),
}

#[derive(Debug, Clone, Args, Serialize, Deserialize)]
pub(crate) struct RunArguments {
    /// The time limit, after which the command and all that it started get SIGTERM
    #[arg(long, default_value = "15m", value_name = "TIME", value_parser = some_time)]
    pub(crate) timeout: Duration,
    /// How long they then have until SIGKILL
    #[arg(long, default_value = "10s", value_name = "TIME", value_parser = some_time)]
    pub(crate) kill_after: Duration,
    /// Run a session of this type, and leave the rotation where it is
    #[arg(long = "type", value_name = "LETTER", value_parser = letter)]
    pub(crate) forced: Option<SessionType>,
    /// The program that runs the agent, and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    pub(crate) command: Vec<OsString>,
}

#[derive(Debug, Clone, Args, Serialize, Deserialize)]
pub(crate) struct WatchArguments {
    pub(crate) number: u64,
    #[arg(value_parser = some_time)]
    pub(crate) kill_after: Duration,
}

fn some_time(text: &str) -> Result<Duration, String> {
    let time = humantime::parse_duration(text.trim()).map_err(|error| error.to_string())?;
    if time.is_zero() { Err("must be more than zero".into()) } else { Ok(time) }
}

fn letter(text: &str) -> Result<SessionType, &'static str> {
    text.trim()
        .parse()
        .ok()
        .and_then(SessionType::from_letter)
        .ok_or("expected one letter, such as B, R or E")
}

pub(super) async fn run(ctx: &Ctx, command: SessionCommand, json: bool) -> Result<String> {
    match command {
        SessionCommand::Next => {
            let forecast = rotation::forecast(ctx).await?;
            if json { to_json(&forecast) } else { Ok(next(&forecast)) }
        }
        SessionCommand::List { limit } => {
            let latest = latest(ctx, limit).await?;
            if json {
                to_json(&latest.iter().map(Report::of).collect::<Vec<_>>())
            } else {
                Ok(list(&latest, ctx.now()))
            }
        }
        SessionCommand::Show { number } => {
            let session = find(ctx, number).await?;
            if json { to_json(&Report::of(&session)) } else { Ok(show(&session, ctx.now())) }
        }
        SessionCommand::Open { forced, limit } => to_json(&rotation::open(ctx, forced, limit).await?),
        SessionCommand::Close(outcome) => rotation::close(ctx, outcome).await.map(|()| String::new()),
        SessionCommand::Run(_) | SessionCommand::Watch(_) => {
            Err(Failure::new(FailureKind::NotAllowed, "only the `moltkeeper` program runs a command"))
        }
    }
}

async fn latest(ctx: &Ctx, limit: usize) -> Result<Vec<Session>> {
    ctx.state().read(move |tx| tx.scan_back(&SESSIONS, &()).take(limit).map(|row| Ok(row?.1)).collect()).await
}

async fn find(ctx: &Ctx, number: Option<u64>) -> Result<Session> {
    let (found, cause) = match number {
        Some(number) => (
            ctx.state().read(move |tx| tx.get(&SESSIONS, &number)).await?,
            format!("there is no session {number}; the last {KEPT} are kept"),
        ),
        None => (latest(ctx, 1).await?.pop(), "there has been no session yet".into()),
    };
    found.ok_or_else(|| Failure::new(FailureKind::BadArgument, cause))
}

/// A session as `--json` prints it.
#[derive(Serialize)]
struct Report<'a> {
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
    platforms: BTreeMap<&'a PlatformId, PlatformUse>,
    published: &'a [PublishedWrite],
    threads: &'a [Ref],
    people: &'a [Name],
    skips: &'a BTreeMap<PlatformId, String>,
}

#[derive(Serialize)]
struct PlatformUse {
    /// Whether the session did more there than look at the inbox.
    visited: bool,
    #[serde(flatten)]
    api: ApiUse,
}

impl<'a> Report<'a> {
    fn of(session: &'a Session) -> Self {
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
            platforms: platforms.collect(),
            published: &session.published,
            threads: &session.threads,
            people: &session.people,
            skips: &session.skips,
        }
    }
}

/// A turn's place in the pattern, and why its type is not the pattern's if it is not.
pub(crate) fn describe(turn: &Turn) -> String {
    let mut text = format!("slot {} of {}", turn.slot, turn.pattern);
    if turn.retry > 0 {
        let _ = write!(text, ", retry {} of {MAX_RETRIES}", turn.retry);
    }
    if turn.kind != turn.planned {
        let _ = write!(text, ", in place of {} because every platform is blocked", turn.planned);
    }
    text
}

fn next(Forecast { turn, running }: &Forecast) -> String {
    let condition = running.map(|number| format!(", if session {number} succeeds")).unwrap_or_default();
    let mut text = format!("Next: {} ({}){condition}.", turn.kind, describe(turn));
    for (platform, why) in &turn.blocked {
        let _ = write!(text, "\n  {platform}: {why}");
    }
    text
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

fn list(sessions: &[Session], now: Time) -> String {
    if sessions.is_empty() {
        return "No sessions.".into();
    }
    let rows = sessions.iter().map(|session| {
        vec![
            session.number.to_string(),
            session.kind.map_or("-".into(), |kind| kind.to_string()),
            stamp(session.started_at),
            length(session, now),
            outcome(session),
            session.calls.to_string(),
            recap::trace(session),
        ]
    });
    table(&["session", "type", "started", "took", "outcome", "calls", "trace"], rows)
}

fn show(session: &Session, now: Time) -> String {
    let mut text = format!(
        "Session {}{}: {}. Started {}, {}; calls: {}, failed: {}.\nTrace: {}.",
        session.number,
        session.kind.map(|kind| format!(" ({kind})")).unwrap_or_default(),
        outcome(session),
        stamp(session.started_at),
        length(session, now),
        session.calls,
        session.failed_calls,
        recap::trace(session)
    );
    if let Some(summary) = &session.summary {
        let _ = write!(text, "\nSummary: {}", Untrusted::new(summary).line(SUMMARY_CHARS));
    }
    let platforms = Report::of(session).platforms.into_iter().map(|(id, PlatformUse { visited, api })| {
        let how = if visited { "visited" } else { "only checked" };
        format!("{id}: {how}; requests: {}, failed: {}", api.requests, api.errors)
    });
    let parts: [(&str, Vec<String>); 5] = [
        ("Platforms", platforms.collect()),
        (
            "Published",
            session.published.iter().map(|write| format!("{}: {}", write.platform, write.line)).collect(),
        ),
        ("Threads", session.threads.iter().map(Ref::to_string).collect()),
        ("People", session.people.iter().map(Name::to_string).collect()),
        ("Skipped", session.skips.iter().map(|(id, cause)| format!("{id}: {cause}")).collect()),
    ];
    for (title, lines) in parts.iter().filter(|(_, lines)| !lines.is_empty()) {
        let _ = write!(text, "\n{title}:\n  {}", lines.join("\n  "));
    }
    text
}
