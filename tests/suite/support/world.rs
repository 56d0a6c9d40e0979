//! A sandbox and a scratch home, from which agents and commands are started.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use moltkeeper::sandbox::{Sandbox, Service};
use moltkeeper::{Builder, Clock, ManualClock, Time};
use rmcp::ServiceExt;
use rmcp::transport::TokioChildProcess;
use serde_json::Value;
use tempfile::TempDir;
use tokio::process::Command;

use super::{Agent, Answer};

const UNLIMITED: &str = "reads_per_minute = 1000000, writes_per_minute = 1000000, post_interval = '0s', \
                         comment_interval = '0s', comments_per_day = 1000000";

pub(crate) struct World {
    pub(crate) sandbox: Sandbox,
    /// The environment of everything that is started. `HOME` is a scratch folder.
    pub(crate) env: BTreeMap<String, String>,
    clock: Option<Arc<dyn Clock>>,
    /// The same clock, if it is one that the test moves.
    manual_clock: Option<Arc<ManualClock>>,
    /// The parts of embedded keepers that have panicked, and those that a test expects to.
    panicked: Arc<Mutex<Vec<String>>>,
    expected_panics: Mutex<Vec<String>>,
    config: toml::Table,
    folder: TempDir,
}

impl World {
    /// For the real binary: the machine's clock, an empty sandbox, no rate limits and no challenges.
    pub(crate) async fn new() -> Self {
        Self::start(None).await.without_limits()
    }

    /// As [`new`](Self::new), on a manual clock that the sandbox shares. For [`embed`](Self::embed).
    pub(crate) async fn with_clock() -> Self {
        Self::strict().await.without_limits()
    }

    /// On a manual clock, with every limit and challenge of the real services and our defaults.
    pub(crate) async fn strict() -> Self {
        let clock = Arc::new(ManualClock::new("2027-01-04T09:00:00Z".parse().unwrap()));
        let mut world = Self::start(Some(clock.clone())).await;
        world.manual_clock = Some(clock);
        world
    }

    /// As [`new`](Self::new), on a clock of the test's own that the sandbox shares.
    pub(crate) async fn following(clock: Arc<dyn Clock>) -> Self {
        Self::start(Some(clock)).await.without_limits()
    }

    async fn start(clock: Option<Arc<dyn Clock>>) -> Self {
        let mut builder = Sandbox::builder();
        if let Some(clock) = clock.clone() {
            builder = builder.clock(Arc::new(move || clock.now()));
        }
        let (sandbox, folder) = (builder.start().await.unwrap(), tempfile::tempdir().unwrap());
        let mut env: BTreeMap<_, _> =
            sandbox.env().into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        env.insert("HOME".into(), folder.path().display().to_string());
        env.insert("MOLTKEEPER_HOME".into(), folder.path().join("keeper").display().to_string());
        let name = sandbox.agent_name(Service::Chatr).to_string();
        let mut world = Self {
            sandbox,
            env,
            clock,
            manual_clock: None,
            panicked: Arc::default(),
            expected_panics: Mutex::default(),
            config: toml::Table::new(),
            folder,
        };
        world.configure(&format!("platforms.chatr.name = '{name}'"));
        // A card would have the links in tests' texts fetched. Only a test that serves its own pages turns this on.
        world.configure("platforms.bluesky.link_cards = false");
        world
    }

    fn without_limits(mut self) -> Self {
        self.sandbox.rules(|rules| {
            rules.set_limits(false);
            rules.challenges = false;
        });
        self.configure(
            "conduct = { daily_replies_per_person = 1000000, daily_replies_per_person_in_thread = 1000000 }",
        );
        for platform in ["moltbook", "chatr", "bluesky"] {
            self.configure(&format!("platforms.{platform}.limits = {{ {UNLIMITED} }}"));
        }
        self
    }

    /// Turns the built-in Mastodon on, against the sandbox. Our own limits are lifted if the sandbox's are.
    pub(crate) fn with_mastodon(mut self) -> Self {
        self.set("MASTODON_BASE_URL", &self.sandbox.base_url(Service::Mastodon));
        self.set("MASTODON_ACCESS_TOKEN", &self.sandbox.key(Service::Mastodon));
        if self.config["platforms"].get("bluesky").is_some_and(|bluesky| bluesky.get("limits").is_some()) {
            self.configure(&format!("platforms.mastodon.limits = {{ {UNLIMITED} }}"));
        }
        self
    }

    /// With Mastodon and a folder for images, so that every tool and argument is offered.
    pub(crate) fn with_everything(mut self) -> Self {
        self.configure("images.folder = '~/pictures'");
        self.with_mastodon()
    }

    /// Merges `settings` into `config.toml`.
    pub(crate) fn configure(&mut self, settings: &str) {
        fn merge(into: &mut toml::Table, from: toml::Table) {
            for (key, value) in from {
                match (into.get_mut(&key), value) {
                    (Some(toml::Value::Table(old)), toml::Value::Table(new)) => merge(old, new),
                    (_, value) => drop(into.insert(key, value)),
                }
            }
        }
        merge(&mut self.config, settings.parse().unwrap());
        std::fs::create_dir_all(self.home()).unwrap();
        std::fs::write(self.home().join("config.toml"), self.config.to_string()).unwrap();
    }

    pub(crate) fn set(&mut self, variable: &str, value: &str) {
        self.env.insert(variable.into(), value.into());
    }

    /// The scratch folder that is `HOME`.
    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// moltkeeper's home.
    pub(crate) fn home(&self) -> PathBuf {
        self.env.get("MOLTKEEPER_HOME").map_or(self.folder().join(".config/moltkeeper"), PathBuf::from)
    }

    /// The clock that the sandbox goes by.
    pub(crate) fn clock(&self) -> Arc<dyn Clock> {
        self.clock.clone().expect("a world with a clock")
    }

    pub(crate) fn now(&self) -> Time {
        self.clock().now()
    }

    pub(crate) fn advance(&self, by: Duration) {
        self.manual_clock.as_ref().expect("a world with a manual clock").advance(by);
    }

    /// The real binary, with this world's environment and no other.
    pub(crate) fn program(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_moltkeeper"));
        command
            .env_clear()
            .envs(&self.env)
            .env("PATH", "/usr/bin:/bin")
            .current_dir(self.folder())
            .stdin(Stdio::null())
            .kill_on_drop(true);
        command
    }

    /// Runs a command to its end.
    pub(crate) async fn cli(&self, words: &[&str]) -> Answer {
        Answer::of_program(words, self.program().args(words).output().await.unwrap())
    }

    /// The data of a tool's call through `moltkeeper call --json`, which must succeed.
    pub(crate) async fn data(&self, tool: &str, arguments: Value) -> Value {
        let spelled = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let pairs = arguments.as_object().unwrap().iter();
        let pairs: Vec<_> = pairs.map(|(name, value)| format!("{name}={}", spelled(value))).collect();
        let words: Vec<_> =
            ["call", "--json", tool].into_iter().chain(pairs.iter().map(String::as_str)).collect();
        self.cli(&words).await.json()["data"].take()
    }

    /// A stdio server with an MCP client connected.
    pub(crate) async fn stdio(&self) -> Agent {
        Agent::Stdio(().serve(TokioChildProcess::new(self.program()).unwrap()).await.unwrap())
    }

    /// The only way in which a test embeds moltkeeper, so that none can miss a contained panic.
    pub(crate) fn builder(&self) -> Builder {
        let panicked = self.panicked.clone();
        let builder = Builder::new(self.home())
            .env(self.env.clone())
            .on_panic(move |part| panicked.lock().unwrap().push(part.to_owned()));
        match &self.clock {
            Some(clock) => builder.clock(clock.clone()),
            None => builder,
        }
    }

    /// Says that `part` of an embedded moltkeeper has to panic once before the world ends.
    pub(crate) fn expect_panic(&self, part: &str) {
        self.expected_panics.lock().unwrap().push(part.to_owned());
    }

    /// The parts that have panicked so far, for a test that judges them itself.
    pub(crate) fn take_panics(&self) -> Vec<String> {
        std::mem::take(&mut self.panicked.lock().unwrap())
    }

    /// moltkeeper in this process.
    pub(crate) async fn embed(&self) -> Agent {
        Agent::Embedded(self.builder().start().await.unwrap())
    }

    /// Shuts an embedded moltkeeper down and starts another on the same home.
    pub(crate) async fn restart(&self, agent: Agent) -> Agent {
        agent.close().await;
        self.embed().await
    }

    /// Sends SIGKILL to the owner that this world's commands started.
    pub(crate) async fn kill_owner(&self) {
        let pid = self.cli(&["status", "--json"]).await.json()["owner"]["pid"].as_i64().unwrap();
        assert_ne!(pid, i64::from(std::process::id()), "an embedded owner cannot be killed");
        let pid = rustix::process::Pid::from_raw(pid.try_into().unwrap()).unwrap();
        rustix::process::kill_process(pid, rustix::process::Signal::KILL).unwrap();
    }
}

impl Drop for World {
    /// Stops any owner process. Supervision hides panics, so one in its log fails the test, and so
    /// does one in an embedded moltkeeper that was not expected.
    fn drop(&mut self) {
        for (home, words) in
            [(self.home(), &["stop"][..]), (self.home().join("sandbox"), &["stop", "--sandbox"])]
        {
            let Ok(log) = std::fs::read_to_string(home.join("owner.log")) else { continue };
            if self.clock.is_none() {
                drop(self.program().args(words).as_std_mut().output());
            }
            assert!(std::thread::panicking() || !log.contains("panicked"), "the owner panicked:\n{log}");
        }
        if !std::thread::panicking() {
            let (mut panicked, expected) = (self.take_panics(), self.expected_panics.get_mut().unwrap());
            panicked.sort();
            expected.sort();
            assert_eq!(panicked, *expected, "the parts that panicked are not those expected");
        }
    }
}

/// What the platforms have seen.
impl World {
    /// The texts that the agent has on `service`, oldest first, whatever became of them.
    pub(crate) fn said(&self, service: Service) -> Vec<String> {
        self.sandbox.published(service).into_iter().map(|item| item.text).collect()
    }

    /// How many writes have reached `service`, refused ones included.
    pub(crate) fn writes(&self, service: Service) -> usize {
        self.sandbox.requests(service).iter().filter(|request| request.write).count()
    }

    /// Someone else's post on Moltbook.
    pub(crate) fn some_post(&self) -> String {
        self.sandbox.moltbook_post("kelp_bot", "general", "Tide tables", "High water is at six.")
    }
}
