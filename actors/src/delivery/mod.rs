//! The one road that every write takes.
//!
//! A call has a write checked and journalled (`submit`), hands the entry to its platform's sender, and
//! listens. The sender keeps a queue of such entries (`queue`) and makes one attempt at a time
//! (`attempt`): the last checks (`preflight`), a claim on the disk, the request, and the record of
//! its outcome. Calls that ask for the same entry share one place in the queue, and hear the same
//! outcome. Nobody but the sender can claim an entry or say how its send ended.
//!
//! `gate` is asked before every request whether anyone has said no since. `open_entries` is what can be done with
//! an entry later, and `challenge` passes on the agent's answers. Only the operator reaches `approval` and `control`.

mod approval;
mod attempt;
mod challenge;
mod control;
mod gate;
mod listen;
mod open_entries;
mod preflight;
mod queue;
mod queued_entry;
mod read_back;
mod submit;

pub use approval::{
    Decision, acknowledge, approve, fingerprint, needs_approval, note_shown, reject, take_down,
};
pub use challenge::{allow_one_write, challenger, verify};
pub use control::{SuspensionCheck, check_suspension, clear_suspension, make_due};
use listen::listen;
pub(crate) use open_entries::send_in_background;
pub use open_entries::{Pass, discard, drain, edit, find, retry, settle, tell_unreported, waiting};
pub use preflight::rehearse;
pub(crate) use queue::{LISTENERS_PER_PLATFORM, SendQueue};
pub use read_back::recheck;
pub use submit::{Checked, Submitted, earlier_write, require_writing, screen, send};

pub use crate::handles::sender::WriteReport;
