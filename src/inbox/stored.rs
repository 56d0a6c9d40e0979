//! The inbox as it was last fetched, for the operator. Reading it makes no request and marks nothing as shown.

use std::cmp::Reverse;

use moltkeeper_actors::{Ctx, Result};
use moltkeeper_platforms::PlatformId;

use super::item::InboxItem;
use super::items::InboxList;
use super::list::InboxView;
use super::ranking::sort_first;

/// Up to `limit` items of `list` after the first `offset`, the real and the new first, and how many it has.
pub(crate) async fn page(
    ctx: &Ctx,
    list: InboxList,
    offset: usize,
    limit: usize,
) -> Result<(Vec<(PlatformId, InboxItem)>, usize)> {
    let summaries = InboxView::new(&ctx.platforms).summaries.clone();
    let read = ctx.state.read(move |tx| {
        summaries.read(tx, |all| {
            let mut listed: Vec<_> = all.all().filter(|one| one.is_listed_in(list)).enumerate().collect();
            let first = sort_first(&mut listed, offset.saturating_add(limit), |(number, one)| {
                (one.is_by_dismissed_author(), one.canned().is_some(), Reverse(one.at), *number)
            });
            let mut page = Vec::new();
            for (_, one) in first.iter().skip(offset) {
                page.extend(one.item(tx)?.map(|item| (one.platform.clone(), item)));
            }
            Ok((page, listed.len()))
        })?
    });
    read.await
}
