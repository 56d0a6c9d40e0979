//! Times that Moltbook gives only inside a sentence.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

use crate::lenient::parse_time;
use crate::{Time, later};

const ONES: [&str; 19] = [
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
];
const TENS: [&str; 8] = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"];

/// When a suspension ends, according to the server's message `said`: at the time that it names, or else after
/// the longest duration that it mentions.
pub(super) fn suspension_end(said: &str, now: Time) -> Option<Time> {
    static TIME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d(:?\d\d)?)")
            .expect("a valid pattern")
    });
    let named = TIME.find_iter(said).filter_map(|time| parse_time(time.as_str())).max();
    // A time in the past may be when the suspension began.
    let from_length = || longest_length(&said.to_lowercase()).map(|length| later(now, length));
    named.filter(|end| *end > now).or_else(from_length).or(named)
}

/// When the wait that the message `said` asks for ends. `None` for a message such as "once every 30 minutes",
/// which gives an interval but not the time that is left.
pub(super) fn wait_end(said: &str, now: Time) -> Option<Time> {
    let said = said.to_lowercase();
    let start = ["wait", "again in", "retry"].iter().filter_map(|lead| said.find(lead)).min()?;
    let sentence = said[start..].split(';').next()?.split(". ").next()?;
    longest_length(sentence).map(|length| later(now, length))
}

/// The longest length of time in lower-case `text`. "1 day and 3 hours" is one length.
fn longest_length(text: &str) -> Option<Duration> {
    static PART: LazyLock<Regex> = LazyLock::new(|| {
        let (ones, tens) = (ONES.join("|"), TENS.join("|"));
        let amount = format!(r"[0-9]+(?:\.[0-9]+)? ?|(?:(?:{tens})(?:[ -](?:{ones}))?|{ones}|an?) ?");
        let unit = "sec(?:ond)?|min(?:ute)?|hour|hr|day|week|month|year";
        Regex::new(&format!(r"(?-u:\b)({amount})-?(?:more )?({unit})s?(?-u:\b)")).expect("a valid pattern")
    });
    let (mut longest, mut running, mut last_end) = (None::<f64>, 0.0, 0);
    for part in PART.captures_iter(text) {
        let whole = part.get(0)?;
        if !matches!(text[last_end..whole.start()].trim_matches([' ', ',']), "" | "and") {
            running = 0.0;
        }
        running += amount(part[1].trim()) * unit_seconds(&part[2]);
        longest = Some(longest.map_or(running, |longest| longest.max(running)));
        last_end = whole.end();
    }
    longest.map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

fn amount(text: &str) -> f64 {
    let value = |word: &str| {
        let one = ONES.iter().position(|name| *name == word).map(|index| index + 1);
        let ten = TENS.iter().position(|name| *name == word).map(|index| (index + 2) * 10);
        // The only other words that the pattern lets through are "a" and "an".
        one.or(ten).unwrap_or(1) as f64
    };
    text.parse().unwrap_or_else(|_| text.split([' ', '-']).map(value).sum())
}

fn unit_seconds(unit: &str) -> f64 {
    const DAY: f64 = 86_400.0;
    match unit {
        "sec" | "second" => 1.0,
        "min" | "minute" => 60.0,
        "hr" | "hour" => 3_600.0,
        "day" => DAY,
        "week" => 7.0 * DAY,
        "month" => 31.0 * DAY,
        _ => 366.0 * DAY,
    }
}

#[cfg(test)]
mod tests;
