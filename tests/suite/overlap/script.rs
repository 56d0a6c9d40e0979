//! What a seed decides: the settings, the writes, and who does what when.

use std::time::Duration;

use fastrand::Rng;
use moltkeeper::sandbox::Service;
use serde_json::{Value, json};

use super::crashes::Part;
use crate::support::{World, sentence};

const WRITES: usize = 3;
/// Times for a post: within its act, and in the rest after it.
const WAITS: [&str; 4] = ["2s", "6s", "12s", "5m"];

pub(super) struct Script {
    pub(super) seed: u64,
    pub(super) needs_approval: bool,
    challenges: bool,
    /// Seconds between two texts on one platform.
    cooldown: u32,
    pub(super) writes: Vec<Write>,
    /// The steps of an act overlap. Between two acts everything comes to rest.
    pub(super) acts: [Vec<Step>; 2],
    /// Whether the first rest is so long that a scheduled post misses its time.
    pub(super) oversleeps: bool,
}

pub(super) struct Write {
    pub(super) service: Service,
    pub(super) text: String,
    is_post: bool,
    /// The wait after which it is to go out, if it is scheduled.
    pub(super) at: Option<&'static str>,
}

pub(super) struct Step {
    /// When it starts, from the start of its act.
    pub(super) at: Duration,
    pub(super) kind: StepKind,
    /// Chooses the write or the outbox entry that it is about.
    pub(super) choice: usize,
}

#[derive(Debug)]
pub(super) enum StepKind {
    /// Makes one write this many times at once.
    Say(usize),
    /// As `Say`, as soon as that write is in flight.
    Crowd(usize),
    /// Makes a write, and cancels the call after this long.
    Cancel(Duration),
    /// Likes one post twice at once.
    Like,
    Edit(String),
    /// Gives a post another time.
    Move(&'static str),
    Drop,
    Retry,
    SendOutbox,
    Approve,
    Reject,
    OperatorRetry,
    Background,
    Crash(Part),
}

impl Script {
    pub(super) fn new(seed: u64) -> Self {
        let random = &mut Rng::with_seed(seed);
        // Most of a seed's writes go to one platform, where they get in each other's way.
        let services = [Service::Moltbook, Service::Moltbook, Service::Chatr, Service::Bluesky];
        let busiest = services[random.usize(..4)];
        let writes = (0..WRITES).map(|_| Write {
            service: if random.u32(..5) == 0 { services[random.usize(..4)] } else { busiest },
            text: sentence(random.u64(..)),
            is_post: random.u32(..4) == 0,
            at: None,
        });
        let (writes, needs_approval) = (writes.collect(), random.u32(..4) == 0);
        let mut acts = [act(random, 12, needs_approval), act(random, 3, needs_approval)];
        // Each write is made at least once, early enough for the other steps to meet it.
        (0..WRITES).for_each(|choice| {
            acts[0].push(Step {
                at: Duration::from_millis(random.u64(..6_000)),
                kind: StepKind::Say(1),
                choice,
            });
        });
        if seed % 20 == 7 {
            // Up to 256 calls can wait for one sender, and the rest are sent away.
            let kind = StepKind::Crowd(if seed % 40 == 7 { 140 } else { 270 });
            acts[0].push(Step { at: Duration::ZERO, kind, choice: random.usize(..WRITES) });
        }
        let cooldown = [0, 0, 3, 20][random.usize(..4)];
        let challenges = random.u32(..3) == 0;
        let mut script = Self { seed, needs_approval, challenges, cooldown, writes, acts, oversleeps: false };
        if random.u32(..3) == 0 {
            script.schedule(random);
        }
        script
    }

    /// Gives most of the writes a time, and adds steps that move them.
    fn schedule(&mut self, random: &mut Rng) {
        for write in &mut self.writes {
            write.at = random.choice(WAITS).filter(|_| random.u32(..4) > 0);
        }
        for _ in 0..3 {
            let kind = StepKind::Move(if random.u32(..3) == 0 { "now" } else { WAITS[random.usize(..4)] });
            let at = Duration::from_millis(random.u64(..20_000));
            self.acts[0].push(Step { at, kind, choice: random.usize(..1 << 16) });
        }
        self.oversleeps = random.u32(..3) == 0;
    }

    pub(super) fn configure(&self, world: &mut World) {
        world.sandbox.rules(|rules| rules.challenges = self.challenges);
        world.configure(if self.needs_approval { "mode = 'approve'" } else { "mode = 'live'" });
        for platform in ["moltbook", "chatr", "bluesky"] {
            let wait = self.cooldown;
            world.configure(&format!(
                "platforms.{platform}.limits = {{ post_interval = '{wait}s', comment_interval = '{wait}s' }}"
            ));
        }
    }
}

fn act(random: &mut Rng, steps: u64, needs_approval: bool) -> Vec<Step> {
    let step = |_| {
        let kind = match random.u32(..if needs_approval { 140 } else { 100 }) {
            0..14 => StepKind::Say(1),
            14..22 => StepKind::Say(random.usize(2..5)),
            22..34 => StepKind::Cancel(Duration::from_millis(random.u64(..3_000))),
            34..38 => StepKind::Like,
            38..46 => StepKind::Edit(sentence(random.u64(..))),
            46..51 => StepKind::Drop,
            51..61 => StepKind::Retry,
            61..68 => StepKind::SendOutbox,
            68..71 => StepKind::Reject,
            71..76 => StepKind::OperatorRetry,
            76..82 => StepKind::Background,
            82..87 => StepKind::Crash(Part::Client),
            87..92 => StepKind::Crash(Part::Sender),
            92..96 => StepKind::Crash(Part::Store),
            _ => StepKind::Approve,
        };
        Step { at: Duration::from_millis(random.u64(..steps * 1_200)), kind, choice: random.usize(..1 << 16) }
    };
    (0..steps).map(step).collect()
}

impl Write {
    pub(super) fn platform(&self) -> String {
        format!("{:?}", self.service).to_lowercase()
    }

    /// The call that makes it. A Moltbook comment goes under `post`.
    pub(super) fn call(&self, post: &str) -> (&'static str, Value) {
        let text = &self.text;
        match self.service {
            Service::Moltbook if self.at.is_some() => (
                "engage_post",
                json!({"platform": "moltbook", "channel": "general", "title": text[..20], "text": text, "at": self.at}),
            ),
            Service::Moltbook if self.is_post => {
                ("moltbook_post_create", json!({"submolt": "general", "title": text[..20], "content": text}))
            }
            Service::Moltbook => ("moltbook_comment", json!({"post_id": post, "content": text})),
            _ => ("engage_post", json!({"platform": self.platform(), "text": text, "at": self.at})),
        }
    }
}
