//! Goes through the history in short batches, for the words of everyone whom a typed name could mean.

use std::collections::{BTreeMap, BTreeSet};

use moltkeeper_actors::{Result, Tx};
use moltkeeper_platforms::{Name, PlatformId};

use crate::memory::history::{self, PAGE_TEXTS};
use crate::people;
use crate::people::directory::{self, PersonId};

pub(super) struct Search {
    pub(super) typed: Name,
    /// The numbers of the texts found so far.
    pub(super) texts: Vec<u64>,
    authors: BTreeSet<PersonId>,
    /// The number of the next text to read.
    next: u64,
}

impl Search {
    pub(super) fn new(typed: Name) -> Self {
        Self { typed, texts: Vec::new(), authors: BTreeSet::new(), next: 0 }
    }

    /// Reads the next few texts. Returns whether there may be more.
    pub(super) fn read_on(&mut self, tx: &Tx) -> Result<bool> {
        let (named, key, page) = (self.named(tx)?, self.typed.key(), history::page(tx, self.next)?);
        for (number, text) in &page {
            self.next = number.saturating_add(1);
            for name in text.speakers() {
                let author = PersonId::of(tx, &text.platform, name)?;
                if named.contains_key(&author) || author.key == key || name.same_as(&self.typed) {
                    self.texts.extend((self.texts.last() != Some(number)).then_some(*number));
                    self.authors.insert(author);
                }
            }
        }
        Ok(page.len() == PAGE_TEXTS)
    }

    /// Everyone whom the name could mean, and of whom there is something to erase.
    pub(super) fn candidates(&self, tx: &Tx) -> Result<Vec<(PlatformId, Name)>> {
        let (named, mut people) = (self.named(tx)?, self.authors.clone());
        people.extend(people::with_erasable_facts(tx)?);
        let with_name = |person: PersonId| {
            let name = named.get(&person).or((person.key == self.typed.key()).then_some(&self.typed))?;
            Some((person.platform, name.clone()))
        };
        Ok(people.into_iter().filter_map(with_name).collect())
    }

    /// The accounts that have had the name.
    fn named(&self, tx: &Tx) -> Result<BTreeMap<PersonId, Name>> {
        let accounts = directory::candidates(tx, &self.typed)?.into_iter();
        accounts.map(|(platform, name)| Ok((PersonId::of(tx, &platform, &name)?, name))).collect()
    }
}
