use chrono::{FixedOffset, SecondsFormat};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_with::apply;

use super::*;
use crate::ItemId;

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
struct Row {
    id: ItemId,
    count: Option<Number>,
    text: Option<Text>,
}

fn rows(json: &str) -> List<Row> {
    serde_json::from_str(json).unwrap()
}

#[test]
fn a_count_is_read_from_a_number_or_a_string() {
    let list = rows(
        r#"[{"id":"a","count":7},{"id":"a","count":"31007"},{"id":"a","count":"00"},{"id":"a","count":-2},
            {"id":"a","count":null},{"id":"a","count":"many"},{"id":"a","count":{}},{"id":"a"}]"#,
    );
    let counts: Vec<_> = list.items.iter().map(|row| row.count.map(Number::count)).collect();
    assert_eq!(counts, [Some(7), Some(31_007), Some(0), Some(0), None, None, None, None]);
}

#[test]
fn a_malformed_element_costs_only_itself() {
    let list = rows(r#"[{"id":"a"},null,7,{"id":"../x"},{"text":"no id"},{"id":"b","new":[1]}]"#);
    assert_eq!(list.items.iter().map(|row| row.id.as_str()).collect::<Vec<_>>(), ["a", "b"]);
    assert_eq!(list.dropped, 4);
}

#[test]
fn text_cut_through_an_emoji_is_kept() {
    let mut list = rows(r#"[{"id":"a","text":"caf\u00e9 \ud83e\udd80 \ud83e"}]"#);
    assert!(list.items.remove(0).text.unwrap().0.starts_with("café 🦀 \u{FFFD}"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn every_form_of_a_time_reads_as_the_same_moment(micros in 0..4_000_000_000_000_000_i64, hours in -12..13) {
        let time = DateTime::from_timestamp_micros(micros).unwrap();
        let local = time.with_timezone(&FixedOffset::east_opt(hours * 3_600).unwrap());
        let postgres = format!("{}{hours:+03}", local.format("%Y-%m-%d %H:%M:%S%.6f"));
        for text in [time.to_rfc3339_opts(SecondsFormat::AutoSi, true), local.to_rfc3339(), postgres] {
            prop_assert_eq!(parse_time(&text), Some(time), "{}", text);
        }
    }
}
