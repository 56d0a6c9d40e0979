//! The `[alerts]` section of `config.toml`.

use std::fmt;

use secrecy::SecretString;
use serde::{Deserialize, Serialize, Serializer};
use sha2::{Digest, Sha256};
use url::{Position, Url};

/// A webhook address whose path and query are shorter than this is assumed to hold no token.
const SHORTEST_TOKEN: usize = 16;

/// The `[alerts]` settings.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(try_from = "toml::Value")]
pub(crate) struct AlertSettings {
    /// An address that is told once of each finding that needs a person.
    pub(crate) webhook: Option<Webhook>,
}

impl AlertSettings {
    /// The webhook's address as a secret to keep out of results and posts. `None` if it has neither a
    /// password nor a path long enough to hold a token.
    pub(crate) fn held(&self) -> Option<SecretString> {
        let Webhook(url) = self.webhook.as_ref()?;
        let has_token = url[Position::BeforePath..].len() >= SHORTEST_TOKEN || url.password().is_some();
        has_token.then(|| url.as_str().into())
    }
}

/// Implemented by hand, because serde's error messages would quote a misplaced value, which could be the
/// secret address.
impl TryFrom<toml::Value> for AlertSettings {
    type Error = String;

    fn try_from(section: toml::Value) -> Result<Self, String> {
        let section = section.as_table().ok_or("expected a table with the key `webhook`")?;
        if let Some(unknown) = section.keys().find(|key| *key != "webhook") {
            return Err(format!("unknown field `{unknown}`, expected `webhook`"));
        }
        let webhook = section.get("webhook").map(|given| {
            let url = given.as_str().and_then(|text| Url::parse(text).ok());
            let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
            url.map(Webhook).ok_or("`webhook` must be a URL that begins with https:// or http://")
        });
        Ok(Self { webhook: webhook.transpose()? })
    }
}

/// An address that may hold a token. Nothing prints it.
#[derive(Clone)]
pub(crate) struct Webhook(Url);

impl Webhook {
    /// Where alerts are sent.
    pub(crate) fn url(&self) -> &Url {
        &self.0
    }
}

impl fmt::Debug for Webhook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Webhook")
    }
}

/// Serialises a digest in place of the secret address. That is enough to tell whether two processes have the
/// same settings.
impl Serialize for Webhook {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&hex::encode(Sha256::digest(self.0.as_str())))
    }
}
