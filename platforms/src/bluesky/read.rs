//! Reading feeds, posts and accounts from the AppView.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::json;
use serde_with::apply;

use super::moderation::Reader;
use super::prepare::own_post;
use super::uri::AtUri;
use super::wire::{Actor, Node, Post, PostThread};
use super::xrpc::decode;
use super::{Bluesky, LOGIN_SETTINGS, actor};
use crate::error::unless_gone;
use crate::lenient::{List, or_none};
use crate::{
    Account, Call, Error, ErrorKind, FeedQuery, Item, ItemId, MAX_REPLY_DEPTH, Name, PeopleQuery, Profile,
    Result, SearchQuery, Thread, Tier, Withheld,
};

/// The most posts or accounts that one request can name.
const BATCH: usize = 25;

#[derive(Deserialize)]
struct Feed {
    feed: List<FeedEntry>,
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
struct FeedEntry {
    post: Post,
    reply: Option<Above>,
    reason: Option<Repost>,
}

#[derive(Deserialize)]
struct Above {
    parent: Post,
}

#[derive(Deserialize)]
struct Repost {
    by: Actor,
}

impl FeedEntry {
    fn shown_to(&self, reader: &Reader) -> Option<Item> {
        let reposter = self.reason.as_ref().map(|repost| &repost.by);
        let mut item = reader.shown(&self.post)?;
        let parent = self.reply.as_ref().map(|above| &above.parent);
        item.details.answers = item.parent.as_ref().map(|id| reader.excerpt(id, parent));
        item.details.reposted_by = reposter.map(Actor::name);
        reposter.is_none_or(|by| reader.withholds_account(by).is_none()).then_some(item)
    }
}

#[derive(Deserialize)]
struct Posts {
    posts: List<Post>,
}

/// Whether our own account is in use, and if not, why.
#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
struct Activity {
    active: Option<bool>,
    status: Option<String>,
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
    pub(super) async fn reader(&self, call: &Call) -> Result<Reader<'_>> {
        let did = if self.login.is_some() { Some(self.session(call).await?.did) } else { None };
        Ok(Reader { did, options: &self.options })
    }

    pub(super) async fn timeline(&self, call: &Call, query: &FeedQuery) -> Result<Vec<Item>> {
        if query.channel.is_some() {
            return Err(Error::unsupported("channels"));
        }
        let limit = page_size(query.limit);
        let Feed { feed } = match query.author.as_deref().map(actor) {
            Some(author) => {
                let params = [("actor", author.as_str()), ("limit", &limit)];
                self.query(call, "app.bsky.feed.getAuthorFeed", &params).await?
            }
            None if self.login.is_none() => return Err(Error::missing_credentials(LOGIN_SETTINGS)),
            None => self.query(call, "app.bsky.feed.getTimeline", &[("limit", &limit)]).await?,
        };
        let reader = self.reader(call).await?;
        // A post is listed again for each repost.
        let mut seen = HashSet::new();
        let items = feed.items.iter().filter_map(|entry| entry.shown_to(&reader));
        Ok(items.filter(|item| seen.insert(item.locator.id.clone())).take(query.limit).collect())
    }

    /// The post `id` with up to `above` ancestors, and its replies.
    pub(super) async fn conversation(&self, call: &Call, id: &ItemId, above: usize) -> Result<Thread> {
        let found = self.post_thread(call, id, above, MAX_REPLY_DEPTH).await?;
        self.reader(call).await?.thread(found)
    }

    /// The post `id` with up to `above` ancestors and `below` levels of replies.
    pub(super) async fn post_thread(
        &self,
        call: &Call,
        id: &ItemId,
        above: usize,
        below: usize,
    ) -> Result<PostThread> {
        AtUri::of_post(id)?;
        let (above, below) = (above.to_string(), below.to_string());
        let params = [("uri", id.as_str()), ("parentHeight", &above), ("depth", &below)];
        match self.query(call, "app.bsky.feed.getPostThread", &params).await {
            Err(error) if error.kind == ErrorKind::NotFound && self.login.is_some() => {
                Ok(PostThread { thread: self.unindexed(call, id).await?.ok_or(error)?, threadgate: None })
            }
            found => found,
        }
    }

    /// Reads a post of ours from our repository, for when the AppView has not indexed it yet. The PDS tries
    /// to add such posts to the AppView's answers, but does not always do so in time.
    async fn unindexed(&self, call: &Call, id: &ItemId) -> Result<Option<Node>> {
        let session = self.session(call).await?;
        let Ok(uri) = own_post(id, &session) else { return Ok(None) };
        let Some(stored) = self.record(call, uri).await? else { return Ok(None) };
        let author = json!({ "did": session.did, "handle": session.handle });
        let post = json!({ "uri": stored.uri, "cid": stored.cid, "author": author, "record": stored.value });
        Ok(serde_json::from_str(&json!({ "post": post }).to_string()).ok())
    }

    /// One post. It is read with `getPostThread`, which unlike `getPosts` accepts a URI that has a handle in
    /// place of a DID.
    pub(super) async fn post(&self, call: &Call, id: &ItemId) -> Result<Post> {
        self.post_thread(call, id, 0, 0).await?.thread.take_post()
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
        let in_scope = |item: &Item| query.scope.includes(item.parent.is_some());
        let reader = self.reader(call).await?;
        let shown = posts.items.iter().filter_map(|post| reader.shown(post));
        Ok(shown.filter(in_scope).take(query.limit).collect())
    }

    pub(super) async fn actor_view(&self, call: &Call, name: &str) -> Result<Actor> {
        self.query(call, "app.bsky.actor.getProfile", &[("actor", &actor(name))]).await
    }

    /// An account that is asked for by name is shown even if it is muted, as in Bluesky's app.
    pub(super) async fn shown_profile(&self, call: &Call, name: &str) -> Result<Profile> {
        let account = self.actor_view(call, name).await?;
        match self.reader(call).await?.withholds_account(&account) {
            Some(Withheld::LoginRequired) => {
                let cause = format!("that account is shown only to those who log in; set {LOGIN_SETTINGS}");
                Err(Error::new(ErrorKind::MissingCredentials, cause))
            }
            Some(Withheld::Labelled) => Err(Error::rejected("that account is hidden by a moderation label")),
            _ => Ok(account.into_profile()),
        }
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
        let reader = self.reader(call).await?;
        let shown = actors.items.into_iter().filter(|account| reader.withholds_account(account).is_none());
        Ok(shown.map(Actor::into_profile).take(limit).collect())
    }

    /// Checks our account. The session may have been loaded from the store, so our profile is read to prove
    /// that the session still works, and to learn our handle in case it has changed.
    pub(super) async fn own_account(&self, call: &Call) -> Result<Account> {
        let session = self.session(call).await?;
        let name = match unless_gone(self.actor_view(call, &session.did).await)? {
            Some(us) => us.name(),
            // A new account is not indexed at once.
            None => Name::new(session.handle).with_account(session.did.parse().ok()),
        };
        // An inactive account can still log in, and the AppView merely reports it as not found. So ask the
        // PDS whether the account is active.
        let Activity { active, status } = match self.query(call, "com.atproto.server.getSession", &[]).await {
            // For an account that has been taken down, the server accepts the token and then answers with
            // this message.
            Err(error) if error.said().starts_with("Could not find user info") => {
                return Err(Error::new(ErrorKind::Suspended, "the account has been taken down or deleted"));
            }
            activity => activity?,
        };
        if active != Some(false) {
            return Ok(Account { tier: Tier::Full, ..Account::named(name) });
        }
        Err(match status.as_deref() {
            Some("takendown" | "suspended") => {
                Error::new(ErrorKind::Suspended, "the account has been taken down")
            }
            _ => {
                Error::new(ErrorKind::Unclaimed, "the account is deactivated; its owner has to reactivate it")
            }
        })
    }
}
