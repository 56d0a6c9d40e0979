//! Things to say once, such as what an import took. The next briefing takes them.

use moltkeeper_actors::{Result, Table, Tx};

const NOTICES: Table<u64, String> = Table::new("notice");

/// Leaves `text`, in our own words, for `status` and the next briefing.
pub(crate) fn post(tx: &mut Tx, text: String) -> Result<()> {
    let number = tx.next_number("notice")?;
    tx.put(&NOTICES, &number, &text)
}

/// As [`post`], unless the same text is still waiting.
pub(crate) fn post_once(tx: &mut Tx, text: &str) -> Result<()> {
    if waiting(tx)?.iter().any(|other| other == text) { Ok(()) } else { post(tx, text.into()) }
}

pub(crate) fn waiting(tx: &Tx) -> Result<Vec<String>> {
    tx.scan(&NOTICES, &()).map(|row| Ok(row?.1)).collect()
}

pub(crate) fn take(tx: &mut Tx) -> Result<Vec<String>> {
    let notices = tx.scan(&NOTICES, &()).collect::<Result<Vec<_>>>()?;
    notices.iter().for_each(|(number, _)| tx.remove(&NOTICES, number));
    Ok(notices.into_iter().map(|(_, text)| text).collect())
}
