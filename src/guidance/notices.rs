//! One-time messages from moltkeeper to the agent, such as what an import added. Briefings repeat a notice
//! until a session that was shown it has ended well.

use moltkeeper_actors::records::told::{Recipient, Repeat, Told};
use moltkeeper_actors::{Result, Table, Tx};

const NOTICES: Table<u64, String> = Table::incidental("notice");
const TOLD: Table<u64, Told> = Table::incidental("notice.told");

/// Stores `text` for `status` and the next briefing. It is shown as our own words, without markers.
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

/// The notices that no briefing has shown yet.
pub(crate) fn waiting(tx: &Tx) -> Result<Vec<String>> {
    let mut waiting = Vec::new();
    for row in tx.scan(&NOTICES, &()) {
        let (number, text) = row?;
        waiting.extend(tx.get(&TOLD, &number)?.is_none().then_some(text));
    }
    Ok(waiting)
}

/// The notices that are new to `recipient`, which are then recorded as shown to it.
pub(crate) fn tell(tx: &mut Tx, recipient: Recipient) -> Result<Vec<String>> {
    // A notice does not ask the agent to write, so it counts as told even in a mode that cannot write.
    let (recipient, mut news) = (Recipient { rehearses: false, ..recipient }, Vec::new());
    for (number, text) in tx.all(&NOTICES)? {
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
