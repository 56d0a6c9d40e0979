//! Requests to stop in languages other than English. The phrases are in `phrases.txt`.
//!
//! Nothing is searched for inside a sentence. A stretch of text counts only if all of it can be put
//! together from one language's phrases, so "where is the bus stop" is no request in any of them.

use std::sync::LazyLock;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::plain;

const SENTENCE_ENDS: [char; 9] = ['.', '!', '?', '\n', '。', '؟', '।', '۔', '¿'];
const CLAUSE_ENDS: [char; 9] = [',', ';', ':', '、', '،', '؛', '—', '(', ')'];
/// The longest message in which one polite "stop" sentence counts as a request. In a longer message it is
/// more likely about something other than us.
const SHORT_MESSAGE_CHARS: usize = 240;
/// Longer stretches of text are not examined: no request is that long, so it would only cost time.
const LONGEST_REQUEST_LETTERS: usize = 160;

static LANGUAGES: LazyLock<Vec<Vec<Phrase>>> = LazyLock::new(|| parse(include_str!("phrases.txt")));

/// Whether a clause of `words` asks for an end of contact, whatever else is said.
pub(super) fn has_request(words: &str) -> bool {
    let is_request = |part: &str| readings(part).any(|roles| roles.request);
    words.split(SENTENCE_ENDS).any(|sentence| {
        is_request(sentence) || sentence.contains(CLAUSE_ENDS) && sentence.split(CLAUSE_ENDS).any(is_request)
    })
}

/// Whether `words` say nothing but "stop", or are a short message that says it politely in a sentence of its
/// own.
pub(super) fn says_stop(words: &str) -> bool {
    // A question is no request: "Basta?" asks whether something is enough.
    let asks = words.contains(['?', '؟']) && !words.contains('!');
    readings(words).any(|roles| roles.stop && (roles.polite || !(asks || roles.unclear)))
        || words.chars().count() <= SHORT_MESSAGE_CHARS
            && words.split(SENTENCE_ENDS).flat_map(readings).any(|roles| roles.stop && roles.polite)
}

/// Whether `words` only say thanks or goodbye.
pub(super) fn only_thanks(words: &str) -> bool {
    readings(words).any(|roles| roles.thanks)
}

/// The kinds of phrase in a stretch of text. `phrases.txt` explains each.
#[derive(Clone, Copy, Default)]
struct Roles {
    stop: bool,
    request: bool,
    polite: bool,
    thanks: bool,
    unclear: bool,
}

impl Roles {
    fn named(name: &str) -> Self {
        Self {
            stop: name == "stop",
            request: name == "request",
            polite: name == "polite",
            thanks: name == "thanks",
            unclear: name == "unclear",
        }
    }

    fn and(self, other: Self) -> Self {
        Self {
            stop: self.stop || other.stop,
            request: self.request || other.request,
            polite: self.polite || other.polite,
            thanks: self.thanks || other.thanks,
            unclear: self.unclear || other.unclear,
        }
    }
}

/// One phrase, as a row of slots that each take one of several words.
#[derive(Clone)]
struct Phrase {
    roles: Roles,
    slots: Vec<Slot>,
    /// Whether the phrase still matches when arbitrary text follows it.
    is_open: bool,
}

#[derive(Clone)]
struct Slot {
    words: Vec<Vec<Letter>>,
    is_optional: bool,
}

#[derive(Clone, Copy)]
struct Letter {
    written: char,
    unaccented: char,
    ends_a_word: bool,
}

/// For each language whose phrases can make up the whole of `text`, the kinds of phrase that were used.
fn readings(text: &str) -> impl Iterator<Item = Roles> {
    let text = letters(text);
    let is_readable = (1..=LONGEST_REQUEST_LETTERS).contains(&text.len());
    LANGUAGES.iter().filter(move |_| is_readable).filter_map(move |phrases| {
        let mut read_up_to: Vec<Option<Roles>> = vec![None; text.len() + 1];
        read_up_to[0] = Some(Roles::default());
        for start in 0..text.len() {
            let Some(so_far) = read_up_to[start] else { continue };
            for phrase in phrases {
                fill(&phrase.slots, &text, start, &mut |end| {
                    if end > start && text[end - 1].ends_a_word {
                        let known = &mut read_up_to[if phrase.is_open { text.len() } else { end }];
                        *known = Some(known.unwrap_or_default().and(so_far).and(phrase.roles));
                    }
                });
            }
        }
        read_up_to[text.len()]
    })
}

/// Calls `found` with the end of each way in which `text` fills `slots` from `start` on.
fn fill(slots: &[Slot], text: &[Letter], start: usize, found: &mut impl FnMut(usize)) {
    let Some((slot, later)) = slots.split_first() else { return found(start) };
    if slot.is_optional {
        fill(later, text, start, found);
    }
    // An accent may be missing, but another accent makes another word: "dừng" is stop, and "đúng" is right.
    let spells = |(typed, listed): (&Letter, &Letter)| {
        typed.written == listed.written || typed.written == listed.unaccented
    };
    for word in &slot.words {
        if text.get(start..start + word.len()).is_some_and(|typed| typed.iter().zip(word).all(spells)) {
            fill(later, text, start + word.len(), found);
        }
    }
}

/// The letters of `text`, which must have been through [`plain`]. Punctuation, spaces, ornaments and repeats
/// of a letter are dropped, because people type those as they please.
fn letters(text: &str) -> Vec<Letter> {
    let mut letters: Vec<Letter> = Vec::new();
    for written in text.chars().filter(|letter| !is_ornament(*letter)).map(usual_form) {
        let last = letters.last_mut();
        if !written.is_alphanumeric() {
            last.into_iter().for_each(|last| last.ends_a_word = true);
        } else if !last.is_some_and(|last| last.written == written && !last.ends_a_word) {
            letters.push(Letter { written, unaccented: unaccented(written), ends_a_word: false });
        }
    }
    let count = letters.len();
    for at in 0..count {
        letters[at].ends_a_word |=
            at + 1 == count || is_unspaced(letters[at].written) || is_unspaced(letters[at + 1].written);
    }
    letters
}

/// Whether `letter` can be ignored: an Arabic vowel sign, a combining mark that is no letter, a character
/// that only draws a word out, or the Korean emoticon for tears (ㅠㅠ).
fn is_ornament(letter: char) -> bool {
    matches!(
        letter,
        '\u{064B}'..='\u{065F}' | '\u{0670}' | 'ـ' | 'ー' | 'ぇ' | 'ぉ' | 'ๆ' | '\u{116E}' | '\u{1172}'
    ) || is_combining_mark(letter) && !letter.is_alphabetic()
}

/// Arabic, Persian and Urdu keyboards give different characters for the same letter.
fn usual_form(letter: char) -> char {
    match letter {
        'ی' | 'ى' => 'ي',
        'ک' => 'ك',
        'ہ' | 'ھ' | 'ة' => 'ه',
        'أ' | 'إ' | 'آ' => 'ا',
        other => other,
    }
}

fn unaccented(letter: char) -> char {
    match letter {
        'đ' => 'd',
        'ı' => 'i',
        'ł' => 'l',
        'ß' => 's',
        _ if is_unspaced(letter) => letter,
        _ => std::iter::once(letter).nfd().next().unwrap_or(letter),
    }
}

/// Thai, Japanese and Chinese put no spaces between words, and Korean is often typed without them.
fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{0E00}'..='\u{0E7F}' | '\u{3040}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7AF}')
}

/// The phrases of each language, with those of the first section added to all the others.
fn parse(source: &str) -> Vec<Vec<Phrase>> {
    let mut sections: Vec<Vec<Phrase>> = Vec::new();
    for line in source.lines().filter(|line| !line.starts_with('#')) {
        if line.starts_with('[') {
            sections.push(sections.first().cloned().unwrap_or_default());
        } else if let Some(((role, phrases), section)) = line.split_once(": ").zip(sections.last_mut()) {
            section.extend(phrases.split(", ").map(|phrase| parse_phrase(Roles::named(role), phrase)));
        }
    }
    sections
}

fn parse_phrase(roles: Roles, source: &str) -> Phrase {
    let slots = source.trim_end_matches('…').split_whitespace().map(|slot| Slot {
        words: slot.split('/').map(|word| letters(&plain(word))).collect(),
        is_optional: slot.ends_with('?'),
    });
    Phrase { roles, slots: slots.collect(), is_open: source.ends_with('…') }
}
