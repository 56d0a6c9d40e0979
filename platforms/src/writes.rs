//! What the clients share in checking a write and in looking for one.

use chrono::TimeDelta;

use crate::{Action, Error, ErrorKind, Outgoing, Receipt, Result, Time};

/// How far a server's clock may be behind ours.
const CLOCK_SKEW: TimeDelta = TimeDelta::minutes(10);

/// Whether something made at `created_at` is too old to be `write`.
pub(crate) fn predates(created_at: Option<Time>, write: &Outgoing) -> bool {
    created_at.is_some_and(|created_at| write.sent_at - created_at > CLOCK_SKEW)
}

/// The failure of a search that did not find the write and did not see everything.
pub(crate) fn not_covered(what: &str) -> Error {
    Error::new(ErrorKind::TooLarge, format!("not all of {what} could be read, so the write may be there"))
}

/// The receipt for a write that the platform already had.
pub(crate) fn existed() -> Receipt {
    Receipt { existed: true, ..Receipt::default() }
}

/// Refuses the parts of a post that only a forum has.
pub(crate) fn check_text_only(action: &Action) -> Result<()> {
    match action {
        Action::Post { title: Some(_), .. } => Err(Error::unsupported("titles; put it in the text")),
        Action::Post { url: Some(_), .. } => Err(Error::unsupported("link posts; put the link in the text")),
        Action::Post { channel: Some(_), .. } => Err(Error::unsupported("channels")),
        _ => Ok(()),
    }
}
