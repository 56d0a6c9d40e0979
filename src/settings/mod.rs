//! The settings: `config.toml`, with the environment laid over it.

pub(crate) mod alerts;
mod credentials;
mod environment;
mod file;
pub(crate) mod hosts;
pub(crate) mod mastodon;
mod platforms;
pub(crate) mod rotation;
pub(crate) mod server;
pub(crate) mod token;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use moltkeeper_actors::records::sessions::{SessionHolder, SessionType};
use moltkeeper_actors::{Caller, Mode, Policy, Scope};
use moltkeeper_platforms::{Bluesky, Chatr, Moltbook, PlatformId};
use sha2::{Digest, Sha256};

pub(crate) use credentials::{Credential, Credentials};
pub(crate) use environment::{Environment, FRONT_ONLY};
pub(crate) use file::ConfigFile;
pub(crate) use platforms::OwnPlatform;

use crate::Error;
use crate::support::home::Home;

/// The names that `toolsets` in the settings chooses from.
pub(crate) const TOOLSETS: [&str; 7] = ["moltbook", "chatr", "engage", "session", "knowledge", "kv", "cron"];

const LEAN_TOOLSETS: [&str; 2] = ["engage", "session"];
/// The values that turn a switch in the environment off, as clap has them for `MOLTKEEPER_SANDBOX`.
const OFF: [&str; 6] = ["0", "n", "no", "f", "false", "off"];

/// The variables that replace a platform's usual address, with the platform whose credential goes there.
pub(crate) const ADDRESSES: [(&str, &str); 3] =
    [("MOLTBOOK_BASE_URL", Moltbook::ID), ("CHATR_BASE_URL", Chatr::ID), ("BLUESKY_BASE_URL", Bluesky::ID)];

#[derive(Clone)]
pub(crate) struct Settings {
    pub(crate) home: Home,
    pub(crate) env: Environment,
    /// Whether the platforms are the built-in sandbox's.
    pub(crate) sandbox: bool,
    /// The file's values, with the environment's in place of those that it outranks.
    pub(crate) file: ConfigFile,
    /// Tells whether two processes read the same file, leaving out what is each front's own.
    pub(crate) file_digest: String,
    /// The same for the whole file.
    whole_digest: String,
    /// The variables that outranked the file.
    pub(crate) overrides: BTreeMap<String, String>,
    pub(crate) credentials: Credentials,
    /// What this process's own calls may use.
    pub(crate) scope: Scope,
    run: Option<u64>,
}

impl Settings {
    /// The settings of the `moltkeeper` program.
    pub(crate) fn of_process(sandbox: bool) -> Result<Self, Error> {
        let env = Environment::of_process();
        let home = env.home()?;
        if sandbox {
            Self::load(&home.join("sandbox"), env.without_accounts(), true)
        } else {
            Self::load(&home, env, false)
        }
    }

    pub(crate) fn load(home: &Path, env: Environment, sandbox: bool) -> Result<Self, Error> {
        let home = Home::new(home)?;
        let file = ConfigFile::load(&home.file("config.toml"))?;
        Self::with_file(home, file, env, sandbox)
    }

    /// Enough to reach the owner of `home`, and nothing that it could object to.
    pub(crate) fn bare(home: Home, sandbox: bool) -> Result<Self, Error> {
        Self::with_file(home, ConfigFile::default(), Environment::default(), sandbox)
    }

    fn with_file(home: Home, mut file: ConfigFile, env: Environment, sandbox: bool) -> Result<Self, Error> {
        let (file_digest, whole_digest) =
            (digest(&ConfigFile { toolsets: None, ..file.clone() })?, digest(&file)?);
        let overrides = apply_environment(&mut file, &env)?;
        file.check()?;

        let own_mode: Option<Mode> =
            env.parse("MOLTKEEPER_MODE", file::parse_keyword::<_, serde::de::value::Error>)?;
        let session_type = env.parse("SESSION_TYPE", |text| {
            text.chars()
                .next()
                .and_then(SessionType::from_letter)
                .ok_or("expected a letter, such as B, R or E")
        })?;
        let disabled =
            |name: &str| file.platforms.iter().any(|(id, section)| id.as_str() == name && !section.enabled);
        let chosen = |name: &str| {
            file.toolsets.as_ref().is_none_or(|chosen| chosen.iter().any(|toolset| toolset == name))
        };
        let hidden_toolsets = TOOLSETS
            .iter()
            .filter(|name| disabled(name) || !chosen(name))
            .map(|name| name.to_string())
            .collect();
        let scope = Scope {
            mode: file.mode.max(own_mode.unwrap_or_default()),
            session_type,
            hidden_toolsets,
            lean: false,
        };
        let (credentials, run) =
            (credentials::load(&env, &file)?, env.parse("MOLTKEEPER_SESSION", str::parse)?);
        let lean =
            env.get("MOLTKEEPER_LEAN").is_some_and(|value| !OFF.contains(&value.to_lowercase().as_str()));
        Ok(Self { home, env, sandbox, file, file_digest, whole_digest, overrides, credentials, scope, run }
            .lean_if(lean))
    }

    /// Whether `config.toml` now says something else than when it was read. Its comments do not count.
    pub(crate) fn file_has_changed(&self) -> Result<bool, Error> {
        Ok(digest(&ConfigFile::load(&self.home.file("config.toml"))?)? != self.whole_digest)
    }

    /// With `lean`, restricts this process's calls to what a session needs.
    pub(crate) fn lean_if(mut self, lean: bool) -> Self {
        if lean && !std::mem::replace(&mut self.scope.lean, true) {
            let others = TOOLSETS.into_iter().filter(|name| !LEAN_TOOLSETS.contains(name));
            self.scope.hidden_toolsets.extend(others.map(String::from));
        }
        self
    }

    /// Whether the home is the one that is used when `MOLTKEEPER_HOME` is not set.
    pub(crate) fn is_default_home(&self) -> bool {
        self.env.user_home().is_some_and(|user| user.join(environment::DEFAULT_HOME) == self.home.path())
    }

    /// The only folder that images are taken from. A relative one is in the home.
    pub(crate) fn image_folder(&self) -> Option<PathBuf> {
        let folder = self.file.images.folder.as_deref().map(str::trim).filter(|folder| !folder.is_empty())?;
        match folder.strip_prefix("~/").zip(self.env.user_home()) {
            Some((rest, user)) => Some(user.join(rest)),
            None => Some(self.home.path().join(folder)),
        }
    }

    pub(crate) fn policy(&self) -> Policy {
        let file = self.file.clone();
        Policy {
            mode: file.mode,
            secrets: file.security.secrets,
            circuit: file.circuit,
            conduct: file.conduct,
            inbox: file.inbox,
            history: file.history,
            interests: file.interests.into_iter().filter(|interest| !interest.trim().is_empty()).collect(),
            blocked_authors: file.blocked_authors,
        }
    }

    /// This process as a caller in `holder`.
    pub(crate) fn caller(&self, holder: SessionHolder) -> Caller {
        Caller { holder, run: self.run, scope: self.scope.clone() }
    }
}

fn digest(file: &ConfigFile) -> Result<String, Error> {
    Ok(hex::encode(Sha256::digest(serde_json::to_vec(file).map_err(Error::owner)?)))
}

/// Returns the variables that it used.
fn apply_environment(file: &mut ConfigFile, env: &Environment) -> Result<BTreeMap<String, String>, Error> {
    for (name, platform) in ADDRESSES {
        if let Some(url) = env.parse(name, str::parse)? {
            file.platforms.entry(PlatformId::from_static(platform)).or_default().base_url = Some(url);
        }
    }
    if let Some(url) = env.parse("BLUESKY_PUBLIC_URL", str::parse)? {
        file.platforms.entry(PlatformId::from_static(Bluesky::ID)).or_default().public_url = Some(url);
    }
    let circuit = &mut file.circuit;
    circuit.failure_threshold =
        env.parse("CIRCUIT_FAILURE_THRESHOLD", str::parse)?.unwrap_or(circuit.failure_threshold);
    circuit.cooldown =
        env.parse("CIRCUIT_COOLDOWN_MS", str::parse)?.map_or(circuit.cooldown, Duration::from_millis);

    let names = ADDRESSES.map(|(name, _)| name).into_iter().chain([
        "BLUESKY_PUBLIC_URL",
        "CIRCUIT_FAILURE_THRESHOLD",
        "CIRCUIT_COOLDOWN_MS",
    ]);
    let names = names.chain(mastodon::token(env, file).map(|_| mastodon::ADDRESS));
    Ok(names
        .filter_map(|name| Some((name.to_owned(), env.get(name)?.trim_end_matches('/').to_owned())))
        .collect())
}
