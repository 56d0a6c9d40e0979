//! Sends writes to platforms. Every post, reply, vote or other write goes through this module.
//!
//! A call checks the write and adds it to the journal as an entry (`submit`). It then hands the entry to its
//! platform's sender and waits (`listen`). The sender keeps a queue of such entries (`queue`) and makes one
//! attempt at a time (`attempt`): it runs the last checks (`preflight`), claims the entry by storing on disk
//! that it is being sent, makes the request, and records the outcome. Calls that ask for the same entry share
//! one place in the queue, and get the same outcome. Only the sender can claim an entry or record how its
//! send ended.
//!
//! Before every request, `gate` checks that the write has not been forbidden meanwhile, and `holding` whether it
//! needs approval. `open_entries` retries, edits and drops entries later, `challenge` passes on the agent's
//! answers to challenges, and `read_back` checks that published writes are visible. `approval` and `control`
//! hold the operator's commands. `release` puts scheduled posts into the queue when their time has come.
//! `announcement` accepts one post for several platforms. `link_card` has a link's preview fetched, as the last step
//! before the claim.

mod announcement;
mod approval;
mod attempt;
mod challenge;
mod control;
mod gate;
mod holding;
mod link_card;
mod listen;
mod open_entries;
mod preflight;
mod queue;
mod queued_entry;
mod read_back;
mod release;
mod submit;

pub use announcement::{TriedCopy, screen_together};
pub use approval::{
    Approval, Decision, acknowledge, approve, fingerprint, fingerprint_of, note_shown, reject, take_down,
    take_down_repost,
};
pub use challenge::{allow_one_write, challenger, verify};
pub use control::{SuspensionCheck, check_suspension, clear_suspension, make_due};
pub use holding::hold_reasons;
use listen::listen;
pub(crate) use open_entries::send_in_background;
pub use open_entries::{Edit, Pass, discard, drain, edit, find, retry, settle, tell_unreported, waiting};
pub use preflight::rehearse;
pub(crate) use queue::{LISTENERS_PER_PLATFORM, SendQueue};
pub use read_back::recheck;
pub use release::release_due;
pub use submit::{
    Checked, Submitted, check_with_features, earlier_write, require_writing, screen, send, send_each,
    try_replacement,
};

pub use crate::handles::sender::WriteReport;
