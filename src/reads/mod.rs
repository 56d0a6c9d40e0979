//! x

pub(crate) mod details;
pub(crate) mod details_text;
