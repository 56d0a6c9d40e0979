//! Recognising our own words after a site has rewritten them.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use unicode_normalization::UnicodeNormalization;

/// How many layers of escaping or tags are removed, at most. Sites may escape text that is already escaped.
const MAX_PASSES: usize = 8;

static TAG: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"<!--[^<>]*-->|</?[A-Za-z][^<>]*>").expect("a valid pattern"));
/// Invisible characters and white space, which the comparison ignores. A line break may come back as a tag,
/// which is removed, so white space has to be removed too and not just collapsed.
static UNSEEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[\p{Default_Ignorable_Code_Point}\p{Cc}\s]+").expect("a valid pattern"));

/// A mention, with or without its host. A federated server may add the host to `@name` or hide it, and may
/// change the name's letter case to match the account's.
static MENTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\B@[\w.-]+)(@[\w.-]*\w(:\d+)?)?").expect("a valid pattern"));

/// Whether two texts differ only in HTML tags and entities, Unicode form, invisible characters,
/// white space, and the hosts and letter case of mentions.
pub(crate) fn same_text(one: &str, other: &str) -> bool {
    let respelled = |text| MENTION.replace_all(text, |found: &Captures| found[1].to_ascii_lowercase());
    same_words(one, other) || same_words(&respelled(one), &respelled(other))
}

fn same_words(one: &str, other: &str) -> bool {
    match (normalised(one, true), normalised(other, true)) {
        // Texts that are nothing but tags would otherwise all be alike.
        (left, right) if left.is_empty() && right.is_empty() => {
            let (left, right) = (normalised(one, false), normalised(other, false));
            left.is_empty() == right.is_empty() && (left.contains(&right) || right.contains(&left))
        }
        (left, right) => left == right,
    }
}

/// Whether `preview` is `whole`, or its start with or without an ellipsis.
pub(crate) fn begins(preview: &str, whole: &str) -> bool {
    normalised(whole, true).starts_with(normalised(preview, true).trim_end_matches(['.', '…']))
}

fn normalised(text: &str, without_tags: bool) -> String {
    let plain = until_stable(text.to_owned(), |text| {
        UNSEEN.replace_all(&html_escape::decode_html_entities(text), "").into_owned()
    });
    // Decomposed, so that whether `<é>` is a tag does not depend on how its accent is stored.
    let plain: String = plain.nfkd().collect();
    if without_tags { until_stable(plain, |text| TAG.replace_all(text, "").into_owned()) } else { plain }
}

fn until_stable(mut text: String, pass: impl Fn(&str) -> String) -> String {
    for _ in 0..MAX_PASSES {
        let next = pass(&text);
        if next == text {
            break;
        }
        text = next;
    }
    text
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn other_words_stay_different() {
        for (one, other) in
            [("A & B", "A &amp; C"), ("1 < 2", "1 > 2"), ("<a>", "<b>"), ("<a>", ""), ("é", "e")]
        {
            assert!(!same_text(one, other), "{one} {other}");
        }
    }

    #[test]
    fn a_mention_is_the_same_with_or_without_its_host() {
        assert!(same_text("@ada@127.0.0.1:8001 On the bank.", "@ada On the bank."));
        assert!(same_text("<p>Ask @ada.</p>", "Ask @ada@far.example."));
        assert!(!same_text("Write to ada@far.example", "Write to ada"));
        assert!(!same_text("@ada@far.example hello", "@bo@far.example hello"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_text_is_recognised_after_any_mix_of_rewrites(
            text in "x(a|b|é|e\u{301}|한|👩\u{200D}🔬|\u{200B}|<|>|<i>|&|&amp;|'|\"| |\n){0,20}",
            rewrites in any::<[bool; 4]>(),
        ) {
            let mut stored = text.clone();
            if rewrites[0] {
                stored = stored.nfkd().collect();
            }
            if rewrites[1] {
                stored = stored.replace(['\u{200B}', '\u{200D}'], "");
            }
            if rewrites[2] {
                stored = format!("<p>{}</p>\n", html_escape::encode_safe(&stored).replace('\n', "<br />"));
            }
            if rewrites[3] {
                stored = stored.nfc().collect();
            }
            prop_assert!(same_text(&stored, &text), "{stored:?}");
        }
    }
}
