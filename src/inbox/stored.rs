//! The inbox as it was last fetched, for the operator. Reading it makes no request and marks nothing as shown.

use std::cmp::Reverse;

use moltkeeper_actors::{Ctx, Result};
use moltkeeper_platforms::PlatformId;

use super::item::InboxItem;
use super::items::{self, InboxList};
use crate::people::WithBlocklist;

/// Up to `limit` items of `list` after the first `offset`, the real and the new first, and how many it has.
pub(crate) async fn page(
    ctx: &Ctx,
    list: InboxList,
    offset: usize,
    limit: usize,
) -> Result<(Vec<(PlatformId, InboxItem)>, usize)> {
    let blocklist = ctx.blocklist().clone();
    let read = ctx.state.read(move |tx| {
        let mut items = items::everywhere(tx, list)?;
        items.retain(|(platform, item)| {
            !item.author.as_ref().is_some_and(|author| blocklist.hides(platform, author))
        });
        items.sort_by_key(|(_, item)| (item.canned().is_some(), Reverse(item.at)));
        let total = items.len();
        Ok((items.into_iter().skip(offset).take(limit).collect(), total))
    });
    read.await
}
