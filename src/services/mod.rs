//! What an agent gets besides the platforms: knowledge, kv, cron and alerts.

pub(crate) mod alerts;
pub(crate) mod cron;
pub(crate) mod knowledge;
pub(crate) mod kv;
pub(crate) mod outbound;
