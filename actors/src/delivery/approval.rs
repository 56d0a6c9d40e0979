//! The operator's decisions on an entry. No tool reaches these.

use std::time::Duration;

use moltkeeper_platforms::Action;
use sha2::{Digest, Sha256};

use super::outbox::{change, find, reworded};
use super::reach::Reach;
use super::vetting::require_credentials;
use super::{answered, gate, preview};
use crate::journal::{Abandonment, Entry, EntryId, Event, Stage, Veto, VetoKind, ledger};
use crate::records::account::same_account;
use crate::{Failure, FailureKind, Mode, PlatformHandle, Platforms, Result, State, Tx};

const LOOKUP_TIME: Duration = Duration::from_secs(8);

/// New words for an entry. What is left out stays as it is.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Wording {
    /// The body.
    pub text: Option<String>,
    /// The title.
    pub title: Option<String>,
}

/// Whether `entry` goes out on `platform` only once the operator has approved it.
pub fn needs_approval(tx: &Tx, platform: &PlatformHandle, entry: &Entry) -> Result<bool> {
    match (&entry.stage, &entry.account) {
        (Stage::Held, _) => Ok(true),
        (Stage::Queued { .. }, _)
            if platform.policy().mode == Mode::Approve && entry.approved_at.is_none() =>
        {
            Ok(true)
        }
        (Stage::Queued { .. }, Some(author)) if platform.spec().missing_setting.is_none() => {
            Ok(!same_account(tx, &entry.platform, author, platform.account_key())?)
        }
        _ => Ok(false),
    }
}

/// Stands for everything that a write would send, so that a decision can say what it is about.
pub fn fingerprint(action: &Action) -> String {
    hex::encode(&Sha256::digest(format!("{action:?}"))[..12])
}

/// Notes that the operator has been shown these entries as they read here.
pub async fn note_shown(state: &State, entries: impl IntoIterator<Item = &Entry>) -> Result<()> {
    let edited = entries.into_iter().filter(|entry| entry.has_unseen_edit);
    let shown: Vec<_> = edited.map(|entry| (entry.id, entry.action.clone())).collect();
    let noted = state.write(move |tx| {
        for (id, action) in shown {
            if ledger::get(tx, id)?.action == action {
                ledger::record(tx, id, Event::Shown)?;
            }
        }
        Ok(())
    });
    noted.await
}

/// The entry that the operator decides on, and what they saw of it.
#[derive(Debug, Clone)]
pub struct Decision {
    /// The entry.
    pub id: EntryId,
    /// The [`fingerprint`] of what they were shown. Without one, it is what [`note_shown`] was last told of.
    pub shown: Option<String>,
}

impl Decision {
    /// The entry, unless it reads otherwise than the operator saw it.
    fn entry(&self, tx: &Tx, verb: &str) -> Result<Entry> {
        let entry = ledger::get(tx, self.id)?;
        let was_seen =
            self.shown.as_ref().map_or(!entry.has_unseen_edit, |shown| *shown == fingerprint(&entry.action));
        if was_seen || !entry.stage.is_open() {
            return Ok(entry);
        }
        let cause =
            format!("entry {} was edited after you saw it, so it was not {verb}. Read it again", self.id);
        Err(Failure::new(FailureKind::NotAllowed, cause))
    }
}

/// Marks an entry ready to go under the account now in use, in the `wording` given. `again` says that it is
/// meant although its item has had an answer from elsewhere. Also returns warnings about new words.
pub async fn approve(
    platforms: &Platforms,
    decision: Decision,
    wording: Wording,
    again: bool,
) -> Result<(Entry, Vec<String>)> {
    let (id, (_, platform)) = (decision.id, find(platforms, decision.id).await?);
    let read = platforms.shared.state.read(move |tx| decision.entry(tx, "approved")).await?;
    let decision = Decision { id, shown: Some(fingerprint(&read.action)) };
    require_credentials(&platform)?;
    if !again && read.stage.is_open() {
        match answered::check(&platform.within(LOOKUP_TIME), &read).await {
            Err(refusal) if refusal.kind == FailureKind::Conduct => {
                let cause = format!("{}. Reject entry {id}, or approve it with `--again`", refusal.cause);
                return Err(Failure::new(refusal.kind, cause));
            }
            // The sender asks again.
            _ => {}
        }
    }
    let (edit, warnings) = match wording == Wording::default() {
        true => (None, Vec::new()),
        false => reworded(&platform, read, wording).await.map(|(new, said)| (Some(new), said))?,
    };
    let account = platform.account_key().clone();
    let approved = platforms.shared.state.write(move |tx| {
        let action = decision.entry(tx, "approved")?.action;
        ledger::record(tx, id, Event::Shown)?;
        if let Some(edit) = edit.filter(|edit| edit.action != action) {
            edit.check_repeats(tx, Some(id))?;
            let veto = Veto::of_draft(VetoKind::Reworded, None, &action);
            change(tx, id, Event::Edit(edit.action, Some(veto)), "edited")?;
        }
        refuse_if_forbidden(tx, &platform, id)?;
        if again {
            ledger::record(tx, id, Event::MeantAgain)?;
        }
        change(tx, id, Event::Approve(account), "approved")
    });
    Ok((approved.await?, warnings))
}

/// The sender would refuse it too, but only after the operator had been told that it goes out.
fn refuse_if_forbidden(tx: &Tx, platform: &PlatformHandle, id: EntryId) -> Result<()> {
    let (entry, target) = (ledger::get(tx, id)?, preview::stored_target(tx, id)?);
    let Some(answered) = entry.action.target().filter(|_| entry.action.kind().is_speech()) else {
        return Ok(());
    };
    let addressee = target.filter(|target| !target.ours).map(|target| target.author);
    let mut reach = Reach { answers: Some(answered.id), ..Reach::named(&entry.action, addressee) };
    // Only the platform can say whom a name in the text means.
    reach.people.retain(|person| person.is_addressee);
    let Some(refusal) = gate::objection_of_people(tx, platform, &entry, Some(&reach.reached()))? else {
        return Ok(());
    };
    Err(Failure::new(refusal.kind, format!("entry {id} was not approved: {}", refusal.cause)))
}

/// Ends an entry unsent, and its text is not accepted again. The agent's next briefing says so.
pub async fn reject(state: &State, decision: Decision, reason: Option<String>) -> Result<Entry> {
    let rejected = state.write(move |tx| {
        let veto = Veto::of_draft(VetoKind::Rejected, reason, &decision.entry(tx, "rejected")?.action);
        change(tx, decision.id, Event::Abandon(Abandonment::Rejected(veto)), "rejected")
    });
    rejected.await
}

/// Notes that the operator has seen that an entry expired or is of unknown outcome. It is otherwise unchanged.
pub async fn acknowledge(state: &State, id: EntryId) -> Result<Entry> {
    let acknowledged = state.write(move |tx| {
        ledger::age(tx)?;
        match ledger::record(tx, id, Event::Acknowledge)? {
            (entry, _) if entry.acknowledged => Ok(entry),
            (entry, _) => {
                let cause =
                    format!("entry {id} is {}, so there is nothing to acknowledge", entry.stage.label());
                Err(Failure::new(FailureKind::NotAllowed, cause))
            }
        }
    });
    acknowledged.await
}
