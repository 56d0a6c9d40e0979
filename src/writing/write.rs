//! How every writing tool submits its write.

use moltkeeper_actors::delivery::{self, Submitted, WriteReport};
use moltkeeper_actors::journal::EntryId;
use moltkeeper_actors::{Ctx, Failure, PlatformHandle, Result, State};

use super::outbox;
use super::outcome::WriteResult;
use super::submit::{Write, submit};

/// Makes `write` on the platform `id`.
pub(crate) async fn run(ctx: &Ctx, id: &str, write: impl Into<Write>) -> Result<WriteResult> {
    let write: Write = write.into();
    let (platform, kind) = (ctx.platforms.get(id)?, write.action.kind());
    match submit(&platform, write).await? {
        Submitted::Journalled(report) => result_of(&ctx.state, *report).await,
        Submitted::AlreadyVoted(vote) => WriteResult::already_voted(platform.id(), vote),
        Submitted::DryRun { obstacle, warnings } => {
            Ok(WriteResult::dry_run(platform.id(), kind, obstacle, warnings))
        }
    }
}

/// Tries one entry now, or looks for it if its outcome is unknown.
pub(crate) async fn retry(ctx: &Ctx, id: EntryId) -> Result<WriteResult> {
    result_of(&ctx.state, delivery::retry(&ctx.platforms, id).await?).await
}

/// Passes on the agent's `answer` to the challenge `code`.
pub(super) async fn verify(
    ctx: &Ctx,
    platform: &PlatformHandle,
    code: &str,
    answer: &str,
) -> Result<WriteResult> {
    let number = answer.trim().parse::<f64>().ok().filter(|number| number.is_finite());
    let number = number.ok_or_else(|| {
        Failure::bad_argument("answer", "must be a number, such as 16 or -2.5. Nothing was sent")
    })?;
    result_of(&ctx.state, delivery::verify(platform, code, number).await?).await
}

/// What became of a journalled write, with any challenge that it is queued behind.
pub(super) async fn result_of(state: &State, report: WriteReport) -> Result<WriteResult> {
    let open_challenges = match report.failure {
        None => outbox::challenges_in_the_way(state, std::slice::from_ref(&report)).await?,
        Some(_) => Vec::new(),
    };
    WriteResult::journalled(report, open_challenges, state.now())
}
