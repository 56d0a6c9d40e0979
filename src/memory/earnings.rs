//! What a post of ours has earned, as its platform last counted it. It is part of the post's record in the history.

use std::collections::HashSet;
use std::fmt;

use moltkeeper_actors::Platforms;
use moltkeeper_platforms::{ItemId, PlatformId, Shape, Time};
use serde::{Deserialize, Serialize};

use crate::render::words::{counted, listed};

/// Others' responses to one post or several. A figure is `None` unless a platform has given it. The fields are part of
/// the public API.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Responses {
    pub(crate) replies: Option<u64>,
    /// On a forum.
    pub(crate) upvotes: Option<u64>,
    /// Elsewhere.
    pub(crate) likes: Option<u64>,
    pub(crate) reposts: Option<u64>,
}

impl Responses {
    fn figures(&self) -> [Option<u64>; 4] {
        [self.replies, self.upvotes, self.likes, self.reposts]
    }

    /// The sum of the known figures, by which posts are ranked.
    pub(crate) fn total(&self) -> u64 {
        self.figures().into_iter().flatten().fold(0, u64::saturating_add)
    }

    /// Adds the known figures of `other`.
    pub(crate) fn add(&mut self, other: &Self) {
        let sums = [&mut self.replies, &mut self.upvotes, &mut self.likes, &mut self.reposts];
        for (sum, figure) in sums.into_iter().zip(other.figures()) {
            *sum = figure.map(|figure| figure.saturating_add(sum.unwrap_or(0))).or(*sum);
        }
    }
}

/// The known figures, as in "2 replies, 5 likes and 0 reposts".
impl fmt::Display for Responses {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let figures = self.figures().into_iter().zip(["reply", "upvote", "like", "repost"]);
        f.write_str(&listed(figures.filter_map(|(figure, noun)| Some(counted(figure?, noun)))))
    }
}

/// What one post had earned at one moment. At least one figure is known. The fields are part of the public API.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Earned {
    #[serde(flatten)]
    pub(crate) responses: Responses,
    pub(crate) counted_at: Time,
}

/// A post's latest count, and what it takes to make the next.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Earnings {
    pub(crate) earned: Option<Earned>,
    pub(super) next_count: NextCount,
    /// Our own direct replies to it, outside forums. The platform's count includes them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) own_replies: Vec<ItemId>,
}

impl Earnings {
    pub(super) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// When the platform is next asked about a post.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum NextCount {
    /// It has not been asked yet.
    #[default]
    First,
    At(Time),
    /// The post is old enough, or the platform cannot say.
    Never,
}

/// The platforms whose posts can earn anything. A message in a chat room has no counts.
pub(crate) fn platforms_with_posts(platforms: &Platforms) -> HashSet<PlatformId> {
    let all = platforms.all();
    all.iter().filter(|platform| platform.spec().shape != Shape::Stream).map(|one| one.id().clone()).collect()
}
