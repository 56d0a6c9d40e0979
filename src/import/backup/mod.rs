//! Backups: their `file`, writing one on request (`export`) or unasked (`automatic`), and bringing
//! one back by `import` (`restore`) or by `repair`.

pub(crate) mod automatic;
mod export;
mod file;
pub(crate) mod repair;
mod restore;

pub(crate) use export::{EXPORT_EXAMPLES, export};
pub(super) use restore::KIND;
