//! The checks that an embedding program makes on each write.

use async_trait::async_trait;
use futures::future::BoxFuture;
use moltkeeper_actors::{Erasure, Failure, Feature, PlatformHandle, Result, Tx, audience_of};
use moltkeeper_platforms::{Action, PlatformId};

use super::target;

/// A check that was added with `Builder::check`. Its function returns `Err` with the reason to refuse a
/// write.
pub(crate) struct EmbeddersCheck(pub(crate) Box<Check>);
type Check = dyn Fn(PlatformId, Action) -> BoxFuture<'static, Result<(), String>> + Send + Sync;

#[async_trait]
impl Feature for EmbeddersCheck {
    /// This feature stores nothing, so there is nothing to erase.
    fn forget(&self, _: &mut Tx, _: &mut Erasure) -> Result<()> {
        Ok(())
    }

    async fn check_write(&self, platform: &PlatformHandle, _: &Action, write: &Action) -> Result<()> {
        let (spec, mut extras) = (platform.spec(), write.extras().clone());
        // Fill in the audience, because the embedder's check may treat a private reply differently, and the
        // agent seldom states the audience itself.
        if write.kind().is_speech() && extras.audience.is_none() && spec.audiences.len() > 1 {
            let target = target::words(platform, write).await.ok().flatten();
            let is_known = target.is_some() || write.target().is_none();
            extras.audience =
                audience_of(spec, write, target.map(|target| target.audience)).ok().filter(|_| is_known);
        }
        self.0(platform.id().clone(), write.clone().with_extras(extras)).await.map_err(|reason| {
            Failure::conduct(format!("{}. Nothing was sent", reason.trim().trim_end_matches('.')))
        })
    }
}
