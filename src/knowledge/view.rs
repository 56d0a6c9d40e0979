//! Patterns as results show them. A pattern that came from a peer stays marked as such for good.

use std::collections::BTreeMap;
use std::net::IpAddr;

use moltkeeper_platforms::{Name, Time, Untrusted};
use serde::{Serialize, Serializer};

use super::id::PatternId;
use super::pattern::{Category, Confidence, Exposure, Pattern, Validation};
use super::quarantine::Sender;
use crate::render::words;

const SENDERS_SHOWN: usize = 10;

#[derive(Serialize)]
pub(crate) struct Headline {
    pub(crate) id: PatternId,
    pub(crate) confidence: Confidence,
    #[serde(serialize_with = "words::plain")]
    pub(crate) title: Untrusted,
    /// Whether its title, text, tags and source are a peer's words.
    pub(crate) from_peer: bool,
}

impl Headline {
    pub(super) fn of(pattern: &Pattern, now: Time) -> Self {
        Self {
            id: pattern.id,
            confidence: pattern.confidence(now),
            title: pattern.content.title.clone(),
            from_peer: pattern.source.peer_name().is_some(),
        }
    }
}

#[derive(Serialize)]
pub(crate) struct PatternDetails {
    #[serde(flatten)]
    pub(crate) headline: Headline,
    pub(crate) category: Category,
    #[serde(serialize_with = "words::plain")]
    pub(crate) text: Untrusted,
    #[serde(serialize_with = "plain_list")]
    pub(crate) tags: Vec<Untrusted>,
    #[serde(serialize_with = "words::plain")]
    pub(crate) source: Untrusted,
    #[serde(flatten)]
    pub(crate) visibility: Visibility,
    pub(crate) validations: Vec<Remark>,
}

#[derive(Serialize)]
#[serde(tag = "visibility", rename_all = "snake_case")]
pub(crate) enum Visibility {
    Quarantined { since: Time, sender: SentBy },
    Private { validated_at: Time },
    Shared { validated_at: Time },
}

#[derive(Serialize)]
#[serde(tag = "kind", content = "from", rename_all = "snake_case")]
pub(crate) enum SentBy {
    Stranger(IpAddr),
    Chosen(#[serde(serialize_with = "words::plain")] Untrusted),
}

impl From<&Sender> for SentBy {
    fn from(sender: &Sender) -> Self {
        match sender {
            Sender::Stranger(address) => Self::Stranger(*address),
            Sender::Chosen(place) => Self::Chosen(Untrusted::new(place)),
        }
    }
}

/// A validation, with the note that came with it.
#[derive(Serialize)]
pub(crate) struct Remark {
    #[serde(serialize_with = "words::name")]
    pub(crate) author: Name,
    pub(crate) at: Time,
    #[serde(serialize_with = "words::plain_option")]
    pub(crate) text: Option<Untrusted>,
}

impl PatternDetails {
    pub(super) fn new(pattern: Pattern, now: Time) -> Self {
        let validated_at = pattern.validated_at;
        let visibility = match &pattern.exposure {
            Exposure::Quarantined(hold) => {
                Visibility::Quarantined { since: hold.since, sender: (&hold.sender).into() }
            }
            Exposure::Private => Visibility::Private { validated_at },
            Exposure::Shared => Visibility::Shared { validated_at },
        };
        let remark = |Validation { by, at, note }| Remark { author: by, at, text: note };
        Self {
            headline: Headline::of(&pattern, now),
            category: pattern.content.category,
            text: pattern.content.description,
            tags: pattern.content.tags,
            source: Untrusted::new(pattern.source.raw()),
            visibility,
            validations: pattern.validations.into_iter().map(remark).collect(),
        }
    }
}

fn plain_list<S: Serializer>(texts: &[Untrusted], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(texts.iter().map(Untrusted::cleaned))
}

/// How much of each limit is used, and by whom.
#[derive(Serialize)]
pub(crate) struct Totals {
    pub(crate) kept: usize,
    /// How many of the kept patterns are not shared with peers.
    pub(crate) private: usize,
    pub(crate) quarantined: usize,
    /// The few who hold most of the quarantine, largest first.
    pub(crate) senders: Vec<SenderTotal>,
    pub(crate) more_senders: usize,
}

#[derive(Serialize)]
pub(crate) struct SenderTotal {
    pub(crate) sender: SentBy,
    pub(crate) patterns: usize,
}

impl Totals {
    pub(super) fn of(kept: &[Pattern], quarantined: &[Pattern]) -> Self {
        let mut counts = BTreeMap::<&Sender, usize>::new();
        for hold in quarantined.iter().filter_map(Pattern::hold) {
            *counts.entry(&hold.sender).or_default() += 1;
        }
        let mut counts: Vec<_> = counts.into_iter().collect();
        counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        let total = |&(sender, patterns): &(&Sender, usize)| SenderTotal { sender: sender.into(), patterns };
        Self {
            kept: kept.len(),
            private: kept.iter().filter(|pattern| pattern.exposure == Exposure::Private).count(),
            quarantined: quarantined.len(),
            senders: counts.iter().take(SENDERS_SHOWN).map(total).collect(),
            more_senders: counts.len().saturating_sub(SENDERS_SHOWN),
        }
    }
}
