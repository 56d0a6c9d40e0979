//! The operator's decisions on an entry. No tool reaches these.

use super::outbox::{change, find, reworded};
use super::vetting::require_credentials;
use crate::journal::{Abandonment, Entry, EntryId, Event, Stage, Veto, VetoKind, ledger};
use crate::records::account::same_account;
use crate::{Failure, FailureKind, Mode, PlatformHandle, Platforms, Result, State, Tx};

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

/// Marks an entry ready to go under the account now in use, in the `wording` given. Nothing is approved if
/// the write has been edited since `read` was taken from the journal. Also returns warnings about new words.
pub async fn approve(platforms: &Platforms, read: &Entry, wording: Wording) -> Result<(Entry, Vec<String>)> {
    let (id, action) = (read.id, read.action.clone());
    let (_, platform) = find(platforms, id).await?;
    require_credentials(&platform)?;
    let (edit, warnings) = match wording == Wording::default() {
        true => (None, Vec::new()),
        false => reworded(&platform, read.clone(), wording).await.map(|(new, said)| (Some(new), said))?,
    };
    let account = platform.account_key().clone();
    let approved = platforms.shared.state.write(move |tx| {
        if ledger::get(tx, id)?.action != action {
            let cause = format!("entry {id} was edited just now, so it was not approved. Read it again");
            return Err(Failure::new(FailureKind::NotAllowed, cause));
        }
        if let Some(edit) = edit.filter(|edit| edit.action != action) {
            edit.check_repeats(tx, Some(id))?;
            let veto = Veto::of_draft(VetoKind::Reworded, None, &action);
            change(tx, id, Event::Edit(edit.action, Some(veto)), "edited")?;
        }
        change(tx, id, Event::Approve(account), "approved")
    });
    Ok((approved.await?, warnings))
}

/// Ends an entry unsent, and its text is not accepted again. The agent's next briefing says so.
pub async fn reject(state: &State, id: EntryId, reason: Option<String>) -> Result<Entry> {
    let rejected = state.write(move |tx| {
        let veto = Veto::of_draft(VetoKind::Rejected, reason, &ledger::get(tx, id)?.action);
        change(tx, id, Event::Abandon(Abandonment::Rejected(veto)), "rejected")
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
