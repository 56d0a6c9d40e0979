pub(crate) mod call;
pub(crate) mod platform;
pub(crate) mod state;
pub(crate) mod usage;
pub(crate) mod vault;
