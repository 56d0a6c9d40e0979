//! The journal: a record of every write, from the moment that it is accepted.
//!
//! [`Entry`] is the state machine and `event` what can happen to it. `ledger` applies events to the
//! store, `publication` passes their outcome on to the other records, and `screen` holds the checks
//! that a new write must pass. Everything here runs inside one batch of the store.

mod entry;
mod event;
pub(crate) mod ledger;
mod publication;
pub(crate) mod screen;
mod stage;

pub use entry::{Entry, EntryId};
pub(crate) use event::{Abandonment, Claim, Event, SendEnd};
pub use ledger::{JOURNAL, give_up_restored, hold_for_review, is_journalled, open_entries, unreported};
pub use publication::{OWN, Own};
pub use stage::Stage;
