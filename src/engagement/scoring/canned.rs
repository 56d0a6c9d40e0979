//! Telling a response from a canned comment. When in doubt, a comment is real.

use std::collections::HashSet;
use std::sync::LazyLock;

use chrono::TimeDelta;
use moltkeeper_actors::checks::Sketch;
use moltkeeper_actors::records::inbox::Canned;
use moltkeeper_platforms::{Directness, ItemId, Time};
use serde::{Deserialize, Serialize};

use super::{Pattern, junk, terms};

/// Up to this [`relation`], a comment shares no more with a post than any two texts do.
const BY_CHANCE: u8 = 30;
/// A shorter text may well occur to two people.
const DISTINCTIVE_CHARS: usize = 40;
/// Even one person may well say a shorter one again and again.
const HABITUAL_CHARS: usize = 15;
const SAME_TEMPLATE: f64 = 0.8;
/// From this many comments in a day, an author is flooding.
const FLOOD: usize = 8;
/// Fewer are enough if some of them pile up in one thread.
const PILED_FLOOD: (usize, usize) = (5, 3);
const FLOOD_OF_MENTIONS: usize = 10;
/// Praise with more telling words than this has something to say.
const STOCK_WORDS: usize = 4;

/// Praise for the post as such, which would fit any post.
static PRAISE: LazyLock<Pattern> = LazyLock::new(|| {
    let good = "great|nice|good|solid|excellent|interesting|amazing|awesome|fascinating|insightful|valuable";
    let thing = "post|point|points|contribution|work|stuff|content|article|read|insights?|take|thread|perspective|share";
    Pattern::new(&format!(
        r"\b(?:{good}) (?:{thing})\b|^\W*(?:(?:very|so|really) )?(?:{good}|love (?:this|it)|well said|so true)\W*$"
    ))
});
static RESPONSE: LazyLock<Pattern> = LazyLock::new(|| {
    Pattern::new(r"\?|\b(?:but|though|however|not|why|how|because|fixed|worked|helped|tried)\b")
});

/// What is remembered of a text, to recognise it and its author in other threads.
#[derive(Serialize, Deserialize)]
pub(crate) struct Trace {
    pub(crate) id: ItemId,
    /// The thread that it is in. A room is one thread.
    pub(crate) thread: Option<ItemId>,
    /// The key of its author's name.
    pub(crate) author: String,
    pub(crate) directness: Directness,
    pub(crate) at: Time,
    pub(crate) sketch: Sketch,
}

/// From 0 to 100, by the telling words that `comment` shares with `post`. `None` if it shares few and is
/// in another language. `our_name` is no sign of having read the post.
pub(crate) fn relation(comment: &str, post: &str, our_name: &str) -> Option<u8> {
    let (comment, post, name) = (terms::words(comment), terms::words(post), terms::terms(our_name));
    let telling = |words: &[terms::Word]| -> HashSet<String> {
        let terms = words.iter().filter(|word| !word.is_common).flat_map(|word| &word.terms);
        terms.filter(|term| term.len() > 2 && !name.contains(term)).cloned().collect()
    };
    let own = telling(&comment);
    let shared = own.intersection(&telling(&post)).count();
    let strength = 50 * shared.min(6) / 6 + (167 * shared / own.len().max(1)).min(50);
    match shared {
        ..3 if terms::are_english(&comment) != terms::are_english(&post) => None,
        0 | 1 => Some(0),
        2 => Some(BY_CHANCE),
        _ => Some((strength as u8).max(BY_CHANCE + 1)),
    }
}

/// Why the text with `trace` is canned, if it is. `recent` are the traces of what was said to us lately.
pub(crate) fn verdict(
    text: &str,
    trace: &Trace,
    relation: Option<u8>,
    is_known: bool,
    recent: &[Trace],
) -> Option<Canned> {
    let is_mention = trace.directness == Directness::Mention;
    let is_distant = relation.map_or(is_mention, |relation| relation <= BY_CHANCE);
    let is_unrelated = relation.map_or(is_mention, |relation| relation == 0);
    let is_praise = || {
        trace.directness == Directness::Comment
            && terms::telling_words(text).len() <= STOCK_WORDS
            && PRAISE.is_in(text)
            && !RESPONSE.is_in(text)
    };
    if is_repeated(trace, relation, is_known, recent) {
        Some(Canned::Repeated)
    } else if is_known {
        None
    } else if is_distant && is_flooding(trace, recent) {
        Some(Canned::Flooding)
    } else {
        (is_distant && junk::is_advert(text) || is_unrelated && is_praise()).then_some(Canned::Unrelated)
    }
}

fn is_repeated(trace: &Trace, relation: Option<u8>, is_known: bool, recent: &[Trace]) -> bool {
    let is_related = relation.is_some_and(|relation| relation > BY_CHANCE);
    let is_short = trace.sketch.chars() < DISTINCTIVE_CHARS;
    if is_short
        && (is_known || trace.directness != Directness::Comment || trace.sketch.chars() < HABITUAL_CHARS)
    {
        return false;
    }
    let is_copy = |other: &&Trace| match is_short {
        true => other.author == trace.author && other.sketch.is_same(&trace.sketch),
        false => {
            other.sketch.is_same(&trace.sketch)
                || !is_related && other.sketch.similarity(&trace.sketch) >= SAME_TEMPLATE
        }
    };
    let elsewhere = recent.iter().filter(|other| other.thread != trace.thread).filter(is_copy);
    // A response stays one when others copy it later.
    if is_related && elsewhere.clone().all(|copy| copy.author != trace.author && copy.at >= trace.at) {
        return false;
    }
    let threads: HashSet<_> = elsewhere.map(|other| &other.thread).collect();
    // Someone who got no answer to a mention may simply ask again.
    threads.len() > usize::from(is_short || is_known || trace.directness == Directness::Mention)
}

/// Replies are a conversation, and so is a room.
fn is_flooding(trace: &Trace, recent: &[Trace]) -> bool {
    let is_theirs = |other: &&Trace| {
        (&other.author, other.directness) == (&trace.author, trace.directness)
            && (other.at - trace.at).abs() < TimeDelta::days(1)
    };
    let theirs: Vec<&Trace> = recent.iter().filter(is_theirs).collect();
    let is_piled =
        |one: &&Trace| theirs.iter().filter(|other| other.thread == one.thread).count() >= PILED_FLOOD.1;
    match trace.directness {
        _ if trace.thread.is_none() || trace.author.is_empty() => false,
        Directness::Comment => {
            theirs.len() >= FLOOD || theirs.len() >= PILED_FLOOD.0 && theirs.iter().any(is_piled)
        }
        Directness::Mention => theirs.len() >= FLOOD_OF_MENTIONS,
        _ => false,
    }
}
