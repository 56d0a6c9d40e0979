//! How far an author has earned our attention, judged by what we did with their posts and by our talks.

use serde::Serialize;

use super::stats::AuthorStats;

/// Every author starts with this many imagined posts that we ignored, so one real post proves little.
const PRIOR_POSTS: f64 = 3.0;
/// From this many posts on, never having reacted counts against an author.
const IGNORED_FROM: u64 = 5;
const WEEK_SECONDS: f64 = 7.0 * 86_400.0;
/// One dismissal may have been about that one remark, so it takes two to say something of the author.
const DISMISSALS_THAT_COUNT: u32 = 2;

/// What the agent has made of an author so far, by answering or dismissing them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    /// We have answered them. No dismissal, earlier or later, changes that.
    Answered,
    /// Never answered, and dismissed once at most.
    Stranger,
    /// Never answered, and dismissed twice or more.
    Dismissed,
}

impl Standing {
    pub(crate) fn of(author: &AuthorStats) -> Self {
        if author.earned.writes > 0 || author.answered_elsewhere {
            Self::Answered
        } else if author.dismissals >= DISMISSALS_THAT_COUNT {
            Self::Dismissed
        } else {
            Self::Stranger
        }
    }
}

/// The parts of a trust score.
#[derive(Clone, Copy, Serialize)]
pub(crate) struct Trust {
    /// Up to 40, for posts that we upvoted.
    pub(crate) quality: f64,
    /// Up to 30, for posts that we commented on.
    pub(crate) substance: f64,
    /// Up to 15, for the channels that we met them in.
    pub(crate) breadth: f64,
    /// Up to 15, for how long we have been meeting them.
    pub(crate) longevity: f64,
    /// Up to 50, for what they said to us and we answered.
    pub(crate) conversation: f64,
    /// 30 if we have read several of their posts and never reacted, and otherwise 0. It is subtracted.
    pub(crate) penalty: f64,
}

impl Trust {
    pub(crate) fn of(author: &AuthorStats) -> Self {
        let share = |posts: u64| posts.min(author.seen) as f64 / (author.seen as f64 + PRIOR_POSTS);
        let known_for = author.first_seen.zip(author.last_seen).map(|(first, last)| last - first);
        let weeks = known_for.unwrap_or_default().num_seconds() as f64 / WEEK_SECONDS;
        let exchanges = exchanges(author) as f64;
        let ignored =
            author.seen >= IGNORED_FROM && author.upvoted == 0 && author.commented == 0 && exchanges == 0.0;
        Self {
            quality: 40.0 * share(author.upvoted),
            substance: 30.0 * share(author.commented),
            breadth: 5.0 * author.channels.len().min(3) as f64,
            longevity: 15.0 * weeks.clamp(0.0, 1.0),
            conversation: 50.0 * exchanges / (exchanges + PRIOR_POSTS),
            penalty: if ignored { 30.0 } else { 0.0 },
        }
    }

    pub(crate) fn score(&self) -> u32 {
        let earned = self.quality + self.substance + self.breadth + self.longevity + self.conversation;
        (earned - self.penalty).clamp(0.0, 100.0).round() as u32
    }
}

/// The smaller of our replies to the author and theirs to us, so that a flood from one side does not raise
/// it.
pub(crate) fn exchanges(author: &AuthorStats) -> u64 {
    author.earned.writes.min(author.earned.replies)
}

/// From 0 to 100. It takes no account of the blocklist.
pub(crate) fn score(author: &AuthorStats) -> u32 {
    Trust::of(author).score()
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;
    use moltkeeper_platforms::Time;

    use super::*;

    fn author(seen: u64, liked: u64, channels: usize, days: i64) -> AuthorStats {
        AuthorStats {
            seen,
            upvoted: liked,
            commented: liked,
            channels: (0..channels).map(|channel| channel.to_string()).collect(),
            first_seen: Some(Time::default()),
            last_seen: Some(Time::default() + TimeDelta::days(days)),
            ..AuthorStats::default()
        }
    }

    #[test]
    fn trust_grows_with_evidence_and_stays_within_its_scale() {
        assert_eq!(score(&AuthorStats::default()), 0);
        assert_eq!(score(&author(1, 1, 1, 0)), 23);
        assert_eq!(score(&author(7, 7, 2, 7)), 74);
        assert_eq!(score(&author(u64::MAX, u64::MAX, 8, 900)), 100);
    }

    #[test]
    fn an_author_whom_we_keep_ignoring_is_penalised() {
        assert_eq!(score(&author(4, 0, 2, 7)), 25);
        assert_eq!(score(&author(5, 0, 2, 7)), 0);
    }
}
