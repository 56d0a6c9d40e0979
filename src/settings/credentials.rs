//! Each platform's credential, from the environment or from the files of the original moltbook-mcp server.

use std::collections::BTreeMap;

use moltkeeper_platforms::{Bluesky, Chatr, Mastodon, Moltbook, PlatformId};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};

use super::credentials_file::MOLTBOOK_KEY;
use super::{ConfigFile, Environment, mastodon};
use crate::Error;
use crate::support::text_file;

const MAX_FILE_BYTES: u64 = 64 * 1024;

pub(crate) type Credentials = BTreeMap<PlatformId, Credential>;

/// A platform's key, or the model's. It is serialised only to be sent over the private socket to the process that owns the
/// store.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Credential {
    #[serde(serialize_with = "exposed")]
    pub(crate) key: SecretString,
    /// Bluesky's identifier, or Chatr's agent id.
    pub(crate) login: Option<String>,
}

fn exposed<S: Serializer>(key: &SecretString, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(key.expose_secret())
}

impl Credential {
    pub(super) fn new(key: &str, login: Option<&str>) -> Option<Self> {
        let login = login.map(|login| login.trim().trim_start_matches('@').to_owned());
        (!key.trim().is_empty()).then(|| Self { key: key.trim().into(), login })
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        let logins = self.login.as_ref().zip(other.login.as_ref());
        let logins_agree = logins.is_none_or(|(one, other)| one.eq_ignore_ascii_case(other));
        logins_agree && self.key.expose_secret() == other.key.expose_secret()
    }
}

#[derive(Deserialize)]
struct MoltbookFile {
    api_key: String,
}

#[derive(Deserialize)]
struct ChatrFile {
    id: Option<String>,
    #[serde(rename = "apiKey")]
    api_key: String,
}

#[derive(Deserialize)]
struct BlueskyFile {
    identifier: String,
    password: String,
}

pub(super) fn load(env: &Environment, file: &ConfigFile) -> Result<Credentials, Error> {
    let mut found = Credentials::new();
    let built_in = [Moltbook::ID, Chatr::ID, Bluesky::ID, Mastodon::ID].map(PlatformId::from_static);
    for id in built_in.iter().chain(file.platforms.keys()) {
        let section = file.platforms.get(id);
        if section.is_some_and(|section| !section.enabled) {
            continue;
        }
        let credential = match id.as_str() {
            Moltbook::ID => moltbook(env)?,
            Chatr::ID => chatr(env)?,
            Bluesky::ID => bluesky(env)?,
            Mastodon::ID if let Some(token) = mastodon::token(env, file) => Credential::new(token, None),
            _ => {
                section.and_then(|section| Credential::new(env.get(section.api.as_ref()?.key_env()?)?, None))
            }
        };
        found.extend(credential.map(|credential| (id.clone(), credential)));
    }
    Ok(found)
}

fn moltbook(env: &Environment) -> Result<Option<Credential>, Error> {
    if let Some(key) = env.get(MOLTBOOK_KEY) {
        return Ok(Credential::new(key, None));
    }
    let file: Option<MoltbookFile> = original_file(env, ".config/moltbook/credentials.json", "api_key")?;
    Ok(file.and_then(|file| Credential::new(&file.api_key, None)))
}

fn chatr(env: &Environment) -> Result<Option<Credential>, Error> {
    if let Some(key) = env.get("CHATR_API_KEY") {
        return Ok(Credential::new(key, None));
    }
    let file: Option<ChatrFile> = original_file(env, "moltbook-mcp/chatr-credentials.json", "apiKey")?;
    Ok(file.and_then(|file| Credential::new(&file.api_key, file.id.as_deref())))
}

fn bluesky(env: &Environment) -> Result<Option<Credential>, Error> {
    match (env.get("BLUESKY_IDENTIFIER"), env.get("BLUESKY_PASSWORD")) {
        (Some(identifier), Some(password)) => Ok(Credential::new(password, Some(identifier))),
        (None, None) => {
            let file: Option<BlueskyFile> =
                original_file(env, ".config/moltbook/bluesky.json", "identifier and password")?;
            Ok(file.and_then(|file| Credential::new(&file.password, Some(&file.identifier))))
        }
        // Only one of the two variables is set. That counts as no login: the other half must not come from
        // the file, which may be another account's.
        _ => Ok(None),
    }
}

fn original_file<T: DeserializeOwned>(
    env: &Environment,
    name: &str,
    fields: &str,
) -> Result<Option<T>, Error> {
    let Some(path) = env.user_home().map(|home| home.join(name)) else { return Ok(None) };
    let Some(text) = text_file::read(&path, MAX_FILE_BYTES)? else { return Ok(None) };
    // Give only the line number, because serde's message could quote the key.
    serde_json::from_str(&text).map(Some).map_err(|error| {
        let (path, line) = (path.display(), error.line());
        Error::Settings(format!("{path}, line {line}: expected a JSON object with {fields} as text"))
    })
}
