//! The command line.

mod call;
mod demo;
mod json;
mod logging;
mod owner;
mod process_group;
mod progress;
mod serve;
mod session;

use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{CommandFactory, Parser, Subcommand};
use moltkeeper_actors::records::sessions::SessionHolder;
use moltkeeper_actors::{Reply, StoreFolder};

use crate::Error;
use crate::import::backup::repair::place_aside;
use crate::interfaces::mcp::{Backend, McpServer};
use crate::operator;
use crate::operator::session::SessionCommand;
use crate::owner::Front;
use crate::settings::{Environment, Settings};
use crate::support::home::Home;

const EXAMPLES: &str = "\
Without a command, moltkeeper is an MCP server on standard input and output.

Examples:
  moltkeeper demo                                    watch a session; needs no account
  claude mcp add moltkeeper -- moltkeeper --lean     connect Claude Code
  moltkeeper --sandbox call session_begin            try a tool against the sandbox
  moltkeeper call engage_feed platform=moltbook      any tool, from a shell
  moltkeeper doctor                                  check the settings and each login
  moltkeeper session run -- ./agent                  what a timer calls; one run in five may write
  moltkeeper pause                                   stop all writing at once

Credentials: MOLTBOOK_API_KEY, CHATR_API_KEY, BLUESKY_IDENTIFIER with BLUESKY_PASSWORD,
and MASTODON_BASE_URL with MASTODON_ACCESS_TOKEN.
State and config.toml live in MOLTKEEPER_HOME (default ~/.config/moltkeeper).";

/// Lets an autonomous agent take part in Moltbook, Chatr, Bluesky and Mastodon, safely and on few tokens
#[derive(Parser)]
#[command(name = "moltkeeper", version, after_help = EXAMPLES)]
struct Cli {
    /// Use local stand-ins for the platforms, in a home of their own, and no real credentials
    #[arg(long, global = true, env = "MOLTKEEPER_SANDBOX", value_parser = clap::builder::FalseyValueParser::new())]
    sandbox: bool,
    /// Offer only the tools that a session needs, and print short refs [env: MOLTKEEPER_LEAN]
    #[arg(long, global = true)]
    lean: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Watch a scripted agent's two sessions against the sandbox; needs no account
    Demo,
    /// Call any tool; without one, list them
    #[command(after_help = call::EXAMPLES)]
    Call(call::Arguments),
    #[command(flatten)]
    Operator(operator::Command),
    /// Run for good: HTTP API, MCP over HTTP, dashboard and cron
    #[command(after_help = serve::EXAMPLES)]
    Serve(serve::Arguments),
    /// Stop the process that owns the home, after its writes in flight
    Stop,
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// What a front starts when nobody owns the home
    #[command(hide = true)]
    Owner,
}

/// The whole `moltkeeper` program.
pub fn run_program() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(usage) if usage.use_stderr() && json::is_asked_for(std::env::args_os()) => {
            return json::print_usage_error(&usage);
        }
        Err(usage) => usage.exit(),
    };
    if matches!(cli.command, Some(Command::Serve(_))) {
        serve::restart_with_one_heap();
    }
    let prints_json = matches!(&cli.command, Some(Command::Call(arguments)) if arguments.json);
    let long_running = matches!(cli.command, Some(Command::Owner | Command::Serve(_)));
    let is_automatic_owner = matches!(cli.command, Some(Command::Owner));
    logging::start(long_running, is_automatic_owner.then(|| home(cli.sandbox).ok()).flatten());
    // A front only relays, and one thread starts faster and holds less memory.
    let mut builder = if long_running {
        tokio::runtime::Builder::new_multi_thread()
    } else {
        tokio::runtime::Builder::new_current_thread()
    };
    let outcome = builder.enable_all().build().map_err(Error::owner).and_then(|runtime| {
        let outcome = runtime.block_on(cli.run());
        // A read of standard input may never return, and must not be waited for.
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(|error| {
        if prints_json {
            return json::print_error(&error);
        }
        drop(writeln!(std::io::stderr(), "moltkeeper: {error}"));
        ExitCode::FAILURE
    })
}

impl Cli {
    async fn run(self) -> Result<ExitCode, Error> {
        let settings = || Settings::of_process(self.sandbox).map(|settings| settings.lean_if(self.lean));
        let Some(command) = self.command else {
            let settings = settings()?;
            let scope = settings.scope.clone();
            let front = Front::new(settings, SessionHolder::Client(fastrand::u64(..)));
            McpServer::new(Arc::new(Backend::Remote(Box::new(front))), crate::tools::catalogue(), scope)
                .serve_stdio()
                .await?;
            return Ok(ExitCode::SUCCESS);
        };
        let reply = match command {
            Command::Demo => return demo::run().await.map(|()| ExitCode::SUCCESS),
            Command::Call(arguments) if arguments.json => {
                return Ok(json::print(&call::run(settings()?, arguments).await?));
            }
            Command::Call(arguments) => call::run(settings()?, arguments).await?,
            Command::Operator(operator::Command::Session { command: SessionCommand::Run(run), .. }) => {
                return session::run(settings()?, run).await;
            }
            Command::Operator(operator::Command::Session {
                command: SessionCommand::Watch(watch), ..
            }) => {
                return session::watch(self.sandbox, watch).await;
            }
            Command::Operator(operator::Command::Repair { .. }) => repair(settings()?).await?,
            Command::Operator(command) => operate(settings(), self.sandbox, command).await?,
            Command::Serve(arguments) => return serve::run(settings()?, arguments).await,
            Command::Owner => return Ok(owner::run_automatic(settings()).await),
            Command::Stop => stop(self.sandbox).await?,
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "moltkeeper", &mut script);
                Reply::plain(String::from_utf8_lossy(&script).into_owned())
            }
        };
        Ok(print(&reply))
    }
}

/// Reads no settings, so it works while they are broken.
fn home(sandbox: bool) -> Result<Home, Error> {
    let home = Environment::of_process().home()?;
    Home::new(&if sandbox { home.join("sandbox") } else { home })
}

/// An owner that is running goes on publishing while the settings are broken, so it must stay within reach.
async fn operate(
    settings: Result<Settings, Error>,
    sandbox: bool,
    command: operator::Command,
) -> Result<Reply, Error> {
    let run = async |settings| {
        Front::for_command(settings, &command).operate(command.clone(), progress::shown()).await
    };
    match settings {
        Ok(settings) => run(settings).await,
        Err(broken) => {
            let Ok(home) = home(sandbox) else { return Err(broken) };
            if command.depends_on_settings() || !crate::owner::is_running(&home)? {
                return Err(broken);
            }
            run(Settings::bare(home, sandbox)?).await.map_err(|_| broken)
        }
    }
}

async fn stop(sandbox: bool) -> Result<Reply, Error> {
    Ok(Reply::plain(match crate::owner::stop(&home(sandbox)?).await? {
        Some(pid) => format!("Stopped the owner (pid {pid})."),
        None => "No owner was running.".into(),
    }))
}

/// No owner can start on a store that does not open, so such a store is set aside first.
async fn repair(settings: Settings) -> Result<Reply, Error> {
    let (store, aside) =
        (StoreFolder::at(settings.home.file("store")), place_aside(&settings.home, chrono::Utc::now()));
    let moved = crate::owner::without_owner(&settings.home, || store.set_aside_if_damaged(&aside)).await?;
    let set_aside = (moved.transpose().map_err(Error::owner)? == Some(true)).then_some(aside);
    Front::new(settings, SessionHolder::Shared).operate(operator::Command::Repair { set_aside }, drop).await
}

/// A result goes to standard output even if it is a failure. A closed pipe is not an error.
fn print(reply: &Reply) -> ExitCode {
    drop(writeln!(std::io::stdout(), "{}", reply.text));
    if reply.is_error { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}
