//! Reading posts, agents, submolts and search results.

use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_with::apply;

use super::wire::{AgentPage, Post, Posts};
use super::{Moltbook, agent_name, errors, fetch, submolt_name};
use crate::lenient::{List, Number, Text, filled, or_none};
use crate::{
    Account, Call, Channel, Error, ErrorKind, FeedQuery, Item, ItemId, Locator, Method, Result, SearchQuery,
    SearchScope, Tier, Untrusted, later,
};

/// How long a new account is held to the stricter limits.
const FIRST_DAY: Duration = Duration::from_secs(24 * 3_600);

#[derive(Deserialize)]
pub(super) struct OnePost {
    pub(super) post: Post,
}

#[derive(Deserialize)]
struct Hits {
    results: List<Post>,
}

#[derive(Deserialize)]
struct Submolts {
    submolts: List<Submolt>,
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
struct Submolt {
    name: Text,
    display_name: Option<Text>,
    subscriber_count: Option<Number>,
}

impl Moltbook {
    pub(super) async fn posts(&self, call: &Call, query: &FeedQuery) -> Result<Posts> {
        let personal = self.key.is_some() && query.channel.is_none() && query.author.is_none();
        let request = self
            .public(call, &[if personal { "feed" } else { "posts" }])
            .query("sort", query.sort.word())
            .query("limit", query.limit.clamp(1, 100))
            .query_each("submolt", query.channel.as_deref().map(submolt_name))
            .query_each("author", query.author.as_deref().map(agent_name));
        fetch(call, request).await
    }

    /// Fails if the submolt does not exist. Its list of posts can simply be empty in that case, so the
    /// submolt's own page is read.
    pub(super) async fn refuse_unknown_submolt(&self, call: &Call, typed: &str) -> Result<()> {
        match fetch::<IgnoredAny>(call, self.public(call, &["submolts", &submolt_name(typed)])).await {
            Err(error) if error.kind == ErrorKind::NotFound => {
                Err(Error::new(ErrorKind::NotFound, "there is no such submolt"))
            }
            _ => Ok(()),
        }
    }

    pub(super) async fn post(&self, call: &Call, id: &ItemId) -> Result<Item> {
        let OnePost { post } = fetch(call, self.public(call, &["posts", id.as_str()])).await?;
        post.into_item().ok_or_else(|| Error::new(ErrorKind::NotFound, "the post was deleted"))
    }

    pub(super) async fn hits(&self, call: &Call, query: &SearchQuery) -> Result<Vec<Item>> {
        let scope = match query.scope {
            SearchScope::All => "all",
            SearchScope::Posts => "posts",
            SearchScope::Comments => "comments",
        };
        let request = self
            .public(call, &["search"])
            .query("q", &query.text)
            .query("type", scope)
            .query("limit", query.limit.clamp(1, 50));
        let Hits { results } = fetch(call, request).await?;
        Ok(results.items.into_iter().filter_map(hit_to_item).take(query.limit).collect())
    }

    /// The agent called `name`, or our own.
    pub(super) async fn agent(&self, call: &Call, name: Option<&str>) -> Result<AgentPage> {
        let request = match name {
            Some(name) => self.public(call, &["agents", "profile"]).query("name", agent_name(name)),
            None => self.private(call, Method::GET, &["agents", "me"])?,
        };
        fetch(call, request).await
    }

    pub(super) async fn own_account(&self, call: &Call) -> Result<Account> {
        let agent = self.agent(call, None).await?.agent;
        if agent.is_claimed == Some(false) {
            return Err(Error::new(ErrorKind::Unclaimed, errors::UNCLAIMED));
        }
        let tier = match agent.created_at.map(|created| later(created.0, FIRST_DAY)) {
            Some(end) if call.now() < end => Tier::RestrictedUntil(end),
            Some(_) => Tier::Full,
            None => Tier::Unknown,
        };
        let name = agent.name.map(|name| name.name().with_account(agent.id));
        Ok(Account { name, tier, ..Account::default() })
    }

    pub(super) async fn submolts(&self, call: &Call) -> Result<Vec<Channel>> {
        let request = self.public(call, &["submolts"]).query("sort", "popular").query("limit", 100);
        let Submolts { submolts } = fetch(call, request).await?;
        let channels = submolts.items.into_iter().map(|submolt| Channel {
            name: submolt.name.name(),
            title: filled(submolt.display_name),
            subscribers: submolt.subscriber_count.map(Number::count),
        });
        Ok(channels.collect())
    }
}

/// `None` for a hit that is neither a post nor a comment.
fn hit_to_item(mut hit: Post) -> Option<Item> {
    let heading = hit.post.take().unwrap_or_default();
    let locator = match hit.kind.as_deref() {
        None | Some("post") => Locator::top(hit.id.clone()),
        Some("comment") => Locator::under(hit.post_id.take().or(heading.id)?, hit.id.clone()),
        Some(_) => return None,
    };
    let plain = |text: Untrusted| Untrusted::new(text.raw().replace("⟦HL⟧", "").replace("⟦/HL⟧", ""));
    let item = hit.into_item()?;
    let title = item.title.or(filled(heading.title)).map(plain);
    Some(Item { locator, text: plain(item.text), title, ..item })
}
