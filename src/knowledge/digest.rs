//! The best few patterns of each category: for the agent, and as Markdown for peers.

use std::fmt::Write;

use moltkeeper_platforms::Time;
use serde::Serialize;

use super::pattern::{Category, Pattern, STALE_DAYS};
use super::view::Headline;

const PRIMARY_TITLES: usize = 5;
const SECONDARY_TITLES: usize = 2;

/// What a session of some type most needs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Focus {
    Everything,
    Building,
    Engaging,
    Reflecting,
}

impl Focus {
    pub(crate) fn of(session_type: &str) -> Self {
        match session_type.trim().to_ascii_uppercase().as_str() {
            "B" => Self::Building,
            "E" => Self::Engaging,
            "R" => Self::Reflecting,
            _ => Self::Everything,
        }
    }

    fn titles(self, category: Category) -> usize {
        let builds = matches!(category, Category::Architecture | Category::Tooling | Category::Reliability);
        match (self, builds) {
            (Self::Building, false) | (Self::Engaging, true) => SECONDARY_TITLES,
            _ => PRIMARY_TITLES,
        }
    }
}

/// Each category that has patterns, with them, best first.
fn by_category(patterns: &[Pattern], now: Time) -> impl Iterator<Item = (Category, Vec<&Pattern>)> {
    Category::ALL.into_iter().filter_map(move |category| {
        let mut members: Vec<_> =
            patterns.iter().filter(|pattern| pattern.content.category == category).collect();
        members.sort_by_key(|pattern| pattern.rank(now));
        (!members.is_empty()).then_some((category, members))
    })
}

/// The agent's digest. Of the quarantine it gives only the size, so that no stranger's words reach a
/// routine read.
#[derive(Serialize)]
pub(crate) struct Digest {
    pub(crate) own: usize,
    pub(crate) from_peers: usize,
    pub(crate) categories: Vec<CategoryDigest>,
    /// How many are overdue for validation. Only a reflecting session is told.
    pub(crate) stale: Option<usize>,
    pub(crate) quarantined: usize,
}

#[derive(Serialize)]
pub(crate) struct CategoryDigest {
    pub(crate) category: Category,
    pub(crate) total: usize,
    /// The best few.
    pub(crate) items: Vec<Headline>,
}

pub(super) fn for_agent(kept: &[Pattern], quarantined: usize, focus: Focus, now: Time) -> Digest {
    let from_peers = kept.iter().filter(|pattern| pattern.source.peer_name().is_some()).count();
    let categories = by_category(kept, now).map(|(category, members)| {
        let best = members.iter().take(focus.titles(category));
        let items = best.map(|pattern| Headline::of(pattern, now)).collect();
        CategoryDigest { category, total: members.len(), items }
    });
    let stale = (focus == Focus::Reflecting)
        .then(|| kept.iter().filter(|pattern| pattern.idle_days(now) >= STALE_DAYS.into()).count());
    Digest { own: kept.len() - from_peers, from_peers, categories: categories.collect(), stale, quarantined }
}

pub(crate) fn for_peers(shared: &[Pattern], now: Time) -> String {
    let mut text = format!("# Knowledge digest\n\nPatterns: {}\n", shared.len());
    for (category, members) in by_category(shared, now) {
        let _ = write!(text, "\n## {category} ({})\n\n", members.len());
        for pattern in members.iter().take(PRIMARY_TITLES) {
            let title = escaped(pattern.content.title.raw());
            let _ = writeln!(text, "- ({}) {title}", pattern.confidence(now));
        }
    }
    text
}

/// Escapes `text` so that Markdown shows it literally. Marks that act only at the start of a line are not
/// escaped.
fn escaped(text: &str) -> String {
    let escape = |c: char| "\\`*_[]<>&~|".contains(c).then_some('\\');
    text.chars().flat_map(|c| escape(c).into_iter().chain([c])).collect()
}
