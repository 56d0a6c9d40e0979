//! Whether the built-in Mastodon client is on, and at what address.

use moltkeeper_platforms::{BaseUrl, Mastodon, PlatformId};

use super::{ConfigFile, Environment, Settings};
use crate::Error;

pub(crate) const ADDRESS: &str = "MASTODON_BASE_URL";
pub(crate) const TOKEN: &str = "MASTODON_ACCESS_TOKEN";

fn id() -> PlatformId {
    PlatformId::from_static(Mastodon::ID)
}

/// Whether `mastodon` in the settings means the built-in client, and is enabled. A declared platform with its
/// own `api` table may have that name too.
fn is_built_in(file: &ConfigFile) -> bool {
    file.platforms.get(&id()).is_none_or(|section| section.api.is_none() && section.enabled)
}

fn has_address(env: &Environment, file: &ConfigFile) -> bool {
    env.get(ADDRESS).is_some() || file.platforms.get(&id()).is_some_and(|section| section.base_url.is_some())
}

/// The token, if the built-in client is on.
pub(super) fn token<'a>(env: &'a Environment, file: &ConfigFile) -> Option<&'a str> {
    env.get(TOKEN).filter(|_| is_built_in(file) && has_address(env, file))
}

impl Settings {
    /// The server's address. Call this only for the built-in client, because an embedder's own client may use
    /// the variable in a form that does not parse here.
    pub(super) fn mastodon_address(&self) -> Result<Option<BaseUrl>, Error> {
        // Accept a bare host name, since that is how people know their server.
        let parse = |given: &str| {
            if given.contains("://") { given.parse() } else { format!("https://{given}").parse() }
        };
        Ok(self.env.parse(ADDRESS, parse)?.or(self.section(&id()).base_url))
    }

    /// The variable that Mastodon lacks, if it has just one of its address and its token.
    pub(crate) fn mastodon_lacks(&self) -> Option<&'static str> {
        match (has_address(&self.env, &self.file), self.env.get(TOKEN)) {
            _ if !is_built_in(&self.file) => None,
            (true, None) => Some(TOKEN),
            (false, Some(_)) => Some(ADDRESS),
            _ => None,
        }
    }
}
