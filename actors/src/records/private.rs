//! The private messages that we have read, so that their words are not passed on. Only hashes of
//! them are kept here, and for good.

use std::collections::{BTreeSet, HashSet};

use moltkeeper_platforms::{Details, Excerpt, ItemId, Name, PlatformId, Untrusted};
use serde::{Deserialize, Serialize};

use crate::rules::checks::Words;
use crate::{Result, Table, Tx};

const PRIVATE: Table<(PlatformId, ItemId), PrivateMessage> = Table::new("private");
/// The messages that hold each [block](Words::blocks).
const BLOCKS: Table<(u64, PlatformId, ItemId), ()> = Table::new("private.block");

/// A message is guarded up to this length, which is more than a result shows of it at once.
const MAX_CHARS: usize = 20_000;

/// Someone else's message that not everyone can read.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct PrivateMessage {
    /// Its author, and those whom it is addressed to.
    pub(crate) readers: Vec<Name>,
    /// The closed group that it is in, whose members are its readers whoever it names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) group: Option<ItemId>,
    /// Of every wording that it has had.
    pub(crate) runs: BTreeSet<u64>,
}

/// The words of one private message, on their way to the store.
pub(crate) struct PrivateText {
    id: ItemId,
    readers: Vec<Name>,
    group: Option<ItemId>,
    text: Untrusted,
}

impl PrivateText {
    /// What is private of the item `id`, and of the items that it answers or quotes.
    pub(crate) fn all_in(id: &ItemId, author: &Name, words: &[&Untrusted], details: &Details) -> Vec<Self> {
        let mut found = Vec::new();
        if details.audience.is_private() {
            let all = words.iter().copied().chain(&details.content_warning).chain(details.alt_texts());
            found.push(Self {
                id: id.clone(),
                readers: std::iter::once(author).chain(&details.recipients).cloned().collect(),
                group: details.group.clone(),
                text: Untrusted::new(all.map(Untrusted::raw).collect::<Vec<_>>().join("\n")),
            });
        }
        let is_guarded = |excerpt: &&Excerpt| excerpt.audience.is_private() && !excerpt.ours;
        for Excerpt { locator, author, text, .. } in details.excerpts().filter(is_guarded) {
            let (id, readers) = (locator.id.clone(), vec![author.clone()]);
            found.extend(text.clone().map(|text| Self { id, readers, group: None, text }));
        }
        found
    }

    pub(crate) fn id(&self) -> &ItemId {
        &self.id
    }

    pub(crate) fn store(self, tx: &mut Tx, platform: &PlatformId) -> Result<()> {
        let (key, words) = ((platform.clone(), self.id), Words::of(self.text.shortened(MAX_CHARS).raw()));
        let stored = tx.get(&PRIVATE, &key)?;
        let size =
            |message: &PrivateMessage| (message.readers.len(), message.runs.len(), message.group.clone());
        let (old_size, mut message) = (stored.as_ref().map(size), stored.unwrap_or_default());
        message.runs.extend(words.runs());
        message.group = self.group.or(message.group);
        for reader in self.readers.into_iter().filter(|name| !name.is_unknown()) {
            if !message.readers.iter().any(|known| known.same_as(&reader)) {
                message.readers.push(reader);
            }
        }
        if old_size == Some(size(&message)) {
            return Ok(());
        }
        words.blocks().try_for_each(|block| tx.put(&BLOCKS, &(block, key.0.clone(), key.1.clone()), &()))?;
        tx.put(&PRIVATE, &key, &message)
    }
}

/// Whether we have read a private message on `platform`, or on any.
pub(crate) fn any(tx: &Tx, platform: Option<&PlatformId>) -> bool {
    match platform {
        Some(platform) => tx.scan(&PRIVATE, platform).next().is_some(),
        None => tx.scan(&PRIVATE, &()).next().is_some(),
    }
}

/// The private messages that may share a run with `words`.
pub(crate) fn resembling(tx: &Tx, words: &Words) -> Result<Vec<((PlatformId, ItemId), PrivateMessage)>> {
    let mut keys = BTreeSet::new();
    for block in words.possible_blocks().collect::<HashSet<_>>() {
        for row in tx.scan(&BLOCKS, &block) {
            let ((_, platform, id), ()) = row?;
            keys.insert((platform, id));
        }
    }
    keys.into_iter().map(|key| tx.get_or_default(&PRIVATE, &key).map(|message| (key, message))).collect()
}
