//! Erasing one person's words. Their blocks, mutes and requests to stop are not words, and stay.

use std::collections::{BTreeMap, HashSet};

use moltkeeper_platforms::{Attachment, Excerpt, ItemId, Name, PlatformId, Time};
use serde::{Deserialize, Serialize};

use super::directory::{self, PersonId};
use super::follow_ups::FOLLOW_UPS;
use super::history::{HISTORY, NOTES};
use super::inbox::{self, InboxItem, InboxList};
use super::ownership;
use super::previews::PREVIEWS;
use super::threads::THREADS;
use crate::{Result, Table, Tx};

/// Who has been forgotten, by platform and [person](PersonId::key). The platform is blank for a name on all of them.
const FORGOTTEN: Table<(String, String), Forgetting> = Table::new("restraint.forgotten");
/// When this store last carried out each of those. An older backup lacks that, and so is erased from again.
const ERASED: Table<(String, String), Time> = Table::new("person.erased");

/// The operator's order to erase someone's words.
#[derive(Clone, Serialize, Deserialize)]
pub struct Forgetting {
    /// Where they are. Without one, it is whoever has the name.
    pub platform: Option<PlatformId>,
    /// Who.
    pub name: Name,
    /// When it was given.
    pub at: Time,
}

/// What was erased.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Erased {
    /// Their texts in the history.
    pub texts: usize,
    /// Their open items in the inbox, which now count as dismissed.
    pub inbox_items: usize,
    /// The agent's notes on them.
    pub notes: usize,
}

/// Everyone whom `typed` could mean, and of whom there is something to erase.
pub fn candidates(tx: &Tx, typed: &Name) -> Result<Vec<(PlatformId, Name)>> {
    let mut named = BTreeMap::new();
    for (platform, name) in directory::candidates(tx, typed)? {
        named.insert(PersonId::of(tx, &platform, &name)?, name);
    }
    let mut found = BTreeMap::new();
    let mut consider = |person: PersonId| {
        let name = named.get(&person).or((person.key == typed.key()).then_some(typed));
        found.extend(name.map(|name| (person, name.clone())));
    };
    let keys: HashSet<_> = named.values().map(Name::key).chain([typed.key()]).collect();
    for row in tx.scan(&HISTORY, &()) {
        let (_, text) = row?;
        let may_be =
            |name: &&Name| keys.contains(&name.key()) || named.values().any(|known| known.same_as(name));
        if let Some(name) = text.person.as_ref().filter(|_| !text.ours).filter(may_be) {
            consider(PersonId::of(tx, &text.platform, name)?);
        }
    }
    for row in tx.scan(&NOTES, &()) {
        consider(row?.0);
    }
    Ok(found.into_iter().map(|(person, name)| (person.platform, name)).collect())
}

impl Forgetting {
    /// Stores the order. [`carry_out_all`] then erases what it covers.
    pub(crate) fn put(&self, tx: &mut Tx) -> Result<(String, String)> {
        let key = match &self.platform {
            Some(platform) => (platform.to_string(), PersonId::enrol(tx, platform, &self.name)?.key),
            None => (String::new(), self.name.key()),
        };
        tx.put(&FORGOTTEN, &key, self).map(|()| key)
    }

    /// Stores the order, and erases what it covers.
    pub(crate) fn carry_out(&self, tx: &mut Tx) -> Result<Erased> {
        let key = self.put(tx)?;
        tx.put(&ERASED, &key, &self.at)?;
        let mut erased = Erased::default();
        let ids = self.erase_history(tx, &mut erased)?;
        self.erase_inbox(tx, &ids, &mut erased)?;
        self.erase_notes(tx, &key.1, &mut erased)?;
        for (entry, mut preview) in tx.scan(&PREVIEWS, &()).collect::<Result<Vec<_>>>()? {
            if let Some(target) = preview.target.as_mut().filter(|target| target.author.same_as(&self.name)) {
                (target.title, target.text, target.content_warning) = Default::default();
                tx.put(&PREVIEWS, &entry, &preview)?;
            }
        }
        Ok(erased)
    }

    fn is_of(&self, tx: &Tx, platform: &PlatformId, author: Option<&Name>) -> Result<bool> {
        let Some(author) = author else { return Ok(false) };
        match &self.platform {
            None => Ok(author.same_as(&self.name)),
            Some(theirs) if theirs != platform => Ok(false),
            Some(_) => Ok(PersonId::of(tx, platform, author)? == PersonId::of(tx, platform, &self.name)?),
        }
    }

    /// Returns the ids of their items.
    fn erase_history(&self, tx: &mut Tx, erased: &mut Erased) -> Result<HashSet<ItemId>> {
        let (mut numbers, mut ids) = (Vec::new(), HashSet::new());
        for row in tx.scan(&HISTORY, &()) {
            let (number, text) = row?;
            if !text.ours && self.is_of(tx, &text.platform, text.person.as_ref())? {
                numbers.push(number);
                ids.extend(text.locator.map(|locator| locator.id));
            }
        }
        for number in &numbers {
            // An earlier release's backup lacks some of the hashes, and this is the last chance to make them.
            tx.get(&HISTORY, number)?
                .map(|text| super::private::guard_past(tx, *number, &text))
                .transpose()?;
            tx.remove(&HISTORY, number);
        }
        erased.texts = numbers.len();
        Ok(ids)
    }

    fn erase_inbox(&self, tx: &mut Tx, ids: &HashSet<ItemId>, erased: &mut Erased) -> Result<()> {
        for list in [InboxList::Waiting, InboxList::SetAside] {
            for (key, mut item) in tx.scan(list.table(), &()).collect::<Result<Vec<_>>>()? {
                let platform = &key.0;
                if self.is_of(tx, platform, item.author.as_ref())? {
                    erased.inbox_items += usize::from(inbox::close(tx, platform, &key.1)?.is_some());
                    continue;
                }
                let (old, thread) = (
                    item.clone(),
                    tx.get_or_default(&THREADS, &(platform.clone(), item.locator.root().clone()))?,
                );
                let answers_theirs = item.parent.as_ref().is_some_and(|parent| ids.contains(parent));
                if answers_theirs || self.is_of(tx, platform, thread.author.as_ref())? {
                    item.context = None;
                }
                self.erase_quotations(tx, platform, &mut item)?;
                if item != old {
                    tx.put(list.table(), &key, &item)?;
                }
            }
        }
        ownership::retain_parked_items(tx, |tx, platform, item| {
            self.erase_quotations(tx, platform, item)?;
            Ok(!self.is_of(tx, platform, item.author.as_ref())?)
        })
    }

    /// Erases the notes under the person's `key`, and the follow-ups that were promised to them.
    fn erase_notes(&self, tx: &mut Tx, key: &str, erased: &mut Erased) -> Result<()> {
        for (person, notes) in tx.scan(&NOTES, &()).collect::<Result<Vec<_>>>()? {
            if person.key == key && self.platform.as_ref().is_none_or(|theirs| *theirs == person.platform) {
                erased.notes += notes.len();
                tx.remove(&NOTES, &person);
            }
        }
        for (number, follow_up) in tx.scan(&FOLLOW_UPS, &()).collect::<Result<Vec<_>>>()? {
            let platform =
                follow_up.platform.or(follow_up.item.map(|item| item.platform)).or(self.platform.clone());
            let is_theirs = match platform {
                Some(platform) => self.is_of(tx, &platform, follow_up.person.as_ref())?,
                None => follow_up.person.is_some_and(|person| person.same_as(&self.name)),
            };
            if is_theirs {
                tx.remove(&FOLLOW_UPS, &number);
            }
        }
        Ok(())
    }

    /// Takes their words out of the posts that `item` answers or quotes.
    fn erase_quotations(&self, tx: &Tx, platform: &PlatformId, item: &mut InboxItem) -> Result<()> {
        let mut excerpts: Vec<&mut Excerpt> =
            item.details.answers.iter_mut().map(|parent| &mut **parent).collect();
        excerpts.extend(quotes(&mut item.details.attachments));
        while let Some(excerpt) = excerpts.pop() {
            if self.is_of(tx, platform, Some(&excerpt.author))? {
                (excerpt.text, excerpt.attachments) = (None, Vec::new());
            }
            excerpts.extend(quotes(&mut excerpt.attachments));
        }
        Ok(())
    }
}

fn quotes(attachments: &mut [Attachment]) -> impl Iterator<Item = &mut Excerpt> {
    attachments.iter_mut().filter_map(|attachment| match attachment {
        Attachment::Quote(quoted) => Some(&mut **quoted),
        _ => None,
    })
}

/// Carries out the orders that this store has not, as after an older backup was restored.
pub(crate) fn carry_out_all(tx: &mut Tx) -> Result<()> {
    for (key, order) in tx.scan(&FORGOTTEN, &()).collect::<Result<Vec<_>>>()? {
        if tx.get(&ERASED, &key)? != Some(order.at) {
            if let Some(platform) = order.platform.clone() {
                PersonId { platform, key: key.1.clone() }.assign_to(tx, &order.name)?;
            }
            order.carry_out(tx)?;
            tx.put(&ERASED, &key, &order.at)?;
        }
    }
    Ok(())
}

/// Notes an order that an earlier format had carried out already.
pub(crate) fn note_carried_out(tx: &mut Tx, order: &Forgetting) -> Result<()> {
    let key = order.put(tx)?;
    tx.put(&ERASED, &key, &order.at)
}

/// Whether what `author` said `at` that time has been erased, and so must not be stored again.
pub(crate) fn covers(tx: &Tx, platform: &PlatformId, author: &Name, at: Time) -> Result<bool> {
    for key in
        [(platform.to_string(), PersonId::of(tx, platform, author)?.key), (String::new(), author.key())]
    {
        // A time in the future came from a wrong clock, and would silence them until then.
        if tx.get(&FORGOTTEN, &key)?.is_some_and(|order| at < order.at && order.at <= tx.now()) {
            return Ok(true);
        }
    }
    Ok(false)
}
