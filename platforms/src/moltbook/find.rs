//! Looking for a write whose answer was lost.

use super::Moltbook;
use super::wire::Post;
use crate::writes::not_covered;
use crate::{
    Action, Call, Error, ErrorKind, FeedQuery, Item, ItemId, Locator, Name, Outgoing, Receipt, Result,
    Visibility,
};

fn receipt(item: Item) -> Receipt {
    Receipt { visibility: item.visibility, ..Receipt::published(item.locator) }
}

fn unless_gone<T>(read: Result<T>) -> Result<Option<T>> {
    match read {
        Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
        read => read.map(Some),
    }
}

impl Moltbook {
    pub(super) async fn look_for(&self, call: &Call, write: &Outgoing) -> Result<Option<Receipt>> {
        match (&write.action, &write.locator) {
            (Action::Post { .. } | Action::Reply { .. }, Some(locator)) => {
                Ok(self.at(call, locator).await?.map(receipt))
            }
            (Action::Post { text, title, .. }, None) => {
                Ok(self.own_post(call, write, title.as_deref().unwrap_or_default(), text).await?.map(receipt))
            }
            (Action::Reply { to, text }, None) => {
                Ok(self.own_comment(call, write, to, text).await?.map(receipt))
            }
            (Action::Delete { target }, _) => {
                Ok(self.at(call, target).await?.is_none().then(Receipt::default))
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

    async fn at(&self, call: &Call, locator: &Locator) -> Result<Option<Item>> {
        match &locator.thread {
            None => unless_gone(self.post(call, &locator.id).await),
            Some(post) => {
                self.comment_where(call, post, |item| item.locator.id == locator.id, |_| false).await
            }
        }
    }

    async fn own_comment(
        &self,
        call: &Call,
        write: &Outgoing,
        to: &Locator,
        text: &str,
    ) -> Result<Option<Item>> {
        let name = self.own_name(call).await?;
        let is_it = |item: &Item| {
            name.same_as(&item.author)
                && item.parent.as_ref() == Some(&to.id)
                && item.text.reads_as(text)
                && !write.is_newer_than(item.created_at)
        };
        // Roots come newest first, so the search ends at the parent, or at an older root if we wrote one.
        let is_last_place = |item: &Item| match to.thread {
            Some(_) => item.locator.id == to.id,
            None => item.depth == 0 && write.is_newer_than(item.created_at),
        };
        self.comment_where(call, to.root(), is_it, is_last_place).await
    }

    /// The comment that `is_it`, which cannot be on a page after the one that `is_last_place` marks.
    async fn comment_where(
        &self,
        call: &Call,
        post: &ItemId,
        is_it: impl Fn(&Item) -> bool + Sync,
        is_last_place: impl Fn(&Item) -> bool + Sync,
    ) -> Result<Option<Item>> {
        let enough = |items: &[Item]| items.iter().any(|item| is_it(item) || is_last_place(item));
        let Some(read) = unless_gone(self.comments(call, post, &enough).await)? else {
            return Ok(None);
        };
        let covered = !read.cut && !read.dropped && (!read.more_pages || enough(&read.items));
        match read.items.into_iter().find(&is_it) {
            None if !covered => Err(not_covered("the comments")),
            found => Ok(found),
        }
    }

    async fn own_post(&self, call: &Call, write: &Outgoing, title: &str, text: &str) -> Result<Option<Item>> {
        let name = self.own_name(call).await?;
        let could_be = |post: &Item| {
            name.same_as(&post.author)
                && post.title.as_ref().is_some_and(|theirs| theirs.reads_as(title))
                && !write.is_newer_than(post.created_at)
        };

        let query = FeedQuery { author: Some(name.raw().to_owned()), ..FeedQuery::newest(25) };
        let page = self.posts(call, &query).await?;
        let listed: Vec<Item> = page.posts.items.into_iter().filter_map(Post::into_item).collect();
        let reached_older = listed.last().is_some_and(|post| write.is_newer_than(post.created_at));
        let covered = page.posts.dropped == 0 && (reached_older || page.has_more != Some(true));
        if let Some(post) = listed.into_iter().find(|post| could_be(post) && post.text.reads_as(text)) {
            return Ok(Some(post));
        }

        // A post whose challenge is unanswered may be listed only on the profile, as a preview.
        let previews = self.agent(call, Some(name.raw())).await?.into_profile().recent;
        for preview in previews.into_iter().filter(&could_be).collect::<Vec<_>>() {
            match unless_gone(self.post(call, &preview.locator.id).await)? {
                Some(post) if post.text.reads_as(text) => return Ok(Some(post)),
                Some(_) => {}
                None => return Ok(Some(Item { visibility: Visibility::Pending, ..preview })),
            }
        }
        if covered { Ok(None) } else { Err(not_covered("our recent posts")) }
    }
}
