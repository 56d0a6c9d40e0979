//! Reading a stream: one flat room of messages.

use std::cmp::Reverse;

use moltkeeper_actors::{PlatformHandle, Result};
use moltkeeper_platforms::{FeedQuery, Item, ItemId};
use serde::Serialize;

use super::attention::{self, JUNK, WIDE_PAGE};
use super::digest::Breadth;
use super::item::{AnnotatedItem, annotate_all};
use super::lists::ItemList;
use super::scoring::chat;
use crate::app::WithApp;
use crate::reads::fetch;

/// A stretch of a room's messages, oldest first.
pub(crate) struct Messages {
    pub(crate) list: ItemList,
    /// The id from which the next read continues. It may be that of a hidden author's message.
    pub(crate) last: Option<ItemId>,
    /// The limit was reached, so later messages may exist already.
    pub(crate) limit_reached: bool,
}

pub(crate) async fn read(platform: &PlatformHandle, query: FeedQuery) -> Result<Messages> {
    let (limit, after) = (query.limit, query.after.clone());
    let listing = fetch::feed(platform, query).await?;
    let limit_reached = after.is_some() && listing.items.len() + listing.hidden >= limit;
    let last = listing.last.clone().or(after);
    Ok(Messages { list: ItemList::of(platform, listing).await?, last, limit_reached })
}

/// A room's newest messages by score, and among equals the newest first.
#[derive(Serialize)]
pub(crate) struct RoomDigest {
    pub(crate) scanned: usize,
    /// How many of the scanned messages are worth reading.
    pub(crate) signal: usize,
    /// How many messages by blocked authors were left out.
    pub(crate) hidden: usize,
    pub(crate) items: Vec<ScoredMessage>,
    pub(crate) next_offset: Option<usize>,
}

#[derive(Serialize)]
pub(crate) struct ScoredMessage {
    pub(crate) score: i32,
    #[serde(flatten)]
    pub(crate) item: AnnotatedItem,
}

pub(crate) async fn digest(platform: &PlatformHandle, limit: usize, breadth: Breadth) -> Result<RoomDigest> {
    let has_interests = !platform.app().settings.interests().is_empty();
    let wanted = if has_interests { limit.max(WIDE_PAGE) } else { limit };
    let listing = fetch::feed(platform, FeedQuery::newest(wanted)).await?;
    let mut scored: Vec<_> = chat::scores(&listing.items).into_iter().zip(listing.items).rev().collect();
    if has_interests {
        scored = by_interests(platform, scored).await?;
    }
    let (scores, messages): (Vec<_>, Vec<_>) = scored.into_iter().unzip();
    let scored = scores.into_iter().zip(annotate_all(platform, messages).await?);
    let mut items: Vec<_> = scored.map(|(score, item)| ScoredMessage { score, item }).collect();
    items.sort_by_key(|message| Reverse(message.score));
    let (scanned, signal) = (items.len(), items.partition_point(|message| message.score >= 0));
    if breadth == Breadth::Signal {
        items.truncate(signal);
    }
    Ok(RoomDigest { scanned, signal, hidden: listing.hidden, items, next_offset: None })
}

/// Ranks the messages that scored 0 or more anew, by the agent's interests. Messages with a negative score
/// keep it, and those that the ranking finds to be junk get -1.
async fn by_interests(platform: &PlatformHandle, scored: Vec<(i32, Item)>) -> Result<Vec<(i32, Item)>> {
    let (signal, noise): (Vec<_>, Vec<_>) = scored.into_iter().partition(|(score, _)| *score >= 0);
    let ranked = attention::rank(platform, signal.into_iter().map(|(_, message)| message).collect()).await?;
    let ranked = ranked.into_iter().map(|(score, message)| (if score == JUNK { -1 } else { score }, message));
    Ok(ranked.chain(noise).collect())
}
