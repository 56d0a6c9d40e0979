//! Passes on the agent's answer to a challenge, the puzzle that a platform can set before it publishes a
//! write. moltkeeper never solves one itself.

use moltkeeper_platforms::Name;

use super::{WriteReport, listen};
use crate::handles::sender::Task;
use crate::journal::{Entry, Stage, ledger};
use crate::records::account::ACCOUNT_STATUS;
use crate::{Failure, FailureKind, PlatformHandle, Platforms, Result};

const NONE_OPEN: &str = "no challenge is open: that one was already answered or has expired, as the outbox shows. Nothing was sent";

/// Sends `answer` for the open challenge `code`. The breaker, pacing and caps do not apply to it.
pub async fn verify(platform: &PlatformHandle, code: &str, answer: f64) -> Result<WriteReport> {
    if !platform.call().may_send() {
        return Err(Failure::new(
            FailureKind::NotAllowed,
            format!("the mode is {}, so no answer was sent", platform.call().mode()),
        ));
    }
    let (entry, code) = challenged(platform, code.trim()).await?;
    listen(platform, entry, Task::Answer { code, answer }).await
}

/// The platform that set the challenge `code`. If no challenge has that code, it returns any platform with an
/// open challenge, so that `verify` can name the right code.
pub async fn challenger(platforms: &Platforms, code: &str) -> Result<PlatformHandle> {
    let open = platforms.shared.state.write(ledger::age).await?;
    let challenges = open.iter().filter_map(|entry| match &entry.stage {
        Stage::Challenged { challenge, .. } => Some((challenge.code.raw() == code.trim(), &entry.platform)),
        _ => None,
    });
    let (_, platform) = challenges.max().ok_or_else(|| Failure::new(FailureKind::NotFound, NONE_OPEN))?;
    platforms.get(platform.as_str())
}

async fn challenged(platform: &PlatformHandle, code: &str) -> Result<(Entry, Name)> {
    let mut open =
        platform.state().write(ledger::age).await?.into_iter().filter_map(|entry| match &entry.stage {
            Stage::Challenged { challenge, .. } if entry.platform == *platform.id() => {
                Some((challenge.code.clone(), entry))
            }
            _ => None,
        });
    let cause = match open.next() {
        Some((open_code, entry)) if open_code.raw() == code => return Ok((entry, open_code)),
        Some((open_code, _)) => {
            format!("that is not the open challenge, whose code is {open_code}. Nothing was sent")
        }
        None => NONE_OPEN.into(),
    };
    Err(Failure::new(FailureKind::NotFound, cause))
}

/// For the operator only: allows one write although failed challenges have stopped all writes. Returns
/// whether writes were stopped.
pub async fn allow_one_write(platform: &PlatformHandle) -> Result<bool> {
    let (id, max_failed) = (platform.id().clone(), platform.policy().writes.max_failed_challenges);
    let allowed = platform.state().write(move |tx| {
        tx.update(&ACCOUNT_STATUS, &id, |status| {
            status.one_write_allowed = status.failed_challenges >= max_failed;
            status.one_write_allowed
        })
    });
    allowed.await
}
