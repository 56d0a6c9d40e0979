//! The journal: a record of every write, from the moment that it is accepted.
//!
//! An [`Entry`] is one write, `event` lists what can happen to it, and `transition` is the state machine.
//! `ledger` applies events to the store, and `screen` holds the checks by which nothing is said twice.
//! The two exceptions to that are `copies` of a post on other platforms, and `corrections` of what was deleted.
//! `outcome` keeps our own items and votes, and tells the features of each [`Change`]. `sent_log` writes
//! each step to a file beside the store, and `replay` reads it back. All of it runs inside one batch.

pub(crate) mod change;
pub(crate) mod clock_correction;
pub(crate) mod copies;
pub(crate) mod corrections;
mod entry;
mod event;
mod hold;
pub(crate) mod ledger;
pub(crate) mod other_writes;
mod outcome;
mod reached;
mod replay;
mod said;
pub(crate) mod schedule;
pub(crate) mod screen;
mod sent_log;
mod stage;
mod transition;
mod unknown;
pub(crate) mod veto;
pub(crate) mod visibility;
pub mod votes;
pub(crate) mod withdrawal;

pub use change::Change;
pub use copies::{copies_of, with_waiting_copies};
pub use corrections::awaited_deletion;
pub use entry::{Entry, EntryId};
pub(crate) use event::{Abandonment, Claim, Event, SendEnd};
pub use hold::HoldReason;
pub(crate) use ledger::{JOURNAL, make_due};
pub use ledger::{
    find, get, hold_for_review, is_journalled, last_id, last_repost, newest_first, open_entries,
    open_entries_on, unacknowledged, unpublished_of_session, unreported,
};
pub(crate) use outcome::standing_parts;
pub use outcome::{Own, Part, is_ours, maker_of, own, own_items_starting, whole_chain};
pub use reached::{Place, Reached, Role};
pub use replay::{Replayed, restore, rewrite_sent_log, store_id};
pub(crate) use replay::{check_store, use_account};
pub use said::body_of;
pub use schedule::{GRACE, Schedule};
pub use screen::{FurtherReply, Screened};
pub(crate) use sent_log::append_restraints;
pub use stage::Stage;
pub use unknown::UnknownWrites;
pub use veto::{Veto, VetoKind, untold_vetoes, was_taken_down};
pub use withdrawal::{Withdrawal, WordsOf};
