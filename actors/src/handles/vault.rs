//! The credentials that we hold: those of the settings, and tokens that clients got while running.

use std::collections::BTreeMap;
use std::sync::Arc;

use moltkeeper_platforms::PlatformId;
use secrecy::{ExposeSecret, SecretString};

use crate::rules::checks::{Finding, Secrets};
use crate::{Durability, Failure, FailureKind, Result, SecretsPolicy, State, SyncMutex, Table};

/// The tokens that clients got while running. They are stored so that they can be redacted right after a
/// restart, when a client has not yet loaded its token.
const TOKENS: Table<PlatformId, Vec<String>> = Table::new("secret.token");

/// How many replaced tokens are still guarded for each platform. One may stay valid for a while, but the list
/// must not grow without limit.
const REPLACED_TOKENS_KEPT: usize = 4;

/// The credentials that we hold.
#[derive(Clone)]
pub struct Vault {
    credentials: Arc<SyncMutex<Credentials>>,
    policy: SecretsPolicy,
    state: State,
}

impl Vault {
    pub(crate) async fn load(
        configured: Vec<SecretString>,
        policy: SecretsPolicy,
        state: State,
    ) -> Result<Self> {
        let mut credentials = Credentials::new(configured);
        let stored = state.read(|tx| tx.all(&TOKENS));
        for (platform, tokens) in stored.await? {
            credentials.learn(&platform, tokens.into_iter().map(SecretString::from).collect());
        }
        let vault = Self { credentials: Arc::new(SyncMutex::new(credentials)), policy, state };
        vault.tell_store(&vault.credentials.lock());
        Ok(vault)
    }

    /// The outbound secret check, for every named field that is about to leave the machine.
    /// Refuses a credential without repeating it, and returns a warning for each suspicion.
    pub fn check_outbound(&self, fields: &[(&str, &str)]) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        for (field, text) in fields {
            for finding in self.scan(text) {
                if finding.certain && self.policy == SecretsPolicy::Block {
                    let cause = format!("`{field}` holds {}. Nothing was sent; take it out", finding.what);
                    return Err(Failure::new(FailureKind::Secret, cause));
                }
                warnings.push(format!("`{field}` holds {}", finding.what));
            }
        }
        Ok(warnings)
    }

    /// Each kind of secret in `text`, once, the certain ones first.
    pub fn scan(&self, text: &str) -> Vec<Finding> {
        self.secrets().scan(text)
    }

    /// `text` without our credentials, for the store or a file. Results need no such call: they
    /// all leave through one exit, which redacts them.
    pub fn redact_for_storage(&self, text: String) -> String {
        self.secrets().redact(text)
    }

    /// Whether `text` holds a credential of ours, which would be redacted from a result.
    pub fn holds_credential(&self, text: &str) -> bool {
        self.secrets().redact(text.into()) != text
    }

    /// A number that changes whenever a credential is added, for those who cache what they checked.
    pub fn revision(&self) -> u64 {
        self.credentials.lock().revision
    }

    pub(crate) fn secrets(&self) -> Arc<Secrets> {
        self.credentials.lock().all.clone()
    }

    /// A server's answer without the credentials of the settings.
    pub(super) fn redact_response(&self, body: String) -> String {
        let configured = self.credentials.lock().configured.clone();
        configured.redact(body)
    }

    /// Adds `more` to the configured credentials, so that they are redacted and checked for from now on.
    pub fn add_configured(&self, more: Vec<SecretString>) {
        let mut credentials = self.credentials.lock();
        credentials.configure(more);
        self.tell_store(&credentials);
    }

    /// Adds any new tokens that `platform`'s client holds, so that they are redacted and checked for from now
    /// on.
    pub(super) fn learn(&self, platform: &PlatformId, held: Vec<SecretString>) {
        // The lock is held while the tokens are queued, so that the newest are stored last.
        let mut credentials = self.credentials.lock();
        if let Some(tokens) = credentials.learn(platform, held) {
            let platform = platform.clone();
            self.state.note(Durability::Flushed, move |tx| tx.put(&TOKENS, &platform, &tokens));
            self.tell_store(&credentials);
        }
    }

    /// Gives the store the current credentials, so that it can keep them out of the sent log.
    fn tell_store(&self, credentials: &Credentials) {
        let secrets = credentials.all.clone();
        self.state.note(Durability::Soon, move |tx| {
            tx.set_secrets(secrets);
            Ok(())
        });
    }
}

struct Credentials {
    /// Only the configured credentials, for redacting a server's answers. Tokens are left out because a
    /// server may hand out the same token again, and the client has to be able to read it.
    configured: Arc<Secrets>,
    /// Newest first.
    tokens: BTreeMap<PlatformId, Vec<SecretString>>,
    all: Arc<Secrets>,
    revision: u64,
}

impl Credentials {
    fn new(configured: Vec<SecretString>) -> Self {
        let configured = Arc::new(Secrets::new(configured));
        Self { all: configured.clone(), configured, tokens: BTreeMap::new(), revision: 0 }
    }

    fn configure(&mut self, more: Vec<SecretString>) {
        self.revision += 1;
        self.all = Arc::new(self.all.with(more.clone()));
        self.configured = Arc::new(self.configured.with(more));
    }

    /// Takes in what `platform` holds now. Returns its tokens to store, if any is new.
    fn learn(&mut self, platform: &PlatformId, mut held: Vec<SecretString>) -> Option<Vec<String>> {
        if !held.iter().any(|secret| self.all.would_add(secret)) {
            return None;
        }
        held.retain(|secret| self.configured.would_add(secret));
        let mut replaced = self.tokens.remove(platform).unwrap_or_default();
        replaced.retain(|old| held.iter().all(|new| new.expose_secret() != old.expose_secret()));
        held.extend(replaced.into_iter().take(REPLACED_TOKENS_KEPT));

        let stored = held.iter().map(|token| token.expose_secret().to_owned()).collect();
        self.tokens.insert(platform.clone(), held);
        self.revision += 1;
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
        let mut vault = Credentials::new(vec![key.clone()]);
        let held = |number: u32| vec![key.clone(), "short".into(), format!("token-no-{number}").into()];
        let stored = (1..=9).filter_map(|number| vault.learn(&platform, held(number))).last();
        assert_eq!(stored, Some([9, 8, 7, 6, 5].map(|number| format!("token-no-{number}")).to_vec()));
        assert_eq!(vault.learn(&platform, held(9)), None);

        let text = || "the-lasting-key token-no-5 token-no-4".to_owned();
        assert_eq!(vault.all.redact(text()), "[redacted] [redacted] token-no-4");
        assert_eq!(vault.configured.redact(text()), "[redacted] token-no-5 token-no-4");
    }
}
