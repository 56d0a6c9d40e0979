//! Feeds, search results and channels.

use moltkeeper_actors::{Failure, PlatformHandle, Result};
use moltkeeper_platforms::{Channel, FeedQuery, Name, SearchQuery, Untrusted};
use serde::Serialize;

use super::attention::{self, JUNK, WIDE_PAGE};
use super::item::{AnnotatedItem, annotate_all};
use super::visits;
use crate::reads::fetch::{self, Listing};
use crate::render::words;

/// The items of a feed, a search or a room.
#[derive(Serialize)]
pub(crate) struct ItemList {
    pub(crate) items: Vec<AnnotatedItem>,
    /// How many items by blocked authors were left out.
    pub(crate) hidden: usize,
}

impl ItemList {
    pub(super) async fn of(platform: &PlatformHandle, listing: Listing) -> Result<Self> {
        Ok(Self { items: annotate_all(platform, listing.items).await?, hidden: listing.hidden })
    }
}

#[derive(Serialize)]
pub(crate) struct ChannelSummary {
    #[serde(serialize_with = "words::name")]
    pub(crate) name: Name,
    #[serde(serialize_with = "words::plain_option")]
    pub(crate) title: Option<Untrusted>,
    pub(crate) subscribers: Option<u64>,
}

pub(crate) async fn feed(platform: &PlatformHandle, query: FeedQuery) -> Result<ItemList> {
    ItemList::of(platform, visits::feed(platform, query).await?.0).await
}

/// Fetches a large page of the feed and ranks it by the agent's interests, best first. Also returns how many
/// junk posts were left out.
pub(crate) async fn ranked_feed(
    platform: &PlatformHandle,
    mut query: FeedQuery,
) -> Result<(ItemList, usize)> {
    query.limit = WIDE_PAGE;
    let (listing, _) = visits::feed(platform, query).await?;
    let mut ranked = attention::rank(platform, listing.items).await?;
    let junk = ranked.split_off(ranked.partition_point(|(score, _)| *score > JUNK)).len();
    let items = ranked.into_iter().map(|(_, post)| post).collect();
    Ok((ItemList::of(platform, Listing { items, ..listing }).await?, junk))
}

pub(crate) async fn search(platform: &PlatformHandle, query: SearchQuery) -> Result<ItemList> {
    if query.text.trim().is_empty() {
        return Err(Failure::bad_argument("query", "is empty"));
    }
    ItemList::of(platform, fetch::search(platform, query).await?).await
}

pub(crate) async fn channels(platform: &PlatformHandle) -> Result<Vec<ChannelSummary>> {
    let summary = |Channel { name, title, subscribers, .. }| ChannelSummary { name, title, subscribers };
    Ok(fetch::channels(platform).await?.into_iter().map(summary).collect())
}
