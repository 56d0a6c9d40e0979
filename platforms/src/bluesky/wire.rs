//! Bluesky's posts, threads and accounts as they arrive.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_with::apply;

use super::embeds;
use super::uri::belongs_to;
use crate::lenient::{List, Number, Stamp, Text, each, filled, or_none};
use crate::{Error, ErrorKind, ItemId, Name, Profile, Result, Time};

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
    pub(super) labels: Option<List<Label>>,
    pub(super) viewer: Option<Relation>,
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
pub(super) struct Label {
    /// Who applied it.
    pub(super) src: String,
    pub(super) val: String,
    /// What it is on.
    pub(super) uri: Option<String>,
}

/// The follows, blocks and mutes between an account and ours.
#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Relation {
    pub(super) following: Option<ItemId>,
    followed_by: Option<ItemId>,
    muted: Option<bool>,
    blocked_by: Option<bool>,
    blocking: Option<String>,
}

impl Actor {
    /// The handle, or the DID of an account whose handle does not resolve.
    pub(super) fn name(&self) -> Name {
        let handle = self.handle.clone().filter(|handle| handle.0 != "handle.invalid");
        handle.map_or_else(|| Name::new(self.did.as_str()), Text::name).with_account(Some(self.did.clone()))
    }

    pub(super) fn follows_us(&self) -> Option<bool> {
        self.viewer.as_ref().map(|viewer| viewer.followed_by.is_some())
    }

    pub(super) fn is_muted(&self) -> bool {
        self.viewer.as_ref().is_some_and(|viewer| viewer.muted == Some(true))
    }

    /// Whether either of us blocks the other.
    pub(super) fn is_cut_off(&self) -> bool {
        let has_block = |viewer: &Relation| viewer.blocked_by == Some(true) || viewer.blocking.is_some();
        self.viewer.as_ref().is_some_and(has_block)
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
    pub(super) langs: Option<List<String>>,
    pub(super) embed: Option<Box<RawValue>>,
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
struct Facet {
    index: Option<Span>,
    features: List<Feature>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Span {
    byte_start: usize,
    byte_end: usize,
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
struct Feature {
    did: Option<String>,
    uri: Option<String>,
}

impl PostRecord {
    pub(super) fn text(&self) -> &str {
        self.text.as_ref().map_or("", |text| &text.0)
    }

    fn features(&self) -> impl Iterator<Item = &Feature> {
        each(&self.facets).flat_map(|facet| &facet.features.items)
    }

    /// Whether the post mentions, quotes or answers the account `did`.
    pub(super) fn addresses(&self, did: &str) -> bool {
        let quoted = self.embed.as_deref().and_then(embeds::quoted).map(|post| post.uri);
        let answered = self.reply.iter().flat_map(|reply| [&reply.parent.uri, &reply.root.uri]);
        answered.chain(&quoted).any(|post| belongs_to(post, did))
            || self.features().any(|feature| feature.did.as_deref() == Some(did))
    }

    /// The addresses of the links whose text in the post differs from the address.
    pub(super) fn hidden_links(&self) -> impl Iterator<Item = &str> {
        each(&self.facets).flat_map(|facet| {
            let words = facet.index.as_ref().and_then(|span| self.text().get(span.byte_start..span.byte_end));
            let links = facet.features.items.iter().filter_map(|feature| feature.uri.as_deref());
            links.filter(move |link| Some(*link) != words)
        })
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
    pub(super) like_count: Option<Number>,
    pub(super) reply_count: Option<Number>,
    pub(super) repost_count: Option<Number>,
    pub(super) viewer: Option<PostViewer>,
    pub(super) labels: Option<List<Label>>,
    /// The AppView's view of what the record embeds. A notification has none.
    pub(super) embed: Option<Box<RawValue>>,
    pub(super) threadgate: Option<Threadgate>,
    /// Why a notification was sent.
    pub(super) reason: Option<String>,
}

/// The rules that a thread's author has set for it.
#[derive(Deserialize)]
pub(super) struct Threadgate {
    record: ThreadgateRecord,
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ThreadgateRecord {
    hidden_replies: Option<List<ItemId>>,
}

impl Threadgate {
    pub(super) fn hides(&self, reply: &ItemId) -> bool {
        each(&self.record.hidden_replies).any(|hidden| hidden == reply)
    }
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PostViewer {
    pub(super) like: Option<ItemId>,
    pub(super) repost: Option<ItemId>,
    pub(super) reply_disabled: Option<bool>,
    pub(super) embedding_disabled: Option<bool>,
    pub(super) thread_muted: Option<bool>,
}

impl Post {
    /// When the post was written. An author can claim any time, so the time of indexing is used if it is
    /// earlier.
    pub(super) fn time(&self) -> Option<Time> {
        let claimed = self.record.as_ref().and_then(|record| record.created_at);
        claimed.into_iter().chain(self.indexed_at).map(|stamp| stamp.0).min()
    }

    pub(super) fn is_by(&self, did: &str) -> bool {
        belongs_to(&self.uri, did)
    }

    pub(super) fn reply(&self) -> Option<&ReplyRefs> {
        self.record.as_ref()?.reply.as_ref()
    }
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
pub(super) struct PostThread {
    pub(super) thread: Node,
    pub(super) threadgate: Option<Threadgate>,
}

/// One position in a thread's tree. The node of a deleted or blocked post has no `post`.
#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
pub(super) struct Node {
    pub(super) post: Option<Post>,
    /// The parent and the replies are kept as raw JSON and decoded one level at a time, so that a deeply
    /// nested thread does not run into the decoder's limit on depth.
    pub(super) parent: Option<Box<RawValue>>,
    pub(super) replies: Option<List<Box<RawValue>>>,
}

impl Node {
    pub(super) fn take_post(&mut self) -> Result<Post> {
        self.post.take().ok_or_else(|| Error::new(ErrorKind::NotFound, "the post was deleted or is blocked"))
    }
}
