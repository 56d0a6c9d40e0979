//! The agent and the operator, who carry out a script's steps and remember what they were told.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::join_all;
use moltkeeper::sandbox::solve;
use moltkeeper::{FailureKind, Moltkeeper, Reply};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use super::crashes::{Crashes, Part};
use super::network::Network;
use super::script::{Script, Step, StepKind, Write};
use super::tally::{Seen, Tally};
use crate::support::World;

/// What results have said.
#[derive(Default)]
pub(super) struct Told {
    /// Entries, since one can be edited while its first call waits.
    pub(super) published: BTreeSet<u64>,
    /// The wordings that the operator approved.
    pub(super) approved: BTreeSet<String>,
    /// Failures of moltkeeper's own.
    pub(super) internal: Vec<String>,
}

pub(super) struct Cast<'a> {
    script: &'a Script,
    keeper: &'a Moltkeeper,
    network: &'a Network,
    crashes: &'a Crashes,
    tally: &'a Tally,
    /// Someone else's Moltbook post.
    post: String,
    started: Instant,
    /// Whether to print every result, as when one seed is looked into.
    verbose: bool,
    challenges_met: RefCell<BTreeSet<String>>,
    told: RefCell<Told>,
}

fn text_of(entry: &Value) -> &str {
    entry["text"].as_str().unwrap_or_default()
}

impl<'a> Cast<'a> {
    pub(super) fn new(
        script: &'a Script,
        world: &World,
        keeper: &'a Moltkeeper,
        network: &'a Network,
        crashes: &'a Crashes,
        tally: &'a Tally,
    ) -> Self {
        Self {
            script,
            keeper,
            network,
            crashes,
            tally,
            post: world.some_post(),
            started: Instant::now(),
            verbose: std::env::var_os("SEED").is_some() && std::env::var_os("SEEDS").is_none(),
            challenges_met: RefCell::default(),
            told: RefCell::default(),
        }
    }

    pub(super) async fn play(&self, act: &[Step]) {
        join_all(act.iter().map(|step| self.take(step))).await;
    }

    /// Brings whatever is still open to an end if it can, and makes each write one last time.
    pub(super) async fn tidy_up(&self) {
        for entry in self.outbox().await {
            if entry["status"] == "held" {
                let is_late = entry["held_for"].as_array().is_some_and(|why| why.contains(&json!("late")));
                self.tally.note_if(is_late, Seen::HeldAsLate);
                self.decide("approve", &entry).await;
            }
            self.call("outbox", json!({"action": "retry", "id": entry["entry"]})).await;
        }
        for write in &self.script.writes {
            self.say(write).await;
        }
    }

    pub(super) fn told(&self) -> Told {
        self.told.take()
    }

    /// Every entry, as the agent is shown it.
    pub(super) async fn journal(&self) -> Vec<Value> {
        let mut entries = Vec::new();
        loop {
            let reply = self.keeper.call("outbox", json!({"id": entries.len() + 1})).await;
            if reply.is_error {
                return entries;
            }
            entries.push(reply.data);
        }
    }

    async fn take(&self, step: &Step) {
        sleep(step.at).await;
        let write = &self.script.writes[step.choice % self.script.writes.len()];
        match &step.kind {
            StepKind::Say(times) => drop(join_all((0..*times).map(|_| self.say(write))).await),
            StepKind::Crowd(times) => {
                let met = self.wait_for(|| self.network.carries(&write.text)).await;
                self.tally.note_if(met, Seen::CrowdInFlight);
                join_all((0..*times).map(|_| self.say(write))).await;
            }
            StepKind::Cancel(after) => {
                let cancelled = timeout(*after, self.say(write)).await.is_err();
                self.tally.note_if(cancelled && self.network.carries(&write.text), Seen::CancelledInFlight);
            }
            StepKind::Like => {
                let like = || self.call("engage_like", json!({"ref": format!("moltbook:{}", self.post)}));
                tokio::join!(like(), like());
            }
            StepKind::SendOutbox => drop(self.call("outbox", json!({"action": "send"})).await),
            StepKind::Background => self.keeper.run_due().await,
            StepKind::Crash(part) => self.crash(*part, write).await,
            about_an_entry => {
                let mut entries = self.outbox().await;
                let held = |entry: &Value| entry["status"] == "held";
                if matches!(about_an_entry, StepKind::Approve) && entries.iter().any(held) {
                    entries.retain(held);
                }
                if let Some(at) = step.choice.checked_rem(entries.len()) {
                    self.handle_entry(about_an_entry, &entries[at]).await;
                }
            }
        }
    }

    async fn handle_entry(&self, kind: &StepKind, entry: &Value) {
        let id = &entry["entry"];
        let in_flight = self.network.carries(text_of(entry));
        let (reply, seen) = match kind {
            StepKind::Edit(text) => {
                (self.call("outbox", json!({"action": "edit", "id": id, "text": text})).await, Seen::Edit)
            }
            StepKind::Move(at) => {
                (self.call("outbox", json!({"action": "edit", "id": id, "at": at})).await, Seen::Move)
            }
            StepKind::Drop => (self.call("outbox", json!({"action": "drop", "id": id})).await, Seen::Drop),
            StepKind::Reject => (self.decide("reject", entry).await, Seen::Rejection),
            StepKind::Approve => {
                let approved = self.decide("approve", entry).await;
                self.call("outbox", json!({"action": "send"})).await;
                (approved, Seen::Approval)
            }
            StepKind::OperatorRetry => return drop(self.decide("retry", entry).await),
            _ => return drop(self.call("outbox", json!({"action": "retry", "id": id})).await),
        };
        self.tally.note_if(!reply.is_error, seen);
        self.tally.note_if(in_flight, Seen::ChangeInFlight);
    }

    /// Arms a panic, and makes a call that is likely to set it off.
    async fn crash(&self, part: Part, write: &Write) {
        self.crashes.arm(part);
        let watch = async {
            let struck = self.wait_for(|| !self.crashes.is_armed(part)).await;
            self.tally.note_if(struck && self.network.is_busy(), Seen::RestartInFlight);
        };
        match part {
            Part::Client => {
                _ = tokio::join!(watch, self.call("engage_feed", json!({"platform": write.platform()})))
            }
            Part::Sender => _ = tokio::join!(watch, self.say(write)),
            // Whichever batch comes next is hit, and that may be one which records a send.
            Part::Store => {}
        }
    }

    /// Returns whether `holds` came true within ten seconds.
    async fn wait_for(&self, holds: impl Fn() -> bool) -> bool {
        let poll = async {
            while !holds() {
                sleep(Duration::from_millis(50)).await;
            }
        };
        timeout(Duration::from_secs(10), poll).await.is_ok()
    }

    async fn say(&self, write: &Write) {
        self.tally.note_if(self.network.carries(&write.text), Seen::RepeatInFlight);
        let (tool, arguments) = write.call(&self.post);
        let data = self.call(tool, arguments).await.data;
        self.tally.note_if(data["status"] == "sending", Seen::LeftInFlight);
        if data["status"] == "published" || data["status"] == "already" {
            self.told.borrow_mut().published.insert(data["entry"].as_u64().unwrap());
        }
    }

    pub(super) async fn outbox(&self) -> Vec<Value> {
        self.keeper.command(["outbox"]).await.data["items"].as_array().cloned().unwrap_or_default()
    }

    async fn decide(&self, decision: &str, entry: &Value) -> Reply {
        let (id, began) = (entry["entry"].to_string(), Instant::now());
        let reply = self.keeper.command(["outbox", decision, &id]).await;
        self.hear(began, &format!("operator: {decision} {id}"), &reply);
        if decision == "approve" && !reply.is_error {
            self.told.borrow_mut().approved.insert(text_of(&reply.data["items"][0]).to_owned());
        }
        reply
    }

    /// Makes a call, and answers any new challenge in its result twice at once.
    pub(super) async fn call(&self, tool: &str, arguments: Value) -> Reply {
        let reply = self.plain_call(tool, arguments).await;
        self.answer_challenges(&reply).await;
        reply
    }

    async fn answer_challenges(&self, reply: &Reply) {
        let lists = ["items", "open_challenges"].map(|list| reply.data[list].as_array());
        for entry in lists.into_iter().flatten().flatten().chain([&reply.data]) {
            let Some(code) = entry["challenge"]["code"].as_str() else { continue };
            if self.challenges_met.borrow_mut().insert(code.to_owned()) {
                let answer = solve(entry["challenge"]["text"].as_str().unwrap()).unwrap();
                let verify = || {
                    self.plain_call("moltbook_verify", json!({"verification_code": code, "answer": answer}))
                };
                let (one, other) = tokio::join!(verify(), verify());
                self.tally.note_if(!one.is_error || !other.is_error, Seen::ChallengeAnswered);
                for verdict in [one, other] {
                    Box::pin(self.answer_challenges(&verdict)).await;
                }
            }
        }
    }

    async fn plain_call(&self, tool: &str, arguments: Value) -> Reply {
        let began = Instant::now();
        let reply = self.keeper.call(tool, &arguments).await;
        self.hear(began, &format!("{tool} {arguments}"), &reply);
        reply
    }

    fn hear(&self, began: Instant, call: &str, reply: &Reply) {
        self.tally.note(Seen::Call);
        if self.verbose {
            println!(
                "{:.3?} to {:.3?} {call}\n    {}",
                began - self.started,
                self.started.elapsed(),
                reply.text
            );
        }
        assert!(began.elapsed() < Duration::from_secs(45), "seed {}: {call} took too long", self.script.seed);
        let is_internal = |kind| matches!(kind, FailureKind::Internal | FailureKind::Storage);
        if reply.failure.as_ref().is_some_and(|failure| is_internal(failure.kind)) {
            self.told.borrow_mut().internal.push(reply.text.clone());
        }
    }
}
