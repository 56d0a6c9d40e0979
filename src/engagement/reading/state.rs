//! What we remember of one forum and of our sessions, from counters and indexes.

use std::cmp::Reverse;

use moltkeeper_actors::records::sessions::{self, ApiUse, SESSIONS, Session, TOOL_USE};
use moltkeeper_actors::records::stats::{AUTHORS, CHANNELS, TOTALS, Totals};
use moltkeeper_actors::records::threads::{THREADS, WATCHED};
use moltkeeper_actors::{Ctx, PlatformHandle, Result, Tx, journal};
use moltkeeper_platforms::{ActionKind, PlatformId, Untrusted, span};

use super::counted;
use crate::engagement::analytics::Analytics;
use crate::render::page::TextPage;

/// How many sessions the API figures cover.
const HISTORY: usize = 50;
const LATEST_SESSIONS: usize = 5;
const RECAP_DEEDS: usize = 3;
/// The length of each ranking, and of each list of actions or threads.
const LISTED: usize = 10;
const SUMMARY_CHARS: usize = 300;

/// What both forms of the report start from.
struct Overview {
    platform: PlatformId,
    number: u64,
    totals: Totals,
    /// Newest first.
    sessions: Vec<Session>,
    pending_comments: usize,
    pending_others: usize,
}

/// The counts and the last session's recap, in one line.
pub(crate) async fn compact(link: &PlatformHandle) -> Result<String> {
    let (platform, session) = (link.id().clone(), link.ctx().session());
    link.ctx().state().read(move |tx| Ok(Overview::load(tx, platform, session)?.line())).await
}

/// The whole report. `tools` names those that are listed if they were never called.
pub(crate) async fn full(link: &PlatformHandle, tools: Vec<&'static str>) -> Result<String> {
    let (platform, ctx) = (link.id().clone(), link.ctx().clone());
    let lines = link.ctx().state().read(move |tx| {
        let overview = Overview::load(tx, platform.clone(), ctx.session())?;
        let mut lines = vec![overview.counts()];
        lines.extend(overview.pending());
        lines.push(overview.watching());
        lines.extend(overview.sessions(tx));
        lines.extend(written_in(tx, &platform)?);
        lines.extend(by_channel(tx, &platform)?);
        lines.extend(by_author(tx, &ctx, &platform)?);
        lines.extend(Analytics::gather(tx, &ctx)?.lines());
        lines.extend(tool_use(tx, &tools)?);
        Ok(lines)
    });
    let mut page = TextPage::new();
    let lines = lines.await?;
    if page.items(&lines) < lines.len() {
        page.line("The rest did not fit; moltbook_export has the records.");
    }
    Ok(page.finish())
}

impl Overview {
    fn load(tx: &Tx, platform: PlatformId, session: Option<u64>) -> Result<Self> {
        let mut pending = journal::open_entries(tx)?;
        pending.retain(|entry| entry.platform == platform);
        let pending_comments =
            pending.iter().filter(|entry| entry.action.kind() == ActionKind::Reply).count();
        Ok(Self {
            number: session.map_or_else(|| tx.counter(sessions::COUNTER), Ok)?,
            totals: tx.get_or_default(&TOTALS, &platform)?,
            sessions: tx
                .scan_back(&SESSIONS, &())
                .take(HISTORY)
                .map(|row| Ok(row?.1))
                .collect::<Result<_>>()?,
            pending_comments,
            pending_others: pending.len() - pending_comments,
            platform,
        })
    }

    fn line(&self) -> String {
        let mut parts = vec![self.counts(), format!("API: {} total calls", self.total_use().requests)];
        parts.extend(self.previous().map(|session| format!("Last: {}", recap(session, RECAP_DEEDS))));
        parts.extend(self.pending());
        parts.join(" | ")
    }

    fn counts(&self) -> String {
        let Totals { seen, commented, voted, posts, .. } = self.totals;
        format!("Session {} | {seen} seen, {commented} commented, {voted} voted, {posts} posts", self.number)
    }

    fn pending(&self) -> Option<String> {
        let kinds = [(self.pending_comments, "pending comment"), (self.pending_others, "other write")];
        let counts: Vec<_> =
            kinds.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(*count, noun)).collect();
        (!counts.is_empty()).then(|| format!("⏳ {} queued", counts.join(" and ")))
    }

    fn watching(&self) -> String {
        let Totals { watched, watched_engaged, failing, gone, .. } = self.totals;
        format!(
            "Threads: {watched} watched ({watched_engaged} engaged, {failing} backed off), {gone} deleted"
        )
    }

    /// The latest other session that did anything.
    fn previous(&self) -> Option<&Session> {
        self.sessions.iter().find(|session| {
            let idle =
                session.published.is_empty() && session.threads.is_empty() && session.summary.is_none();
            session.number != self.number && !idle
        })
    }

    fn api_use(&self, session: &Session) -> ApiUse {
        session.api.get(&self.platform).copied().unwrap_or_default()
    }

    fn total_use(&self) -> ApiUse {
        self.sessions.iter().map(|session| self.api_use(session)).fold(ApiUse::default(), |sum, used| {
            ApiUse {
                requests: sum.requests.saturating_add(used.requests),
                errors: sum.errors.saturating_add(used.errors),
            }
        })
    }

    fn sessions(&self, tx: &Tx) -> Vec<String> {
        let calls =
            |used: ApiUse| format!("{}, {}", counted(used.requests, "call"), counted(used.errors, "error"));
        let mut lines = Vec::new();
        if let Some(current) = self.sessions.iter().find(|session| session.number == self.number) {
            lines.push(format!(
                "This session: API {}; {}",
                calls(self.api_use(current)),
                recap(current, LISTED)
            ));
        }
        if let Some(last) = self.previous() {
            let ago = span(last.active_at, tx.now());
            lines.push(format!("Last session ({}, {ago} ago): {}", last.number, recap(last, LISTED)));
            let summary =
                last.summary.as_ref().filter(|_| !last.published.is_empty() || !last.threads.is_empty());
            lines.extend(summary.map(|summary| format!("Its summary: {}", one_line(summary))));
        }
        let total = self.total_use();
        let average = total.requests as f64 / self.sessions.len().max(1) as f64;
        let latest = self.sessions.iter().take(LATEST_SESSIONS);
        let latest: Vec<_> =
            latest.map(|session| format!("#{} {}", session.number, self.api_use(session).requests)).collect();
        lines.push(format!(
            "API over {}: {}, {average:.1} a session; latest {}",
            counted(self.sessions.len(), "session"),
            calls(total),
            latest.join(", ")
        ));
        lines
    }
}

/// A session's latest `most` actions or, if it took none, what else it left.
fn recap(session: &Session, most: usize) -> String {
    let earlier = session.published.len().saturating_sub(most);
    let mut published: Vec<String> =
        session.published[earlier..].iter().map(|write| write.line.clone()).collect();
    published.extend((earlier > 0).then(|| format!("{earlier} more")));
    match &session.summary {
        _ if !published.is_empty() => published.join("; "),
        _ if !session.threads.is_empty() => format!("read {}", counted(session.threads.len(), "thread")),
        Some(summary) => one_line(summary),
        None => "no actions".into(),
    }
}

/// The agent wrote it, but may have been repeating anyone.
fn one_line(summary: &str) -> String {
    Untrusted::new(summary).line(SUMMARY_CHARS)
}

/// `label` and the first of `items`, unless there are none.
fn listed(label: &str, items: impl ExactSizeIterator<Item = String>) -> Option<String> {
    let rest = items.len().saturating_sub(LISTED);
    let mut shown: Vec<String> = items.take(LISTED).collect();
    shown.extend((rest > 0).then(|| format!("and {rest} more")));
    (!shown.is_empty()).then(|| format!("{label}: {}", shown.join(", ")))
}

fn written_in(tx: &Tx, platform: &PlatformId) -> Result<Option<String>> {
    let mut threads = Vec::new();
    for row in tx.scan_back(&WATCHED, &(platform.clone(), true)).take(LISTED) {
        let ((.., id), ()) = row?;
        let thread = tx.get_or_default(&THREADS, &(platform.clone(), id.clone()))?;
        let mut ours = Vec::from_iter(thread.posted_at.map(|_| "your post".to_owned()));
        ours.extend((!thread.our_comments.is_empty()).then(|| counted(thread.our_comments.len(), "comment")));
        threads.push(format!("{id} ({})", ours.join(", ")));
    }
    Ok(listed("Latest threads written in", threads.into_iter()))
}

fn by_channel(tx: &Tx, platform: &PlatformId) -> Result<Vec<String>> {
    let mut channels = tx.scan(&CHANNELS, platform).map(|row| Ok(row?.1)).collect::<Result<Vec<_>>>()?;
    let mut browsed: Vec<_> =
        channels.iter().filter_map(|channel| Some((channel.browsed_at?, channel.name.clone()))).collect();
    browsed.sort_by_key(|(at, _)| *at);
    channels.retain(|channel| channel.seen > 0);
    channels.sort_by_key(|channel| Reverse((channel.commented, channel.seen)));
    let engagement =
        channels.iter().map(|channel| format!("{} {}/{}", channel.name, channel.commented, channel.seen));
    let browsed = browsed.iter().map(|(at, name)| format!("{name} {}", span(*at, tx.now())));
    let lines = [listed("Submolts (commented/seen)", engagement), listed("Browsed, oldest first", browsed)];
    Ok(lines.into_iter().flatten().collect())
}

fn by_author(tx: &Tx, ctx: &Ctx, platform: &PlatformId) -> Result<Option<String>> {
    let mut authors = tx.scan(&AUTHORS, platform).map(|row| Ok(row?.1)).collect::<Result<Vec<_>>>()?;
    authors.retain(|author| author.commented + author.upvoted > 0 && !ctx.is_blocked(&author.name));
    authors.sort_by_key(|author| Reverse(author.commented + author.upvoted));
    let rows = authors
        .iter()
        .map(|author| format!("{} {}/{}/{}", author.name, author.commented, author.upvoted, author.seen));
    Ok(listed("Authors (commented/upvoted/seen)", rows))
}

fn tool_use(tx: &Tx, tools: &[&str]) -> Result<Vec<String>> {
    let mut used = tx.scan(&TOOL_USE, &()).collect::<Result<Vec<_>>>()?;
    // Imported counts can name tools that we do not have.
    used.retain(|(name, _)| tools.contains(&name.as_str()));
    used.sort_by_key(|(_, calls)| Reverse(*calls));
    let unused: Vec<&str> =
        tools.iter().copied().filter(|tool| used.iter().all(|(name, _)| name != tool)).collect();
    let mut lines =
        Vec::from_iter(listed("Tools", used.iter().map(|(name, calls)| format!("{name} {calls}"))));
    lines.extend(listed("Never used", unused.into_iter().map(str::to_owned)));
    Ok(lines)
}
