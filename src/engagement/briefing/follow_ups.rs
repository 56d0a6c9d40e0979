//! Notes that one session leaves for later ones.

use moltkeeper_actors::records::clock;
use moltkeeper_actors::{Result, Table, Tx};
use moltkeeper_platforms::{Time, Untrusted};
use serde::{Deserialize, Serialize};

const FOLLOW_UPS: Table<u64, FollowUp> = Table::new("follow_up");

pub(crate) const KEPT: usize = 20;
pub(crate) const MAX_CHARS: usize = 300;
const DAYS_KEPT: i64 = 14;

#[derive(Serialize, Deserialize)]
pub(crate) struct FollowUp {
    /// The agent wrote it, but may have been repeating anyone.
    pub(crate) text: Untrusted,
    pub(crate) at: Time,
}

/// Those still open, newest first, with their numbers.
pub(crate) fn open(tx: &Tx) -> Result<Vec<(u64, FollowUp)>> {
    let mut all = tx.scan_back(&FOLLOW_UPS, &()).collect::<Result<Vec<_>>>()?;
    let timeline = clock::timeline(tx)?;
    all.iter_mut().for_each(|(_, follow_up)| timeline.correct(&mut follow_up.at));
    all.retain(|(_, follow_up)| (tx.now() - follow_up.at).num_days() < DAYS_KEPT);
    Ok(all)
}

/// Removes those that are `done`, adds `new` ones, and forgets the oldest beyond the limits.
pub(crate) fn change(tx: &mut Tx, done: &[u64], new: Vec<String>) -> Result<()> {
    done.iter().for_each(|number| tx.remove(&FOLLOW_UPS, number));
    for text in new {
        if !open(tx)?.iter().any(|(_, earlier)| earlier.text.reads_as(&text)) {
            let number = tx.next_number("follow_up")?;
            tx.put(&FOLLOW_UPS, &number, &FollowUp { text: Untrusted::new(text), at: tx.now() })?;
        }
    }
    // One that looks expired is only hidden, until the clock that says so has proved itself.
    let timeline = clock::timeline(tx)?;
    let newest_first = tx.scan_back(&FOLLOW_UPS, &()).collect::<Result<Vec<_>>>()?;
    for (newer, (number, FollowUp { at, .. })) in newest_first.into_iter().enumerate() {
        if newer >= KEPT || (timeline.settled_since(at) - at).num_days() >= DAYS_KEPT {
            tx.remove(&FOLLOW_UPS, &number);
        }
    }
    Ok(())
}
