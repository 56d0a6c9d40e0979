//! What the earlier formats did not store about their tables.

use moltkeeper_actors::{Result, Table, Tx};

const INCIDENTAL: Table<String, ()> = Table::new("secret.incidental");
/// The tables that left a store of format 1 or 2 counting as empty. Those formats are fixed, and so is this list.
const WERE_INCIDENTAL: &str = "account account.holder account.key alert briefing.told circuit counter feed.shown \
    history.begun inbox.cursor listed notice pacing paging person.profile platform.memory sent_log.checked session \
    session.pulse session.seat session.useful short_ref standing store.id store.loss tool_use totals verdict.noticed";

pub(super) fn note_incidental(tx: &mut Tx) -> Result<()> {
    WERE_INCIDENTAL.split(' ').try_for_each(|name| tx.put(&INCIDENTAL, &name.into(), &()))
}
