//! Sessions: stored records of what an agent did, whatever process it did it from.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

use moltkeeper_platforms::{ActionKind, Name, PlatformId, Ref, Time, later};
use serde::{Deserialize, Serialize};

use super::{clock, pulse};
use crate::rules::policy::{DAY, MINUTE};
use crate::{CallLimits, Durability, Failure, Mode, Result, Table, Tx};

/// The latest sessions, by number.
pub(crate) const SESSIONS: Table<u64, Session> = Table::incidental("session");
/// The open session of each holder.
const OPEN_SESSIONS: Table<String, u64> = Table::incidental("session.seat");
/// How often each tool was called.
const TOOL_USE: Table<String, u64> = Table::incidental("tool_use");
/// The counter that numbers sessions.
const COUNTER: &str = "session";

/// A session is kept for this many days.
pub const KEPT_DAYS: u32 = 100;
/// This many of the latest sessions are kept whatever their age.
pub const LEAST_KEPT: u64 = 500;
/// The most sessions that are kept. One session every three minutes comes close to this within `KEPT_DAYS`.
const MOST_KEPT: u64 = 50_000;
/// A session whose client is not connected ends after this long without a call.
const QUIET: Duration = Duration::from_secs(30 * 60);
/// How many of its latest writes a session lists.
pub const MAX_PUBLISHED: usize = 100;
/// How many threads, and how many people, a session lists.
pub const MAX_TRACE_ITEMS: usize = 50;

/// A session type: one letter, such as B for build or E for engage.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SessionType(char);

impl SessionType {
    /// The type that may write to platforms.
    pub const ENGAGE: Self = Self('E');
    /// The type that takes an engage slot when every platform is blocked.
    pub const BUILD: Self = Self('B');

    /// The type that `letter` names, in either case.
    pub fn from_letter(letter: char) -> Option<Self> {
        letter.is_ascii_alphabetic().then(|| Self(letter.to_ascii_uppercase()))
    }
}

impl fmt::Display for SessionType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Whose session a call belongs to.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SessionHolder {
    /// A session of one client. The number identifies the client, so that it finds its session after
    /// reconnecting.
    Client(u64),
    /// The one that HTTP and `moltkeeper call` share.
    Shared,
    /// The one that `session run` opened, by its number.
    Run(u64),
}

impl SessionHolder {
    fn key(&self) -> String {
        match self {
            Self::Client(token) => format!("client.{token}"),
            Self::Shared => "shared".into(),
            Self::Run(number) => format!("run.{number}"),
        }
    }
}

/// The `session run` that a caller belongs to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Run {
    /// The one that opened this session.
    Numbered(u64),
    /// Whichever run is under way when a call comes.
    Current,
}

impl Run {
    /// The run's open session. If there is none the call is refused, because the run's limits would not apply
    /// to it.
    fn session(self, tx: &Tx) -> Result<Session> {
        let (found, why) = match self {
            Self::Numbered(number) => (
                held_by(tx, &SessionHolder::Run(number))?,
                format!("belongs to the run of session {number}, which has ended"),
            ),
            Self::Current => (
                all_open(tx)?.into_iter().find(|session| session.is_run() && !session.is_internal),
                "serves only a `moltkeeper session run`, and none is at work".into(),
            ),
        };
        let refusal = format!("this moltkeeper {why}, so nothing was done");
        found.ok_or_else(|| Failure::not_allowed(refusal))
    }
}

/// How a session ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// The agent called `session_end`, or its command exited with 0.
    Success,
    /// Its client left, fell silent or ran out of tokens first.
    CutOff,
    /// Its command failed.
    Error,
    /// Its command ran past the time limit.
    Timeout,
    /// `session run` was told to stop.
    Interrupted,
    /// `session run` itself died.
    Crashed,
}

impl Ending {
    /// Whether the agent or its command went wrong.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Error | Self::Timeout | Self::Crashed)
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Requests to one platform.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ApiUse {
    /// How many were sent.
    pub requests: u64,
    /// How many failed.
    pub errors: u64,
}

/// A write that was published.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PublishedWrite {
    /// Where.
    pub platform: PlatformId,
    /// What sort of write.
    pub kind: ActionKind,
    /// The write in a few words, with full ids.
    pub line: String,
}

/// One session.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Session {
    /// Its number. Numbers only grow.
    pub number: u64,
    /// Its type, if it was given one.
    pub kind: Option<SessionType>,
    /// The mode of the `session run` that opened it, which holds for every call in it.
    pub mode: Mode,
    /// Whose it is. An imported session has no holder.
    #[serde(rename = "seat")]
    pub holder: Option<SessionHolder>,
    /// Whether its agent works inside the process that has the store open. No other process joins such a run.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_internal: bool,
    /// When it began.
    pub started_at: Time,
    /// When it last made a call.
    pub active_at: Time,
    /// The time limit of a session that `session run` opened.
    pub deadline: Option<Time>,
    /// When it ended.
    pub ended_at: Option<Time>,
    /// How it ended.
    pub ending: Option<Ending>,
    /// The exit code of the `session run` that opened it.
    pub exit_code: Option<u8>,
    /// What the agent said of it.
    pub summary: Option<String>,
    /// Tool calls.
    pub calls: u64,
    /// Tool calls that failed.
    pub failed_calls: u64,
    /// The size of the results that it was shown.
    pub shown_bytes: u64,
    /// Writes that it started, which the session cap counts.
    pub writes: u32,
    /// Its writes that were refused, by the failure's [label](crate::FailureKind::label).
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub refused: BTreeMap<String, u32>,
    /// Requests by platform.
    pub api: BTreeMap<PlatformId, ApiUse>,
    /// The action log: its latest published writes.
    #[serde(rename = "deeds")]
    pub published: Vec<PublishedWrite>,
    /// Threads that it read or wrote in.
    pub threads: Vec<Ref>,
    /// Who it answered or followed.
    pub people: Vec<Name>,
    /// Platforms that refused it or failed, with the last cause.
    pub skips: BTreeMap<PlatformId, String>,
    /// Platforms where it did more than look at the inbox.
    pub visited: BTreeSet<PlatformId>,
}

impl Session {
    /// Whether `session run` opened it.
    pub fn is_run(&self) -> bool {
        matches!(self.holder, Some(SessionHolder::Run(_)))
    }

    /// The limit on its calls, if it has made more.
    pub fn passed_limit(&self, limits: CallLimits) -> Option<u64> {
        let limit = if self.is_run() { Some(limits.in_a_run) } else { limits.elsewhere };
        limit.filter(|limit| self.calls > *limit)
    }

    /// Whether it opened no thread and wrote nothing.
    pub fn is_idle(&self) -> bool {
        self.published.is_empty() && self.threads.is_empty() && self.writes == 0
    }

    /// Adds to the action log.
    pub fn log(&mut self, write: PublishedWrite) {
        self.published.push(write);
        self.published.drain(..self.published.len().saturating_sub(MAX_PUBLISHED));
    }

    /// Notes a thread in the trace.
    pub fn touch_thread(&mut self, thread: Ref) {
        push_new(&mut self.threads, thread);
    }

    /// Notes someone whom it answered or followed.
    pub fn note_person(&mut self, person: Name) {
        push_new(&mut self.people, person.with_account(None));
    }
}

fn push_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if list.len() < MAX_TRACE_ITEMS && !list.contains(&item) {
        list.push(item);
    }
}

/// The session `number`, if it is still kept.
pub fn get(tx: &Tx, number: u64) -> Result<Option<Session>> {
    tx.get(&SESSIONS, &number)
}

/// The sessions that are kept, from the latest back.
pub fn newest_first(tx: &Tx) -> impl Iterator<Item = Result<Session>> {
    tx.scan_back(&SESSIONS, &()).values()
}

/// The number of the oldest session that is kept.
pub fn oldest_number(tx: &Tx) -> Result<Option<u64>> {
    tx.scan(&SESSIONS, &()).keys().next().transpose()
}

/// The number of the latest session, or 0.
pub fn latest_number(tx: &Tx) -> Result<u64> {
    tx.counter(COUNTER)
}

/// Makes sure that later sessions get numbers above `number`.
pub fn continue_after(tx: &mut Tx, number: u64) -> Result<()> {
    tx.raise_counter(COUNTER, number)
}

/// Stores `session` under its number.
pub fn put(tx: &mut Tx, session: &Session) -> Result<()> {
    tx.put(&SESSIONS, &session.number, session)
}

/// How often each tool was called.
pub fn tool_use(tx: &Tx) -> impl Iterator<Item = Result<(String, u64)>> {
    tx.scan(&TOOL_USE, &())
}

/// Raises the count of calls of `tool` to at least `calls`.
pub fn raise_tool_use(tx: &mut Tx, tool: String, calls: u64) -> Result<()> {
    if tx.get_or_default(&TOOL_USE, &tool)? < calls { tx.put(&TOOL_USE, &tool, &calls) } else { Ok(()) }
}

/// Changes the session `number`, if it is still kept.
pub fn update(tx: &mut Tx, number: Option<u64>, change: impl FnOnce(&mut Session)) -> Result<()> {
    let Some(number) = number else { return Ok(()) };
    let Some(mut session) = get(tx, number)? else { return Ok(()) };
    change(&mut session);
    tx.put(&SESSIONS, &session.number, &session)
}

/// Opens a session. `holder` is given the new session's number.
pub fn open(
    tx: &mut Tx,
    holder: impl FnOnce(u64) -> SessionHolder,
    kind: Option<SessionType>,
) -> Result<Session> {
    pulse::beat(tx)?;
    let number = tx.next_number(COUNTER)?;
    let holder = holder(number);
    tx.put(&OPEN_SESSIONS, &holder.key(), &number)?;
    let now = tx.now();
    let session =
        Session { number, kind, holder: Some(holder), started_at: now, active_at: now, ..Session::default() };
    tx.put(&SESSIONS, &number, &session)?;

    let oldest = tx.scan(&SESSIONS, &()).leading(2, |_, _| true)?;
    let timeline = clock::timeline(tx)?;
    for (old, session) in oldest {
        let is_old = timeline.has_passed(session.active_at, KEPT_DAYS * DAY);
        let kept = if is_old { LEAST_KEPT } else { MOST_KEPT };
        if old.saturating_add(kept) <= number && session.ending.is_some() {
            tx.remove(&SESSIONS, &old);
        }
    }
    Ok(session)
}

/// The open session of `holder`.
pub(crate) fn held_by(tx: &Tx, holder: &SessionHolder) -> Result<Option<Session>> {
    tx.get(&OPEN_SESSIONS, &holder.key())?.map_or(Ok(None), |number| get(tx, number))
}

/// Every open session.
pub fn all_open(tx: &Tx) -> Result<Vec<Session>> {
    let sessions = tx.scan(&OPEN_SESSIONS, &()).map(|row| tx.get(&SESSIONS, &row?.1));
    sessions.filter_map(Result::transpose).collect()
}

/// Ends the session `number`, unless it has ended.
pub fn end(tx: &mut Tx, number: u64, ending: Ending) -> Result<()> {
    let Some(mut session) = get(tx, number)?.filter(|session| session.ending.is_none()) else {
        return Ok(());
    };
    if let Some(holder) = &session.holder {
        tx.remove(&OPEN_SESSIONS, &holder.key());
    }
    let unobserved = matches!(ending, Ending::CutOff | Ending::Crashed);
    session.ended_at = Some(if unobserved { session.active_at } else { tx.now() });
    session.ending = Some(ending);
    tx.put(&SESSIONS, &number, &session)
}

/// Counts a call of `tool` towards the caller's session. That is the session of its `run` if it has one, and
/// otherwise that of `holder`, which is opened if need be.
pub(crate) fn enter(
    tx: &mut Tx,
    holder: &SessionHolder,
    run: Option<Run>,
    kind: Option<SessionType>,
    tool: &str,
) -> Result<Session> {
    clock::note_reading(tx)?;
    let mut current = match run {
        Some(run) => Some(run.session(tx)?),
        None => held_by(tx, holder)?,
    };
    let is_shared = |session: &Session| session.holder == Some(SessionHolder::Shared);
    if let Some(quiet) = current.take_if(|session| is_shared(session) && is_quiet(session, tx.now())) {
        end(tx, quiet.number, Ending::CutOff)?;
    }
    let mut session = match current {
        Some(session) => {
            tx.set_durability(Durability::Soon);
            session
        }
        None => open(tx, |_| holder.clone(), kind)?,
    };
    // Once in ten minutes is enough for a session that stays open for days.
    if session.active_at.timestamp() / 600 != tx.now().timestamp() / 600 {
        pulse::beat(tx)?;
    }
    session.calls += 1;
    session.active_at = tx.now();
    tx.put(&SESSIONS, &session.number, &session)?;
    tx.update(&TOOL_USE, &tool.to_owned(), |calls| *calls = calls.saturating_add(1))?;
    Ok(session)
}

fn is_quiet(session: &Session, now: Time) -> bool {
    later(session.active_at, QUIET) <= now
}

/// Ends the sessions of runs that are well past their deadline, and those that have gone quiet with no client
/// connected.
pub(crate) fn end_abandoned(tx: &mut Tx, connected: &[SessionHolder]) -> Result<()> {
    let (now, timeline) = (tx.now(), clock::timeline(tx)?);
    for session in all_open(tx)? {
        // If the clock has been set back since a time was stored, add that step to the present before
        // comparing the two.
        let by_start = now + timeline.lead_of(session.started_at);
        let by_last_call = now + timeline.lead_of(session.active_at);
        let attended =
            matches!(&session.holder, Some(holder @ SessionHolder::Client(_)) if connected.contains(holder));
        let ending = match session.deadline {
            Some(deadline) if later(deadline, 5 * MINUTE) <= by_start => Ending::Crashed,
            None if !attended && is_quiet(&session, by_last_call) => Ending::CutOff,
            _ => continue,
        };
        end(tx, session.number, ending)?;
    }
    Ok(())
}
