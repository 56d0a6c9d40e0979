//! x

pub(crate) mod paging;
