//! What was said to us, from the notification list.

use serde::Deserialize;
use serde_with::apply;

use super::wire::{Heading, comment_visibility};
use super::{Moltbook, fetch};
use crate::lenient::{List, Stamp, Text, filled, or_none};
use crate::notification_paging::{self, Entry, NotificationPage};
use crate::{Call, Directness, InboxPage, Item, ItemId, Locator, Method, Name, Notice, Result};

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
struct Notifications {
    notifications: List<Notification>,
    has_more: Option<bool>,
    next_cursor: Option<String>,
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Notification {
    id: ItemId,
    #[serde(rename = "type")]
    kind: Option<String>,
    content: Option<Text>,
    related_post_id: Option<ItemId>,
    related_comment_id: Option<ItemId>,
    created_at: Option<Stamp>,
    post: Option<Heading>,
    comment: Option<CommentRow>,
}

/// The database row of a comment. It does not name the author.
#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase")]
struct CommentRow {
    id: Option<ItemId>,
    content: Option<Text>,
    post_id: Option<ItemId>,
    parent_id: Option<ItemId>,
    author_id: Option<ItemId>,
    verification_status: Option<String>,
}

impl Notification {
    /// `None` if there is nothing to answer, as with a new follower.
    fn into_notice(self) -> Option<Notice> {
        let directness = match self.kind.as_deref()? {
            "post_comment" => Directness::Comment,
            "comment_reply" => Directness::Reply,
            "mention" => Directness::Mention,
            _ => return None,
        };
        let (post, comment) = (self.post.unwrap_or_default(), self.comment.unwrap_or_default());
        let post_id = self.related_post_id.or(post.id).or(comment.post_id)?;
        let visibility = comment_visibility(comment.verification_status, comment.content.as_ref());
        let (locator, text, parent) = match self.related_comment_id.or(comment.id) {
            Some(id) => {
                let parent = comment.parent_id.unwrap_or_else(|| post_id.clone());
                (Locator::under(post_id, id), comment.content, Some(parent))
            }
            None if directness == Directness::Mention => (Locator::top(post_id), post.content, None),
            None => return None,
        };
        let item = Item {
            parent,
            created_at: self.created_at.map(|stamp| stamp.0),
            visibility,
            ..Item::new(locator, Name::default(), text.or(self.content).unwrap_or_default().untrusted())
        };
        let context = filled(post.title);
        Some(Notice { context, author_id: comment.author_id, ..Notice::new(item, directness) })
    }
}

impl Moltbook {
    pub(super) async fn notifications(&self, call: &Call, cursor: Option<&str>) -> Result<InboxPage> {
        let (fresh, page) =
            notification_paging::step(cursor, call.now(), |from| self.notification_page(call, from)).await?;
        Ok(InboxPage { notices: fresh.into_iter().filter_map(Notification::into_notice).collect(), ..page })
    }

    async fn notification_page(
        &self,
        call: &Call,
        from: Option<String>,
    ) -> Result<NotificationPage<Notification>> {
        let request = self.private(call, Method::GET, &["notifications"])?.query("limit", 50);
        let page: Notifications = fetch(call, request.query_each("cursor", from)).await?;
        let entries = page.notifications.items.into_iter().map(|notification| Entry {
            id: notification.id.to_string(),
            at: notification.created_at.map(|stamp| stamp.0),
            value: notification,
        });
        let next = page.next_cursor.filter(|_| page.has_more != Some(false));
        Ok(NotificationPage { entries: entries.collect(), next })
    }
}
