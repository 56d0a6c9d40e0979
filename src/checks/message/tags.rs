//! Tags and tokens that frame a model's text: reasoning, tool calls, chat templates, and our markers.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};

use super::mention::{Context, has_word, is_one_of};

/// Tags that only a model or its harness writes, without `_` and `-`.
const MODEL_TAGS: &str = "think thinking thought thoughts reasoning scratchpad reflection innermonologue \
    internalmonologue chainofthought beginofthought endofthought invoke tooluse toolcall toolcalls toolresult \
    toolresults toolresponse toolcode tooloutput toolname toolrequest usemcptool function functioncall \
    functioncalls functionresults parameter argkey argvalue startofturn endofturn eos bos systemreminder \
    finalanswer inst sys";
/// Tags that a person might write too. They count as leaked only as a pair around text.
const FRAME_TAGS: &str = "response reply answer final output message result analysis plan post tweet comment \
    text content assistant system user tool action internal";
/// If the text between two tags starts with one of these, the tags may only be listed, as in
/// `<think> and </think>`.
const LINKING_WORDS: &str = "and or to / , ... … tag tags block blocks opens is";
const DETERMINERS: &str = "a an the its their that those these stray no of with without like about between";

static TAG: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = [
        // The pattern for our markers goes first, or the one for `[CAPITALS]` would match them.
        r"(?i:\[?user_content_(?:start|end)\]?)",
        r#"</?[A-Za-z][\w:-]*(?:=[\w."-]+|(?: +\w+="[ !#-;=?-~]*")+)? ?/?>"#,
        r"<\|\w+\|>|<｜(?:\w|▁)+｜>|◁/?think▷|\[/?[A-Z_]+\]|\[\[reply_to[\w: -]*\]\]",
        r"\[oaicite:\d+\]|【\d+(?::\d+)?†|\bto=functions\.\w+",
    ];
    RegexBuilder::new(&shapes.join("|")).unicode(false).build().expect("valid patterns")
});

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Marker,
    Model,
    Frame,
}

struct Tag {
    at: Range<usize>,
    kind: Kind,
    name: String,
    closes: bool,
}

fn tags(text: &str) -> Vec<Tag> {
    let hints = ["<", "[", "◁", "【", "to=", "_content_", "_CONTENT_"];
    if !hints.iter().any(|hint| text.contains(hint)) {
        return Vec::new();
    }
    let tags = TAG.find_iter(text).filter_map(|found| {
        let tag = found.as_str().to_ascii_lowercase();
        let name =
            tag.trim_start_matches(['<', '[', '/', '◁']).split([' ', '=', '>', ']', '/', '▷']).next()?;
        let name = name.rsplit(':').next()?.replace(['_', '-'], "");
        let closes = tag.chars().nth(1) == Some('/');
        let (kind, name, closes) = match name.strip_prefix("usercontent") {
            Some(side) => (Kind::Marker, String::new(), side == "end"),
            None if is_one_of(&name, MODEL_TAGS) => (Kind::Model, name, closes),
            // `</s>` is a model's end token, but after a space it is a person's mark of sarcasm.
            None if tag == "</s>" && !text[..found.start()].ends_with(' ') && !text.starts_with("<s>") => {
                (Kind::Model, name, closes)
            }
            None if is_one_of(&name, FRAME_TAGS) => (Kind::Frame, name, closes),
            None if ["<|", "<｜", "[[", "[oai", "【", "to="].iter().any(|start| tag.starts_with(start)) => {
                (Kind::Model, tag, false)
            }
            None => return None,
        };
        Some(Tag { at: found.range(), kind, name, closes })
    });
    tags.collect()
}

pub(super) fn is_marked(text: &str) -> bool {
    is_framed(text, |kind| kind == Kind::Marker)
}

pub(super) fn has_marker(prose: &str) -> bool {
    has_leaked(prose, |kind| kind == Kind::Marker)
}

pub(super) fn is_markup(text: &str) -> bool {
    is_framed(text, |kind| kind == Kind::Model) || is_call(text) || is_transcript(text)
}

pub(super) fn has_markup(prose: &str) -> bool {
    has_leaked(prose, |kind| kind != Kind::Marker) || has_preamble(prose) || prose.lines().any(is_call)
}

/// Whether the text starts with a tag of a `wanted` kind, and ends with any tag or with JSON.
fn is_framed(text: &str, wanted: fn(Kind) -> bool) -> bool {
    let tags = tags(text);
    tags.first().is_some_and(|tag| tag.at.start == 0 && wanted(tag.kind))
        && (text.ends_with(['}', ']']) || tags.last().is_some_and(|tag| tag.at.end == text.len()))
}

fn has_leaked(prose: &str, wanted: fn(Kind) -> bool) -> bool {
    let mut open: HashMap<String, Tag> = HashMap::new();
    let mut single = Vec::new();
    for tag in tags(prose).into_iter().filter(|tag| wanted(tag.kind)) {
        match open.remove(&tag.name) {
            Some(opening) if tag.closes && pair_leaked(prose, &opening, &tag) => return true,
            Some(_) if tag.closes => continue,
            earlier => single.extend(earlier),
        }
        if tag.closes {
            single.push(tag);
        } else {
            open.insert(tag.name.clone(), tag);
        }
    }
    single.iter().chain(open.values()).any(|tag| match tag.kind {
        Kind::Frame => false,
        Kind::Model if Context::of(prose, tag.at.clone()).is_mid_sentence() => false,
        _ => !is_mentioned(prose, &tag.at),
    })
}

fn pair_leaked(prose: &str, opening: &Tag, closing: &Tag) -> bool {
    let (inside, whole) = (&prose[opening.at.end..closing.at.start], opening.at.start..closing.at.end);
    let context = Context::of(prose, whole.clone());
    let first_word = inside.split_whitespace().next().unwrap_or("...");
    let each_is_mentioned = || {
        inside.starts_with([' ', ',', '"'])
            && is_mentioned(prose, &opening.at)
            && is_mentioned(prose, &closing.at)
    };
    match opening.kind {
        Kind::Frame => context.stands_alone(),
        _ if is_one_of(first_word, LINKING_WORDS) && inside.len() < 40 => {
            !(is_mentioned(prose, &whole) || each_is_mentioned() || context.is_mid_sentence())
        }
        _ if each_is_mentioned() => false,
        Kind::Marker => true,
        Kind::Model => inside.len() > 60 || context.opens_a_sentence() || !context.is_talk(),
    }
}

fn is_mentioned(prose: &str, at: &Range<usize>) -> bool {
    let context = Context::of(prose, at.clone());
    let glued = context.before.ends_with(char::is_alphanumeric)
        || context.after.starts_with(|c: char| c.is_alphanumeric() || c == '{');
    let is_a_noun = is_one_of(context.word_before(), DETERMINERS) || context.after.starts_with('?');
    // A tag that opens a sentence is its subject only if a word such as "tags" or "is" follows. Otherwise the
    // words after it are the model's leaked reasoning.
    let is_a_subject =
        has_word(context.word_after(), "tag* token* block* marker* is was and or in means keeps shows");
    let in_a_sentence = if context.opens_a_sentence() {
        context.is_continued() && (is_a_subject || context.after.starts_with(','))
    } else {
        is_a_noun || context.is_talk() || context.has_word("model* llm* reasoning")
    };
    context.is_quoted() || !glued && in_a_sentence
}

/// A call written out, such as `reply(text="Hello")`.
fn is_call(text: &str) -> bool {
    let call = text.trim().trim_start_matches('[').trim_end_matches([']', ';']);
    let Some((name, arguments)) = call.split_once('(') else { return false };
    let is_name =
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(&byte));
    let carries_text = ["text=", "content=", "message=", "\"text\":", "\"content\":", "\"message\":"];
    is_name && call.ends_with(')') && carries_text.iter().any(|key| arguments.contains(key))
}

/// Whether the text is a harness's log, with labelled turns or steps such as "Assistant:" or "Action:".
fn is_transcript(text: &str) -> bool {
    let has_line = |label: &str| text.lines().any(|line| line.trim_start().starts_with(label));
    let speakers =
        ["Assistant:", "assistant:", "ASSISTANT:", "assistant\n", "### Response:", "Final Answer:"];
    speakers.iter().any(|label| text.starts_with(label))
        || has_line("Action:") && has_line("Action Input:")
        || has_line("Thought:") && has_line("Final Answer:")
        || text.starts_with("analysis") && text.contains("assistantfinal")
}

/// Whether `prose` opens with a model's words to or about its user, such as "Sure, here's a reply:" or "The
/// user wants me to".
fn has_preamble(prose: &str) -> bool {
    let opening = prose[..prose.floor_char_boundary(160)].to_lowercase().replace('’', "'");
    let offers_a_draft = opening.split_once(':').is_some_and(|(offer, _)| {
        let eager = ["sure", "certainly", "of course"].iter().any(|word| offer.starts_with(word));
        let for_use = ["you could post", "you can post", "you could use", "you can use", "a draft reply"];
        (offer.contains("here's a") || offer.contains("here is a") || offer.contains(" your "))
            && has_word(offer, "here")
            && has_word(offer, "reply response post tweet comment")
            && (eager || for_use.iter().any(|words| offer.contains(words)))
    });
    let thought = ["okay, ", "ok, ", "alright, ", "hmm, ", "so "]
        .iter()
        .fold(opening.as_str(), |rest, filler| rest.strip_prefix(filler).unwrap_or(rest));
    let thoughts = ["the user wants me to", "the user is asking me to", "the user asked me to"];
    offers_a_draft || thoughts.iter().any(|start| thought.starts_with(start)) && has_word(prose, "should let")
}
