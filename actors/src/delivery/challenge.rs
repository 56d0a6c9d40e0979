//! Passes on the agent's answer to a challenge, the puzzle that a platform can set before it publishes a
//! write. moltkeeper never solves one itself.

use moltkeeper_platforms::Name;

use super::{WriteReport, listen, waiting};
use crate::handles::sender::Task;
use crate::journal::{Entry, Stage};
use crate::records::account::ACCOUNT_STATUS;
use crate::{Failure, PlatformHandle, Platforms, Result, State};

const NONE_OPEN: &str = "no challenge is open: that one was already answered or has expired, as the outbox shows. Nothing was sent";

/// Sends `answer` for the open challenge `code`. The breaker, pacing and caps do not apply to it.
pub async fn verify(platform: &PlatformHandle, code: &str, answer: f64) -> Result<WriteReport> {
    if !platform.call().may_send() {
        let cause = format!("the mode is {}, so no answer was sent", platform.call().mode());
        return Err(Failure::not_allowed(cause));
    }
    let (entry, code) = challenged(platform, code.trim()).await?;
    listen(platform, entry, Task::Answer { code, answer }).await
}

/// The platform that set the challenge `code`. If no challenge has that code, it returns any platform with an
/// open challenge, so that `verify` can name the right code.
pub async fn challenger(platforms: &Platforms, code: &str) -> Result<PlatformHandle> {
    let open = open_challenges(platforms.state()).await?;
    let challenges = open.iter().map(|(open_code, entry)| (open_code.raw() == code.trim(), &entry.platform));
    let (_, platform) = challenges.max().ok_or_else(|| Failure::not_found(NONE_OPEN))?;
    platforms.get(platform.as_str())
}

/// Each open challenge's code, with its entry.
async fn open_challenges(state: &State) -> Result<Vec<(Name, Entry)>> {
    let with_code = |entry: Entry| match &entry.stage {
        Stage::Challenged { challenge, .. } => Some((challenge.code.clone(), entry)),
        _ => None,
    };
    Ok(waiting(state).await?.into_iter().filter_map(with_code).collect())
}

async fn challenged(platform: &PlatformHandle, code: &str) -> Result<(Entry, Name)> {
    let open = open_challenges(platform.state()).await?;
    let cause = match open.into_iter().find(|(_, entry)| entry.platform == *platform.id()) {
        Some((open_code, entry)) if open_code.raw() == code => return Ok((entry, open_code)),
        Some((open_code, _)) => {
            format!("that is not the open challenge, whose code is {open_code}. Nothing was sent")
        }
        None => NONE_OPEN.into(),
    };
    Err(Failure::not_found(cause))
}

/// For the operator only: allows one write although failed challenges have stopped all writes. Returns
/// whether writes were stopped.
pub async fn allow_one_write(platform: &PlatformHandle) -> Result<bool> {
    let max_failed = platform.policy().writes.max_failed_challenges;
    let allowed = platform.write_store(move |tx, on| {
        tx.update(&ACCOUNT_STATUS, on, |status| {
            status.one_write_allowed = status.failed_challenges >= max_failed;
            status.one_write_allowed
        })
    });
    allowed.await
}
