//! Tells the operator that the store has lost records, and how to get them back.

use moltkeeper_actors::records::account::Problem;
use moltkeeper_actors::records::loss::{LossKind, StoreLoss};
use moltkeeper_platforms::{PlatformId, Zone};

use crate::render::words::counted;

/// What the operator is told of `loss`.
pub(crate) fn problem(loss: &StoreLoss, zone: &Zone) -> Problem {
    let (kind, found, remedy) = match loss.kind {
        LossKind::Missing => (
            "store_missing",
            "the store was missing or empty",
            "Run `moltkeeper repair` to restore the newest automatic backup, or `moltkeeper import` with a backup of your own",
        ),
        LossKind::RolledBack => (
            "store_rolled_back",
            "the store opened as an older state and has lost its latest changes",
            "Check the disk, then run `moltkeeper repair`",
        ),
    };
    let log_start = loss.log_starts_at.map(|start| zone.stamp(start));
    let older = log_start.map(|start| format!(", and writes before {start}")).unwrap_or_default();
    let problem = format!(
        "{found}. The sent log gave back {} and {}, so they are not repeated, and every \
             block, pause, veto and request to stop. What may still be missing: inbox items, notes on people, follow-ups, sessions, kv values, knowledge and cron jobs{older}",
        counted(loss.writes, "write"),
        counted(loss.votes, "older vote")
    );
    let platform = PlatformId::from_static("store");
    Problem { platform, kind: kind.into(), since: loss.noticed_at, problem, remedy: remedy.into() }
}
