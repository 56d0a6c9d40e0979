//! How a tool or a command answers, and the paging and wording that several results share.
//!
//! Each tool or command is given a [`View`], which describes its reader. It words its result for that reader,
//! and ends with [`View::answer`].

pub(crate) mod failure;
mod page;
pub(crate) mod table;
mod tool;
mod view;
pub(crate) mod warnings;
pub(crate) mod words;

pub(crate) use self::page::TextPage;
pub(crate) use self::tool::tool;
pub(crate) use self::view::View;
