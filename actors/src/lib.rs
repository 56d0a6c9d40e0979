//! actors

pub mod checks;
