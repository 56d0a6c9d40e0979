//! How `moltbook_state` reads, in one line or in full.

use moltkeeper_actors::records::sessions::ApiUse;
use moltkeeper_platforms::{Time, span};

use crate::reading::state::{
    ApiHistory, FullState, Overview, SessionRecap, Shortlist, ThreadCounts, ThreadWrittenIn,
};
use crate::render::TextPage;
use crate::render::words::counted;
use crate::tracking::analytics_text;

/// How many of the last session's actions the compact form names.
const COMPACT_ACTIONS: usize = 3;
const SUMMARY_CHARS: usize = 300;

pub(in crate::reading) fn compact(overview: &Overview) -> String {
    let mut parts = vec![counts(overview), format!("API: {} total calls", overview.api.total.requests)];
    let last = overview.last_session.as_ref().map(|last| recap(last, COMPACT_ACTIONS));
    parts.extend(last.map(|last| format!("Last: {last}")));
    parts.extend(pending(overview));
    parts.join(" | ")
}

pub(in crate::reading) fn full(state: &FullState, now: Time) -> String {
    let overview = &state.overview;
    let ThreadCounts { watched, engaged, backed_off, deleted } = overview.threads;
    let mut lines = vec![counts(overview)];
    lines.extend(pending(overview));
    lines.push(format!(
        "Threads: {watched} watched ({engaged} engaged, {backed_off} backed off), {deleted} deleted"
    ));
    lines.extend(session_lines(overview, now));
    lines.push(api_line(&overview.api));
    if !state.written_in.is_empty() {
        let threads: Vec<String> = state.written_in.iter().map(written_in).collect();
        lines.push(format!("Latest threads written in: {}", threads.join(", ")));
    }
    lines.extend(listed("Submolts (commented/seen)", &state.channels, |row| {
        format!("{} {}/{}", row.channel, row.commented, row.seen)
    }));
    lines.extend(listed("Browsed, oldest first", &state.browsed, |row| {
        format!("{} {}", row.channel, span(row.browsed_at, now))
    }));
    lines.extend(listed("Authors (commented/upvoted/seen)", &state.authors, |row| {
        format!("{} {}/{}/{}", row.author, row.commented, row.upvoted, row.seen)
    }));
    lines.extend(analytics_text::lines(&state.analytics));
    lines.extend(listed("Tools", &state.tools, |row| format!("{} {}", row.tool, row.calls)));
    lines.extend(listed("Never used", &state.unused_tools, |tool| (*tool).to_owned()));

    let mut page = TextPage::new();
    if page.items(&lines) < lines.len() {
        page.line("The rest did not fit; moltbook_export has the records.");
    }
    page.finish()
}

fn counts(Overview { session, seen, commented, voted, posts, .. }: &Overview) -> String {
    format!("Session {session} | {seen} seen, {commented} commented, {voted} voted, {posts} posts")
}

fn pending(overview: &Overview) -> Option<String> {
    let kinds =
        [(overview.pending_comments, "pending comment"), (overview.pending_other_writes, "other write")];
    let counts: Vec<_> =
        kinds.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(*count, noun)).collect();
    (!counts.is_empty()).then(|| format!("⏳ {} queued", counts.join(" and ")))
}

fn session_lines(overview: &Overview, now: Time) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(current) = &overview.this_session {
        lines.push(format!("This session: API {}; {}", calls(current.api), recap(current, usize::MAX)));
    }
    if let Some(last) = &overview.last_session {
        let ago = span(last.active_at, now);
        lines.push(format!("Last session ({}, {ago} ago): {}", last.number, recap(last, usize::MAX)));
        // If the session neither published nor read anything, the line above already shows its summary.
        let summary = last.summary.as_ref().filter(|_| last.published > 0 || last.threads_read > 0);
        lines.extend(summary.map(|summary| format!("Its summary: {}", summary.line(SUMMARY_CHARS))));
    }
    lines
}

fn api_line(ApiHistory { sessions, total, latest }: &ApiHistory) -> String {
    let average = total.requests as f64 / (*sessions).max(1) as f64;
    let latest: Vec<_> = latest.iter().map(|row| format!("#{} {}", row.session, row.requests)).collect();
    let over = counted(*sessions, "session");
    format!("API over {over}: {}, {average:.1} a session; latest {}", calls(*total), latest.join(", "))
}

fn calls(used: ApiUse) -> String {
    format!("{}, {}", counted(used.requests, "call"), counted(used.errors, "error"))
}

/// Up to `most` of a session's latest actions. If it took none, the number of threads that it read, or else
/// its summary.
fn recap(session: &SessionRecap, most: usize) -> String {
    let mut actions = session.latest_actions[session.latest_actions.len().saturating_sub(most)..].to_vec();
    let earlier = session.published - actions.len();
    actions.extend((earlier > 0).then(|| format!("{earlier} more")));
    match &session.summary {
        _ if !actions.is_empty() => actions.join("; "),
        _ if session.threads_read > 0 => format!("read {}", counted(session.threads_read, "thread")),
        Some(summary) => summary.line(SUMMARY_CHARS),
        None => "no actions".into(),
    }
}

fn written_in(thread: &ThreadWrittenIn) -> String {
    let mut ours = Vec::from_iter(thread.ours.then(|| "your post".to_owned()));
    ours.extend((thread.our_comments > 0).then(|| counted(thread.our_comments, "comment")));
    format!("{} ({})", thread.target.locator.id, ours.join(", "))
}

/// `label` and the entries of `list`, unless it has none.
fn listed<T>(label: &str, list: &Shortlist<T>, entry: impl Fn(&T) -> String) -> Option<String> {
    let mut entries: Vec<String> = list.items.iter().map(entry).collect();
    entries.extend((list.more > 0).then(|| format!("and {} more", list.more)));
    (!entries.is_empty()).then(|| format!("{label}: {}", entries.join(", ")))
}
