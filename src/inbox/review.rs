//! Checking that open items still wait: they may have been deleted, hidden or answered elsewhere.

use std::collections::HashMap;

use chrono::TimeDelta;
use moltkeeper_actors::{PlatformHandle, Result};
use moltkeeper_platforms::{Account, ErrorKind, Locator, NoticeState, Shape, Time};

use super::item::InboxItem;
use super::items;
use super::list::InboxView;
use super::missing::found_gone;
use super::ranking::{Waiting, sort_first};
use crate::app::WithApp;
use crate::people::accounts;

/// The most pressing items are reviewed in every call. No page of a result holds more.
const ALWAYS_REVIEWED: usize = 50;
/// How many of the others get their turn in one call.
const REVIEWED_IN_TURN: usize = 100;

impl InboxView<'_> {
    /// Has the client review the platform's items, or else reads some of their threads. Returns
    /// whether the client has yet to see some of them for the first time.
    pub(super) async fn check_items(&self, platform: &PlatformHandle, account: &Account) -> Result<bool> {
        let mut open = self.waiting(std::slice::from_ref(platform)).await?;
        if open.is_empty() {
            return Ok(false);
        }
        let is_due = due_test(platform);
        let pressing = sort_first(&mut open, ALWAYS_REVIEWED, |one| one.rank).len();
        let mut due: Vec<_> = open[pressing..].iter().filter(|one| is_due(one.summary.checked_at)).collect();
        let unseen_left =
            due.iter().filter(|one| one.summary.checked_at.is_none()).count() > REVIEWED_IN_TURN;
        let longest_unchecked = |one: &&Waiting| (one.summary.checked_at, one.rank);
        let in_turn = sort_first(&mut due, REVIEWED_IN_TURN, longest_unchecked);
        let mut chosen: Vec<_> = open[..pressing].iter().chain(in_turn.iter().copied()).collect();
        // A client may look closely at only the first few.
        chosen.sort_by_key(longest_unchecked);
        let chosen = self.whole_items(chosen).await?;

        let reviewed = match self.review(platform, chosen).await {
            Err(failure) if failure.is(ErrorKind::Unsupported) => false,
            outcome => outcome.map(|()| true)?,
        };
        // Without a review, only an item's thread shows whether it still waits.
        let rereads = !reviewed && platform.spec().shape != Shape::Stream;
        open.retain(|one| !one.summary.has_author || (rereads && is_due(one.summary.checked_at)));
        self.look_up_threads(platform, account, open).await?;
        Ok(reviewed && unseen_left)
    }

    async fn review(&self, platform: &PlatformHandle, items: Vec<InboxItem>) -> Result<()> {
        let places: Vec<Locator> = items.iter().map(|item| item.locator.clone()).collect();
        let asked = &places;
        let standings = platform.read(|client, call| async move { client.review(&call, asked).await });
        let mut standings: HashMap<_, _> = standings.await?.into_iter().collect();
        let authors = standings.values().filter_map(|standing| match standing {
            NoticeState::Waiting(item) => Some(&item.author),
            _ => None,
        });
        accounts::note_names(platform, authors);
        let is_due = due_test(platform);
        let policy = platform.inbox_policy();
        let stored = platform.write_store(move |tx, on| {
            let now = tx.now();
            for open in items {
                let place = &open.locator;
                let current = match standings.remove(&place.id) {
                    Some(NoticeState::Waiting(current)) => Some(current),
                    Some(NoticeState::Answered) if !policy.close_answered_elsewhere => None,
                    Some(NoticeState::Answered) => {
                        items::close_answered_elsewhere(tx, on, &place.id).map(|()| None)?
                    }
                    Some(NoticeState::Withheld) => items::close(tx, on, &place.id).map(|_| None)?,
                    Some(NoticeState::Gone) => found_gone(tx, on, &open).map(|()| None)?,
                    _ => None,
                };
                items::update(tx, on, &place.id, |item| {
                    if let Some(current) = &current {
                        item.refresh(current);
                    }
                    // Otherwise every call would rewrite every item.
                    if is_due(open.checked_at) {
                        item.checked_at = Some(now);
                    }
                })?;
            }
            Ok(())
        });
        stored.await
    }
}

/// Tells from when an item was last checked whether it is time to ask `platform` about it again.
fn due_test(platform: &PlatformHandle) -> impl Fn(Option<Time>) -> bool + use<> {
    let (now, wait) = (platform.now(), TimeDelta::from_std(platform.inbox_policy().recheck_after).ok());
    let from = wait.and_then(|wait| now.checked_sub_signed(wait)).unwrap_or(Time::MIN_UTC);
    // A check that is dated far ahead was made under a wrong clock.
    let to = wait.and_then(|wait| now.checked_add_signed(wait)).unwrap_or(Time::MAX_UTC);
    move |checked| checked.is_none_or(|checked| checked <= from || checked >= to)
}
