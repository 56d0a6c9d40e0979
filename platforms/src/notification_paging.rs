//! Paging through a newest-first notification list, a few pages a call, without missing an entry.
//!
//! The watermark is the time before which every entry has been delivered. A pass reads from the top of the
//! list down to the watermark, and may span several calls. The watermark rises only when a pass is complete,
//! so an entry that arrives during one pass is found by the next.
//!
//! On a platform where authors date their own entries, a new entry can appear anywhere below the watermark.
//! For such a list, each complete pass is followed by a look at older pages. Every entry on those pages is
//! delivered, even if it was delivered before.

use std::collections::BTreeSet;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::{ErrorKind, InboxPage, Result, Time};

const PAGES_PER_CALL: usize = 3;
/// How far the watermark stays behind the start of a pass. An entry that the server lists up to this long
/// after its timestamp is therefore still found, however many newer entries there are.
const OVERLAP: TimeDelta = TimeDelta::minutes(15);
/// How many delivered entries from below the watermark are remembered. An entry that is listed later than
/// `OVERLAP` allows can then be recognised as new among them, if it is on a page that is read anyway.
const KEPT_BELOW_WATERMARK: usize = 20;
/// The most delivered entries that a cursor remembers. If more than this many are newer than the watermark,
/// the oldest of them are forgotten and so delivered again.
const MAX_DELIVERED: usize = 200;
/// How far below the watermark backdated entries are looked for.
const LOOK_BACK: TimeDelta = TimeDelta::days(30);
/// When looking for backdated entries, how many pages after the end of the pass are read every time. The
/// pages beyond those are read in rotation, one page a call.
const NEAR_PAGES: usize = 2;

/// One notification.
pub(crate) struct Entry<T> {
    pub(crate) id: String,
    pub(crate) at: Option<Time>,
    pub(crate) value: T,
}

/// One page of the list.
pub(crate) struct NotificationPage<T> {
    pub(crate) entries: Vec<Entry<T>>,
    /// The server's cursor for the page after it.
    pub(crate) next: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    /// Every entry older than this has been delivered.
    watermark: Option<Time>,
    /// The newest entries that have been delivered.
    delivered: BTreeSet<(Time, String)>,
    /// An entry of this time or earlier may have been delivered though it is not in `delivered`.
    forgotten_until: Option<Time>,
    /// The server's cursor for the rest of an unfinished pass.
    resume: Option<String>,
    /// When the pass read the top of the list.
    began: Time,
    /// Whether the current pass has found an entry that no earlier pass had found.
    eventful: bool,
    /// The server's cursor for the page beyond `NEAR_PAGES` that the next look for backdated entries reads.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    far: Option<String>,
}

impl Cursor {
    /// Moves the page's undelivered entries to `fresh`. If `with_old` is set, every entry below the watermark
    /// is moved too. Returns whether the pass is complete.
    fn take<T>(&mut self, page: NotificationPage<T>, with_old: bool, fresh: &mut Vec<T>) -> bool {
        let watermark = self.watermark;
        let is_old = |entry: &Entry<T>| entry.at.is_some_and(|at| Some(at) < watermark);
        let reached_watermark = page.entries.last().is_some_and(is_old);
        for entry in page.entries {
            let wanted = match entry.at {
                Some(at) if is_old(&entry) && (with_old || Some(at) <= self.forgotten_until) => with_old,
                Some(at) => self.remember((at, entry.id)),
                None => true,
            };
            if wanted {
                fresh.push(entry.value);
            }
        }
        let advances = |next: &String| !next.is_empty() && Some(next) != self.resume.as_ref();
        self.resume = page.next.filter(|next| !reached_watermark && advances(next));
        self.resume.is_none()
    }

    /// Records `entry` as delivered. Returns whether it was not on record yet, and so has to be delivered
    /// now.
    fn remember(&mut self, entry: (Time, String)) -> bool {
        let unknown = self.delivered.insert(entry.clone());
        let forgotten = if self.delivered.len() > MAX_DELIVERED { self.forget_oldest() } else { None };
        self.eventful |= unknown && forgotten != Some(entry);
        unknown
    }

    fn forget_oldest(&mut self) -> Option<(Time, String)> {
        let oldest = self.delivered.pop_first()?;
        self.forgotten_until = self.forgotten_until.max(Some(oldest.0));
        Some(oldest)
    }

    /// The server's cursor for the page after `page`. `None` if there is no such page, or if `page` already
    /// reaches further back than `LOOK_BACK`.
    fn below<T>(&self, page: &NotificationPage<T>) -> Option<String> {
        let horizon = self.watermark.and_then(|mark| mark.checked_sub_signed(LOOK_BACK));
        let too_old = page.entries.last().is_some_and(|entry| entry.at.is_some_and(|at| Some(at) < horizon));
        page.next.clone().filter(|next| !too_old && !next.is_empty())
    }

    /// Looks for backdated entries: reads a few pages from `next` on, and adds their entries to `found`. A
    /// failed request ends the look without an error, since the next call looks again.
    async fn look_back<T, F: Future<Output = Result<NotificationPage<T>>>>(
        &mut self,
        mut next: Option<String>,
        found: &mut Vec<T>,
        mut fetch: impl FnMut(Option<String>) -> F,
    ) {
        let mut far = self.far.take();
        for page_number in 0..=NEAR_PAGES {
            let Some(following) = next.take() else { return };
            let from = far.take_if(|_| page_number == NEAR_PAGES).unwrap_or(following);
            let Ok(page) = fetch(Some(from)).await else { return };
            next = self.below(&page);
            found.extend(page.entries.into_iter().map(|entry| entry.value));
        }
        self.far = next;
    }

    fn raise_watermark(&mut self, kept_below: usize) {
        // The watermark rises no higher than the newest delivered entry (the server's clock) or than
        // `OVERLAP` before the pass began (our clock), so a clock that runs ahead cannot make us skip an
        // entry.
        let newest = self.delivered.last().map(|(at, _)| *at);
        self.watermark = self.watermark.max(newest.min(self.began.checked_sub_signed(OVERLAP)));
        let below = self.delivered.iter().take_while(|(at, _)| Some(*at) < self.watermark).count();
        (kept_below..below).for_each(|_| drop(self.forget_oldest()));
    }
}

/// Reads on from `cursor`. `fetch` gets the server's cursor, or `None` for the top of the list.
///
/// Returns the entries that it found, and a page that says where the next call starts. The caller turns the
/// entries into that page's notices.
pub(crate) async fn step<T, F: Future<Output = Result<NotificationPage<T>>>>(
    cursor: Option<&str>,
    now: Time,
    fetch: impl FnMut(Option<String>) -> F,
) -> Result<(Vec<T>, InboxPage)> {
    read_on(cursor, now, false, fetch).await
}

/// As [`step`], for a list whose entries can be backdated. Most of the entries that it returns have been
/// returned before, so the caller must tolerate repeats.
pub(crate) async fn step_looking_back<T, F: Future<Output = Result<NotificationPage<T>>>>(
    cursor: Option<&str>,
    now: Time,
    fetch: impl FnMut(Option<String>) -> F,
) -> Result<(Vec<T>, InboxPage)> {
    read_on(cursor, now, true, fetch).await
}

async fn read_on<T, F: Future<Output = Result<NotificationPage<T>>>>(
    cursor: Option<&str>,
    now: Time,
    looks_back: bool,
    mut fetch: impl FnMut(Option<String>) -> F,
) -> Result<(Vec<T>, InboxPage)> {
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
        let below = cursor.below(&page);
        if cursor.take(page, looks_back, &mut fresh) {
            cursor.raise_watermark(if looks_back { 0 } else { KEPT_BELOW_WATERMARK });
            if looks_back {
                cursor.look_back(below, &mut fresh, &mut fetch).await;
            }
            break;
        }
    }
    // New entries may have arrived at the top while a pass spanned several calls, so ask for another pass.
    // Stop asking once a pass has found nothing new.
    let more = cursor.resume.is_some() || (resumed && cursor.eventful);
    Ok((fresh, InboxPage::new(Vec::new(), serde_json::to_string(&cursor).ok(), more)))
}

#[cfg(test)]
mod tests;
