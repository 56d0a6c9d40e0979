//! Imports text that the original had queued to send. It may be stale or already sent, so it is held in the
//! outbox until the operator approves it.

use moltkeeper_actors::journal;
use moltkeeper_platforms::{Action, PlatformId, Shape};
use sha2::{Digest, Sha256};

use super::{Mark, Plan};

/// Imports fill at most half of the outbox, which leaves the agent room to write.
const MAX_WAITING: usize = 100;

/// Holds `action` in the outbox for the operator's approval. `at` is its slice of the file, for reporting
/// problems.
pub(super) fn hold(plan: &mut Plan, at: &str, platform: PlatformId, shape: Shape, action: Action) {
    let text = action.text().unwrap_or_default();
    if text.is_empty() {
        return plan.skip(at, "the queued text is empty");
    }
    if plan.ctx.vault.check_outbound(&action.fields()).is_err() {
        return plan.skip(at, "the queued text holds a credential");
    }
    let target = if let Action::Reply { to, .. } = &action { to.to_string() } else { String::new() };
    let digest = hex::encode(&Sha256::digest(format!("{platform} {target} {text}"))[..16]);
    let mark = Mark::new("queued", digest);
    let noun = if shape == Shape::Stream { "held message" } else { "held comment" };
    plan.step(move |tx, report| {
        if mark.is_set(tx)? || journal::is_journalled(tx, &platform, &action)? {
            mark.set(tx)?;
            report.count(noun, false);
        } else if journal::open_entries(tx)?.len() >= MAX_WAITING {
            report.note(format!(
                "The outbox has {MAX_WAITING} entries, so the other queued texts were left out. \
                 Review those, then import again."
            ));
        } else {
            journal::hold_for_review(tx, &platform, shape, action)?;
            mark.set(tx)?;
            report.count(noun, true);
            report
                .note("Queued text is held for 7 days, and sent only if approved: see `moltkeeper outbox`.");
        }
        Ok(())
    });
}
