//! The checks that an embedding program makes on each write.

use async_trait::async_trait;
use futures::future::BoxFuture;
use moltkeeper_actors::{Erasure, Failure, FailureKind, Feature, PlatformHandle, Result, Tx, audience_of};
use moltkeeper_platforms::{Action, PlatformId};

use super::target;

/// One such check. It answers with the reason for a refusal.
pub(crate) struct EmbeddersCheck(pub(crate) Box<Check>);
type Check = dyn Fn(PlatformId, Action) -> BoxFuture<'static, Result<(), String>> + Send + Sync;

#[async_trait]
impl Feature for EmbeddersCheck {
    /// It stores nothing.
    fn forget(&self, _: &mut Tx, _: &mut Erasure) -> Result<()> {
        Ok(())
    }

    async fn check_write(&self, platform: &PlatformHandle, _: &Action, write: &Action) -> Result<()> {
        let (spec, mut extras) = (platform.spec(), write.extras().clone());
        // A check may well treat a private reply differently, and the agent seldom names the audience.
        if write.kind().is_speech() && extras.audience.is_none() && spec.audiences.len() > 1 {
            let target = target::words(platform, write).await.ok().flatten();
            let is_known = target.is_some() || write.target().is_none();
            extras.audience =
                audience_of(spec, write, target.map(|target| target.audience)).ok().filter(|_| is_known);
        }
        self.0(platform.id().clone(), write.clone().with_extras(extras)).await.map_err(|reason| {
            Failure::new(
                FailureKind::Conduct,
                format!("{}. Nothing was sent", reason.trim().trim_end_matches('.')),
            )
        })
    }
}
