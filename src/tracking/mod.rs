//! x

pub(crate) mod analytics;
pub(crate) mod analytics_text;
pub(crate) mod trust;
