//! Deterministic ids, keys and tokens.

use fastrand::Rng;

const BASE32: &[u8; 32] = b"234567abcdefghijklmnopqrstuvwxyz";

/// A generator that depends only on the seed, a purpose and a position.
pub(crate) fn rng(seed: u64, purpose: &str, position: usize) -> Rng {
    let hash = purpose.bytes().fold(seed ^ 0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    });
    Rng::with_seed(Rng::with_seed(hash.wrapping_add(position as u64)).u64(..))
}

pub(crate) fn hex(mut rng: Rng) -> String {
    format!("{:032x}", rng.u128(..))
}

pub(crate) fn base32(mut rng: Rng, length: usize) -> String {
    (0..length).map(|_| char::from(BASE32[rng.usize(..32)])).collect()
}

/// A UUID whose last eight digits are `position`, so that an item can be found from its id without a table.
pub(crate) fn uuid(seed: u64, kind: &str, position: usize) -> String {
    let h = hex(rng(seed, kind, position));
    format!("{}-{}-4{}-a{}-{}{position:08x}", &h[..8], &h[8..12], &h[12..15], &h[15..18], &h[18..22])
}

pub(crate) fn uuid_position(id: &str) -> Option<usize> {
    usize::from_str_radix(id.get(28..)?, 16).ok()
}

/// An AT Protocol timestamp id.
pub(crate) fn tid(micros: u64) -> String {
    let number = micros << 10;
    (0..13).rev().map(|digit| char::from(BASE32[(number >> (5 * digit)) as usize & 31])).collect()
}

pub(crate) fn is_tid(key: &str) -> bool {
    key.len() == 13 && key.bytes().all(|byte| BASE32.contains(&byte)) && key < "k"
}
