//! Keeps credentials out of the key-value store, because its contents go into backups.

use moltkeeper_actors::{Failure, FailureKind, Result, SecretsPolicy, Vault};

#[derive(Clone, Copy)]
pub(crate) struct CredentialCheck<'a> {
    pub(crate) vault: &'a Vault,
    pub(crate) policy: SecretsPolicy,
}

impl CredentialCheck<'_> {
    /// Refuses `text`, which came as `field`, if it certainly holds a credential.
    pub(super) fn run(&self, field: &str, text: &str) -> Result<()> {
        match self.vault.scan(text).iter().find(|finding| finding.certain) {
            Some(finding) if self.policy == SecretsPolicy::Block => {
                let cause = format!("`{field}` holds {}. Nothing was stored; take it out", finding.what);
                Err(Failure::new(FailureKind::Secret, cause))
            }
            _ => Ok(()),
        }
    }
}
