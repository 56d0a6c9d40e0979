//! Telling canned comments by who sent what how often. What a text says plays no part, since no
//! wording tells spam from a warning.

use std::collections::HashSet;

use chrono::TimeDelta;
use moltkeeper_actors::checks::Sketch;
use moltkeeper_platforms::{Directness, ItemId, Time};
use serde::{Deserialize, Serialize};

use super::item::Canned;

/// A shorter text may well occur to many people, or twice to one.
const DISTINCTIVE_CHARS: usize = 40;
/// Even one person may well say a shorter one again and again.
const HABITUAL_CHARS: usize = 15;
/// This many items in a day are a flood, if they have one author or one text.
const FLOOD: usize = 20;
/// The first items of one author's flood stay real, so that the agent can judge the author. Two answers make them known.
const FLOOD_SAMPLE: usize = 3;

/// What is remembered of a text, to recognise it and its author in other threads.
#[derive(Serialize, Deserialize)]
pub(crate) struct Trace {
    pub(crate) id: ItemId,
    /// The thread that it is in. A room is one thread.
    pub(crate) thread: Option<ItemId>,
    /// The key of its author's name, which is empty if that is unknown.
    pub(crate) author: String,
    pub(crate) directness: Directness,
    pub(crate) at: Time,
    pub(crate) sketch: Sketch,
}

impl Trace {
    fn has_author_of(&self, other: &Trace) -> bool {
        !self.author.is_empty() && self.author == other.author
    }

    fn is_within_a_day_of(&self, other: &Trace) -> bool {
        (self.at - other.at).abs() < TimeDelta::days(1)
    }
}

/// Why the text `recent[index]` is canned, if it is. `recent` is what was said to us lately, oldest first.
pub(crate) fn why_canned(recent: &[Trace], index: usize, is_known: bool) -> Option<Canned> {
    let (earlier, trace) = (recent.get(..index)?, recent.get(index)?);
    if is_authors_copy(trace, earlier, recent, is_known) {
        Some(Canned::Repeated)
    } else if is_known {
        None
    } else if is_crowds_copy(trace, earlier, recent) {
        Some(Canned::Repeated)
    } else {
        is_flooding(trace, earlier, recent).then_some(Canned::Flooding)
    }
}

fn is_authors_copy(trace: &Trace, earlier: &[Trace], recent: &[Trace], is_known: bool) -> bool {
    let is_short = trace.sketch.chars() < DISTINCTIVE_CHARS;
    if is_short
        && (is_known || trace.directness != Directness::Comment || trace.sketch.chars() < HABITUAL_CHARS)
    {
        return false;
    }
    let is_copy = |other: &&Trace| other.has_author_of(trace) && other.sketch.is_same(&trace.sketch);
    let threads: HashSet<_> = recent.iter().filter(is_copy).map(|other| &other.thread).collect();
    // Someone who got no answer to a mention may simply ask again.
    let innocent_threads =
        if is_short || is_known || trace.directness == Directness::Mention { 2 } else { 1 };
    // A second copy in one thread is often a client's retry.
    threads.len() > innocent_threads || !is_known && earlier.iter().filter(is_copy).count() >= 2
}

/// The first to say it stays real, so that nobody can silence a question by copying it.
fn is_crowds_copy(trace: &Trace, earlier: &[Trace], recent: &[Trace]) -> bool {
    let is_copy = |other: &&Trace| other.sketch.is_same(&trace.sketch) && other.is_within_a_day_of(trace);
    trace.sketch.chars() >= DISTINCTIVE_CHARS
        && earlier.iter().any(|other| is_copy(&other))
        && recent.iter().filter(is_copy).count() >= FLOOD
}

/// Replies are a conversation, and so is a room.
fn is_flooding(trace: &Trace, earlier: &[Trace], recent: &[Trace]) -> bool {
    let is_unasked = |one: &Trace| one.directness != Directness::Reply && one.thread.is_some();
    let is_theirs =
        |other: &&Trace| other.has_author_of(trace) && is_unasked(other) && other.is_within_a_day_of(trace);
    is_unasked(trace)
        && earlier.iter().filter(is_theirs).count() >= FLOOD_SAMPLE
        && recent.iter().filter(is_theirs).count() >= FLOOD
}
