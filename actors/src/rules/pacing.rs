//! Cooldowns, per-minute budgets and daily caps, as plain functions of a record and `now`.

use std::collections::{BTreeMap, VecDeque};

use chrono::{DateTime, TimeDelta};
use moltkeeper_platforms::{ActionKind, Limits, Time, later};
use serde::{Deserialize, Serialize};

use crate::Timeline;
use crate::rules::timeline::{LONGEST_STEP, TOLERANCE, is_ahead, moved};

/// Uses within the last `SPAN` seconds. They are counted in slots of `SLOT` seconds, so the
/// record stays small however high a limit is set; a use counts until its whole slot has passed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Window<const SPAN: i64, const SLOT: i64>(VecDeque<(i64, u32)>);

impl<const SPAN: i64, const SLOT: i64> Window<SPAN, SLOT> {
    fn live(&self, now: Time) -> impl DoubleEndedIterator<Item = &(i64, u32)> {
        self.0.iter().filter(move |(frees_at, _)| *frees_at > now.timestamp())
    }

    fn left(&self, limit: u32, now: Time) -> u32 {
        self.live(now).fold(limit, |left, (_, uses)| left.saturating_sub(*uses))
    }

    /// When there is room for one more, if there is none now.
    fn full_until(&self, limit: u32, now: Time) -> Option<Time> {
        let mut newer = 0u32;
        let blocking = self.live(now).rev().find(|(_, uses)| {
            newer = newer.saturating_add(*uses);
            newer >= limit
        });
        let frees_at =
            blocking.map(|(frees_at, _)| *frees_at).or((limit == 0).then(|| now.timestamp() + SPAN));
        DateTime::from_timestamp(frees_at?, 0)
    }

    fn add(&mut self, now: Time) {
        self.0.retain(|(frees_at, _)| *frees_at > now.timestamp());
        let frees_at = (now.timestamp().div_euclid(SLOT) + 1) * SLOT + SPAN;
        match self.0.back_mut() {
            Some((last, uses)) if *last >= frees_at => *uses = uses.saturating_add(1),
            _ => self.0.push_back((frees_at, 1)),
        }
    }

    /// When the slot that is freed at `frees_at` began.
    fn start_of(frees_at: i64) -> Time {
        DateTime::from_timestamp(frees_at - SPAN - SLOT, 0).unwrap_or_default()
    }

    fn last_use(&self) -> Option<Time> {
        self.0.back().map(|(frees_at, _)| Self::start_of(*frees_at))
    }

    fn correct(&mut self, timeline: &Timeline) {
        for (frees_at, _) in &mut self.0 {
            *frees_at -= timeline.lead_of(Self::start_of(*frees_at)).num_seconds();
        }
        self.0.make_contiguous().sort_unstable();
    }

    fn postpone(&mut self, gain: TimeDelta, now: Time) {
        for (frees_at, _) in &mut self.0 {
            if !is_ahead(moved(Self::start_of(*frees_at), gain), now) {
                *frees_at += gain.num_seconds();
            }
        }
        self.0.make_contiguous().sort_unstable();
    }

    fn take_back(&mut self) {
        if let Some((_, uses)) = self.0.back_mut() {
            *uses = uses.saturating_sub(1);
        }
    }
}

/// Which requests a wait that the server named applies to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Budget {
    Reads,
    Writes,
    Kind(ActionKind),
}

/// A wait that the server has put on all writes, or on all reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServerHold {
    /// When the request that was answered with it was sent.
    pub since: Time,
    /// When it ends.
    pub until: Time,
}

/// How our clock compared with the platform's at the platform's latest answer.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Heard {
    at: Time,
    /// The seconds that ours was ahead.
    lead: i64,
    /// The seconds by which the waits were postponed because our clock gained. It is reset when a new wait
    /// begins, after which the move is not undone.
    postponed: i64,
    /// Whether the two clocks have ever agreed. If not, the platform's may be the wrong one, and no wait is
    /// moved.
    has_agreed: bool,
}

/// What one platform's budgets have been spent on.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Pacing {
    reads: Window<60, 1>,
    writes: Window<60, 1>,
    replies: Window<86_400, 600>,
    follows: Window<86_400, 600>,
    last_write: BTreeMap<ActionKind, Time>,
    reads_held_until: Option<Time>,
    writes_held_until: Option<Time>,
    held_until: BTreeMap<ActionKind, Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    heard: Option<Heard>,
}

impl Pacing {
    /// When the next read may go, if not now. `spare` reads are left for other callers.
    pub(crate) fn read_wait(&self, limits: &Limits, spare: u32, now: Time) -> Option<Time> {
        let own = self.reads.full_until(limits.reads_per_minute.saturating_sub(spare), now);
        own.max(self.reads_held_until).filter(|until| *until > now)
    }

    pub(crate) fn charge_read(&mut self, now: Time) {
        self.reads.add(now);
    }

    /// When the next write of `kind` may go, if not now.
    pub(crate) fn write_wait(&self, kind: ActionKind, limits: &Limits, now: Time) -> Option<Time> {
        let after = |interval| self.last_write.get(&kind).map(|last| later(*last, interval));
        let own = match kind {
            ActionKind::Post => after(limits.post_interval),
            ActionKind::Reply => after(limits.comment_interval)
                .max(limits.comments_per_day.and_then(|cap| self.replies.full_until(cap, now))),
            ActionKind::Follow => limits.follows_per_day.and_then(|cap| self.follows.full_until(cap, now)),
            _ => None,
        };
        own.max(self.writes.full_until(limits.writes_per_minute, now))
            .max(self.writes_held_until)
            .max(self.held_until.get(&kind).copied())
            .filter(|until| *until > now)
    }

    pub(crate) fn charge_write(&mut self, kind: ActionKind, now: Time) {
        self.keep_postponed();
        self.writes.add(now);
        self.last_write.insert(kind, now);
        match kind {
            ActionKind::Reply => self.replies.add(now),
            ActionKind::Follow => self.follows.add(now),
            _ => {}
        }
    }

    /// Settles the write that was last charged. If it `counted`, its cooldown restarts at the answer, so that
    /// it cannot end before the server's does. Otherwise it starts no cooldown and uses none of the daily
    /// cap.
    pub(crate) fn finish_write(&mut self, kind: ActionKind, counted: bool, now: Time) {
        if counted {
            self.last_write.insert(kind, now);
            return;
        }
        self.last_write.remove(&kind);
        match kind {
            ActionKind::Reply => self.replies.take_back(),
            ActionKind::Follow => self.follows.take_back(),
            _ => {}
        }
    }

    /// Obeys a wait that the server named. The longer of two wins.
    pub(crate) fn hold(&mut self, budget: Budget, until: Time) {
        let held = match budget {
            Budget::Reads => self.reads_held_until.get_or_insert(until),
            Budget::Writes => self.writes_held_until.get_or_insert(until),
            Budget::Kind(kind) => self.held_until.entry(kind).or_insert(until),
        };
        *held = until.max(*held);
        self.keep_postponed();
    }

    /// Records that our clock is `lead` ahead of the platform's. The platform's waits run by its own clock,
    /// so they are postponed by what ours has gained, or moved back if that gain disappears. Returns how far
    /// they were moved.
    pub(crate) fn compare_clocks(&mut self, lead: TimeDelta, now: Time) -> TimeDelta {
        let lead = lead.num_seconds();
        let before = self.heard.unwrap_or(Heard { at: now, lead, postponed: 0, has_agreed: false });
        // Our clock cannot have gained more than it has advanced since the last answer. Any more means that
        // the platform's clock went back.
        let gain = (lead - before.lead).min((now - before.at).num_seconds().max(0)).max(-before.postponed);
        let agree = |seconds: i64| seconds.abs() <= TOLERANCE.num_seconds();
        let gain = if agree(gain) || !before.has_agreed { 0 } else { gain };
        let has_agreed = before.has_agreed || agree(lead);
        self.heard = Some(Heard { at: now, lead, postponed: before.postponed + gain, has_agreed });

        let gain = TimeDelta::seconds(gain);
        let holds = self.reads_held_until.iter_mut().chain(&mut self.writes_held_until);
        let holds = holds.chain(self.held_until.values_mut());
        for until in holds.filter(|until| moved(**until, gain).max(**until) > now) {
            *until = moved(*until, gain);
        }
        // These two windows move with the holds, because `correct` uses their times to move the holds back if
        // our clock is put right.
        self.reads.postpone(gain, now);
        self.writes.postpone(gain, now);
        // The platform enforces cooldowns and daily caps itself, so our records of them are moved only for a
        // large jump.
        if gain.abs() <= LONGEST_STEP {
            return gain;
        }
        // A write that was charged after the jump already has the new clock's time, and is not moved.
        for at in self.last_write.values_mut().filter(|at| !is_ahead(moved(**at, gain), now)) {
            *at = moved(*at, gain);
        }
        self.replies.postpone(gain, now);
        self.follows.postpone(gain, now);
        gain
    }

    /// Whether a wait on writes that the server named, or a `suspension`, has run out since the server last
    /// answered. Only our clock, which may be wrong, then says that it is over.
    pub(crate) fn wait_ended_unheard(&self, suspension: Option<Time>, now: Time) -> bool {
        let mut ends = self.held_until.values().chain(&self.writes_held_until).chain(&suspension);
        self.heard.is_some_and(|heard| ends.any(|end| *end - heard.at > TOLERANCE && *end <= now))
    }

    fn keep_postponed(&mut self) {
        self.heard.iter_mut().for_each(|heard| heard.postponed = 0);
    }

    pub(crate) fn write_hold(&self, now: Time) -> Option<ServerHold> {
        let until = self.writes_held_until.filter(|until| *until > now)?;
        Some(ServerHold { since: self.writes.last_use().unwrap_or(now), until })
    }

    pub(crate) fn read_hold(&self, now: Time) -> Option<ServerHold> {
        let until = self.reads_held_until.filter(|until| *until > now)?;
        Some(ServerHold { since: self.reads.last_use().unwrap_or(now), until })
    }

    /// When a request was last charged.
    pub(crate) fn last_use(&self) -> Option<Time> {
        self.reads.last_use().max(self.writes.last_use()).max(self.last_write.values().max().copied())
    }

    /// Moves back whatever was charged at a time that now lies in the future.
    pub(crate) fn correct(&mut self, timeline: &Timeline) {
        // A hold that was still running at the last request was measured by the same clock, so it moves back
        // as far as that request. One that had ended by then is dropped, or setting the clock back would
        // revive it.
        let follow = |until: &mut Time, request: Option<Time>| {
            let is_running = request < Some(*until);
            *until -= request.map(|at| timeline.lead_of(at)).unwrap_or_default();
            is_running
        };
        self.reads_held_until.take_if(|until| !follow(until, self.reads.last_use()));
        self.writes_held_until.take_if(|until| !follow(until, self.writes.last_use()));
        self.held_until.retain(|_, until| follow(until, self.writes.last_use()));
        self.last_write.values_mut().for_each(|at| timeline.correct(at));
        self.heard.iter_mut().for_each(|heard| timeline.correct(&mut heard.at));
        self.keep_postponed();
        self.reads.correct(timeline);
        self.writes.correct(timeline);
        self.replies.correct(timeline);
        self.follows.correct(timeline);
    }

    pub(crate) fn reads_left(&self, limits: &Limits, now: Time) -> u32 {
        let held = self.reads_held_until.is_some_and(|until| until > now);
        if held { 0 } else { self.reads.left(limits.reads_per_minute, now) }
    }

    pub(crate) fn replies_left(&self, limits: &Limits, now: Time) -> Option<u32> {
        limits.comments_per_day.map(|cap| self.replies.left(cap, now))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..ProptestConfig::default() })]

        #[test]
        fn replies_sent_as_early_as_allowed_break_no_limit(gaps in prop::collection::vec(0u64..90_000, 1..60)) {
            let mut limits = Limits::default();
            (limits.writes_per_minute, limits.comments_per_day) = (4, Some(9));
            limits.comment_interval = Duration::from_secs(5);
            let (mut pacing, mut now, mut sent) = (Pacing::default(), Time::default(), Vec::new());
            for gap in gaps {
                now = later(now, Duration::from_millis(gap));
                now = pacing.write_wait(ActionKind::Reply, &limits, now).unwrap_or(now);
                prop_assert_eq!(pacing.write_wait(ActionKind::Reply, &limits, now), None);
                pacing.charge_write(ActionKind::Reply, now);
                sent.push(now);
            }
            for (count, seconds) in [(1, 5), (4, 60), (9, 86_400)] {
                prop_assert!(sent.windows(count + 1).all(|run| (run[count] - run[0]).num_seconds() >= seconds));
            }
        }
    }
}
