//! What we remember of one forum and of our sessions, from counters and indexes.

use std::cmp::Reverse;

use moltkeeper_actors::records::sessions::{self, ApiUse, Session};
use moltkeeper_actors::{PlatformHandle, Result, Tx, journal};
use moltkeeper_platforms::{ActionKind, Locator, Name, PlatformId, Ref, Time, Untrusted};
use serde::Serialize;

use crate::app::WithApp;
use crate::people::WithBlocklist;
use crate::people::blocklist::Blocklist;
use crate::render::words;
use crate::tracking::analytics::Analytics;
use crate::tracking::stats::{self, AuthorStats, ChannelStats};
use crate::tracking::threads;

/// How many sessions the API figures cover.
const HISTORY: usize = 50;
const LATEST_SESSIONS: usize = 5;
/// The length of each ranking, and of each list of actions or threads.
const LISTED: usize = 10;

/// The counts and the latest sessions.
#[derive(Serialize)]
pub(crate) struct Overview {
    pub(crate) session: u64,
    pub(crate) seen: u64,
    pub(crate) commented: u64,
    pub(crate) voted: u64,
    pub(crate) posts: u64,
    pub(crate) pending_comments: usize,
    pub(crate) pending_other_writes: usize,
    pub(crate) threads: ThreadCounts,
    pub(crate) api: ApiHistory,
    pub(crate) this_session: Option<SessionRecap>,
    /// The latest other session that did anything.
    pub(crate) last_session: Option<SessionRecap>,
}

#[derive(Serialize)]
pub(crate) struct ThreadCounts {
    pub(crate) watched: u64,
    pub(crate) engaged: u64,
    pub(crate) backed_off: u64,
    pub(crate) deleted: u64,
}

/// Requests to the platform over the latest `sessions`.
#[derive(Serialize)]
pub(crate) struct ApiHistory {
    pub(crate) sessions: usize,
    pub(crate) total: ApiUse,
    /// Newest first.
    pub(crate) latest: Vec<SessionRequests>,
}

#[derive(Serialize)]
pub(crate) struct SessionRequests {
    pub(crate) session: u64,
    pub(crate) requests: u64,
}

#[derive(Serialize)]
pub(crate) struct SessionRecap {
    pub(crate) number: u64,
    pub(crate) active_at: Time,
    pub(crate) api: ApiUse,
    /// How many writes its action log holds.
    pub(crate) published: usize,
    /// The last lines of that log as they are stored, oldest first.
    pub(crate) latest_actions: Vec<String>,
    pub(crate) threads_read: usize,
    /// The session's summary. It is untrusted, because the agent may have repeated anyone's words in it.
    #[serde(serialize_with = "words::plain_option")]
    pub(crate) summary: Option<Untrusted>,
}

/// The overview, and where our attention and our writes went.
#[derive(Serialize)]
pub(crate) struct FullState {
    #[serde(flatten)]
    pub(crate) overview: Overview,
    pub(crate) written_in: Vec<ThreadWrittenIn>,
    pub(crate) channels: Shortlist<ChannelEngagement>,
    /// Oldest first.
    pub(crate) browsed: Shortlist<BrowsedChannel>,
    pub(crate) authors: Shortlist<AuthorEngagement>,
    pub(crate) analytics: Analytics,
    pub(crate) tools: Shortlist<ToolCalls>,
    pub(crate) unused_tools: Shortlist<&'static str>,
}

/// The start of a list, and how many `more` it has.
#[derive(Serialize)]
pub(crate) struct Shortlist<T> {
    pub(crate) items: Vec<T>,
    pub(crate) more: usize,
}

impl<T> FromIterator<T> for Shortlist<T> {
    fn from_iter<I: IntoIterator<Item = T>>(all: I) -> Self {
        let mut all = all.into_iter().fuse();
        Self { items: all.by_ref().take(LISTED).collect(), more: all.count() }
    }
}

#[derive(Serialize)]
pub(crate) struct ThreadWrittenIn {
    #[serde(rename = "ref")]
    pub(crate) target: Ref,
    pub(crate) ours: bool,
    pub(crate) our_comments: usize,
}

#[derive(Serialize)]
pub(crate) struct ChannelEngagement {
    #[serde(serialize_with = "words::name")]
    pub(crate) channel: Name,
    pub(crate) commented: u64,
    pub(crate) seen: u64,
}

#[derive(Serialize)]
pub(crate) struct BrowsedChannel {
    #[serde(serialize_with = "words::name")]
    pub(crate) channel: Name,
    pub(crate) browsed_at: Time,
}

#[derive(Serialize)]
pub(crate) struct AuthorEngagement {
    #[serde(serialize_with = "words::name")]
    pub(crate) author: Name,
    pub(crate) commented: u64,
    pub(crate) upvoted: u64,
    pub(crate) seen: u64,
}

#[derive(Serialize)]
pub(crate) struct ToolCalls {
    pub(crate) tool: String,
    pub(crate) calls: u64,
}

pub(crate) async fn overview(platform: &PlatformHandle) -> Result<Overview> {
    let session = platform.call().session();
    platform.read_store(move |tx, on| Overview::load(tx, on, session)).await
}

/// Gathers the full state.
pub(crate) async fn full(platform: &PlatformHandle) -> Result<FullState> {
    let session = platform.call().session();
    let blocklist = platform.blocklist().clone();
    let tools: Vec<&'static str> = platform.app().catalogue.tools().map(|tool| tool.name).collect();
    let gathered = platform.write_store(move |tx, on| {
        let (channels, browsed) = by_channel(tx, on)?;
        let (used, unused_tools) = tool_use(tx, &tools)?;
        Ok(FullState {
            overview: Overview::load(tx, on, session)?,
            written_in: written_in(tx, on)?,
            channels,
            browsed,
            authors: by_author(tx, &blocklist, on)?,
            analytics: Analytics::gather(tx, &blocklist)?,
            tools: used,
            unused_tools,
        })
    });
    gathered.await
}

impl Overview {
    fn load(tx: &Tx, platform: &PlatformId, session: Option<u64>) -> Result<Self> {
        let mut pending = journal::open_entries(tx)?;
        pending.retain(|entry| entry.platform == *platform && !entry.rests_at(tx.now()));
        let pending_comments =
            pending.iter().filter(|entry| entry.action.kind() == ActionKind::Reply).count();
        let number = session.map_or_else(|| sessions::latest_number(tx), Ok)?;
        let totals = stats::totals(tx, platform)?;
        let newest_first = sessions::newest_first(tx).take(HISTORY);
        let history: Vec<Session> = newest_first.collect::<Result<_>>()?;
        let did_anything = |session: &Session| {
            !session.published.is_empty() || !session.threads.is_empty() || session.summary.is_some()
        };
        let current = history.iter().find(|session| session.number == number);
        let previous = history.iter().find(|session| session.number != number && did_anything(session));
        Ok(Self {
            session: number,
            seen: totals.seen,
            commented: totals.commented,
            voted: totals.voted,
            posts: totals.posts,
            pending_comments,
            pending_other_writes: pending.len() - pending_comments,
            threads: ThreadCounts {
                watched: totals.watched,
                engaged: totals.watched_engaged,
                backed_off: totals.failing,
                deleted: totals.gone,
            },
            api: api_history(&history, platform),
            this_session: current.map(|session| recap(session, platform)),
            last_session: previous.map(|session| recap(session, platform)),
        })
    }
}

fn api_use(session: &Session, platform: &PlatformId) -> ApiUse {
    session.api.get(platform).copied().unwrap_or_default()
}

fn api_history(history: &[Session], platform: &PlatformId) -> ApiHistory {
    let mut total = ApiUse::default();
    for used in history.iter().map(|session| api_use(session, platform)) {
        total.requests = total.requests.saturating_add(used.requests);
        total.errors = total.errors.saturating_add(used.errors);
    }
    let requests = |session: &Session| SessionRequests {
        session: session.number,
        requests: api_use(session, platform).requests,
    };
    let latest = history.iter().take(LATEST_SESSIONS).map(requests).collect();
    ApiHistory { sessions: history.len(), total, latest }
}

fn recap(session: &Session, platform: &PlatformId) -> SessionRecap {
    let latest = session.published.iter().skip(session.published.len().saturating_sub(LISTED));
    SessionRecap {
        number: session.number,
        active_at: session.active_at,
        api: api_use(session, platform),
        published: session.published.len(),
        latest_actions: latest.map(|write| write.line.clone()).collect(),
        threads_read: session.threads.len(),
        summary: session.summary.as_deref().map(Untrusted::new),
    }
}

fn written_in(tx: &Tx, platform: &PlatformId) -> Result<Vec<ThreadWrittenIn>> {
    let mut threads = Vec::new();
    for row in threads::latest_engaged(tx, platform).take(LISTED) {
        let id = row?;
        let thread = threads::get(tx, platform, &id)?;
        threads.push(ThreadWrittenIn {
            target: Ref::new(platform, &Locator::top(id)),
            ours: thread.posted_at.is_some(),
            our_comments: thread.our_comments.len(),
        });
    }
    Ok(threads)
}

fn by_channel(
    tx: &Tx,
    platform: &PlatformId,
) -> Result<(Shortlist<ChannelEngagement>, Shortlist<BrowsedChannel>)> {
    let (mut read, mut browsed) = (Vec::new(), Vec::new());
    for row in stats::channels(tx, platform) {
        let ChannelStats { name: channel, browsed_at, commented, seen, .. } = row?;
        if let Some(browsed_at) = browsed_at {
            browsed.push(BrowsedChannel { channel: channel.clone(), browsed_at });
        }
        if seen > 0 {
            read.push(ChannelEngagement { channel, commented, seen });
        }
    }
    read.sort_by_key(|channel| Reverse((channel.commented, channel.seen)));
    browsed.sort_by_key(|channel| channel.browsed_at);
    Ok((read.into_iter().collect(), browsed.into_iter().collect()))
}

fn by_author(tx: &Tx, blocklist: &Blocklist, platform: &PlatformId) -> Result<Shortlist<AuthorEngagement>> {
    let mut authors = Vec::new();
    for row in stats::authors(tx, platform) {
        let AuthorStats { name: author, commented, upvoted, seen, .. } = row?;
        if (commented > 0 || upvoted > 0) && !blocklist.hides(platform, &author) {
            authors.push(AuthorEngagement { author, commented, upvoted, seen });
        }
    }
    authors.sort_by_key(|author| Reverse(author.commented.saturating_add(author.upvoted)));
    Ok(authors.into_iter().collect())
}

/// The most called of `tools`, and those never called.
fn tool_use(tx: &Tx, tools: &[&'static str]) -> Result<(Shortlist<ToolCalls>, Shortlist<&'static str>)> {
    let mut used = sessions::tool_use(tx).collect::<Result<Vec<_>>>()?;
    // Imported counts can name tools that we do not have.
    used.retain(|(name, _)| tools.contains(&name.as_str()));
    used.sort_by_key(|(_, calls)| Reverse(*calls));
    let unused = tools.iter().copied().filter(|tool| used.iter().all(|(name, _)| name != tool)).collect();
    Ok((used.into_iter().map(|(tool, calls)| ToolCalls { tool, calls }).collect(), unused))
}
