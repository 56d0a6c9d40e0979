//! Finds the stretches of a text that also occur in private messages. The work depends on the text's length
//! and not on how many messages are stored, because the store is only asked for hashes, a few at a time.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use moltkeeper_actors::checks::readings;
use moltkeeper_actors::{Result, State};
use moltkeeper_platforms::Time;

use super::egress::{aside, read_each};
use super::everyday::Everyday;
use super::messages::{self, MessageKey};
use super::readers::Readers;
use super::runs::{RUN, Words};

const HASHES_AT_ONCE: usize = 200;
const MESSAGES_AT_ONCE: usize = 16;

/// Words that would reach someone outside a private message, each with that message.
pub(super) type Leaks = BTreeMap<Vec<String>, MessageKey>;

/// The stretches that could give a message away, by hash. Each has the index of the reading of the text that
/// it is in, and its range of words there.
type Stretches = HashMap<u64, (usize, Range<usize>)>;

/// The words of private messages that `text` would show to `readers` who are outside them. If `written` is
/// given, messages that came after that time are ignored.
pub(super) async fn find(
    state: &State,
    text: String,
    readers: Readers,
    written: Option<Time>,
) -> Result<Leaks> {
    let (texts, openings) = aside(move || {
        let texts: Vec<Words> = readings(&text).map(|reading| Words::of(&reading)).collect();
        let openings: HashSet<u64> =
            texts.iter().flat_map(Words::possible_openings).map(|(_, hash)| hash).collect();
        (texts, openings)
    })
    .await?;
    let lengths = read_each(state, openings, HASHES_AT_ONCE, |tx, opening| {
        Ok((opening, messages::lengths_after(tx, opening)?))
    });
    let lengths = lengths.await?.into_iter().collect();
    let (stretches, blocks, texts) = aside(move || {
        let blocks: HashSet<u64> = texts.iter().flat_map(Words::possible_blocks).collect();
        (Arc::new(telling_stretches(&texts, &lengths)), blocks, texts)
    })
    .await?;

    let hashes: Vec<u64> = stretches.keys().copied().collect();
    let mut holders = read_each(state, blocks, HASHES_AT_ONCE, messages::with_block).await?;
    holders.extend(read_each(state, hashes, HASHES_AT_ONCE, messages::with_stretch).await?);
    let holders: BTreeSet<MessageKey> = holders.into_iter().flatten().collect();
    let wanted = stretches.clone();
    let compared = read_each(state, holders, MESSAGES_AT_ONCE, move |tx, key| {
        let message = messages::message(tx, &key)?;
        let came_later = written.is_some_and(|written| message.known_since > Some(written));
        let in_both = message.stretches.iter().filter(|hash| !came_later && wanted.contains_key(hash));
        Ok((in_both.copied().collect::<Vec<_>>(), readers.are_inside(&key.0, &message), key))
    });
    let compared = compared.await?;

    // Words are no leak if they are also in a message that the readers can see. So an error that several
    // people pasted to us may be quoted back to each.
    let inside = compared.iter().filter(|(_, stays_inside, _)| *stays_inside);
    let theirs: HashSet<&u64> = inside.flat_map(|(hashes, ..)| hashes).collect();
    let mut leaks = Leaks::new();
    for (hashes, _, key) in &compared {
        let leaked = hashes.iter().filter(|hash| !theirs.contains(hash));
        for (reading, place) in leaked.filter_map(|hash| stretches.get(hash)) {
            leaks.insert(texts[*reading].as_slice()[place.clone()].to_vec(), key.clone());
        }
    }
    Ok(leaks)
}

/// The distinctive stretches of `texts` that a private message could have: each run of `RUN` words, and each
/// shorter stretch that starts like a stored short message and has its length, as given by `lengths`.
fn telling_stretches(texts: &[Words], lengths: &HashMap<u64, BTreeSet<usize>>) -> Stretches {
    let mut stretches = Stretches::new();
    for (reading, words) in texts.iter().enumerate() {
        let everyday = Everyday::in_text(words);
        let runs = (0..words.as_slice().len()).map(|start| start..start + RUN);
        let short = words.possible_openings().flat_map(|(start, opening)| {
            let lengths = lengths.get(&opening).into_iter().flatten();
            lengths.map(move |length| start..start.saturating_add(*length))
        });
        for place in runs.chain(short).filter(|place| everyday.is_telling(place.clone())) {
            stretches.extend(words.stretch(place.clone()).map(|hash| (hash, (reading, place))));
        }
    }
    stretches
}
