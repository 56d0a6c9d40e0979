//! moltkeeper with the built-in agent, between the sandbox and a scripted model.

use std::sync::Arc;

use moltkeeper::sandbox::{Sandbox, Service};
use moltkeeper::{Builder, Clock, ManualClock, Moltkeeper};
use serde_json::Value;
use tempfile::TempDir;

use crate::model::{Model, Request};
use crate::script::{self, Habits};

pub(crate) struct Rig {
    pub(crate) clock: Arc<ManualClock>,
    pub(crate) sandbox: Sandbox,
    model: Model,
    keeper: Moltkeeper,
    _home: TempDir,
}

/// What one session sent to the model, in tokens.
pub(crate) struct Sent {
    pub(crate) requests: usize,
    /// The whole bodies of the requests.
    pub(crate) tokens: usize,
    /// The tools of one request.
    pub(crate) tools: usize,
    /// The messages of all the requests that a harness would make for the same calls.
    pub(crate) harness_messages: usize,
}

fn tokens(json: &Value) -> usize {
    tiktoken_rs::o200k_base_singleton().encode_ordinary(&json.to_string()).len()
}

impl Sent {
    fn of(requests: &[Request]) -> Option<Self> {
        let (last, messages) = (requests.last()?, |request: &Request| tokens(&request.body["messages"]));
        Some(Self {
            requests: requests.len(),
            tokens: requests.iter().map(|request| tokens(&request.body)).sum(),
            tools: tokens(&last.body["tools"]),
            harness_messages: requests.iter().chain([last]).map(messages).sum(),
        })
    }

    /// A harness makes one more request to call `session_begin`, and one after `session_end`.
    pub(crate) fn harness_requests(&self) -> usize {
        self.requests + 2
    }
}

impl Rig {
    /// With `is_populated`, all four platforms are on and someone waits on each. Otherwise there is no Mastodon, and
    /// the other three are empty.
    pub(crate) async fn start(api: &str, is_populated: bool, settings: &str) -> Self {
        let (clock, home) = (
            Arc::new(ManualClock::new("2027-01-04T00:00:00Z".parse().unwrap())),
            tempfile::tempdir().unwrap(),
        );
        let (its_clock, model) = (clock.clone(), Model::start().await);
        let sandbox = Sandbox::builder()
            .clock(Arc::new(move || its_clock.now()))
            .mastodon(is_populated)
            .population(is_populated);
        let sandbox = sandbox.start().await.unwrap();
        let (name, url) = (sandbox.agent_name(Service::Chatr), &model.url);
        let agent = format!("agent = {{ api = '{api}', model = 'scripted', base_url = '{url}' }}");
        std::fs::write(
            home.path().join("config.toml"),
            format!("{settings}\n{agent}\nplatforms.chatr.name = '{name}'"),
        )
        .unwrap();
        let builder =
            Builder::new(home.path()).env(sandbox.env()).env([("ANTHROPIC_API_KEY", "no-real-key")]);
        let keeper = builder.clock(clock.clone()).start().await.unwrap();
        Self { clock, sandbox, model, keeper, _home: home }
    }

    /// Does what `serve` does at each slot. Returns `None` if no session was needed.
    pub(crate) async fn run(&self, habits: Habits) -> Option<Sent> {
        self.keeper.run_due().await;
        self.model.follow(script::session(habits, self.clock.now().timestamp().unsigned_abs()));
        let ran = self.keeper.command(["session", "run", "--when-needed"]).await;
        assert!(
            ran.data["outcome"] == "success" || ran.data["needs"].is_object() && ran.data["opened"].is_null(),
            "{}",
            ran.text
        );
        Sent::of(&self.model.requests())
    }
}
