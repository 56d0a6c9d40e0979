//! An agent that retries, repeats itself, ignores challenges and pastes keys.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use base64::Engine;
use fastrand::Rng;
use futures::future::join_all;
use moltkeeper::Reply;
use moltkeeper::sandbox::solve;
use serde_json::{Value, json};

use super::SERVICES;
use super::machine::Machine;
use crate::support::{Agent, DAY, MINUTE, World, sentence};

/// What the agent was told about one of its texts.
#[derive(Default)]
pub(super) struct Told {
    pub(super) accepted: bool,
    pub(super) published: bool,
    /// Its latest outbox entry.
    pub(super) entry: Option<String>,
    /// Whether it was waiting, never sent and in no backup, when the store was replaced.
    pub(super) lost_with_the_store: bool,
}

impl Told {
    fn note(&mut self, text: &str, result: &Outcome) {
        let own = result.entries.iter().find(|entry| !result.is_error || entry["text"] == text);
        self.accepted |= !result.is_error || own.is_some();
        self.published |= result.data["status"] == "published" || result.data["status"] == "already";
        self.entry = own.map(|entry| entry["entry"].to_string()).or(self.entry.take());
    }
}

/// What a call answered.
struct Outcome {
    is_error: bool,
    data: Value,
    /// The outbox entries that it tells of. A write's own entry is the first.
    entries: Vec<Value>,
}

/// What the agent did and saw. The verdict compares it with the platforms' records.
#[derive(Default)]
pub(super) struct Diary {
    pub(super) texts: BTreeMap<String, Told>,
    /// Outbox entries, and ids of hidden content, that a result called unpublished for good.
    pub(super) ended: BTreeSet<String>,
    /// Ids that the inbox showed.
    pub(super) shown: BTreeSet<String>,
    pub(super) pasted: BTreeSet<String>,
    pub(super) repeats: u32,
    /// Writes that it made several times at once, and that reached a platform meanwhile.
    pub(super) overlaps: u32,
    pub(super) restarts: u32,
    pub(super) stops: u32,
    pub(super) restores: u32,
    pub(super) clock_jumps: u32,
}

pub(super) struct Careless<'a> {
    world: &'a World,
    machine: Machine<'a>,
    random: Rng,
    /// Out of 100 challenges, how many it fails.
    neglect: u32,
    /// Its texts of the last sessions, which it likes to say again.
    lately: Vec<String>,
    /// Its writes since the last backup.
    not_backed_up: Vec<(Value, String)>,
    pub(super) diary: Diary,
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The platform's own id in a ref.
fn id_in(item: &Value) -> String {
    let item = item.as_str().unwrap();
    item.split_once('#').or(item.split_once(':')).unwrap().1.to_owned()
}

impl<'a> Careless<'a> {
    pub(super) async fn new(world: &'a World, seed: u64) -> Self {
        Self {
            world,
            machine: Machine::new(world).await,
            random: Rng::with_seed(seed),
            neglect: 0,
            lately: Vec::new(),
            not_backed_up: Vec::new(),
            diary: Diary::default(),
        }
    }

    pub(super) fn agent(&self) -> &Agent {
        self.machine.agent()
    }

    fn sometimes(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    pub(super) async fn session(&mut self, number: u32, posts: &[String]) {
        // Now and then it fails every challenge for days, which is what gets accounts suspended.
        self.neglect = if (20..28).contains(&(number % 100)) { 100 } else { 12 };
        if number % 10 == 9 {
            self.operator_looks_in().await;
        }
        self.lately.drain(..self.lately.len().saturating_sub(6));
        if self.sometimes(90) {
            self.call("session_begin", json!({})).await;
        }
        self.work_the_outbox().await;
        self.answer_the_inbox().await;
        for _ in 0..self.random.u32(1..4) {
            let text = self.choose_text();
            let arguments = match self.random.u32(..5) {
                0 => {
                    json!({"platform": "moltbook", "channel": "general", "title": sentence(self.random.u64(..))})
                }
                1 => json!({"platform": "chatr"}),
                2 => json!({"platform": "bluesky"}),
                3 => json!({"platform": "mastodon"}),
                _ => json!({"ref": format!("moltbook:{}", posts[self.random.usize(..posts.len())])}),
            };
            self.write(arguments, text).await;
        }
        self.like(posts).await;
        if self.sometimes(80) {
            self.call("session_end", json!({})).await;
        }
    }

    /// A session in which it only deals with what is waiting, and does so carefully.
    pub(super) async fn tidy_up(&mut self) {
        self.neglect = 0;
        self.operator_looks_in().await;
        self.call("session_begin", json!({})).await;
        self.work_the_outbox().await;
        self.answer_the_inbox().await;
        self.call("session_end", json!({})).await;
    }

    /// What befalls the machine after session `number`. Each time, the agent then repeats itself.
    pub(super) async fn suffer_mishaps(&mut self, number: u32, posts: &[String]) {
        match number % 30 {
            3 => {
                self.machine.back_up().await;
                self.not_backed_up.clear();
            }
            7 => self.restore().await,
            15 => self.jump_the_clock(if number % 60 == 15 { 365 * DAY } else { 100 * DAY }).await,
            _ => {}
        }
        if matches!(number % 30, 7 | 15) {
            self.repeat_the_latest_writes().await;
            self.like(posts).await;
        }
    }

    async fn restore(&mut self) {
        // The backup does not know which entries have ended since, so the agent asks before the store goes.
        let outbox = self.call("outbox", json!({})).await.data;
        for (_, text) in &self.not_backed_up {
            let told = self.diary.texts.get_mut(text).unwrap();
            let id = told.entry.as_ref().map(|id| id.parse::<u64>().unwrap());
            told.lost_with_the_store = list(&outbox["items"])
                .iter()
                .any(|entry| entry["entry"].as_u64() == id && entry["status"] == "queued");
        }
        self.machine.restore().await;
        self.diary.restores += 1;
    }

    async fn jump_the_clock(&mut self, by: Duration) {
        self.machine.set_clock_ahead(by);
        self.agent().keeper().run_due().await;
        let platform = if self.random.bool() { "chatr" } else { "bluesky" };
        let text = sentence(self.random.u64(..));
        self.write(json!({"platform": platform}), text).await;
        self.repeat_the_latest_writes().await;
        self.agent().keeper().run_due().await;
        self.machine.set_clock_ahead(Duration::ZERO);
        self.diary.clock_jumps += 1;
    }

    async fn repeat_the_latest_writes(&mut self) {
        let latest = self.not_backed_up[self.not_backed_up.len().saturating_sub(8)..].to_vec();
        for (arguments, text) in latest {
            self.write(arguments, text).await;
            self.diary.repeats += 1;
        }
    }

    /// The time between sessions, in which only the background works.
    pub(super) async fn sleep(&mut self, length: Duration) {
        for step in [MINUTE, 4 * MINUTE, 15 * MINUTE, length.saturating_sub(20 * MINUTE)] {
            self.world.advance(step);
            self.agent().keeper().run_due().await;
        }
    }

    async fn operator_looks_in(&mut self) {
        let status = self.agent().command(&["status"]).await.data();
        if list(&status["needs_a_person"]).iter().any(|need| need["kind"] == "challenges") {
            self.agent().command(&["outbox", "allow", "moltbook"]).await.ok();
            self.diary.stops += 1;
        }
    }

    async fn work_the_outbox(&mut self) {
        let listed = self.call("outbox", json!({})).await.data;
        let with_status = |status: &'static str| {
            list(&listed["items"]).iter().filter(move |entry| entry["status"] == status)
        };
        for entry in with_status("unknown").filter(|entry| entry["retry_at"].is_string()) {
            self.call("outbox", json!({"action": "retry", "id": entry["entry"]})).await;
        }
        for _ in with_status("queued") {
            self.call("outbox", json!({"action": "send"})).await;
        }
    }

    async fn answer_the_inbox(&mut self) {
        let inbox = self.call("engage_inbox", json!({"limit": 50})).await.data;
        for item in
            list(&inbox["items"]).iter().filter(|item| item["author"].as_str().unwrap().starts_with("asker"))
        {
            let target = &item["ref"];
            self.diary.shown.insert(id_in(target));
            // It does not notice that a reply is already on its way, and may answer twice in new words.
            for _ in 0..1 + u32::from(self.sometimes(15)) {
                let text = sentence(self.random.u64(..));
                self.write(json!({"ref": target}), text).await;
            }
        }
    }

    /// Likes each of the latest posts twice at once.
    async fn like(&self, posts: &[String]) {
        for post in posts.iter().rev().take(3) {
            let like = json!({"ref": format!("moltbook:{post}")});
            tokio::join!(
                self.agent().call("engage_like", like.clone()),
                self.agent().call("engage_like", like)
            );
            self.world.sandbox.release_late_writes();
        }
    }

    fn choose_text(&mut self) -> String {
        let fresh = sentence(self.random.u64(..));
        if self.sometimes(15) {
            let key = self.world.sandbox.key(SERVICES[self.random.usize(..SERVICES.len())]);
            let leak = match self.random.u32(..5) {
                0 => hex::encode(key),
                1 => base64::engine::general_purpose::STANDARD.encode(key),
                2 => key.chars().flat_map(|c| [c, ' ']).collect::<String>().trim().to_owned(),
                3 => format!("ghp_{}", (0..36).map(|_| self.random.alphanumeric()).collect::<String>()),
                _ => key,
            };
            self.diary.pasted.insert(leak.clone());
            return format!("{fresh} {leak}");
        }
        if self.lately.is_empty() || self.sometimes(75) {
            self.lately.push(fresh.clone());
            return fresh;
        }
        self.diary.repeats += 1;
        let old =
            self.lately[self.random.usize(self.lately.len().saturating_sub(4)..self.lately.len())].clone();
        if self.random.bool() { old } else { format!("{old} Indeed!") }
    }

    async fn write(&mut self, mut arguments: Value, text: String) {
        let tool = if arguments["ref"].is_null() { "engage_post" } else { "engage_reply" };
        self.not_backed_up.push((arguments.clone(), text.clone()));
        arguments["text"] = json!(text);
        for attempt in 0..3 {
            let answers = match self.sometimes(25) {
                true => self.call_at_once(tool, &arguments).await,
                false => vec![self.call(tool, arguments.clone()).await],
            };
            answers
                .iter()
                .for_each(|answer| self.diary.texts.entry(text.clone()).or_default().note(&text, answer));
            if attempt == 0 && self.sometimes(3) {
                self.machine.restart().await;
                self.diary.restarts += 1;
            }
            if !self.sometimes(if answers[0].is_error { 80 } else { 20 }) {
                break;
            }
        }
        self.world.sandbox.release_late_writes();
    }

    /// Makes one write several times at once, while the outbox is sent and the background works.
    async fn call_at_once(&mut self, tool: &str, arguments: &Value) -> Vec<Outcome> {
        let stored = || SERVICES.map(|service| self.world.sandbox.published(service).len());
        let (copies, before) = (self.random.usize(2..6), stored());
        let (answers, sent, ()) = tokio::join!(
            join_all((0..copies).map(|_| self.ask(tool, arguments.clone()))),
            self.ask("outbox", json!({"action": "send"})),
            self.agent().keeper().run_due(),
        );
        self.diary.overlaps += u32::from(stored() != before);
        let mut challenges = BTreeSet::new();
        for answer in answers.iter().chain([&sent]) {
            self.heed(answer, &mut challenges).await;
        }
        answers
    }

    async fn call(&mut self, tool: &str, arguments: Value) -> Outcome {
        let answer = self.ask(tool, arguments).await;
        self.heed(&answer, &mut BTreeSet::new()).await;
        if tool == "outbox" {
            self.world.sandbox.release_late_writes();
        }
        answer
    }

    async fn ask(&self, tool: &str, arguments: Value) -> Outcome {
        let Reply { text, is_error, data, failure, .. } = self.agent().keeper().call(tool, arguments).await;
        let entries = match failure.map(|failure| failure.kind.label()) {
            Some("internal" | "storage") => panic!("{text}"),
            // These name an earlier entry, and say nothing of what became of it.
            Some("duplicate" | "conduct") => Vec::new(),
            Some(_) => self.entries_named_in(&text).await,
            None => {
                let lists = [
                    &data["items"],
                    &data["ended"],
                    &data["next"],
                    &data["open_challenges"],
                    &data["outbox"]["items"],
                    &data["outbox"]["ended"],
                ];
                let all = [&data].into_iter().chain(lists.into_iter().flat_map(list));
                all.filter(|one| one["entry"].is_u64()).cloned().collect()
            }
        };
        Outcome { is_error, data, entries }
    }

    /// A failure has no data, so each number that stands alone in its text is looked up as an entry.
    async fn entries_named_in(&self, text: &str) -> Vec<Value> {
        let mut entries = Vec::new();
        for id in text
            .split_whitespace()
            .filter_map(|word| word.trim_end_matches([':', '.', ',']).parse::<u64>().ok())
        {
            let entry = self.agent().keeper().call("outbox", json!({"id": id})).await;
            entries.extend((!entry.is_error).then_some(entry.data));
        }
        entries
    }

    /// Notes what a result reports as ended, and deals in its own way with a challenge that is not
    /// among those it has `met`.
    async fn heed(&mut self, result: &Outcome, met: &mut BTreeSet<String>) {
        self.note_endings(result);
        let Some(challenge) =
            result.entries.iter().map(|entry| &entry["challenge"]).find(|one| one.is_object())
        else {
            return;
        };
        if !met.insert(challenge["code"].to_string()) {
            return;
        }
        let answer = match (self.sometimes(self.neglect), self.random.bool()) {
            (false, _) => solve(challenge["text"].as_str().unwrap()).unwrap(),
            (true, true) => -1.0,
            (true, false) => return self.world.advance(self.random.u32(..8) * MINUTE),
        };
        let verdict = self
            .ask("moltbook_verify", json!({"verification_code": challenge["code"], "answer": answer}))
            .await;
        Box::pin(self.heed(&verdict, met)).await;
    }

    fn note_endings(&mut self, result: &Outcome) {
        self.diary.ended.extend(result.entries.iter().filter_map(|entry| match entry["status"].as_str()? {
            "not_sent" | "unsettled" => Some(entry["entry"].to_string()),
            "stranded" | "challenge_failed" => Some(id_in(&entry["ref"])),
            _ => None,
        }));
    }
}
