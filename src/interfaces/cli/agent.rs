//! `moltkeeper session run` without a command: has the owner run the built-in agent, and waits for it.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use tokio_util::sync::CancellationToken;

use super::owner::Signals;
use super::session::killed_by;
use crate::Error;
use crate::commands::Command;
use crate::owner::Front;
use crate::sessions::command::{RunArguments, SessionCommand};
use crate::settings::Settings;
use crate::support::progress::Step;

pub(super) async fn run(settings: Settings, arguments: RunArguments) -> Result<ExitCode, Error> {
    settings.agent()?;
    let (mut signals, cancel) = (Signals::catch()?, CancellationToken::new());
    let command = Command::Session { command: SessionCommand::Run(arguments), json: false };
    let front = Front::for_command(settings, &command);
    let mut running = std::pin::pin!(front.operate_until(&cancel, command, show_call));
    let (reply, signal) = tokio::select! {
        reply = &mut running => (reply?, None),
        signal = signals.received() => {
            cancel.cancel();
            (running.await?, Some(killed_by(signal.as_raw())))
        }
    };
    let printed = super::print(&reply);
    let code = reply.data["exit_code"].as_u64().and_then(|code| u8::try_from(code).ok());
    Ok(signal.or(code).map_or(printed, ExitCode::from))
}

/// Shows someone who is watching that the agent is at work.
fn show_call(Step { what, .. }: Step) {
    if io::stderr().is_terminal() {
        drop(writeln!(io::stderr(), "… {what}"));
    }
}
