//! The other accounts, and what goes wrong on the platforms.

use fastrand::Rng;
use moltkeeper::sandbox::{Fault, MastodonPost, Service, Verification, Visibility, When};

use super::SERVICES;
use crate::support::{MINUTE, World, sentence};

/// Something that was said to the agent.
pub(super) struct Question {
    pub(super) service: Service,
    pub(super) id: String,
    /// Each question has an author of its own, so a chat reply shows what it answers.
    pub(super) author: String,
    pub(super) is_private: bool,
}

pub(super) struct Surroundings<'a> {
    world: &'a World,
    random: Rng,
    /// How many more sessions each service's outage lasts.
    down_for: [u32; 4],
    pub(super) questions: Vec<Question>,
    /// Other people's Moltbook posts.
    pub(super) posts: Vec<String>,
    pub(super) faults: u32,
}

impl<'a> Surroundings<'a> {
    pub(super) fn new(world: &'a World, seed: u64) -> Self {
        let random = Rng::with_seed(!seed);
        Self { world, random, down_for: [0; 4], questions: Vec::new(), posts: Vec::new(), faults: 0 }
    }

    pub(super) fn let_others_speak(&mut self) {
        let sandbox = &self.world.sandbox;
        self.posts.push(sandbox.moltbook_post("kelp_bot", "general", &sentence(self.random.u64(..)), "Body"));
        for service in SERVICES {
            let mut ours = sandbox.published(service);
            ours.retain(|item| {
                item.verification == Verification::Verified && item.visibility != Some(Visibility::Direct)
            });
            for _ in 0..self.random.u32(..3) {
                let (author, text) =
                    (format!("asker{}", self.questions.len()), sentence(self.random.u64(..)));
                let parent = ours.iter().rev().nth(self.random.usize(..20)).map(|item| item.id.as_str());
                let is_private = service == Service::Mastodon && self.random.u32(..3) == 0;
                let id = match (service, parent) {
                    (Service::Moltbook, Some(parent)) => {
                        sandbox.moltbook_comment(&author, parent, &text).unwrap()
                    }
                    (Service::Moltbook, None) => sandbox.moltbook_mention(&author, &text),
                    (Service::Chatr, _) => sandbox.chatr_say(&author, &format!("@sandbox_agent {text}")),
                    (Service::Mastodon, parent) => {
                        let post = MastodonPost::new(format!("@sandbox_agent {text}"));
                        let post = match parent {
                            _ if is_private => post.visibility(Visibility::Direct),
                            Some(parent) => post.reply_to(parent),
                            None => post,
                        };
                        sandbox.mastodon_publish(&author, post).unwrap()
                    }
                    (_, Some(parent)) => sandbox.bluesky_reply(&author, parent, &text).unwrap(),
                    (_, None) => sandbox.bluesky_mention(&author, &text),
                };
                self.questions.push(Question { service, id, author, is_private });
            }
        }
    }

    pub(super) fn choose_faults(&mut self) {
        let (sandbox, random) = (&self.world.sandbox, &mut self.random);
        if random.u32(..30) == 0 {
            sandbox.bluesky_expire_sessions();
        }
        for (service, down_for) in SERVICES.into_iter().zip(&mut self.down_for) {
            let (writes, any) = (When::next(random.u32(1..3)).writes(), When::next(random.u32(1..5)));
            let (fault, when) = match random.u32(..100) {
                _ if *down_for > 0 => continue,
                0..2 => {
                    *down_for = random.u32(1..6);
                    (if random.bool() { Fault::Outage } else { Fault::ParkedPage }, When::always())
                }
                2..8 => (Fault::ReplyLost, writes),
                8..12 => (Fault::StoredThen504, writes),
                12..17 => (Fault::WriteDropped, writes),
                17..20 => (Fault::StoredLate, When::next(1).writes()),
                20..23 => (Fault::ReplyLost, When::next(1).path("verify")),
                23..27 => (Fault::RateLimited(random.u32(1..40) * MINUTE), writes),
                27..30 => (Fault::KeyRejected, writes),
                30..34 => (Fault::Outage, any),
                34 => (Fault::Hang, When::next(1)),
                35 => (Fault::CdnForbidden, any),
                _ => continue,
            };
            sandbox.inject(service, fault, when);
            self.faults += 1;
        }
    }

    pub(super) fn end_short_faults(&mut self) {
        for (service, down_for) in SERVICES.into_iter().zip(&mut self.down_for) {
            *down_for = down_for.saturating_sub(1);
            if *down_for == 0 {
                self.world.sandbox.heal(service).unwrap();
            }
        }
    }

    pub(super) fn end_all_faults(&mut self) {
        self.down_for = [0; 4];
        self.end_short_faults();
    }
}
