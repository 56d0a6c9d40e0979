//! Record keys. A post's key is chosen before it is sent, so sending it again cannot create a second copy.

use std::sync::{Mutex, PoisonError};

use crate::Time;

const ALPHABET: &[u8; 32] = b"234567abcdefghijklmnopqrstuvwxyz";
const CLOCK_ID_BITS: u32 = 10;

/// A key that sorts after every one that this process made, even if the clock stands or steps back.
pub(super) fn fresh(now: Time) -> String {
    static LAST_MICROS: Mutex<u64> = Mutex::new(0);
    let mut last = LAST_MICROS.lock().unwrap_or_else(PoisonError::into_inner);
    // The random offset here and the random clock id below keep two processes from making the same key at the
    // same time.
    let micros = u64::try_from(now.timestamp_micros()).unwrap_or_default() + fastrand::u64(..1_000);
    *last = micros.max(*last + 1);
    encode(*last, fastrand::u64(..1 << CLOCK_ID_BITS))
}

/// A TID: a zero bit, 53 bits of microseconds and the clock id, in sortable base 32.
fn encode(micros: u64, clock_id: u64) -> String {
    let value = (micros << CLOCK_ID_BITS | clock_id) & (u64::MAX >> 1);
    (0..13).rev().map(|place| char::from(ALPHABET[(value >> (5 * place)) as usize % 32])).collect()
}

#[cfg(test)]
mod tests;
