//! Turning posts and threads into items, leaving out whatever moderation hides from the reading account.

use std::cmp::Reverse;

use serde_json::value::RawValue;

use super::moderation::{Reader, warnings};
use super::uri::{AtUri, belongs_to};
use super::wire::{Actor, Node, Post, PostThread};
use super::{ANCESTORS, embeds};
use crate::lenient::{List, Number, decode, each};
use crate::{
    Attachment, Counts, Details, Excerpt, Item, ItemId, Locator, MAX_REPLY_DEPTH, Remark, Replies, Result,
    Thread, Untrusted, Withheld,
};

/// The author and text of `post`, even if moderation hides the post. A request that the agent stop has to be
/// honoured whatever labels the post has.
pub(super) fn remark(post: &Post) -> Remark {
    let text = post.record.as_ref().map(|record| Untrusted::new(record.text())).unwrap_or_default();
    Remark::from(&Item { text, ..without_words(post) })
}

/// `post` as an item, without anything that its author wrote or attached.
fn without_words(post: &Post) -> Item {
    let author = post.author.as_ref().map(Actor::name).unwrap_or_default();
    Item {
        created_at: post.time(),
        parent: post.reply().map(|reply| reply.parent.uri.clone()),
        ..Item::new(Locator::top(post.uri.clone()), author, Untrusted::default()).with_counts(counts(post))
    }
}

pub(super) fn counts(post: &Post) -> Counts {
    let [replies, upvotes, reposts] =
        [post.reply_count, post.like_count, post.repost_count].map(|count| count.map(Number::count));
    Counts { replies, upvotes, reposts }
}

impl Reader<'_> {
    /// `post`, without its words if they are withheld.
    pub(super) fn item(&self, post: &Post) -> Item {
        self.item_unless(self.withholds(post), post)
    }

    /// `post`, unless it is withheld.
    pub(super) fn shown(&self, post: &Post) -> Option<Item> {
        Some(self.item(post)).filter(|item| item.withheld.is_none())
    }

    /// The post `id` as something that another answers or quotes. `post` is its view, if we have one.
    pub(super) fn excerpt(&self, id: &ItemId, post: Option<&Post>) -> Box<Excerpt> {
        let ours = self.did.as_deref().is_some_and(|did| belongs_to(id, did));
        Box::new(match post.filter(|post| post.record.is_some()) {
            Some(post) => Excerpt::of(self.item(post), ours),
            None => Excerpt::unread(Locator::top(id.clone()), ours),
        })
    }

    fn item_unless(&self, withheld: Option<Withheld>, post: &Post) -> Item {
        let bare = Item { withheld, ..without_words(post) };
        let Some(record) = post.record.as_ref().filter(|_| withheld.is_none()) else { return bare };

        let mut attachments: Vec<Attachment> = self.quote_in(post).into_iter().collect();
        attachments.extend(record.embed.as_deref().map(embeds::media).unwrap_or_default());
        let card = attachments.iter().find_map(|attachment| match attachment {
            Attachment::Card { url, .. } => Some(url.clone()),
            _ => None,
        });
        let links: Vec<Untrusted> = record.hidden_links().map(Untrusted::new).collect();
        for link in links.iter().filter(|link| Some(*link) != card.as_ref()).cloned().map(Attachment::Link) {
            if !attachments.contains(&link) {
                attachments.push(link);
            }
        }
        Item {
            text: Untrusted::new(record.text()),
            url: card.into_iter().chain(links).find(|link| !record.text().contains(link.raw())),
            details: Details { attachments, labels: warnings(post), ..Details::default() },
            ..bare
        }
    }

    /// The post that `post` quotes, as an attachment. The AppView's view of a quoted post holds no further
    /// views, so the recursion stops at a quote's quote.
    fn quote_in(&self, post: &Post) -> Option<Attachment> {
        let named = embeds::quoted(post.record.as_ref()?.embed.as_deref()?)?.uri;
        if AtUri::of_post(&named).is_err() {
            // The embedded record is not a post but a feed, a list or a starter pack, so show it as a link.
            return Some(Attachment::Link(Untrusted::new(named.as_str())));
        }
        let view = post.embed.as_deref().and_then(embeds::quoted);
        Some(Attachment::Quote(self.excerpt(&named, view.as_ref())))
    }

    pub(super) fn thread(&self, PostThread { thread: mut top, threadgate }: PostThread) -> Result<Thread> {
        let item = |post: &Post| {
            let hidden = self.options.hide_muted
                && !self.wrote(post)
                && threadgate.as_ref().is_some_and(|gate| gate.hides(&post.uri));
            self.item_unless(self.withholds(post).or(hidden.then_some(Withheld::HiddenReply)), post)
        };
        let post = item(&top.take_post()?);
        let above = |node: &Node| node.parent.as_deref().and_then(decode::<Node>);
        let ancestors = std::iter::successors(above(&top), above).take(ANCESTORS);
        let mut before: Vec<Item> = ancestors.filter_map(|node| node.post.as_ref().map(item)).collect();
        before.retain(|earlier| earlier.withheld.is_none());
        before.reverse();

        let mut replies = Replies::new(Vec::new(), top.replies.is_none() && post.replies > 0);
        let mut waiting = newest_first(top.replies, 0);
        while let Some((node, depth)) = waiting.pop() {
            let Some(reply) = node.post else { continue };
            let reply = Item { depth, ..item(&reply) };
            match node.replies.filter(|_| depth + 1 < MAX_REPLY_DEPTH) {
                None => replies.more |= reply.replies > 0,
                below => waiting.extend(newest_first(below, depth + 1)),
            }
            match reply.withheld {
                Some(_) => replies.withheld += 1,
                None => replies.items.push(reply),
            }
        }
        Ok(Thread { before, post, replies })
    }
}

/// Decodes sibling replies and sorts them newest first, so that popping them off a stack yields the oldest
/// first.
fn newest_first(siblings: Option<List<Box<RawValue>>>, depth: usize) -> Vec<(Node, usize)> {
    let mut nodes: Vec<(Node, usize)> =
        each(&siblings).filter_map(|raw| Some((decode(raw)?, depth))).collect();
    nodes.reverse();
    nodes.sort_by_key(|(node, _)| Reverse(node.post.as_ref().and_then(Post::time)));
    nodes
}
