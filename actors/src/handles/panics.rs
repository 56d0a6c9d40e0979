//! Where every contained panic is reported. Supervision would otherwise hide them.

use std::sync::Arc;

use crate::Failure;

/// Called after each panic that moltkeeper has contained, with the name of the part that panicked.
pub type PanicHook = Arc<dyn Fn(&str) + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct Panics(pub(crate) Option<PanicHook>);

impl Panics {
    /// Reports a panic in `part`, and returns the failure for the call that it ended.
    pub(crate) fn report(&self, part: &str) -> Failure {
        tracing::error!(part, "panicked");
        if let Some(hook) = &self.0 {
            hook(part);
        }
        Failure::internal(format!("{part} panicked; the owner's log has the details"))
    }
}
