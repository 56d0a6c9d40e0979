//! Looking for a write whose answer was lost.

use super::Declared;
use super::declaration::Paging;
use super::reads::NewestItems;
use super::routes::Role;
use crate::error::unless_gone;
use crate::lost_writes::{inconclusive, not_covered};
use crate::{
    Action, Audience, Call, Error, Item, ItemId, Locator, Outgoing, Receipt, Result, Sort, Time, Untrusted,
};

/// A list with fewer entries than this is taken to be complete. A longer one may have been cut off, since
/// sites cap their pages at sizes that we do not know.
const SMALLEST_PAGE: usize = 10;
/// The landmark is the time of the third-newest item. If it were the newest, one item with a false date in
/// the future could make the search pass over our write as too old.
const LANDMARK_RANK: usize = 3;

impl Declared {
    /// A time on the site's own clock from before `action` is sent, so that a later search for the write can
    /// ignore older items. `None` if there is no such time to be had, which does not stop the write.
    pub(super) async fn landmark(&self, call: &Call, action: &Action) -> Option<String> {
        let channel = match action {
            Action::Post { channel, .. } => channel.as_deref(),
            Action::Reply { .. } if self.is_stream() => None,
            _ => return None,
        };
        let page = self.newest_page(call, channel).await.ok()?;
        let mut times: Vec<Time> = page.items.iter().filter_map(|item| item.created_at).collect();
        times.sort_unstable();
        times.iter().rev().nth(LANDMARK_RANK - 1).map(Time::to_rfc3339)
    }

    pub(super) async fn look_for(&self, call: &Call, write: &Outgoing) -> Result<Option<Receipt>> {
        let (mut items, complete) = match &write.action {
            Action::Reply { to, .. } if !self.is_stream() => self.replies_under(call, to.root()).await?,
            Action::Post { channel, .. } => self.written_since(call, channel.as_deref(), write).await?,
            Action::Reply { .. } => self.written_since(call, None, write).await?,
            Action::Delete { target } => return Ok(self.is_gone(call, target).await?.then(Receipt::default)),
            _ => return Err(Error::unsupported("looking for a like")),
        };

        let may_be_ours = |item: &Item| {
            self.account.name.is_none() || item.author.is_unknown() || self.account.is(&item.author)
        };
        let is_misnamed =
            |item: &Item| !may_be_ours(item) && !write.is_other_write(item) && write.reads_as(item);
        let under_another_name = items.iter().any(is_misnamed);
        items.retain(may_be_ours);
        match write.settle_among(&items, complete)? {
            Some(found) => Ok(Some(self.receipt(call, &write.action, found.locator).await)),
            None if under_another_name => {
                Err(inconclusive("the text is there under another name; check the `name` setting"))
            }
            None => Ok(None),
        }
    }

    /// The replies that are listed under `post`, and whether that is all of them.
    async fn replies_under(&self, call: &Call, post: &ItemId) -> Result<(Vec<Item>, bool)> {
        if self.is_read_from_feed() {
            return Ok((self.read_thread(call, post).await?.replies.items, false));
        }
        let Some(raw) = unless_gone(self.fetch_item(call, post).await)? else {
            return Ok((Vec::new(), true));
        };
        let Some(raw) = unless_gone(self.with_replies(call, post, raw).await)? else {
            return Ok((Vec::new(), false));
        };
        let replies = self.thread_of(post, &raw)?.replies;
        // Unless the route is paged or the post gives its number of replies, a long list may be only the
        // first page.
        let is_all =
            !replies.more && (raw.is_paged || self.is_counted(&raw) || replies.items.len() < SMALLEST_PAGE);
        Ok((replies.items, is_all))
    }

    /// The items in the feed that may be newer than `write`, and whether the feed was read far enough to have
    /// them all.
    async fn written_since(
        &self,
        call: &Call,
        channel: Option<&str>,
        write: &Outgoing,
    ) -> Result<(Vec<Item>, bool)> {
        let (mut items, mut complete) = self.newer_than(write, self.newest_page(call, channel).await?);
        if !complete && self.routes.get(Role::Feed).is_some_and(|feed| feed.paging != Paging::None {}) {
            (items, complete) =
                self.newer_than(write, self.page(call, channel, Sort::New, usize::MAX).await?);
        }
        // A feed may leave out items that are not public, so it cannot prove such a write absent.
        Ok((items, complete && write.audience() == Audience::Public))
    }

    fn newer_than(&self, write: &Outgoing, mut page: NewestItems) -> (Vec<Item>, bool) {
        if self.is_stream() {
            page.items.reverse();
        }
        let own_earlier =
            page.items.iter().filter(|item| write.came_after(item)).filter_map(|item| item.created_at);
        let landmark = write.prepared.landmark.as_ref().and_then(|time| time.parse::<Time>().ok());
        let since = own_earlier.chain(landmark).max();
        let is_older = |time: Option<Time>| time.is_some() && time < since;

        // Check the order of the last few items only, since pinned posts come first whatever their age.
        let far_end: Vec<Option<Time>> =
            page.items.iter().rev().take(5).map(|item| item.created_at).collect();
        let reaches_back = far_end.is_sorted() && far_end.first().is_some_and(|time| is_older(*time));
        let is_everything = page.items.len() < SMALLEST_PAGE.min(self.page_size());
        page.items.retain(|item| !is_older(item.created_at));
        // A site may rewrite a body beyond recognition. So for a post that is known to be recent, blank the
        // body, which makes a matching title enough.
        for item in page.items.iter_mut().filter(|item| since.is_some() && item.created_at.is_some()) {
            if item.title.is_some() && write.action.title().is_some() {
                item.text = Untrusted::default();
            }
        }
        (page.items, !page.has_gaps && (reaches_back || is_everything))
    }

    async fn is_gone(&self, call: &Call, target: &Locator) -> Result<bool> {
        self.route(Role::Item, "looking for a deletion")?;
        let Some(thread) = unless_gone(self.read_thread(call, target.root()).await)? else { return Ok(true) };
        if target.thread.is_none() || thread.replies.items.iter().any(|reply| reply.locator == *target) {
            return Ok(false);
        }
        if thread.replies.more { Err(not_covered("the replies")) } else { Ok(true) }
    }
}
