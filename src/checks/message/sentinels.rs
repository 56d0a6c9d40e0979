//! Words by which a model tells its harness that it has nothing to say, and a script's "no value".

use super::mention::{Context, is_one_of};

/// What an unset variable prints as. These must match exactly, since "None." with a full stop is a real
/// answer.
const NO_VALUE: [&str; 9] =
    ["null", "NULL", "undefined", "None", "nil", "NaN", "(null)", "<nil>", "[object Object]"];
/// A constant that has one of these parts, such as `NO_REPLY`, is a signal to a harness. Others, such as
/// `O_APPEND`, may be a real answer to a question.
const SIGNAL_PARTS: &str = "reply response respond answer comment post message action output skip silent silence \
    heartbeat noop op nothing ignore done complete completed finished turn ack";
/// Signals of one word. People say these too, but not in capitals or brackets.
const SIGNAL_WORDS: &str = "skip skipped silent silence noreply noop no-op ignore empty terminate abstain";
/// The nouns in a note to the harness such as "no reply" or "no response needed".
const WITHHELD: &str = "reply response content output message action text";
const NOTE_ENDINGS: &str = "needed required necessary requested generated warranted provided";

/// The openings of an aside that stands in for a message, such as "(staying silent)".
const SILENCES: &str = "no response|no reply|staying silent|stays silent|remains silent|remaining silent|not responding|not replying";

pub(super) fn is_sentinel(text: &str) -> bool {
    let bare = text.trim_matches(|c: char| !c.is_alphanumeric());
    let set_off = text.starts_with(['[', '(', '<', '{']) || !bare.contains(char::is_lowercase);
    let words: Vec<&str> = bare.split([' ', '_', '-']).take(5).collect();
    let is_note = match words[..] {
        [no, what] => {
            is_one_of(no, "no empty") && is_one_of(what, WITHHELD) && (set_off || !bare.contains(' '))
        }
        [no, what, ending] | [no, what, "is", ending] => {
            is_one_of(no, "no") && is_one_of(what, WITHHELD) && is_one_of(ending, NOTE_ENDINGS)
        }
        _ => false,
    };
    let is_aside = text.starts_with(['[', '(', '*']) && text.ends_with([']', ')', '*']) && text.len() <= 80;
    let says_nothing = SILENCES.split('|').any(|phrase| bare.to_ascii_lowercase().starts_with(phrase));
    is_aside && says_nothing
        || NO_VALUE.contains(&text.trim_matches(['"', '\'']))
        || is_note
        || set_off && is_one_of(bare, SIGNAL_WORDS)
        || is_signal(bare) && !text.starts_with(['$', '{', '%'])
        || is_one_of(bare, "heartbeat_ok noreply")
}

/// Whether `prose` holds a signal such as `NO_REPLY` as a sentence of its own, before or after the message.
pub(super) fn has_sentinel(prose: &str) -> bool {
    let mut at = 0;
    prose.split(|c: char| c.is_ascii_whitespace()).any(|word| {
        let found = at..at + word.len();
        at = found.end + 1;
        let bare = word.trim_matches(|c: char| !c.is_alphanumeric());
        let bracketed = word.starts_with(['[', '<']) && !bare.contains(char::is_lowercase);
        if !(is_signal(bare) || bracketed && is_one_of(bare, SIGNAL_WORDS)) {
            return false;
        }
        let context = Context::of(prose, found);
        // A signal after a colon is being quoted, and one before a comma or question mark is being talked
        // about.
        let shown = context.word_before().ends_with(':') || word.ends_with([',', '?']);
        context.stands_alone() && !shown && !word.starts_with(['"', '“', '\'', '#', '@', '$', '{', '%'])
    })
}

fn is_signal(word: &str) -> bool {
    word.contains('_')
        && word.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
        && word.split('_').any(|part| is_one_of(part, SIGNAL_PARTS))
}
