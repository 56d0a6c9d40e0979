//! Learns what our posts have earned: from each read of one, and from a background job that asks about a post less
//! often as it ages. That comes to about 17 counts in its first five weeks, and none after.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use chrono::TimeDelta;
use moltkeeper_actors::journal::{self, Entry, Stage, votes};
use moltkeeper_actors::records::clock;
use moltkeeper_actors::tasks::join_all;
use moltkeeper_actors::{BackgroundJob, Circuit, Ctx, Durability, PlatformHandle, Result, SyncMutex, Tx};
use moltkeeper_platforms::{Action, Counts, ErrorKind, Item, ItemId, Locator, PlatformId, Shape, Time};

use super::earnings::{Earned, NextCount, Responses};
use super::history::{self, PastText};
use super::our_texts;
use crate::tracking::threads;

/// The least time between two counts of a post, and the wait after one has failed.
const SHORTEST_GAP: TimeDelta = TimeDelta::hours(1);
/// The first count after this age is the last.
const SETTLED_AFTER: TimeDelta = TimeDelta::days(30);
/// An older post is not asked about, even if its last count is missing.
const GIVEN_UP_AFTER: TimeDelta = TimeDelta::days(60);
/// How many of the latest posts on one platform are looked at.
const POSTS_FOLLOWED: usize = 2_000;
/// An edit moves a post to the end of the history. So this many old posts are passed over before the rest are taken
/// to be older still.
const OUT_OF_ORDER: usize = 10;

const BETWEEN_PASSES: TimeDelta = TimeDelta::minutes(10);
const PASS_TIME: Duration = Duration::from_secs(20);
/// The most posts in one pass, on a platform that counts for many in one request.
const POSTS_PER_REQUEST: usize = 25;
/// The most requests in one pass on any other. They also stay within a sixth of its reads for a minute.
const REQUESTS_PER_PASS: u32 = 10;

/// Takes the counts of a `post` that has just been read, if it is ours.
pub(crate) fn note_read(platform: &PlatformHandle, post: &Item) {
    let (on, shape) = (platform.id().clone(), platform.spec().shape);
    let (id, counts) = (post.locator.id.clone(), post.known_counts());
    if shape != Shape::Stream && counts != Counts::default() {
        let note = move |tx: &mut Tx| store(tx, &on, shape, &id, Outcome::Counted(counts));
        platform.state().note(Durability::Soon, note);
    }
}

/// The job that asks about the posts that are due.
pub(super) fn job() -> BackgroundJob {
    // A job also runs whenever the store changes, so it has to pace itself.
    let last_pass = Arc::new(SyncMutex::new(None::<Time>));
    BackgroundJob::new("earnings", move |ctx: Ctx| {
        let (now, mut last) = (ctx.state.now(), last_pass.lock());
        let is_due = last.is_none_or(|last| (now - last).abs() >= BETWEEN_PASSES);
        if is_due {
            *last = Some(now);
        }
        async move {
            let platforms = if is_due { ctx.platforms.within(PASS_TIME).all() } else { Vec::new() };
            let with_posts = platforms.iter().filter(|platform| platform.spec().shape != Shape::Stream);
            join_all(with_posts.map(count_due)).await.into_iter().collect::<Result<()>>().map(|()| None)
        }
    })
}

/// What came of asking about one post.
enum Outcome {
    /// The counts may all be unknown.
    Counted(Counts),
    Failed,
    /// The post is gone, or the platform cannot read one.
    Unavailable,
}

async fn count_due(platform: &PlatformHandle) -> Result<()> {
    let shape = platform.spec().shape;
    let posts = platform.read_store(due).await?;
    // A count can wait, so it is never the request that tries a failing platform again.
    if posts.is_empty() || platform.view().await?.circuit != Circuit::Closed {
        return Ok(());
    }
    let outcomes = ask(&platform.sparing(), &posts).await;
    let stored = platform.write_store(move |tx, on| {
        posts.iter().zip(outcomes).try_for_each(|(post, outcome)| store(tx, on, shape, &post.id, outcome))
    });
    stored.await
}

/// The posts that have been due the longest.
fn due(tx: &Tx, platform: &PlatformId) -> Result<Vec<Locator>> {
    let (now, mut due, mut too_old) = (tx.now(), Vec::new(), 0);
    for number in history::our_posts(tx, platform).take(POSTS_FOLLOWED) {
        let Some(post) = history::get(tx, number?)?.filter(|post| post.can_earn() && !post.deleted) else {
            continue;
        };
        let age = now - post.at;
        too_old += usize::from(age > GIVEN_UP_AFTER);
        if too_old > OUT_OF_ORDER {
            break;
        }
        let time = match post.earnings.next_count {
            _ if age > GIVEN_UP_AFTER => continue,
            NextCount::First if age >= SHORTEST_GAP => post.at,
            // A time that is further off than any gap was set under a wrong clock.
            NextCount::At(time) if time <= now || time - now > gap(age) + SHORTEST_GAP => time,
            _ => continue,
        };
        due.extend(post.locator.map(|locator| (time, locator)));
    }
    due.sort_by_key(|(time, _)| *time);
    Ok(due.into_iter().take(POSTS_PER_REQUEST).map(|(_, post)| post).collect())
}

/// The outcomes for as many of the first `posts` as this pass can ask about. It ends at the first failure.
async fn ask(platform: &PlatformHandle, posts: &[Locator]) -> Vec<Outcome> {
    match platform.read(|client, call| async move { client.counts(&call, posts).await }).await {
        Ok(found) => {
            let mut found: HashMap<_, _> = found.into_iter().collect();
            let counts = posts.iter().map(|post| found.remove(&post.id).unwrap_or_default());
            return counts.map(Outcome::Counted).collect();
        }
        Err(failure) if failure.is(ErrorKind::Unsupported) => {}
        Err(_) => return posts.iter().map(|_| Outcome::Failed).collect(),
    }
    let requests = (platform.spec().limits.reads_per_minute / 6).clamp(1, REQUESTS_PER_PASS);
    let mut outcomes = Vec::new();
    for post in posts.iter().take(requests as usize) {
        let read = platform.read(|client, call| async move { client.item(&call, post).await }).await;
        outcomes.push(match read {
            Ok(item) => Outcome::Counted(item.known_counts()),
            Err(failure) if failure.is(ErrorKind::NotFound) || failure.is(ErrorKind::Unsupported) => {
                Outcome::Unavailable
            }
            Err(_) => Outcome::Failed,
        });
        if matches!(outcomes.last(), Some(Outcome::Failed)) {
            break;
        }
    }
    outcomes
}

/// The time from a count of a post of this `age` to the next.
fn gap(age: TimeDelta) -> TimeDelta {
    (age / 2).max(SHORTEST_GAP)
}

/// Stores `outcome` with our post `id`. Without new figures, the post keeps its earlier ones and their date.
fn store(tx: &mut Tx, platform: &PlatformId, shape: Shape, id: &ItemId, outcome: Outcome) -> Result<()> {
    let Some(post) = our_texts::find(tx, platform, id)?.filter(PastText::can_earn) else { return Ok(()) };
    let (now, mut earnings) = (tx.now(), post.earnings.clone());
    let after = |wait| now.checked_add_signed(wait).map_or(NextCount::Never, NextCount::At);
    earnings.next_count = match outcome {
        Outcome::Counted(_) if clock::timeline(tx)?.settled_since(post.at) - post.at >= SETTLED_AFTER => {
            NextCount::Never
        }
        Outcome::Counted(_) => after(gap(now - post.at)),
        Outcome::Failed => after(SHORTEST_GAP),
        Outcome::Unavailable => NextCount::Never,
    };
    if let Outcome::Counted(counts) = outcome
        && counts != Counts::default()
    {
        let (ours, is_forum) = (own_replies(tx, &post, id, shape)?, shape == Shape::Forum);
        let (liked, reposted) = own_reactions(tx, platform, id)?;
        let upvotes = counts.upvotes.map(|all| all.saturating_sub(liked.into()));
        let responses = Responses {
            replies: counts.replies.map(|all| all.saturating_sub(ours as u64)),
            upvotes: upvotes.filter(|_| is_forum),
            likes: upvotes.filter(|_| !is_forum),
            reposts: counts.reposts.map(|all| all.saturating_sub(reposted.into())),
        };
        earnings.earned = Some(Earned { responses, counted_at: now });
    }
    our_texts::amend(tx, platform, id, |post| post.earnings = earnings)
}

/// Whether we have liked our own post `id`, and whether we have reposted it.
fn own_reactions(tx: &Tx, platform: &PlatformId, id: &ItemId) -> Result<(bool, bool)> {
    let repost = journal::last_repost(tx, platform, &Locator::top(id.clone()))?;
    let stands = |entry: Entry| {
        matches!((entry.action, entry.stage), (Action::Repost { undo: false, .. }, Stage::Published { .. }))
    };
    Ok((votes::get(tx, platform, id)?.is_some_and(|vote| vote.is_upvote()), repost.is_some_and(stands)))
}

/// How many of the replies that the platform counts for `post` are ours, such as the next part of a chain.
fn own_replies(tx: &Tx, post: &PastText, id: &ItemId, shape: Shape) -> Result<usize> {
    if shape == Shape::Forum {
        return Ok(threads::get(tx, &post.platform, id)?.our_comments.len());
    }
    // A post from an earlier release has no list of our replies, but the journal has its chain.
    let second_part = our_texts::entry_of(tx, post)?.and_then(|entry| entry.parts.into_iter().nth(1));
    let ours: HashSet<_> =
        post.earnings.own_replies.iter().cloned().chain(second_part.map(|part| part.id)).collect();
    let mut count = 0;
    for reply in ours {
        // Mastodon leaves private replies out of its count.
        let reply = our_texts::find(tx, &post.platform, &reply)?;
        count += usize::from(reply.is_some_and(|reply| !reply.deleted && !reply.audience.is_private()));
    }
    Ok(count)
}
