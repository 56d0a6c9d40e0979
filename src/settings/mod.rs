//! The settings: `config.toml`, with `credentials.env` and then the environment laid over it.

pub(crate) mod agent;
pub(crate) mod alerts;
mod approval;
pub(crate) mod budget;
pub(crate) mod conduct;
mod credentials;
pub(crate) mod credentials_file;
pub(crate) mod environment;
mod file;
pub(crate) mod hosts;
pub(crate) mod mastodon;
mod platforms;
#[cfg(test)]
mod reference;
mod restraints;
pub(crate) mod rotation;
pub(crate) mod run;
pub(crate) mod server;
mod specs;
pub(crate) mod telegram;
pub(crate) mod token;
mod toml_text;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use moltkeeper_actors::records::sessions::{Run, SessionHolder};
use moltkeeper_actors::{Caller, Policy, Scope};
use moltkeeper_platforms::{Bluesky, Chatr, Moltbook, PlatformId, Zone};
use sha2::{Digest, Sha256};

use self::agent::AgentSettings;
use crate::Error;
use crate::support::home::Home;
pub(crate) use credentials::{Credential, Credentials};
pub(crate) use environment::{Environment, FRONT_ONLY};
pub(crate) use file::ConfigFile;
pub(crate) use platforms::OwnPlatform;
pub(crate) use restraints::ModeInDoubt;

/// The names that `toolsets` in the settings chooses from.
pub(crate) const TOOLSETS: [&str; 7] = ["moltbook", "chatr", "engage", "session", "knowledge", "kv", "cron"];

pub(crate) const CONFIG: &str = "config.toml";
const LEAN_TOOLSETS: [&str; 2] = ["engage", "session"];

/// The variables that replace a platform's usual address, with the platform whose credential goes there.
pub(crate) const ADDRESSES: [(&str, &str); 3] =
    [("MOLTBOOK_BASE_URL", Moltbook::ID), ("CHATR_BASE_URL", Chatr::ID), ("BLUESKY_BASE_URL", Bluesky::ID)];

#[derive(Clone)]
pub(crate) struct Settings {
    pub(crate) home: Home,
    /// The `given` variables, and the `saved` ones that they do not set.
    pub(crate) env: Environment,
    /// The variables of the process, or of the embedding program.
    given: Environment,
    /// The variables of `credentials.env`.
    saved: Environment,
    /// Whether the platforms are the built-in sandbox's.
    pub(crate) sandbox: bool,
    /// The file's values, with the environment's in place of those that it outranks.
    pub(crate) file: ConfigFile,
    /// A digest of the file's settings, which tells whether two processes read the same file. It leaves out
    /// `toolsets`, which may differ between processes.
    pub(crate) file_digest: String,
    /// A digest of all the file's settings, which tells whether the file has changed.
    whole_digest: String,
    /// Whether the file sets nothing, or is not there.
    file_is_empty: bool,
    /// The variables that outranked the file.
    pub(crate) overrides: BTreeMap<String, String>,
    pub(crate) credentials: Credentials,
    /// What this process's own calls may use.
    pub(crate) scope: Scope,
    run: Option<Run>,
}

impl Settings {
    /// The settings of a program whose environment is `env`.
    pub(crate) fn of(env: &Environment) -> Result<Self, Error> {
        let sandbox = env.is_on(environment::SANDBOX);
        Self::load(&env.home()?, if sandbox { env.without_accounts() } else { env.clone() }, sandbox)
    }

    pub(crate) fn load(home: &Path, env: Environment, sandbox: bool) -> Result<Self, Error> {
        let home = Home::new(home)?;
        let file = read_file(&home, sandbox)?;
        let saved = credentials_file::load(&home, &env, sandbox)?;
        Self::with_files(home, file, saved, env, sandbox)
    }

    /// Default settings for `home`, without its files or the environment. They are enough to reach the process
    /// that owns the home, and hold nothing that could conflict with its settings.
    pub(crate) fn bare(home: Home, sandbox: bool) -> Result<Self, Error> {
        Self::with_files(home, ConfigFile::default(), Environment::default(), Environment::default(), sandbox)
    }

    fn with_files(
        home: Home,
        mut file: ConfigFile,
        saved: Environment,
        given: Environment,
        sandbox: bool,
    ) -> Result<Self, Error> {
        let mut env = saved.clone();
        env.extend(given.iter());
        let file_digest = digest(&ConfigFile { toolsets: None, ..file.clone() })?;
        let whole_digest = digest(&file)?;
        let file_is_empty = whole_digest == digest(&ConfigFile::default())?;
        let overrides = apply_environment(&mut file, &env)?;
        file.check()?;

        let disabled =
            |name: &str| file.platforms.iter().any(|(id, section)| id.as_str() == name && !section.enabled);
        let chosen = |name: &str| {
            file.toolsets.as_ref().is_none_or(|chosen| chosen.iter().any(|toolset| toolset == name))
        };
        let is_hidden = |name: &&str| disabled(name) || !chosen(name);
        let hidden_toolsets = TOOLSETS.into_iter().filter(is_hidden).map(String::from).collect();
        let scope = Scope {
            mode: file.mode().max(env.mode()?),
            session_type: env.session_type()?,
            hidden_toolsets,
            ..Scope::default()
        };
        let scope = if env.is_on(environment::LEAN) { lean(scope) } else { scope };
        let (credentials, run) = (credentials::load(&env, &file)?, env.run()?);
        Ok(Self {
            home,
            env,
            given,
            saved,
            sandbox,
            file,
            file_digest,
            whole_digest,
            file_is_empty,
            overrides,
            credentials,
            scope,
            run,
        })
    }

    /// Whether `config.toml` now says something else than when it was read. Its comments do not count.
    pub(crate) fn file_has_changed(&self) -> Result<bool, Error> {
        Ok(digest(&read_file(&self.home, self.sandbox)?)? != self.whole_digest)
    }

    /// What `MOLTKEEPER_HOME` has to be for another process to find our home.
    pub(crate) fn main_home(&self) -> &Path {
        self.home.path().parent().filter(|_| self.sandbox).unwrap_or(self.home.path())
    }

    /// The variables that give a moltkeeper that we start the same settings, whatever it inherits. It reads
    /// `credentials.env` for itself.
    pub(crate) fn variables(&self) -> Environment {
        let mut env = self.given.clone();
        env.extend([(environment::HOME, self.main_home().to_string_lossy())]);
        env.extend(self.sandbox.then_some((environment::SANDBOX, "1")));
        env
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

    pub(crate) fn zone(&self) -> &Zone {
        self.file.timezone.as_ref().unwrap_or(Zone::utc())
    }

    pub(crate) fn policy(&self) -> Policy {
        let file = &self.file;
        Policy {
            mode: file.mode(),
            secrets: file.security.secrets,
            circuit: file.circuit.clone(),
            writes: file.conduct.write_rules(),
            calls: file.budget.call_limits(),
        }
    }

    /// The `[agent]` settings, or why there are none.
    pub(crate) fn agent(&self) -> Result<&AgentSettings, Error> {
        if let Some(agent) = &self.file.agent {
            return Ok(agent);
        }
        let path = self.main_home().join(CONFIG);
        // A sandbox starts without the main home's file if that is broken, which may be the cause.
        ConfigFile::load(&path)?;
        let path = path.display();
        Err(Error::Settings(format!(
            "give a command to run, or set up the built-in agent under [agent] in {path}"
        )))
    }

    /// The key of the built-in agent's model.
    pub(crate) fn model_key(&self) -> Option<Credential> {
        Credential::new(self.env.get(self.file.agent.as_ref()?.api.key_variable())?, None)
    }

    /// What the agent cares about, by which feeds are ranked.
    pub(crate) fn interests(&self) -> Vec<String> {
        self.file.interests.iter().filter(|interest| !interest.trim().is_empty()).cloned().collect()
    }

    /// Describes this process to the engine as a caller whose session is held by `holder`.
    pub(crate) fn caller(&self, holder: SessionHolder) -> Caller {
        Caller { holder, run: self.run, scope: self.scope.clone() }
    }
}

/// `scope` with only the tools that a session needs.
pub(crate) fn lean(mut scope: Scope) -> Scope {
    let is_hidden =
        |name: &&str| !LEAN_TOOLSETS.contains(name) || scope.hidden_toolsets.iter().any(|one| one == name);
    scope.hidden_toolsets = TOOLSETS.into_iter().filter(is_hidden).map(String::from).collect();
    Scope { lean: true, ..scope }
}

/// The home's `config.toml`. A sandbox takes the main home's `timezone` and `[agent]` unless it has its own. That
/// agent keeps its limit on tokens, since those are paid for.
fn read_file(home: &Home, sandbox: bool) -> Result<ConfigFile, Error> {
    let mut file = ConfigFile::load(&home.file(CONFIG))?;
    let main = home.path().parent().filter(|_| sandbox);
    let Some(Ok(main)) = main.map(|main| ConfigFile::load(&main.join(CONFIG))) else { return Ok(file) };
    file.timezone = file.timezone.or(main.timezone);
    if file.agent.is_none() && main.agent.is_some() {
        file.agent = main.agent;
        file.budget.tokens_per_day = file.budget.tokens_per_day.min(main.budget.tokens_per_day);
    }
    Ok(file)
}

fn digest(file: &ConfigFile) -> Result<String, Error> {
    Ok(hex::encode(Sha256::digest(serde_json::to_vec(file).map_err(Error::owner)?)))
}

/// Overrides values in `file` with those from the environment. Returns the variables that it used.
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

    let others = ["BLUESKY_PUBLIC_URL", "CIRCUIT_FAILURE_THRESHOLD", "CIRCUIT_COOLDOWN_MS"];
    let names = ADDRESSES.map(|(name, _)| name).into_iter().chain(others);
    let names = names.chain(mastodon::token(env, file).map(|_| mastodon::ADDRESS));
    let with_value = |name: &str| Some((name.to_owned(), env.get(name)?.trim_end_matches('/').to_owned()));
    Ok(names.filter_map(with_value).collect())
}
