//! How much time has passed since something was stored, on a machine whose clock may jump.
//!
//! Stored times are plain readings of the clock. The timeline remembers the stretches in which the
//! clock ran steadily. The jump between two stretches may be time that passed while nothing ran, or a
//! clock that was set wrong. It counts as time once a platform's clock bears it out, or once our clock
//! has run on for a day without a platform saying otherwise.
//!
//! Not everything asks the timeline. A jump forward still ends sessions and the quarantine of patterns early,
//! and one of up to 30 days expires drafts and challenges. A record keeps the time that the clock read, and so
//! does the date of a Bluesky post.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use moltkeeper_platforms::{PlatformId, Time, later};
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// Clocks that differ by no more than this count as agreeing. It is also the least time between two stored
/// readings.
pub(crate) const TOLERANCE: TimeDelta = TimeDelta::minutes(5);
/// A longer step between two readings is a jump.
pub(crate) const LONGEST_STEP: TimeDelta = TimeDelta::hours(2);
/// How long the clock has to run on after a jump before anything is deleted on the strength of it.
const PROBATION: TimeDelta = TimeDelta::days(1);
/// The most that one forward jump counts towards the probation of earlier jumps. Without it, probation would
/// hardly pass for a process that only ever runs for a few minutes.
const JUMP_COUNTS_AS: TimeDelta = TimeDelta::hours(6);
const MAX_STRETCHES: usize = 32;

/// The clock's history on this machine.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Timeline {
    /// Oldest first. The last ends at the present.
    stretches: Vec<Stretch>,
    /// The platforms whose clocks disagree with ours.
    skews: BTreeMap<PlatformId, Skew>,
    /// The clock has gone back, and the stored waits have not been moved with it yet.
    pub(crate) went_back: bool,
}

/// A time in which the clock ran steadily.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Stretch {
    start: Time,
    end: Time,
    /// The seconds that our clock was ahead of the platform that agreed with it best.
    lead: Option<i64>,
    /// The seconds of [`PROBATION`] that the jump to its start has left.
    probation: i64,
}

/// A disagreement between our clock and a platform's.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Skew {
    /// The seconds that ours is ahead.
    pub(crate) lead: i64,
    pub(crate) since: Time,
}

impl Stretch {
    fn at(now: Time, probation: TimeDelta) -> Self {
        Self { start: now, end: now, lead: None, probation: probation.num_seconds() }
    }
}

impl Timeline {
    /// A timeline whose first reading is `start`. The clock may have gone back before that, so `went_back` is
    /// set to have the stored waits checked.
    pub(crate) fn new(start: Time) -> Self {
        let stretches = vec![Stretch::at(start, TimeDelta::zero())];
        Self { stretches, skews: BTreeMap::new(), went_back: true }
    }

    /// The latest reading.
    pub fn now(&self) -> Time {
        self.stretches.last().map_or_else(Time::default, |stretch| stretch.end)
    }

    /// Records a reading of the clock.
    pub(crate) fn advance_to(&mut self, now: Time) {
        let step = now - self.now();
        let steady = (-TOLERANCE..=LONGEST_STEP).contains(&step);
        let run = step.clamp(TimeDelta::zero(), JUMP_COUNTS_AS).num_seconds();
        self.stretches.iter_mut().for_each(|stretch| stretch.probation = (stretch.probation - run).max(0));
        match self.stretches.last_mut() {
            Some(current) if steady => current.end = now,
            _ => {
                self.went_back |= step < TimeDelta::zero();
                self.skews.retain(|_, skew| !undoes(step, TimeDelta::seconds(skew.lead)));
                self.join_settled_stretches();
                self.stretches.push(Stretch::at(now, PROBATION));
            }
        }
    }

    /// Records that our clock is `lead` ahead of `platform`'s.
    pub(crate) fn compare(&mut self, platform: &PlatformId, lead: TimeDelta) {
        let (now, seconds) = (self.now(), lead.num_seconds());
        if let Some(current) = self.stretches.last_mut() {
            current.lead = Some(current.lead.filter(|best| best.abs() < seconds.abs()).unwrap_or(seconds));
        }
        if lead.abs() > TOLERANCE {
            self.skews.entry(platform.clone()).or_insert(Skew { lead: seconds, since: now }).lead = seconds;
        } else if let Some(ended) = self.skews.remove(platform) {
            // Our clock has been put right, which also ends the disagreement with any platform that showed
            // the same lead.
            self.skews.retain(|_, skew| (skew.lead - ended.lead).abs() > TOLERANCE.num_seconds());
        }
    }

    pub(crate) fn skew(&self, platform: &PlatformId) -> Option<Skew> {
        self.skews.get(platform).copied()
    }

    /// Whether the clock has lately jumped, and no platform has been heard from since.
    pub(crate) fn is_in_doubt(&self) -> bool {
        self.stretches.last().is_some_and(|current| current.lead.is_none() && current.probation > 0)
    }

    /// Whether the clock has ever read later than it does now.
    pub fn has_read_later(&self) -> bool {
        self.stretches.iter().any(|stretch| is_ahead(stretch.end, self.now()))
    }

    /// What the clock would read now if it had never jumped since it read `stamp`. Compare this, in
    /// place of the present, with an end that was reckoned from `stamp`.
    pub fn now_since(&self, stamp: Time) -> Time {
        self.reckon(stamp, false)
    }

    /// As [`now_since`](Self::now_since), for what cannot be undone: a jump counts only after its
    /// probation, whatever the platforms say.
    pub fn settled_since(&self, stamp: Time) -> Time {
        self.reckon(stamp, true)
    }

    /// Whether `span` has passed since `stamp`, by [`settled_since`](Self::settled_since). A recent jump of the
    /// clock does not count as time passed.
    pub fn has_passed(&self, stamp: Time, span: Duration) -> bool {
        later(stamp, span) <= self.settled_since(stamp)
    }

    /// How far back the times that were set along with `stamp` have to move. Zero unless `stamp`
    /// lies in the future, which shows that the clock has gone back since.
    pub fn lead_of(&self, stamp: Time) -> TimeDelta {
        let now = self.now();
        if is_ahead(stamp, now) { self.now_since(stamp).max(stamp) - now } else { TimeDelta::zero() }
    }

    /// Moves `stamp` to where it belongs by the present clock, if it lies in the future.
    pub fn correct(&self, stamp: &mut Time) {
        *stamp -= self.lead_of(*stamp);
    }

    fn reckon(&self, stamp: Time, settled_only: bool) -> Time {
        let (now, stretches) = (self.now(), &self.stretches);
        let holds = |stretch: &Stretch| (stretch.start..=stretch.end + TOLERANCE).contains(&stamp);
        // A time outside every stretch was moved there by a correction, or is older than the timeline. It is
        // reckoned with the next stretch.
        let next = || {
            let later = stretches.iter().enumerate().filter(|(_, stretch)| stretch.start > stamp);
            later.min_by_key(|(_, stretch)| stretch.start).map(|(at, _)| at)
        };
        let Some(at) = stretches.iter().rposition(holds).or_else(next) else { return now };
        let after = stretches.iter().zip(self.gaps()).skip(at + 1).map(|(stretch, gap)| {
            let counted = if settled_only && stretch.probation > 0 { TimeDelta::zero() } else { gap };
            counted + (stretch.end - stretch.start)
        });
        let reckoned = stretches[at].end + after.sum::<TimeDelta>();
        // A platform whose own clock is wrong must not make anything older than our clock says.
        if is_ahead(stamp, now) { reckoned } else { reckoned.min(now) }
    }

    /// How much time we believe really passed in the jump before each stretch.
    fn gaps(&self) -> impl Iterator<Item = TimeDelta> {
        let first = self.stretches.first().map_or_else(Time::default, |first| first.start);
        self.stretches.iter().scan((first, TimeDelta::zero()), |(end, lead), stretch| {
            let jump = stretch.start - *end;
            let new_lead = match stretch.lead {
                Some(measured) => TimeDelta::seconds(measured),
                None if undoes(jump, *lead) => TimeDelta::zero(),
                None if stretch.probation == 0 && jump >= TimeDelta::zero() => *lead,
                None => *lead + jump,
            };
            let gap = (jump + *lead - new_lead).max(TimeDelta::zero());
            (*end, *lead) = (stretch.end, new_lead);
            Some(gap)
        })
    }

    /// Merges the stretches on both sides of each jump that has turned out to be time that really passed.
    fn join_settled_stretches(&mut self) {
        let gaps: Vec<_> = self.gaps().collect();
        let mut joined: Vec<Stretch> = Vec::new();
        for (stretch, gap) in self.stretches.iter().zip(gaps) {
            let follows = |last: &Stretch| (stretch.start - last.end - gap).abs() <= TOLERANCE;
            match joined.last_mut() {
                Some(last) if stretch.probation == 0 && follows(last) => {
                    (last.end, last.lead) = (stretch.end, stretch.lead.or(last.lead));
                }
                _ => joined.push(*stretch),
            }
        }
        self.stretches = joined.split_off(joined.len().saturating_sub(MAX_STRETCHES));
    }
}

/// Whether `stamp` is so far after `now` that the clock must have gone back since it was read.
pub fn is_ahead(stamp: Time, now: Time) -> bool {
    stamp - now > TOLERANCE
}

/// `stamp` moved by `step`, or unchanged if that would overflow, as it can when a server names an absurd end
/// for a wait.
pub(crate) fn moved(stamp: Time, step: TimeDelta) -> Time {
    stamp.checked_add_signed(step).unwrap_or(stamp)
}

/// Whether `jump` takes a clock that was `lead` ahead most of the way back to the true time.
fn undoes(jump: TimeDelta, lead: TimeDelta) -> bool {
    (lead + jump).abs() < lead.abs() / 2
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn start() -> Time {
        "2027-01-04T09:00:00Z".parse().unwrap()
    }

    #[test]
    fn a_jump_that_nobody_contradicts_counts_after_a_day() {
        let (mut timeline, back) = (Timeline::new(start()), start() + TimeDelta::days(100));
        for hours in 0..24 {
            timeline.advance_to(back + TimeDelta::hours(hours));
            assert_eq!(timeline.settled_since(start()), start() + TimeDelta::hours(hours));
        }
        timeline.advance_to(back + PROBATION);
        assert_eq!(timeline.settled_since(start()), back + PROBATION);
    }

    #[test]
    fn a_clock_that_fell_behind_and_was_put_right_ages_nothing() {
        let mut timeline = Timeline::new(start());
        timeline.advance_to(start() - TimeDelta::days(365));
        let stamp = timeline.now();
        (1..=48).for_each(|hours| timeline.advance_to(start() + TimeDelta::hours(hours)));
        assert_eq!(timeline.settled_since(stamp) - stamp, TimeDelta::hours(48));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), ..ProptestConfig::default() })]

        /// Each step lets some minutes pass, and may set the clock wrong by some years or put it right.
        #[test]
        fn with_a_platform_to_ask_ages_are_true_however_the_clock_is_set(
            steps in prop::collection::vec((0i64..5_000, prop::option::of(-2i64..=2)), 1..25),
        ) {
            let platform = PlatformId::from_static("site");
            let (mut timeline, mut truth, mut lead) = (Timeline::new(start()), start(), TimeDelta::zero());
            let mut stamps = Vec::new();
            for (minutes, years) in steps {
                truth += TimeDelta::minutes(minutes);
                lead = years.map_or(lead, |years| TimeDelta::days(365 * years));
                timeline.advance_to(truth + lead);
                timeline.compare(&platform, lead);
                stamps.push((truth + lead, truth));
                prop_assert_eq!(timeline.skew(&platform).is_some(), !lead.is_zero());
                for (stamp, at) in &stamps {
                    let (age, true_age) = (timeline.now_since(*stamp) - *stamp, truth - *at);
                    prop_assert!(age <= true_age && true_age - age <= TOLERANCE * 2, "{age} for {true_age}");
                    prop_assert!(timeline.settled_since(*stamp) <= timeline.now_since(*stamp));
                }
            }
        }
    }
}
