//! The same slow and lossy network, with one post that overlapping calls announce, and then correct.
//!
//! A seed fails if a platform gets a text twice or unapproved, if anything is sent of an announcement that one
//! platform refuses, if a post ever stands beside its correction, or if Moltbook is sent a correction at all.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use futures::future::join_all;
use moltkeeper::Moltkeeper;
use moltkeeper::sandbox::{Service, Verification};
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use tokio::time::{sleep, timeout};

use super::cast::Cast;
use super::clock::PausedClock;
use super::crashes::{Crashes, Part};
use super::network::Network;
use super::script::Script;
use super::tally::{Seen, Tally};
use crate::support::{MINUTE, World, sentence};

const PLATFORMS: [(&str, Service); 3] =
    [("moltbook", Service::Moltbook), ("chatr", Service::Chatr), ("bluesky", Service::Bluesky)];
const STEPS: usize = 10;
const ACT_TIME: Duration = Duration::from_secs(12);

struct Play<'a> {
    world: &'a World,
    keeper: &'a Moltkeeper,
    cast: Cast<'a>,
    network: &'a Network,
    crashes: &'a Crashes,
    tally: &'a Tally,
    news: String,
    corrected: String,
    /// Each platform and text that the operator saw and approved.
    approved: RefCell<BTreeSet<(String, String)>>,
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

impl Play<'_> {
    async fn post(&self, platforms: &[&str], text: &str) -> bool {
        let mut post = json!({"platform": platforms[0], "also": &platforms[1..], "text": text});
        if platforms.contains(&"moltbook") {
            (post["channel"], post["title"]) = ("general".into(), text[..20].into());
        }
        self.tally.note_if(self.network.carries(text), Seen::RepeatInFlight);
        !self.cast.call("engage_post", post).await.is_error
    }

    async fn announcing_step(&self, seed: u64) {
        let random = &mut Rng::with_seed(seed);
        sleep(ACT_TIME.mul_f64(random.f64())).await;
        let mut names = PLATFORMS.map(|(name, _)| name);
        random.shuffle(&mut names);
        match random.u32(..100) {
            0..25 => _ = self.post(&names, &self.news).await,
            25..40 => _ = self.post(&names[..random.usize(1..3)], &self.news).await,
            40..52 => {
                _ = timeout(Duration::from_millis(random.u64(..3_000)), self.post(&names, &self.news)).await
            }
            52..58 => _ = self.post(&names, &Vec::from_iter((0..9).map(sentence)).join(" ")).await,
            58..64 => self.crashes.arm([Part::Client, Part::Sender, Part::Store][random.usize(..3)]),
            _ => self.work_on_the_outbox(random).await,
        }
    }

    async fn correcting_step(&self, seed: u64) {
        let random = &mut Rng::with_seed(seed);
        sleep(ACT_TIME.mul_f64(random.f64())).await;
        match random.u32(..100) {
            0..30 => {
                self.delete(PLATFORMS[2]).await;
                let is_accepted = self.post(&["bluesky"], &self.corrected).await;
                self.tally
                    .note_if(is_accepted && self.stands(Service::Bluesky, &self.news), Seen::EarlyCorrection);
            }
            30..50 => _ = self.post(&["bluesky"], &self.corrected).await,
            50..58 => {
                self.delete(PLATFORMS[0]).await;
                self.post(&["bluesky", "moltbook"], &self.corrected).await;
            }
            58..62 => {
                if let Some(deletion) =
                    self.cast.outbox().await.iter().find(|entry| entry["kind"] == "delete")
                {
                    self.cast.call("outbox", json!({"action": "drop", "id": deletion["entry"]})).await;
                }
            }
            _ => self.work_on_the_outbox(random).await,
        }
    }

    async fn delete(&self, (name, service): (&str, Service)) {
        if let Some(item) = self.world.sandbox.published(service).iter().find(|item| item.text == self.news) {
            self.cast.call("engage_delete", json!({"ref": format!("{name}:{}", item.id)})).await;
        }
    }

    async fn work_on_the_outbox(&self, random: &mut Rng) {
        let entries = self.cast.outbox().await;
        let held = Vec::from_iter(entries.iter().filter(|entry| entry["status"] == "held"));
        if let Some(entry) = random.choice(held) {
            // The operator reads for a while, in which the agent may add a copy.
            sleep(Duration::from_millis(random.u64(..3_000))).await;
            self.approve(entry, &entries).await;
        }
        match random.bool() {
            true => self.keeper.run_due().await,
            false => _ = self.cast.call("outbox", json!({"action": "send"})).await,
        }
    }

    async fn approve(&self, entry: &Value, listed: &[Value]) {
        let (id, shown) = (entry["entry"].to_string(), string(&entry["fingerprint"]));
        if !self.keeper.command(["outbox", "approve", &id, "--shown", &shown]).await.is_error {
            let seen = listed.iter().filter(|copy| copy["fingerprint"] == shown);
            self.approved
                .borrow_mut()
                .extend(seen.map(|copy| (string(&copy["platform"]), string(&copy["text"]))));
            self.tally.note(Seen::Approval);
        }
    }

    /// Lets every request arrive, and then brings the outbox to an end as far as it can be.
    async fn come_to_rest(&self, clock: &PausedClock) {
        self.network.drain().await;
        clock.skip(11 * MINUTE);
        let entries = self.cast.outbox().await;
        for entry in &entries {
            if entry["status"] == "held" {
                self.approve(entry, &entries).await;
            }
            self.cast.call("outbox", json!({"action": "retry", "id": entry["entry"]})).await;
        }
        self.network.drain().await;
    }

    fn stands(&self, service: Service, text: &str) -> bool {
        let items = self.world.sandbox.published(service);
        items
            .iter()
            .any(|item| item.text == text && !item.deleted && item.verification == Verification::Verified)
    }

    async fn watch_for_both(&self, seed: u64) {
        loop {
            let both = [&self.news, &self.corrected].iter().all(|text| self.stands(Service::Bluesky, text));
            assert!(!both, "seed {seed}: a post stands beside its correction");
            sleep(Duration::from_millis(500)).await;
        }
    }

    fn judge(&self, script: &Script) {
        let seed = script.seed;
        for (name, service) in PLATFORMS {
            let texts = self.world.said(service);
            assert_eq!(texts.len(), BTreeSet::from_iter(&texts).len(), "seed {seed}: sent twice to {name}");
            let has_news = texts.contains(&self.news);
            for text in texts {
                let may_correct = service == Service::Bluesky || !has_news;
                assert!(
                    text == self.news || (text == self.corrected && may_correct),
                    "seed {seed}: {name} got {text}"
                );
                let is_approved = self.approved.borrow().contains(&(name.into(), text));
                assert!(is_approved || !script.needs_approval, "seed {seed}: not approved for {name}");
            }
        }
        let is_corrected = self.stands(Service::Bluesky, &self.corrected);
        assert!(!is_corrected || !self.stands(Service::Bluesky, &self.news), "seed {seed}: both stand");
        assert_eq!(self.world.sandbox.suspensions(), [], "seed {seed}");
        self.tally.note_if(is_corrected, Seen::Correction);
        let planted =
            [Seen::ClientPanic, Seen::SenderPanic, Seen::StorePanic].map(|seen| self.tally.of(seen));
        assert_eq!(self.world.take_panics().len() as u64, planted.iter().sum::<u64>(), "seed {seed}");
    }
}

pub(super) fn play(seed: u64, sockets: &Runtime) -> Tally {
    let (script, tally, random) = (Script::new(seed), Tally::default(), &mut Rng::with_seed(seed));
    let crashes = Arc::new(Crashes::new(tally.clone()));
    let _subscriber = crashes.watch_the_sender();
    super::paused_runtime().block_on(async {
        let clock = Arc::new(PausedClock::new(crashes.clone()));
        let mut world = World::following(clock.clone()).await;
        script.configure(&mut world);
        let network =
            Network::new(seed, &world, sockets.handle(), clock.clone(), crashes.clone(), tally.clone());
        let keeper = network.connect(world.builder()).start().await.unwrap();
        let play = Play {
            cast: Cast::new(&script, &world, &keeper, &network, &crashes, &tally),
            world: &world,
            keeper: &keeper,
            network: &network,
            crashes: &crashes,
            tally: &tally,
            news: sentence(seed + 100),
            corrected: format!("{} (v2)", sentence(seed + 100)),
            approved: RefCell::default(),
        };
        join_all((0..STEPS).map(|_| play.announcing_step(random.u64(..)))).await;
        crashes.disarm();
        play.post(&PLATFORMS.map(|(name, _)| name), &play.news).await;
        play.come_to_rest(&clock).await;
        tally.note_if(
            PLATFORMS.iter().all(|(_, service)| play.stands(*service, &play.news)),
            Seen::Announcement,
        );

        let correcting = join_all((0..STEPS).map(|_| play.correcting_step(random.u64(..))));
        tokio::select! {
            _ = correcting => {}
            () = play.watch_for_both(seed) => {}
        }
        network.calm_down();
        play.come_to_rest(&clock).await;
        play.judge(&script);
        drop(play);
        keeper.shutdown().await;
    });
    tally
}

pub(super) fn enough_happened(total: &Tally, seeds: u64) {
    let least_in_100_seeds = [
        (Seen::Announcement, 60),
        (Seen::Correction, 60),
        (Seen::EarlyCorrection, 15),
        (Seen::RepeatInFlight, 50),
        (Seen::Approval, 30),
        (Seen::LostAnswer, 30),
    ];
    total.assert_at_least(&least_in_100_seeds, seeds);
}
