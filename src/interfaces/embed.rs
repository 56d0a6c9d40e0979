//! moltkeeper inside another program.

mod stream;
mod tool;

use std::path::PathBuf;
use std::sync::Arc;

use moltkeeper_actors::records::sessions::SessionHolder;
use moltkeeper_actors::{Client, ClientFactory, Failure, Form, JsonObject, Reply, tasks};
use moltkeeper_platforms::{Action, Clock, Platform, PlatformId};
use serde::Serialize;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

pub use self::stream::Events;
pub use self::tool::{Tool, ToolContext};
use crate::Error;
use crate::app::OwnerKind;
use crate::checks::embedders::EmbeddersCheck;
use crate::commands::Command;
use crate::interfaces::http;
use crate::interfaces::mcp::{self, Backend};
use crate::owner::{Options, Owner};
use crate::settings::token::Token;
use crate::settings::{Environment, OwnPlatform, Settings};
use crate::status::events::Watcher;
use crate::support::progress::Progress;

/// Chooses how a [`Moltkeeper`] starts.
#[must_use]
pub struct Builder {
    /// The home folder, or `None` to take it from the environment.
    home: Option<PathBuf>,
    env: Environment,
    options: Options,
    tools: Vec<Tool>,
}

impl Builder {
    /// Keeps its state in `home` and reads `config.toml` and `credentials.env` there. It sees none of the
    /// process's environment but what [`env`](Self::env) gives it.
    pub fn new(home: impl Into<PathBuf>) -> Self {
        let env = Environment::default();
        Self { home: Some(home.into()), env, options: Options::default(), tools: Vec::new() }
    }

    /// Takes the home, the credentials and every other setting as the `moltkeeper` program does. So inside a
    /// `session run` it keeps to that run's limits, and with `MOLTKEEPER_SANDBOX` it uses the sandbox's
    /// stand-ins and ignores any platform that you add.
    pub fn from_env() -> Result<Self, Error> {
        let env = Environment::of_process();
        Ok(Self { home: None, env, options: Options::default(), tools: Vec::new() })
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
    ///
    /// That section also takes `name` and `enabled`, but the address and the key are your program's business.
    /// The `moltkeeper` binary does not know your platform, so it will not start an owner of its own while the
    /// section is enabled.
    pub fn platform(mut self, platform: impl Platform) -> Self {
        self.options.platforms.push(OwnPlatform { client: Arc::new(platform), factory: None });
        self
    }

    /// As [`platform`](Self::platform), for one that should start afresh after a panic. `make` is
    /// called now, and again whenever the platform's actor is restarted.
    pub fn platform_factory<P: Platform>(mut self, make: impl Fn() -> P + Send + Sync + 'static) -> Self {
        let client = Arc::new(make());
        let factory: ClientFactory = Arc::new(move || Ok(Arc::new(make())));
        self.options.platforms.push(OwnPlatform { client, factory: Some(factory) });
        self
    }

    /// Adds a tool of your own. Its name must be new, or [`start`](Self::start) fails.
    pub fn tool(mut self, tool: Tool) -> Self {
        self.tools.push(tool);
        self
    }

    /// Has `check` look at each write of the agent's before it is journalled, and again if its text is
    /// changed in the outbox. An `Err` refuses the write, with a reason that the agent is shown.
    ///
    /// It gets the write after the checks of form and secrets, with Markdown converted, and before a client
    /// adds an `@name` or an inherited content warning. Where a platform has several audiences, the write's is
    /// filled in if it can be told. It should answer within seconds. If it panics, the call fails and nothing is sent.
    pub fn check<F>(mut self, check: impl Fn(PlatformId, Action) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), String>> + Send + 'static,
    {
        let check = EmbeddersCheck(Box::new(move |platform, action| Box::pin(check(platform, action))));
        self.options.features.push(Box::new(check));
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
    ///
    /// An MCP client has to use [`Moltkeeper::serve_stdio`] or [`Moltkeeper::serve_http`] to see your tools,
    /// since the `moltkeeper` binary lists only the built-in ones.
    pub async fn start(mut self) -> Result<Moltkeeper, Error> {
        self.options.catalogue = tool::add_all(self.options.catalogue, self.tools)?;
        let settings = match &self.home {
            Some(home) => Settings::load(home, self.env, false)?,
            None => Settings::of(&self.env.bound_by_run()?)?,
        };
        if settings.sandbox {
            self.options.platforms.clear();
        }
        let owner = match Owner::start(settings, OwnerKind::Embedded, self.options).await {
            Err(Error::Store(why)) => return Err(Error::Owner(why)),
            started => started?,
        };
        Ok(Moltkeeper { client: new_client(&owner), owner })
    }
}

fn as_object(arguments: impl Serialize) -> Result<JsonObject, Failure> {
    match serde_json::to_value(arguments) {
        Ok(Value::Object(arguments)) => Ok(arguments),
        Ok(Value::Null) => Ok(JsonObject::new()),
        _ => Err(Failure::bad_input("the arguments must be an object")),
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
        match as_object(arguments) {
            Ok(arguments) => {
                self.client.call(tool, arguments, Form::TextAndData, CancellationToken::new()).await
            }
            Err(failure) => Reply::failed(failure),
        }
    }

    /// Runs an operator's command, given as on the command line: `["outbox", "approve", "7"]`.
    pub async fn command(&self, words: impl IntoIterator<Item = impl Into<String>>) -> Reply {
        let scope = self.owner.app.settings.scope.clone();
        match Command::from_words(words.into_iter().map(Into::into)) {
            Ok(command) => command.run(&self.owner.system, scope, Progress::ignored()).await,
            Err(usage) => {
                let mut reply = Reply::failed(Failure::bad_input(usage.to_string()));
                // The usage reads as the command line prints it, without the failure's kind before it.
                reply.text = usage.to_string();
                reply
            }
        }
    }

    /// Serves MCP on standard input and output until the client leaves.
    pub async fn serve_stdio(&self) -> Result<(), Error> {
        let backend = Arc::new(Backend::Local(new_client(&self.owner), self.owner.app.clone()));
        let (catalogue, settings) = (self.owner.app.catalogue.clone(), &self.owner.app.settings);
        let server = mcp::server(backend.clone(), catalogue, settings.scope.clone(), &settings.env);
        let served = mcp::serve_stdio(server).await;
        if let Backend::Local(client, _) = &*backend {
            client.leave().await;
        }
        served
    }

    /// Serves on `listener` what `moltkeeper serve` does: MCP with your tools, the dashboard, `/health`
    /// and `/metrics`. The token is `MOLTKEEPER_TOKEN`, or else the file `token` in the home, which is
    /// made if there is none.
    ///
    /// The server runs in the background, until this instance is shut down or dropped.
    pub async fn serve_http(&self, listener: TcpListener) -> Result<(), Error> {
        let (owner, settings) = (&self.owner, &self.owner.app.settings);
        let (token, address) = (Token::obtain(settings)?, listener.local_addr().map_err(Error::owner)?);
        // The token may be new, and has to be kept out of writes and results like any other.
        let held = Token::held(settings);
        let guarded = owner.system.operate(Default::default(), |ctx| async move {
            ctx.vault.add_configured(held);
            Ok(())
        });
        guarded.await.map_err(Error::owner)?;
        tasks::spawn(http::serve(owner, listener, address, token, owner.closing()));
        Ok(())
    }

    /// A stream of events. It starts with what already waits in the inbox or needs a person, and goes on with
    /// what happens afterwards.
    ///
    /// While you wait for the next event, every platform's inbox is fetched every two minutes.
    pub async fn events(&self) -> Result<Events, Error> {
        let (system, scope) = (self.owner.system.clone(), self.owner.app.settings.scope.clone());
        Watcher::start(system, scope, self.owner.closing()).await.map(Events::new).map_err(Error::owner)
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
