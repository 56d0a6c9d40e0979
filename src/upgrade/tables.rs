//! Changes to whole tables, whatever their keys and records.

use moltkeeper_actors::{Key, Result, Table, Tx};
use serde_json::Value;

use super::take_all;

const INCIDENTAL: Table<String, ()> = Table::new("secret.incidental");
/// The tables that a store of format 1 or 2 could have records in and still count as empty. Those formats are
/// fixed, and so is this list.
const WERE_INCIDENTAL: &str = "account account.holder account.key alert briefing.told circuit counter feed.shown \
    history.begun inbox.cursor listed notice pacing paging person.profile platform.memory sent_log.checked session \
    session.pulse session.seat session.useful short_ref standing store.id store.loss tool_use totals verdict.noticed";

pub(super) fn note_incidental(tx: &mut Tx) -> Result<()> {
    WERE_INCIDENTAL.split(' ').try_for_each(|name| tx.put(&INCIDENTAL, &name.into(), &()))
}

pub(super) fn rename(tx: &mut Tx, old: &'static str, new: &'static str) -> Result<()> {
    let records = take_all(tx, &Table::<AnyKey, Value>::new(old))?;
    records.iter().try_for_each(|(key, record)| tx.put(&Table::new(new), key, record))
}

pub(super) fn change_each(tx: &mut Tx, name: &'static str, change: impl Fn(&mut Value)) -> Result<()> {
    let table = Table::<AnyKey, Value>::new(name);
    for (key, old) in tx.all(&table)? {
        let mut record = old.clone();
        change(&mut record);
        if record != old {
            tx.put(&table, &key, &record)?;
        }
    }
    Ok(())
}

/// Changes every inbox item of an earlier format: waiting or set aside, and of any account.
pub(super) fn change_each_inbox_item(tx: &mut Tx, change: impl Fn(&mut Value)) -> Result<()> {
    change_each(tx, "inbox", &change)?;
    change_each(tx, "inbox.aside", &change)?;
    change_each(tx, "account.parked", |parked| {
        for item in ["/waiting", "/set_aside"] {
            parked.pointer_mut(item).into_iter().for_each(&change);
        }
    })
}

struct AnyKey(Vec<String>);

impl Key for AnyKey {
    fn write(&self, out: &mut String) {
        self.0.iter().for_each(|part| part.write(out));
    }

    fn read<'a>(parts: &mut impl Iterator<Item = &'a str>) -> Option<Self> {
        let mut parts: Vec<_> = parts.map(str::to_owned).collect();
        // Every part ends in a separator, so an empty piece follows the last.
        parts.pop().map(|_| Self(parts))
    }
}
