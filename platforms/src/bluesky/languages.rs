//! Choosing the language tags of a post for which the agent has named no language.
//!
//! Readers filter their feeds by these tags, and are offered translations by them, so a wrong tag hides a
//! post.

use std::sync::LazyLock;

use regex::Regex;

use crate::is_language_tag;

/// The most languages that a post can be tagged with.
const MAX_LANGUAGES: usize = 3;
/// Words that are common in English, and in no other language that is written in Latin letters.
const ENGLISH: &str = "the and you your that this with for have what it are not thanks from would there they";

/// A script other than Latin.
struct Script {
    /// Its letters, as a pattern.
    letters: &'static str,
    /// How many Latin letters one letter of this script counts as, when the scripts in a text are compared.
    weight: usize,
    languages: &'static [&'static str],
}

const SCRIPTS: [Script; 12] = [
    Script { letters: r"[\p{Hiragana}\p{Katakana}]", weight: 6, languages: &["ja"] },
    Script { letters: r"\p{Hangul}", weight: 4, languages: &["ko"] },
    Script { letters: r"\p{Han}", weight: 4, languages: &["zh", "yue", "ja"] },
    Script {
        letters: r"\p{Cyrillic}",
        weight: 1,
        languages: &["ru", "uk", "be", "bg", "mk", "sr", "kk", "ky", "mn", "tg", "tt"],
    },
    Script { letters: r"\p{Arabic}", weight: 1, languages: &["ar", "fa", "ur", "ps", "ckb", "sd", "ug"] },
    Script { letters: r"\p{Devanagari}", weight: 1, languages: &["hi", "mr", "ne", "sa"] },
    Script { letters: r"\p{Bengali}", weight: 1, languages: &["bn", "as"] },
    Script { letters: r"\p{Hebrew}", weight: 1, languages: &["he", "yi"] },
    Script { letters: r"\p{Greek}", weight: 1, languages: &["el"] },
    Script { letters: r"\p{Thai}", weight: 1, languages: &["th"] },
    Script { letters: r"\p{Tamil}", weight: 1, languages: &["ta"] },
    Script { letters: r"\p{Telugu}", weight: 1, languages: &["te"] },
];

/// The language tags for `prose`. `answers` holds the tags of the post that it replies to, and `usual` the
/// tags from our settings.
///
/// If any of `answers` fit the script of `prose`, those are the result. Otherwise `usual` is, unless `prose`
/// is in a script other than Latin that none of `usual` fits. The result is then that script's language if it
/// has only one, and else empty. An empty `usual` means that the operator wants no tags at all.
pub(super) fn languages_of(prose: &str, answers: &[String], usual: &[String]) -> Vec<String> {
    if usual.is_empty() {
        return Vec::new();
    }
    let script = script_of(prose);
    let is_english = script.is_none() && reads_as_english(prose);
    let fits = |tag: &&String| {
        let language = tag.split('-').next().unwrap_or_default();
        match script {
            Some(script) => script.languages.contains(&language),
            None if is_english => language == "en",
            None => !SCRIPTS.iter().any(|script| script.languages.contains(&language)),
        }
    };
    let theirs = answers.iter().filter(|tag| is_language_tag(tag)).filter(fits);
    let theirs: Vec<String> = theirs.take(MAX_LANGUAGES).cloned().collect();
    match script.filter(|_| !usual.iter().any(|tag| fits(&tag))).map(|script| script.languages) {
        _ if !theirs.is_empty() => theirs,
        None => usual.to_vec(),
        Some([only]) => vec![(*only).to_owned()],
        Some(_) => Vec::new(),
    }
}

/// The script that most of `prose` is in, if that is one of [`SCRIPTS`].
fn script_of(prose: &str) -> Option<&'static Script> {
    static LETTERS: LazyLock<[Regex; SCRIPTS.len()]> =
        LazyLock::new(|| SCRIPTS.map(|script| Regex::new(script.letters).expect("a valid pattern")));
    if prose.is_ascii() {
        return None;
    }
    let shares = SCRIPTS.iter().zip(LETTERS.iter());
    let shares: Vec<_> =
        shares.map(|(script, letters)| (letters.find_iter(prose).count() * script.weight, script)).collect();
    let (share, script) = match shares[..] {
        // Japanese is written in kana and Han together, and Han may well outnumber the kana.
        [(kana @ 1.., japanese), _, (han, _), ..] if kana * 8 > han => {
            shares.iter().copied().chain([(kana + han, japanese)]).max_by_key(|(share, _)| *share)?
        }
        _ => shares.iter().copied().max_by_key(|(share, _)| *share)?,
    };
    (share > prose.bytes().filter(u8::is_ascii_alphabetic).count()).then_some(script)
}

/// Whether `prose` has at least two common English words. Agents often reply in English whatever language
/// they were addressed in, and such a reply must not inherit the other post's language.
fn reads_as_english(prose: &str) -> bool {
    let has =
        |word: &&str| prose.split(|c: char| !c.is_alphabetic()).any(|own| own.eq_ignore_ascii_case(word));
    ENGLISH.split(' ').filter(has).count() >= 2
}
