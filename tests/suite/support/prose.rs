//! Texts that are unlike each other, for tests that have to say many things.

const SYLLABLES: [&str; 24] = [
    "ka", "lo", "mi", "nu", "pe", "ra", "si", "to", "ve", "wa", "xe", "yo", "zu", "bi", "do", "fa", "ge",
    "hu", "ji", "qua", "shel", "trin", "mor", "kel",
];

/// Eight made-up words. The same number gives the same sentence.
pub(crate) fn sentence(number: u64) -> String {
    let mut random = fastrand::Rng::with_seed(number);
    let mut word = || (0..3).map(|_| SYLLABLES[random.usize(..SYLLABLES.len())]).collect::<String>();
    (0..8).map(|_| word()).collect::<Vec<_>>().join(" ") + "."
}
