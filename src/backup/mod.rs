//! Backups: their `file`, writing one on request (`export`) or unasked (`automatic`), and bringing
//! one back by `import` (`restore`) or by `repair`.

pub(crate) mod automatic;
mod export;
pub(crate) mod file;
pub(crate) mod repair;
pub(crate) mod restore;

pub(crate) use self::export::{EXPORT_EXAMPLES, export};
