//! Reading feeds, posts and accounts from the AppView.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::json;

use super::prepare::own_post;
use super::uri::AtUri;
use super::wire::{Actor, Node, Post};
use super::xrpc::decode;
use super::{Bluesky, LOGIN_SETTINGS, actor};
use crate::lenient::List;
use crate::{
    Account, Call, Error, ErrorKind, FeedQuery, Item, ItemId, Name, PeopleQuery, Profile, Result,
    SearchQuery, SearchScope, Tier,
};

/// The most posts or accounts that one request can name.
const BATCH: usize = 25;

#[derive(Deserialize)]
struct Feed {
    feed: List<FeedEntry>,
}

#[derive(Deserialize)]
struct FeedEntry {
    post: Post,
}

#[derive(Deserialize)]
struct Posts {
    posts: List<Post>,
}

#[derive(Deserialize)]
struct PostThread {
    thread: Node,
}

#[derive(Deserialize)]
struct Actors {
    #[serde(alias = "follows", alias = "profiles")]
    actors: List<Actor>,
}

fn page_size(limit: usize) -> String {
    limit.clamp(1, 100).to_string()
}

fn repeated<'a>(name: &'a str, values: &[&'a str]) -> Vec<(&'a str, &'a str)> {
    values.iter().map(|value| (name, *value)).collect()
}

impl Bluesky {
    pub(super) async fn timeline(&self, call: &Call, query: &FeedQuery) -> Result<Vec<Item>> {
        if query.channel.is_some() {
            return Err(Error::unsupported("channels"));
        }
        let limit = page_size(query.limit);
        let Feed { feed } = match query.author.as_deref().map(actor) {
            Some(author) => {
                self.query(call, "app.bsky.feed.getAuthorFeed", &[("actor", &author), ("limit", &limit)])
                    .await?
            }
            None if self.login.is_none() => return Err(Error::missing_credentials(LOGIN_SETTINGS)),
            None => self.query(call, "app.bsky.feed.getTimeline", &[("limit", &limit)]).await?,
        };
        // A post is listed again for each repost.
        let mut seen = HashSet::new();
        let posts =
            feed.items.into_iter().map(|entry| entry.post).filter(|post| seen.insert(post.uri.clone()));
        Ok(posts.map(Post::into_item).take(query.limit).collect())
    }

    /// The post `id` with up to `above` ancestors and `below` levels of replies.
    pub(super) async fn node(&self, call: &Call, id: &ItemId, above: usize, below: usize) -> Result<Node> {
        AtUri::of_post(id)?;
        let (above, below) = (above.to_string(), below.to_string());
        let params = [("uri", id.as_str()), ("parentHeight", &above), ("depth", &below)];
        match self.query(call, "app.bsky.feed.getPostThread", &params).await {
            Ok(PostThread { thread }) => Ok(thread),
            Err(error) if error.kind == ErrorKind::NotFound && self.login.is_some() => {
                self.unindexed(call, id).await?.ok_or(error)
            }
            Err(error) => Err(error),
        }
    }

    /// A post of ours that the AppView does not have yet. The PDS tries to fill those in, but not always in time.
    async fn unindexed(&self, call: &Call, id: &ItemId) -> Result<Option<Node>> {
        let session = self.session(call).await?;
        let Ok(uri) = own_post(id, &session) else {
            return Ok(None);
        };
        Ok(self.record(call, uri).await?.and_then(|stored| {
            let author = json!({ "did": session.did, "handle": session.handle });
            let post =
                json!({ "uri": stored.uri, "cid": stored.cid, "author": author, "record": stored.value });
            serde_json::from_str(&json!({ "post": post }).to_string()).ok()
        }))
    }

    /// One post. Unlike `getPosts`, a thread takes a handle in the URI.
    pub(super) async fn post(&self, call: &Call, id: &ItemId) -> Result<Post> {
        self.node(call, id, 0, 0).await?.take_post()
    }

    /// Those of `uris` that exist.
    pub(super) async fn posts(&self, call: &Call, uris: &[&str]) -> Result<Vec<Post>> {
        let mut found = Vec::new();
        for batch in uris.chunks(BATCH) {
            let Posts { posts } =
                self.query(call, "app.bsky.feed.getPosts", &repeated("uris", batch)).await?;
            found.extend(posts.items);
        }
        Ok(found)
    }

    pub(super) async fn search_posts(&self, call: &Call, query: &SearchQuery) -> Result<Vec<Item>> {
        let params = [("q", query.text.as_str()), ("limit", &page_size(query.limit))];
        let response = self.query_response(call, "app.bsky.feed.searchPosts", &params).await?;
        if self.login.is_none() && matches!(response.status(), 401 | 403) {
            let cause = format!("Bluesky refused a search without a login; set {LOGIN_SETTINGS}");
            return Err(Error::new(ErrorKind::MissingCredentials, cause));
        }
        let Posts { posts } = decode(&response)?;
        let in_scope = |item: &Item| match query.scope {
            SearchScope::All => true,
            SearchScope::Posts => item.parent.is_none(),
            SearchScope::Comments => item.parent.is_some(),
        };
        Ok(posts.items.into_iter().map(Post::into_item).filter(in_scope).take(query.limit).collect())
    }

    pub(super) async fn actor_view(&self, call: &Call, name: &str) -> Result<Actor> {
        self.query(call, "app.bsky.actor.getProfile", &[("actor", &actor(name))]).await
    }

    /// Those of `handles` that exist.
    pub(super) async fn actor_views(&self, call: &Call, handles: &[&str]) -> Result<Vec<Actor>> {
        let mut found = Vec::new();
        for batch in handles.chunks(BATCH) {
            let Actors { actors } =
                self.query(call, "app.bsky.actor.getProfiles", &repeated("actors", batch)).await?;
            found.extend(actors.items);
        }
        Ok(found)
    }

    pub(super) async fn actors(
        &self,
        call: &Call,
        query: &PeopleQuery,
        limit: usize,
    ) -> Result<Vec<Profile>> {
        let (method, key, value) = match query {
            PeopleQuery::Search(text) => ("app.bsky.actor.searchActors", "q", text.clone()),
            PeopleQuery::FollowedBy(name) => ("app.bsky.graph.getFollows", "actor", actor(name)),
            PeopleQuery::Online => return Err(Error::unsupported("a list of who is online")),
        };
        let Actors { actors } =
            self.query(call, method, &[(key, &value), ("limit", &page_size(limit))]).await?;
        Ok(actors.items.into_iter().map(Actor::into_profile).take(limit).collect())
    }

    /// The session may be a stored one, so a read proves it, and shows a handle that has changed.
    pub(super) async fn own_account(&self, call: &Call) -> Result<Account> {
        let session = self.session(call).await?;
        let name = match self.actor_view(call, &session.did).await {
            Ok(us) => us.name(),
            // A new account is not indexed at once.
            Err(error) if error.kind == ErrorKind::NotFound => Name::new(session.handle),
            Err(error) => return Err(error),
        };
        Ok(Account { name: Some(name), tier: Tier::Full })
    }
}
