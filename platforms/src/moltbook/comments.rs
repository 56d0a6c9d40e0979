//! Reading a post's comments: paged by root comment, each root with its whole subtree.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_with::apply;

use super::wire::{Named, author_of, comment_visibility};
use super::{Moltbook, fetch};
use crate::lenient::{Number, Stamp, Text, decode, or_none};
use crate::{Call, Item, ItemId, Locator, MAX_REPLY_DEPTH, MAX_RESPONSE_BYTES, Replies, Result, Visibility};

const MAX_PAGES: usize = 20;
/// No further page is read once this many comments, or this many bytes of them, are held.
const MAX_COMMENTS: usize = 20_000;
const MAX_BYTES: usize = MAX_RESPONSE_BYTES;
/// The greatest depth, counted from 0, at which Moltbook returns a reply. It stores deeper replies but never
/// returns them.
pub(super) const SERVED_DEPTH: usize = 5;

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
struct CommentsPage {
    comments: Vec<Box<RawValue>>,
    has_more: Option<bool>,
    next_cursor: Option<String>,
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
struct Comment {
    id: ItemId,
    content: Option<Text>,
    author: Option<Named>,
    upvotes: Option<Number>,
    downvotes: Option<Number>,
    created_at: Option<Stamp>,
    is_deleted: Option<bool>,
    #[serde(alias = "isSpam")]
    is_spam: Option<bool>,
    verification_status: Option<String>,
    #[serde(rename = "verificationStatus")]
    verification_status_camel: Option<String>,
    /// Kept as raw JSON and decoded one level at a time, so that a deeply nested thread does not run into the
    /// decoder's limit on depth.
    replies: Option<Vec<Box<RawValue>>>,
}

/// The comments that were read, newest root first, and what was left out.
#[derive(Default)]
pub(super) struct Comments {
    pub(super) items: Vec<Item>,
    pub(super) more_pages: bool,
    /// Replies were nested deeper than [`MAX_REPLY_DEPTH`].
    pub(super) cut: bool,
    /// A comment could not be decoded.
    pub(super) dropped: bool,
    /// The comments that are flagged as spam.
    pub(super) flagged: HashSet<ItemId>,
    seen: HashSet<ItemId>,
}

impl Comments {
    pub(super) fn into_replies(self) -> Replies {
        // Moltbook can be holding back deeper replies only if some comment is at the greatest depth that it
        // returns.
        let reaches_limit = self.items.iter().any(|item| item.depth == SERVED_DEPTH);
        let replies = Replies::new(self.items, self.more_pages || self.cut || self.dropped);
        Replies { deepest_served: reaches_limit.then_some(SERVED_DEPTH), ..replies }
    }

    fn add_trees(&mut self, post: &ItemId, roots: Vec<Box<RawValue>>) {
        let mut waiting: Vec<_> = roots.into_iter().rev().map(|root| (root, post.clone(), 0)).collect();
        while let Some((raw, parent, depth)) = waiting.pop() {
            let Some(comment) = decode::<Comment>(&raw) else {
                self.dropped = true;
                continue;
            };
            let replies = comment.replies.unwrap_or_default();
            let reply_count = replies.len() as u64;
            if depth + 1 < MAX_REPLY_DEPTH {
                waiting.extend(replies.into_iter().rev().map(|reply| (reply, comment.id.clone(), depth + 1)));
            } else {
                self.cut |= !replies.is_empty();
            }
            if !self.seen.insert(comment.id.clone()) {
                continue;
            }
            if comment.is_spam == Some(true) {
                self.flagged.insert(comment.id.clone());
            }
            let author = author_of(comment.author);
            let state = comment.verification_status.or(comment.verification_status_camel);
            let visibility = match comment.is_deleted {
                Some(true) => Visibility::Deleted,
                _ => comment_visibility(state, comment.content.as_ref()),
            };
            let text =
                comment.content.filter(|_| visibility != Visibility::Deleted).unwrap_or_default().untrusted();
            self.items.push(Item {
                created_at: comment.created_at.map(|stamp| stamp.0),
                parent: Some(parent),
                depth,
                upvotes: comment.upvotes.unwrap_or_default().count(),
                downvotes: comment.downvotes.unwrap_or_default().count(),
                replies: reply_count,
                visibility,
                ..Item::new(Locator::under(post.clone(), comment.id), author, text)
            });
        }
    }
}

impl Moltbook {
    /// Reads pages until the comments so far are `enough`.
    pub(super) async fn comments(
        &self,
        call: &Call,
        post: &ItemId,
        enough: impl Fn(&[Item]) -> bool,
    ) -> Result<Comments> {
        let mut read = Comments::default();
        let mut cursor: Option<String> = None;
        let mut bytes = 0;
        for _ in 0..MAX_PAGES {
            let path = ["posts", post.as_str(), "comments"];
            let request = self.public(call, &path).query("sort", "new").query("limit", 100);
            let page: CommentsPage = fetch(call, request.query_each("cursor", cursor.as_ref())).await?;
            bytes += page.comments.iter().map(|root| root.get().len()).sum::<usize>();
            read.add_trees(post, page.comments);
            let next = page.next_cursor.filter(|next| !next.is_empty());
            read.more_pages = page.has_more.unwrap_or(next.is_some());
            let is_full = bytes >= MAX_BYTES || read.items.len() >= MAX_COMMENTS;
            if !read.more_pages || is_full || next.is_none() || next == cursor || enough(&read.items) {
                break;
            }
            cursor = next;
        }
        Ok(read)
    }
}
