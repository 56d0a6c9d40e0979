//! Paging through a list whose order changes between calls, as items arrive, leave and are looked up.
//!
//! An offset therefore counts the items that earlier pages showed, not places in the present order.

use std::collections::HashSet;

use moltkeeper_actors::{PlatformHandle, Result, State, Table};
use moltkeeper_platforms::Ref;

use super::{Inbox, InboxMessage};

/// What the pages of each list have shown since its first page, in order.
const LISTED: Table<String, Vec<Ref>> = Table::new("inbox.listed");

/// The place in one list at which a page starts.
pub(crate) struct Paging<'a> {
    state: &'a State,
    list: String,
    passed: Vec<Ref>,
}

impl<'a> Paging<'a> {
    /// Also returns those of `messages` that the first `offset` places of the list did not hold.
    pub(crate) async fn resume(
        inbox: Inbox<'a>,
        platforms: &[PlatformHandle],
        offset: usize,
        mut messages: Vec<InboxMessage>,
    ) -> Result<(Self, Vec<InboxMessage>)> {
        let ids: Vec<&str> = platforms.iter().map(|platform| platform.id().as_str()).collect();
        let list = format!("{} {}", inbox.list as u8, ids.join(" "));
        let key = list.clone();
        let mut passed = inbox.state.read(move |tx| tx.get_or_default(&LISTED, &key)).await?;
        passed.truncate(offset);
        let earlier: HashSet<&Ref> = passed.iter().collect();
        messages.retain(|message| !earlier.contains(&message.r#ref));
        // An offset beyond what was shown skips items unseen, as in any list.
        let skipped = (offset - passed.len()).min(messages.len());
        passed.extend(messages.drain(..skipped).map(|message| message.r#ref));
        Ok((Self { state: inbox.state, list, passed }, messages))
    }

    /// Stores that the page showed `shown`.
    pub(crate) async fn record(self, shown: &[InboxMessage]) -> Result<()> {
        let Self { state, list, mut passed } = self;
        passed.extend(shown.iter().map(|message| message.r#ref.clone()));
        let stored = state.write(move |tx| match tx.get_or_default(&LISTED, &list)? == passed {
            true => Ok(()),
            false => tx.put(&LISTED, &list, &passed),
        });
        stored.await
    }
}
