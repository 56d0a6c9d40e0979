//! Our own comments, whatever post they are under. The route is undocumented and may be missing.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use serde_with::apply;

use super::wire::{Heading, comment_visibility};
use super::{Moltbook, fetch};
use crate::lenient::{List, Number, Stamp, Text, or_none};
use crate::{Call, ErrorKind, Item, ItemId, Locator, Method, Name, Result};

const MAX_PAGES: usize = 3;
/// If the server does not say whether there are more, a list with fewer entries than this is taken to be
/// complete. A longer one may have been cut off.
const SMALLEST_PAGE: usize = 10;

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
struct OwnCommentsPage {
    comments: List<Row>,
    has_more: Option<bool>,
    next_cursor: Option<String>,
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
struct Row {
    id: ItemId,
    content: Option<Text>,
    #[serde(alias = "postId")]
    post_id: Option<ItemId>,
    post: Option<Heading>,
    #[serde(alias = "parentId")]
    parent_id: Option<ItemId>,
    created_at: Option<Stamp>,
    depth: Option<Number>,
    #[serde(alias = "isSpam")]
    is_spam: Option<bool>,
    verification_status: Option<String>,
    #[serde(rename = "verificationStatus")]
    verification_status_camel: Option<String>,
}

impl Row {
    /// The comment as an item. Its thread and its parent are left unset if the row does not name them.
    fn into_item(self) -> Item {
        let locator = Locator { id: self.id, thread: self.post_id.or(self.post.and_then(|post| post.id)) };
        let state = self.verification_status.or(self.verification_status_camel);
        Item {
            parent: self.parent_id,
            created_at: self.created_at.map(|stamp| stamp.0),
            visibility: comment_visibility(state, self.content.as_ref()),
            ..Item::new(locator, Name::default(), self.content.unwrap_or_default().untrusted())
        }
    }
}

/// The comments that were listed.
#[derive(Default)]
pub(super) struct OwnComments {
    pub(super) items: Vec<Item>,
    /// The list was read to its end.
    pub(super) ended: bool,
    /// A row could not be decoded.
    pub(super) dropped: bool,
    /// The comments that are flagged as spam.
    pub(super) flagged: HashSet<ItemId>,
    /// The depth of each comment whose row gives one.
    pub(super) depths: HashMap<ItemId, usize>,
}

impl OwnComments {
    /// Whether the comments are sorted newest first, so that any on unread pages are older than all of these.
    pub(super) fn is_newest_first(&self) -> bool {
        self.items.iter().all(|item| item.created_at.is_some())
            && self.items.iter().rev().is_sorted_by_key(|item| item.created_at)
    }
}

impl Moltbook {
    /// Reads pages until the comments so far are `enough`. `None` if the server has no such list.
    pub(super) async fn own_comments(
        &self,
        call: &Call,
        enough: impl Fn(&[Item]) -> bool,
    ) -> Result<Option<OwnComments>> {
        let (mut read, mut cursor) = (OwnComments::default(), None::<String>);
        for _ in 0..MAX_PAGES {
            let request = self.private(call, Method::GET, &["agents", "me", "comments"])?.query("limit", 100);
            let page: OwnCommentsPage = match fetch(call, request.query_each("cursor", cursor.as_ref())).await
            {
                Err(error) if matches!(error.kind, ErrorKind::NotFound | ErrorKind::Rejected) => {
                    return Ok(cursor.map(|_| read));
                }
                page => page?,
            };
            let next = page.next_cursor.filter(|next| !next.is_empty());
            let is_short = next.is_none() && page.comments.items.len() < SMALLEST_PAGE;
            read.ended = page.has_more.map_or(is_short, |more| !more);
            read.dropped |= page.comments.dropped > 0;
            for row in page.comments.items {
                read.flagged.extend(row.is_spam.filter(|spam| *spam).map(|_| row.id.clone()));
                read.depths.extend(row.depth.map(|depth| (row.id.clone(), depth.count() as usize)));
                read.items.push(row.into_item());
            }
            if read.ended || next.is_none() || next == cursor || enough(&read.items) {
                break;
            }
            cursor = next;
        }
        Ok(Some(read))
    }
}
