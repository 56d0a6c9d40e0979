//! The private messages that we have read or written, so that their words are not passed on. Only
//! hashes of them are kept here, and for good.

use std::collections::BTreeSet;

use moltkeeper_actors::{Result, Table, Tx};
use moltkeeper_platforms::{Details, Excerpt, ItemId, Name, PlatformId, Time, Untrusted};
use serde::{Deserialize, Serialize};

use super::runs::{RUN, Words};

/// A message's platform, and its id there.
pub(crate) type MessageKey = (PlatformId, ItemId);

const PRIVATE: Table<MessageKey, PrivateMessage> = Table::new("private");
/// The index from a hash to the messages that have it. The hash is that of a [block](Words::blocks), a run or
/// a whole short message.
const HOLDERS: Table<(u64, PlatformId, ItemId), ()> = Table::new("private.block");
/// The lengths, in words, of the short messages with each [opening](Words::opening).
const OPENINGS: Table<u64, BTreeSet<usize>> = Table::new("private.opening");

/// Only this many characters of a message are guarded, which is more than a result shows of it at once.
const MAX_CHARS: usize = 20_000;
/// The most messages that are indexed under one block, so that a common phrase does not make a check read
/// them all. Further messages with that block are indexed under each of their runs instead.
const CROWD: usize = 16;
/// A content warning or alt text with fewer words than this is only a label, such as "mental health", and is
/// not guarded on its own.
const SHORTEST_CAPTION: usize = 5;

/// A message that not everyone can read.
#[derive(Default, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct PrivateMessage {
    /// Its author, and those whom it is addressed to.
    pub(crate) readers: Vec<Name>,
    /// The closed group that it is in, whose members are its readers whoever it names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) group: Option<ItemId>,
    /// Whether it is our own post for our followers, who are then its readers too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) for_our_followers: bool,
    /// When we first had it. Release 0.2 did not keep this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) known_since: Option<Time>,
    /// The hashes of its runs and short forms (see `runs.rs`), from every version of its text that we have
    /// seen.
    #[serde(rename = "runs")]
    pub(crate) stretches: BTreeSet<u64>,
}

/// The words of one private message, on their way to the store.
pub(crate) struct PrivateText {
    pub(crate) id: ItemId,
    pub(crate) readers: Vec<Name>,
    pub(crate) group: Option<ItemId>,
    pub(crate) for_our_followers: bool,
    /// Its title and its text.
    pub(crate) body: Vec<Untrusted>,
    /// Its content warning and alt texts.
    pub(crate) captions: Vec<Untrusted>,
}

impl PrivateText {
    pub(crate) fn new(id: ItemId, readers: Vec<Name>, body: Vec<Untrusted>) -> Self {
        Self { id, readers, group: None, for_our_followers: false, body, captions: Vec::new() }
    }

    /// What is private of the item `id`, and of the items that it answers or quotes.
    pub(crate) fn all_in(id: &ItemId, author: &Name, words: &[&Untrusted], details: &Details) -> Vec<Self> {
        let mut found = Vec::new();
        if details.audience.is_private() {
            let readers = std::iter::once(author).chain(&details.recipients).cloned().collect();
            found.push(Self {
                group: details.group.clone(),
                captions: details.content_warning.iter().chain(details.alt_texts()).cloned().collect(),
                ..Self::new(id.clone(), readers, words.iter().copied().cloned().collect())
            });
        }
        let is_guarded = |excerpt: &&Excerpt| excerpt.audience.is_private() && !excerpt.ours;
        for Excerpt { locator, author, text, .. } in details.excerpts().filter(is_guarded) {
            let Some(text) = text else { continue };
            found.push(Self::new(locator.id.clone(), vec![author.clone()], vec![text.clone()]));
        }
        found
    }

    pub(crate) fn store(self, tx: &mut Tx, platform: &PlatformId) -> Result<()> {
        let (long, short) = (self.all_words(), self.short_forms());
        let key = (platform.clone(), self.id);
        let stored = tx.get(&PRIVATE, &key)?;
        let mut message =
            stored.clone().unwrap_or(PrivateMessage { known_since: Some(tx.now()), ..Default::default() });
        message.group = self.group.or(message.group);
        message.for_our_followers |= self.for_our_followers;
        for reader in self.readers.into_iter().filter(|name| !name.is_unknown()) {
            if !message.readers.iter().any(|known| known.same_as(&reader)) {
                message.readers.push(reader);
            }
        }
        let new_runs: Vec<u64> = long.runs().filter(|run| message.stretches.insert(*run)).collect();
        if !new_runs.is_empty() {
            let is_crowded = long.blocks().any(|block| tx.scan(&HOLDERS, &block).nth(CROWD - 1).is_some());
            let listed_under = if is_crowded { new_runs } else { long.blocks().collect() };
            listed_under.into_iter().try_for_each(|hash| list(tx, hash, &key))?;
        }
        for form in short.iter().filter(|form| message.stretches.insert(form.whole())) {
            list(tx, form.whole(), &key)?;
            tx.update(&OPENINGS, &form.opening(), |lengths| lengths.insert(form.as_slice().len()))?;
        }
        if stored.as_ref() == Some(&message) { Ok(()) } else { tx.put(&PRIVATE, &key, &message) }
    }

    fn all_words(&self) -> Words {
        let all: Vec<_> = self.body.iter().chain(&self.captions).map(Untrusted::raw).collect();
        Words::of(Untrusted::new(all.join("\n")).shortened(MAX_CHARS).raw())
    }

    fn short_forms(&self) -> Vec<Words> {
        let forms = |text: &Untrusted| Words::short_forms(text.shortened(MAX_CHARS).raw());
        let captions = self.captions.iter().flat_map(forms);
        let captions = captions.filter(|form| (SHORTEST_CAPTION..RUN).contains(&form.as_slice().len()));
        self.body.iter().flat_map(forms).chain(captions).collect()
    }
}

fn list(tx: &mut Tx, hash: u64, (platform, id): &MessageKey) -> Result<()> {
    tx.put(&HOLDERS, &(hash, platform.clone(), id.clone()), &())
}

/// Whether we have had a private message on `platform`, or on any.
pub(crate) fn any(tx: &Tx, platform: Option<&PlatformId>) -> bool {
    match platform {
        Some(platform) => tx.scan(&PRIVATE, platform).next().is_some(),
        None => tx.scan(&PRIVATE, &()).next().is_some(),
    }
}

/// The message under `key`, or an empty one.
pub(crate) fn message(tx: &Tx, key: &MessageKey) -> Result<PrivateMessage> {
    tx.get_or_default(&PRIVATE, key)
}

/// The lengths, in words, of the short messages that start with `opening`.
pub(crate) fn lengths_after(tx: &Tx, opening: u64) -> Result<BTreeSet<usize>> {
    tx.get_or_default(&OPENINGS, &opening)
}

/// Every message that is listed under `block`.
pub(crate) fn with_block(tx: &Tx, block: u64) -> Result<Vec<MessageKey>> {
    holders(tx, block).collect()
}

/// Up to `CROWD` of the messages that are indexed under `stretch`. Each has exactly those words, so the rest
/// are not needed to refuse them.
pub(crate) fn with_stretch(tx: &Tx, stretch: u64) -> Result<Vec<MessageKey>> {
    holders(tx, stretch).take(CROWD).collect()
}

fn holders(tx: &Tx, hash: u64) -> impl Iterator<Item = Result<MessageKey>> {
    tx.scan_back(&HOLDERS, &hash).map(|row| row.map(|((_, platform, id), ())| (platform, id)))
}
