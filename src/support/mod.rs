//! What every other layer may use: errors, the home folder and its files, and a log of changed records.

pub(crate) mod change_log;
pub(crate) mod error;
pub(crate) mod home;
pub(crate) mod private_file;
pub(crate) mod progress;
pub(crate) mod run_mark;
pub(crate) mod secret;
pub(crate) mod source;
pub(crate) mod text_file;
pub(crate) mod typed_time;
