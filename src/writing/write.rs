//! How every writing tool submits its write.

use moltkeeper_actors::journal::EntryId;
use moltkeeper_actors::{Answer, Ctx, Result, delivery};

use super::outcome::WriteResult;
use super::submit::{Write, submit};
use crate::render::View;

/// Makes `write` on the platform `id`.
pub(super) async fn run(ctx: &Ctx, view: &View, id: &str, write: impl Into<Write>) -> Result<Answer> {
    make(ctx, view, id, write.into()).await?.answer(view)
}

/// As [`run`], but returns the outcome as a value, for a caller whose answer has more in it than this write.
pub(crate) async fn make(ctx: &Ctx, view: &View, id: &str, write: Write) -> Result<WriteResult> {
    let submitted = submit(&ctx.platforms.get(id)?, write).await?;
    WriteResult::of_single_write(&ctx.state, view, submitted).await
}

/// Tries one entry now, or looks for it if its outcome is unknown.
pub(crate) async fn retry(ctx: &Ctx, view: &View, id: EntryId) -> Result<Answer> {
    let report = delivery::retry(&ctx.platforms, id).await?;
    let result = WriteResult::of_single_write(&ctx.state, view, report.into()).await?;
    Ok(result.answer(view)?.with("result", "retried"))
}
