//! Paging through a newest-first notification list, a few pages a call, without missing an entry.
//!
//! A pass runs from the top of the list down to the watermark, and may span several calls. The
//! watermark rises only when a pass is complete, so whatever arrives meanwhile is met by the next.

use std::collections::BTreeSet;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::{ErrorKind, InboxPage, Notice, Result, Time};

const PAGES_PER_CALL: usize = 3;
/// How late an entry may be listed, after the time that it bears, and still be found.
const OVERLAP: TimeDelta = TimeDelta::minutes(15);
/// Beyond this many entries within the overlap, the oldest are delivered again.
const MAX_DELIVERED: usize = 200;

/// One notification.
pub(crate) struct Entry<T> {
    pub(crate) id: String,
    pub(crate) at: Option<Time>,
    pub(crate) value: T,
}

/// One page of the list.
pub(crate) struct Page<T> {
    pub(crate) entries: Vec<Entry<T>>,
    /// The server's cursor for the page after it.
    pub(crate) next: Option<String>,
}

/// The entries that one call found.
pub(crate) struct Step<T> {
    pub(crate) fresh: Vec<T>,
    pub(crate) progress: Progress,
}

/// Where the next call starts.
pub(crate) struct Progress {
    cursor: Cursor,
    more: bool,
}

impl Progress {
    pub(crate) fn with(self, notices: Vec<Notice>) -> InboxPage {
        InboxPage { notices, cursor: serde_json::to_string(&self.cursor).ok(), more: self.more }
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    /// Every entry older than this has been delivered.
    watermark: Option<Time>,
    /// The newest entries that have been delivered.
    delivered: BTreeSet<(Time, String)>,
    /// The server's cursor for the rest of an unfinished pass.
    resume: Option<String>,
    /// When the pass read the top of the list.
    began: Time,
    /// Whether the pass has met an entry that no earlier pass had.
    eventful: bool,
}

impl Cursor {
    /// Moves the page's new entries to `fresh`. Returns whether the pass is complete.
    fn take<T>(&mut self, page: Page<T>, fresh: &mut Vec<T>) -> bool {
        let watermark = self.watermark;
        let is_old = |entry: &Entry<T>| entry.at.is_some_and(|at| Some(at) < watermark);
        let reached_watermark = page.entries.last().is_some_and(is_old);
        for entry in page.entries.into_iter().filter(|entry| !is_old(entry)) {
            if entry.at.is_none_or(|at| self.remember((at, entry.id))) {
                fresh.push(entry.value);
            }
        }
        let advances = |next: &String| !next.is_empty() && Some(next) != self.resume.as_ref();
        self.resume = page.next.filter(|next| !reached_watermark && advances(next));
        self.resume.is_none()
    }

    /// Returns whether `entry` has to be delivered.
    fn remember(&mut self, entry: (Time, String)) -> bool {
        let unknown = self.delivered.insert(entry.clone());
        let forgotten = if self.delivered.len() > MAX_DELIVERED { self.delivered.pop_first() } else { None };
        self.eventful |= unknown && forgotten != Some(entry);
        unknown
    }

    fn raise_watermark(&mut self) {
        // Held down by both clocks, so that neither hides an entry by running ahead.
        let newest = self.delivered.last().map(|(at, _)| *at);
        self.watermark = self.watermark.max(newest.min(self.began.checked_sub_signed(OVERLAP)));
        let watermark = self.watermark;
        self.delivered.retain(|(at, _)| Some(*at) >= watermark);
    }
}

/// Reads on from `cursor`. `fetch` gets the server's cursor, or `None` for the top of the list.
pub(crate) async fn step<T, F: Future<Output = Result<Page<T>>>>(
    cursor: Option<&str>,
    now: Time,
    mut fetch: impl FnMut(Option<String>) -> F,
) -> Result<Step<T>> {
    let mut cursor: Cursor = cursor.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
    let resumed = cursor.resume.is_some();
    let mut fresh = Vec::new();
    for page_number in 0..PAGES_PER_CALL {
        if cursor.resume.is_none() {
            cursor.began = now;
            cursor.eventful = false;
        }
        let page = match fetch(cursor.resume.clone()).await {
            // The server no longer takes the stored cursor, so the pass starts over.
            Err(error) if resumed && page_number == 0 && error.kind == ErrorKind::Rejected => {
                cursor.resume = None;
                continue;
            }
            page => page?,
        };
        if cursor.take(page, &mut fresh) {
            cursor.raise_watermark();
            break;
        }
    }
    // The top of the list may have grown during a long pass. One that finds nothing ends the chase.
    let more = cursor.resume.is_some() || (resumed && cursor.eventful);
    Ok(Step { fresh, progress: Progress { cursor, more } })
}

#[cfg(test)]
mod tests;
