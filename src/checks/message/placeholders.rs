//! Slots of a template that nothing was put into.

use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};

use super::mention::{Context, has_word, is_one_of};

/// What the slots of a message are called.
const SLOT_NAMES: &str = "name username user author handle recipient reply response text content message body \
    title topic subject summary comment post link url date company product placeholder";
/// The slot names that count even in square brackets, as in `[name]`, since nobody writes them as a label or
/// an aside.
const BLANK_NAMES: &str = "name username author handle recipient topic company placeholder";
const GREETINGS: &str = "hi hey hello dear thanks welcome congrats";
const STAND_INS: &str = "todo tbd placeholder string";

static SLOT: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = [
        r"\{\{[ -z|]*\}\}|\{%[ -z|]*%\}|<%=[ -$&-~]*%>|%\(\w+\)s|%s\b|\{\}",
        r"[$#]?\{[\w.]+\}|\$[A-Za-z]+_\w+|%[A-Z_]+%|\b__[A-Z_]+__",
        r"\[[A-Za-z][\w ',/-]*\]|<[A-Za-z][\w '-]*>|\b(?:undefined|None|null)\b",
    ];
    RegexBuilder::new(&shapes.join("|")).unicode(false).build().expect("valid patterns")
});

pub(super) fn is_placeholder(text: &str) -> bool {
    let bare = text.trim_matches(|c: char| !c.is_alphanumeric());
    let few_words = bare.split_whitespace().nth(5).is_none();
    let lower = bare.to_ascii_lowercase().replace('_', " ");
    let asks_for_text = few_words
        && has_word(&lower, SLOT_NAMES)
        && (lower.ends_with(" goes here")
            || lower.ends_with(" here") && (lower.starts_with("your ") || lower.starts_with("insert ")));
    let is_one_slot = || {
        SLOT.find(text).is_some_and(|slot| {
            let rest = [&text[..slot.start()], &text[slot.end()..]];
            !rest.iter().any(|side| side.contains(char::is_alphanumeric))
                && (is_slot(slot.as_str()) || text.starts_with(['{', '$', '%']) || has_word(bare, SLOT_NAMES))
        })
    };
    is_one_of(bare, STAND_INS) && !text.ends_with(['.', '!', '?'])
        || lower.starts_with("lorem ipsum dolor")
        || asks_for_text
        || may_have_slot(text) && is_one_slot()
}

pub(super) fn has_placeholder(prose: &str) -> bool {
    may_have_slot(prose)
        && SLOT.find_iter(prose).any(|found| {
            let (slot, context) = (found.as_str(), Context::of(prose, found.range()));
            let greeted = context.before.ends_with('@')
                || is_one_of(context.word_before().trim_end_matches(','), GREETINGS);
            // A route, an index, a type's parameter, or the label of a link.
            let is_notation = context.before.ends_with(|c: char| c == '/' || c.is_alphanumeric())
                && !slot.starts_with("{{")
                || slot.starts_with('[') && context.after.starts_with(['(', '[', ':']);
            match slot {
                _ if is_notation || context.is_quoted() => false,
                "undefined" | "%s" | "{}" => greeted,
                "None" | "null" => greeted && context.after.starts_with([',', '!']),
                "[object Object]" => greeted || !context.is_talk(),
                _ if greeted => is_slot(slot) || has_word(slot, SLOT_NAMES),
                _ => is_slot(slot) && !context.is_talk(),
            }
        })
}

pub(super) fn is_in_address(address: &str) -> bool {
    may_have_slot(address)
        && SLOT.find_iter(address).any(|slot| slot.as_str() == address || slot.as_str().contains('{'))
}

/// A cheap test that rules out most texts, so that most processes never have to compile the `SLOT` regex.
fn may_have_slot(text: &str) -> bool {
    text.contains(['{', '[', '<', '%', '$'])
        || ["__", "undefined", "None", "null"].iter().any(|sign| text.contains(sign))
}

/// Whether `slot`, which matched the `SLOT` regex, is really a placeholder, judged by its brackets and its
/// name.
fn is_slot(slot: &str) -> bool {
    let words: Vec<&str> =
        slot.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let (Some(first), Some(last)) = (words.first(), words.last()) else { return false };
    let named = has_word(slot, SLOT_NAMES);
    let instructs = words.len() > 1
        && (is_one_of(first, "insert")
            || named && (is_one_of(first, "your add enter") || is_one_of(last, "here")));
    match slot.as_bytes() {
        [b'{', b'{' | b'%', ..] | [b'<', b'%', ..] | [b'%', b'(', ..] => true,
        [b'[', ..] => {
            let blank = words.len() <= 3 && is_one_of(last, BLANK_NAMES) && !is_one_of(first, "off on no");
            instructs || blank || named && slot.contains('_')
        }
        [b'<', ..] => instructs || named && (slot.contains('_') || !slot.contains(char::is_lowercase)),
        // `$DATABASE_URL` and `${USER}` are shell variables, so a name in capitals counts only if it names a
        // message.
        [b'$', ..] if !slot.contains(char::is_lowercase) => {
            has_word(slot, "reply response text message content")
        }
        _ if named => true,
        _ => slot.contains('{') && SLOT_NAMES.split(' ').any(|name| first.to_lowercase().ends_with(name)),
    }
}
