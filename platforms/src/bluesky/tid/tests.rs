use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

#[test]
fn the_clock_id_is_the_last_two_characters() {
    assert_eq!(encode(0, 0), "2222222222222");
    assert_eq!(encode(1, 1_023), "22222222223zz");
    assert_eq!(encode((1 << 53) - 1, 1_023), "bzzzzzzzzzzzz");
}

#[test]
fn keys_rise_on_a_clock_that_stands_or_steps_back() {
    let times = [1_800_000_000, 1_700_000_000].map(|seconds| Time::from_timestamp(seconds, 0).unwrap());
    let keys: Vec<String> = (0..4_000).map(|index| fresh(times[index / 2_000])).collect();
    assert!(keys.is_sorted_by(|earlier, later| earlier < later));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn keys_sort_as_their_times_do(a in (0..1_u64 << 53, 0..1_024_u64), b in (0..1_u64 << 53, 0..1_024_u64)) {
        prop_assert_eq!(encode(a.0, a.1).cmp(&encode(b.0, b.1)), a.cmp(&b));
    }
}
