//! Detects JSON that wraps a message or a tool call, and was sent in place of the message itself.

use std::ops::Range;

use super::mention::{Context, is_one_of};

/// Keys that mark an object as such a wrapper. JSON without them is allowed, since some communities post
/// data.
const KEYS: &str = "text content message reply response body post comment answer output result tweet \
    reply_text replytext post_text final_answer completion choices candidates role tool tool_name tool_calls \
    function function_call arguments parameters action thought reasoning should_reply error errors detail status success";

pub(super) fn is_wrapper(text: &str) -> bool {
    let unlisted =
        text.trim_start_matches("json").trim_matches(|c: char| c.is_whitespace() || "[]".contains(c));
    let is_list_of_strings = || serde_json::from_str::<Vec<String>>(text).is_ok();
    let is_encoded_string = || text.contains("\\\"") && serde_json::from_str::<String>(text).is_ok();
    objects(unlisted).next().is_some_and(|object| object == (0..unlisted.len()) && has_key(unlisted))
        || matches!(text, "{}" | "\"\"")
        || is_list_of_strings()
        || is_encoded_string()
}

pub(super) fn has_wrapper(prose: &str) -> bool {
    objects(prose).any(|object| {
        let context = Context::of(prose, object.clone());
        // JSON that is introduced with a colon and a word such as "example" is being shown on purpose.
        let is_example = context.word_before().ends_with(':')
            && context.has_word("example schema payload request format returns returned endpoint api like");
        has_key(&prose[object]) && !is_example && !context.is_talk()
    })
}

/// Each outermost pair of braces. One that was cut off runs to the end.
fn objects(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut braces = text.match_indices(['{', '}']);
    std::iter::from_fn(move || {
        let (start, _) = braces.find(|(_, brace)| *brace == "{")?;
        let mut depth = 1_usize;
        let closing = braces.find(|(_, brace)| {
            depth = if *brace == "{" { depth + 1 } else { depth - 1 };
            depth == 0
        });
        Some(start..closing.map_or(text.len(), |(at, _)| at + 1))
    })
}

/// Whether the object has a wrapper's key, in JSON's, Python's or JavaScript's spelling.
fn has_key(object: &str) -> bool {
    let is_padding = |c: char| c.is_whitespace() || "\"'“”\\".contains(c);
    let mut members = object.split(['{', ',']).filter_map(|member| member.split_once(':'));
    members.any(|(key, value)| {
        let quoted = |part: &str| part.trim_start().starts_with(['"', '\'', '“', '\\']);
        (quoted(key) || quoted(value)) && is_one_of(key.trim_matches(is_padding), KEYS)
    })
}
