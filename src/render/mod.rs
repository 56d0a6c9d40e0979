//! Paging and wording that several results share.

pub(crate) mod page;
