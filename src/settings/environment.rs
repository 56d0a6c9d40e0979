//! The environment, captured once so that an embedder or a test can supply its own.

use std::collections::BTreeMap;
use std::path::PathBuf;

use moltkeeper_actors::Mode;
use moltkeeper_actors::records::sessions::{Run, SessionType};
use serde::{Deserialize, Serialize};

use super::agent::Api;
use super::file::parse_keyword;
use crate::Error;

pub(crate) const HOME: &str = "MOLTKEEPER_HOME";
pub(crate) const SANDBOX: &str = "MOLTKEEPER_SANDBOX";
pub(crate) const LEAN: &str = "MOLTKEEPER_LEAN";
pub(crate) const REFUSALS_AS_TEXT: &str = "MOLTKEEPER_REFUSALS_AS_TEXT";
pub(crate) const SESSION: &str = "MOLTKEEPER_SESSION";
/// The value of [`SESSION`] that means whichever run is at work.
pub(crate) const CURRENT_RUN: &str = "current";
pub(super) const MODE: &str = "MOLTKEEPER_MODE";
pub(super) const SESSION_TYPE: &str = "SESSION_TYPE";

/// Variables that apply only to one process's own calls. When that process starts another to own the store,
/// which serves every client, these must not be passed on.
pub(crate) const FRONT_ONLY: [&str; 5] = [MODE, LEAN, REFUSALS_AS_TEXT, SESSION_TYPE, SESSION];
/// The values that turn a switch off.
const OFF: [&str; 6] = ["0", "n", "no", "f", "false", "off"];

/// The path of moltkeeper's home below the user's home folder, unless `MOLTKEEPER_HOME` is set.
pub(super) const DEFAULT_HOME: &str = ".config/moltkeeper";

/// A set of environment variables. It is serialised only to be sent over a private socket, from a
/// `session run` to the processes that descend from it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Environment(BTreeMap<String, String>);

impl Environment {
    pub(crate) fn of_process() -> Self {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        Self(std::env::vars_os().filter_map(text).collect())
    }

    pub(crate) fn extend(
        &mut self,
        variables: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) {
        self.0.extend(variables.into_iter().map(|(name, value)| (name.into(), value.into())));
    }

    /// The variables that are set.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.keys().filter_map(|name| Some((name.as_str(), self.get(name)?)))
    }

    /// The variables whose names are `wanted`.
    pub(super) fn only(&self, wanted: impl Fn(&str) -> bool) -> Self {
        let mut chosen = self.clone();
        chosen.0.retain(|name, _| wanted(name));
        chosen
    }

    /// Only the model's key, the Telegram bot's token and the variables that say how to behave. Platform
    /// credentials and addresses are dropped, and so is `HOME`, which leads to credential files.
    pub(super) fn without_accounts(&self) -> Self {
        self.only(|name| {
            FRONT_ONLY.contains(&name)
                || name.starts_with("CIRCUIT_")
                || [SANDBOX, "MOLTKEEPER_TOKEN", super::telegram::TOKEN].contains(&name)
                || Api::ALL.map(Api::key_variable).contains(&name)
        })
    }

    pub(crate) fn is_on(&self, switch: &str) -> bool {
        self.get(switch).is_some_and(|value| !OFF.contains(&value.to_lowercase().as_str()))
    }

    pub(super) fn switches_that_are_on(&self) -> impl Iterator<Item = &'static str> {
        [SANDBOX, LEAN, REFUSALS_AS_TEXT].into_iter().filter(|switch| self.is_on(switch))
    }

    pub(super) fn mode(&self) -> Result<Mode, Error> {
        Ok(self.parse(MODE, parse_keyword::<_, serde::de::value::Error>)?.unwrap_or_default())
    }

    pub(super) fn session_type(&self) -> Result<Option<SessionType>, Error> {
        self.parse(SESSION_TYPE, |text| {
            let kind = text.chars().next().and_then(SessionType::from_letter);
            kind.ok_or("expected a letter, such as B, R or E")
        })
    }

    /// The run that this process's calls belong to.
    pub(crate) fn run(&self) -> Result<Option<Run>, Error> {
        self.parse(SESSION, |text| match text {
            CURRENT_RUN => Ok(Run::Current),
            number => number.parse().map(Run::Numbered),
        })
    }

    /// A variable's value. A blank one counts as unset, as MCP clients pass those for empty fields.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        Some(self.0.get(name)?.trim()).filter(|value| !value.is_empty())
    }

    /// A variable's value as `parse` reads it, or an error that names the variable.
    pub(crate) fn parse<T, E: std::fmt::Display>(
        &self,
        name: &str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<Option<T>, Error> {
        self.get(name).map(parse).transpose().map_err(|problem| Error::Settings(format!("{name}: {problem}")))
    }

    /// The user's own home folder.
    pub(crate) fn user_home(&self) -> Option<PathBuf> {
        self.get("HOME").map(PathBuf::from)
    }

    /// The home in use. The sandbox has one of its own, inside the main one.
    pub(crate) fn home(&self) -> Result<PathBuf, Error> {
        self.main_home().map(|home| if self.is_on(SANDBOX) { home.join("sandbox") } else { home })
    }

    fn main_home(&self) -> Result<PathBuf, Error> {
        // An MCP client's configuration passes `~` on unexpanded.
        let chosen = self.get(HOME);
        match chosen.map_or(Some(DEFAULT_HOME), |chosen| chosen.strip_prefix("~/")) {
            Some(rest) => self.user_home().map(|home| home.join(rest)),
            None => chosen.map(PathBuf::from),
        }
        .ok_or_else(|| Error::Settings("set MOLTKEEPER_HOME or HOME".into()))
    }
}
