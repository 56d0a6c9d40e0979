//! Looking for a write whose answer was lost.

use super::Moltbook;
use super::comments::SERVED_DEPTH;
use super::wire::Post;
use crate::error::unless_gone;
use crate::lost_writes::{found, inconclusive, not_covered, rule_out};
use crate::{
    Action, Call, Error, ErrorKind, FeedQuery, Item, Locator, Name, Outgoing, Receipt, Result, Visibility,
};

/// The most post previews from our profile that one search reads in full.
const MAX_PREVIEWS: usize = 3;

fn is_live(item: &Item) -> bool {
    item.visibility != Visibility::Deleted
}

/// What one listing holds of our comments under a post.
#[derive(Default)]
struct Listed {
    ours: Vec<Item>,
    /// Whether the listing is complete enough that the comment being looked for would be in it, if it
    /// existed.
    complete: bool,
}

impl Moltbook {
    pub(super) async fn look_for(&self, call: &Call, write: &Outgoing) -> Result<Option<Receipt>> {
        match (&write.action, &write.locator) {
            (Action::Post { .. } | Action::Reply { .. }, Some(locator)) => {
                Ok(self.own_item(call, locator).await?.filter(is_live).as_ref().map(found))
            }
            (Action::Post { .. }, None) => self.lost_post(call, write).await.map(Some),
            (Action::Reply { to, .. }, None) => self.lost_comment(call, write, to).await,
            (Action::Delete { target }, _) => {
                Ok(self.at(call, target).await?.filter(is_live).is_none().then(Receipt::default))
            }
            (Action::Describe { text }, _) => {
                let bio = self.agent(call, None).await?.into_profile().bio.unwrap_or_default();
                Ok(bio.reads_as(text).then(Receipt::default))
            }
            _ => Err(Error::unsupported("looking for a vote or a follow")),
        }
    }

    async fn own_name(&self, call: &Call) -> Result<Name> {
        let name = match &call.account().name {
            Some(name) => Some(name.clone()),
            None => self.own_account(call).await?.name,
        };
        name.ok_or_else(|| Error::new(ErrorKind::NotTheApi, "the server did not give our account's name"))
    }

    /// As [`at`](Self::at), for an item of ours. A comment is first looked for in the list of our own
    /// comments, because its thread may not show it if it is nested too deep or lies too many pages back.
    async fn own_item(&self, call: &Call, locator: &Locator) -> Result<Option<Item>> {
        let is_it = |item: &Item| item.locator.id == locator.id;
        if locator.thread.is_some()
            && let Ok(Some(own)) = self.own_comments(call, |items| items.iter().any(is_it)).await
            && let Some(item) = own.items.into_iter().find(is_it)
        {
            return Ok(Some(Item { locator: locator.clone(), ..item }));
        }
        self.at(call, locator).await
    }

    async fn at(&self, call: &Call, locator: &Locator) -> Result<Option<Item>> {
        let Some(post) = &locator.thread else { return unless_gone(self.post(call, &locator.id).await) };
        let is_it = |item: &Item| item.locator.id == locator.id;
        let read = self.comments(call, post, |items| items.iter().any(is_it)).await;
        let Some(read) = unless_gone(read)? else { return Ok(None) };
        let complete = !(read.cut || read.dropped || read.more_pages);
        match read.items.into_iter().find(is_it) {
            None if !complete => Err(not_covered("the comments")),
            item => Ok(item),
        }
    }

    /// Looks for a comment in two listings: our own comments, and the thread. Finding it in either confirms
    /// it. It counts as absent if at least one listing is complete, and neither has a comment that could be
    /// this one.
    async fn lost_comment(&self, call: &Call, write: &Outgoing, to: &Locator) -> Result<Option<Receipt>> {
        let confirmed = |listed: &Listed| listed.ours.iter().find(|item| write.reads_as(item)).map(found);
        let own = self.among_own_comments(call, write, to).await;
        if let Some(receipt) = own.as_ref().ok().and_then(confirmed) {
            return Ok(Some(receipt));
        }
        let first_page_only = own.as_ref().is_ok_and(|own| own.complete);
        let Some(thread) = unless_gone(self.in_thread(call, write, to, first_page_only).await)? else {
            return Ok(None);
        };
        if let Some(receipt) = confirmed(&thread) {
            return Ok(Some(receipt));
        }
        let own = own?;
        let in_place = |item: &&Item| item.parent.as_ref().is_none_or(|parent| *parent == to.id);
        let is_in_thread = |item: &&Item| thread.ours.iter().any(|seen| seen.locator.id == item.locator.id);
        // For a comment that is in both listings, use the thread's copy, because only the thread is sure to
        // say what the comment answers.
        let unexplained = own.ours.iter().filter(|item| !is_in_thread(item)).chain(&thread.ours);
        rule_out(unexplained.filter(in_place), own.complete || thread.complete)
    }

    async fn among_own_comments(&self, call: &Call, write: &Outgoing, to: &Locator) -> Result<Listed> {
        let reaches_back = |items: &[Item]| items.iter().any(|item| write.came_after(item));
        let Some(mut own) = self.own_comments(call, reaches_back).await? else {
            return Ok(Listed::default());
        };
        let complete = !own.dropped && (own.ended || own.is_newest_first() && reaches_back(&own.items));
        let since =
            own.items.iter().filter(|item| write.came_after(item)).filter_map(|item| item.created_at).max();
        own.items.retain(|item| {
            item.locator.thread.as_ref().is_none_or(|post| post == to.root())
                && !write.is_other_write(item)
                && (item.created_at.is_none() || item.created_at >= since)
        });
        own.items.iter_mut().for_each(|item| item.locator.thread = Some(to.root().clone()));
        Ok(Listed { ours: own.items, complete })
    }

    async fn in_thread(
        &self,
        call: &Call,
        write: &Outgoing,
        to: &Locator,
        first_page_only: bool,
    ) -> Result<Listed> {
        let name = self.own_name(call).await?;
        let may_be_it = |item: &Item| {
            (item.author.is_unknown() || name.same_as(&item.author)) && !write.is_other_write(item)
        };
        // Top-level comments come newest first, each with its whole subtree. So the search for a reply can
        // end at its parent, and the search for a top-level comment at an earlier top-level comment of ours.
        let is_last_place = |item: &Item| match to.thread {
            Some(_) => item.locator.id == to.id,
            None => item.depth == 0 && write.came_after(item),
        };
        let enough = |items: &[Item]| {
            first_page_only
                || items.iter().any(|item| is_last_place(item) || may_be_it(item) && write.reads_as(item))
        };
        let mut read = self.comments(call, to.root(), enough).await?;
        let covered = match read.items.iter().find(|item| is_last_place(item)) {
            Some(last) => last.depth < SERVED_DEPTH,
            // If the parent comment is not in the listing, neither are its replies, so only the search for a
            // top-level comment can be complete.
            None => to.thread.is_none() && !read.more_pages,
        };
        read.items.retain(may_be_it);
        Ok(Listed { ours: read.items, complete: covered && !read.dropped })
    }

    /// Looks for a post. A post can be confirmed but never proved absent, because Moltbook's listings leave
    /// out flagged posts and some others.
    async fn lost_post(&self, call: &Call, write: &Outgoing) -> Result<Receipt> {
        let name = self.own_name(call).await?;
        let query = FeedQuery { author: Some(name.raw().to_owned()), ..FeedQuery::newest(25) };
        let listed = self.posts(call, &query).await?.posts.items.into_iter().filter_map(Post::into_item);
        let mut listed = listed.filter(|post| name.same_as(&post.author) && !write.is_other_write(post));
        if let Some(post) = listed.find(|post| write.reads_as(post)) {
            return Ok(found(&post));
        }

        // A post whose challenge is unanswered may be listed only on the profile, as a preview.
        let mut previews = self.agent(call, Some(name.raw())).await?.into_profile().recent;
        let title = write.action.title().unwrap_or_default();
        previews.retain(|post| {
            !write.is_other_write(post) && post.title.as_ref().is_some_and(|theirs| theirs.reads_as(title))
        });
        for preview in previews.into_iter().take(MAX_PREVIEWS) {
            let post = unless_gone(self.post(call, &preview.locator.id).await)?;
            let post = post.unwrap_or(Item { visibility: Visibility::Pending, ..preview });
            if write.reads_as(&post) {
                return Ok(found(&post));
            }
        }
        Err(inconclusive("it is not listed, but Moltbook's listings leave some posts out"))
    }
}
