//! `moltkeeper init`: asks a few questions and leaves a working home.
//!
//! Each answer is saved as soon as it is given, so an interrupted run loses nothing, and each question offers
//! the present value, so a second run changes only what is answered differently.
//!
//! This file has the order of the steps. `arguments` has the flags, `questions` the terminal, and `setup` and
//! `config` the files that are changed. `accounts`, `registration`, `agent`, `telegram` and `service` are the steps.

mod accounts;
mod agent;
mod arguments;
mod config;
mod interruption;
mod login;
mod questions;
mod registration;
mod service;
mod setup;
mod telegram;
mod unit;

use std::process::Stdio;

use self::arguments::Part;
pub(crate) use self::arguments::{Arguments, EXAMPLES};
use self::questions::say;
use self::setup::Setup;
use crate::Error;
use crate::commands::Command;
use crate::owner::{self, Front};
use crate::settings::Environment;
use crate::status::claim;

/// Sets up the home, and returns whether all that was tried works. An account may still wait to be claimed.
pub(crate) async fn run(env: Environment, arguments: Arguments) -> Result<bool, Error> {
    let mut setup = Setup::begin(env, arguments)?;
    let before = setup.settings()?;
    let (home, was_in_use) = (&before.home, owner::is_running(&before.home)?);
    say(format!("Setting up {}.", home.path().display()));
    if setup.questions.is_attended() {
        say("Enter takes the answer in brackets. Each answer is saved at once, and Ctrl-C stops.");
    }
    // This comes first, so that an interrupted run cannot leave an account whose writes all go freely.
    agent::hold_risky_writes(&mut setup)?;

    let set_bot_label = setup.covers(Part::Accounts) && !before.sandbox && accounts::ask(&mut setup).await?;
    agent::ask(&mut setup)?;
    if setup.covers(Part::Telegram) {
        telegram::ask(&mut setup).await?;
    }
    let checks = [Part::Accounts, Part::Model, Part::Telegram].into_iter().any(|part| setup.covers(part));
    setup.mark_as_done()?;

    // A daemon refuses `doctor` while its settings are not those of the files, so then the check has to wait
    // for a restart.
    let has_changed = before.file_has_changed()? || before.saved_have_changed()?;
    let is_stale = has_changed && owner::daemon_is_running(home)?;
    let (mut works, mut awaits_claim) = (true, false);
    if checks && !is_stale {
        (works, awaits_claim) = doctor(&setup, set_bot_label).await?;
    }
    works &= offer_trial(&setup, works).await?;
    let is_started = !before.sandbox && service::offer(&setup, works, is_stale).await?;
    if checks && is_stale && is_started {
        let (passed, awaits) = doctor(&setup, set_bot_label).await?;
        (works, awaits_claim) = (works && passed, awaits);
    }

    say("");
    if let Some(claim) = setup.settings()?.moltbook_claim().filter(|_| awaits_claim) {
        say(format!("Moltbook takes no write until you claim the account. {}.", claim::steps(&claim)));
    }
    let label = if set_bot_label { " --set-bot-label" } else { "" };
    say(match (is_started, is_stale) {
        _ if !works => {
            "Your answers are saved, but something above failed. `moltkeeper init` asks again.".into()
        }
        (true, _) => "moltkeeper is running. `moltkeeper status` says how it is doing.".into(),
        (_, true) => format!(
            "Saved. The running `moltkeeper serve` still has the old settings: restart it, and then run \
             `moltkeeper doctor{label}`."
        ),
        _ if owner::daemon_is_running(home)? => {
            "Done. The running `moltkeeper serve` needs no restart.".into()
        }
        _ if was_in_use && has_changed => "Saved. Restart any program that is using moltkeeper now.".into(),
        _ => format!("Done. `moltkeeper{} serve` runs it.", if before.sandbox { " --sandbox" } else { "" }),
    });
    Ok(works)
}

/// Runs `doctor`. Returns whether it found nothing but an account to claim, and whether it found one.
async fn doctor(setup: &Setup, set_bot_label: bool) -> Result<(bool, bool), Error> {
    say("\nChecking the home, as `moltkeeper doctor` does:");
    let command = Command::Doctor { set_bot_label, model_key: None };
    match Front::for_command(setup.settings()?, &command).operate(command, drop).await {
        Ok(reply) => {
            say(&reply.text);
            let awaits_claim = reply.data["only_awaits_claim"] == true;
            Ok((!reply.is_error || awaits_claim, awaits_claim))
        }
        Err(error) => {
            say(format!("It could not be checked: {error}."));
            Ok((false, false))
        }
    }
}

/// Offers a session of the built-in agent in the sandbox. Returns `false` if one was held and failed.
async fn offer_trial(setup: &Setup, works: bool) -> Result<bool, Error> {
    let (settings, asked) = (setup.settings()?, setup.arguments.trial);
    let question = "\nWatch a trial session in the sandbox? Nothing is published, but the model is billed";
    let is_offered = asked.is_some() || (setup.covers(Part::Trial) && settings.file.agent.is_some());
    if !is_offered || !setup.questions.offer(question, asked, works)? {
        return Ok(true);
    }
    let program = std::env::current_exe().map_err(Error::owner)?;
    let mut trial = tokio::process::Command::new(&program);
    trial.args(["--sandbox", "session", "run"]).envs(settings.variables().iter()).stdin(Stdio::null());
    Ok(trial.status().await.map_err(Error::at(&program))?.success())
}
