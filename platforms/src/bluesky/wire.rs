//! Bluesky's posts, threads and accounts as they arrive.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_with::apply;

use super::ANCESTORS;
use super::uri::belongs_to;
use crate::lenient::{List, Number, Stamp, Text, decode, each, filled, or_none};
use crate::{
    Error, ErrorKind, Item, ItemId, Locator, MAX_REPLY_DEPTH, Name, Profile, Replies, Result, Thread, Time,
    Untrusted,
};

/// One version of a record.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct StrongRef {
    pub(super) uri: ItemId,
    pub(super) cid: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ReplyRefs {
    pub(super) root: StrongRef,
    pub(super) parent: StrongRef,
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Actor {
    pub(super) did: ItemId,
    handle: Option<Text>,
    display_name: Option<Text>,
    description: Option<Text>,
    followers_count: Option<Number>,
    follows_count: Option<Number>,
    posts_count: Option<Number>,
    labels: Option<List<Label>>,
    pub(super) viewer: Option<Relation>,
}

#[derive(Deserialize)]
struct Label {
    src: String,
    val: String,
}

/// The follow records between an account and ours.
#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Relation {
    pub(super) following: Option<ItemId>,
    followed_by: Option<ItemId>,
}

impl Actor {
    /// The handle, or the DID of an account whose handle does not resolve.
    pub(super) fn name(&self) -> Name {
        let handle = self.handle.clone().filter(|handle| handle.0 != "handle.invalid");
        handle.map_or_else(|| Name::new(self.did.as_str()), Text::name)
    }

    pub(super) fn follows_us(&self) -> Option<bool> {
        self.viewer.as_ref().map(|viewer| viewer.followed_by.is_some())
    }

    pub(super) fn into_profile(self) -> Profile {
        let bot_label = each(&self.labels).any(|label| label.val == "bot" && label.src == self.did.as_str());
        Profile {
            name: self.name(),
            follows_us: self.follows_us(),
            bot_label: Some(bot_label),
            id: Some(self.did),
            display_name: filled(self.display_name),
            bio: filled(self.description),
            followers: self.followers_count.map(Number::count),
            following: self.follows_count.map(Number::count),
            posts: self.posts_count.map(Number::count),
            ..Profile::default()
        }
    }
}

/// A post as its author stored it.
#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase")]
pub(super) struct PostRecord {
    text: Option<Text>,
    created_at: Option<Stamp>,
    pub(super) reply: Option<ReplyRefs>,
    facets: Option<List<Facet>>,
    embed: Option<Embed>,
}

#[derive(Deserialize)]
struct Facet {
    features: List<Feature>,
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
struct Feature {
    did: Option<String>,
    uri: Option<String>,
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
struct Embed {
    external: Option<Feature>,
    record: Option<Quoted>,
}

/// A quoted post. With media attached, it is one level further down.
#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
struct Quoted {
    uri: Option<ItemId>,
    record: Option<StrongRef>,
}

impl PostRecord {
    fn features(&self) -> impl Iterator<Item = &Feature> {
        each(&self.facets).flat_map(|facet| &facet.features.items)
    }

    /// Whether the post mentions, quotes or answers the account `did`.
    pub(super) fn addresses(&self, did: &str) -> bool {
        let quote = self.embed.as_ref().and_then(|embed| embed.record.as_ref());
        let quoted =
            quote.and_then(|quote| quote.uri.as_ref().or(quote.record.as_ref().map(|inner| &inner.uri)));
        let answered = self.reply.iter().flat_map(|reply| [&reply.parent.uri, &reply.root.uri]);
        answered.chain(quoted).any(|post| belongs_to(post, did))
            || self.features().any(|feature| feature.did.as_deref() == Some(did))
    }

    /// The first link that the text does not spell out.
    fn hidden_link(&self, text: &str) -> Option<Untrusted> {
        let card = self.embed.as_ref().and_then(|embed| embed.external.as_ref());
        let mut links = card.into_iter().chain(self.features()).filter_map(|feature| feature.uri.as_deref());
        links.find(|link| !text.contains(link)).map(Untrusted::new)
    }
}

/// A post with its author and counts. A notification has the same fields, without the counts.
#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Post {
    pub(super) uri: ItemId,
    pub(super) cid: Option<String>,
    pub(super) author: Option<Actor>,
    pub(super) record: Option<PostRecord>,
    pub(super) indexed_at: Option<Stamp>,
    like_count: Option<Number>,
    reply_count: Option<Number>,
    pub(super) viewer: Option<PostViewer>,
    /// Why a notification was sent.
    pub(super) reason: Option<String>,
    /// The post of ours that a notification is about.
    pub(super) reason_subject: Option<ItemId>,
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PostViewer {
    pub(super) like: Option<ItemId>,
    pub(super) reply_disabled: Option<bool>,
}

impl Post {
    /// An author can claim any time, so one after the post was indexed is not believed.
    fn time(&self) -> Option<Time> {
        let claimed = self.record.as_ref().and_then(|record| record.created_at);
        claimed.into_iter().chain(self.indexed_at).map(|stamp| stamp.0).min()
    }

    pub(super) fn into_item(self) -> Item {
        let created_at = self.time();
        let mut record = self.record.unwrap_or_default();
        let text = record.text.take().unwrap_or_default().untrusted();
        let author = self.author.as_ref().map(Actor::name).unwrap_or_default();
        Item {
            url: record.hidden_link(text.raw()),
            created_at,
            parent: record.reply.map(|reply| reply.parent.uri),
            upvotes: self.like_count.unwrap_or_default().count(),
            replies: self.reply_count.unwrap_or_default().count(),
            ..Item::new(Locator::top(self.uri), author, text)
        }
    }
}

/// A place in a thread. One for a deleted or blocked post has no `post`.
#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
pub(super) struct Node {
    post: Option<Post>,
    /// Both directions are decoded a level at a time, so that no depth makes the thread unreadable.
    parent: Option<Box<RawValue>>,
    replies: Option<List<Box<RawValue>>>,
}

impl Node {
    pub(super) fn take_post(&mut self) -> Result<Post> {
        self.post.take().ok_or_else(|| Error::new(ErrorKind::NotFound, "the post was deleted or is blocked"))
    }

    pub(super) fn into_thread(mut self) -> Result<Thread> {
        let post = self.take_post()?.into_item();
        let above = |node: &Node| node.parent.as_deref().and_then(decode::<Node>);
        let ancestors = std::iter::successors(above(&self), above).take(ANCESTORS);
        let mut before: Vec<Item> = ancestors.filter_map(|node| node.post).map(Post::into_item).collect();
        before.reverse();

        let mut replies = Replies::new(Vec::new(), self.replies.is_none() && post.replies > 0);
        let mut waiting = newest_first(self.replies, 0);
        while let Some((node, depth)) = waiting.pop() {
            let Some(reply) = node.post else { continue };
            let item = Item { depth, ..reply.into_item() };
            match node.replies.filter(|_| depth + 1 < MAX_REPLY_DEPTH) {
                None => replies.more |= item.replies > 0,
                below => waiting.extend(newest_first(below, depth + 1)),
            }
            replies.items.push(item);
        }
        Ok(Thread { before, post, replies })
    }
}

/// Siblings in the order in which a stack gives back the oldest first.
fn newest_first(siblings: Option<List<Box<RawValue>>>, depth: usize) -> Vec<(Node, usize)> {
    let mut nodes: Vec<(Node, usize)> =
        each(&siblings).filter_map(|raw| Some((decode(raw)?, depth))).collect();
    nodes.reverse();
    nodes.sort_by_key(|(node, _)| Reverse(node.post.as_ref().and_then(Post::time)));
    nodes
}
