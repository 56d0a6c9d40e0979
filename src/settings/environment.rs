//! The environment, captured once so that an embedder or a test can supply its own.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::Error;

/// Variables that restrict one front's calls, and that an owner must not inherit from it.
pub(crate) const FRONT_ONLY: [&str; 4] =
    ["MOLTKEEPER_MODE", "MOLTKEEPER_LEAN", "SESSION_TYPE", "MOLTKEEPER_SESSION"];

/// moltkeeper's home, from the user's, unless `MOLTKEEPER_HOME` is set.
pub(super) const DEFAULT_HOME: &str = ".config/moltkeeper";

#[derive(Clone, Default)]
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

    /// Only what says how to behave: no credential, no address and no way to the original's files.
    pub(crate) fn without_accounts(&self) -> Self {
        let harmless = |name: &str| {
            FRONT_ONLY.contains(&name) || name.starts_with("CIRCUIT_") || name == "MOLTKEEPER_TOKEN"
        };
        Self(
            self.0
                .iter()
                .filter(|(name, _)| harmless(name))
                .map(|(name, value)| (name.clone(), value.clone()))
                .collect(),
        )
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

    /// moltkeeper's home.
    pub(crate) fn home(&self) -> Result<PathBuf, Error> {
        // An MCP client's configuration passes `~` on unexpanded.
        let chosen = self.get("MOLTKEEPER_HOME");
        match chosen.map_or(Some(DEFAULT_HOME), |chosen| chosen.strip_prefix("~/")) {
            Some(rest) => self.user_home().map(|home| home.join(rest)),
            None => chosen.map(PathBuf::from),
        }
        .ok_or_else(|| Error::Settings("set MOLTKEEPER_HOME or HOME".into()))
    }
}
