//! The operator's objections to what the agent wrote: a draft rejected or reworded, an item taken down.

use moltkeeper_platforms::{Action, Time, Untrusted, span};
use serde::{Deserialize, Serialize};

use super::ledger::JOURNAL;
use super::{Entry, EntryId, said};
use crate::records::told::{self, Recipient, Repeat, Told};
use crate::rules::chain;
use crate::rules::checks::text_digest;
use crate::{Failure, FailureKind, Result, Table, Tx};

/// The texts that are not accepted again, by their digests. Kept for good.
const VETOED: Table<String, Vetoed> = Table::new("restraint.veto");
/// Published take-downs and rewordings that the agent has not been told of.
pub(super) const UNTOLD: Table<EntryId, Told> = Table::new("journal.untold");

const WORDS_KEPT: usize = 200;

/// What the operator did about a text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum VetoKind {
    /// Ended the draft unsent.
    Rejected,
    /// Approved the draft in other words.
    Reworded,
    /// Had it deleted. The entry is that deletion.
    TakenDown,
}

/// The operator's objection.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Veto {
    /// What was done.
    pub kind: VetoKind,
    /// The operator's words, on one line.
    pub reason: Option<String>,
    /// The digests of the texts that were objected to.
    digests: Vec<String>,
    /// The start of what was taken down, by which the agent is told of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub words: Option<Untrusted>,
    /// Whether the agent is not told of it, as for the later parts of a chain, which are reported with the
    /// first.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_untold: bool,
}

#[derive(Serialize, Deserialize)]
struct Vetoed {
    kind: VetoKind,
    reason: Option<String>,
    at: Time,
}

impl Veto {
    pub(crate) fn new(kind: VetoKind, reason: Option<String>, text: Option<&str>) -> Self {
        let text = text.filter(|text| !text.trim().is_empty());
        let words = text.filter(|_| kind == VetoKind::TakenDown).map(Untrusted::new);
        Self { kind, reason, digests: text.map(text_digest).into_iter().collect(), words, is_untold: false }
    }

    pub(super) fn untold(kind: VetoKind) -> Self {
        Self { is_untold: true, ..Self::new(kind, None, None) }
    }

    /// A copy to store in an entry, with `words` cut to the length that the agent is shown.
    pub(super) fn shortened(&self) -> Self {
        Self { words: self.words.as_ref().map(|words| words.shortened(WORDS_KEPT)), ..self.clone() }
    }

    /// Objects to the words of `action` too.
    pub(super) fn extend_to(&mut self, action: &Action) {
        body(action).into_iter().for_each(|text| self.extend_to_text(text));
    }

    pub(super) fn extend_to_text(&mut self, text: &str) {
        let digest = text_digest(text);
        if !text.trim().is_empty() && !self.digests.contains(&digest) {
            self.digests.push(digest);
        }
    }

    /// Whether it objects to the words of `action`.
    pub(super) fn is_about(&self, action: &Action) -> bool {
        body(action).is_some_and(|text| self.digests.contains(&text_digest(text)))
    }

    /// An objection to the words of `action`.
    pub(crate) fn of_draft(kind: VetoKind, reason: Option<String>, action: &Action) -> Self {
        let mut veto = Self::new(kind, reason, body(action));
        // A title that the operator replaced is barred too. A rejected draft's title is not, so that it can
        // be used again with another text.
        veto.digests.extend(title_digest(action).filter(|_| kind == VetoKind::Reworded));
        veto.digests.extend(repost_digest(action));
        veto
    }

    /// Stores its digests, so that those texts are refused from now on.
    pub(crate) fn bar(&self, tx: &mut Tx) -> Result<()> {
        for digest in &self.digests {
            let earlier = tx.get(&VETOED, digest)?;
            let reason = self.reason.clone().or(earlier.as_ref().and_then(|earlier| earlier.reason.clone()));
            // A take-down also bars what is only like the text, so no later objection takes its place.
            let was_taken_down = earlier.as_ref().is_some_and(|earlier| earlier.kind == VetoKind::TakenDown);
            let kind = if was_taken_down { VetoKind::TakenDown } else { self.kind };
            if earlier.is_none_or(|earlier| (earlier.kind, earlier.reason) != (kind, reason.clone())) {
                tx.put(&VETOED, digest, &Vetoed { kind, reason, at: tx.now() })?;
            }
        }
        Ok(())
    }

    /// Merges this objection with an `earlier` one to the same entry, whose write is now `action`.
    pub(super) fn after(mut self, earlier: Option<Veto>, action: &Action) -> Self {
        self.digests.extend(earlier.into_iter().flat_map(|earlier| earlier.digests));
        if self.kind == VetoKind::Reworded {
            // What the operator left alone, or changed only in its punctuation, is not objected to.
            self.digests.retain(|digest| digests(action).all(|kept| kept != *digest));
        }
        self
    }
}

fn body(action: &Action) -> Option<&str> {
    said::body_of(action).or(action.text())
}

fn title_digest(action: &Action) -> Option<String> {
    action.title().map(|title| format!("title {}", text_digest(title)))
}

/// A repost has no words of ours, so the objection is to reposting that item.
fn repost_digest(action: &Action) -> Option<String> {
    let Action::Repost { target, undo: false, .. } = action else { return None };
    Some(format!("repost {}", target.id))
}

fn digests(action: &Action) -> impl Iterator<Item = String> {
    body(action).map(text_digest).into_iter().chain(title_digest(action)).chain(repost_digest(action))
}

/// Called when `entry` has entered a new stage or been objected to, in the same batch.
pub(super) fn enforce(tx: &mut Tx, entry: &Entry) -> Result<()> {
    let Some(veto) = &entry.veto else { return Ok(()) };
    veto.bar(tx)?;
    let is_news = entry.stage.is_published() && !veto.is_untold;
    if is_news { tx.put(&UNTOLD, &entry.id, &Told::default()) } else { Ok(()) }
}

/// Whether the operator has taken down the words of `action`, on any platform.
pub(super) fn is_taken_down(tx: &Tx, action: &Action) -> Result<bool> {
    body(action).map_or(Ok(false), |text| was_taken_down(tx, text))
}

/// Whether the operator has taken down `text`, on any platform.
pub fn was_taken_down(tx: &Tx, text: &str) -> Result<bool> {
    Ok(tx.get(&VETOED, &text_digest(text))?.is_some_and(|vetoed| vetoed.kind == VetoKind::TakenDown))
}

/// Refuses a text that the operator has objected to.
pub(crate) fn check(tx: &Tx, action: &Action) -> Result<()> {
    objection(tx, action)?.map_or(Ok(()), Err)
}

/// The refusal for `action`, if the operator has objected to its text, its title or one of its parts.
pub(crate) fn objection(tx: &Tx, action: &Action) -> Result<Option<Failure>> {
    let parts = chain::parts(action);
    let mut all = digests(action).chain(parts.iter().filter_map(body).map(text_digest));
    let vetoed = all.find_map(|digest| tx.get(&VETOED, &digest).transpose()).transpose()?;
    let Some(Vetoed { kind, reason, at }) = vetoed else { return Ok(None) };
    let what = match kind {
        _ if repost_digest(action).is_some() => "objected to this repost",
        VetoKind::Rejected => "rejected this very text",
        VetoKind::Reworded => "replaced this very text or title with their own",
        VetoKind::TakenDown => "took down this very text",
    };
    let reason = reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
    let ago = span(at, tx.now());
    let cause =
        format!("the operator {what} {ago} ago{reason}, so it is not accepted again. Nothing was sent");
    Ok(Some(Failure::new(FailureKind::Vetoed, cause)))
}

/// Up to `limit` take-downs and rewordings that the agent has yet to be told of. With a `recipient`, only
/// those that are news to it are returned, and they are recorded as shown to it.
pub fn untold_vetoes(tx: &mut Tx, limit: usize, recipient: Option<Recipient>) -> Result<Vec<Entry>> {
    let ids = match recipient {
        Some(recipient) => told::tell(tx, &UNTOLD, recipient, Repeat::IfInDoubt, limit)?.0,
        None => told::untold(tx, &UNTOLD)?,
    };
    ids.iter().take(limit).filter_map(|id| tx.get(&JOURNAL, id).transpose()).collect()
}
