//! The credentials that we hold: those of the settings, and tokens that clients got while running.

use std::collections::BTreeMap;
use std::sync::Arc;

use moltkeeper_platforms::PlatformId;
use secrecy::{ExposeSecret, SecretString};

use crate::Table;
use crate::rules::checks::Secrets;

/// Stored, because a client says nothing of its token after a restart until it is next used.
pub(crate) const TOKENS: Table<PlatformId, Vec<String>> = Table::new("secret.token");

/// A replaced token may work for a while yet, but a year of them must not pile up.
const REPLACED_TOKENS_KEPT: usize = 4;

pub(crate) struct Vault {
    configured: Arc<Secrets>,
    /// Newest first.
    tokens: BTreeMap<PlatformId, Vec<SecretString>>,
    all: Arc<Secrets>,
}

impl Vault {
    pub(crate) fn new(configured: Vec<SecretString>) -> Self {
        let configured = Arc::new(Secrets::new(configured));
        Self { all: configured.clone(), configured, tokens: BTreeMap::new() }
    }

    pub(crate) fn all(&self) -> Arc<Secrets> {
        self.all.clone()
    }

    /// Without the tokens, which a server may hand out a second time.
    pub(crate) fn configured(&self) -> Arc<Secrets> {
        self.configured.clone()
    }

    pub(crate) fn configure(&mut self, more: Vec<SecretString>) {
        self.all = Arc::new(self.all.with(more.clone()));
        self.configured = Arc::new(self.configured.with(more));
    }

    /// Takes in what `platform` holds now. Returns its tokens to store, if any is new.
    pub(crate) fn learn(
        &mut self,
        platform: &PlatformId,
        mut held: Vec<SecretString>,
    ) -> Option<Vec<String>> {
        if !held.iter().any(|secret| self.all.would_add(secret)) {
            return None;
        }
        held.retain(|secret| self.configured.would_add(secret));
        let mut replaced = self.tokens.remove(platform).unwrap_or_default();
        replaced.retain(|old| held.iter().all(|new| new.expose_secret() != old.expose_secret()));
        held.extend(replaced.into_iter().take(REPLACED_TOKENS_KEPT));

        let stored = held.iter().map(|token| token.expose_secret().to_owned()).collect();
        self.tokens.insert(platform.clone(), held);
        self.all = Arc::new(self.configured.with(self.tokens.values().flatten().cloned()));
        Some(stored)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_latest_tokens_are_kept_and_the_key_is_never_stored() {
        let (platform, key) = (PlatformId::from_static("site"), SecretString::from("the-lasting-key"));
        let mut vault = Vault::new(vec![key.clone()]);
        let held = |number: u32| vec![key.clone(), "short".into(), format!("token-no-{number}").into()];
        let stored = (1..=9).filter_map(|number| vault.learn(&platform, held(number))).last();
        assert_eq!(stored, Some([9, 8, 7, 6, 5].map(|number| format!("token-no-{number}")).to_vec()));
        assert_eq!(vault.learn(&platform, held(9)), None);

        let text = || "the-lasting-key token-no-5 token-no-4".to_owned();
        assert_eq!(vault.all().redact(text()), "[redacted] [redacted] token-no-4");
        assert_eq!(vault.configured().redact(text()), "[redacted] token-no-5 token-no-4");
    }
}
