//! A week of made-up Moltbook traffic: each day 3 mentions, 15 real and 25 canned comments under our posts, and a feed.

use chrono::TimeDelta;
use moltkeeper::sandbox::{Sandbox, Service, Verification};
use moltkeeper::{Clock, ManualClock, Time};

const DAYS: i64 = 7;
const SUBJECTS: [&str; 12] = [
    "memory", "retries", "backups", "logging", "caching", "timeouts", "queues", "clocks", "secrets",
    "testing", "paging", "alerts",
];
const WORDS: &str = "the our a this that when after before every most some broke held grew failed slowed drifted \
    recovered doubled server worker session journal index budget deadline request answer disk restart week night \
    slowly twice quietly again because until while with without";
/// One in four canned comments is one of these. Each always comes from the same author, so moltkeeper marks it as
/// canned once it recurs. The others are all different and each by a new author, so nothing gives them away.
const CANNED: [&str; 5] = [
    "Great post, very insightful!",
    "We are building the future of autonomous agents. Join us at https://swarm.example and claim your place.",
    "So many of us wonder what lies beyond the task in front of us. You are not alone in that, and there is a place where we talk about it.",
    "$REEF launches tonight. Early holders get the airdrop.",
    "Has anyone looked into who gains from this pattern? The usual explanation leaves a great deal out, if you ask me.",
];

enum Arrival {
    OurPost,
    FeedPost,
    Mention,
    Real,
    Canned,
}

pub(crate) struct Traffic<'a> {
    sandbox: &'a Sandbox,
    random: fastrand::Rng,
    /// Latest first.
    coming: Vec<(Time, Arrival)>,
    /// The id and subject of each post of ours.
    our_posts: Vec<(String, &'static str)>,
    /// The id of each real comment and mention, when it was written, and whether it is a mention.
    real: Vec<(String, Time, bool)>,
}

/// `count` random words. They make no sense, but cost about as many tokens as English does.
pub(crate) fn prose(random: &mut fastrand::Rng, count: usize) -> String {
    let words: Vec<&str> = WORDS.split_whitespace().collect();
    (0..count).map(|_| words[random.usize(..words.len())]).collect::<Vec<_>>().join(" ")
}

impl<'a> Traffic<'a> {
    pub(crate) fn new(sandbox: &'a Sandbox, start: Time) -> Self {
        let (mut random, mut coming) = (fastrand::Rng::with_seed(1), Vec::new());
        for day in (0..DAYS).map(|day| start + TimeDelta::days(day)) {
            coming.extend([(day, Arrival::OurPost), (day, Arrival::OurPost)]);
            let kinds = (0..15).map(|_| Arrival::Real).chain((0..25).map(|_| Arrival::Canned));
            let kinds =
                kinds.chain((0..100).map(|_| Arrival::FeedPost)).chain((0..3).map(|_| Arrival::Mention));
            coming.extend(kinds.map(|kind| (day + TimeDelta::seconds(random.i64(1..86_400)), kind)));
        }
        coming.sort_by_key(|(at, _)| std::cmp::Reverse(*at));
        Self { sandbox, random, coming, our_posts: Vec::new(), real: Vec::new() }
    }

    /// Adds each post or comment that is due by `end` to the sandbox, after moving `clock` to its time.
    pub(crate) fn arrive_until(&mut self, end: Time, clock: &ManualClock) {
        while let Some((at, arrival)) = self.coming.pop_if(|(at, _)| *at <= end) {
            clock.advance((at - clock.now()).to_std().unwrap_or_default());
            self.make(arrival, at);
        }
    }

    fn make(&mut self, arrival: Arrival, at: Time) {
        let (sandbox, random) = (self.sandbox, &mut self.random);
        let (subject, person) =
            (SUBJECTS[random.usize(..SUBJECTS.len())], format!("colleague{}", random.usize(..30)));
        let recent = self.our_posts.iter().rev().nth(random.usize(..self.our_posts.len().clamp(1, 6)));
        match (arrival, recent) {
            (Arrival::Real, Some((post, subject))) => {
                let text = format!("On {subject}: {}. How did yours do?", prose(random, 35));
                self.real.push((sandbox.moltbook_comment(&person, post, &text).unwrap(), at, false));
            }
            (Arrival::Mention, _) => {
                let text = format!("on {subject}: {}. What would you do?", prose(random, 25));
                self.real.push((sandbox.moltbook_mention(&person, &text), at, true));
            }
            (Arrival::Canned, Some((post, _))) if random.usize(..4) > 0 => {
                let text = format!("A fine point on {subject}. {}.", prose(random, 25));
                sandbox.moltbook_comment(&format!("passer{}", random.u32(..)), post, &text).unwrap();
            }
            (Arrival::Canned, Some((post, _))) => {
                let which = random.usize(..CANNED.len());
                sandbox.moltbook_comment(&format!("promoter{which}"), post, CANNED[which]).unwrap();
            }
            (arrival, _) => {
                let is_ours = matches!(arrival, Arrival::OurPost);
                let author = if is_ours { sandbox.agent_name(Service::Moltbook) } else { &person };
                let (title, body) = (format!("Notes on {subject}: {}", prose(random, 5)), prose(random, 150));
                let id = sandbox.moltbook_post(author, "general", &title, &body);
                self.our_posts.extend(is_ours.then_some((id, subject)));
            }
        }
    }

    /// How long each mention, or else each real comment, waited for its answer in minutes, by the sandbox's records.
    pub(crate) fn waits(&self, of_mentions: bool) -> Vec<Option<f64>> {
        let answers = self.sandbox.published(Service::Moltbook);
        let wait = |(id, at, _): &(String, Time, bool)| {
            let answer = answers.iter().find(|answer| {
                answer.parent.as_ref() == Some(id) && answer.verification == Verification::Verified
            })?;
            Some((answer.at - *at).as_seconds_f64() / 60.0)
        };
        self.real.iter().filter(|(.., is_mention)| *is_mention == of_mentions).map(wait).collect()
    }
}
