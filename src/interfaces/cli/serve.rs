//! `moltkeeper serve`: the owner in the foreground, with its HTTP server.

use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::time::Duration;

use moltkeeper_actors::tasks;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::example_sessions;
use super::owner::{Signals, until_stopped};
use crate::interfaces::{http, telegram};
use crate::settings::Settings;
use crate::settings::token::Token;
use crate::{Error, agent, owner};

/// How long the last answers have to reach their clients, once the calls behind them have ended.
const LAST_ANSWERS_TIME: Duration = Duration::from_secs(5);

pub(super) const EXAMPLES: &str = "\
Examples:
  moltkeeper serve                          on 127.0.0.1:3847, or `listen` under [server]
  moltkeeper serve --sandbox                a dashboard that needs no account
  moltkeeper serve --listen 127.0.0.1:0     on any free port

The token is MOLTKEEPER_TOKEN, or else the file `token` in the home, made at the first start.
With [agent] in config.toml, the built-in agent runs whenever there is something to do, also in the
sandbox. Without it, the sandbox plays a few example sessions.
It takes over from an owner that a client started, and connected clients carry on. SIGTERM and SIGINT let the
writes in flight finish.

With [telegram], drafts and questions go to your chat, and you can steer from there. Only your own private chat
is obeyed. A forwarded or edited message does nothing, nor does a task or /resume that arrives over an hour late.
A chat with a bot is not encrypted end to end, so a private draft comes without its words and cannot be approved
there.";

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The IP address and port to listen on
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
}

/// glibc reads [`owner::HEAPS`] only when a program starts, so this one starts again with it set, under
/// the same process id. If that fails, it carries on without.
pub(super) fn restart_with_one_heap() {
    if let (None, Ok(program)) = (std::env::var_os(owner::HEAPS), std::env::current_exe()) {
        drop(Command::new(program).args(std::env::args_os().skip(1)).env(owner::HEAPS, "1").exec());
    }
}

pub(super) async fn run(settings: Settings, arguments: Arguments) -> Result<ExitCode, Error> {
    let signals = Signals::catch()?;
    // Whatever can fail comes before the takeover, so that a failed start disturbs no running owner.
    let token = Token::obtain(&settings)?;
    let wanted = arguments.listen.unwrap_or(settings.file.server.listen);
    let refused = |error| {
        Error::Settings(format!("cannot listen on {wanted}: {error}. `--listen` chooses another address"))
    };
    let listener = TcpListener::bind(wanted).await.map_err(refused)?;
    let address = listener.local_addr().map_err(refused)?;
    let owner = owner::take_over(settings).await?;

    let (place, stop) = (token.place(), CancellationToken::new());
    let serving = tasks::spawn(http::serve(&owner, listener, address, token, stop.clone()));
    let settings = &owner.app.settings;
    if let Some(agent) = &settings.file.agent {
        let runs = agent::run_when_needed(owner.system.clone(), settings.scope.clone(), agent.every);
        tasks::spawn(owner.closing().run_until_cancelled_owned(runs));
    } else if let Some(sandbox) = &owner.sandbox {
        tasks::spawn(example_sessions::play(owner.system.clone(), sandbox.clone(), settings.scope.clone()));
    }
    if let Some(chat) = settings.file.telegram.clone() {
        let steering = telegram::run(owner.system.clone(), settings.scope.clone(), chat);
        tasks::spawn(owner.closing().run_until_cancelled_owned(steering));
    }
    announce(address, &place);

    until_stopped(signals, &owner).await;
    stop.cancel();
    drop(tokio::time::timeout(LAST_ANSWERS_TIME, serving).await);
    Ok(ExitCode::SUCCESS)
}

fn announce(address: SocketAddr, token_place: &str) {
    if !address.ip().is_loopback() {
        tracing::warn!(%address, "listening beyond loopback without TLS; the token travels in the clear");
    }
    let local =
        if address.ip().is_unspecified() { (Ipv4Addr::LOCALHOST, address.port()).into() } else { address };
    let lines = format!(
        "Listening on http://{address}\nDashboard:   http://{local}/dashboard\nMCP:         http://{local}/mcp\nToken:       {token_place}"
    );
    drop(writeln!(std::io::stdout(), "{lines}"));
}
