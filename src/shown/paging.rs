//! Paging through a list whose order changes between calls, as items arrive, leave and are ranked anew.
//!
//! An offset therefore counts the items that the caller's earlier pages showed, not places in the present order.

use std::collections::HashSet;

use moltkeeper_actors::{CallInfo, Result, State, Table};
use moltkeeper_platforms::Ref;
use serde::{Deserialize, Serialize};

use super::fingerprint;

/// Where the latest pages of each list ended, oldest first.
const BOOKMARKS: Table<String, Vec<Bookmark>> = Table::incidental("paging.bookmarks");
const BOOKMARKS_KEPT: usize = 64;

/// Who is paging.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Pager {
    Client(u64),
    /// Any caller in this session that has no client id. Such callers cannot be told apart, so a new bookmark
    /// does not replace their earlier ones.
    AnyIn(Option<u64>),
}

/// The end of a page.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Bookmark {
    pager: Pager,
    offset: usize,
    /// The fingerprints of the items on this page and all earlier ones, in order.
    passed: Vec<u64>,
}

/// The place in one list at which a page starts.
pub(crate) struct Paging {
    state: State,
    list: String,
    start: Bookmark,
}

impl Paging {
    /// Removes from `items` those that the caller has already paged past, which are the first `offset` that
    /// it was shown of `list`. `fingerprint_of` gives the [`fingerprint`] of an item's ref.
    pub(crate) async fn resume<T>(
        state: &State,
        call: &CallInfo,
        list: String,
        offset: usize,
        items: &mut Vec<T>,
        fingerprint_of: impl Fn(&T) -> u64,
    ) -> Result<Self> {
        let (key, pager) = (list.clone(), call.client().map_or(Pager::AnyIn(call.session()), Pager::Client));
        let bookmarks = match offset {
            0 => Vec::new(),
            _ => state.read(move |tx| tx.get_or_default(&BOOKMARKS, &key)).await?,
        };
        let (reached, mut passed) = passed_before(&bookmarks, pager, offset);
        let earlier: HashSet<u64> = passed.iter().copied().collect();
        items.retain(|item| !earlier.contains(&fingerprint_of(item)));
        // An offset beyond what was shown skips items unseen, as in any list.
        let skipped = (offset - reached).min(items.len());
        passed.extend(items.drain(..skipped).map(|item| fingerprint_of(&item)));
        Ok(Self { state: state.clone(), list, start: Bookmark { pager, offset, passed } })
    }

    /// Stores that the page showed `shown`.
    pub(crate) async fn record(self, shown: Vec<Ref>) -> Result<()> {
        let Self { state, list, start: mut end } = self;
        end.offset = end.offset.saturating_add(shown.len());
        end.passed.extend(shown.iter().map(fingerprint));
        let stored = state.write(move |tx| {
            let mut bookmarks = tx.get_or_default(&BOOKMARKS, &list)?;
            if bookmarks.contains(&end) {
                return Ok(());
            }
            bookmarks.retain(|old| old.pager != end.pager || matches!(old.pager, Pager::AnyIn(_)));
            bookmarks.push(end);
            bookmarks.drain(..bookmarks.len().saturating_sub(BOOKMARKS_KEPT));
            tx.put(&BOOKMARKS, &list, &bookmarks)
        });
        stored.await
    }
}

/// How far towards `offset` the earlier pages of `pager` reached, and what they showed on the way.
fn passed_before(bookmarks: &[Bookmark], pager: Pager, offset: usize) -> (usize, Vec<u64>) {
    let mut own: Vec<&Bookmark> = bookmarks.iter().filter(|mark| mark.pager == pager).collect();
    let latest = own.last().copied();
    if own.is_empty() {
        // A caller that has reconnected or begun a new session has no bookmarks under its new identity, so
        // consider everyone's.
        own.extend(bookmarks);
    }
    own.retain(|mark| mark.offset == offset);
    let Some((first, others)) = own.split_first() else {
        let up_to =
            |mark: &Bookmark| (mark.offset.min(offset), mark.passed.iter().copied().take(offset).collect());
        return latest.map(up_to).unwrap_or_default();
    };
    // Any of these bookmarks may be the caller's, so only the items that all of them have passed are left
    // out. That may repeat an item, but skips none.
    let mut passed = first.passed.clone();
    for other in others {
        let theirs: HashSet<&u64> = other.passed.iter().collect();
        passed.retain(|item| theirs.contains(item));
    }
    (offset, passed)
}
