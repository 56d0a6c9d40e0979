//! How a tool or a command answers, and the paging and wording that several results share.
//!
//! Each is given a [`View`], words its result for that, and ends with [`View::answer`].

pub(crate) mod failure;
pub(crate) mod page;
pub(crate) mod table;
mod tool;
mod view;
pub(crate) mod warnings;
pub(crate) mod words;

pub(crate) use self::tool::tool;
pub(crate) use self::view::View;
