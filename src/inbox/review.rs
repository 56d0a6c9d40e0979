//! Checking that open items still wait: they may have been deleted, hidden or answered elsewhere.

use std::collections::HashMap;

use moltkeeper_actors::{PlatformHandle, Result};
use moltkeeper_platforms::{Account, ErrorKind, Locator, NoticeState};

use super::item::InboxItem;
use super::items;
use super::list::{InboxView, is_due};
use super::missing::found_gone;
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
        let ranked = self.ranked(std::slice::from_ref(platform)).await?;
        let mut open: Vec<InboxItem> = ranked.into_iter().map(|waiting| waiting.item).collect();
        if open.is_empty() {
            return Ok(false);
        }
        let (pressing, others) = open.split_at(open.len().min(ALWAYS_REVIEWED));
        let mut due: Vec<&InboxItem> = others.iter().filter(|item| is_due(item, platform)).collect();
        due.sort_by_key(|item| item.checked_at);
        let unseen_left = due.get(REVIEWED_IN_TURN).is_some_and(|item| item.checked_at.is_none());
        let mut chosen: Vec<&InboxItem> =
            pressing.iter().chain(due.into_iter().take(REVIEWED_IN_TURN)).collect();
        // A client may look closely at only the first few.
        chosen.sort_by_key(|item| item.checked_at);

        let reviewed = match self.review(platform, &chosen).await {
            Err(failure) if failure.is(ErrorKind::Unsupported) => false,
            outcome => outcome.map(|()| true)?,
        };
        open.retain(|item| !reviewed || item.author.is_none());
        self.look_up_threads(platform, account, open).await?;
        Ok(reviewed && unseen_left)
    }

    async fn review(&self, platform: &PlatformHandle, items: &[&InboxItem]) -> Result<()> {
        let places: Vec<Locator> = items.iter().map(|item| item.locator.clone()).collect();
        let asked = &places;
        let standings = platform.read(|client, call| async move { client.review(&call, asked).await });
        let mut standings: HashMap<_, _> = standings.await?.into_iter().collect();
        accounts::note_names(
            platform,
            standings.values().filter_map(|standing| match standing {
                NoticeState::Waiting(item) => Some(&item.author),
                _ => None,
            }),
        );
        let items: Vec<(InboxItem, bool)> =
            items.iter().map(|&item| (item.clone(), is_due(item, platform))).collect();
        let (id, policy) = (platform.id().clone(), platform.inbox_policy());
        let stored = self.state.write(move |tx| {
            let now = tx.now();
            for (open, was_due) in items {
                let place = &open.locator;
                let current = match standings.remove(&place.id) {
                    Some(NoticeState::Waiting(current)) => Some(current),
                    Some(NoticeState::Answered) if !policy.close_answered_elsewhere => None,
                    Some(NoticeState::Answered | NoticeState::Withheld) => {
                        items::close(tx, &id, &place.id).map(|_| None)?
                    }
                    Some(NoticeState::Gone) => found_gone(tx, &id, &open).map(|()| None)?,
                    _ => None,
                };
                items::update(tx, &id, &place.id, |item| {
                    if let Some(current) = &current {
                        item.refresh(current);
                    }
                    // Otherwise every call would rewrite every item.
                    if was_due {
                        item.checked_at = Some(now);
                    }
                })?;
            }
            Ok(())
        });
        stored.await
    }
}
