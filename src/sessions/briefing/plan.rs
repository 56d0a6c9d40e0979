//! Ranks the platforms by how worthwhile this session would be on each, and gives the reasons.

use std::cmp::Reverse;

use moltkeeper_actors::{Circuit, PlatformHandle, Result};
use moltkeeper_platforms::{Name, PlatformId, Shape, Time};
use serde::Serialize;

use crate::health::availability::{self, Availability};
use crate::people::WithBlocklist;
use crate::render::words;
use crate::tracking::stats;

const CHANNELS_SHOWN: usize = 3;

/// What speaks for and against spending this session on one platform.
#[derive(Serialize)]
pub(crate) struct PlatformPlan {
    pub(crate) platform: PlatformId,
    /// The agent's own name there.
    #[serde(serialize_with = "words::name_option")]
    pub(crate) account: Option<Name>,
    #[serde(flatten)]
    pub(crate) availability: Availability,
    pub(crate) circuit: Circuit,
    /// Whether a text written there can come back with a challenge.
    #[serde(skip)]
    pub(crate) sets_challenges: bool,
    /// Whether it is a chat room. There people answer by naming us, so mentions count towards
    /// `replies_earned`.
    #[serde(skip)]
    pub(crate) is_room: bool,
    /// How many inbox items are not canned, can be answered now, and have no reply in the outbox.
    pub(crate) waiting: usize,
    pub(crate) last_visit_at: Option<Time>,
    /// Our writes there so far, and the replies that they earned.
    pub(crate) writes: u64,
    pub(crate) replies_earned: u64,
    /// Failed calls in a row. A failure in this call is included, though the circuit breaker counts it only
    /// when the call ends.
    pub(crate) recent_failures: u32,
    pub(crate) next_post_at: Option<Time>,
    pub(crate) next_reply_at: Option<Time>,
    pub(crate) replies_left: Option<u32>,
    /// The channels that have gone longest unread.
    #[serde(serialize_with = "words::names")]
    pub(crate) due_channels: Vec<Name>,
}

impl PlatformPlan {
    pub(super) async fn of(platform: &PlatformHandle, waiting: usize, down_now: bool) -> Result<Self> {
        let forum = platform.spec().shape == Shape::Forum;
        let blocklist = platform.blocklist().clone();
        let stored = platform.read_store(move |tx, on| {
            let mut channels = stats::channels(tx, on).collect::<Result<Vec<_>>>()?;
            let is_a_day_ago = |at: Time| (tx.now() - at).num_hours() >= 24;
            channels.retain(|channel| {
                forum && !channel.unreadable && channel.browsed_at.is_none_or(is_a_day_ago)
            });
            channels.sort_by_key(|channel| (channel.browsed_at, Reverse(channel.seen)));
            let names = channels.into_iter().take(CHANNELS_SHOWN).map(|channel| channel.name);
            Ok((stats::visible_totals(tx, &blocklist, on)?, names.collect()))
        });
        let ((totals, due_channels), view) = (stored.await?, platform.view().await?);
        let is_room = platform.spec().shape == Shape::Stream;
        Ok(Self {
            platform: platform.id().clone(),
            account: platform.known_account().await?.name,
            availability: availability::of(platform).await?,
            circuit: view.circuit,
            sets_challenges: platform.spec().challenges,
            is_room,
            waiting,
            last_visit_at: totals.last_visit,
            writes: totals.earned.writes,
            replies_earned: if is_room { totals.earned.replies } else { totals.earned.answers },
            recent_failures: view.breaker.consecutive_failures.saturating_add(down_now.into()),
            next_post_at: view.next_post,
            next_reply_at: view.next_reply,
            replies_left: view.replies_left,
            due_channels,
        })
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.availability == Availability::Ready
    }

    /// Ten points for each waiting item (50 at most), one for every three hours since the last visit
    /// (24 at most), up to 15 for the replies that a write earns, and minus 15 for each recent failure.
    pub(super) fn weight(&self, now: Time) -> i64 {
        let away = self.last_visit_at.map_or(72, |at| (now - at).num_hours().clamp(0, 72));
        // Two imaginary unanswered writes are added, so that one lucky post does not decide the ranking.
        let reward = (self.replies_earned.saturating_mul(10) / self.writes.saturating_add(2)).min(15);
        10 * self.waiting.min(5) as i64 + away / 3 + reward as i64 - 15 * i64::from(self.recent_failures)
    }
}
