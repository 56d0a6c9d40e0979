//! What the clients share in checking a write and in sending it.

use serde::de::DeserializeOwned;

use crate::{Action, Error, Outgoing, Receipt, Result};

/// The draft that `prepare` stored as JSON in the payload of `write`.
pub(crate) fn draft_of<T: DeserializeOwned>(write: &Outgoing) -> Result<T> {
    serde_json::from_str(&write.prepared.payload).map_err(|_| not_prepared())
}

/// The error for a write whose payload is not what `prepare` makes.
pub(crate) fn not_prepared() -> Error {
    Error::rejected("the write was not prepared")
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
