//! Refs of eight characters, which cost a model far fewer tokens than full ones.
//!
//! A short ref is a hash of the full one and a check character. So an item always gets the same one,
//! and a store that has lost some gives none of them to another item.

use moltkeeper_actors::{Result, Table, Tx};
use moltkeeper_platforms::Ref;
use sha2::{Digest, Sha256};

/// The item that each short ref was first printed for. One pair in 887 million has the same hash, and
/// release 0.2 stored both of such a pair.
const SHORT_REFS: Table<String, Vec<Ref>> = Table::new("short_ref");

const PREFIX: char = 'r';
/// No `0`, `1`, `i`, `l` or `o`. With a prime number of characters, the check catches any one wrong
/// character and any swap of neighbours.
const ALPHABET: &[u8; 31] = b"23456789abcdefghjkmnpqrstuvwxyz";
const HASH_CHARS: usize = 6;

/// The short ref of `item`.
pub(crate) fn of(item: &Ref) -> String {
    let digest = Sha256::digest(item.to_string());
    let mut hash = digest[..8].iter().fold(0, |hash, byte| hash << 8 | u64::from(*byte));
    let (mut short, mut check, base) = (String::from(PREFIX), 0, ALPHABET.len() as u64);
    for weight in 1..=HASH_CHARS as u64 {
        short.push(ALPHABET[(hash % base) as usize].into());
        check += weight * (hash % base);
        hash /= base;
    }
    short.push(ALPHABET[(check % base) as usize].into());
    short
}

/// Whether `text` is meant as a short ref, though a character may be wrong, missing or doubled.
pub(super) fn looks_like_one(text: &str) -> bool {
    text.starts_with([PREFIX, PREFIX.to_ascii_uppercase()])
        && (HASH_CHARS + 1..=HASH_CHARS + 3).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

/// Gives each short ref to its item, unless another item has it. Returns those that were not given.
pub(crate) fn claim(tx: &mut Tx, wanted: Vec<(String, Ref)>) -> Result<Vec<(String, Ref)>> {
    let mut refused = Vec::new();
    for (short, item) in wanted {
        match &tx.get_or_default(&SHORT_REFS, &short)?[..] {
            [] => tx.put(&SHORT_REFS, &short, &vec![item])?,
            [holder] if *holder == item => {}
            _ => refused.push((short, item)),
        }
    }
    Ok(refused)
}

/// The items that `short` was printed for.
pub(super) fn items(tx: &Tx, short: &str) -> Result<Vec<Ref>> {
    tx.get_or_default(&SHORT_REFS, &short.to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_wrong_character_and_no_swap_of_neighbours_makes_another_items_short_ref() {
        let all: HashSet<String> =
            (0..20_000).map(|id| of(&format!("chatr:{id}").parse().unwrap())).collect();
        for short in all.iter().take(300) {
            assert!(looks_like_one(short) && short.len() == 8);
            for at in 1..short.len() {
                let mut swapped = short.clone().into_bytes();
                swapped.swap(at - 1, at);
                let replaced = ALPHABET
                    .map(|wrong| format!("{}{}{}", &short[..at], char::from(wrong), &short[at + 1..]));
                let mut typos = replaced.into_iter().chain(String::from_utf8(swapped));
                assert!(typos.all(|typo| typo == *short || !all.contains(&typo)));
            }
        }
    }
}
