use moltkeeper_platforms::{Action, Challenge, Direction, Locator, Name, PlatformId, Prepared, Untrusted};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::journal::entry::SETTLING_TIME;
use crate::journal::{Abandonment, Claim, EntryId};
use crate::records::account::AccountKey;

fn action(vote: bool) -> Action {
    let id = "p1".parse().unwrap();
    match vote {
        true => Action::vote(id, false, Direction::Up),
        false => Action::reply(Locator::top(id), "hello".into()),
    }
}

fn event(choice: u8, entry: &Entry, idempotent: bool, now: Time) -> Event {
    let ended = |end| Event::SendEnded(Claim::on(entry), end);
    let (mut prepared, mut receipt) =
        (Prepared::default(), Receipt::published(Locator::top("c1".parse().unwrap())));
    prepared.idempotent = idempotent;
    match choice {
        0 => Event::Hold(Vec::new()),
        1 => Event::Approve(AccountKey("a".into())),
        2 => Event::Defer { why: "wait".into(), until: None },
        3..=7 => Event::Claimed { prepared: Box::new(prepared), reached: None, retry: choice > 5 },
        8 => ended(SendEnd::Bounced { why: "429".into(), until: None }),
        9 => Event::Abandon(Abandonment::Dropped),
        10..=12 => ended(SendEnd::Lost("504".into())),
        13 => ended(SendEnd::Received(receipt.into())),
        14 | 23 => {
            receipt.challenge =
                Some(Challenge::new(Name::new("code"), Untrusted::new("1+1"), later(now, 5 * MINUTE)));
            if choice == 14 { ended(SendEnd::Received(receipt.into())) } else { Event::Found(receipt) }
        }
        15 if idempotent => Event::NotFound { absent: false },
        15 => Event::Unlisted,
        16..=17 => Event::NotFound { absent: true },
        18 => Event::Answering(true),
        19 => Event::Judged(Verdict::Correct),
        20 => Event::Deleted,
        24 => Event::Found(receipt),
        25 => ended(SendEnd::Refused("400".into())),
        _ => Event::Tick,
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), cases: 3_000, ..ProptestConfig::default() })]

    #[test]
    fn no_order_of_events_sends_twice_or_loses_track(
        steps in prop::collection::vec((0u8..26, prop::sample::select(vec![0u32, 0, 1, 4, 11, 700])), 0..40),
        vote: bool,
        keyed: bool,
    ) {
        let idempotent = keyed && !vote;
        let mut now = Time::default();
        let mut entry = Entry::new(EntryId(1), PlatformId::from_static("p"), action(vote), DAY, now);
        // The model: when a request last left that nobody has shown to have had no effect.
        let (mut maybe_stored, mut in_flight, mut absent_at, mut on_platform) = (None, None, None, false);
        for (choice, minutes) in steps {
            now = later(now, minutes * MINUTE);
            let before = entry.clone();
            let [applied, event] = [(); 2].map(|()| event(choice, &before, idempotent, now));
            if !entry.apply(applied, now) {
                prop_assert_eq!(&entry, &before);
                continue;
            }
            prop_assert!(before.stage.is_open() || matches!(event, Event::Deleted));
            prop_assert_eq!(before.stage == Stage::Sending, matches!(event, Event::SendEnded(..)));
            match event {
                Event::Claimed { retry, .. } => {
                    prop_assert!(in_flight.is_none() && !on_platform && before.stage != Stage::Held && now < before.expires_at());
                    if let Some(sent) = maybe_stored.filter(|_| !idempotent) {
                        prop_assert!(!vote && retry && absent_at >= Some(later(sent, SETTLING_TIME)));
                    }
                    in_flight = Some(now);
                }
                Event::SendEnded(_, SendEnd::Lost(_)) => maybe_stored = in_flight.take(),
                Event::SendEnded(_, SendEnd::Received(_)) | Event::Found(_) => (in_flight, on_platform) = (None, true),
                Event::SendEnded(..) => in_flight = None,
                Event::NotFound { absent: true } => absent_at = Some(now),
                Event::NotFound { .. } | Event::Unlisted => absent_at = None,
                _ => {}
            }
            let claims_unsent = matches!(entry.stage, Stage::NotSent { .. } | Stage::Queued { .. } | Stage::Held);
            prop_assert!(!claims_unsent || (maybe_stored.is_none() && !on_platform));
        }

        entry.apply(Event::SendEnded(Claim::on(&entry), SendEnd::Lost("crash".into())), now);
        for _ in 0..2 {
            now = later(now, 8 * DAY);
            entry.apply(Event::Tick, now);
        }
        prop_assert!(!entry.stage.is_open(), "every entry ends: {:?}", entry.stage);
    }
}

#[test]
fn a_claim_ends_only_the_send_that_it_was_made_for() {
    let now = Time::default();
    let mut entry = Entry::new(EntryId(1), PlatformId::from_static("p"), action(false), DAY, now);
    let bounced = || SendEnd::Bounced { why: "429".into(), until: None };
    let claimed = || Event::Claimed { prepared: Box::default(), reached: None, retry: false };
    assert!(entry.apply(claimed(), now));
    let stale = Claim::on(&entry);
    assert!(entry.apply(Event::SendEnded(Claim::on(&entry), bounced()), now));
    assert!(entry.apply(claimed(), now));
    assert!(!entry.apply(Event::SendEnded(stale, bounced()), now));
    assert_eq!(entry.stage, Stage::Sending);
}
