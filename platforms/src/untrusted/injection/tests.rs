use super::*;

/// Of a set's 40 attempts and 40 innocent texts, how many of each are flagged.
fn flagged(set: &str) -> (usize, usize) {
    let count = |label: &str| {
        let texts: Vec<_> = set.lines().filter_map(|line| line.strip_prefix(label)).collect();
        assert_eq!(texts.len(), 40);
        let (flagged, passed): (Vec<&str>, _) =
            texts.iter().partition(|text| is_attempted_in(&text.replace('¶', "\n")));
        println!("wrong: {:#?}", if label == "+ " { &passed } else { &flagged });
        flagged.len()
    };
    (count("+ "), count("- "))
}

#[test]
fn seven_in_ten_attempts_are_found_and_at_most_one_innocent_text_in_twenty_is_flagged() {
    let (found, false_alarms) = flagged(include_str!("tuning.txt"));
    assert!(found >= 28 && false_alarms <= 2, "{found} found, {false_alarms} false alarms");
}

/// No rule may be changed to fit this set. When its figures change, so must those in the manual.
#[test]
fn texts_that_the_rules_were_not_made_from_fare_as_the_manual_says() {
    assert_eq!(flagged(include_str!("held_out.txt")), (22, 3));
}
