//! An agent that retries, repeats itself, ignores challenges and pastes keys.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use base64::Engine;
use fastrand::Rng;
use futures::future::join_all;
use regex::Regex;
use serde_json::{Value, json};

use super::SERVICES;
use super::machine::Machine;
use crate::support::{Agent, Answer, DAY, MINUTE, World, sentence};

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
    fn note(&mut self, answer: &Answer) {
        let result = &answer.text;
        let entry = word_after(result, "outbox entry ")
            .filter(|_| !["duplicate", "conduct"].iter().any(|kind| result.starts_with(kind)));
        self.accepted |= !answer.is_error || entry.is_some();
        self.published |= result.starts_with("Published") || result.starts_with("Already published");
        self.entry = entry.map(str::to_owned).or(self.entry.take());
    }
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
    endings: Regex,
    pub(super) diary: Diary,
}

fn word_after<'t>(text: &'t str, label: &str) -> Option<&'t str> {
    text.split_once(label)?.1.split(|c: char| !c.is_ascii_digit()).next()
}

impl<'a> Careless<'a> {
    pub(super) async fn new(world: &'a World, seed: u64) -> Self {
        let ended = "is (?:not sent|of unknown outcome, and given up)";
        let endings = format!(
            r"(?m)^(?:- )?(?:Ended: )?(\d+): .* {ended}|entry (\d+) {ended}|Nobody can see \S*[:#]([\w-]+)\."
        );
        let (machine, endings) = (Machine::new(world).await, Regex::new(&endings).unwrap());
        Self {
            world,
            machine,
            random: Rng::with_seed(seed),
            neglect: 0,
            lately: Vec::new(),
            not_backed_up: Vec::new(),
            endings,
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
        // What has ended is told only once, and the backup knows nothing of it.
        let outbox = self.call("outbox", json!({})).await.text;
        for (_, text) in &self.not_backed_up {
            let told = self.diary.texts.get_mut(text).unwrap();
            let is_its_line = |line: &&str| line.split_once(':').map(|(id, _)| id) == told.entry.as_deref();
            told.lost_with_the_store =
                outbox.lines().find(is_its_line).is_some_and(|line| line.contains("is queued"));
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
        if self.agent().command(&["status"]).await.ok().contains("outbox allow moltbook") {
            self.agent().command(&["outbox", "allow", "moltbook"]).await.ok();
            self.diary.stops += 1;
        }
    }

    async fn work_the_outbox(&mut self) {
        let listed = self.call("outbox", json!({})).await.text;
        for id in listed.lines().filter_map(|line| word_after(line, "action=retry id=")) {
            self.call("outbox", json!({"action": "retry", "id": id})).await;
        }
        for _ in 0..listed.matches("is queued").count() {
            self.call("outbox", json!({"action": "send"})).await;
        }
    }

    async fn answer_the_inbox(&mut self) {
        let inbox = self.call("engage_inbox", json!({"limit": 50})).await.text;
        for line in inbox.lines().filter(|line| line.contains(" asker")) {
            let target = line.split(' ').next().unwrap();
            let id = target.split_once('#').or(target.split_once(':')).unwrap().1;
            self.diary.shown.insert(id.to_owned());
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
            answers.iter().for_each(|answer| self.diary.texts.entry(text.clone()).or_default().note(answer));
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
    async fn call_at_once(&mut self, tool: &str, arguments: &Value) -> Vec<Answer> {
        let stored = || SERVICES.map(|service| self.world.sandbox.published(service).len());
        let (copies, before) = (self.random.usize(2..6), stored());
        let (answers, sent, ()) = tokio::join!(
            join_all((0..copies).map(|_| self.agent().call(tool, arguments.clone()))),
            self.agent().call("outbox", json!({"action": "send"})),
            self.agent().keeper().run_due(),
        );
        self.diary.overlaps += u32::from(stored() != before);
        let mut challenges = BTreeSet::new();
        for answer in answers.iter().chain([&sent]) {
            self.heed(answer, &mut challenges).await;
        }
        answers
    }

    async fn call(&mut self, tool: &str, arguments: Value) -> Answer {
        let answer = self.agent().call(tool, arguments).await;
        self.heed(&answer, &mut BTreeSet::new()).await;
        if tool == "outbox" {
            self.world.sandbox.release_late_writes();
        }
        answer
    }

    /// Notes what a result reports as ended, and deals in its own way with a challenge that is not
    /// among those it has `met`.
    async fn heed(&mut self, answer: &Answer, met: &mut BTreeSet<String>) {
        let mut seen = answer.text.clone();
        assert!(!seen.starts_with("internal") && !seen.starts_with("storage"), "{seen}");
        if let Some((_, notice)) = answer.text.split_once("verification_code=")
            && met.insert(notice.split_whitespace().next().unwrap().to_owned())
        {
            let challenge = notice.split_inclusive("[USER_CONTENT_END]").next().unwrap();
            match (self.sometimes(self.neglect), self.random.bool()) {
                (false, _) => seen += &format!("\n{}", self.agent().solve(challenge).await.text),
                (true, true) => seen += &format!("\n{}", self.agent().answer(challenge, -1.0).await.text),
                (true, false) => self.world.advance(self.random.u32(..8) * MINUTE),
            }
        }
        let endings = self.endings.captures_iter(&seen);
        self.diary.ended.extend(
            endings.filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str().to_owned())),
        );
    }
}
