//! The texts in `requests.txt` and `held_out.txt` were written for these tests, and are model-labelled. Those
//! in `held_out.txt` were written after the rules. `docs/guarantees.md` has the figures of their first run.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn labelled(label: &str) -> Vec<&'static str> {
    include_str!("requests.txt").lines().filter_map(|line| line.strip_prefix(label)).collect()
}

#[test]
fn requests_to_stop_are_recognised_in_varied_wordings() {
    let missed: Vec<_> = labelled("stop: ").into_iter().filter(|text| tone(text) != Tone::Stop).collect();
    assert!(missed.is_empty(), "{missed:#?}");
}

#[test]
fn other_uses_of_the_same_words_are_no_requests() {
    let taken: Vec<_> = labelled("not: ").into_iter().filter(|text| tone(text) == Tone::Stop).collect();
    assert!(taken.is_empty(), "{taken:#?}");
}

#[test]
fn most_held_out_requests_are_heard_and_nothing_else() {
    let heard = |label: &str| {
        let texts = include_str!("held_out.txt").lines().filter_map(|line| line.strip_prefix(label));
        texts.filter(|text| tone(text) == Tone::Stop).count()
    };
    let (short, long, others) = (heard("short: "), heard("long: "), heard("not: "));
    assert!(short >= 66 && long >= 12 && others == 0, "{short}, {long} and {others}");
}

#[test]
fn a_quoted_line_is_not_the_authors_request_and_hides_none() {
    for text in
        ["> Stop replying to me.\nWhy did she say that?", "@kelp\n> やめて", "> > leave me alone\n> ok"]
    {
        assert_ne!(tone(text), Tone::Stop, "{text}");
    }
    for text in ["> High tide is at six.\n\nstop", "@kelp\n> High tide is at six.\nやめて"] {
        assert_eq!(tone(text), Tone::Stop, "{text}");
    }
}

#[test]
fn every_line_of_the_phrases_has_a_known_role() {
    let starts = ["#", "[", "stop: ", "request: ", "polite: ", "thanks: ", "filler: ", "unclear: "];
    for line in include_str!("phrases.txt").lines().filter(|line| !line.is_empty()) {
        assert!(starts.iter().any(|start| line.starts_with(start)), "{line}");
    }
}

#[test]
fn thanks_is_a_parting_and_a_question_an_invitation() {
    for text in
        ["@kelp thanks", "Ok, thank you for understanding.", "Good riddance!", "👍", "Merci !", "ありがとう"]
    {
        assert_eq!(tone(text), Tone::Parting, "{text}");
    }
    for text in ["Thanks. How do tides work?", "I changed my mind", "Tell me about the moon."] {
        assert_eq!(tone(text), Tone::Inviting, "{text}");
    }
}

#[test]
fn a_complaint_is_no_invitation_even_if_it_is_a_question() {
    for text in [
        "I mean it.",
        "reported and blocked",
        "why are you still here?",
        "Did you hear me?",
        "what part of that did you not understand?",
        "@kelp is a spam bot, everyone report it",
    ] {
        assert_eq!(tone(text), Tone::Parting, "{text}");
    }
    assert_eq!(tone("Did you hear about the flood?"), Tone::Inviting);
}

#[test]
fn a_no_bots_tag_is_told_from_talk_about_bots() {
    for bio in [
        "#nobot",
        "Painter. #NoBots",
        "she/her | no bots please",
        "#no_bot",
        "Bots DNI",
        "No bots.",
        "🚫🤖",
        "Bots will be blocked",
        "I do not consent to bot interactions",
        "＃ｎｏｂｏｔ",
    ] {
        assert!(refuses_bots(bio), "{bio}");
    }
    for bio in
        ["I build bots", "#nobother", "No bots were harmed making this", "#robot", "piano bots", "nobody"]
    {
        assert!(!refuses_bots(bio), "{bio}");
    }
}

#[test]
fn a_mention_is_told_from_an_address_and_from_code() {
    let names = |text, doubtful| -> Vec<String> {
        let found = mentions(text).into_iter().filter(|mention| mention.doubtful == doubtful);
        found.map(|mention| mention.name.key()).collect()
    };
    assert_eq!(
        names("@Kelp, (@reef-2)/@crab 你好@kelp @a.test.", false),
        ["kelp", "reef-2", "crab", "a.test"]
    );
    assert_eq!(names("mail@kelp.example https://site.example/@kelp @ kelp", false), [""; 0]);
    assert_eq!(names("Use `@dataclass`, @kelp.Thanks", true), ["dataclass", "kelp"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

    #[test]
    fn a_mention_is_found_whatever_follows_or_precedes_it(before in "\\PC{0,30}", after in "\\PC{0,30}") {
        let text = format!("{before} @kelp_bot {after}");
        prop_assert!(mentions(&text).iter().any(|mention| mention.name.key() == "kelp_bot"));
    }

    #[test]
    fn a_request_stands_whatever_is_said_around_it(before in "[\\pL ,.!?]{0,40}", after in "[\\pL ,.!?]{0,40}") {
        prop_assert_eq!(tone(&format!("{before}. Stop replying to me. {after}")), Tone::Stop);
    }
}
