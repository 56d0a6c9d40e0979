//! A forum's feed, ranked by what is worth reading.

use std::cmp::Reverse;
use std::collections::HashSet;

use moltkeeper_actors::tasks::join_all;
use moltkeeper_actors::{Failure, PlatformHandle, Result, Tx};
use moltkeeper_platforms::{FeedQuery, Item, Name, PlatformId, Sort};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::attention::{self, WIDE_PAGE};
use super::item::{AnnotatedItem, OurActivity};
use super::scoring::digest::{History, Rating, rate};
use super::visits;
use crate::app::WithApp;
use crate::people::directory::PersonId;
use crate::reads::fetch;
use crate::render::words;
use crate::tracking::{stats, threads};

const SHOWN_AS_SIGNAL: usize = 15;
const SHOWN_WIDE: usize = 30;
/// How many channels a wide digest looks into, and how many posts it takes from each.
const ROTATED: usize = 3;
const POSTS_PER_CHANNEL: usize = 5;
const MIN_SUBSCRIBERS: u64 = 2;

// Whether a digest keeps only the posts worth reading, or all of them. This is no doc comment, because that
// would appear in the schema of every tool that uses the type.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Breadth {
    #[default]
    Signal,
    Wide,
}

/// The best posts of a feed.
#[derive(Default, Serialize)]
pub(crate) struct Digest {
    pub(crate) scanned: usize,
    /// How many of the scanned posts are worth reading.
    pub(crate) signal: usize,
    /// How many posts the digest lists in all: every scanned one if it is wide, and otherwise those worth
    /// reading. That can be more than one page holds.
    pub(crate) admitted: usize,
    /// How many posts by blocked authors were left out.
    pub(crate) hidden: usize,
    #[serde(serialize_with = "words::names")]
    pub(crate) browsed: Vec<Name>,
    pub(crate) unread: Vec<UnreadChannel>,
    /// Best first.
    pub(crate) items: Vec<RatedPost>,
    pub(crate) next_offset: Option<usize>,
}

impl Breadth {
    /// How many posts one page of a digest shows.
    pub(crate) fn page_size(self) -> usize {
        if self == Self::Wide { SHOWN_WIDE } else { SHOWN_AS_SIGNAL }
    }
}

#[derive(Serialize)]
pub(crate) struct RatedPost {
    #[serde(flatten)]
    pub(crate) rating: Rating,
    #[serde(flatten)]
    pub(crate) item: AnnotatedItem,
}

/// A channel that a wide digest could not read.
#[derive(Serialize)]
pub(crate) struct UnreadChannel {
    /// `None` if the list of channels itself could not be read.
    #[serde(serialize_with = "words::name_option")]
    pub(crate) channel: Option<Name>,
    pub(crate) failure: Failure,
}

/// Ranks the feed that `query` selects. A wide digest adds posts from the channels that were browsed longest
/// ago.
pub(crate) async fn run(platform: &PlatformHandle, mut query: FeedQuery, breadth: Breadth) -> Result<Digest> {
    let has_interests = !platform.app().settings.interests().is_empty();
    if has_interests {
        query.limit = WIDE_PAGE;
    }
    let sort = query.sort;
    let (listing, browsed) = visits::feed(platform, query).await?;
    let mut digest = Digest { hidden: listing.hidden, browsed: Vec::from_iter(browsed), ..Digest::default() };
    let mut posts = listing.items;
    if breadth == Breadth::Wide
        && let Err(failure) = widen(platform, sort, &mut digest, &mut posts).await
    {
        digest.unread.push(UnreadChannel { channel: None, failure });
    }
    let mut distinct = HashSet::new();
    posts.retain(|post| distinct.insert(post.locator.id.clone()));

    let activity = OurActivity::load(platform, posts.iter().collect()).await?;
    let ranked = platform.read_store(move |tx, on| rank(tx, on, posts));
    let ranked = if has_interests { by_interests(platform, ranked.await?).await? } else { ranked.await? };

    let (scanned, signal) = (ranked.len(), ranked.iter().filter(|(rating, _)| rating.is_signal()).count());
    let admitted = if breadth == Breadth::Wide { scanned } else { signal };
    let best = ranked.into_iter().take(admitted);
    let items = best.map(|(rating, post)| RatedPost { rating, item: activity.annotate(post) }).collect();
    Ok(Digest { scanned, signal, admitted, items, ..digest })
}

/// Scores the posts anew by the agent's interests. Each keeps its `inflated` flag.
async fn by_interests(platform: &PlatformHandle, rated: Vec<(Rating, Item)>) -> Result<Vec<(Rating, Item)>> {
    let inflated = rated.iter().filter(|(rating, _)| rating.inflated);
    let inflated: HashSet<_> = inflated.map(|(_, post)| post.locator.id.clone()).collect();
    let ranked = attention::rank(platform, rated.into_iter().map(|(_, post)| post).collect()).await?;
    let rate =
        |(score, post): (i32, Item)| (Rating { score, inflated: inflated.contains(&post.locator.id) }, post);
    Ok(ranked.into_iter().map(rate).collect())
}

/// Adds to `posts` from the channels that were browsed longest ago, and notes in `digest` how reading each went.
async fn widen(
    platform: &PlatformHandle,
    sort: Sort,
    digest: &mut Digest,
    posts: &mut Vec<Item>,
) -> Result<()> {
    let mut channels = fetch::channels(platform).await?;
    channels.retain(|channel| {
        channel.subscribers.is_none_or(|count| count >= MIN_SUBSCRIBERS)
            && !channel.name.is_unknown()
            && !digest.browsed.iter().any(|name| name.same_as(&channel.name))
    });
    let by_wait = platform.read_store(move |tx, on| {
        let mut by_wait = Vec::new();
        for channel in channels {
            let stats = stats::channel(tx, on, &channel.name.key())?;
            by_wait.push((stats.browsed_at, channel.name));
        }
        by_wait.sort_by_key(|(browsed_at, _)| *browsed_at);
        Ok(by_wait)
    });
    let fetches = by_wait.await?.into_iter().take(ROTATED).map(|(_, name)| async move {
        let mut query = FeedQuery::newest(POSTS_PER_CHANNEL);
        (query.sort, query.channel) = (sort, Some(name.raw().to_owned()));
        (visits::feed(platform, query).await, name)
    });
    for (feed, name) in join_all(fetches).await {
        match feed {
            Ok((listing, _)) => {
                posts.extend(listing.items);
                digest.hidden += listing.hidden;
                digest.browsed.push(name);
            }
            Err(failure) => digest.unread.push(UnreadChannel { channel: Some(name), failure }),
        }
    }
    Ok(())
}

/// Rates `posts` and sorts them best first. Posts with equal scores keep the feed's order.
fn rank(tx: &Tx, platform: &PlatformId, posts: Vec<Item>) -> Result<Vec<(Rating, Item)>> {
    let mut ranked = Vec::new();
    for post in posts {
        let channel = post.channel.as_ref().map(Name::key).unwrap_or_default();
        let history = History {
            thread: threads::get(tx, platform, &post.locator.id)?,
            author: stats::author(tx, &PersonId::of(tx, platform, &post.author)?)?.unwrap_or_default(),
            channel: stats::channel(tx, platform, &channel)?,
        };
        ranked.push((rate(&post, &history, tx.now()), post));
    }
    ranked.sort_by_key(|(rating, _)| Reverse(rating.score));
    Ok(ranked)
}
