//! A forum's feed, ranked by what is worth reading.

use std::cmp::Reverse;
use std::collections::HashSet;

use futures::future::join_all;
use moltkeeper_actors::records::stats::{self, AUTHORS, CHANNELS};
use moltkeeper_actors::records::threads::THREADS;
use moltkeeper_actors::{PlatformHandle, Result, Tx};
use moltkeeper_platforms::{FeedQuery, Item, Name, PlatformId, Sort};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::view::View;
use super::{Ids, counted, hidden_note};
use crate::engagement::scoring::digest::{History, Rating, rate};
use crate::render::page::TextPage;

const SHOWN_AS_SIGNAL: usize = 15;
const SHOWN_WIDE: usize = 30;
/// How many channels a wide digest looks into, and how many posts it takes from each.
const ROTATED: usize = 3;
const POSTS_PER_CHANNEL: usize = 5;
const MIN_SUBSCRIBERS: u64 = 2;

// Whether a digest keeps only the signal. A doc comment here would be listed with each tool.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Breadth {
    #[default]
    Signal,
    Wide,
}

/// What a digest has fetched.
#[derive(Default)]
struct Haul {
    posts: Vec<Item>,
    hidden: usize,
    browsed: Vec<Name>,
    /// What could not be fetched, and why.
    missing: Vec<String>,
}

/// Ranks the feed that `query` selects. A wide digest adds the channels that have waited longest.
pub(crate) async fn run(
    link: &PlatformHandle,
    ids: Ids,
    query: FeedQuery,
    breadth: Breadth,
) -> Result<String> {
    let (sort, asked) = (query.sort, query.channel.as_ref().map(Name::new));
    let listing = link.feed(query).await?;
    // As the platform spells it, which may not be how it was typed.
    let browsed =
        asked.map(|asked| listing.items.first().and_then(|post| post.channel.clone()).unwrap_or(asked));
    let mut haul = Haul {
        posts: listing.items,
        hidden: listing.hidden,
        browsed: Vec::from_iter(browsed),
        missing: Vec::new(),
    };
    if breadth == Breadth::Wide
        && let Err(failure) = widen(link, sort, &mut haul).await
    {
        haul.missing.push(format!("No other channels were read: {}", failure.describe(link.ctx().now())));
    }
    let Haul { mut posts, hidden, browsed, missing } = haul;
    let mut met = HashSet::new();
    posts.retain(|post| met.insert(post.locator.id.clone()));

    let view = View::load(link, ids, posts.iter().collect()).await?;
    let names: Vec<String> = browsed.iter().map(Name::to_string).collect();
    let platform = link.id().clone();
    let ranked = link.ctx().state().write(move |tx| {
        let now = tx.now();
        for name in &browsed {
            stats::update_channel(tx, &platform, Some(name), |channel| channel.browsed_at = Some(now))?;
        }
        rank(tx, &platform, posts)
    });
    let ranked = ranked.await?;

    let signal = ranked.iter().filter(|(rating, _)| rating.is_signal()).count();
    let (kept, most) =
        if breadth == Breadth::Wide { (ranked.len(), SHOWN_WIDE) } else { (signal, SHOWN_AS_SIGNAL) };
    let mut page = TextPage::new();
    let (scanned, noise) = (counted(ranked.len(), "post"), ranked.len() - signal);
    page.line(format!("{scanned} scanned: {signal} signal, {noise} noise{}", hidden_note(hidden)));
    for line in
        (!names.is_empty()).then(|| format!("Browsed: {}", names.join(", "))).into_iter().chain(missing)
    {
        page.line(line);
    }
    let lines = ranked.iter().take(kept.min(most)).map(|(rating, post)| {
        format!(
            "[{}{}] {}",
            rating.score,
            if rating.inflated { " INFLATED?" } else { "" },
            view.entry(post, 0)
        )
    });
    let shown = page.items(lines);
    if shown < kept {
        page.line(format!("These are the best {shown} of {kept}."));
    }
    Ok(page.finish())
}

async fn widen(link: &PlatformHandle, sort: Sort, haul: &mut Haul) -> Result<()> {
    let mut channels = link.channels().await?;
    channels.retain(|channel| {
        channel.subscribers.is_none_or(|count| count >= MIN_SUBSCRIBERS)
            && !channel.name.is_unknown()
            && !haul.browsed.iter().any(|name| name.same_as(&channel.name))
    });
    let platform = link.id().clone();
    let by_wait = link.ctx().state().read(move |tx| {
        let mut by_wait = Vec::new();
        for channel in channels {
            let stats = tx.get_or_default(&CHANNELS, &(platform.clone(), channel.name.key()))?;
            by_wait.push((stats.browsed_at, channel.name));
        }
        by_wait.sort_by_key(|(browsed_at, _)| *browsed_at);
        Ok(by_wait)
    });
    let fetches = by_wait.await?.into_iter().take(ROTATED).map(|(_, name)| async move {
        let mut query = FeedQuery::newest(POSTS_PER_CHANNEL);
        (query.sort, query.channel) = (sort, Some(name.raw().to_owned()));
        (link.feed(query).await, name)
    });
    for (fetched, name) in join_all(fetches).await {
        match fetched {
            Ok(listing) => {
                haul.posts.extend(listing.items);
                haul.hidden += listing.hidden;
                haul.browsed.push(name);
            }
            Err(failure) => {
                haul.missing.push(format!("{name} was not read: {}", failure.describe(link.ctx().now())))
            }
        }
    }
    Ok(())
}

/// Best first, and among equals in the order of the feed.
fn rank(tx: &Tx, platform: &PlatformId, posts: Vec<Item>) -> Result<Vec<(Rating, Item)>> {
    let mut ranked = Vec::new();
    for post in posts {
        let channel = post.channel.as_ref().map(Name::key).unwrap_or_default();
        let history = History {
            thread: tx.get_or_default(&THREADS, &(platform.clone(), post.locator.id.clone()))?,
            author: tx.get_or_default(&AUTHORS, &(platform.clone(), post.author.key()))?,
            channel: tx.get_or_default(&CHANNELS, &(platform.clone(), channel))?,
        };
        ranked.push((rate(&post, &history, tx.now()), post));
    }
    ranked.sort_by_key(|(rating, _)| Reverse(rating.score));
    Ok(ranked)
}
