//! The ids in the latest feeds, searches and threads, so that the start of one is enough to name it.

use moltkeeper_actors::{Result, Table, Tx};
use moltkeeper_platforms::{Locator, PlatformId};
use serde::{Deserialize, Serialize};

/// The ids in groups, under a running number. A read adds one row or a few, which costs far less than a row
/// for each id.
const LISTED: Table<u64, Group> = Table::incidental("listed");
const COUNTER: &str = "listed";
const GROUPS_KEPT: u64 = 500;
const IDS_PER_GROUP: usize = 25;

#[derive(Serialize, Deserialize)]
struct Group {
    platform: PlatformId,
    items: Vec<Locator>,
}

/// Remembers `items`, and forgets as many of the oldest groups as that adds.
pub(crate) fn add(tx: &mut Tx, platform: &PlatformId, items: &[Locator]) -> Result<()> {
    for items in items.chunks(IDS_PER_GROUP) {
        let number = tx.next_number(COUNTER)?;
        tx.put(&LISTED, &number, &Group { platform: platform.clone(), items: items.to_vec() })?;
        if number > GROUPS_KEPT {
            tx.remove(&LISTED, &(number - GROUPS_KEPT));
        }
    }
    Ok(())
}

/// What was listed on `platform`, a group at a time, latest first.
pub(crate) fn latest(tx: &Tx, platform: &PlatformId) -> impl Iterator<Item = Result<Vec<Locator>>> {
    let on_platform = move |(_, group): (u64, Group)| (group.platform == *platform).then_some(group.items);
    tx.scan_back(&LISTED, &()).filter_map(move |row| row.map(on_platform).transpose())
}
