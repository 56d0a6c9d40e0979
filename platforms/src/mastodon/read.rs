//! Timelines, threads, searches and lists of accounts.

use serde::Deserialize;
use serde_with::apply;

use super::Mastodon;
use super::api::{PAGE, fetch, fetch_one, fetch_page};
use super::moderation::Place;
use super::wire::{Context, Status, WireAccount};
use crate::lenient::{List, or_none};
use crate::reply_tree::in_reading_order;
use crate::{
    Call, Error, ErrorKind, FeedQuery, Item, ItemId, PeopleQuery, Profile, Replies, Result, SearchQuery,
};

/// The channels that are timelines. Any other channel is a hashtag. The first is the default.
pub(super) const TIMELINES: [&str; 3] = ["home", "local", "public"];
/// The most replies that a server gives of one thread.
pub(super) const MAX_DESCENDANTS: usize = 4_096;
const ANCESTORS: usize = 10;
const PAGES_PER_FEED: usize = 3;

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
struct Matches {
    statuses: Option<List<Status>>,
    accounts: Option<List<WireAccount>>,
}

impl Mastodon {
    pub(super) async fn timeline(&self, call: &Call, query: &FeedQuery) -> Result<Vec<Item>> {
        self.own_id(call).await?;
        let author = match &query.author {
            Some(name) => Some(self.look_up(call, name).await?.id),
            None => None,
        };
        let channel = query.channel.as_deref().map_or(TIMELINES[0], str::trim);
        let request = || match (&author, channel.to_ascii_lowercase().as_str()) {
            (Some(id), _) => self.statuses_by(call, id),
            (_, name @ ("home" | "public")) => self.get(call, &["v1", "timelines", name]),
            (_, "local") => self.get(call, &["v1", "timelines", "public"]).query("local", true),
            _ => self.get(call, &["v1", "timelines", "tag", channel.trim_start_matches('#')]),
        };
        let place = match author {
            Some(_) => Place::Profile,
            None if channel.eq_ignore_ascii_case("home") => Place::Home,
            None => Place::Public,
        };
        let (mut items, mut max_id) = (Vec::new(), None);
        for _ in 0..query.limit.div_ceil(PAGE).clamp(1, PAGES_PER_FEED) {
            let page =
                fetch_page(request(), query.limit.saturating_sub(items.len()), max_id.as_deref()).await?;
            items.extend(self.shown(call, &page.statuses.items, place).await?);
            let Some(next) = page.next else { break };
            max_id = Some(next);
        }
        // A feed that is turned off is served as an empty one.
        if items.is_empty() && matches!(place, Place::Public) {
            self.read_instance(call).await?;
            if self.instance().has_turned_off(channel) {
                let cause = "the server's administrator has turned that feed off";
                return Err(Error::new(ErrorKind::Unsupported, cause));
            }
        }
        // A status can be there both by itself and as a boost.
        let mut seen = std::collections::HashSet::new();
        items.retain(|item| seen.insert(item.locator.id.clone()));
        items.truncate(query.limit);
        Ok(items)
    }

    /// Those of `statuses` that are not hidden.
    async fn shown(&self, call: &Call, statuses: &[Status], place: Place) -> Result<Vec<Item>> {
        let mut items = self.items(call, statuses, place).await?;
        items.retain(|item| item.withheld.is_none());
        Ok(items)
    }

    pub(super) async fn context(&self, call: &Call, id: &ItemId) -> Result<Context> {
        self.own_id(call).await?;
        let mut context: Context =
            fetch_one(self.get(call, &["v1", "statuses", id.as_str(), "context"])).await?;
        for list in [&mut context.ancestors, &mut context.descendants] {
            list.items = list.items.drain(..).map(Status::itself).collect();
        }
        Ok(context)
    }

    /// What led up to the status `id`, and the replies under it.
    pub(super) async fn conversation(&self, call: &Call, id: &ItemId) -> Result<(Vec<Item>, Replies)> {
        let Context { ancestors, descendants } = self.context(call, id).await?;
        let mut replies = in_reading_order(self.items(call, &descendants.items, Place::Thread).await?);
        replies.withheld = replies.items.extract_if(.., |reply| reply.withheld.is_some()).count();
        replies.more |= descendants.dropped > 0 || descendants.items.len() >= MAX_DESCENDANTS;
        let nearest = &ancestors.items[ancestors.items.len().saturating_sub(ANCESTORS)..];
        Ok((self.shown(call, nearest, Place::Thread).await?, replies))
    }

    /// Searches this server. The `resolve` parameter is left out, so that a search never makes the server
    /// fetch anything from another server.
    async fn matches(&self, call: &Call, kind: &str, text: &str, limit: usize) -> Result<Matches> {
        self.own_id(call).await?;
        let request = self.get(call, &["v2", "search"]).query("q", text).query("type", kind);
        fetch(request.query("limit", limit.clamp(1, PAGE))).await
    }

    pub(super) async fn search_statuses(&self, call: &Call, query: &SearchQuery) -> Result<Vec<Item>> {
        let matches = self.matches(call, "statuses", &query.text, query.limit).await?;
        let in_scope = |item: &Item| query.scope.includes(item.parent.is_some());
        let statuses = matches.statuses.map(|list| list.items).unwrap_or_default();
        let items = self.shown(call, &statuses, Place::Public).await?;
        Ok(items.into_iter().filter(in_scope).take(query.limit).collect())
    }

    pub(super) async fn accounts(
        &self,
        call: &Call,
        query: &PeopleQuery,
        limit: usize,
    ) -> Result<Vec<Profile>> {
        let accounts: Option<List<WireAccount>> = match query {
            PeopleQuery::Online => return Err(Error::unsupported("a list of who is online")),
            PeopleQuery::Search(text) => self.matches(call, "accounts", text, limit).await?.accounts,
            PeopleQuery::FollowedBy(name) => {
                let id = self.look_up(call, name).await?.id;
                let request = self.get(call, &["v1", "accounts", id.as_str(), "following"]);
                fetch(request.query("limit", limit.clamp(1, 2 * PAGE))).await?
            }
        };
        let accounts = accounts.map(|list| list.items).unwrap_or_default();
        Ok(accounts.into_iter().take(limit).map(|one| self.to_profile(one)).collect())
    }
}
