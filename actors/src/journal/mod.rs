//! The journal: a record of every write, from the moment that it is accepted.
//!
//! [`Entry`] is the state machine and `event` what can happen to it. `ledger` applies events to the
//! store, `publication` passes their outcome on to the other records, and `screen` holds the checks
//! that a new write must pass. `sent_log` writes each change to a file beside the store, and `replay`
//! reads it back. Everything here runs inside one batch of the store.

pub(crate) mod clock;
pub(crate) mod contacts;
mod earlier_history;
mod entry;
mod event;
pub(crate) mod explained;
pub(crate) mod ledger;
mod private_texts;
mod publication;
mod replay;
mod said;
pub(crate) mod screen;
mod sent_log;
pub(crate) mod sightings;
mod stage;
mod unknown;
mod upgrade;
pub(crate) mod veto;
pub(crate) mod withdrawal;

pub use contacts::{Restraint, restraint_on_reply};
pub use entry::{Entry, EntryId};
pub(crate) use event::{Abandonment, Claim, Event, SendEnd};
pub(crate) use ledger::make_due;
pub use ledger::{
    JOURNAL, hold_for_review, is_journalled, last_id, open_entries, unacknowledged, unpublished_of_session,
    unreported,
};
pub(crate) use publication::standing_parts;
pub use publication::{OWN, Own, Part, is_ours, whole_chain};
pub use replay::{Replayed, after_restore, forget, store_id};
pub(crate) use replay::{check_store, use_account};
pub(crate) use sent_log::append_restraints;
pub use stage::Stage;
pub use unknown::UnknownWrites;
pub use veto::{Veto, VetoKind, untold_vetoes};
pub use withdrawal::Withdrawal;

/// Takes the next step in adding what earlier releases did not keep. Returns whether there is more.
pub fn catch_up(tx: &mut crate::Tx) -> crate::Result<bool> {
    Ok(earlier_history::begin_history(tx)? || private_texts::guard_earlier(tx)?)
}
