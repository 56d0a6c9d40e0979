//! The rules, as plain functions of values and `now`. Nothing here does any I/O.

pub(crate) mod audience;
pub(crate) mod breaker;
pub mod chain;
pub mod checks;
pub(crate) mod pacing;
pub(crate) mod policy;
pub(crate) mod timeline;
