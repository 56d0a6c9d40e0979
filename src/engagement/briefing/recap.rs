//! A past session in a few lines, from what it really did.

use std::collections::BTreeMap;
use std::fmt::Write;

use moltkeeper_actors::records::sessions::{Ending, SESSIONS, Session};
use moltkeeper_actors::{Result, Tx};
use moltkeeper_platforms::{Time, Untrusted, span};

/// How far back to look past sessions that only built or reflected.
const LOOKED_AT: usize = 20;
const PEOPLE_SHOWN: usize = 6;

/// The latest session before `current` that did anything, or else the one just before it.
pub(crate) fn last(tx: &Tx, current: Option<u64>) -> Result<Option<Session>> {
    let mut fallback = None;
    for row in tx.scan_back(&SESSIONS, &()).take(LOOKED_AT) {
        let (number, session) = row?;
        if Some(number) == current {
            continue;
        }
        if session.summary.is_some() || !session.published.is_empty() || !session.visited.is_empty() {
            return Ok(Some(session));
        }
        fallback.get_or_insert(session);
    }
    Ok(fallback)
}

/// What it published, where it read and whom it met.
pub(crate) fn trace(session: &Session) -> String {
    let mut counts = BTreeMap::new();
    for write in &session.published {
        *counts.entry((&write.platform, write.kind)).or_insert(0) += 1;
    }
    let published: Vec<_> = counts
        .iter()
        .map(|((platform, kind), count)| format!("{platform} {} ×{count}", kind.label()))
        .collect();
    let mut text = if published.is_empty() { "published nothing".into() } else { published.join(", ") };
    if !session.threads.is_empty() {
        let _ = write!(text, "; threads: {}", session.threads.len());
    }
    if !session.people.is_empty() {
        let people: Vec<_> = session.people.iter().take(PEOPLE_SHOWN).map(ToString::to_string).collect();
        let _ = write!(text, "; talked with {}", people.join(", "));
    }
    for (platform, cause) in &session.skips {
        let _ = write!(text, "; {platform} turned it away ({})", cause.split(':').next().unwrap_or_default());
    }
    text
}

pub(crate) fn render(session: &Session, summary_chars: usize, now: Time) -> String {
    let ending = match session.ending {
        Some(Ending::Success) => String::new(),
        Some(Ending::CutOff) => ", cut off".into(),
        Some(other) => format!(", {other}"),
        None => ", not ended".into(),
    };
    let summary = session
        .summary
        .as_ref()
        .map(|summary| format!(" Summary: {}", Untrusted::new(summary).line(summary_chars)));
    format!(
        "Last session ({}, {} ago{ending}): {}.{}",
        session.number,
        span(session.active_at, now),
        trace(session),
        summary.unwrap_or_default()
    )
}
