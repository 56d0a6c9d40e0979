//! Checking that what Moltbook accepted can be seen.

use chrono::TimeDelta;

use super::comments::{Comments, SERVED_DEPTH};
use super::own_comments::OwnComments;
use super::read::OnePost;
use super::{Moltbook, fetch};
use crate::error::unless_gone;
use crate::{Call, Item, ItemId, Locator, Outgoing, Result, Sighting, Visibility};

/// If the returned id belongs to a post with the same words as ours, that post counts as an older one only if
/// it predates the write by more than this.
const MUCH_OLDER: TimeDelta = TimeDelta::hours(1);

impl Moltbook {
    pub(super) async fn sighting(&self, call: &Call, write: &Outgoing) -> Result<Option<Sighting>> {
        match (&write.locator, write.action.target()) {
            (Some(ours), Some(to)) => self.comment_sighting(call, write, &ours.id, &to).await,
            (Some(ours), None) => self.post_sighting(call, write, &ours.id).await.map(Some),
            (None, _) => Ok(None),
        }
    }

    async fn post_sighting(&self, call: &Call, write: &Outgoing, id: &ItemId) -> Result<Sighting> {
        let read = unless_gone(fetch(call, self.public(call, &["posts", id.as_str()])).await)?;
        let Some(OnePost { post }) = read else { return Ok(Sighting::Missing) };
        let flagged = post.is_spam == Some(true);
        let Some(post) = post.into_item() else { return Ok(Sighting::Missing) };
        let titles = post.title.as_ref().zip(write.action.title());
        let other_title = titles.is_some_and(|(theirs, ours)| !theirs.reads_as(ours));
        let other_text = !post.text.reads_as(write.action.text().unwrap_or_default());
        let other_words = other_title && (write.is_newer_than(post.created_at) || other_text);
        let much_older = post.created_at.is_some_and(|at| write.sent_at - at > MUCH_OLDER);
        Ok(if write.is_other_write(&post) || other_words || much_older {
            Sighting::OlderItem
        } else if flagged {
            Sighting::Spam
        } else {
            served(&post)
        })
    }

    /// Whether our comment `id` can be seen. Only the thread shows what readers get, and only the list of our
    /// own comments is known to carry the spam flag. So the first page of each is read, concurrently.
    async fn comment_sighting(
        &self,
        call: &Call,
        write: &Outgoing,
        id: &ItemId,
        to: &Locator,
    ) -> Result<Option<Sighting>> {
        let (own, thread) =
            futures::join!(self.own_comments(call, |_| true), self.comments(call, to.root(), |_| true));
        let own = own.ok().flatten().unwrap_or_default();
        if own.flagged.contains(id) {
            return Ok(Some(Sighting::Spam));
        }
        let Some(thread) = unless_gone(thread)? else { return Ok(Some(Sighting::Missing)) };
        Ok(in_thread(&thread, write, id, to).or_else(|| in_own_list(&own, id, to)))
    }
}

fn served(item: &Item) -> Sighting {
    if item.visibility == Visibility::Published { Sighting::Visible } else { Sighting::Missing }
}

fn among<'a>(items: &'a [Item], id: &ItemId) -> Option<&'a Item> {
    items.iter().find(|item| item.locator.id == *id)
}

/// What the thread's first page shows of our comment `id`. `None` if the place where the comment belongs is
/// not on that page.
fn in_thread(thread: &Comments, write: &Outgoing, id: &ItemId, to: &Locator) -> Option<Sighting> {
    if let Some(comment) = among(&thread.items, id) {
        return Some(match (write.is_other_write(comment), thread.flagged.contains(id)) {
            (true, _) => Sighting::OlderItem,
            (_, true) => Sighting::Spam,
            _ => served(comment),
        });
    }
    if thread.dropped || thread.cut {
        return None;
    }
    match (&to.thread, among(&thread.items, &to.id)) {
        (Some(_), Some(parent)) if parent.depth >= SERVED_DEPTH => Some(Sighting::TooDeep),
        (Some(_), Some(_)) => Some(Sighting::Missing),
        _ if thread.more_pages => None,
        // The parent accepted our reply, so it exists. It is missing from a thread that reaches the depth
        // limit, so it must lie below that limit.
        (Some(_), None) if thread.items.iter().any(|item| item.depth == SERVED_DEPTH) => {
            Some(Sighting::TooDeep)
        }
        _ => Some(Sighting::Missing),
    }
}

fn in_own_list(own: &OwnComments, id: &ItemId, to: &Locator) -> Option<Sighting> {
    let Some(comment) = among(&own.items, id) else {
        return (own.ended && !own.dropped).then_some(Sighting::Missing);
    };
    let depth = own.depths.get(id).copied().or(to.thread.is_none().then_some(0))?;
    Some(if depth > SERVED_DEPTH { Sighting::TooDeep } else { served(comment) })
}
