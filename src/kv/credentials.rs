//! Keeps credentials out of the key-value store, because its contents go into backups.

use moltkeeper_actors::{Ctx, Failure, FailureKind, Result, SecretsPolicy};

/// Refuses `text`, which came as `field`, if it certainly holds a credential.
pub(super) fn check(ctx: &Ctx, field: &str, text: &str) -> Result<()> {
    match ctx.vault.scan(text).iter().find(|finding| finding.certain) {
        Some(finding) if ctx.policy.secrets == SecretsPolicy::Block => {
            let cause = format!("`{field}` holds {}. Nothing was stored; take it out", finding.what);
            Err(Failure::new(FailureKind::Secret, cause))
        }
        _ => Ok(()),
    }
}
