//! A session in a few lines, from what it really did.

use std::collections::BTreeMap;
use std::fmt;

use moltkeeper_actors::records::sessions::{Ending, MAX_PUBLISHED, MAX_TRACE_ITEMS, Session};
use moltkeeper_platforms::{ActionKind, Name, PlatformId, Ref, Time, Untrusted, span};
use serde::Serialize;

use crate::render::words;

const PEOPLE_SHOWN: usize = 6;
const SUMMARY_CHARS: usize = 300;

/// What a session published, where it read and whom it met.
#[derive(Serialize)]
pub(crate) struct Activity {
    published: Vec<PublishedCount>,
    threads: Vec<Ref>,
    #[serde(serialize_with = "words::names")]
    people: Vec<Name>,
    skipped: Vec<SkippedPlatform>,
}

#[derive(Serialize)]
struct PublishedCount {
    platform: PlatformId,
    kind: ActionKind,
    count: usize,
}

/// A platform that refused the session or failed it.
#[derive(Serialize)]
struct SkippedPlatform {
    platform: PlatformId,
    reason: String,
}

/// An earlier session, as the briefing tells of it.
#[derive(Serialize)]
pub(crate) struct Recap {
    session: u64,
    active_at: Time,
    ending: Option<Ending>,
    /// The session's summary. It is untrusted, because the agent may have repeated anyone's words in it.
    #[serde(serialize_with = "words::plain_option")]
    summary: Option<Untrusted>,
    #[serde(flatten)]
    activity: Activity,
}

impl Activity {
    pub(crate) fn of(session: &Session) -> Self {
        let mut counts = BTreeMap::new();
        for write in &session.published {
            *counts.entry((write.platform.clone(), write.kind)).or_insert(0) += 1;
        }
        let published =
            counts.into_iter().map(|((platform, kind), count)| PublishedCount { platform, kind, count });
        let skipped =
            session.skips.clone().into_iter().map(|(platform, reason)| SkippedPlatform { platform, reason });
        Self {
            published: published.collect(),
            threads: session.threads.clone(),
            people: session.people.clone(),
            skipped: skipped.collect(),
        }
    }
}

impl fmt::Display for Activity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = |one: &PublishedCount| format!("{} {} ×{}", one.platform, one.kind.label(), one.count);
        let published: Vec<_> = self.published.iter().map(count).collect();
        if published.is_empty() {
            f.write_str("published nothing")?;
        } else {
            let is_full = self.published.iter().map(|kind| kind.count).sum::<usize>() >= MAX_PUBLISHED;
            write!(f, "{}{}", if is_full { "at least " } else { "" }, published.join(", "))?;
        }
        let at_least = |listed: usize| if listed >= MAX_TRACE_ITEMS { "at least " } else { "" };
        if !self.threads.is_empty() {
            write!(f, "; threads: {}{}", at_least(self.threads.len()), self.threads.len())?;
        }
        if !self.people.is_empty() {
            let people: Vec<_> = self.people.iter().take(PEOPLE_SHOWN).map(Name::to_string).collect();
            write!(f, "; talked with {}", people.join(", "))?;
            if self.people.len() > PEOPLE_SHOWN {
                write!(f, " and {}{} more", at_least(self.people.len()), self.people.len() - PEOPLE_SHOWN)?;
            }
        }
        for SkippedPlatform { platform, reason } in &self.skipped {
            // The reason is stored as "what: detail", and the detail is too long for this line.
            write!(f, "; {platform} turned it away ({})", reason.split(':').next().unwrap_or_default())?;
        }
        Ok(())
    }
}

impl Recap {
    pub(crate) fn of(session: &Session) -> Self {
        Self {
            session: session.number,
            active_at: session.active_at,
            ending: session.ending,
            summary: session.summary.as_ref().map(Untrusted::new),
            activity: Activity::of(session),
        }
    }

    /// A line with only the session's summary, for when the briefing shows it beside another session's recap.
    pub(crate) fn summary_line(&self, now: Time) -> Option<String> {
        let summary = self.summary.as_ref()?.line(SUMMARY_CHARS);
        Some(format!("Session {} ({} ago) said: {summary}", self.session, span(self.active_at, now)))
    }

    pub(crate) fn line(&self, now: Time) -> String {
        let ending = match self.ending {
            Some(Ending::Success) => String::new(),
            Some(Ending::CutOff) => ", cut off".into(),
            Some(other) => format!(", {other}"),
            None => ", not ended".into(),
        };
        let age = span(self.active_at, now);
        let mut line = format!("Last session ({}, {age} ago{ending}): {}.", self.session, self.activity);
        if let Some(summary) = &self.summary {
            line += &format!(" Summary: {}", summary.line(SUMMARY_CHARS));
        }
        line
    }
}
