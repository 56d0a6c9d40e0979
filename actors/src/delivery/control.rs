//! Lets the operator end a wait early, by checking or clearing a suspension or by making queued writes due.
//! The agent's tools cannot do this.

use moltkeeper_platforms::{ErrorKind, PlatformId, Time};
use serde::Serialize;

use crate::records::account::ACCOUNT_STATUS;
use crate::records::concerns;
use crate::{Failure, PlatformHandle, Result, State, journal};

/// What came of asking about a suspension, or of clearing it.
#[derive(Serialize)]
#[serde(tag = "suspension", rename_all = "snake_case")]
pub enum SuspensionCheck {
    /// No suspension is on record, so nothing was asked or changed.
    NoneKnown,
    /// The platform says that the account is still suspended.
    Stands {
        /// When it is now taken to end.
        until: Time,
    },
    /// The platform refuses the login. This is all that Bluesky answers when a suspended account uses its app
    /// password.
    LoginRefused,
    /// The platform says that the account is active.
    Lifted,
    /// Writes may go again, but only the first of them will show whether the platform takes them.
    Cleared,
    /// No suspension is on record, and a moderator's warning has been marked as seen.
    WarningSeen,
}

/// Asks the platform whether our account is still suspended, and ends the wait unless it says so.
pub async fn check_suspension(platform: &PlatformHandle) -> Result<SuspensionCheck> {
    platform.require_credentials()?;
    let status = platform.account_status().await?;
    let Some(known) = status.suspension.filter(|known| known.assumed || known.until > platform.now()) else {
        return Ok(SuspensionCheck::NoneKnown);
    };
    let mut checked = platform.check_account().await;
    let is_refused = |failure: &Failure| failure.is(ErrorKind::BadKey) || failure.is(ErrorKind::Suspended);
    if checked.as_ref().is_err_and(is_refused) && !platform.has_asked() {
        // The client repeated a refusal that it remembers, without making a request. Drop the stored login so
        // that it really asks. This is not done up front, because the login might still work.
        platform.forget_login().await?;
        checked = platform.check_account().await;
    }
    match checked {
        Err(failure) if failure.is(ErrorKind::BadKey) => Ok(SuspensionCheck::LoginRefused),
        Ok(_) if platform.spec().account_check_finds_suspension => Ok(SuspensionCheck::Lifted),
        Err(failure) if failure.is(ErrorKind::Suspended) => {
            let noted = platform.write_store(move |tx, on| {
                let until = tx.update(&ACCOUNT_STATUS, on, |status| {
                    let suspension = status.suspension.get_or_insert(known);
                    suspension.until = failure.retry_at.unwrap_or(suspension.until);
                    suspension.until
                })?;
                journal::make_due(tx, Some(on)).map(|()| until)
            });
            Ok(SuspensionCheck::Stands { until: noted.await? })
        }
        Err(failure) if !failure.is(ErrorKind::Unsupported) => Err(failure),
        _ => clear_suspension(platform).await.map(|_| SuspensionCheck::Cleared),
    }
}

/// Ends a suspension without asking the platform, because the operator says it is over. Also marks any
/// moderator's warning as seen.
pub async fn clear_suspension(platform: &PlatformHandle) -> Result<SuspensionCheck> {
    let cleared = platform.write_store(move |tx, on| {
        let now = tx.now();
        let cleared = tx.update(&ACCOUNT_STATUS, on, |status| {
            let standing = status.suspension.as_mut().filter(|suspension| suspension.until > now);
            standing.map(|suspension| (suspension.until, suspension.assumed) = (now, true)).is_some()
        })?;
        if cleared {
            journal::make_due(tx, Some(on))?;
        }
        Ok((cleared, concerns::acknowledge_warning(tx, on)?))
    });
    match cleared.await? {
        (true, _) => platform.forget_login().await.map(|()| SuspensionCheck::Cleared),
        (false, true) => Ok(SuspensionCheck::WarningSeen),
        (false, false) => Ok(SuspensionCheck::NoneKnown),
    }
}

/// Has the queued entries of `platform`, or of all, tried again without waiting out their backoff.
pub async fn make_due(state: &State, platform: Option<PlatformId>) -> Result<()> {
    state.write(move |tx| journal::make_due(tx, platform.as_ref())).await
}
