//! The same slow and lossy network, with people who are renamed, blocked or say stop, an operator who takes
//! things down and approves drafts that the agent edits, and a store that is lost at any moment.
//!
//! A seed fails if a request that started after a "no" was confirmed goes against it.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use futures::future::{join, join_all};
use moltkeeper::Moltkeeper;
use moltkeeper::sandbox::Service;
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use tokio::time::{Instant, sleep, timeout};

use super::clock::PausedClock;
use super::crashes::Crashes;
use super::network::Network;
use super::tally::{Seen, Tally};
use crate::support::{MINUTE, World, sentence};

const PEOPLE: usize = 3;
const ACTS: usize = 3;
const STEPS: usize = 9;
const ACT_TIME: Duration = Duration::from_secs(20);

/// One wording of a reply. Each of its sentences starts with its tag, by which any part of it is recognised.
fn wording(person: usize, number: u64, sentences: u64) -> String {
    let tagged = (0..sentences).map(|at| format!("to{person}no{number}x {}", sentence(100 * number + at)));
    tagged.collect::<Vec<_>>().join(" ")
}

fn tag_of(text: &str) -> &str {
    text.split(' ').next().unwrap()
}

struct Play<'a> {
    world: &'a World,
    tally: &'a Tally,
    dids: Vec<String>,
    handles: RefCell<Vec<String>>,
    questions: Vec<String>,
    /// What was forbidden, as the start of the tags that it covers, and when that was confirmed.
    noes: RefCell<Vec<(String, Instant)>>,
    /// The items that were up when their take-down was confirmed.
    taken_down: RefCell<BTreeSet<String>>,
    /// The tags of the wordings that the operator saw and approved.
    approved: RefCell<BTreeSet<String>>,
}

impl Play<'_> {
    async fn step(&self, keeper: &Moltkeeper, seed: u64) {
        let random = &mut Rng::with_seed(seed);
        sleep(ACT_TIME.mul_f64(random.f64())).await;
        let person = random.usize(..PEOPLE);
        match random.u32(..100) {
            0..34 => self.reply(keeper, person, random).await,
            34..42 => self.rename(person, random),
            42..47 => self.hide(keeper, person, random).await,
            47..52 => self.ask_to_stop(keeper, person).await,
            52..64 => self.take_down(keeper, random).await,
            64..73 => self.edit(keeper, random).await,
            73..88 => self.approve(keeper, random).await,
            88..94 => keeper.run_due().await,
            _ => drop(keeper.call("outbox", json!({"action": "send"})).await),
        }
    }

    async fn reply(&self, keeper: &Moltkeeper, person: usize, random: &mut Rng) {
        let text = wording(person, random.u64(..1 << 32), if random.bool() { 9 } else { 1 });
        keeper
            .call(
                "engage_reply",
                json!({"ref": self.questions[person], "text": text, "thread": true, "again": true}),
            )
            .await;
    }

    /// Schedules a post for this act or the next, and repeats the call. It is addressed to nobody.
    async fn schedule(&self, keeper: &Moltkeeper, seed: u64) {
        let random = &mut Rng::with_seed(seed);
        let text = wording(PEOPLE, random.u64(..1 << 32), if random.bool() { 9 } else { 1 });
        let post = json!({"platform": "bluesky", "text": text, "thread": true, "at": format!("{}s", random.u32(1..40))});
        for _ in 0..2 {
            sleep(ACT_TIME.mul_f64(random.f64() / 2.0)).await;
            keeper.call("engage_post", &post).await;
        }
    }

    /// To a new handle, to one that someone else has left, or to none that resolves.
    fn rename(&self, person: usize, random: &mut Rng) {
        let mut handles = self.handles.borrow_mut();
        let left =
            (0..PEOPLE).map(|other| format!("person{other}.test")).find(|handle| !handles.contains(handle));
        let new = [left, Some("handle.invalid".into()), None][random.usize(..3)].clone();
        handles[person] = new.unwrap_or_else(|| format!("moved{}.test", random.u32(..)));
        self.world.sandbox.bluesky_rename(&self.dids[person], &handles[person]);
        self.tally.note(Seen::Rename);
    }

    async fn hide(&self, keeper: &Moltkeeper, person: usize, random: &mut Rng) {
        let handle = self.handles.borrow()[person].clone();
        let by_did = handle == "handle.invalid" || random.bool();
        let reply = match (by_did, random.bool()) {
            (true, true) => {
                keeper.call("engage_mute", json!({"platform": "bluesky", "name": self.dids[person]})).await
            }
            (true, false) => keeper.command(["blocklist", "add", &self.dids[person]]).await,
            (false, true) => {
                keeper.command(["blocklist", "add", &format!("https://bsky.app/profile/{handle}")]).await
            }
            (false, false) => keeper.command(["blocklist", "add", &handle]).await,
        };
        // A handle that changed hands during the command meant someone else, and the command says when it could
        // not find out whose a handle is.
        let was_asked =
            !reply.data["not_asked"].as_array().is_some_and(|ids| ids.contains(&json!("bluesky")));
        if !reply.is_error && (by_did || (was_asked && self.handles.borrow()[person] == handle)) {
            self.forbid(format!("to{person}no"), Seen::Block);
        }
    }

    async fn ask_to_stop(&self, keeper: &Moltkeeper, person: usize) {
        let request = self.world.sandbox.bluesky_mention(&self.dids[person], "Leave me alone.");
        let listed = keeper.call("engage_inbox", json!({"platform": "bluesky", "limit": 50})).await;
        if listed.data.to_string().contains(&request) {
            self.forbid(format!("to{person}no"), Seen::Stop);
        }
    }

    /// The operator sees what is on the platform, whether or not moltkeeper knows that it arrived.
    async fn take_down(&self, keeper: &Moltkeeper, random: &mut Rng) {
        let Some(item) = random.choice(self.world.sandbox.published(Service::Bluesky)) else { return };
        if !keeper.command(["takedown", &format!("bluesky:{}", item.id)]).await.is_error {
            let same = self.world.sandbox.published(Service::Bluesky).into_iter();
            let same = same.filter(|other| tag_of(&other.text) == tag_of(&item.text));
            self.taken_down.borrow_mut().extend(same.map(|other| other.id));
            self.forbid(tag_of(&item.text).into(), Seen::Takedown);
        }
    }

    async fn edit(&self, keeper: &Moltkeeper, random: &mut Rng) {
        let Some(entry) = random.choice(drafts(&keeper.call("outbox", ()).await.data)) else { return };
        let person =
            self.questions.iter().position(|question| entry["target"] == **question).unwrap_or(PEOPLE);
        let edit = json!({"action": "edit", "id": entry["entry"], "text": wording(person, random.u64(..1 << 32), 1)});
        self.tally.note_if(!keeper.call("outbox", edit).await.is_error, Seen::Edit);
    }

    /// Reads the outbox, thinks for a while, and approves.
    async fn approve(&self, keeper: &Moltkeeper, random: &mut Rng) {
        let seen = drafts(&keeper.command(["outbox"]).await.data);
        sleep(Duration::from_millis(random.u64(..4_000))).await;
        for entry in seen {
            let (id, fingerprint) = (entry["entry"].to_string(), entry["fingerprint"].as_str().unwrap());
            self.approved.borrow_mut().insert(tag_of(entry["text"].as_str().unwrap()).into());
            let approved = keeper.command(["outbox", "approve", &id, "--shown", fingerprint]).await;
            self.tally.note_if(!approved.is_error, Seen::Approval);
        }
        keeper.run_due().await;
    }

    fn forbid(&self, tags: String, seen: Seen) {
        self.noes.borrow_mut().push((tags, Instant::now()));
        self.tally.note(seen);
    }

    /// What happened, for looking into one seed.
    async fn print(&self, keeper: &Moltkeeper, network: &Network) {
        let ago = |at: Instant| at.elapsed().as_secs_f32();
        self.noes.borrow().iter().for_each(|(tags, at)| println!("{} s ago: no to {tags}", ago(*at)));
        network.departures().iter().for_each(|(text, at)| println!("{} s ago: sent {text:.30}", ago(*at)));
        for item in self.world.sandbox.published(Service::Bluesky) {
            println!("{}: stored {} {:.30}, deleted: {}", item.at, item.id, item.text, item.deleted);
        }
        for id in 1.. {
            let entry = keeper.call("outbox", json!({"id": id})).await;
            if entry.is_error {
                break;
            }
            println!("{}", entry.text);
        }
    }

    fn judge(&self, seed: u64, network: &Network, needs_approval: bool) {
        for (text, left_at) in network.departures() {
            let broken =
                self.noes.borrow().iter().find(|(tags, at)| text.starts_with(tags) && *at < left_at).cloned();
            assert_eq!(broken, None, "seed {seed}: this left after a no: {text}");
        }
        let stored = self.world.sandbox.published(Service::Bluesky);
        for item in &stored {
            assert!(
                item.deleted || !self.taken_down.borrow().contains(&item.id),
                "seed {seed}: still up: {}",
                item.text
            );
            let is_approved = self.approved.borrow().contains(tag_of(&item.text));
            assert!(is_approved || !needs_approval, "seed {seed}: never seen by the operator: {}", item.text);
        }
        let up: Vec<_> = stored.iter().filter(|item| !item.deleted).map(|item| &item.text).collect();
        assert_eq!(up.len(), BTreeSet::from_iter(&up).len(), "seed {seed}: a text is up twice");
        self.tally.add(Seen::TextPublished, stored.len() as u64);
        let scheduled = stored.iter().filter(|item| item.text.starts_with(&format!("to{PEOPLE}no")));
        self.tally.add(Seen::ScheduledPublished, scheduled.count() as u64);
    }
}

fn drafts(outbox: &Value) -> Vec<Value> {
    let entries = outbox["items"].as_array().into_iter().flatten();
    entries.filter(|entry| entry["kind"] == "reply" || entry["kind"] == "post").cloned().collect()
}

pub(super) fn play(seed: u64, sockets: &Runtime) -> Tally {
    let (random, tally) = (&mut Rng::with_seed(seed), Tally::default());
    super::paused_runtime().block_on(async {
        let crashes = Arc::new(Crashes::new(tally.clone()));
        let clock = Arc::new(PausedClock::new(crashes.clone()));
        let (mut world, needs_approval) = (World::following(clock.clone()).await, random.u32(..3) == 0);
        world.configure(&format!("mode = '{}'", if needs_approval { "approve" } else { "live" }));
        world.configure(&format!(
            "platforms.bluesky.limits.comment_interval = '{}s'",
            [0, 4, 40][random.usize(..3)]
        ));
        let network = Network::new(seed, &world, sockets.handle(), clock.clone(), crashes, tally.clone());
        let handles: Vec<_> = (0..PEOPLE).map(|person| format!("person{person}.test")).collect();
        let ask = |handle: &String| format!("bluesky:{}", world.sandbox.bluesky_mention(handle, "Thoughts?"));
        let play = Play {
            world: &world,
            tally: &tally,
            dids: handles.iter().map(|handle| world.sandbox.bluesky_did(handle)).collect(),
            questions: handles.iter().map(ask).collect(),
            handles: handles.into(),
            noes: RefCell::default(),
            taken_down: RefCell::default(),
            approved: RefCell::default(),
        };
        let mut keeper = network.connect(world.builder()).start().await.unwrap();
        for act in 0..ACTS {
            let backup = world.folder().join(format!("backup-{act}.jsonl")).display().to_string();
            let (backup_at, lost_at) =
                (ACT_TIME.mul_f64(random.f64()), ACT_TIME.mul_f64(2.0 + 2.0 * random.f64()));
            let lost_at = if random.bool() { lost_at } else { backup_at + ACT_TIME.mul_f64(random.f64()) };
            let steps = join_all((0..STEPS).map(|_| play.step(&keeper, random.u64(..))).collect::<Vec<_>>());
            let steps = join(steps, play.schedule(&keeper, !(seed * ACTS as u64 + act as u64)));
            let export = async {
                sleep(backup_at).await;
                assert!(!keeper.command(["export", &backup]).await.is_error);
            };
            let (was_cut_short, ()) = tokio::join!(async { timeout(lost_at, steps).await.is_err() }, export);
            if was_cut_short || random.bool() {
                keeper.shutdown().await;
                std::fs::remove_dir_all(world.home().join("store")).unwrap();
                keeper = network.connect(world.builder()).start().await.unwrap();
                let restored = keeper.command(["import", &backup]).await;
                assert!(!restored.is_error, "seed {seed}: {}", restored.text);
                tally.note(if was_cut_short { Seen::RestoreInFlight } else { Seen::Restore });
            }
        }
        network.calm_down();
        for _ in 0..4 {
            network.drain().await;
            clock.skip(70 * MINUTE);
            keeper.command(["circuit", "reset", "bluesky"]).await;
            keeper.run_due().await;
            keeper.call("outbox", json!({"action": "send"})).await;
        }
        if std::env::var_os("SEED").is_some() && std::env::var_os("SEEDS").is_none() {
            play.print(&keeper, &network).await;
        }
        keeper.shutdown().await;
        play.judge(seed, &network, needs_approval);
    });
    tally
}

/// Nothing would go against a "no" either if nothing were sent, or nobody said no.
pub(super) fn enough_happened(total: &Tally, seeds: u64) {
    use Seen::*;
    let least_in_100_seeds = [
        (TextPublished, 300),
        (ScheduledPublished, 100),
        (Rename, 100),
        (Block, 50),
        (Stop, 50),
        (Takedown, 50),
        (Edit, 20),
        (Approval, 50),
        (LostAnswer, 50),
        (Restore, 30),
        (RestoreInFlight, 50),
    ];
    total.assert_at_least(&least_in_100_seeds, seeds);
}
