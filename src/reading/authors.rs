//! Judging authors: by our own history with them, and by their karma.

use std::cmp::Reverse;
use std::collections::HashSet;

use futures::StreamExt;
use moltkeeper_actors::{Failure, PlatformHandle, Result};
use moltkeeper_platforms::{Name, Profile};
use serde::Serialize;

use crate::people::directory::{PersonId, as_typed};
use crate::people::{WithBlocklist, accounts};
use crate::reads::fetch;
use crate::render::words;
use crate::tracking::stats::{self, AuthorStats};
use crate::tracking::trust::{self, Trust};

const TRUSTED_SHOWN: usize = 20;
const PROFILES_AT_ONCE: usize = 5;

/// How far we trust one author, or whom we trust most.
#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub(crate) enum TrustReport {
    Blocked {
        #[serde(serialize_with = "words::name")]
        author: Name,
    },
    /// We have neither read a post of theirs nor talked with them.
    Unknown {
        #[serde(serialize_with = "words::name")]
        author: Name,
    },
    Scored(AuthorTrust),
    /// The most trusted authors, out of the `known` that we have met.
    Ranking {
        known: usize,
        items: Vec<AuthorTrust>,
    },
}

#[derive(Serialize)]
pub(crate) struct AuthorTrust {
    #[serde(serialize_with = "words::name")]
    pub(crate) author: Name,
    pub(crate) score: u32,
    pub(crate) parts: Trust,
    pub(crate) seen: u64,
    pub(crate) upvoted: u64,
    pub(crate) commented: u64,
}

impl From<AuthorStats> for AuthorTrust {
    fn from(stats: AuthorStats) -> Self {
        let parts = Trust::of(&stats);
        let AuthorStats { name, seen, upvoted, commented, .. } = stats;
        Self { author: name, score: parts.score(), parts, seen, upvoted, commented }
    }
}

pub(crate) async fn trust_of(platform: &PlatformHandle, author: &str) -> Result<TrustReport> {
    let typed = accounts::account_on(platform, "author", author)?;
    let stored = platform.read_store(move |tx, on| {
        let author = as_typed(tx, on, &typed)?;
        Ok((stats::author(tx, &PersonId::of(tx, on, &author)?)?.unwrap_or_default(), author))
    });
    let (stats, author) = stored.await?;
    if platform.blocklist().hides(platform.id(), &author) {
        return Ok(TrustReport::Blocked { author });
    }
    Ok(if is_met(&stats) { TrustReport::Scored(stats.into()) } else { TrustReport::Unknown { author } })
}

pub(crate) async fn most_trusted(platform: &PlatformHandle) -> Result<TrustReport> {
    let mut authors = known(platform).await?;
    authors.sort_by_cached_key(|author| Reverse((trust::score(author), author.seen)));
    let known = authors.len();
    let items = authors.into_iter().take(TRUSTED_SHOWN).map(AuthorTrust::from).collect();
    Ok(TrustReport::Ranking { known, items })
}

fn is_met(author: &AuthorStats) -> bool {
    author.seen > 0 || trust::exchanges(author) > 0
}

/// The authors whom we have read or talked with, except the blocked.
async fn known(platform: &PlatformHandle) -> Result<Vec<AuthorStats>> {
    let mut authors: Vec<AuthorStats> =
        platform.read_store(|tx, on| stats::authors(tx, on).collect()).await?;
    authors.retain(|author| is_met(author) && !platform.blocklist().hides(platform.id(), &author.name));
    Ok(authors)
}

/// Authors by karma per post, highest first. Both lists are empty if there was nobody to look up.
#[derive(Serialize)]
pub(crate) struct KarmaRanking {
    pub(crate) items: Vec<AuthorKarma>,
    pub(crate) missing: Vec<MissingProfile>,
}

/// One author's karma and activity. A count that the platform does not give is 0 here.
#[derive(Serialize)]
pub(crate) struct AuthorKarma {
    #[serde(serialize_with = "words::name")]
    pub(crate) author: Name,
    pub(crate) karma: i64,
    pub(crate) posts: u64,
    pub(crate) comments: u64,
    pub(crate) followers: u64,
    pub(crate) karma_per_post: f64,
    pub(crate) karma_per_comment: f64,
}

impl From<Profile> for AuthorKarma {
    fn from(profile: Profile) -> Self {
        let karma = profile.karma.unwrap_or(0);
        let [posts, comments, followers] =
            [profile.posts, profile.comments, profile.followers].map(|count| count.unwrap_or(0));
        let [karma_per_post, karma_per_comment] =
            [posts, comments].map(|count| if count == 0 { 0.0 } else { karma as f64 / count as f64 });
        Self { author: profile.name, karma, posts, comments, followers, karma_per_post, karma_per_comment }
    }
}

#[derive(Serialize)]
pub(crate) struct MissingProfile {
    #[serde(serialize_with = "words::name")]
    pub(crate) author: Name,
    pub(crate) failure: Failure,
}

/// Ranks the first `limit` of `names`, or of the authors we read most. Fails if every profile does.
pub(crate) async fn karma(
    platform: &PlatformHandle,
    mut names: Vec<Name>,
    limit: usize,
) -> Result<KarmaRanking> {
    if names.is_empty() {
        let mut authors = known(platform).await?;
        authors.sort_by_key(|author| Reverse(author.seen));
        names.extend(authors.into_iter().map(|author| author.name));
    }
    let mut distinct = HashSet::new();
    names.retain(|name| !name.is_unknown() && distinct.insert(name.key()));
    names.truncate(limit);

    let sparing = &platform.sparing();
    let fetches = futures::stream::iter(names)
        .map(|name| async move { (fetch::profile(sparing, Some(name.raw().to_owned())).await, name) });
    let (mut items, mut missing) = (Vec::new(), Vec::new());
    for (fetched, author) in fetches.buffered(PROFILES_AT_ONCE).collect::<Vec<_>>().await {
        match fetched {
            Ok(profile) => items.push(AuthorKarma::from(profile)),
            Err(failure) => missing.push(MissingProfile { author, failure }),
        }
    }
    if let Some(first) = missing.first().filter(|_| items.is_empty()) {
        return Err(first.failure.clone());
    }
    items.sort_by(|a, b| b.karma_per_post.total_cmp(&a.karma_per_post));
    Ok(KarmaRanking { items, missing })
}
