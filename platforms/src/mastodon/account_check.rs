//! Checking our own account: whether it is locked out, limited or warned, and whether the token may post.

use serde::Deserialize;

use super::Mastodon;
use super::api::fetch;
use super::wire::Notification;
use crate::lenient::List;
use crate::{Account, Call, Error, ErrorKind, Restrictions, Result, Untrusted, Warning};

const WARNING: &str = "moderation_warning";

#[derive(Deserialize)]
struct Application {
    scopes: Vec<String>,
}

/// Turns a refusal for a missing scope into `BadKey`. The write is then kept until the token is replaced, and
/// not failed for good.
pub(super) fn blame_scope(error: Error) -> Error {
    match error.kind == ErrorKind::Rejected && error.said().contains("outside the authorized scopes") {
        true => error.recast(ErrorKind::BadKey, "the token lacks the scope `write`"),
        false => error,
    }
}

/// The newest warning among `notifications`.
pub(super) fn latest_warning(notifications: &[Notification]) -> Option<Warning> {
    let warnings = notifications.iter().filter(|one| one.kind.as_deref() == Some(WARNING));
    let (at, latest) = warnings.filter_map(|one| Some((one.created_at?.0, one))).max_by_key(|(at, _)| *at)?;
    let said = latest.moderation_warning.iter().flat_map(|warning| {
        let action = warning.action.as_ref().filter(|action| action.0 != "none");
        action.into_iter().chain(&warning.text).map(|text| text.0.as_str())
    });
    Some(Warning { at, said: Untrusted::new(Vec::from_iter(said).join(": ")).shortened(1_000) })
}

/// The result of a request that not every server supports, or `None` if this server refused it. A failure
/// such as a timeout says nothing about support, and is passed on.
fn if_offered<T>(answer: Result<T>) -> Result<Option<T>> {
    use ErrorKind::{Dropped, OutOfTime, RateLimited, Timeout, Unreachable};
    match answer {
        Err(error) if matches!(error.kind, Dropped | OutOfTime | RateLimited | Timeout | Unreachable) => {
            Err(error)
        }
        answer => Ok(answer.ok()),
    }
}

impl Mastodon {
    /// Proves the token, and finds out what the operator should know about the account.
    pub(super) async fn check_account(&self, call: &Call) -> Result<Account> {
        let own = self.own_account(call).await?;
        let application = self.get(call, &["v1", "apps", "verify_credentials"]);
        let application = if_offered(fetch::<Application>(application).await)?;
        let warnings = self.get(call, &["v1", "notifications"]).query("types[]", WARNING).query("limit", 1);
        let warnings = if_offered(fetch::<List<Notification>>(warnings).await)?;
        let may_post = |scope: &String| matches!(scope.as_str(), "write" | "write:statuses");
        let restrictions = Restrictions {
            limited: own.limited == Some(true),
            read_only: application
                .is_some_and(|app| !app.scopes.is_empty() && !app.scopes.iter().any(may_post)),
            warning: warnings.and_then(|list| latest_warning(&list.items)),
        };
        let server = Some(self.base.authority().to_owned());
        Ok(Account { restrictions, server, ..Account::named(self.name_of(&own)) })
    }
}
