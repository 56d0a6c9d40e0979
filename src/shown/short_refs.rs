//! Refs of eight characters, which cost a model far fewer tokens than full ones.
//!
//! A short ref is a hash of the full one and a check character, so an item always gets the same one. One pair
//! of items in 887 million has the same short ref, and only the first to be printed may use it.

use chrono::TimeDelta;
use moltkeeper_actors::records::clock;
use moltkeeper_actors::{Result, Table, Tx};
use moltkeeper_platforms::{Ref, Time};
use serde::{Deserialize, Serialize};

use super::fingerprint;

const HOLDERS: Table<String, Holder> = Table::incidental("shown.ref");
/// The short refs whose `printed_at` was set at each time, so that the oldest are found without a scan.
const BY_AGE: Table<Time, Vec<String>> = Table::incidental("shown.ref.age");
/// The hashes of items whose short refs have expired, so that such a ref is never given to another item. The
/// key is the first characters of a [`hash`], and the value joins the remaining characters of every hash that
/// starts that way.
const FORGOTTEN: Table<String, String> = Table::incidental("shown.ref.forgotten");

/// How long a short ref works after it was last printed.
const KEPT_FOR: TimeDelta = TimeDelta::days(90);
/// `printed_at` is updated only when it is this old, so that printing a list again writes nothing.
const RENEWED_AFTER: TimeDelta = TimeDelta::days(1);
/// How many rows of `BY_AGE` one upkeep removes. A row holds the short refs of about one result.
const PRUNED_AT_ONCE: usize = 10;

const PREFIX: char = 'r';
/// The characters of a short ref. `0`, `1`, `i`, `l` and `o` are left out as easy to confuse. Their number is
/// prime, so the check character catches any one wrong character and any swap of neighbours.
const ALPHABET: &[u8; 31] = b"23456789abcdefghjkmnpqrstuvwxyz";
/// How much of an item's hash its short ref holds.
const SHORT_CHARS: usize = 6;
/// The length of the hash in `FORGOTTEN`. Its extra characters tell apart two items that have the same short
/// ref.
const HASH_CHARS: usize = 10;
/// How much of a hash is the key in [`FORGOTTEN`], which therefore has at most 29,791 rows.
const KEY_CHARS: usize = 3;

/// The item that a short ref leads to.
#[derive(Serialize, Deserialize)]
struct Holder {
    item: Ref,
    printed_at: Time,
}

/// The digits of the item's fingerprint in base 31, each an index into `ALPHABET`.
fn digits(item: &Ref) -> impl Iterator<Item = usize> {
    let base = ALPHABET.len() as u64;
    std::iter::successors(Some(fingerprint(item)), move |rest| Some(rest / base))
        .map(move |rest| (rest % base) as usize)
}

fn spelled(digits: impl Iterator<Item = usize>) -> String {
    digits.map(|digit| char::from(ALPHABET[digit])).collect()
}

/// The short ref of `item`.
pub(crate) fn of(item: &Ref) -> String {
    let digits: Vec<_> = digits(item).take(SHORT_CHARS).collect();
    let check = digits.iter().zip(1..).map(|(digit, weight)| digit * weight).sum::<usize>() % ALPHABET.len();
    format!("{PREFIX}{}", spelled(digits.into_iter().chain([check])))
}

/// The hash of `item`, split into its key in `FORGOTTEN` and the rest.
fn hash(item: &Ref) -> (String, String) {
    let mut first = spelled(digits(item).take(HASH_CHARS));
    let last = first.split_off(KEY_CHARS);
    (first, last)
}

/// Whether `text` is meant as a short ref, though a character may be wrong, missing or doubled.
pub(super) fn looks_like_one(text: &str) -> bool {
    text.starts_with([PREFIX, PREFIX.to_ascii_uppercase()])
        && (SHORT_CHARS + 1..=SHORT_CHARS + 3).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

/// Gives each short ref to its item, unless another item has or had it. Returns those that were not given.
pub(crate) fn claim(tx: &mut Tx, wanted: Vec<(String, Ref)>) -> Result<Vec<(String, Ref)>> {
    let (now, mut refused) = (tx.now(), Vec::new());
    for (short, item) in wanted {
        match tx.get(&HOLDERS, &short)? {
            Some(holder) if holder.item != item => refused.push((short, item)),
            Some(holder) if (now - holder.printed_at).abs() < RENEWED_AFTER => {}
            None if was_another_items(tx, &item)? => refused.push((short, item)),
            _ => {
                tx.put(&HOLDERS, &short, &Holder { item, printed_at: now })?;
                tx.update(&BY_AGE, &now, |shorts| shorts.push(short))?;
            }
        }
    }
    Ok(refused)
}

/// Whether the short ref of `item` was printed for another item, and has been forgotten since.
fn was_another_items(tx: &Tx, item: &Ref) -> Result<bool> {
    let (first, last) = hash(item);
    let (own, in_short_ref) = (last.as_bytes(), &last.as_bytes()[..SHORT_CHARS - KEY_CHARS]);
    let forgotten = tx.get_or_default(&FORGOTTEN, &first)?;
    Ok(forgotten.as_bytes().chunks(own.len()).any(|other| other != own && other.starts_with(in_short_ref)))
}

/// Reserves the short ref of `item` for good, so that no other item is ever given it.
pub(crate) fn keep_from_others(tx: &mut Tx, item: &Ref) -> Result<()> {
    let (first, last) = hash(item);
    tx.update(&FORGOTTEN, &first, |forgotten| {
        if !forgotten.as_bytes().chunks(last.len()).any(|known| known == last.as_bytes()) {
            forgotten.push_str(&last);
        }
    })
}

/// The item that `short` was printed for, unless that is forgotten.
pub(super) fn item(tx: &Tx, short: &str) -> Result<Option<Ref>> {
    Ok(tx.get(&HOLDERS, &short.to_ascii_lowercase())?.map(|holder| holder.item))
}

/// Forgets some of the short refs that have not been printed for [`KEPT_FOR`].
pub(super) fn prune(tx: &mut Tx) -> Result<()> {
    let timeline = clock::timeline(tx)?;
    let is_kept = |at: Time| timeline.settled_since(at) - at < KEPT_FOR + RENEWED_AFTER;
    for (at, shorts) in tx.scan(&BY_AGE, &()).leading(PRUNED_AT_ONCE, |at, _| !is_kept(*at))? {
        tx.remove(&BY_AGE, &at);
        // A ref that was printed again is also listed under that later time, and must stay until then. Times
        // are compared in milliseconds, because a key holds no more.
        let is_last_printing =
            |holder: &Holder| holder.printed_at.timestamp_millis() == at.timestamp_millis();
        for short in shorts {
            if let Some(holder) = tx.get(&HOLDERS, &short)?.filter(is_last_printing) {
                tx.remove(&HOLDERS, &short);
                keep_from_others(tx, &holder.item)?;
            }
        }
    }
    Ok(())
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
