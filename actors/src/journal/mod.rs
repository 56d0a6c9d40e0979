//! The one road that every write takes, and the journal that records it:
//!
//! `check → journal, durably → send → record`
//!
//! [`entry`](Entry) is the state machine, `ledger` applies it to the store, `admit` holds the
//! checks, `deliver` the sending and settling, and `outbox` what can be done to an entry later.

pub(crate) mod entry;
pub(crate) mod ledger;
mod publication;
pub(crate) mod screen;

pub use crate::delivery::attempt::WriteReport;
pub use crate::delivery::challenge::{allow_one_write, verify};
pub(crate) use crate::delivery::outbox::tend;
pub use crate::delivery::outbox::{
    Pass, approve, approve_as_read, discard, drain, edit, reject, retry, settle, take_unreported, unreported,
    waiting,
};
pub use entry::{Entry, EntryId, Stage};
pub use ledger::{JOURNAL, give_up_restored, hold_for_review, is_journalled, open_entries};
pub(crate) use ledger::{recover, sweep};
pub use publication::{OWN, Own};
pub use screen::{Submitted, submit};
