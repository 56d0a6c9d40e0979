//! Background jobs, which run on a schedule and not in answer to a call.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use moltkeeper_platforms::Time;

use crate::{Ctx, Result};

pub(crate) type Run = Arc<dyn Fn(Ctx) -> BoxFuture<'static, Result<Option<Time>>> + Send + Sync>;

/// A job that runs in the background. Each run looks at the clock, does whatever is due, and returns when the
/// job is next due, if it knows.
#[derive(Clone)]
pub struct BackgroundJob {
    pub(crate) name: &'static str,
    pub(crate) run: Run,
    pub(crate) run_at_stop: Option<Run>,
}

impl BackgroundJob {
    /// A job, with its name for the log.
    pub fn new<F>(name: &'static str, run: impl Fn(Ctx) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Option<Time>>> + Send + 'static,
    {
        Self { name, run: Arc::new(move |ctx| run(ctx).boxed()), run_at_stop: None }
    }

    /// Adds work for when the system stops: after the last call, and before the store is closed.
    #[must_use]
    pub fn at_stop<F>(self, run: impl Fn(Ctx) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        let run_at_stop: Run = Arc::new(move |ctx| run(ctx).map(|ran| ran.map(|()| None)).boxed());
        Self { run_at_stop: Some(run_at_stop), ..self }
    }
}
