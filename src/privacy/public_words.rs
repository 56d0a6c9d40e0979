//! Clears suspected leaks whose words also occur in a public text, since repeating those gives nothing away.

use std::collections::{BTreeSet, HashSet};

use moltkeeper_actors::{Platforms, Result, journal};

use super::egress::{aside, read_each};
use super::leaks::Leaks;
use super::runs::Words;
use crate::memory::history;
use crate::shown;

/// How many of the history's latest texts are searched. An older one counts once it is read again.
const LATEST_TEXTS: u64 = 1_000;
const TEXTS_AT_ONCE: usize = 50;

/// `leaks` without those that are in a public text: one that was read lately, or one of the history's latest.
pub(super) async fn strike_out(platforms: &Platforms, mut leaks: Leaks) -> Result<Leaks> {
    if leaks.is_empty() {
        return Ok(leaks);
    }
    let last = platforms.state().read(history::latest_number).await?;
    let numbers = last.saturating_sub(LATEST_TEXTS - 1)..=last;
    let latest = read_each(platforms.state(), numbers, TEXTS_AT_ONCE, |tx, number| {
        let Some(past) = history::get(tx, number)?.filter(|past| !past.audience.is_private()) else {
            return Ok(None);
        };
        // The words of a post that the agent has deleted stay public, or it could not post a correction.
        let is_withdrawn = past.deleted && (!past.ours || journal::was_taken_down(tx, past.body())?);
        Ok((!is_withdrawn).then(|| past.words()))
    });
    let latest = latest.await?.into_iter().rev().flatten();
    let lately_read =
        platforms.all().into_iter().flat_map(|platform| shown::recent(&platform).public_texts());
    let texts: Vec<String> = lately_read.map(|text| text.raw().to_owned()).chain(latest).collect();
    aside(move || {
        // Splitting a text into words is slow, so skip the texts that lack the longest word of every leak.
        let longest = leaks.keys().filter_map(|words| words.iter().max_by_key(|word| word.len()));
        let telltales: HashSet<String> = longest.cloned().collect();
        let lengths: BTreeSet<usize> = leaks.keys().map(Vec::len).collect();
        for text in texts.iter().map(|text| text.to_uppercase()) {
            if telltales.iter().any(|word| !word.is_ascii() || text.contains(word.as_str())) {
                let words = Words::of(&text);
                let stretches = lengths.iter().flat_map(|length| words.as_slice().windows(*length));
                stretches.for_each(|stretch| _ = leaks.remove(stretch));
            }
            if leaks.is_empty() {
                break;
            }
        }
        leaks
    })
    .await
}
