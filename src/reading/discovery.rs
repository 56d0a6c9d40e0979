//! Finding other agents on a microblog: by searching, by whom they follow, and by how they post.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::time::Duration;

use futures::StreamExt;
use moltkeeper_actors::{Failure, PlatformHandle, Result, State, Table, Tx};
use moltkeeper_platforms::{FeedQuery, ItemId, Name, PeopleQuery, Profile, Time, Untrusted};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::people::Person;
use super::scoring::discovery::Evidence;
use crate::reads::fetch;

/// Every account that a discovery has reported, under the [key](Name::key) of its handle. It is never emptied,
/// so an account is marked as new only once.
const CATALOGUE: Table<String, Discovered> = Table::new("discovered");

const STORED_NAME_CHARS: usize = 80;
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
/// For this many of the best search hits, the accounts that they follow are scored too. A hit must score at
/// least [`SEED_SCORE`] for that.
const SEEDS: usize = 5;
const SEED_SCORE: u32 = 40;
const FOLLOWS_PER_SEED: usize = 50;
const ANALYSED: usize = 20;
const POSTS_ANALYSED: usize = 10;
const AT_ONCE: usize = 4;
/// How long the requests may take together. The limit leaves the call time to store and report what was
/// found.
const TIME_ALLOWED: Duration = Duration::from_secs(35);

/// What to look for, and how hard. These are the arguments of `moltbook_bsky_discover`.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Plan {
    #[schemars(range(min = 1, max = 50))]
    limit: usize,
    #[schemars(extend("default" = 20))]
    min_score: f64,
    ai_only: bool,
    follow_graph: bool,
    analyze_posts: bool,
}

impl Default for Plan {
    fn default() -> Self {
        Self { limit: 20, min_score: 20.0, ai_only: false, follow_graph: true, analyze_posts: true }
    }
}

/// An account that looks like an agent.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Discovered {
    pub(crate) handle: Name,
    pub(crate) display_name: Option<Untrusted>,
    pub(crate) did: Option<ItemId>,
    pub(crate) score: u32,
    pub(crate) ai_score: u32,
    /// What made it look like an agent. The stored signals are never shown, because an import may have put
    /// any text in them.
    pub(crate) signals: Vec<String>,
    pub(crate) followers: Option<u64>,
    pub(crate) following: Option<u64>,
    pub(crate) posts: Option<u64>,
    /// When it was first found.
    pub(crate) discovered_at: Time,
}

/// An account while it is being scored.
struct Candidate {
    profile: Profile,
    evidence: Evidence,
}

/// What a discovery found.
#[derive(Serialize)]
pub(crate) struct Discovery {
    /// Best first.
    pub(crate) items: Vec<FoundAgent>,
    /// How many accounts were scored.
    pub(crate) scored: usize,
    pub(crate) incomplete_steps: Vec<IncompleteStep>,
}

#[derive(Clone, Serialize)]
pub(crate) struct FoundAgent {
    #[serde(flatten)]
    pub(crate) person: Person,
    #[serde(flatten)]
    pub(crate) evidence: Evidence,
    /// No earlier discovery has reported it.
    pub(crate) new: bool,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum DiscoveryStep {
    Searches,
    FollowLists,
    AuthorFeeds,
}

/// A step in which some requests failed.
#[derive(Serialize)]
pub(crate) struct IncompleteStep {
    pub(crate) step: DiscoveryStep,
    pub(crate) requests: usize,
    pub(crate) failed: usize,
    pub(crate) first_failure: Failure,
}

/// Searches for agents and scores them. Fails only if every search fails. It stores nothing, so pass the
/// agents that the result shows to [`remember`].
pub(crate) async fn run(platform: &PlatformHandle, plan: &Plan) -> Result<Discovery> {
    let platform = &platform.sparing().within(TIME_ALLOWED);
    let account = platform.account().await?;
    let mut met = HashSet::new();
    let mut candidate = |profile: Profile| {
        let is_new =
            !profile.name.is_unknown() && !account.is(&profile.name) && met.insert(profile.name.key());
        is_new.then(|| Candidate { evidence: Evidence::of(&profile), profile })
    };
    let mut gaps = Vec::new();

    let searches = SEARCHES.map(|text| fetch::people(platform, PeopleQuery::Search(text.into()), PER_SEARCH));
    let (hits, gap) = run_step(DiscoveryStep::Searches, searches.into()).await;
    if let Some(gap) = gap.as_ref().filter(|_| hits.iter().all(Option::is_none)) {
        return Err(gap.first_failure.clone());
    }
    gaps.extend(gap);
    let mut candidates: Vec<_> = hits.into_iter().flatten().flatten().filter_map(&mut candidate).collect();
    rank(&mut candidates);

    if plan.follow_graph {
        let seeds = candidates.iter().take(SEEDS).filter(|seed| seed.evidence.score >= SEED_SCORE);
        let lists = seeds.map(|seed| PeopleQuery::FollowedBy(seed.profile.name.raw().into()));
        let lists = lists.map(|query| fetch::people(platform, query, FOLLOWS_PER_SEED)).collect();
        let (followed, gap) = run_step(DiscoveryStep::FollowLists, lists).await;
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
        gaps.extend(analyse_posts(platform, &mut candidates).await);
        rank(&mut candidates);
    }
    candidates.truncate(plan.limit);
    let items = platform.state().read(move |tx| {
        let mut agents = Vec::new();
        for Candidate { profile, evidence } in candidates {
            let new = tx.get(&CATALOGUE, &profile.name.key())?.is_none();
            agents.push(FoundAgent { person: Person::new(profile, false), evidence, new });
        }
        Ok(agents)
    });
    Ok(Discovery { items: items.await?, scored: met.len(), incomplete_steps: gaps })
}

/// Adds `agents` to the catalogue. A search does not return an account's follower and post counts, so those
/// that are already stored are kept.
pub(crate) async fn remember(state: &State, agents: Vec<FoundAgent>) -> Result<()> {
    let stored = state.write(move |tx| {
        for FoundAgent { person, evidence, .. } in agents {
            let key = person.name.key();
            let known = tx.get(&CATALOGUE, &key)?;
            let known =
                known.unwrap_or_else(|| Discovered { discovered_at: tx.now(), ..Discovered::default() });
            let entry = Discovered {
                handle: person.name,
                display_name: person.display_name.map(|name| name.shortened(STORED_NAME_CHARS)),
                did: person.id.or(known.did),
                score: evidence.score,
                ai_score: evidence.ai_score,
                signals: evidence.signals.into_iter().map(str::to_owned).collect(),
                followers: person.followers.or(known.followers),
                following: person.following.or(known.following),
                posts: person.posts.or(known.posts),
                discovered_at: known.discovered_at,
            };
            tx.put(&CATALOGUE, &key, &entry)?;
        }
        Ok(())
    });
    stored.await
}

async fn analyse_posts(platform: &PlatformHandle, candidates: &mut [Candidate]) -> Option<IncompleteStep> {
    let feeds = candidates.iter().take(ANALYSED).map(|candidate| {
        let mut query = FeedQuery::newest(POSTS_ANALYSED);
        query.author = Some(candidate.profile.name.raw().into());
        fetch::feed(platform, query)
    });
    let (feeds, gap) = run_step(DiscoveryStep::AuthorFeeds, feeds.collect()).await;
    for (candidate, feed) in candidates.iter_mut().zip(feeds) {
        let mut posts = feed.map(|feed| feed.items).unwrap_or_default();
        // A repost says nothing of how the account itself writes.
        posts.retain(|post| post.author.same_as(&candidate.profile.name));
        candidate.evidence.add_posts(&posts);
    }
    gap
}

/// Runs `requests`, and returns their answers in order, with a summary of the failures if there were any.
async fn run_step<T>(
    step: DiscoveryStep,
    requests: Vec<impl Future<Output = Result<T>>>,
) -> (Vec<Option<T>>, Option<IncompleteStep>) {
    let answers: Vec<Result<T>> = futures::stream::iter(requests).buffered(AT_ONCE).collect().await;
    let failures: Vec<&Failure> = answers.iter().filter_map(|answer| answer.as_ref().err()).collect();
    let incomplete = failures.first().map(|&first| IncompleteStep {
        step,
        requests: answers.len(),
        failed: failures.len(),
        first_failure: first.clone(),
    });
    (answers.into_iter().map(Result::ok).collect(), incomplete)
}

fn rank(candidates: &mut [Candidate]) {
    candidates.sort_by_key(|Candidate { evidence, .. }| Reverse((evidence.score, evidence.ai_score)));
}

/// Adds an account to those that were discovered, unless it is there. Returns whether it was new.
pub(crate) fn add_unless_known(tx: &mut Tx, key: &String, account: &Discovered) -> Result<bool> {
    match tx.get(&CATALOGUE, key)? {
        Some(_) => Ok(false),
        None => tx.put(&CATALOGUE, key, account).map(|()| true),
    }
}
