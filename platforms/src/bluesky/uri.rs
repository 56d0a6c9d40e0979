//! The address of a record.

use std::fmt;

use crate::{Error, ItemId, Result};

pub(super) const POSTS: &str = "app.bsky.feed.post";
pub(super) const THREADGATES: &str = "app.bsky.feed.threadgate";
pub(super) const POSTGATES: &str = "app.bsky.feed.postgate";
pub(super) const LIKES: &str = "app.bsky.feed.like";
pub(super) const REPOSTS: &str = "app.bsky.feed.repost";
pub(super) const FOLLOWS: &str = "app.bsky.graph.follow";
pub(super) const PROFILES: &str = "app.bsky.actor.profile";

/// `at://REPO/COLLECTION/KEY`, where the repository is a DID or a handle.
#[derive(Clone, Copy)]
pub(super) struct AtUri<'a> {
    pub(super) repo: &'a str,
    pub(super) collection: &'a str,
    pub(super) key: &'a str,
}

impl<'a> AtUri<'a> {
    pub(super) fn parse(id: &'a ItemId) -> Option<Self> {
        let (repo, path) = id.as_str().strip_prefix("at://")?.split_once('/')?;
        let (collection, key) = path.split_once('/')?;
        Some(Self { repo, collection, key })
    }

    pub(super) fn of_post(id: &'a ItemId) -> Result<Self> {
        let cause = "a Bluesky post is named at://ACCOUNT/app.bsky.feed.post/KEY";
        Self::parse(id).filter(|uri| uri.collection == POSTS).ok_or_else(|| Error::rejected(cause))
    }
}

impl fmt::Display for AtUri<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at://{}/{}/{}", self.repo, self.collection, self.key)
    }
}

/// Whether the record `id` is in the repository of `did`.
pub(super) fn belongs_to(id: &ItemId, did: &str) -> bool {
    AtUri::parse(id).is_some_and(|uri| uri.repo == did)
}
