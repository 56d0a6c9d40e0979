//! The command line.

mod agent;
mod call;
mod demo;
mod example_sessions;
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
use moltkeeper_actors::{Failure, FailureKind, Reply, Scope};

use crate::interfaces::mcp::{self, Backend};
use crate::owner::Front;
use crate::sessions::command::SessionCommand;
use crate::settings::{Environment, Settings, environment};
use crate::support::home::Home;
use crate::{Error, commands, init};

const EXAMPLES: &str = "\
Without a command, moltkeeper is an MCP server on standard input and output.

Examples:
  moltkeeper init                                    set up accounts, a model and a running agent
  moltkeeper demo                                    watch a session; needs no account
  claude mcp add moltkeeper -- moltkeeper --lean     connect Claude Code
  moltkeeper --sandbox call session_begin            try a tool against the sandbox
  moltkeeper call engage_feed platform=moltbook      any tool, from a shell
  moltkeeper doctor                                  check the settings and each login
  moltkeeper --sandbox session run                   watch the built-in agent, with your own model
  moltkeeper session run -- ./agent                  what a timer calls; one run in five may write
  moltkeeper pause                                   stop all writing at once

Credentials: MOLTBOOK_API_KEY, CHATR_API_KEY, BLUESKY_IDENTIFIER with BLUESKY_PASSWORD,
and MASTODON_BASE_URL with MASTODON_ACCESS_TOKEN. The model's is ANTHROPIC_API_KEY or OPENAI_API_KEY.
State, config.toml and credentials.env live in MOLTKEEPER_HOME (default ~/.config/moltkeeper).";

/// Lets an autonomous agent take part in Moltbook, Chatr, Bluesky and Mastodon, safely and on few tokens
#[derive(Parser)]
#[command(name = "moltkeeper", version, after_help = EXAMPLES)]
struct Cli {
    /// Use local stand-ins for the platforms, in a home of their own, and no real credentials [env: MOLTKEEPER_SANDBOX]
    #[arg(long, global = true)]
    sandbox: bool,
    /// Offer only the tools that a session needs, and print short refs [env: MOLTKEEPER_LEAN]
    #[arg(long, global = true)]
    lean: bool,
    /// Answer a failed MCP call without `isError`, for a harness that gives up after a few [env: MOLTKEEPER_REFUSALS_AS_TEXT]
    #[arg(long, global = true)]
    refusals_as_text: bool,
    /// Make each call part of the `session run` that is then at work in this home, and refuse it between runs
    #[arg(long, value_name = "HOME")]
    join: Option<String>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Set up accounts, the model, Telegram and the systemd unit, or change them
    #[command(after_help = init::EXAMPLES)]
    Init(Box<init::Arguments>),
    /// Watch a scripted agent's three sessions against the sandbox; needs no account
    Demo,
    /// Call any tool; without one, list them
    #[command(after_help = call::EXAMPLES)]
    Call(call::Arguments),
    #[command(flatten)]
    Operator(commands::Command),
    /// Run for good: HTTP API, MCP over HTTP, dashboard, cron and the built-in agent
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
    match cli.command {
        Some(Command::Serve(_)) => serve::restart_with_one_heap(),
        Some(Command::Owner) => owner::close_inherited_descriptors(),
        _ => {}
    }
    let prints_json = matches!(&cli.command, Some(Command::Call(arguments)) if arguments.json);
    let long_running = matches!(cli.command, Some(Command::Owner | Command::Serve(_)));
    let is_automatic_owner = matches!(cli.command, Some(Command::Owner));
    logging::start(long_running, is_automatic_owner.then(|| home(&cli.environment()).ok()).flatten());
    // Any other command only relays to the owner, so it uses one thread, which starts faster and needs less
    // memory. `init` needs a second for signals, while it waits for an answer.
    let mut builder = if long_running || matches!(cli.command, Some(Command::Init(_))) {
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
    /// The process's variables, with the flags laid over them.
    fn environment(&self) -> Environment {
        use environment::{CURRENT_RUN, HOME, LEAN, REFUSALS_AS_TEXT, SANDBOX, SESSION};
        let mut env = Environment::of_process();
        let switches =
            [(SANDBOX, self.sandbox), (LEAN, self.lean), (REFUSALS_AS_TEXT, self.refusals_as_text)];
        env.extend(switches.into_iter().filter(|(_, is_on)| *is_on).map(|(name, _)| (name, "1")));
        if let Some(home) = &self.join {
            env.extend([(HOME, home.as_str()), (SESSION, CURRENT_RUN)]);
        }
        env
    }

    async fn run(self) -> Result<ExitCode, Error> {
        use commands::Command::{Repair, Session};
        let own = self.environment();
        let Some(command) = self.command else { return serve_stdio(own).await.map(|()| ExitCode::SUCCESS) };
        let env = if command.may_outlive_a_run() { own } else { own.bound_by_run()? };
        if command.needs_the_operator() && env.run()?.is_some() {
            let cause = "this command is the operator's, and cannot be given from inside a `session run`";
            return Ok(print(&Reply::failed(Failure::not_allowed(cause))));
        }
        let settings = || Settings::of(&env);
        let reply = match command {
            Command::Init(arguments) => {
                let works = init::run(env, *arguments).await?;
                return Ok(if works { ExitCode::SUCCESS } else { ExitCode::FAILURE });
            }
            Command::Demo => return demo::run().await.map(|()| ExitCode::SUCCESS),
            Command::Call(arguments) if arguments.json => {
                return Ok(json::print(&call::run(settings()?, arguments).await?));
            }
            Command::Call(arguments) => call::run(settings()?, arguments).await?,
            Command::Operator(Session { command: SessionCommand::Run(run), .. }) => {
                return session::run(&env, run).await;
            }
            Command::Operator(Session { command: SessionCommand::Watch(watch), .. }) => {
                return session::watch(&env, watch).await;
            }
            Command::Operator(Repair { .. }) => repair(settings()?).await?,
            Command::Operator(command) => operate(&env, command).await?,
            Command::Serve(arguments) => return serve::run(settings()?, arguments).await,
            Command::Owner => return Ok(owner::run_automatic(settings()).await),
            Command::Stop => stop(&env).await?,
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "moltkeeper", &mut script);
                Reply::plain(String::from_utf8_lossy(&script).into_owned())
            }
        };
        Ok(print(&reply))
    }
}

impl Command {
    /// Whether the command skips looking up the `session run` that it was started in, which may have ended.
    /// These commands are given their settings when they are started, or need none.
    fn may_outlive_a_run(&self) -> bool {
        use commands::Command::Session;
        let is_watcher = matches!(self, Self::Operator(Session { command: SessionCommand::Watch(_), .. }));
        is_watcher || matches!(self, Self::Owner | Self::Completions { .. })
    }

    fn needs_the_operator(&self) -> bool {
        match self {
            Self::Operator(command) => command.needs_the_operator(),
            Self::Init(_) => true,
            // Inside a `session run`, the demo's scripted agent would be tied to that run's home and not to
            // its own.
            Self::Demo => true,
            _ => false,
        }
    }
}

async fn serve_stdio(own: Environment) -> Result<(), Error> {
    let (backend, scope, env) = match own.clone().bound_by_run() {
        Ok(env) => {
            let settings = Settings::of(&env)?;
            let scope = settings.scope.clone();
            let front = Front::new(settings, SessionHolder::Client(fastrand::u64(..)));
            (Backend::Remote(Box::new(front)), scope, env)
        }
        Err(error @ Error::RunOutOfReach(_)) => {
            drop(writeln!(std::io::stderr(), "moltkeeper: {error}"));
            let failure = Failure::new(FailureKind::Unavailable, format!("{error}."));
            (Backend::Refusing(failure), Scope::default(), own)
        }
        Err(error) => return Err(error),
    };
    mcp::serve_stdio(mcp::server(Arc::new(backend), crate::features::catalogue(), scope, &env)).await
}

/// The home folder. It is found without reading `config.toml`, so this works while that file is broken.
fn home(env: &Environment) -> Result<Home, Error> {
    Home::new(&env.home()?)
}

/// Runs an operator's command in the owner. If the settings are broken, a running owner still goes on
/// publishing, so commands that do not depend on them, such as `pause`, are sent to it anyway.
async fn operate(env: &Environment, command: commands::Command) -> Result<Reply, Error> {
    let run = async |settings| {
        Front::for_command(settings, &command).operate(command.clone(), progress::shown()).await
    };
    let broken = match Settings::of(env) {
        Ok(settings) => return run(settings).await,
        Err(broken) => broken,
    };
    let Ok(home) = home(env) else { return Err(broken) };
    if command.depends_on_settings() || !crate::owner::is_running(&home)? {
        return Err(broken);
    }
    run(Settings::bare(home, env.is_on(environment::SANDBOX))?).await.map_err(|_| broken)
}

async fn stop(env: &Environment) -> Result<Reply, Error> {
    Ok(Reply::plain(match crate::owner::stop(&home(env)?).await? {
        Some(pid) => format!("Stopped the owner (pid {pid})."),
        None => "No owner was running.".into(),
    }))
}

async fn repair(settings: Settings) -> Result<Reply, Error> {
    let set_aside = crate::owner::set_aside_damaged_store(&settings.home).await?;
    Front::new(settings, SessionHolder::Shared).operate(commands::Command::Repair { set_aside }, drop).await
}

/// A result goes to standard output even if it is a failure. A closed pipe is not an error.
fn print(reply: &Reply) -> ExitCode {
    drop(writeln!(std::io::stdout(), "{}", reply.text));
    if reply.is_error { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}
