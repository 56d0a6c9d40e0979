use std::collections::HashSet;

use futures::FutureExt;
use futures::future::ready;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::Error;

const PAGE: usize = 4;

/// A notification list, and a client that reads it.
#[derive(Default)]
struct World {
    /// Each entry's minute and number.
    entries: BTreeSet<(i64, usize)>,
    minute: i64,
    cursor: Option<String>,
    /// Raising this invalidates the list's page cursors: one from an earlier era is refused.
    era: u32,
    delivered: Vec<usize>,
    requests: usize,
}

fn time(minute: i64) -> Time {
    Time::from_timestamp(1_800_000_000 + minute * 60, 0).unwrap()
}

impl World {
    fn add(&mut self, count: usize, minutes_ago: i64) {
        for _ in 0..count {
            self.entries.insert((self.minute - minutes_ago, self.entries.len()));
        }
    }

    fn page(&mut self, from: Option<String>) -> Result<NotificationPage<usize>> {
        self.requests += 1;
        let (era, below) =
            from.map_or((self.era, (i64::MAX, 0)), |from| serde_json::from_str(&from).unwrap());
        if era != self.era {
            return Err(Error::new(ErrorKind::Rejected, "bad cursor"));
        }
        let page: Vec<_> = self.entries.range(..below).rev().take(PAGE).collect();
        let next = page.get(PAGE - 1).map(|last| serde_json::to_string(&(era, last)).unwrap());
        let entry =
            |&(minute, id): &(i64, usize)| Entry { id: id.to_string(), at: Some(time(minute)), value: id };
        Ok(NotificationPage { entries: page.into_iter().map(entry).collect(), next })
    }

    /// One call. Returns whether there is more.
    fn read(&mut self) -> bool {
        let (cursor, now) = (self.cursor.take(), time(self.minute));
        self.requests = 0;
        let (fresh, page) =
            step(cursor.as_deref(), now, |from| ready(self.page(from))).now_or_never().unwrap().unwrap();
        assert!(self.requests <= PAGES_PER_CALL);
        self.delivered.extend(fresh);
        self.cursor = page.cursor;
        page.more
    }

    fn drain(&mut self) {
        assert!((0..1_000).any(|_| !self.read()), "the backlog never ends");
    }
}

#[test]
fn a_quiet_list_costs_one_request_and_repeats_nothing() {
    let mut world = World::default();
    for _ in 0..30 {
        world.minute += 60;
        world.add(1, 0);
    }
    world.drain();
    assert!(!world.read());
    assert_eq!((world.requests, world.delivered.len()), (1, 30));
}

#[test]
fn what_arrives_during_a_backlog_is_reported_as_more() {
    let mut world = World::default();
    world.add(20, 0);
    assert!(world.read());
    world.add(1, 0);
    world.drain();
    assert_eq!(world.delivered.last(), Some(&20));
}

#[test]
fn an_entry_that_is_listed_hours_late_is_delivered_once_without_another_request() {
    let mut world = World::default();
    for _ in 0..30 {
        world.minute += 600;
        world.add(1, 0);
    }
    world.minute += 60;
    world.drain();
    world.add(1, 300);
    world.drain();
    world.drain();
    assert_eq!((world.requests, &world.delivered[30..]), (1, &[30][..]));
}

#[test]
fn a_cursor_that_remembers_nothing_below_its_watermark_repeats_nothing() {
    let mut world = World::default();
    world.add(3, 100);
    let stored = serde_json::json!({"watermark": time(-50), "forgotten_until": time(-50), "delivered": [], "began": time(0), "eventful": false});
    world.cursor = Some(stored.to_string());
    world.drain();
    world.drain();
    assert!(world.delivered.is_empty());
}

#[test]
fn an_entry_dated_in_the_future_hides_nothing() {
    let mut world = World::default();
    world.add(1, -100_000);
    world.drain();
    world.add(1, 0);
    world.drain();
    assert_eq!(world.delivered, [0, 1]);
}

#[test]
fn a_burst_larger_than_the_cursor_remembers_is_delivered_whole() {
    let mut world = World::default();
    world.add(3 * MAX_DELIVERED, 0);
    world.drain();
    assert_eq!(HashSet::<usize>::from_iter(world.delivered).len(), 3 * MAX_DELIVERED);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

    /// Entries share timestamps, are listed late and arrive in the middle of a pass, and cursors lapse.
    #[test]
    fn every_entry_is_delivered_exactly_once(
        rounds in prop::collection::vec((0..40_i64, 0..20_usize, 0..10_i64, any::<bool>(), prop::bool::weighted(0.1)), 0..10)
    ) {
        let mut world = World::default();
        for (minutes, count, lateness, read, lapse) in rounds {
            world.minute += minutes;
            world.add(count, lateness);
            world.era += u32::from(lapse);
            if read {
                world.read();
            }
        }
        // Drain twice: the first drain may only finish a pass that began before the last entries were added.
        world.drain();
        world.drain();
        world.delivered.sort_unstable();
        prop_assert_eq!(world.delivered, Vec::from_iter(0..world.entries.len()));
    }
}
