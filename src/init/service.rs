//! Installing, starting and restarting the systemd unit.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;
use tokio::time::{sleep, timeout};

use super::arguments::Part;
use super::questions::say;
use super::setup::Setup;
use super::unit::Unit;
use crate::{Error, owner};

const NAME: &str = "moltkeeper.service";
/// Longer than the unit may take to stop.
const COMMAND_TIME: Duration = Duration::from_secs(120);
const START_TIME: Duration = Duration::from_secs(5);

/// Offers to install the unit, or to restart it if its daemon `is_stale`. Returns whether it was started.
/// The offer is recommended only if the home `works`.
pub(super) async fn offer(setup: &Setup, works: bool, is_stale: bool) -> Result<bool, Error> {
    let (asked, is_running) = (setup.arguments.service, owner::daemon_is_running(&setup.home)?);
    let is_worth_asking = if is_running { is_stale } else { setup.covers(Part::Service) };
    if !asked.unwrap_or(is_worth_asking && setup.questions.is_attended()) {
        return Ok(false);
    }
    let service = match Service::prepare(setup, is_running).await {
        Ok(service) => service,
        Err(obstacle) if asked.is_none() => {
            say(format!("\nNo systemd unit is offered: {obstacle}."));
            return Ok(false);
        }
        Err(obstacle) => return Err(obstacle),
    };
    let question = match is_running {
        true => "\nRestart moltkeeper's unit, so that it uses the new settings?".into(),
        false => format!("\nInstall {} and start it, now and at each boot?", service.path.display()),
    };
    if !setup.questions.offer(&question, asked, works)? {
        return Ok(false);
    }
    service.start(setup).await.map(|()| true)
}

struct Service {
    /// Root's unit belongs to the system, and anyone else's to their own systemd.
    is_roots: bool,
    path: PathBuf,
    program: PathBuf,
    unit: Unit,
}

impl Service {
    /// Finds the unit's place and text, or what stands in its way. Changes nothing.
    async fn prepare(setup: &Setup, is_running: bool) -> Result<Self, Error> {
        let (env, is_roots) = (&setup.env, rustix::process::geteuid().is_root());
        let usual = match env.get("XDG_CONFIG_HOME") {
            _ if is_roots => Some("/etc/systemd/system".into()),
            Some(settings_folder) => Some(PathBuf::from(settings_folder).join("systemd/user")),
            None => env.user_home().map(|home| home.join(".config/systemd/user")),
        };
        let folder = setup.arguments.unit_folder.clone().or(usual);
        let path =
            folder.ok_or_else(|| Error::Settings("set HOME, or give --unit-folder".into()))?.join(NAME);
        let program = std::env::current_exe().map_err(Error::owner)?;
        let unit = Unit::new(&program, setup.home.path(), is_roots)?;

        let obstacle = match fs::read_to_string(&path) {
            Ok(installed) if unit.may_replace(&installed) => None,
            _ if path.symlink_metadata().is_ok() => Some(format!(
                "{} was not written by `init` for this home, so it is left alone",
                path.display()
            )),
            _ => is_running.then(|| "something else runs `moltkeeper serve` in this home".into()),
        };
        if let Some(obstacle) = obstacle {
            return Err(Error::Settings(obstacle));
        }
        // A container often has `systemctl` without a systemd to answer it.
        run("systemctl", &["show", "--property=Version"]).await?;
        Ok(Self { is_roots, path, program, unit })
    }

    async fn start(&self, setup: &Setup) -> Result<(), Error> {
        if !self.is_roots {
            outlive_the_login().await?;
        }
        let written = self.path.parent().map_or(Ok(()), fs::create_dir_all);
        written.and_then(|()| fs::write(&self.path, &self.unit.text)).map_err(Error::at(&self.path))?;
        for words in [&["daemon-reload"][..], &["enable", NAME], &["restart", NAME]] {
            self.systemctl(words).await?;
        }

        // systemd counts the unit as started before moltkeeper has read its settings or taken its port.
        let owns_the_home = async {
            while owner::daemon_is_running(&setup.home).is_ok_and(|is_running| !is_running) {
                sleep(Duration::from_millis(100)).await;
            }
        };
        let log = format!("`journalctl{} -u moltkeeper`", if self.is_roots { "" } else { " --user" });
        if timeout(START_TIME, owns_the_home).await.is_err()
            && self.systemctl(&["is-active", NAME]).await.is_err()
        {
            let cause = format!("the unit is installed, but does not stay up; {log} says why");
            return Err(Error::Settings(cause));
        }
        let program = self.program.display();
        say(format!("  Started. It runs {program}, so leave that file there. {log} has its log."));
        Ok(())
    }

    async fn systemctl(&self, words: &[&str]) -> Result<(), Error> {
        run("systemctl", &[if self.is_roots { &[][..] } else { &["--user"] }, words].concat()).await?;
        Ok(())
    }
}

/// Keeps the user's systemd, and the agent with it, running after logout, and has it start at boot.
async fn outlive_the_login() -> Result<(), Error> {
    let user = rustix::process::geteuid().as_raw().to_string();
    // Without polkit only root may turn this on, and the user is refused even once it is on.
    let setting = run("loginctl", &["show-user", &user, "--property=Linger", "--value"]).await;
    if !setting.is_ok_and(|setting| setting.trim() == "yes") {
        run("loginctl", &["enable-linger", &user]).await.map_err(|error| {
            Error::Settings(format!(
                "{error}. The agent would stop when you log out, so run `sudo loginctl enable-linger {user}`, \
                 and then `moltkeeper init --service`"
            ))
        })?;
    }
    Ok(())
}

/// Runs one of systemd's programs, which is not allowed to ask for anything, and returns its output.
async fn run(program: &str, words: &[&str]) -> Result<String, Error> {
    let mut command = Command::new(program);
    command.arg("--no-ask-password").args(words).stdin(Stdio::null()).kill_on_drop(true);
    if std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // A shell from `su` lacks this, and `systemctl --user` needs it.
        command.env("XDG_RUNTIME_DIR", format!("/run/user/{}", rustix::process::geteuid().as_raw()));
    }
    let cause = match timeout(COMMAND_TIME, command.output()).await {
        Ok(Ok(output)) if output.status.success() => {
            return Ok(String::from_utf8_lossy(&output.stdout).into());
        }
        Ok(Ok(output)) => {
            let complaint = String::from_utf8_lossy(&output.stderr);
            let first_line = complaint.lines().next();
            first_line.map_or(output.status.to_string(), |line| line.trim_end_matches('.').into())
        }
        Ok(Err(error)) => error.to_string(),
        Err(_) => "it did not end".into(),
    };
    Err(Error::Settings(format!("`{program} {}` failed: {cause}", words.join(" "))))
}
