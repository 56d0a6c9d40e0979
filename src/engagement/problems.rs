//! What needs a person, for `status`, the metrics, the dashboard and the webhook alike.

use moltkeeper_actors::records::account::Problem;
use moltkeeper_actors::records::loss;
use moltkeeper_actors::records::sessions::{Ending, KEPT, SESSIONS};
use moltkeeper_actors::{Platforms, Result, State, Tx};
use moltkeeper_platforms::{PlatformId, Time};

/// Stands in for a platform's name where the trouble is the agent's own.
pub(crate) const AGENT: &str = "agent";
const FAILED_SESSIONS: u64 = 3;

/// The store's problem, the agent's own, and then each platform's.
pub(crate) async fn all(state: &State, platforms: &Platforms) -> Result<Vec<Problem>> {
    let mut problems: Vec<_> =
        state.read(|tx| Ok([of_the_store(tx)?, of_the_agent(tx)?])).await?.into_iter().flatten().collect();
    for platform in platforms.all() {
        problems.extend(platform.problems().await?);
    }
    Ok(problems)
}

/// Whether the store was found to have lost records.
pub(crate) fn of_the_store(tx: &Tx) -> Result<Option<Problem>> {
    Ok(loss::current(tx)?.map(|loss| loss.problem()))
}

/// Whether the command that `session run` starts keeps failing.
pub(crate) fn of_the_agent(tx: &Tx) -> Result<Option<Problem>> {
    let (mut failures, mut since) = (0, Time::default());
    for row in tx.scan_back(&SESSIONS, &()) {
        let (_, session) = row?;
        match session.ending {
            Some(Ending::Error | Ending::Timeout | Ending::Crashed) => {
                (failures, since) = (failures + 1, session.started_at);
            }
            Some(_) => break,
            None => {}
        }
    }
    Ok((failures >= FAILED_SESSIONS).then(|| Problem {
        platform: PlatformId::from_static(AGENT),
        kind: "failing_sessions".into(),
        // The webhook tells events apart by `since`. Once the first failed session has been pruned, the
        // oldest one kept changes with every session, so a fixed time stands in for it.
        since: if failures + 1 < KEPT { since } else { Time::default() },
        problem: format!("the last {failures} sessions failed"),
        remedy: "Look at the log of the command that runs the agent".into(),
    }))
}
