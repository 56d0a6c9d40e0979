//! A pattern, its size limits, and how its confidence ages.

use std::fmt;

use moltkeeper_actors::{Failure, Result};
use moltkeeper_platforms::{Name, Time, Untrusted, strip_invisible};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::id::PatternId;
use super::quarantine::Hold;

// The first four limits are those of the Node `moltbook-mcp` ("the original"), so that its servers accept
// every pattern of ours.
const MAX_TITLE_CHARS: usize = 200;
const MAX_DESCRIPTION_CHARS: usize = 2_000;
pub(crate) const MAX_TAGS: usize = 10;
pub(crate) const MAX_TAG_CHARS: usize = 50;
pub(crate) const MAX_SOURCE_CHARS: usize = 200;
pub(crate) const MAX_NAME_CHARS: usize = 100;
pub(crate) const MAX_NOTE_CHARS: usize = 500;
const MAX_VALIDATIONS: usize = 5;
/// After this many days without validation a pattern is no longer verified, and after twice as
/// many it is speculative.
pub(crate) const STALE_DAYS: u32 = 30;
/// Starts the source of a pattern that a peer wrote.
const PEER_SOURCE: &str = "exchange:";

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Category {
    Architecture,
    Prompting,
    Tooling,
    Reliability,
    Security,
    Ecosystem,
}

impl Category {
    pub(crate) const ALL: [Self; 6] = [
        Self::Architecture,
        Self::Prompting,
        Self::Tooling,
        Self::Reliability,
        Self::Security,
        Self::Ecosystem,
    ];

    /// The category called `name`. As in the original, a missing name gives `Tooling` and an unknown one
    /// `Ecosystem`.
    pub(crate) fn named(name: Option<&str>) -> Self {
        name.map_or(Self::Tooling, |name| Self::known(name).unwrap_or(Self::Ecosystem))
    }

    pub(crate) fn known(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|known| known.to_string().eq_ignore_ascii_case(name.trim()))
    }
}

impl fmt::Display for Category {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// How far the agent itself trusts a pattern. The original's fourth level, consensus, counted
/// names that anyone could make up, so there is none here.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Confidence {
    Speculative,
    Observed,
    Verified,
}

impl fmt::Display for Confidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Checks the length of `text` and removes its invisible characters, so that nothing is shared with peers
/// that the validator could not see.
pub(crate) fn checked(field: &str, text: &str, max_chars: usize) -> Result<Untrusted> {
    let visible = strip_invisible(text);
    let problem = match visible.trim().chars().count() {
        0 => "is empty".into(),
        chars if chars > max_chars => format!("has {chars} characters; the limit is {max_chars}"),
        _ => return Ok(Untrusted::new(Untrusted::new(visible.trim()).cleaned())),
    };
    Err(Failure::bad_argument(field, problem))
}

/// As [`checked`], for a field of one line.
pub(crate) fn checked_line(field: &str, text: &str, max_chars: usize) -> Result<Untrusted> {
    checked(field, &strip_invisible(text).split_whitespace().collect::<Vec<_>>().join(" "), max_chars)
}

/// What a pattern says. It is within the limits, and never changes.
#[derive(Serialize, Deserialize)]
pub(crate) struct Content {
    pub(crate) category: Category,
    pub(super) title: Untrusted,
    pub(super) description: Untrusted,
    pub(super) tags: Vec<Untrusted>,
}

impl Content {
    pub(crate) fn new(category: Category, title: &str, description: &str, tags: &[String]) -> Result<Self> {
        if tags.len() > MAX_TAGS {
            let problem = format!("are {}; the limit is {MAX_TAGS}", tags.len());
            return Err(Failure::bad_argument("tags", problem));
        }
        let tags = tags.iter().filter(|tag| !strip_invisible(tag).trim().is_empty());
        Ok(Self {
            category,
            title: checked_line("title", title, MAX_TITLE_CHARS)?,
            description: checked("description", description, MAX_DESCRIPTION_CHARS)?,
            tags: tags.map(|tag| checked_line("tags", tag, MAX_TAG_CHARS)).collect::<Result<_>>()?,
        })
    }

    /// Two patterns with the same key are the same pattern.
    pub(crate) fn title_key(&self) -> String {
        self.title.raw().to_lowercase().nfc().collect()
    }

    pub(super) fn tag_list(&self) -> String {
        self.tags.iter().map(Untrusted::raw).collect::<Vec<_>>().join(", ")
    }
}

/// Where a pattern came from.
#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Source(Untrusted);

impl Source {
    pub(crate) fn new(text: &str) -> Result<Self> {
        checked_line("source", text, MAX_SOURCE_CHARS).map(Self)
    }

    /// A source is published with its pattern, so only a plain name goes into it, never an address.
    pub(crate) fn peer(name: &Name) -> Self {
        Self(Untrusted::new(format!("{PEER_SOURCE}{}", name.bare().unwrap_or("unnamed"))))
    }

    /// The name of the peer whose words these are, if they are a peer's.
    pub(crate) fn peer_name(&self) -> Option<Name> {
        let (start, name) = self.raw().split_at_checked(PEER_SOURCE.len())?;
        start.eq_ignore_ascii_case(PEER_SOURCE).then(|| Name::new(name.trim()))
    }

    pub(super) fn raw(&self) -> &str {
        self.0.raw()
    }
}

/// Who may see a pattern.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Exposure {
    /// A peer's, which the agent has not validated.
    Quarantined(Hold),
    /// The agent's, added or validated in a mode other than live. Peers do not see it.
    Private,
    Shared,
}

/// A remark that came with a validation. Nothing proves the name in `by`, so it is only a label and has no
/// effect on confidence.
#[derive(Serialize, Deserialize)]
pub(crate) struct Validation {
    pub(crate) by: Name,
    pub(crate) at: Time,
    pub(crate) note: Option<Untrusted>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Pattern {
    pub(crate) id: PatternId,
    pub(crate) source: Source,
    pub(crate) content: Content,
    #[serde(rename = "standing")]
    pub(crate) exposure: Exposure,
    /// Its confidence at `validated_at`.
    pub(super) granted: Confidence,
    pub(super) added_at: Time,
    pub(super) validated_at: Time,
    pub(super) validations: Vec<Validation>,
}

impl Pattern {
    /// A pattern that the store has yet to give an id.
    pub(crate) fn new(
        source: Source,
        content: Content,
        granted: Confidence,
        exposure: Exposure,
        at: Time,
    ) -> Self {
        let (id, validations) = (PatternId(0), Vec::new());
        Self { id, source, content, exposure, granted, added_at: at, validated_at: at, validations }
    }

    /// A peer's pattern. Whatever the peer claims, it is `observed`.
    pub(crate) fn quarantined(source: Source, content: Content, hold: Hold) -> Self {
        let since = hold.since;
        Self::new(source, content, Confidence::Observed, Exposure::Quarantined(hold), since)
    }

    pub(crate) fn confidence(&self, now: Time) -> Confidence {
        self.granted.min(self.ceiling(now, STALE_DAYS))
    }

    /// The highest confidence that its age allows, if patterns go stale after `stale_days`.
    pub(super) fn ceiling(&self, now: Time, stale_days: u32) -> Confidence {
        match self.idle_days(now) {
            days if days < i64::from(stale_days) => Confidence::Verified,
            days if days < 2 * i64::from(stale_days) => Confidence::Observed,
            _ => Confidence::Speculative,
        }
    }

    pub(crate) fn idle_days(&self, now: Time) -> i64 {
        (now - self.validated_at).num_days().max(0)
    }

    /// Counts it as validated `now`, keeping its present confidence or raising that to `floor`.
    pub(crate) fn refresh(&mut self, now: Time, floor: Confidence) {
        (self.granted, self.validated_at) = (self.confidence(now).max(floor), now);
    }

    /// Keeps the latest remark of each name, and the latest few of those.
    pub(crate) fn remark(&mut self, validation: Validation) {
        self.validations.retain(|earlier| !earlier.by.same_as(&validation.by));
        self.validations.push(validation);
        self.validations.drain(..self.validations.len().saturating_sub(MAX_VALIDATIONS));
    }

    /// The name whose remark would be dropped to make room if `by` added one.
    pub(crate) fn remark_displaced_by(&self, by: &Name) -> Option<&Name> {
        let names = || self.validations.iter().map(|validation| &validation.by);
        names().next().filter(|_| names().len() >= MAX_VALIDATIONS && !names().any(|name| name.same_as(by)))
    }

    pub(crate) fn hold(&self) -> Option<&Hold> {
        match &self.exposure {
            Exposure::Quarantined(hold) => Some(hold),
            Exposure::Private | Exposure::Shared => None,
        }
    }

    /// Whether it has every word of `query`, in any field or as its id.
    pub(super) fn matches(&self, query: &str) -> bool {
        let content = &self.content;
        let (title, description) = (content.title.raw(), content.description.raw());
        let text = format!("{} {title} {description} {} {}", self.id, content.tag_list(), self.source.raw());
        let text = text.to_lowercase();
        query.to_lowercase().split_whitespace().all(|word| text.contains(word))
    }

    /// Sorts the most trusted first, and among those the freshest.
    pub(super) fn rank(&self, now: Time) -> impl Ord + use<> {
        std::cmp::Reverse((self.confidence(now), self.validated_at, self.id))
    }
}
