//! Things to say once, such as what an import took. Briefings show them until a session has been told.

use moltkeeper_actors::records::told::{Recipient, Repeat, Told};
use moltkeeper_actors::{Result, Table, Tx};

const NOTICES: Table<u64, String> = Table::new("notice");
const TOLD: Table<u64, Told> = Table::new("notice.told");

/// Leaves `text`, in our own words, for `status` and the next briefing.
pub(crate) fn post(tx: &mut Tx, text: String) -> Result<()> {
    let number = tx.next_number("notice")?;
    tx.put(&NOTICES, &number, &text)
}

/// As [`post`], unless the same text is still waiting.
pub(crate) fn post_once(tx: &mut Tx, text: &str) -> Result<()> {
    for row in tx.scan(&NOTICES, &()) {
        let (number, other) = row?;
        if other == text && !tx.get_or_default(&TOLD, &number)?.is_final(tx)? {
            return Ok(());
        }
    }
    post(tx, text.into())
}

/// Those that no briefing has shown.
pub(crate) fn waiting(tx: &Tx) -> Result<Vec<String>> {
    let mut waiting = Vec::new();
    for row in tx.scan(&NOTICES, &()) {
        let (number, text) = row?;
        waiting.extend(tx.get(&TOLD, &number)?.is_none().then_some(text));
    }
    Ok(waiting)
}

/// Those that are news to `recipient`, which are noted as shown to it.
pub(crate) fn tell(tx: &mut Tx, recipient: Recipient) -> Result<Vec<String>> {
    // A notice asks for no write, so any mode will do.
    let (recipient, mut news) = (Recipient { rehearses: false, ..recipient }, Vec::new());
    for (number, text) in tx.scan(&NOTICES, &()).collect::<Result<Vec<_>>>()? {
        let mut told = tx.get_or_default(&TOLD, &number)?;
        if told.is_final(tx)? {
            tx.remove(&NOTICES, &number);
            tx.remove(&TOLD, &number);
        } else if told.is_news_to(tx, recipient, Repeat::IfInDoubt)? {
            told.note(tx, recipient)?;
            tx.put(&TOLD, &number, &told)?;
            news.push(text);
        }
    }
    Ok(news)
}
