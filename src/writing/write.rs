//! How every writing tool submits its write.

use moltkeeper_actors::delivery::{self, Submitted};
use moltkeeper_actors::journal::EntryId;
use moltkeeper_actors::{Answer, Ctx, Result};

use super::outcome::WriteResult;
use super::submit::{Write, submit};
use crate::render::View;

/// Makes `write` on the platform `id`.
pub(super) async fn run(ctx: &Ctx, view: &View, id: &str, write: impl Into<Write>) -> Result<Answer> {
    make(ctx, view, id, write.into()).await?.answer(view)
}

/// As [`run`], but returns the outcome as a value, for a caller whose answer has more in it than this write.
pub(crate) async fn make(ctx: &Ctx, view: &View, id: &str, write: Write) -> Result<WriteResult> {
    let (platform, kind) = (ctx.platforms.get(id)?, write.action.kind());
    match submit(&platform, write).await? {
        Submitted::Journalled(report) => WriteResult::journalled(&ctx.state, view, *report).await,
        other => WriteResult::of(other, platform.id(), kind, &[], view),
    }
}

/// Tries one entry now, or looks for it if its outcome is unknown.
pub(crate) async fn retry(ctx: &Ctx, view: &View, id: EntryId) -> Result<Answer> {
    let report = delivery::retry(&ctx.platforms, id).await?;
    let result = WriteResult::journalled(&ctx.state, view, report).await?;
    Ok(result.answer(view)?.with("result", "retried"))
}
