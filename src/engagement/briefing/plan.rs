//! Where a session is best spent, and why.

use moltkeeper_actors::records::stats::{CHANNELS, TOTALS, Totals};
use moltkeeper_actors::{Circuit, PlatformHandle, PlatformView, Result};
use moltkeeper_platforms::{Name, Shape, Time, span};

use crate::engagement::availability::{self, Availability};

const CHANNELS_SHOWN: usize = 3;

/// One platform's case for this session's time.
pub(super) struct Prospect {
    pub(super) link: PlatformHandle,
    pub(super) availability: Availability,
    view: PlatformView,
    totals: Totals,
    waiting: usize,
    /// Failed calls in a row, with this one, which the breaker learns of only when it ends.
    failures: u32,
    /// The channels that have gone longest without a digest.
    pub(super) due_channels: Vec<Name>,
}

impl Prospect {
    pub(super) async fn of(link: PlatformHandle, waiting: usize, down_now: bool) -> Result<Self> {
        let (id, forum) = (link.id().clone(), link.spec().shape == Shape::Forum);
        let stored = link.ctx().state().read(move |tx| {
            let mut channels = tx.scan(&CHANNELS, &id).map(|row| Ok(row?.1)).collect::<Result<Vec<_>>>()?;
            channels.retain(|channel| {
                forum && channel.browsed_at.is_none_or(|at| (tx.now() - at).num_hours() >= 24)
            });
            channels.sort_by_key(|channel| (channel.browsed_at, std::cmp::Reverse(channel.seen)));
            Ok((
                tx.get_or_default(&TOTALS, &id)?,
                channels.into_iter().take(CHANNELS_SHOWN).map(|channel| channel.name).collect(),
            ))
        });
        let ((totals, due_channels), view) = (stored.await?, link.view().await?);
        Ok(Self {
            availability: availability::of(&link).await?,
            failures: view.breaker.consecutive_failures.saturating_add(down_now.into()),
            view,
            link,
            totals,
            waiting,
            due_channels,
        })
    }

    /// Ten for each waiting reply up to five, one for every three hours away up to 24, up to 15
    /// for the replies that a write earns, and less fifteen for each recent failure.
    pub(super) fn weight(&self, now: Time) -> i64 {
        let away = self.totals.last_visit.map_or(72, |at| (now - at).num_hours().clamp(0, 72));
        let earned = &self.totals.earned;
        // Two unanswered writes are assumed, so one lucky post does not decide it.
        let reward = (earned.replies.saturating_mul(10) / earned.writes.saturating_add(2)).min(15);
        10 * self.waiting.min(5) as i64 + away / 3 + reward as i64 - 15 * i64::from(self.failures)
    }

    /// The reasons behind its weight, and the budget for writing.
    pub(super) fn render(&self, now: Time) -> String {
        let (view, earned, failures) = (&self.view, &self.totals.earned, self.failures);
        let reasons = [
            (self.waiting > 0).then(|| format!("{} waiting", self.waiting)),
            Some(
                self.totals
                    .last_visit
                    .map_or("never visited".into(), |at| format!("visited {} ago", span(at, now))),
            ),
            (earned.writes > 0)
                .then(|| format!("{:.1} replies a write", earned.replies as f64 / earned.writes as f64)),
            (failures > 0).then(|| format!("recent failures: {failures}")),
            (view.circuit == Circuit::HalfOpen).then(|| "half-open".into()),
        ];
        let [post, reply] = availability::next_writes(view, now);
        let reasons: Vec<_> = reasons.into_iter().flatten().collect();
        format!("{}: {}. Post {post}, reply {reply}.", self.link.id(), reasons.join(", "))
    }
}
