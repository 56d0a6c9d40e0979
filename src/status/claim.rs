//! Tells the operator how to claim a new Moltbook account, until that has been done.

use moltkeeper_actors::records::account::Problem;
use moltkeeper_actors::{PlatformHandle, Result};
use moltkeeper_platforms::{ErrorKind, Moltbook, Tier};

use crate::app::WithApp;
use crate::settings::credentials_file::Claim;

/// The platform's problems, with the claim link in the one that it remedies. The agent is not given the link,
/// because anyone who got it from the agent could make the account theirs.
pub(super) async fn problems(platform: &PlatformHandle) -> Result<Vec<Problem>> {
    let (mut problems, app) = (platform.problems().await?, platform.app());
    let may_be_told = platform.id().as_str() == Moltbook::ID
        && platform.spec().missing_setting.is_none()
        && platform.call().session().is_none();
    let Some(claim) = may_be_told.then(|| app.settings.moltbook_claim()).flatten() else {
        return Ok(problems);
    };
    let (kind, remedy) =
        (ErrorKind::Unclaimed.label(), format!("{}. Then run `moltkeeper doctor`", steps(&claim)));
    // Only a claimed account passes the check from which we learn its tier and name. The name can also be
    // a setting.
    let (account, set_name) = (platform.known_account().await?, app.settings.section(platform.id()).name);
    let was_claimed = account.tier != Tier::Unknown || (account.name.is_some() && set_name.is_none());
    let is_refused = platform.account_status().await?.is_locked_out(platform.account_key(), platform.now());
    match problems.iter_mut().find(|problem| problem.kind == kind) {
        _ if was_claimed => {}
        Some(unclaimed) => unclaimed.remedy = remedy,
        None if is_refused => {}
        None => problems.push(Problem {
            platform: platform.id().clone(),
            kind: kind.into(),
            since: app.started_at,
            problem: "the account is not known to be claimed yet".into(),
            remedy,
        }),
    }
    Ok(problems)
}

/// What the account's owner has to do.
pub(crate) fn steps(Claim { link, code }: &Claim) -> String {
    let code = code.as_ref().map(|code| format!(", with the code {code}")).unwrap_or_default();
    format!("Open {link} and follow its steps{code}")
}
