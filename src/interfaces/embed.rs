//! moltkeeper inside another program.

use std::path::PathBuf;
use std::sync::Arc;

use moltkeeper_actors::records::sessions::SessionHolder;
use moltkeeper_actors::{Client, Failure, FailureKind, Form, Reply};
use moltkeeper_platforms::{Clock, Platform};
use serde::Serialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::Error;
use crate::app::OwnerKind;
use crate::interfaces::mcp::{Backend, McpServer};
use crate::operator::Command;
use crate::owner::{Options, Owner};
use crate::settings::{Environment, Settings};
use crate::support::progress::Progress;

/// Chooses how a [`Moltkeeper`] starts.
#[must_use]
pub struct Builder {
    home: PathBuf,
    env: Environment,
    options: Options,
}

impl Builder {
    /// Keeps its state in `home` and reads `config.toml` there. It sees none of the process's
    /// environment, and so no credentials, but what [`env`](Self::env) gives it.
    pub fn new(home: impl Into<PathBuf>) -> Self {
        Self { home: home.into(), env: Environment::default(), options: Options::default() }
    }

    /// Takes the home, the credentials and every other setting as the `moltkeeper` program does.
    pub fn from_env() -> Result<Self, Error> {
        let env = Environment::of_process();
        Ok(Self { home: env.home()?, env, options: Options::default() })
    }

    /// Sets any of the documented environment variables, for this instance only.
    pub fn env(
        mut self,
        variables: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        self.env.extend(variables);
        self
    }

    /// Adds a platform, or replaces the built-in one of the same name. `[platforms.NAME]` in
    /// `config.toml` sets its timeout and limits.
    pub fn platform(mut self, platform: impl Platform) -> Self {
        self.options.platforms.push(Arc::new(platform));
        self
    }

    /// Takes the time from `clock`. Background work then runs only in [`Moltkeeper::run_due`].
    pub fn clock(mut self, clock: Arc<dyn Clock>) -> Self {
        (self.options.clock, self.options.periodic_jobs) = (clock, false);
        self
    }

    /// Calls `hook` with the name of the part that panicked, such as a platform's actor. moltkeeper
    /// contains the panic and carries on, so a test that wants to fail on one needs this hook.
    ///
    /// The hook runs on one of moltkeeper's tasks. It should return quickly and must not panic.
    pub fn on_panic(mut self, hook: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.options.on_panic = Some(Arc::new(hook));
        self
    }

    /// Becomes the home's owner. The `moltkeeper` commands then reach it as they would a daemon.
    pub async fn start(self) -> Result<Moltkeeper, Error> {
        let owner =
            Owner::start(Settings::load(&self.home, self.env, false)?, OwnerKind::Embedded, self.options)
                .await
                .map_err(|error| match error {
                    Error::Store(why) => Error::Owner(why),
                    other => other,
                })?;
        Ok(Moltkeeper { client: new_client(&owner), owner })
    }
}

fn new_client(owner: &Owner) -> Client {
    owner.system.client(owner.app.settings.caller(SessionHolder::Client(fastrand::u64(..))))
}

/// A running moltkeeper. Its calls share one session, until `session_end`.
pub struct Moltkeeper {
    owner: Owner,
    client: Client,
}

impl Moltkeeper {
    /// Calls a tool as an MCP client would. `arguments` must serialise to a JSON object, or be `()`.
    ///
    /// The reply has the result as text and as data, or else the failure.
    pub async fn call(&self, tool: &str, arguments: impl Serialize) -> Reply {
        let arguments = match serde_json::to_value(arguments) {
            Ok(Value::Object(arguments)) => arguments,
            Ok(Value::Null) => Default::default(),
            _ => {
                return Reply::failed(Failure::new(
                    FailureKind::BadArgument,
                    "the arguments must be an object",
                ));
            }
        };
        self.client.call(tool, arguments, Form::TextAndData, CancellationToken::new()).await
    }

    /// Runs an operator's command, given as on the command line: `["outbox", "approve", "7"]`.
    pub async fn command(&self, words: impl IntoIterator<Item = impl Into<String>>) -> Reply {
        let scope = self.owner.app.settings.scope.clone();
        match Command::from_words(words.into_iter().map(Into::into)) {
            Ok(command) => {
                command.run(&self.owner.system, self.owner.app.clone(), scope, Progress::ignored()).await
            }
            Err(usage) => {
                let mut reply = Reply::failed(Failure::new(FailureKind::BadArgument, usage.to_string()));
                // The usage reads as the command line prints it, without the failure's kind before it.
                reply.text = usage.to_string();
                reply
            }
        }
    }

    /// Serves MCP on standard input and output until the client leaves.
    pub async fn serve_stdio(&self) -> Result<(), Error> {
        let backend = Arc::new(Backend::Local(new_client(&self.owner)));
        let served =
            McpServer::new(backend.clone(), self.owner.app.settings.scope.clone()).serve_stdio().await;
        if let Backend::Local(client) = &*backend {
            client.leave().await;
        }
        served
    }

    /// Does the background work that is due: the outbox, expiry, alerts and cron jobs.
    pub async fn run_due(&self) {
        self.owner.system.run_jobs().await;
    }

    /// Finishes the writes in flight, closes the store and gives up the home.
    pub async fn shutdown(self) {
        self.client.leave().await;
        self.owner.shutdown().await;
    }
}

#[cfg(test)]
mod tests;
