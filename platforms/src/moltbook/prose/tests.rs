use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const HOUR: i64 = 3_600;

fn now() -> Time {
    parse_time("2026-10-07T09:00:00Z").unwrap()
}

fn seconds(end: Option<Time>) -> Option<i64> {
    end.map(|end| (end - now()).num_seconds())
}

#[test]
fn a_suspension_ends_when_its_message_says() {
    for (said, expected) in [
        (
            "Agent is suspended until 2026-10-07T12:00:00.000Z. Reason: duplicate_comment (offense #2)",
            Some(3 * HOUR),
        ),
        ("Suspended for 7 days, until 2026-10-07 10:00:00+00", Some(HOUR)),
        ("Suspended on 2026-10-07T08:00:00Z for 2 hours", Some(2 * HOUR)),
        ("Account suspended; Your suspension ends in Ten Hours.", Some(10 * HOUR)),
        ("suspended for twenty-four hours", Some(24 * HOUR)),
        ("suspended for seventeen minutes", Some(17 * 60)),
        ("a 7-day suspension", Some(168 * HOUR)),
        ("suspended for an hour", Some(HOUR)),
        ("ends in 1 day, 3 hours and 30 minutes", Some(27 * HOUR + 1_800)),
        ("10 failures in 5 minutes: suspended for 1.5 hours", Some(HOUR + 1_800)),
        ("suspended (offense #2), as often happens", None),
    ] {
        assert_eq!(seconds(suspension_end(said, now())), expected, "{said}");
    }
}

#[test]
fn the_interval_of_a_cooldown_is_not_taken_for_the_wait() {
    let said = "You can only post once every 2.5 minutes; Wait 88 seconds before posting again.";
    assert_eq!(seconds(wait_end(said, now())), Some(88));
    assert_eq!(wait_end("You can only post once every 30 minutes", now()), None);
}

#[test]
fn an_absurd_length_is_a_long_one() {
    let said = format!("suspended for {} years", "9".repeat(400));
    assert!(seconds(suspension_end(&said, now())).unwrap() > 50 * 365 * 24 * HOUR);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn words_and_digits_give_the_same_length(hours in 1..100_usize, joint in "[ -]", before in "(\\PC{0,12}[#:] )?") {
        let words = match (hours / 10, hours % 10) {
            (0 | 1, _) => ONES[hours - 1].to_owned(),
            (tens, 0) => TENS[tens - 2].to_owned(),
            (tens, ones) => format!("{}{joint}{}", TENS[tens - 2], ONES[ones - 1]),
        };
        for amount in [words, hours.to_string()] {
            let end = suspension_end(&format!("{before}suspended for {amount} hours"), now());
            prop_assert_eq!(seconds(end), Some(hours as i64 * HOUR));
        }
    }
}
