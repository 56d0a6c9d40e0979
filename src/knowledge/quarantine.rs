//! How the room for peers' patterns is divided, as plain functions of who holds what.

use std::collections::BTreeMap;
use std::net::IpAddr;

use moltkeeper_platforms::Time;
use serde::{Deserialize, Serialize};

use super::id::PatternId;

pub(crate) const MAX_QUARANTINED: usize = 1_000;
pub(crate) const MAX_PER_SENDER: usize = 250;
pub(crate) const QUARANTINE_DAYS: i64 = 30;

/// Who sent a pattern, for dividing the quarantine's room. It is an address and not the name that a peer
/// claims, since a peer could make up any number of names.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Sender {
    /// A client of our public route.
    Stranger(IpAddr),
    /// A server that the agent asked, or a peer in a file that the operator imported.
    Chosen(String),
}

/// Who sent a quarantined pattern, and when.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Hold {
    pub(crate) sender: Sender,
    pub(crate) since: Time,
}

impl Hold {
    pub(super) fn has_lapsed(&self, now: Time) -> bool {
        (now - self.since).num_days() >= QUARANTINE_DAYS
    }
}

#[derive(Debug, PartialEq)]
pub(super) enum Room {
    Free,
    /// There is room once this pattern is dropped.
    Instead(PatternId),
    Full,
}

/// Each sender's patterns, oldest first.
#[derive(Default)]
pub(super) struct Shares(BTreeMap<Sender, Vec<PatternId>>);

impl Shares {
    pub(super) fn add(&mut self, sender: &Sender, id: PatternId) {
        self.0.entry(sender.clone()).or_default().push(id);
    }

    pub(super) fn remove(&mut self, sender: &Sender, id: PatternId) {
        if let Some(ids) = self.0.get_mut(sender) {
            ids.retain(|held| *held != id);
        }
    }

    pub(super) fn total(&self) -> usize {
        self.0.values().map(Vec::len).sum()
    }

    /// Whether `sender` may add a pattern. When the quarantine is full, the stranger who holds the most loses
    /// their oldest pattern: always to a chosen sender, and to another stranger only until the two hold about
    /// equally many.
    pub(super) fn room_for(&self, sender: &Sender) -> Room {
        let held = self.0.get(sender).map_or(0, Vec::len);
        if held >= MAX_PER_SENDER {
            return Room::Full;
        }
        if self.total() < MAX_QUARANTINED {
            return Room::Free;
        }
        let strangers = self.0.iter().filter(|(holder, _)| matches!(holder, Sender::Stranger(_)));
        let largest = strangers.map(|(_, ids)| ids).max_by_key(|ids| ids.len());
        let yields = largest.filter(|ids| matches!(sender, Sender::Chosen(_)) || ids.len() > held + 1);
        yields.and_then(|ids| ids.first()).map_or(Room::Full, |oldest| Room::Instead(*oldest))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn sender(number: u8) -> Sender {
        if number < 3 {
            Sender::Chosen(number.to_string())
        } else {
            Sender::Stranger([192, 0, 2, number].into())
        }
    }

    proptest! {
        #![proptest_config(Config {
            cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default()
        })]

        #[test]
        fn no_order_of_floods_breaks_a_cap_or_shuts_a_newcomer_out(
            floods in prop::collection::vec((0..12u8, 1..300usize), 1..24)
        ) {
            let (mut shares, mut holders) = (Shares::default(), Vec::new());
            for from in floods.into_iter().flat_map(|(from, count)| std::iter::repeat_n(sender(from), count)) {
                match shares.room_for(&from) {
                    Room::Full => continue,
                    Room::Free => {}
                    Room::Instead(id) => {
                        let loser = &holders[id.0 as usize];
                        prop_assert!(matches!(loser, Sender::Stranger(_)) && *loser != from);
                        shares.remove(loser, id);
                    }
                }
                shares.add(&from, PatternId(holders.len() as u64));
                holders.push(from);
                prop_assert!(shares.total() <= MAX_QUARANTINED);
            }
            prop_assert!(shares.0.values().all(|ids| ids.len() <= MAX_PER_SENDER));
            prop_assert_ne!(shares.room_for(&sender(200)), Room::Full);
        }
    }
}
