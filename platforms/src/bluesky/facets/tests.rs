use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn marked(typed: &str) -> Vec<String> {
    let rich = RichText::new(typed);
    rich.marks.iter().map(|(range, _)| rich.text[range.clone()].to_owned()).collect()
}

#[test]
fn offsets_count_bytes() {
    assert_eq!(RichText::new("😀 #abcdef").marks, [(5..12, Mark::Tag("abcdef".into()))]);
    assert_eq!(RichText::new("é🦀 @Wrack.test").marks, [(7..18, Mark::Mention("wrack.test".into()))]);
}

#[test]
fn punctuation_around_a_mark_stays_outside_it() {
    assert_eq!(
        marked("(@a.test), @b.test. #rust! #日本語。 #c see https://example.org/a_(b)."),
        ["@a.test", "@b.test", "#rust", "#日本語", "#c", "https://example.org/a_(b)"]
    );
    assert_eq!(marked("こんにちは、@a.test。#潮、いいね"), ["@a.test", "#潮"]);
}

#[test]
fn look_alikes_are_not_marked() {
    let too_long = format!("#{} @{}.test", "a".repeat(65), "a".repeat(64));
    for typed in ["me@mail.test", "@nodot", "#1", "#1.", "C#", "# x", "#️⃣", "ftp://example.org", &too_long]
    {
        assert_eq!(marked(typed), [""; 0], "{typed}");
    }
    assert_eq!(marked("https://example.org/@a.test#b"), ["https://example.org/@a.test#b"]);
}

#[test]
fn a_handle_that_only_starts_a_name_is_no_mention() {
    for rest in ["@far.example", "＠far.example", "_2@far.example", ".2@far.example", "_bot", "é"] {
        assert_eq!(marked(&format!("@a.test{rest}")), [""; 0], "{rest}");
    }
    for rest in ["'s", "さん", "...and", " @ noon", "@"] {
        assert_eq!(marked(&format!("@a.test{rest}")), ["@a.test"], "{rest}");
    }
}

#[test]
fn a_long_link_is_short_in_the_text_and_whole_in_the_facet() {
    let link = format!("https://example.org/{}", "x".repeat(330));
    let rich = RichText::new(&format!("see {link} #ok"));
    assert_eq!(rich.text, "see example.org/xxxxxxxxxxxxxxx… #ok");
    assert_eq!(rich.marks, [(4..34, Mark::Link(link)), (35..38, Mark::Tag("ok".into()))]);
}

#[test]
fn a_handle_that_does_not_resolve_gets_no_facet() {
    let dids = HashMap::from([("b.test".to_owned(), "did:plc:b".to_owned())]);
    assert_eq!(
        serde_json::json!(RichText::new("@a.test @b.test").facets(&dids)),
        serde_json::json!([{
            "index": { "byteStart": 8, "byteEnd": 15 },
            "features": [{ "$type": "app.bsky.richtext.facet#mention", "did": "did:plc:b" }],
        }])
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn marks_cover_their_own_text_and_never_overlap(
        typed in "( |\\PC{1,3}|[#@.(]|#[a-zé🦀]{1,4}|@[a-z]{1,3}\\.test|https://example\\.org/[a-zé#@]{0,40}){0,12}"
    ) {
        let rich = RichText::new(&typed);
        let mut end = 0;
        for (range, mark) in &rich.marks {
            prop_assert!(end <= range.start);
            end = range.end;
            let covered = &rich.text[range.clone()];
            match mark {
                Mark::Tag(tag) => prop_assert_eq!(covered, format!("#{tag}")),
                Mark::Mention(handle) => prop_assert_eq!(covered.to_lowercase(), format!("@{handle}")),
                Mark::Link(uri) => prop_assert!(typed.contains(uri) && covered.contains("example.org")),
            }
        }
    }
}
