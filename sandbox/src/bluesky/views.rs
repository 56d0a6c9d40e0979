//! The shapes that the AppView serves. `viewer` is present only for a logged-in caller.

use serde::Serialize;
use serde_json::{Value, json};

use super::state::{Repost, list};
use super::{Bluesky, FOLLOW, LIKE, REPOST};
use crate::http::iso;
use crate::world::AGENT;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Profile<'a> {
    did: &'a str,
    handle: &'a str,
    #[serde(skip_serializing_if = "Value::is_null")]
    display_name: &'a Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    description: &'a Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    viewer: Option<ProfileViewer>,
    labels: Vec<Value>,
    created_at: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ProfileViewer {
    muted: bool,
    blocked_by: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    following: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    followed_by: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PostView<'a> {
    uri: &'a str,
    cid: &'a str,
    author: Profile<'a>,
    record: &'a Value,
    reply_count: usize,
    repost_count: usize,
    like_count: usize,
    quote_count: usize,
    indexed_at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    viewer: Option<PostViewer>,
    labels: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    embed: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    threadgate: Option<Value>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PostViewer {
    #[serde(skip_serializing_if = "Option::is_none")]
    like: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    repost: Option<String>,
    thread_muted: bool,
}

#[derive(Serialize)]
#[serde(tag = "$type")]
pub(super) enum Node<'a> {
    #[serde(rename = "app.bsky.feed.defs#postView")]
    Post(Box<PostView<'a>>),
    #[serde(rename = "app.bsky.feed.defs#threadViewPost")]
    Thread {
        post: Box<PostView<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        parent: Option<Box<Node<'a>>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        replies: Option<Vec<Node<'a>>>,
    },
    #[serde(rename = "app.bsky.feed.defs#notFoundPost", rename_all = "camelCase")]
    NotFound { uri: &'a str, not_found: bool },
    #[serde(rename = "app.bsky.feed.defs#blockedPost")]
    Blocked { uri: &'a str, blocked: bool },
}

#[derive(Serialize)]
pub(super) struct FeedItem<'a> {
    post: PostView<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reply: Option<ReplyTo<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<Value>,
}

#[derive(Serialize)]
struct ReplyTo<'a> {
    root: Node<'a>,
    parent: Node<'a>,
}

/// The world as one caller sees it.
#[derive(Clone, Copy)]
pub(super) struct Views<'a> {
    pub(super) world: &'a Bluesky,
    pub(super) logged_in: bool,
}

impl<'a> Views<'a> {
    fn follow_uri(self, follower: usize, subject: usize) -> Option<String> {
        let follower = &self.world.actors[follower];
        Some(follower.uri(FOLLOW, follower.follows.get(&subject)?.last()?))
    }

    pub(super) fn is_blocked_by(self, actor: usize) -> bool {
        self.logged_in && self.world.moderation.blockers.contains(&actor)
    }

    /// The labeler's labels on a post, and its author's own.
    pub(super) fn post_labels(self, position: usize) -> Vec<Value> {
        let post = &self.world.posts[position];
        let (uri, did) = (&post.record.uri, &self.world.actors[post.author].did);
        let own = list(&post.record.value["labels"]["values"]).iter();
        own.map(|label| json!({"src": did, "uri": uri, "val": label["val"]}))
            .chain(self.world.labels(uri))
            .collect()
    }

    /// The view of a post's embed. Only a quote and uploaded images get one. Other media appear only in the
    /// post's record.
    fn embed(self, position: usize) -> Option<Value> {
        let quoting = &self.world.posts[position];
        let images = self.world.images_view(&self.world.actors[quoting.author].did, &quoting.record.value);
        let Some(uri) = quoting.quotes() else { return images };
        let record = match self.world.find_post(uri).map(|post| (post, &self.world.posts[post])) {
            None => json!({"$type": "app.bsky.embed.record#viewNotFound", "uri": uri, "notFound": true}),
            Some((_, post)) if self.is_blocked_by(post.author) => {
                json!({"$type": "app.bsky.embed.record#viewBlocked", "uri": uri, "blocked": true})
            }
            Some((quoted, post)) => json!({
                "$type": "app.bsky.embed.record#viewRecord", "uri": uri, "cid": post.record.cid,
                "author": self.profile(post.author), "value": post.record.value,
                "labels": self.post_labels(quoted), "indexedAt": iso(post.at),
            }),
        };
        let mut view = match quoting.record.value["embed"].get("media") {
            Some(_) => json!({"$type": "app.bsky.embed.recordWithMedia#view", "record": {"record": record}}),
            None => json!({"$type": "app.bsky.embed.record#view", "record": record}),
        };
        if let Some(images) = images {
            view["media"] = images;
        }
        Some(view)
    }

    pub(super) fn profile(self, position: usize) -> Profile<'a> {
        let actor = &self.world.actors[position];
        let profile = actor.profile();
        let label = |label: &Value| {
            let uri = actor.uri(super::PROFILE, "self");
            json!({"src": actor.did, "uri": uri, "val": label["val"], "cts": iso(actor.created)})
        };
        Profile {
            did: &actor.did,
            handle: &actor.handle,
            display_name: &profile["displayName"],
            description: &profile["description"],
            viewer: self.logged_in.then(|| ProfileViewer {
                muted: self.world.moderation.muted.contains(&position),
                blocked_by: self.is_blocked_by(position),
                following: self.follow_uri(AGENT, position),
                followed_by: self.follow_uri(position, AGENT),
            }),
            labels: list(&profile["labels"]["values"])
                .iter()
                .map(label)
                .chain(self.world.labels(&actor.did))
                .collect(),
            created_at: iso(actor.created),
        }
    }

    pub(super) fn detailed_profile(self, position: usize) -> Value {
        let actor = &self.world.actors[position];
        let mut view = json!(self.profile(position));
        view["followersCount"] = json!(actor.followers);
        view["followsCount"] = json!(actor.follows.len());
        view["postsCount"] = json!(actor.posts.0.len());
        view
    }

    fn replies(self, position: usize) -> impl Iterator<Item = usize> {
        let posts = &self.world.posts;
        posts[position].replies.iter().copied().filter(|&reply| !posts[reply].deleted)
    }

    pub(super) fn post(self, position: usize) -> PostView<'a> {
        let post = &self.world.posts[position];
        let agent = &self.world.actors[AGENT];
        let like = agent.likes.get(&position).and_then(|keys| keys.last());
        PostView {
            uri: &post.record.uri,
            cid: &post.record.cid,
            author: Profile { description: &Value::Null, ..self.profile(post.author) },
            record: &post.record.value,
            reply_count: self.replies(position).count(),
            repost_count: self.world.reposts.iter().filter(|repost| repost.post == position).count(),
            like_count: post.likes,
            quote_count: 0,
            indexed_at: iso(post.at),
            viewer: self.logged_in.then(|| PostViewer {
                like: like.map(|key| agent.uri(LIKE, key)),
                repost: agent.reposts.get(&position).and_then(|keys| Some(agent.uri(REPOST, keys.last()?))),
                thread_muted: self.world.is_thread_muted(position),
            }),
            labels: self.post_labels(position),
            embed: self.embed(position),
            threadgate: self.world.threadgate(&post.record.uri),
        }
    }

    /// The `parent` or `root` of a reply.
    fn above(self, position: usize, which: &str, view: impl FnOnce(usize) -> Node<'a>) -> Option<Node<'a>> {
        let uri = self.world.posts[position].reply_to(which)?;
        let found = self.world.find_post(uri).map(|post| self.blocked(post).unwrap_or_else(|| view(post)));
        Some(found.unwrap_or(Node::NotFound { uri, not_found: true }))
    }

    /// What stands in for a post whose author blocks the caller.
    pub(super) fn blocked(self, position: usize) -> Option<Node<'a>> {
        let post = &self.world.posts[position];
        self.is_blocked_by(post.author).then_some(Node::Blocked { uri: &post.record.uri, blocked: true })
    }

    pub(super) fn feed_item(self, position: usize) -> FeedItem<'a> {
        let above = |which| self.above(position, which, |post| Node::Post(Box::new(self.post(post))));
        let reply = above("root").zip(above("parent")).map(|(root, parent)| ReplyTo { root, parent });
        FeedItem { post: self.post(position), reply, reason: None }
    }

    pub(super) fn repost(self, Repost { by, post, at }: &Repost) -> FeedItem<'a> {
        let reason = json!({"$type": "app.bsky.feed.defs#reasonRepost", "by": self.profile(*by), "indexedAt": iso(*at)});
        FeedItem { reason: Some(reason), ..self.feed_item(*post) }
    }

    pub(super) fn thread(self, position: usize, height: usize, depth: usize) -> Node<'a> {
        if let Some(blocked) = self.blocked(position) {
            return blocked;
        }
        let parent = height
            .checked_sub(1)
            .and_then(|height| self.above(position, "parent", |parent| self.thread(parent, height, 0)));
        let replies = depth
            .checked_sub(1)
            .map(|depth| self.replies(position).map(|reply| self.thread(reply, 0, depth)).collect());
        Node::Thread { post: Box::new(self.post(position)), parent: parent.map(Box::new), replies }
    }
}
