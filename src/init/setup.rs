//! What the steps of `init` share: the answers that were given as flags, and the home that they change.

use std::os::unix::fs::MetadataExt;

use super::arguments::{Arguments, Part};
use super::config::Config;
use super::interruption::Interruption;
use super::questions::{Questions, say};
use crate::Error;
use crate::settings::{Environment, Settings, credentials_file};
use crate::support::home::{FileLock, Home};

/// Present once `init` has come to the end of its questions.
const DONE_MARK: &str = "init-done";

pub(super) struct Setup {
    pub(super) arguments: Arguments,
    pub(super) questions: Questions,
    pub(super) config: Config,
    pub(super) interruption: Interruption,
    pub(super) home: Home,
    /// The process's variables.
    pub(super) env: Environment,
    pub(super) is_first_run: bool,
    _lock: FileLock,
}

impl Setup {
    pub(super) fn begin(env: Environment, arguments: Arguments) -> Result<Self, Error> {
        let home = Home::new(&env.home()?)?;
        if home.path().metadata().is_ok_and(|home| home.uid() != rustix::process::geteuid().as_raw()) {
            return Err(Error::Settings(format!(
                "{} belongs to another user, who could not read what this one saves. Run `init` as that user",
                home.path().display()
            )));
        }
        // Loading explains what is wrong with a file, if anything is.
        Settings::of(&env)?;
        let busy = || Error::Settings("another `moltkeeper init` is at work in this home".into());
        Ok(Self {
            _lock: home.try_lock("init.lock")?.ok_or_else(busy)?,
            questions: Questions::new(arguments.no_input),
            config: Config::read(&home)?,
            interruption: Interruption::catch()?,
            is_first_run: !home.file(DONE_MARK).exists(),
            arguments,
            home,
            env,
        })
    }

    /// Whether this run goes through `part`. In a home that is set up, flags confine it to their own parts.
    pub(super) fn covers(&self, part: Part) -> bool {
        self.is_first_run || self.arguments.touch(part) || self.arguments.touch_nothing()
    }

    /// The settings as they are now.
    pub(super) fn settings(&self) -> Result<Settings, Error> {
        Settings::of(&self.env)
    }

    /// Saves `variables` in `credentials.env`.
    pub(super) fn save(&mut self, variables: &[(&str, String)]) -> Result<(), Error> {
        let changes = Vec::from_iter(variables.iter().map(|(name, value)| (*name, Some(value.as_str()))));
        if !changes.is_empty() {
            credentials_file::update(&self.home, &changes)?;
        }
        for (name, value) in variables {
            if self.env.get(name).is_some_and(|own| own != value) {
                say(format!(
                    "  Your shell sets another {name}, which outranks the saved one. Unset it there."
                ));
                self.env.extend([(*name, value.as_str())]);
            }
        }
        Ok(())
    }

    pub(super) fn mark_as_done(&self) -> Result<(), Error> {
        let mark = self.home.file(DONE_MARK);
        std::fs::write(&mark, "").map_err(Error::at(&mark))
    }
}
