//! Sorted and full-text indexes, so that the cost of a request depends on the size of its page and not on how
//! much the sandbox holds.

use std::collections::{BTreeSet, HashMap};
use std::ops::Bound::{Excluded, Unbounded};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

/// A sort value, and the position of the item that has it.
pub(crate) type Key = (i64, usize);

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Order(pub(crate) BTreeSet<Key>);

impl Order {
    pub(crate) fn descending(&self, after: Option<Key>) -> impl Iterator<Item = Key> {
        self.0.range((Unbounded, after.map_or(Unbounded, Excluded))).rev().copied()
    }

    pub(crate) fn ascending(&self, after: Option<Key>) -> impl Iterator<Item = Key> {
        self.0.range((after.map_or(Unbounded, Excluded), Unbounded)).copied()
    }
}

/// The keys of a list that is already in order, last first.
pub(crate) fn newest_first(length: usize, after: Option<Key>) -> impl Iterator<Item = Key> {
    let end = after.map_or(length, |(_, position)| position.min(length));
    (0..end).rev().map(|position| (0, position))
}

pub(crate) struct IndexPage {
    pub(crate) items: Vec<usize>,
    /// Absent on the last page.
    pub(crate) cursor: Option<String>,
}

impl IndexPage {
    pub(crate) fn of(mut keys: impl Iterator<Item = Key>, limit: usize) -> Self {
        let page: Vec<Key> = keys.by_ref().take(limit).collect();
        let last = keys.next().and(page.last());
        Self {
            // In base 64 the prefix contains `+` and `/`, which exposes a client that does not escape the
            // cursor in a URL.
            cursor: last.map(|(value, at)| STANDARD.encode(format!("{CURSOR_PREFIX}{value}:{at}"))),
            items: page.into_iter().map(|(_, position)| position).collect(),
        }
    }

    pub(crate) fn merged<'a>(
        orders: impl Iterator<Item = &'a Order>,
        after: Option<Key>,
        limit: usize,
    ) -> Self {
        let mut keys: Vec<Key> = orders.flat_map(|order| order.descending(after).take(limit + 1)).collect();
        keys.sort_unstable();
        Self::of(keys.into_iter().rev(), limit)
    }
}

const CURSOR_PREFIX: &str = "at>at?";

pub(crate) fn parse_cursor(cursor: &str) -> Option<Key> {
    let text = String::from_utf8(STANDARD.decode(cursor).ok()?).ok()?;
    let (value, position) = text.strip_prefix(CURSOR_PREFIX)?.split_once(':')?;
    Some((value.parse().ok()?, position.parse().ok()?))
}

/// Which items contain which words.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Words(HashMap<String, BTreeSet<usize>>);

impl Words {
    pub(crate) fn add(&mut self, position: usize, text: &str) {
        for word in words(text) {
            self.0.entry(word).or_default().insert(position);
        }
    }

    pub(crate) fn remove(&mut self, position: usize, text: &str) {
        for word in words(text) {
            self.0.entry(word).or_default().remove(&position);
        }
    }

    /// The items that hold every word of the query, newest first.
    pub(crate) fn find(&self, query: &str, after: Option<Key>) -> impl Iterator<Item = Key> {
        let sets: Option<Vec<_>> = words(query).map(|word| self.0.get(&word)).collect();
        let sets = sets.unwrap_or_default();
        let rarest = sets.iter().copied().min_by_key(|set| set.len());
        let end = after.map_or(usize::MAX, |(_, position)| position);
        rarest
            .into_iter()
            .flat_map(move |set| set.range(..end).rev())
            .filter(move |position| sets.iter().all(|set| set.contains(position)))
            .map(|&position| (0, position))
    }
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(|word| word.strip_suffix('s').unwrap_or(word).to_lowercase())
}
