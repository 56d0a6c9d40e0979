//! Paging and wording that several results share.

pub(crate) mod failure;
pub(crate) mod json;
pub(crate) mod page;
pub(crate) mod table;
pub(crate) mod warnings;
pub(crate) mod words;
