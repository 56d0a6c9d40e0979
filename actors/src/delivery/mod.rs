//! The one road that every write takes.
//!
//! A call checks a write (`vetting`), journals it (`submit`), hands the entry to its platform's sender, and
//! listens. The sender keeps a queue of such entries (`queue`) and makes one attempt at a time
//! (`attempt`): the last checks (`preflight`), a claim on the disk, the request, and the record of
//! its outcome. Calls that ask for the same entry share one place in the queue, and hear the same
//! outcome. Nobody but the sender can claim an entry or say how its send ended.
//!
//! Among the last checks, `reach` finds out whom the write would reach, `manners` whether it may, and
//! `privacy` who may read it. `gate` is asked before every request whether anyone has said no since.
//! `outbox` is what can be done with an entry later, and `challenge` passes on the agent's answers.
//! Only the operator reaches `approval`, `control` and `takedown`.

mod answered;
mod approval;
mod attempt;
mod challenge;
mod control;
mod gate;
mod job;
mod listen;
mod manners;
mod outbox;
mod preflight;
mod preparation;
mod preview;
mod privacy;
mod queue;
mod reach;
mod read_back;
mod submit;
mod takedown;
mod vetting;

pub use approval::{
    Decision, Wording, acknowledge, approve, fingerprint, needs_approval, note_shown, reject,
};
pub use challenge::{allow_one_write, challenger, verify};
pub use control::{SuspensionCheck, check_suspension, clear_suspension, make_due};
use listen::listen;
pub(crate) use outbox::send_in_background;
pub use outbox::{Pass, discard, drain, edit, retry, settle, tell_unreported, waiting};
pub use preview::{preview_waiting, stored_target};
pub(crate) use queue::{LISTENERS_PER_PLATFORM, SendQueue};
pub use read_back::recheck;
pub use submit::{Submitted, Write, submit};
pub use takedown::{Takedown, can_delete, item_to_take_down, take_down};

pub use crate::handles::sender::WriteReport;
