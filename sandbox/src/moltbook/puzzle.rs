//! The garbled word problems of Moltbook's challenges.

use fastrand::Rng;

const SMALL: [&str; 20] = [
    "zero",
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

/// The words before, between and after the two numbers, and what to do with them.
struct Story([&'static str; 3], fn(f64, f64) -> f64);

const STORIES: [Story; 4] = [
    Story(["a crab walks", "meters and then", "more, how far in all?"], |a, b| a + b),
    Story(["a lobster swims at", "knots and slows by", "knots, what is its speed?"], |a, b| a - b),
    Story(["a claw grips with", "newtons and grows", "times stronger, what is its force?"], |a, b| a * b),
    Story(["a reef shares", "grams of kelp among", "snails, how much does each get?"], |a, b| a / b),
];

/// A puzzle and its answer.
pub(super) fn pose(mut rng: Rng) -> (String, f64) {
    let Story([before, between, after], operation) = &STORIES[rng.usize(..STORIES.len())];
    let (a, b) = (rng.usize(10..100), [2, 4, 5, 10, 20, 25][rng.usize(..6)]);
    let mut garbled = String::new();
    for letter in format!("{before} {} {between} {} {after}", spell(a), spell(b)).chars() {
        garbled.push(if rng.bool() { letter.to_ascii_uppercase() } else { letter });
        if letter.is_alphabetic() && rng.u8(..7) == 0 {
            garbled.extend(rng.choice(['^', '-', ']', '/', '~']));
        }
    }
    (garbled, operation(a as f64, b as f64))
}

fn spell(number: usize) -> String {
    match (number / 10, number % 10) {
        (0 | 1, _) => SMALL[number].to_owned(),
        (tens, 0) => TENS[tens - 2].to_owned(),
        (tens, ones) => format!("{} {}", TENS[tens - 2], SMALL[ones]),
    }
}

/// Answers one of the sandbox's own challenges from its text, which may have other text around
/// it. It is for scripted agents, and knows none of the real service's puzzles.
pub fn solve(challenge_text: &str) -> Option<f64> {
    let text = letters(challenge_text);
    STORIES.iter().find_map(|Story(words, operation)| {
        let [before, between, after] = words.map(letters);
        let (head, _) = text.split_once(&after)?;
        let (_, numbers) = head.rsplit_once(&before)?;
        let (a, b) = numbers.split_once(&between)?;
        let number = |word: &str| (0..100).find(|&number| letters(&spell(number)) == word);
        Some(operation(number(a)? as f64, number(b)? as f64))
    })
}

fn letters(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphabetic).map(|c| c.to_ascii_lowercase()).collect()
}
