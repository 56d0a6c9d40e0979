//! A text that is too long for one post, as a chain of parts that each answer the one before.

use std::ops::Range;

use moltkeeper_platforms::{Action, Extras, Link, Locator, web_links};
use unicode_segmentation::UnicodeSegmentation;

/// A longer chain floods its readers' feeds.
pub const MAX_PARTS: usize = 10;
const LOOK_BACK_BYTES: usize = 64;
/// A full stop after one of these ends no sentence.
const ABBREVIATIONS: [&str; 12] =
    ["mr", "mrs", "ms", "dr", "prof", "st", "vs", "e.g", "i.e", "cf", "fig", "etc"];

/// How many posts `action` becomes.
pub fn part_count(action: &Action) -> usize {
    action.extras().breaks.len() + 1
}

/// The posts that `action` becomes. Each still has the target of `action`; `after` turns a later part into a
/// reply to the one before.
pub fn parts(action: &Action) -> Vec<Action> {
    let breaks = &action.extras().breaks;
    let starts = std::iter::once(0).chain(breaks.iter().copied());
    let ends = breaks.iter().copied().chain([action.text().unwrap_or_default().len()]);
    match breaks.is_empty() {
        true => vec![action.clone()],
        false => starts.zip(ends).map(|(start, end)| stretch(action, start..end)).collect(),
    }
}

/// `part` as an answer to the part at `previous`.
pub(crate) fn after(previous: &Locator, part: &Action) -> Action {
    let text = part.text().unwrap_or_default().to_owned();
    let reply = Action::reply(previous.clone(), String::new());
    reply.with_body(text, part.links().to_vec()).with_extras(part.extras().clone())
}

/// `action` with only those bytes of its text. Its pictures and its quote go with the first part.
fn stretch(action: &Action, bytes: Range<usize>) -> Action {
    let text = action.text().and_then(|text| text.get(bytes.clone())).unwrap_or_default().trim_end();
    let inside = action.links().iter().filter(|link| bytes.contains(&link.label.start));
    let shifted = |link: &Link| {
        let end = (link.label.end - bytes.start).min(text.len());
        Link::new(link.label.start - bytes.start..end, link.url.clone())
    };
    let mut extras: Extras = action.extras().clone();
    extras.breaks.clear();
    if bytes.start > 0 {
        (extras.images, extras.quote) = (Vec::new(), None);
    }
    action.clone().with_body(text.to_owned(), inside.map(shifted).collect()).with_extras(extras)
}

/// `action` as a chain of parts that each `fits`, cut at the ends of sentences. A sentence that fits
/// no part is cut between words. `None` if that takes more than [`MAX_PARTS`], or cannot be done.
pub fn split(action: &Action, fits: impl Fn(&Action) -> bool) -> Option<Action> {
    let text = action.text()?;
    let labels: Vec<_> = action.links().iter().map(|link| link.label.clone()).collect();
    let addresses = web_links(text);
    let is_inside = |ranges: &[Range<usize>], at: usize| {
        ranges.get(ranges.partition_point(|range| range.end <= at)).is_some_and(|range| range.start < at)
    };
    // Latin text is cut only at a space, which keeps addresses and names whole.
    let is_gap = |at: &usize| {
        let (before, next) = (text[..*at].chars().next_back(), text[*at..].chars().next());
        before.is_some_and(|last| last.is_whitespace() || is_unspaced(last))
            && next.is_some_and(|first| !first.is_whitespace() && !"。、！？」）".contains(first))
            && !is_inside(&labels, *at)
            && !is_inside(&addresses, *at)
    };
    let words: Vec<usize> = text.split_word_bound_indices().map(|(at, _)| at).filter(is_gap).collect();
    let sentences: Vec<usize> = words.iter().copied().filter(|at| ends_a_sentence(&text[..*at])).collect();

    let (mut extras, mut start) = (action.extras().clone(), 0);
    loop {
        let fits_up_to = |end: &usize| fits(&stretch(action, start..*end));
        let past_start = |cuts: &[usize]| cuts.partition_point(|cut| *cut <= start);
        // Doubling finds a cut that is too far without measuring all the rest of a long text for each part.
        let doubled = (0..usize::BITS).map_while(|power| words[past_start(&words)..].get(1 << power));
        let too_far = match doubled.copied().find(|cut| !fits_up_to(cut)) {
            Some(cut) => cut,
            None if fits_up_to(&text.len()) => return Some(action.clone().with_extras(extras)),
            None => text.len(),
        };
        let furthest = |cuts: &[usize]| {
            let ahead = &cuts[past_start(cuts)..cuts.partition_point(|cut| *cut < too_far)];
            // The binary search assumes that a shorter stretch always fits if a longer one does. A platform's
            // way of counting can break that, so the result is checked.
            ahead[..ahead.partition_point(fits_up_to)].last().copied().filter(fits_up_to)
        };
        let cut = furthest(&sentences).or_else(|| furthest(&words));
        start = cut.filter(|_| extras.breaks.len() + 1 < MAX_PARTS)?;
        extras.breaks.push(start);
    }
}

/// Whether `letter` is of a script that is written without spaces, or is its punctuation.
fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{0E00}'..='\u{0EFF}' | '\u{3000}'..='\u{9FFF}' | '\u{FF00}'..='\u{FFEF}')
}

/// Unicode's rules for sentences will not do: they need a capital after a full stop, which people
/// often leave out, and they end one after an abbreviation, an initial or a list's number.
fn ends_a_sentence(before: &str) -> bool {
    // Only the last word matters, and looking further back from every gap would take quadratic time.
    let before = &before[before.ceil_char_boundary(before.len().saturating_sub(LOOK_BACK_BYTES))..];
    let unquoted = before.trim_end_matches(' ').trim_end_matches(['"', '\'', '”', '’', '»', ')', '」', '）']);
    let Some(line) = unquoted.strip_suffix('.') else {
        return unquoted.ends_with(['\n', '!', '?', '…', '。', '！', '？', '؟', '।']);
    };
    let word = line.rsplit(|letter: char| letter.is_whitespace() || letter == '(').next().unwrap_or(line);
    let starts_its_line = line.len() == word.len() || line[..line.len() - word.len()].ends_with('\n');
    let is_number = starts_its_line && word.bytes().all(|byte| byte.is_ascii_digit());
    let is_initial = word.len() == 1 && word.bytes().all(|byte| byte.is_ascii_uppercase());
    !(is_number || is_initial || ABBREVIATIONS.iter().any(|known| word.eq_ignore_ascii_case(known)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn texts(text: &str, max: usize) -> Option<Vec<String>> {
        let fits = |part: &Action| part.text().unwrap().chars().count() <= max;
        let chain = split(&Action::post(text.into(), None, None, None), fits)?;
        Some(parts(&chain).iter().map(|part| part.text().unwrap().to_owned()).collect())
    }

    #[test]
    fn a_text_is_cut_where_a_reader_would_pause() {
        for (text, max, expected) in [
            ("One is here. Two is here! Three?", 26, &["One is here. Two is here!", "Three?"][..]),
            (
                "no capitals here. none at all, e.g. here.",
                37,
                &["no capitals here.", "none at all, e.g. here."],
            ),
            ("He said \"no.\" Then he left.", 22, &["He said \"no.\"", "Then he left."]),
            ("Fine. Ask Dr. Ada about it.", 22, &["Fine.", "Ask Dr. Ada about it."]),
            ("Go. See https://a.example/x?Y=1 now.", 32, &["Go.", "See https://a.example/x?Y=1 now."]),
            ("Steps:\n1. Read it\n2. Try it", 21, &["Steps:\n1. Read it", "2. Try it"]),
            ("今日は晴れです。明日は雨です。", 9, &["今日は晴れです。", "明日は雨です。"]),
            (
                "資料はこちら https://a.example/潮の満ち引き",
                26,
                &["資料はこちら", "https://a.example/潮の満ち引き"],
            ),
            ("a sentence without any end", 12, &["a sentence", "without any", "end"]),
        ] {
            assert_eq!(texts(text, max).unwrap(), expected);
        }
        assert_eq!(texts("unbreakable", 5), None);
        assert_eq!(texts(&"Word. ".repeat(MAX_PARTS + 1), 6), None);
    }

    #[test]
    fn a_labelled_link_stays_whole_and_moves_with_its_part() {
        let link = Link::new(12..24, "https://a.example".into());
        let post = Action::post(String::new(), None, None, None)
            .with_body("Start. Read This. Is it. End.".into(), vec![link]);
        let all = parts(&split(&post, |part| part.text().unwrap().len() <= 18).unwrap());
        assert_eq!((all[1].text(), &all[1].links()[0].label), (Some("Read This. Is it."), &(5..17)));
        assert!(all[0].links().is_empty() && all[2].links().is_empty());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_parts_fit_and_lose_nothing(text in "[A-Z]([a-zé]{1,6}(\\. |\\? | |\n\n|。|👩‍🔬 )){1,30}x", max in 30..80usize) {
            if let Some(parts) = texts(&text, max) {
                prop_assert!(parts.iter().all(|part| !part.is_empty() && part.chars().count() <= max));
                prop_assert_eq!(parts.concat().replace([' ', '\n'], ""), text.replace([' ', '\n'], ""));
            } else {
                prop_assert!(text.chars().count() > max * MAX_PARTS / 3);
            }
        }
    }
}
