//! The one road that every write takes, and the journal that records it:
//!
//! `check → journal, durably → send → record`
//!
//! [`entry`](Entry) is the state machine, `ledger` applies it to the store, `admit` holds the
//! checks, `deliver` the sending and settling, and `outbox` what can be done to an entry later.

mod admit;
mod challenge;
mod deliver;
mod entry;
mod gates;
mod ledger;
mod outbox;
mod publication;

pub use admit::{Submitted, submit};
pub use challenge::{allow_one_write, verify};
pub use deliver::WriteReport;
pub use entry::{Entry, EntryId, Stage};
pub use ledger::{JOURNAL, give_up_restored, hold_for_review, is_journalled, open_entries};
pub(crate) use ledger::{recover, sweep};
pub(crate) use outbox::tend;
pub use outbox::{
    Pass, approve, approve_as_read, discard, drain, edit, reject, retry, settle, take_unreported, unreported,
    waiting,
};
pub use publication::{OWN, Own};
