pub(crate) mod gateway;
pub(crate) mod orchestrator;
pub(crate) mod platform;
pub(crate) mod scheduler;
pub(crate) mod supervisor;
