//! `moltkeeper session`: the reports on sessions, and the part of `session run` that runs in the process that
//! owns the store.

use std::ffi::OsString;
use std::fmt::Write;
use std::time::Duration;

use clap::{Args, Subcommand};
use moltkeeper_actors::records::sessions::{self, KEPT_DAYS, Session, SessionType};
use moltkeeper_actors::{Answer, Ctx, Failure, Result, State, journal};
use moltkeeper_platforms::Zone;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::rotation::{self, Forecast, MAX_RETRIES, Need, Needs, RunOutcome, RunRequest, Start, Turn};
use super::transcript::{self, Detail, SessionReport};
use super::{archive, steps};
use crate::memory::browse;
use crate::render::View;
use crate::render::words::counted;
use crate::settings::Credential;
use crate::writing::entry::OutboxEntry;

pub(crate) const EXAMPLES: &str = "\
Examples:
  moltkeeper session run
  moltkeeper session run -- ./agent
  moltkeeper session run --lean --when-needed -- ./agent
  moltkeeper session run --type E --timeout 5m -- ./agent
  moltkeeper session next --json
  moltkeeper session show 41";

pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15 * 60);
/// The exit code if another run is at work: `EX_TEMPFAIL` of sysexits.h.
pub(crate) const BUSY: u8 = 75;
/// The exit code after the time limit, as timeout(1) has it.
pub(crate) const TIMED_OUT: u8 = 124;

const RUN_HELP: &str = "\
Without a command, the built-in agent holds one E session. It needs [agent] in config.toml.
With --sandbox nothing is published, but the model is really asked and billed.

The command is given SESSION_TYPE and SESSION_NUM. Every moltkeeper that descends from it has the
run's home, sandbox, mode and session, whatever its environment, and writes only if the type is E.

An E slot is passed over while writing is paused or the budget is spent. With Claude Code, the command needs
--tools \"\" --strict-mcp-config --allowedTools mcp__moltkeeper, or its calls are denied.

Outside `budget.hours`, no run of any type starts. When the command exits, the rest of its process group is ended.

The exit code is the command's, or 1 if the built-in agent fails. It is 0 if the slot was passed over, 75 if
another run is at work, 124 after the time limit, 126 if the command cannot start, 127 if it is not found, and
128 plus the number of a signal that ended it.";

#[derive(Debug, Clone, Subcommand, Serialize, Deserialize)]
pub(crate) enum SessionCommand {
    /// Run the built-in agent, or a command as the rotation's next session
    #[command(after_help = RUN_HELP)]
    Run(RunArguments),
    /// Show the type of the next session, and why an E session would be needed
    Next {
        /// Ask the platforms for news first, as `run --when-needed` does
        #[arg(long)]
        when_needed: bool,
    },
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
    Start(RunRequest),
    #[command(skip)]
    Close(RunOutcome),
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
    /// Pass over an E slot unless there is something to do
    #[arg(long)]
    pub(crate) when_needed: bool,
    /// The program that runs the agent, and its arguments
    #[arg(trailing_var_arg = true)]
    pub(crate) command: Vec<OsString>,
    #[arg(skip)]
    pub(crate) model_key: Option<Credential>,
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
    let kind = text.trim().parse().ok().and_then(SessionType::from_letter);
    kind.ok_or("expected one letter, such as B, R or E")
}

pub(crate) async fn run(ctx: &Ctx, view: &View, command: SessionCommand) -> Result<Answer> {
    let state = &ctx.state;
    match command {
        SessionCommand::Next { when_needed } => {
            let forecast = rotation::forecast(ctx, when_needed).await?;
            view.answer(next(&forecast, view.zone()), &forecast)
        }
        SessionCommand::List { limit } => {
            let sessions = latest(state, limit).await?;
            let items: Vec<_> = sessions.iter().map(SessionReport::of).collect();
            view.answer(transcript::list(&sessions, view), &json!({"items": items}))
        }
        SessionCommand::Show { number } => {
            let session = find(state, number).await?;
            let texts = browse::list(ctx, archive::texts_of(session.number), None, usize::MAX).await?;
            let (number, start) = (session.number, session.started_at);
            let unpublished =
                state.read(move |tx| journal::unpublished_of_session(tx, number, start)).await?;
            crate::writing::outbox_command::note_shown(ctx, &unpublished).await?;
            let steps = state.read(move |tx| steps::of_session(tx, number)).await?;
            let detail = Detail { session, texts, steps, unpublished: OutboxEntry::all(unpublished) };
            view.answer(transcript::show(&detail, view), &SessionReport::in_detail(&detail))
        }
        // Only `session run` sends `Start` and `Close`. It reads the data, so they need no text.
        SessionCommand::Start(request) => view.answer(String::new(), &rotation::start(ctx, request).await?),
        SessionCommand::Close(outcome) => view.answer(String::new(), &rotation::close(state, outcome).await?),
        SessionCommand::Run(_) | SessionCommand::Watch(_) => {
            Err(Failure::not_allowed("only the `moltkeeper` program runs a command"))
        }
    }
}

async fn latest(state: &State, limit: usize) -> Result<Vec<Session>> {
    state.read(move |tx| sessions::newest_first(tx).take(limit).collect()).await
}

async fn find(state: &State, number: Option<u64>) -> Result<Session> {
    let Some(number) = number else {
        let last = latest(state, 1).await?.pop();
        return last.ok_or_else(|| Failure::bad_input("there has been no session yet"));
    };
    let cause = format!("there is no session {number}; sessions are kept for {KEPT_DAYS} days");
    state.read(move |tx| sessions::get(tx, number)).await?.ok_or_else(|| Failure::bad_input(cause))
}

/// A turn's place in the rotation's pattern, with the reason if its type differs from the planned one.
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

/// Why a session is needed or is not, and then a line for each platform that could not be asked.
pub(crate) fn describe_needs(needs: &Needs, zone: &Zone) -> String {
    let reason = |need: &Need| match need {
        Need::Inbox { platform, count } => format!("{} on {platform}", counted(*count, "new inbox item")),
        Need::Unread { platform } => format!("more in the inbox on {platform} than the check could read"),
        Need::Outbox { platform, count } => {
            format!("{} due in the outbox for {platform}", counted(*count, "write"))
        }
        Need::Challenge { platform } => format!("an open challenge on {platform}"),
        Need::FollowUps { count } => format!("{} due", counted(*count, "follow-up")),
        Need::Tasks { count } => format!("{} from the operator", counted(*count, "task")),
        Need::Answers { count } => format!("{} from the operator", counted(*count, "answer")),
        Need::Browse => "a browse is due".into(),
    };
    let mut text = match (&needs.reasons[..], needs.browse_at) {
        ([], Some(at)) => format!("nothing to do; the next browse is due {}", zone.minute(at)),
        ([], None) => "nothing to do".into(),
        (reasons, _) => reasons.iter().map(reason).collect::<Vec<_>>().join(", "),
    };
    if let Some(gathering) = &needs.gathering {
        let comments = counted(gathering.count, "comment");
        let from = zone.minute(gathering.until);
        let _ = write!(text, "; gathering {comments} by strangers, for a session from {from}");
    }
    for (platform, why) in &needs.unchecked {
        let _ = write!(text, "\n  {platform} could not be asked: {why}");
    }
    text
}

fn next(forecast: &Forecast, zone: &Zone) -> String {
    let Forecast { turn, running, needs, asked_platforms, paused, held, built_in } = forecast;
    let condition = running.map(|number| format!(", if session {number} succeeds")).unwrap_or_default();
    let mut text = format!("Next: {} ({}){condition}.", turn.kind, describe(turn));
    text.extend(paused.as_ref().map(|pause| format!("\nIt would be passed over: writing is {pause}.")));
    text.extend(held.map(|hold| format!("\nIt would not start now: {}.", hold.describe(zone))));
    for (platform, why) in &turn.blocked {
        let _ = write!(text, "\n  {platform}: {why}");
    }
    if let Some(needs) = needs.as_ref().filter(|_| turn.kind == turn.planned) {
        let verdict = if needs.reasons.is_empty() { "be passed over" } else { "run" };
        let basis = if *asked_platforms { "" } else { ", by what was last fetched," };
        let _ =
            write!(text, "\nWith --when-needed it would{basis} {verdict}: {}", describe_needs(needs, zone));
    }
    if let Some(start) = built_in {
        let verdict = if start.is_idle() { "not run now" } else { "run" };
        let _ = write!(text, "\nThe built-in agent would {verdict}: {}", describe_start(start, zone));
    }
    text
}

/// Why a run starts, or why it does not.
pub(super) fn describe_start(Start { held, paused, needs, .. }: &Start, zone: &Zone) -> String {
    let paused = paused.as_ref().map(|pause| format!("writing is {pause}"));
    let needs = needs.as_ref().map(|needs| describe_needs(needs, zone));
    held.map(|hold| hold.describe(zone)).or(paused).or(needs).unwrap_or_default()
}
