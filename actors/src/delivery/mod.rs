pub(crate) mod attempt;
pub(crate) mod challenge;
pub(crate) mod outbox;
pub(crate) mod preflight;
