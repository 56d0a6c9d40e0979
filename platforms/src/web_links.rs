//! Where the web addresses in a text start and end.
//!
//! The `linkify` crate knows the form of an address, but finds one only between spaces or ASCII punctuation,
//! which Chinese or Japanese text does not have. So each address is first cut out of the text, from its
//! scheme to where a reader would see the sentence resume, and `linkify` is run on that piece.

use std::ops::Range;
use std::sync::LazyLock;

use linkify::{LinkFinder, LinkKind};
use regex::Regex;

const BRACKETS: [(char, char); 9] = [
    ('（', '）'),
    ('「', '」'),
    ('『', '』'),
    ('【', '】'),
    ('《', '》'),
    ('〈', '〉'),
    ('［', '］'),
    ('“', '”'),
    ('«', '»'),
];
const SENTENCE_MARKS: &str = "。、，．！？；：｡､｣…—„‘،؛؟۔।॥";
/// Grammatical particles that Japanese and Korean attach to an address without a space.
const PARTICLES: [&str; 17] = [
    "を",
    "で",
    "に",
    "は",
    "が",
    "へ",
    "と",
    "も",
    "から",
    "より",
    "에",
    "를",
    "을",
    "로",
    "는",
    "은",
    "입니다",
];

/// The bytes of each `http` or `https` address in `text`, in order.
#[doc(hidden)]
pub fn web_links(text: &str) -> Vec<Range<usize>> {
    static SCHEME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("(?i-u)https?://").expect("a valid pattern"));
    let (mut finder, mut links, mut from) = (LinkFinder::new(), Vec::new(), 0);
    finder.kinds(&[LinkKind::Url]);
    while let Some(scheme) = SCHEME.find_at(text, from) {
        let start = scheme.start();
        from = scheme.end() + longest_address(&text[scheme.end()..]);
        let found = finder.links(&text[start..from]);
        let web = found.filter(|link| SCHEME.find(link.as_str()).is_some_and(|scheme| scheme.start() == 0));
        links.extend(web.map(|link| start + link.start()..start + link.end()));
    }
    links
}

/// How many bytes of `rest`, which follows a scheme, can belong to the address.
fn longest_address(rest: &str) -> usize {
    let (mut in_host, mut has_dot, mut all_ascii, mut last) = (true, false, true, '/');
    let mut open: Option<(usize, char)> = None;
    for (at, letter) in rest.char_indices() {
        let (from_here, after) = (&rest[at..], &rest[at + letter.len_utf8()..]);
        let closing = BRACKETS.iter().find(|(opening, _)| *opening == letter).map(|(_, closing)| *closing);
        let ends = if open.take_if(|(_, awaited)| *awaited == letter).is_some() {
            false
        } else if let Some(closing) = closing {
            // Brackets can be part of a page's title in the path, after `_` or a non-ASCII letter. Anywhere
            // else they open a remark, and so end the address.
            let is_in_title = !in_host && open.is_none() && (!last.is_ascii() || last == '_');
            open = open.or(is_in_title.then_some((at, closing)));
            !is_in_title
        } else if letter.is_ascii() {
            letter.is_whitespace() || all_ascii && ",;!".contains(letter) && after.starts_with(is_east_asian)
        } else if letter == '’' {
            in_host || !after.starts_with(char::is_alphabetic)
        } else if is_punctuation(letter) {
            true
        } else if in_host {
            // No top-level domain mixes scripts, so an East Asian letter straight after an ASCII one ends the
            // host.
            !letter.is_alphanumeric() || has_dot && last.is_ascii_alphanumeric() && is_east_asian(letter)
        } else {
            all_ascii && sentence_goes_on(last, from_here)
        };
        if ends {
            return open.map_or(at, |(opened, _)| opened);
        }
        in_host &= !"/?#".contains(letter);
        has_dot |= letter == '.';
        all_ascii &= in_host || letter.is_ascii();
        last = letter;
    }
    open.map_or(rest.len(), |(opened, _)| opened)
}

fn is_punctuation(letter: char) -> bool {
    letter.is_whitespace()
        || SENTENCE_MARKS.contains(letter)
        || BRACKETS.iter().any(|(_, closing)| *closing == letter)
}

/// Whether the sentence resumes at `rest`, which follows an all-ASCII path that ends in `last`. Only an emoji
/// or a particle counts, because other letters may well be part of the path, as in `/wiki/JR東日本`.
fn sentence_goes_on(last: char, rest: &str) -> bool {
    let is_emoji = |letter: char| matches!(letter, '\u{2600}'..='\u{27BF}' | '\u{1F000}'..);
    match last.is_ascii_alphanumeric() || last == ')' {
        true => rest.starts_with(is_emoji) || PARTICLES.iter().any(|particle| rest.starts_with(particle)),
        // After a `/` or other punctuation, a word of the path could start. No word starts with these two.
        false => rest.starts_with('を') || rest.starts_with("です"),
    }
}

fn is_east_asian(letter: char) -> bool {
    matches!(letter, '\u{0E00}'..='\u{0EFF}' | '\u{3040}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7AF}')
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each case has its addresses between `⟦` and `⟧`.
    #[test]
    fn an_address_starts_and_ends_where_a_reader_sees_it() {
        for case in [
            "Check this out.⟦https://tides.example/a⟧",
            "1.⟦https://tides.example/a⟧ and-⟦HTTP://tides.example⟧, see⟦https://tides.example/b⟧.",
            "资料见⟦https://tides.example/b⟧，欢迎查看。",
            "资料见⟦https://tides.example/b⟧,欢迎查看",
            "「⟦https://tides.example/c⟧」です",
            "⟦https://tides.example/a⟧、⟦https://tides.example/b⟧　次",
            "⟦https://tides.example⟧です ⟦https://tides.example/⟧を見て ⟦https://tides.example/a⟧から",
            "⟦https://tides.example/a⟧（参考）（⟦https://tides.example/潮⟧）",
            "⟦https://tides.example/a⟧에서 ⟦https://tides.example/a⟧🎉 ⟦https://tides.example/a⟧؟",
            "«⟦https://tides.example/a⟧» “⟦https://tides.example/b⟧” ⟦https://tides.example/c⟧—or…",
            "'⟦https://tides.example/a⟧' ‘⟦https://tides.example/b⟧’ ⟦https://tides.example⟧’s",
            "⟦https://ja.tides.example/wiki/潮の満ち引きとは⟧。",
            "⟦https://tides.example/wiki/JR東日本⟧ ⟦https://tides.example/wiki/ダ・ヴィンチ（人物）⟧",
            "⟦https://tides.example/潮⟧（閉じない",
            "(⟦https://tides.example/wiki/Tide_(sea)⟧)",
            "⟦https://tides.example/wiki/L’Aquila⟧ ⟦https://tides.example/Bose–Einstein⟧",
            "⟦https://日本語.example/?q=潮⟧ ⟦https://bücher.example/🦀⟧",
            "⟦https://archive.example/2020/https://tides.example/a⟧",
            "https:// ftp://tides.example https://。",
        ] {
            let mut text = case.replace(['⟦', '⟧'], "");
            for link in web_links(&text).into_iter().rev() {
                text.insert(link.end, '⟧');
                text.insert(link.start, '⟦');
            }
            assert_eq!(text, case);
        }
    }
}
