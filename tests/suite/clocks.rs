//! A machine whose clock is wrong for a while, beside platforms whose clocks are right.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use chrono::TimeDelta;
use moltkeeper::sandbox::{Fault, Service, SuspensionStyle, When};
use moltkeeper::{Clock, Time};
use serde_json::{Value, json};

use crate::support::{Agent, Answer, DAY, HOUR, Hook, MINUTE, World, assert_has, sentence};
use crate::writing::{briefing, minutes_to_wait, problem_line, problems, status, string};

const YEAR: i64 = 365;

/// The world's clock, set wrong.
struct WrongClock {
    right: Arc<dyn Clock>,
    minutes: AtomicI64,
}

impl WrongClock {
    fn lead(&self) -> TimeDelta {
        TimeDelta::minutes(self.minutes.load(Ordering::SeqCst))
    }
}

#[async_trait::async_trait]
impl Clock for WrongClock {
    fn now(&self) -> Time {
        self.right.now() + self.lead()
    }

    async fn sleep_until(&self, moment: Time) {
        self.right.sleep_until(moment - self.lead()).await;
    }
}

struct Machine {
    world: World,
    clock: Arc<WrongClock>,
    agent: Agent,
    hook: Hook,
    post: String,
}

impl Machine {
    /// With the platforms' real limits, and a clock that starts `days` ahead.
    async fn start(days: i64) -> Self {
        let (mut world, hook) = (World::strict().await, Hook::start().await);
        world.sandbox.rules(|rules| rules.challenges = false);
        world.configure(&format!("alerts.webhook = '{}'\n{}", hook.url("/alert"), hook.allowance()));
        let clock = Arc::new(WrongClock { right: world.clock(), minutes: (days * 1_440).into() });
        let agent = Agent::Embedded(world.builder().clock(clock.clone()).start().await.unwrap());
        Self { post: world.some_post(), world, clock, agent, hook }
    }

    fn set_ahead(&self, days: i64) {
        self.set_minutes_ahead(days * 1_440);
    }

    fn set_minutes_ahead(&self, minutes: i64) {
        self.clock.minutes.store(minutes, Ordering::SeqCst);
    }

    async fn restart_ahead(self, days: i64) -> Self {
        self.agent.close().await;
        self.clock.minutes.store(days * 1_440, Ordering::SeqCst);
        let agent = Agent::Embedded(self.world.builder().clock(self.clock.clone()).start().await.unwrap());
        Self { agent, ..self }
    }

    async fn pass(&self, time: Duration) {
        self.world.advance(time);
        self.agent.keeper().run_due().await;
    }

    async fn comment(&self, number: u64) -> Answer {
        self.agent.call("moltbook_comment", json!({"post_id": self.post, "content": sentence(number)})).await
    }

    async fn comment_elsewhere(&self, number: u64) {
        let arguments = json!({"post_id": self.world.some_post(), "content": sentence(number)});
        self.agent.call("moltbook_comment", arguments).await.is("published");
    }

    async fn read(&self) -> Answer {
        self.agent.call("moltbook_post", json!({"post_id": self.post})).await
    }

    async fn status(&self) -> Answer {
        status(&self.agent).await
    }

    fn published(&self) -> usize {
        self.world.said(Service::Moltbook).len()
    }

    fn hits(&self, path: &str) -> Vec<Value> {
        let hits = self.hook.hits().into_iter().filter(|hit| hit.path == path);
        hits.map(|hit| serde_json::from_str(&hit.body).unwrap_or_default()).collect()
    }

    async fn journal_length(&self) -> usize {
        let path = self.world.folder().join("backup.jsonl");
        self.agent.command(&["export", path.to_str().unwrap()]).await.ok();
        std::fs::read_to_string(path).unwrap().matches(r#"{"table":"journal","#).count()
    }
}

fn new_post(number: u64) -> Value {
    json!({"platform": "moltbook", "channel": "general", "title": sentence(number), "text": sentence(number + 1)})
}

#[tokio::test]
async fn a_write_under_a_clock_a_year_off_locks_nothing_once_it_is_right() {
    for (first, wrong, restart) in [(YEAR, YEAR, true), (0, YEAR, false), (0, -YEAR, true)] {
        let mut machine = Machine::start(first).await;
        machine.read().await.ok();
        machine.set_ahead(wrong);
        machine.comment(1).await.is("published");
        if restart {
            machine = machine.restart_ahead(0).await;
        }
        machine.set_ahead(0);
        machine.world.advance(2 * MINUTE);
        machine.read().await.ok();
        machine.comment(2).await.is("published");
        machine.comment(1).await;
        assert_eq!(machine.published(), 2);

        machine.pass(8 * DAY).await;
        machine.comment_elsewhere(1).await;
    }
}

#[tokio::test]
async fn a_cooldown_and_the_draft_behind_it_keep_their_length_when_the_clock_is_put_right() {
    let machine = Machine::start(YEAR).await;
    machine.agent.ok("engage_post", new_post(1)).await;
    let queued = machine.agent.call("engage_post", new_post(3)).await.is("queued");
    assert_eq!(minutes_to_wait(machine.clock.now(), &queued), 30);
    let machine = machine.restart_ahead(0).await;
    machine.pass(10 * MINUTE).await;
    machine.agent.ok("outbox", json!({"action": "send"})).await;
    assert_eq!(machine.world.writes(Service::Moltbook), 1);
    machine.pass(21 * MINUTE).await;
    machine.agent.ok("outbox", json!({"action": "send"})).await;
    assert_eq!(machine.published(), 2);
    assert_eq!(problems(&machine.restart_ahead(0).await.status().await), [""; 0]);
}

#[tokio::test]
async fn a_rate_limit_and_a_suspension_last_as_long_as_the_platform_said() {
    for (wrong, corrected) in [(YEAR, 0), (-YEAR, -YEAR)] {
        let machine = Machine::start(wrong).await;
        machine.read().await.ok();
        machine.world.sandbox.moltbook_suspend(HOUR, SuspensionStyle::default());
        machine.comment(1).await;
        machine.world.sandbox.inject(Service::Moltbook, Fault::RateLimited(20 * MINUTE), When::next(1));
        machine.read().await.err();
        machine.set_ahead(corrected);
        machine.pass(10 * MINUTE).await;
        machine.read().await.err();
        let status = machine.status().await;
        let why = &status.data()["platforms"]["moltbook"]["no_writes"];
        status.wording().about(string(why)).says("how long a suspension lasts");
        assert_has(string(why), &["50m"]);
        machine.pass(51 * MINUTE).await;
        machine.read().await.ok();
        machine.comment(1).await.ok();
        assert_eq!(machine.published(), 1);
    }
}

#[tokio::test]
async fn a_jump_that_the_platforms_date_contradicts_ends_none_of_its_waits() {
    for wait in ["rate limit", "suspension"] {
        for (minutes, is_put_right) in [(180, false), (70, false), (70, true), (180, true), (1_440, true)] {
            let mut machine = Machine::start(0).await;
            let sandbox = machine.world.sandbox.clone();
            match wait {
                "suspension" => sandbox.moltbook_suspend(HOUR, SuspensionStyle::default()),
                _ => sandbox.inject(Service::Moltbook, Fault::RateLimited(HOUR), When::next(1).writes()),
            }
            machine.agent.call("engage_post", new_post(1)).await;
            if minutes == 1_440 {
                machine = machine.restart_ahead(1).await;
            }
            machine.set_minutes_ahead(minutes);
            for step in 1..=6 {
                machine.pass(9 * MINUTE).await;
                machine.agent.call("engage_post", new_post(1)).await;
                if is_put_right && step == 3 {
                    machine.set_ahead(0);
                }
            }
            assert_eq!(machine.world.writes(Service::Moltbook), 1, "{wait} {minutes} {is_put_right}");
            // A jump this short is not recorded, so undoing it makes the wait one step of nine minutes longer.
            machine.pass(if (minutes, is_put_right) == (70, true) { 17 * MINUTE } else { 8 * MINUTE }).await;
            machine.agent.call("engage_post", new_post(1)).await;
            assert_eq!(machine.published(), 1, "{wait} {minutes} {is_put_right}");
        }
    }
}

#[tokio::test]
async fn a_wait_that_was_over_does_not_come_back_when_a_jump_is_undone() {
    for is_named_during_the_jump in [false, true] {
        let machine = Machine::start(0).await;
        machine.read().await.ok();
        machine.set_ahead(100 * i64::from(is_named_during_the_jump));
        let sandbox = &machine.world.sandbox;
        sandbox.inject(Service::Moltbook, Fault::RateLimited(MINUTE), When::next(1).writes());
        machine.comment(1).await;
        sandbox.inject(Service::Moltbook, Fault::RateLimited(MINUTE), When::next(1));
        machine.read().await.err();
        machine.pass(HOUR).await;
        machine.comment(1).await.ok();
        machine.set_ahead(100);
        machine.read().await.ok();

        machine.set_ahead(0);
        machine.pass(HOUR).await;
        machine.read().await.ok();
        machine.comment_elsewhere(2).await;
    }
}

#[tokio::test]
async fn a_contradicted_jump_ends_neither_a_cooldown_nor_a_limit_on_reads() {
    let machine = Machine::start(0).await;
    machine.agent.ok("engage_post", new_post(1)).await;
    machine.set_minutes_ahead(180);
    machine.read().await.ok();
    machine.agent.call("engage_post", new_post(3)).await;
    assert_eq!(machine.world.writes(Service::Moltbook), 1);

    machine.world.sandbox.inject(Service::Moltbook, Fault::RateLimited(HOUR), When::next(1));
    machine.read().await.err();
    machine.set_minutes_ahead(360);
    // The jump is only noticed from the date in the platform's next answer, so one request goes out.
    machine.read().await;
    let requests = machine.world.sandbox.requests(Service::Moltbook).len();
    machine.read().await.err();
    assert_eq!(machine.world.sandbox.requests(Service::Moltbook).len(), requests);
    machine.world.advance(HOUR + MINUTE);
    machine.read().await.ok();
}

#[tokio::test]
async fn a_circuit_that_opened_a_year_ahead_is_probed_after_its_cooldown() {
    let machine = Machine::start(YEAR).await;
    machine.world.sandbox.inject(Service::Moltbook, Fault::Outage, When::always());
    for _ in 0..3 {
        machine.read().await.err();
    }
    machine.world.sandbox.heal(Service::Moltbook).unwrap();
    let machine = machine.restart_ahead(0).await;
    machine.read().await.refused("circuit_open");
    machine.pass(DAY + HOUR).await;
    machine.read().await.ok();
}

#[tokio::test]
async fn a_challenge_from_a_year_ahead_expires_in_its_minutes() {
    let machine = Machine::start(YEAR).await;
    machine.world.sandbox.rules(|rules| rules.challenges = true);
    machine.comment(1).await.ok();
    machine.set_ahead(0);
    machine.pass(MINUTE).await;
    let pending = machine.status().await;
    let stage = &pending.data()["outbox"][0]["stage"];
    pending.wording().about(string(stage)).says("a challenge is open");
    machine.pass(10 * MINUTE).await;
    assert_eq!(machine.status().await.data()["outbox"], json!([]));
}

#[tokio::test]
async fn a_refused_bluesky_login_is_tried_again_within_its_hold() {
    let machine = Machine::start(YEAR).await;
    let feed = async || machine.agent.call("engage_feed", json!({"platform": "bluesky"})).await;
    machine.world.sandbox.inject(Service::Bluesky, Fault::KeyRejected, When::next(1));
    feed().await.err();
    feed().await.err();
    machine.set_ahead(0);
    machine.pass(7 * HOUR).await;
    feed().await.ok();
}

#[tokio::test]
async fn jobs_keys_alerts_and_sessions_from_a_year_ahead_keep_their_own_times() {
    let machine = Machine::start(0).await;
    let agent = &machine.agent;
    agent.ok("cron_create", json!({"url": machine.hook.url("/tick"), "interval": 3_600})).await;
    machine.set_ahead(YEAR);
    agent.ok("kv_set", json!({"ns": "a", "key": "brief", "value": 1, "ttl": 3_000})).await;
    machine.read().await.ok();
    machine.hook.answer(500);
    machine.pass(MINUTE).await;
    machine.hook.answer(200);
    assert_eq!((machine.hits("/tick").len(), machine.hits("/alert").len()), (1, 1));

    let machine = machine.restart_ahead(0).await;
    let get = async || machine.agent.call("kv_get", json!({"ns": "a", "key": "brief"})).await;
    get().await.ok();
    machine.pass(HOUR).await;
    assert_eq!((machine.hits("/tick").len(), machine.hits("/alert").len()), (2, 2));
    assert_eq!(machine.agent.command(&["status", "--json"]).await.json()["open_sessions"], 1);
    get().await.err();
}

#[tokio::test]
async fn seconds_at_a_hundred_days_ahead_forget_nothing() {
    for restart in [false, true] {
        let mut machine = Machine::start(0).await;
        machine.comment(1).await.ok();
        machine.world.advance(MINUTE);
        machine.world.sandbox.inject(Service::Moltbook, Fault::WriteDropped, When::next(1).writes());
        machine.comment(2).await;
        machine.agent.ok("kv_set", json!({"ns": "a", "key": "b", "value": 1, "ttl": 86_400})).await;
        machine.agent.ok("session_end", json!({"follow_ups": ["Ask about the tables"]})).await;

        if restart {
            machine = machine.restart_ahead(100).await;
        }
        machine.set_ahead(100);
        for _ in 0..3 {
            machine.pass(Duration::from_secs(1)).await;
            machine.comment(1).await;
            machine.agent.ok("kv_list", json!({})).await;
            machine.agent.ok("session_end", json!({"follow_ups": ["Another"]})).await;
        }
        machine.set_ahead(0);
        machine.pass(MINUTE).await;

        machine.comment(1).await;
        machine.agent.call("chatr_send", json!({"content": sentence(1)})).await.refused("duplicate");
        assert_eq!(machine.world.writes(Service::Moltbook), 2);
        machine.agent.ok("kv_get", json!({"ns": "a", "key": "b"})).await;
        let begun = briefing(&machine.agent).await;
        assert_has(&begun.text, &["Ask about the tables"]);
        assert_eq!(begun.data()["outbox"]["items"][0]["status"], "unknown");
    }
}

#[tokio::test]
async fn a_real_absence_frees_a_text_at_once_and_prunes_after_a_day() {
    let machine = Machine::start(0).await;
    machine.comment(1).await.ok();
    machine.pass(100 * DAY).await;
    machine.comment_elsewhere(1).await;
    machine.pass(HOUR).await;
    assert_eq!(machine.journal_length().await, 2);
    for _ in 0..4 {
        machine.pass(8 * HOUR).await;
    }
    assert_eq!(machine.journal_length().await, 1);
}

#[tokio::test]
async fn a_wrong_clock_is_reported_once_and_clears_by_itself() {
    let machine = Machine::start(0).await;
    machine.read().await.ok();
    assert_eq!(machine.status().await.data()["all_is_well"], true);
    machine.set_ahead(-3);
    for number in 0..2 {
        machine.comment(number).await.is("published");
        machine.pass(HOUR).await;
    }
    let status = machine.status().await;
    assert_eq!(problems(&status), ["moltbook clock"]);
    assert_eq!(machine.hits("/alert").iter().map(|hit| &hit["kind"]).collect::<Vec<_>>(), ["clock"]);
    for told in [status, briefing(&machine.agent).await] {
        problem_line(&told).says("the clock is days behind");
        assert_has(string(&told.data()["needs_a_person"][0]["problem"]), &["3d"]);
    }
    machine.set_ahead(0);
    assert_eq!(machine.status().await.data()["all_is_well"], true);
}

#[tokio::test]
async fn a_clock_that_runs_ahead_releases_no_scheduled_post_early() {
    // To the very time of the post, just past it, and far past it.
    for (minutes, restarts) in [(2_880, false), (2_890, true), (YEAR * 1_440, false), (YEAR * 1_440, true)] {
        for is_put_right in [false, true] {
            let mut machine = Machine::start(0).await;
            let post = json!({"platform": "bluesky", "text": sentence(1), "at": "wednesday 9:00"});
            machine.agent.call("engage_post", post).await.is("scheduled");
            if restarts {
                machine = machine.restart_ahead(minutes / 1_440).await;
            }
            machine.set_minutes_ahead(minutes);
            for _ in 0..47 {
                machine.pass(HOUR).await;
                machine.agent.call("outbox", json!({"action": "retry", "id": 1})).await.is("scheduled");
            }
            if is_put_right {
                machine.set_ahead(0);
            }
            machine.pass(59 * MINUTE).await;
            assert_eq!(machine.world.writes(Service::Bluesky), 0, "{minutes} minutes ahead");
            machine.pass(MINUTE).await;
            assert_eq!(machine.world.said(Service::Bluesky), [sentence(1)], "{minutes} minutes ahead");
        }
    }
}

#[tokio::test]
async fn under_a_wrong_clock_tomorrow_is_the_platforms_and_an_outage_releases_nothing() {
    let machine = Machine::start(30).await;
    let post = json!({"platform": "bluesky", "text": sentence(1), "at": "tomorrow 9:00"});
    machine.agent.call("engage_post", post).await.has(json!({"at": "2027-01-05T09:00:00Z"}));
    machine.world.sandbox.refuse_connections(Service::Bluesky).unwrap();
    machine.pass(HOUR).await;
    machine.agent.call("outbox", json!({"id": 1})).await.is("scheduled");
    machine.world.sandbox.heal(Service::Bluesky).unwrap();
    for _ in 0..22 {
        machine.pass(HOUR).await;
    }
    assert_eq!(machine.world.writes(Service::Bluesky), 0);
    machine.pass(HOUR).await;
    assert_eq!(machine.world.said(Service::Bluesky), [sentence(1)]);
}
