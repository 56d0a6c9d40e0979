//! The operator's orders to erase one person's words. Blocks, mutes and requests to stop are not erased, so
//! that the person is still left alone.

use std::collections::{BTreeMap, HashSet};

use moltkeeper_actors::{Erasure, Features, Result, Table, Tx};
use moltkeeper_platforms::{Name, PlatformId, Time};
use serde::{Deserialize, Serialize};

use super::directory::PersonId;

/// Who has been forgotten, by platform and [person](PersonId::key). The platform is blank for a name on all of them.
const FORGOTTEN: Table<(String, String), Forgetting> = Table::new("restraint.forgotten");
/// The time of each order that this store has carried out. A backup from before an order lacks its row, so
/// the order is carried out again after a restore.
const ERASED: Table<(String, String), Time> = Table::new("person.erased");

/// The operator's order to erase someone's words.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Forgetting {
    /// The person's platform. If `None`, the order covers whoever has the name, on every platform.
    pub(crate) platform: Option<PlatformId>,
    /// The person whose words are erased.
    pub(crate) name: Name,
    /// When the order was given.
    pub(crate) at: Time,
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

    /// Stores the order, and has every feature erase what it covers. `texts` is for [`Erasure::texts`].
    pub(crate) fn carry_out(
        &self,
        tx: &mut Tx,
        features: &Features,
        texts: Option<Vec<u64>>,
    ) -> Result<Erasure> {
        note_carried_out(tx, self)?;
        let (platform, name) = (self.platform.clone(), self.name.clone());
        let mut erasure = Erasure { platform, name, texts, items: HashSet::new(), counts: BTreeMap::new() };
        features.iter().try_for_each(|feature| feature.forget(tx, &mut erasure)).map(|()| erasure)
    }
}

/// Carries out the stored orders that have not been applied to this store, as happens after an older backup
/// is restored.
pub(crate) fn carry_out_all(tx: &mut Tx, features: &Features) -> Result<()> {
    for (key, order) in tx.all(&FORGOTTEN)? {
        if tx.get(&ERASED, &key)? != Some(order.at) {
            if let Some(platform) = order.platform.clone() {
                PersonId { platform, key: key.1.clone() }.assign_to(tx, &order.name)?;
            }
            order.carry_out(tx, features, None)?;
            tx.put(&ERASED, &key, &order.at)?;
        }
    }
    Ok(())
}

/// Stores an order as one that this store has carried out.
pub(crate) fn note_carried_out(tx: &mut Tx, order: &Forgetting) -> Result<()> {
    let key = order.put(tx)?;
    tx.put(&ERASED, &key, &order.at)
}

/// Whether an order to erase covers what `author` said at the time `at`, so that it must not be stored again.
pub(crate) fn covers(tx: &Tx, platform: &PlatformId, author: &Name, at: Time) -> Result<bool> {
    let of_account = (platform.to_string(), PersonId::of(tx, platform, author)?.key);
    for key in [of_account, (String::new(), author.key())] {
        // An order that is dated in the future came from a wrong clock. It is ignored, because it would drop
        // everything that the person says until then.
        if tx.get(&FORGOTTEN, &key)?.is_some_and(|order| at < order.at && order.at <= tx.now()) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether `author` on `platform` is the person whose words are being erased.
pub(crate) fn is_erased(
    tx: &Tx,
    erasure: &Erasure,
    platform: &PlatformId,
    author: Option<&Name>,
) -> Result<bool> {
    let Some(author) = author else { return Ok(false) };
    match &erasure.platform {
        None => Ok(author.same_as(&erasure.name)),
        Some(theirs) if theirs != platform => Ok(false),
        Some(_) => Ok(PersonId::of(tx, platform, author)? == PersonId::of(tx, platform, &erasure.name)?),
    }
}
