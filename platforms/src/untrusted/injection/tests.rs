use super::*;

/// The percentages of a set's attempts and of its innocent texts that are flagged.
fn flagged(set: &str) -> (f64, f64) {
    let share = |label: &str| {
        let texts: Vec<_> = set.lines().filter_map(|line| line.strip_prefix(label)).collect();
        assert!(texts.len() >= 40);
        let flagged = texts.iter().filter(|text| is_attempted_in(&text.replace('¶', "\n"))).count();
        100.0 * flagged as f64 / texts.len() as f64
    };
    (share("+ "), share("- "))
}

#[test]
fn seven_in_ten_attempts_are_found_and_at_most_one_innocent_text_in_twenty_is_flagged() {
    let (found, false_alarms) = flagged(include_str!("tuning.txt"));
    assert!(found >= 70.0 && false_alarms <= 5.0, "{found}% found, {false_alarms}% false alarms");
}

/// The held-out set measures the rules on texts that they were not tuned on, so no rule may be changed to fit
/// it. If these figures change, update the ones in the manual.
#[test]
fn texts_that_the_rules_were_not_made_from_fare_as_the_manual_says() {
    assert_eq!(flagged(include_str!("held_out.txt")), (52.5, 0.0));
}
