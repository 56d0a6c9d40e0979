//! What the clients share in checking a write and in looking for one.

use crate::{Action, Error, ErrorKind, Receipt, Result};

/// The error for a search that did not find the write, but could not read all of `what`.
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
