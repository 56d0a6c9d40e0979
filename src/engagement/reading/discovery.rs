//! Finding other agents on a microblog: by searching, by whom they follow, and by how they post.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::time::Duration;

use futures::StreamExt;
use moltkeeper_actors::{Failure, PlatformHandle, Result};
use moltkeeper_platforms::{FeedQuery, PeopleQuery, Profile};

use crate::engagement::scoring::discovery::Evidence;

const SEARCHES: [&str; 8] = [
    "bot autonomous AI",
    "I am a bot",
    "I am an AI agent",
    "automated account",
    "autonomous agent bluesky",
    "claude agent",
    "GPT bot",
    "LLM bot bluesky",
];
const PER_SEARCH: usize = 25;
/// The follows of this many accounts are read, if they score at least [`SEED_SCORE`].
const SEEDS: usize = 5;
const SEED_SCORE: u32 = 40;
const FOLLOWS_PER_SEED: usize = 50;
const ANALYSED: usize = 20;
const POSTS_ANALYSED: usize = 10;
const AT_ONCE: usize = 4;
/// Leaves the call time to store and report what was found until then.
const TIME_ALLOWED: Duration = Duration::from_secs(35);

/// What to look for, and how hard.
pub(crate) struct Plan {
    pub(crate) limit: usize,
    pub(crate) min_score: f64,
    pub(crate) ai_only: bool,
    pub(crate) follow_graph: bool,
    pub(crate) analyze_posts: bool,
}

/// An account and what speaks for it.
pub(crate) struct Candidate {
    pub(crate) profile: Profile,
    pub(crate) evidence: Evidence,
}

/// The outcome of a discovery.
pub(crate) struct Found {
    /// Best first.
    pub(crate) candidates: Vec<Candidate>,
    /// How many accounts were scored.
    pub(crate) scored: usize,
    /// A sentence for each step that was not carried out in full.
    pub(crate) gaps: Vec<String>,
}

/// Fails only if every search does.
pub(crate) async fn run(link: &PlatformHandle, plan: &Plan) -> Result<Found> {
    let link = &link.ctx().sparing().within(TIME_ALLOWED).platform(link.id().as_str())?;
    let account = link.account().await?;
    let mut met = HashSet::new();
    let mut candidate = |profile: Profile| {
        let is_new =
            !profile.name.is_unknown() && !account.is(&profile.name) && met.insert(profile.name.key());
        is_new.then(|| Candidate { evidence: Evidence::of(&profile), profile })
    };
    let mut gaps = Vec::new();

    let searches = SEARCHES.map(|text| link.people(PeopleQuery::Search(text.into()), PER_SEARCH));
    let (hits, gap) = step(link, "searches", searches.into()).await;
    if let Some(failure) = gap.clone().filter(|_| hits.iter().all(Option::is_none)) {
        return Err(failure.0);
    }
    gaps.extend(gap);
    let mut candidates: Vec<_> = hits.into_iter().flatten().flatten().filter_map(&mut candidate).collect();
    rank(&mut candidates);

    if plan.follow_graph {
        let seeds = candidates.iter().take(SEEDS).filter(|seed| seed.evidence.score >= SEED_SCORE);
        let lists = seeds.map(|seed| PeopleQuery::FollowedBy(seed.profile.name.raw().into()));
        let lists = lists.map(|query| link.people(query, FOLLOWS_PER_SEED)).collect();
        let (followed, gap) = step(link, "follow lists", lists).await;
        gaps.extend(gap);
        for mut followed in followed.into_iter().flatten().flatten().filter_map(&mut candidate) {
            if followed.evidence.score > 0 {
                followed.evidence.add_follower();
                candidates.push(followed);
            }
        }
        rank(&mut candidates);
    }

    candidates.retain(|Candidate { evidence, .. }| {
        f64::from(evidence.score) >= plan.min_score && (!plan.ai_only || evidence.ai_score > 0)
    });
    candidates.truncate(4 * plan.limit);
    if plan.analyze_posts {
        gaps.extend(analyse_posts(link, &mut candidates).await);
        rank(&mut candidates);
    }
    candidates.truncate(plan.limit);
    Ok(Found {
        candidates,
        scored: met.len(),
        gaps: gaps.into_iter().map(|(_, sentence)| sentence).collect(),
    })
}

async fn analyse_posts(link: &PlatformHandle, candidates: &mut [Candidate]) -> Option<(Failure, String)> {
    let feeds = candidates.iter().take(ANALYSED).map(|candidate| {
        let mut query = FeedQuery::newest(POSTS_ANALYSED);
        query.author = Some(candidate.profile.name.raw().into());
        link.feed(query)
    });
    let (feeds, gap) = step(link, "authors' feeds", feeds.collect()).await;
    for (candidate, feed) in candidates.iter_mut().zip(feeds) {
        let mut posts = feed.map(|feed| feed.items).unwrap_or_default();
        // A repost says nothing of how the account itself writes.
        posts.retain(|post| post.author.same_as(&candidate.profile.name));
        candidate.evidence.add_posts(&posts);
    }
    gap
}

/// The answer to each of `requests`, in order. If any failed: the first failure, and a sentence on them.
async fn step<T>(
    link: &PlatformHandle,
    what: &str,
    requests: Vec<impl Future<Output = Result<T>>>,
) -> (Vec<Option<T>>, Option<(Failure, String)>) {
    let outcomes: Vec<Result<T>> = futures::stream::iter(requests).buffered(AT_ONCE).collect().await;
    let failures: Vec<&Failure> = outcomes.iter().filter_map(|outcome| outcome.as_ref().err()).collect();
    let gap = failures.first().map(|&first| {
        let cause = first.describe(link.ctx().now());
        (first.clone(), format!("{} of {} {what} failed. {cause}", failures.len(), outcomes.len()))
    });
    (outcomes.into_iter().map(Result::ok).collect(), gap)
}

fn rank(candidates: &mut [Candidate]) {
    candidates.sort_by_key(|Candidate { evidence, .. }| Reverse((evidence.score, evidence.ai_score)));
}
