//! Paging and wording that several results share.

pub(crate) mod circuit;
pub(crate) mod entry;
pub(crate) mod entry_text;
pub(crate) mod failure;
pub(crate) mod json;
pub(crate) mod page;
pub(crate) mod recap;
pub(crate) mod warnings;
pub(crate) mod words;
pub(crate) mod write;
