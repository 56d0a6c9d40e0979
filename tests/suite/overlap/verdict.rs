//! What the sandbox's own records say of a seed, and whether all the seeds together tried enough.

use std::collections::BTreeSet;

use moltkeeper::sandbox::{Service, Verification};
use serde_json::Value;

use super::cast::Told;
use super::network::Network;
use super::script::Script;
use super::tally::{Seen, Tally};
use crate::support::{HOUR, World};
use crate::writing::time;

const MAY_HAVE_LEFT: [&str; 7] =
    ["published", "pending", "verifying", "unknown", "unsettled", "stranded", "challenge_failed"];

pub(super) fn judge(script: &Script, world: &World, told: &Told, journal: &[Value], tally: &Tally) {
    let (seed, panics) = (script.seed, world.take_panics());
    let stored = Service::ALL.map(|service| world.sandbox.published(service)).concat();
    let texts = BTreeSet::from_iter(stored.iter().map(|item| item.text.as_str()));
    // Moltbook answers a repeated comment with the first one, and counts that.
    let moltbook = world.sandbox.stats(Service::Moltbook);
    let twice = (stored.len() - texts.len(), moltbook.already_existed, moltbook.repeated_reactions);
    assert_eq!(twice, (0, 0, 0), "seed {seed}: texts, comments or votes were sent twice");
    assert_eq!(world.sandbox.suspensions(), [], "seed {seed}");

    let public = stored.iter().filter(|item| item.verification == Verification::Verified);
    let public = BTreeSet::from_iter(public.map(|item| item.text.as_str()));
    let with_status = |statuses: &[&str]| {
        let entries = journal.iter().filter(|entry| statuses.contains(&entry["status"].as_str().unwrap()));
        BTreeSet::from_iter(entries.filter_map(|entry| entry["text"].as_str()))
    };
    let called_published =
        told.published.iter().map(|entry| journal[*entry as usize - 1]["text"].as_str().unwrap());
    for text in called_published.chain(with_status(&["published"])) {
        assert!(public.contains(text), "seed {seed}: called published, but it is not: {text}");
    }
    let may_have_left = with_status(&MAY_HAVE_LEFT);
    for text in texts {
        assert!(may_have_left.contains(text), "seed {seed}: went out, but not by the journal: {text}");
        assert!(!script.needs_approval || told.approved.contains(text), "seed {seed}: not approved: {text}");
    }
    assert_eq!(with_status(&["sending"]), BTreeSet::new(), "seed {seed}: a send never ended");

    let planted =
        [("'s client", Seen::ClientPanic), ("'s sender", Seen::SenderPanic), ("the store", Seen::StorePanic)];
    for (part, seen) in planted {
        let reported = panics.iter().filter(|name| name.ends_with(part)).count() as u64;
        assert_eq!(reported, tally.of(seen), "seed {seed}: not the planted panics: {panics:?}");
    }
    assert_eq!(
        panics.len() as u64,
        planted.iter().map(|(_, seen)| tally.of(*seen)).sum::<u64>(),
        "seed {seed}: {panics:?}"
    );
    assert!(told.internal.is_empty() || !panics.is_empty(), "seed {seed}: {:?}", told.internal);

    tally.add(Seen::Text, script.writes.len() as u64);
    tally.add(Seen::TextPublished, public.len() as u64);
    tally.add(Seen::Vote, world.sandbox.reactions(Service::Moltbook).len() as u64);
}

/// No scheduled post arrived before its time, or left over an hour after it without approval.
pub(super) fn judge_times(
    seed: u64,
    world: &World,
    network: &Network,
    told: &Told,
    journal: &[Value],
    tally: &Tally,
) {
    for item in Service::ALL.map(|service| world.sandbox.published(service)).concat() {
        let mut entries = journal.iter().filter(|entry| entry["text"] == item.text);
        let entry = entries.find(|entry| MAY_HAVE_LEFT.contains(&entry["status"].as_str().unwrap()));
        let Some(at) = entry.and_then(|entry| entry.get("at")).map(time) else { continue };
        assert!(item.at >= at, "seed {seed}: arrived at {}, before {at}: {}", item.at, item.text);
        let is_timely = network.first_departure(&item.text) < at + HOUR;
        assert!(is_timely || told.approved.contains(&item.text), "seed {seed}: left late: {}", item.text);
        tally.note(Seen::ScheduledPublished);
    }
}

/// A sender that sent nothing, or calls that never met, would publish nothing twice either.
pub(super) fn enough_happened(total: &Tally, seeds: u64) {
    assert!(10 * total.of(Seen::TextPublished) >= 8 * total.of(Seen::Text), "too little was published");
    let least_in_100_seeds = [
        (Seen::Vote, 20),
        (Seen::RepeatInFlight, 300),
        (Seen::CrowdInFlight, 2),
        (Seen::LeftInFlight, 5),
        (Seen::CancelledInFlight, 10),
        (Seen::ChangeInFlight, 30),
        (Seen::Edit, 20),
        (Seen::Move, 15),
        (Seen::ScheduledPublished, 40),
        (Seen::HeldAsLate, 3),
        (Seen::Drop, 20),
        (Seen::Approval, 30),
        (Seen::Rejection, 10),
        (Seen::ChallengeAnswered, 20),
        (Seen::SlowAnswer, 50),
        (Seen::LostAnswer, 30),
        (Seen::LostRequest, 10),
        (Seen::LateArrival, 10),
        (Seen::ClientPanic, 30),
        (Seen::SenderPanic, 30),
        (Seen::StorePanic, 30),
        (Seen::RestartInFlight, 20),
    ];
    total.assert_at_least(&least_in_100_seeds, seeds);
}
