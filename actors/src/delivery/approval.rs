//! The operator's decisions on journalled writes: approving, rejecting, acknowledging and taking down. The
//! agent's tools cannot make these decisions.

use moltkeeper_platforms::{Action, Locator, Time};
use sha2::{Digest, Sha256};

use super::open_entries::{change, move_to};
use super::{Checked, WriteReport, listen};
use crate::handles::sender::{Task, Trigger};
use crate::journal::withdrawal::{self, WordsOf};
use crate::journal::{
    Abandonment, Entry, EntryId, Event, Reached, Stage, Veto, VetoKind, ledger, with_waiting_copies,
};
use crate::{Failure, PlatformHandle, Result, State, Tx};

/// A digest of everything that a write would send.
pub fn fingerprint(action: &Action) -> String {
    digest(&format!("{action:?}"))
}

/// The fingerprint of `entries` that are decided on together, oldest first.
pub fn fingerprint_of<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> String {
    let part = |entry: &&Entry| format!("{} {} ", entry.id, entry.fingerprint());
    match Vec::from_iter(entries).as_slice() {
        [only] => only.fingerprint(),
        all => digest(&String::from_iter(all.iter().map(part))),
    }
}

fn digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..12])
}

impl Entry {
    /// A digest of what it would send, and when. A decision carries it to show which version of the write the
    /// operator saw. It changes when a post misses its time, since an approval would then publish it at once.
    pub fn fingerprint(&self) -> String {
        match self.scheduled_at() {
            Some(at) => digest(&format!("{:?} {at} {}", self.action, self.missed_its_time())),
            None => fingerprint(&self.action),
        }
    }
}

/// Records that the operator has seen the edits to these entries. An entry that was edited again since
/// `entries` was read is skipped.
pub async fn note_shown(state: &State, entries: impl IntoIterator<Item = &Entry>) -> Result<()> {
    let edited = entries.into_iter().filter(|entry| entry.has_unseen_edit);
    let shown: Vec<_> = edited.map(|entry| (entry.id, entry.fingerprint())).collect();
    let noted = state.write(move |tx| {
        for (id, fingerprint) in shown {
            if ledger::get(tx, id)?.fingerprint() == fingerprint {
                ledger::record(tx, id, Event::Shown)?;
            }
        }
        Ok(())
    });
    noted.await
}

/// The entry that the operator decides on, and what they saw of it. The decision also covers the copies that
/// [wait with](Entry::waits_with) it.
pub struct Decision {
    /// The entry.
    pub id: EntryId,
    /// The [fingerprint](fingerprint_of) of it and those copies as the operator saw them. If this is `None`, none
    /// of them may have been edited since [`note_shown`] was last called for it.
    pub shown: Option<String>,
}

impl Decision {
    /// Reads the entries that it covers, oldest first. Fails if they are still open and have changed since the
    /// operator saw them; `verb` names the decision in that error.
    pub fn entries(&self, tx: &Tx, verb: &str) -> Result<Vec<Entry>> {
        let entries = with_waiting_copies(tx, self.id)?;
        let was_seen = match &self.shown {
            Some(shown) => *shown == fingerprint_of(&entries),
            None => entries.iter().all(|entry| !entry.has_unseen_edit),
        };
        let change = match entries.as_slice() {
            _ if was_seen => return Ok(entries),
            [entry] if !entry.stage.is_open() => return Ok(entries),
            [entry] if entry.missed_its_time() => "missed its time or was edited",
            [entry] if entry.announced_with.is_none() => "was edited",
            _ => "or one of its copies changed",
        };
        let cause =
            format!("entry {} {change} after you saw it, so it was not {verb}. Read it again", self.id);
        Err(Failure::not_allowed(cause))
    }
}

/// One of the entries that a decision approves.
pub struct Approval {
    /// The entry.
    pub id: EntryId,
    /// Its platform, whose account now in use will send it.
    pub platform: PlatformHandle,
    /// Its write in the operator's words, if they gave any.
    pub edit: Option<Checked>,
}

/// Makes all of `approvals` or none, for the time `at` if given. `again` confirms a reply although its target has
/// already been answered from elsewhere. `reach` returns the people whom an entry is known to reach, so that the
/// approval fails at once if a feature objects to contacting one of them.
pub async fn approve(
    state: &State,
    decision: Decision,
    approvals: Vec<Approval>,
    at: Option<Time>,
    again: bool,
    reach: fn(&Tx, &Entry) -> Result<Reached>,
) -> Result<Vec<Entry>> {
    for &Approval { id, ref platform, .. } in &approvals {
        if state.read(move |tx| ledger::get(tx, id)).await?.awaits_its_time() {
            // If the machine was off, the post may have missed its time since the operator saw it.
            platform.check_clock_if_in_doubt().await?;
            state.write(ledger::age).await?;
        }
    }
    let approved = state.write(move |tx| {
        decision.entries(tx, "approved")?;
        let approve = |Approval { id, platform: on, edit }| {
            let action = ledger::get(tx, id)?.action;
            if let Some(at) = at {
                move_to(tx, id, at)?;
            }
            ledger::record(tx, id, Event::Shown)?;
            if let Some(edit) = edit.map(|edit| edit.candidate).filter(|edit| edit.action != action) {
                edit.check_repeats(tx, Some(id))?;
                let veto = Veto::of_draft(VetoKind::Reworded, None, &action);
                change(tx, id, Event::Edit(edit.action, Some(veto)), "edited")?;
            }
            let entry = ledger::get(tx, id)?;
            if let Some(refusal) = on.features().objection(tx, &on, &entry, &reach(tx, &entry)?)? {
                let cause = format!("entry {id} was not approved: {}", refusal.cause);
                return Err(Failure::new(refusal.kind, cause));
            }
            if again {
                ledger::record(tx, id, Event::MeantAgain)?;
            }
            change(tx, id, Event::Approve(on.account_key().clone()), "approved")
        };
        approvals.into_iter().map(approve).collect()
    });
    approved.await
}

/// Deletes our `item` and the other parts of its chain, regardless of the mode, pauses and circuit that
/// restrict the agent. Its text is vetoed, so that it cannot be written again. `words` is the item's text, if
/// that could be found. Returns a report for each deletion that was needed.
pub async fn take_down(
    platform: &PlatformHandle,
    item: Locator,
    reason: Option<String>,
    words: Option<String>,
    words_of: WordsOf,
) -> Result<Vec<WriteReport>> {
    let veto = Veto::new(VetoKind::TakenDown, reason, words.as_deref());
    let (platform, key) = (platform.for_takedown(), platform.account_key().clone());
    let ordered =
        platform.write_store(move |tx, on| withdrawal::take_down(tx, (on, &key), &item, veto, words_of));
    carry_out(&platform, ordered.await?).await
}

/// Removes our repost of `item` as [`take_down`] deletes a post, and refuses that repost from now on.
pub async fn take_down_repost(
    platform: &PlatformHandle,
    item: Locator,
    reason: Option<String>,
) -> Result<Vec<WriteReport>> {
    let (platform, key) = (platform.for_takedown(), platform.account_key().clone());
    let ordered =
        platform.write_store(move |tx, on| withdrawal::take_down_repost(tx, (on, &key), item, reason));
    carry_out(&platform, vec![ordered.await?]).await
}

async fn carry_out(platform: &PlatformHandle, ordered: Vec<Entry>) -> Result<Vec<WriteReport>> {
    let mut deletions = Vec::new();
    for entry in ordered {
        let report = listen(platform, entry, Task::Send(Trigger::New)).await?;
        if matches!(report.entry.stage, Stage::NotSent { .. }) {
            // The operator hears of this refusal at once, so it needs no alarm.
            acknowledge(platform.state(), report.entry.id).await?;
        }
        deletions.push(report);
    }
    Ok(deletions)
}

/// Ends the entries of `decision` unsent, and their text is not accepted again. The agent's next briefing says so.
pub async fn reject(state: &State, decision: Decision, reason: Option<String>) -> Result<Vec<Entry>> {
    let rejected = state.write(move |tx| {
        let entries = decision.entries(tx, "rejected")?;
        let reject = |entry: Entry| {
            let veto = Veto::of_draft(VetoKind::Rejected, reason.clone(), &entry.action);
            change(tx, entry.id, Event::Abandon(Abandonment::Rejected(veto)), "rejected")
        };
        entries.into_iter().map(reject).collect()
    });
    rejected.await
}

/// Notes that the operator has seen that an entry expired or is of unknown outcome. It is otherwise unchanged.
pub async fn acknowledge(state: &State, id: EntryId) -> Result<Entry> {
    let acknowledged = state.write(move |tx| {
        ledger::age(tx)?;
        let (entry, _) = ledger::record(tx, id, Event::Acknowledge)?;
        if entry.acknowledged {
            return Ok(entry);
        }
        let stage = entry.stage.label();
        Err(Failure::not_allowed(format!("entry {id} is {stage}, so there is nothing to acknowledge")))
    });
    acknowledged.await
}
