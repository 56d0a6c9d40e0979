//! Paging through a list whose order changes between calls, as items arrive, leave and are ranked anew.
//!
//! An offset therefore counts the items that earlier pages showed, not places in the present order.

use std::collections::HashSet;

use moltkeeper_actors::{Result, State, Table};
use moltkeeper_platforms::Ref;

/// What the pages of each list have shown since its first page, in order.
const LISTED: Table<String, Vec<Ref>> = Table::new("paging");

/// The place in one list at which a page starts.
pub(crate) struct Paging {
    state: State,
    list: String,
    passed: Vec<Ref>,
}

impl Paging {
    /// Leaves in `items` those that the first `offset` places of `list` did not hold.
    pub(crate) async fn resume<T>(
        state: &State,
        list: String,
        offset: usize,
        items: &mut Vec<T>,
        ref_of: fn(&T) -> &Ref,
    ) -> Result<Self> {
        let key = list.clone();
        let mut passed = state.read(move |tx| tx.get_or_default(&LISTED, &key)).await?;
        passed.truncate(offset);
        let earlier: HashSet<&Ref> = passed.iter().collect();
        items.retain(|item| !earlier.contains(ref_of(item)));
        // An offset beyond what was shown skips items unseen, as in any list.
        let skipped = (offset - passed.len()).min(items.len());
        passed.extend(items.drain(..skipped).map(|item| ref_of(&item).clone()));
        Ok(Self { state: state.clone(), list, passed })
    }

    /// Stores that the page showed `shown`.
    pub(crate) async fn record(self, shown: Vec<Ref>) -> Result<()> {
        let Self { state, list, mut passed } = self;
        passed.extend(shown);
        let stored = state.write(move |tx| match tx.get_or_default(&LISTED, &list)? == passed {
            true => Ok(()),
            false => tx.put(&LISTED, &list, &passed),
        });
        stored.await
    }
}
