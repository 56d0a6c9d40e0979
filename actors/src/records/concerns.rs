//! Trouble with our account that the platform reveals without refusing a request: a moderator's warning,
//! limited reach or a read-only key. It is kept for the operator.

use moltkeeper_platforms::{PlatformId, Restrictions, Time, Warning, later};
use serde::{Deserialize, Serialize};

use super::account::{AccountKey, Problem};
use crate::rules::policy::DAY;
use crate::{Result, Table, Tx};

const CONCERNS: Table<PlatformId, Concerns> = Table::incidental("account.concerns");
/// A warning that is older than this when we first see it is ignored, such as one from before the account was
/// used here.
const WARNING_DAYS: u32 = 30;
const WARNING_CHARS: usize = 500;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Concerns {
    /// The credentials that were last checked. The next two fields apply only to them.
    checked: Option<AccountKey>,
    limited_since: Option<Time>,
    read_only_since: Option<Time>,
    warning: Option<Warning>,
    /// When we learned of that warning, until the operator has seen it.
    warned_since: Option<Time>,
}

/// Takes in what a check of the credentials `key` found.
pub(crate) fn checked(
    tx: &mut Tx,
    platform: &PlatformId,
    key: AccountKey,
    restrictions: Restrictions,
) -> Result<()> {
    let now = tx.now();
    tx.update(&CONCERNS, platform, |known| {
        known.checked = Some(key);
        known.limited_since = restrictions.limited.then(|| known.limited_since.unwrap_or(now));
        known.read_only_since = restrictions.read_only.then(|| known.read_only_since.unwrap_or(now));
    })?;
    restrictions.warning.map_or(Ok(()), |warning| warned(tx, platform, warning))
}

/// Records a moderator's warning, unless it is known or old.
pub fn warned(tx: &mut Tx, platform: &PlatformId, warning: Warning) -> Result<()> {
    let now = tx.now();
    tx.update(&CONCERNS, platform, |known| {
        let is_new = known.warning.as_ref().is_none_or(|last| last.at < warning.at);
        if is_new && later(warning.at, WARNING_DAYS * DAY) > now {
            (known.warning, known.warned_since) = (Some(warning), Some(now));
        }
    })
}

/// Notes that the operator has seen the warning. Returns whether there was an unacknowledged one.
pub(crate) fn acknowledge_warning(tx: &mut Tx, platform: &PlatformId) -> Result<bool> {
    tx.update(&CONCERNS, platform, |known| known.warned_since.take().is_some())
}

/// The problems that the operator has to deal with. A read-only key is one only if the agent
/// `is_meant_to_write`.
pub(crate) fn problems(
    tx: &Tx,
    platform: &PlatformId,
    key: &AccountKey,
    is_meant_to_write: bool,
) -> Result<Vec<Problem>> {
    let known = tx.get_or_default(&CONCERNS, platform)?;
    let is_current = known.checked.as_ref() == Some(key);
    let mut problems = Vec::new();
    let mut add = |kind: &str, since, problem, remedy| {
        problems.push(Problem { platform: platform.clone(), kind: kind.into(), since, problem, remedy });
    };
    if let Some(since) = known.limited_since.filter(|_| is_current) {
        let problem = "moderators have limited the account, so only its followers are shown what it writes";
        let remedy = "Ask the platform's moderators, and run `moltkeeper doctor` once the limit is lifted";
        add("account_limited", since, problem.into(), remedy.into());
    }
    if let Some(since) = known.read_only_since.filter(|_| is_current && is_meant_to_write) {
        let remedy = "Set one that may also write, restart moltkeeper, and run `moltkeeper doctor`";
        add("read_only_key", since, "the key or token may only read".into(), remedy.into());
    }
    if let Some((since, warning)) = known.warned_since.zip(known.warning) {
        let problem = format!("a moderator has warned the account: {}", warning.said.line(WARNING_CHARS));
        let remedy = format!(
            "Read the warning on the platform's site, and remove its cause from the agent's behaviour. Then run \
             `moltkeeper suspension clear {platform}`"
        );
        add("moderator_warning", since, problem, remedy);
    }
    Ok(problems)
}
