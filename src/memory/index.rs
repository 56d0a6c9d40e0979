//! The inverted index over the history. It is made from the history alone, and is not in backups.
//!
//! A row for each word of each text would make the store many times its size. So texts are grouped in
//! segments by their numbers and terms in shards by their hashes, and one row holds all postings of a
//! shard in a segment. Looking a term up reads one row for every 1,024 texts.

use std::collections::{BTreeMap, BinaryHeap, HashSet};
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use bm25::{EmbedderBuilder, TokenEmbedder};
use moltkeeper_actors::{Result, State, Table, Tx};
use moltkeeper_platforms::{Name, PlatformId, Time};

use super::history::{COUNTER, HISTORY, PastText};
use super::terms::{Terms, Word};
use crate::people::directory::{self, PersonId};

/// By shard and segment. A posting is six bytes, and so eight characters of base64: three bytes of the
/// term's hash, two of the text's place in the segment, and one of its weight there.
const POSTINGS: Table<(u64, u64), String> = Table::new("index.history");
/// By segment, in base64: the time of each text in seconds, or 0 for a number without one.
const TIMES: Table<u64, String> = Table::new("index.history.time");
/// The number of the last text that the index covers.
const COVERED: Table<(), u64> = Table::new("index.history.covered");

const SEGMENT: u64 = 1_024;
const SHARDS: u32 = 256;
/// The store does nothing else while it indexes this many texts.
const TEXTS_AT_ONCE: u64 = 256;
/// Indexing rewrites most rows of a segment, so the background job waits until this many texts are unindexed.
pub(crate) const WORTH_INDEXING: u64 = 64;
/// How long a call goes on building the index, as it has to after a restore.
const INDEXING_TIME: Duration = Duration::from_secs(25);
/// The length in terms that BM25 takes for usual. It is fixed, so that stored weights stay comparable.
const USUAL_TERMS: f32 = 60.0;
/// BM25's weights are below 2.2, so a weight times this fits in a byte.
const WEIGHT_SCALE: f32 = 115.0;
/// The scale for a text whose thread was only opened. It is lower, so that a conversation of ours that matches
/// about as well comes first.
const OPENED_WEIGHT_SCALE: f32 = 75.0;

/// Which texts to find.
#[derive(Default)]
pub(super) struct Search {
    /// Without any, all texts match.
    pub(super) words: Vec<Word>,
    pub(super) person: Option<Name>,
    pub(super) platform: Option<PlatformId>,
    pub(super) since: Option<Time>,
    pub(super) before: Option<Time>,
    /// Only our texts, or only those that were said to us.
    pub(super) ours: Option<bool>,
    /// Whether a text needs every one of the words. All that have them then match equally well.
    pub(super) every_word: bool,
}

/// How many texts the index lacks.
pub(crate) fn backlog(tx: &Tx) -> Result<u64> {
    Ok(tx.counter(COUNTER)?.saturating_sub(tx.get_or_default(&COVERED, &())?))
}

/// Indexes what the index lacks, as far as one call has time to.
pub(crate) async fn catch_up(state: &State) -> Result<()> {
    let started = Instant::now();
    while state.write(extend).await? > 0 && started.elapsed() < INDEXING_TIME {}
    Ok(())
}

/// Indexes the next few texts. Returns how many are left.
pub(crate) fn extend(tx: &mut Tx) -> Result<u64> {
    if backlog(tx)? == 0 {
        return Ok(0);
    }
    let last = tx.counter(COUNTER)?;
    let oldest = tx.scan(&HISTORY, &()).first()?.map_or(last, |(number, _)| number);
    drop_segment_before(tx, oldest / SEGMENT)?;
    let first = (tx.get_or_default(&COVERED, &())? + 1).max(oldest);
    let segment = first / SEGMENT;
    let end = (first + TEXTS_AT_ONCE).min((segment + 1) * SEGMENT).min(last + 1);

    let mut times = BASE64.decode(tx.get_or_default(&TIMES, &segment)?).unwrap_or_default();
    let mut shards = BTreeMap::<u32, String>::new();
    for number in first..end {
        let Some(text) = tx.get(&HISTORY, &number)? else { continue };
        let place = (number % SEGMENT) as u16;
        times.resize(4 * usize::from(place), 0);
        times.extend(seconds(text.dated()).to_be_bytes());
        for (hash, weight) in weighted_terms(&text, person_of(tx, &text)?) {
            let ([a, b, c, _], [high, low]) = (hash.to_be_bytes(), place.to_be_bytes());
            BASE64.encode_string([a, b, c, high, low, weight], shards.entry(hash % SHARDS).or_default());
        }
    }
    for (shard, new) in shards {
        tx.update(&POSTINGS, &(shard.into(), segment), |row| row.push_str(&new))?;
    }
    tx.put(&TIMES, &segment, &BASE64.encode(times))?;
    tx.put(&COVERED, &(), &(end - 1))?;
    Ok(last + 1 - end)
}

/// Removes the oldest segment, if the history no longer keeps any of its texts.
fn drop_segment_before(tx: &mut Tx, first_kept: u64) -> Result<()> {
    let oldest = tx.scan(&TIMES, &()).first()?;
    if let Some((segment, _)) = oldest.filter(|(segment, _)| *segment < first_kept) {
        (0..SHARDS).for_each(|shard| tx.remove(&POSTINGS, &(shard.into(), segment)));
        tx.remove(&TIMES, &segment);
    }
    Ok(())
}

/// Takes out the texts with these ascending `numbers`, which the history no longer has. Without this the index
/// would keep growing where the history does not.
pub(super) fn drop_texts(tx: &mut Tx, numbers: &[u64]) -> Result<()> {
    for numbers in numbers.chunk_by(|one, next| one / SEGMENT == next / SEGMENT) {
        let segment = numbers[0] / SEGMENT;
        let Some(times) = tx.get(&TIMES, &segment)? else { continue };
        let mut times = BASE64.decode(times).unwrap_or_default();
        let places: HashSet<u16> = numbers.iter().map(|number| (number % SEGMENT) as u16).collect();
        for place in &places {
            times.as_chunks_mut().0.get_mut(usize::from(*place)).into_iter().for_each(|time| *time = [0; 4]);
        }
        tx.put(&TIMES, &segment, &BASE64.encode(times))?;
        for key in (0..SHARDS).map(|shard| (shard.into(), segment)) {
            let Some(row) = tx.get(&POSTINGS, &key)? else { continue };
            let row = BASE64.decode(row).unwrap_or_default();
            let stays = |[.., high, low, _]: &&[u8; 6]| !places.contains(&u16::from_be_bytes([*high, *low]));
            let kept: Vec<u8> = row.as_chunks().0.iter().filter(stays).flatten().copied().collect();
            match kept.len() {
                0 => tx.remove(&POSTINGS, &key),
                length if length < row.len() => tx.put(&POSTINGS, &key, &BASE64.encode(kept))?,
                _ => {}
            }
        }
    }
    Ok(())
}

fn person_of(tx: &Tx, text: &PastText) -> Result<Option<PersonId>> {
    text.person.as_ref().map(|name| PersonId::of(tx, &text.platform, name)).transpose()
}

fn weighted_terms(text: &PastText, person: Option<PersonId>) -> Vec<(u32, u8)> {
    let embedding = EmbedderBuilder::<Terms, Terms>::with_avgdl(USUAL_TERMS).build().embed(&text.words());
    let scale = if text.was_only_opened() { OPENED_WEIGHT_SCALE } else { WEIGHT_SCALE };
    let words = embedding.iter().map(|term| (term.index, ((term.value * scale) as u8).max(1)));
    let labels = person
        .iter()
        .map(|person| person_term(&person.key))
        .chain([platform_term(&text.platform)])
        .chain(text.read.is_none().then(|| side_term(text.ours)));
    let mut distinct = HashSet::new();
    words
        .chain(labels.map(|term| (Terms::embed(&term), 0)))
        .filter(|(hash, _)| distinct.insert(*hash))
        .collect()
}

/// The index term for a text's person. Like the next two it has a colon, which no word has, so it cannot
/// match a word.
fn person_term(key: &str) -> String {
    format!("person:{key}")
}

fn platform_term(platform: &PlatformId) -> String {
    format!("platform:{platform}")
}

fn side_term(ours: bool) -> String {
    format!("ours:{ours}")
}

fn seconds(time: Time) -> u32 {
    time.timestamp().clamp(1, u32::MAX.into()) as u32
}

/// The numbers of the texts that match, the best first and among equals the newest. Some may have been
/// removed from the history since.
pub(super) fn search(tx: &Tx, search: &Search) -> Result<impl Iterator<Item = u64> + use<>> {
    let mut best = BinaryHeap::from(matches(tx, search)?);
    Ok(std::iter::from_fn(move || best.pop().map(|found| found.number)))
}

/// A text that matches a search. The better of two is the greater.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Match {
    /// The bits of the score. Those of positive numbers are in the same order as the numbers.
    score: u32,
    time: u32,
    pub(super) number: u64,
}

/// What [`search`] finds, in the order of the texts' numbers.
pub(super) fn matches(tx: &Tx, search: &Search) -> Result<Vec<Match>> {
    let (first, mut times) = all_times(tx)?;
    let total = times.iter().filter(|time| **time > 0).count();
    let period = search.since.map_or(1, seconds)..search.before.map_or(u32::MAX, seconds);
    if let Some(name) = &search.person {
        let mut kept = vec![0; times.len()];
        for at in texts_with(tx, name, first, times.len())? {
            kept[at] = times[at];
        }
        times = kept;
    }
    for term in search.platform.iter().map(platform_term).chain(search.ours.map(side_term)) {
        let mut kept = vec![0; times.len()];
        for (at, _) in postings(tx, &term, first, times.len())? {
            kept[at as usize] = times[at as usize];
        }
        times = kept;
    }
    let mut scores = vec![if search.words.is_empty() { 1.0 } else { 0.0_f32 }; times.len()];
    for word in &search.words {
        let mut found = Vec::new();
        for term in &word.terms {
            let postings = postings(tx, term, first, times.len())?;
            let rarity = (1.0
                + (total.saturating_sub(postings.len()) as f32 + 0.5) / (postings.len() as f32 + 0.5))
                .ln();
            found.extend(postings.into_iter().map(|(at, weight)| (at, rarity * f32::from(weight))));
        }
        found.sort_by_key(|(at, _)| *at);
        for parts in
            found.chunk_by(|one, next| one.0 == next.0).filter(|parts| 2 * parts.len() >= word.terms.len())
        {
            let score = parts.iter().map(|(_, score)| score).sum::<f32>() / word.terms.len() as f32;
            scores[parts[0].0 as usize] += if search.every_word { 1.0 } else { score };
        }
    }
    let least = if search.every_word { search.words.len() as f32 } else { 0.0 };
    let mut matches = Vec::new();
    for (number, (score, time)) in (first..).zip(scores.into_iter().zip(times)) {
        if score > 0.0 && score >= least && period.contains(&time) {
            matches.push(Match { score: score.to_bits(), time, number });
        }
    }
    Ok(matches)
}

/// The texts by or to whoever `name` means on each platform, by their distance from `first`.
fn texts_with(tx: &Tx, name: &Name, first: u64, count: usize) -> Result<Vec<usize>> {
    let mut keys = BTreeMap::new();
    for (platform, account) in directory::candidates(tx, name)?.into_iter().rev() {
        keys.insert(platform.clone(), PersonId::of(tx, &platform, &account)?.key);
    }
    let mut found = Vec::new();
    for key in keys.values().cloned().chain([name.key()]).collect::<HashSet<_>>() {
        for (at, _) in postings(tx, &person_term(&key), first, count)? {
            // Two keys can have one hash, and one key can be different people's on two platforms.
            let Some(text) = tx.get(&HISTORY, &(first + u64::from(at)))? else { continue };
            let wanted = match keys.get(&text.platform) {
                Some(key) => key.clone(),
                None => PersonId::of(tx, &text.platform, name)?.key,
            };
            found.extend(person_of(tx, &text)?.filter(|person| person.key == wanted).map(|_| at as usize));
        }
    }
    Ok(found)
}

/// The number at which the index starts, and the time of each text from there on.
fn all_times(tx: &Tx) -> Result<(u64, Vec<u32>)> {
    let (mut first, mut times) = (None, Vec::new());
    for row in tx.scan(&TIMES, &()) {
        let (segment, row) = row?;
        times.resize((segment * SEGMENT - *first.get_or_insert(segment * SEGMENT)) as usize, 0);
        times.extend(
            BASE64.decode(row).unwrap_or_default().as_chunks().0.iter().copied().map(u32::from_be_bytes),
        );
    }
    Ok((first.unwrap_or_default(), times))
}

/// Each of the `count` texts from `first` on that has `term`, by its distance from `first`, with its weight.
fn postings(tx: &Tx, term: &str, first: u64, count: usize) -> Result<Vec<(u32, u8)>> {
    let hash = Terms::embed(term);
    let (wanted, mut found) = (BASE64.encode(&hash.to_be_bytes()[..3]), Vec::new());
    for row in tx.scan(&POSTINGS, &u64::from(hash % SHARDS)) {
        let ((_, segment), row) = row?;
        let own =
            row.as_bytes().as_chunks::<8>().0.iter().filter(|posting| posting.starts_with(wanted.as_bytes()));
        let rests: Vec<u8> = own.flat_map(|posting| posting[4..].iter().copied()).collect();
        for &[high, low, weight] in BASE64.decode(rests).unwrap_or_default().as_chunks().0 {
            let at = (segment * SEGMENT + u64::from(u16::from_be_bytes([high, low]))).checked_sub(first);
            found.extend(at.filter(|at| *at < count as u64).map(|at| (at as u32, weight)));
        }
    }
    Ok(found)
}

/// The background job that indexes new texts, so that a search has few left to index. Each run is short,
/// because stopping the process waits for it.
pub(super) async fn keep_up(state: State) -> Result<Option<Time>> {
    const BATCHES: usize = 16;
    for _ in 0..BATCHES {
        if !state.write(|tx| Ok(backlog(tx)? >= WORTH_INDEXING && extend(tx)? > 0)).await? {
            return Ok(None);
        }
    }
    Ok(Some(state.now()))
}
