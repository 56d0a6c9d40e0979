//! Reading the stored patterns, for the agent and the operator.

use moltkeeper_actors::{Ctx, Failure, Result, State};
use serde::Serialize;

use super::id::PatternId;
use super::pattern::{Category, Exposure, Pattern};
use super::view::{Headline, PatternDetails, Totals};
use super::{sharing, store};

/// Which patterns are wanted.
pub(crate) struct Filter {
    pub(crate) category: Option<Category>,
    /// Words or an id.
    pub(crate) query: Option<String>,
    pub(crate) only_quarantined: bool,
}

impl Filter {
    /// The kept patterns and the quarantined ones that pass.
    pub(super) async fn select(&self, state: &State) -> Result<(Vec<Pattern>, Vec<Pattern>)> {
        let (mut kept, mut quarantined) = state.read(store::all).await?;
        let wanted = |pattern: &Pattern| {
            self.category.is_none_or(|category| category == pattern.content.category)
                && self.query.as_ref().is_none_or(|query| pattern.matches(query))
        };
        kept.retain(|pattern| !self.only_quarantined && wanted(pattern));
        quarantined.retain(wanted);
        Ok((kept, quarantined))
    }
}

/// The patterns that have not been validated for `max_age_days`.
#[derive(Serialize)]
pub(crate) struct StalePatterns {
    pub(crate) totals: Totals,
    pub(crate) max_age_days: u32,
    /// How many there are. `items` may be cut shorter.
    pub(crate) stale: usize,
    /// The stalest first.
    pub(crate) items: Vec<StalePattern>,
}

#[derive(Serialize)]
pub(crate) struct StalePattern {
    #[serde(flatten)]
    pub(crate) headline: Headline,
    pub(crate) idle_days: i64,
}

pub(crate) async fn stale(state: &State, max_age_days: u32) -> Result<StalePatterns> {
    let ((kept, quarantined), now) = (state.read(store::all).await?, state.now());
    let item = |pattern: &Pattern| StalePattern {
        headline: Headline::of(pattern, now),
        idle_days: pattern.idle_days(now),
    };
    let is_stale = |pattern: &&Pattern| pattern.idle_days(now) >= max_age_days.into();
    let mut items: Vec<_> = kept.iter().filter(is_stale).map(item).collect();
    items.sort_by_key(|pattern| -pattern.idle_days);
    Ok(StalePatterns { totals: Totals::of(&kept, &quarantined), max_age_days, stale: items.len(), items })
}

/// The agent's patterns that peers do not see.
#[derive(Serialize)]
pub(crate) struct UnsharedPatterns {
    pub(crate) totals: Totals,
    pub(crate) items: Vec<Unshared>,
}

#[derive(Serialize)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub(crate) enum Unshared {
    /// It holds a key or private words, so its text is not shown either.
    Withheld {
        id: PatternId,
        failure: Failure,
    },
    AwaitsApproval(PatternDetails),
}

pub(crate) async fn unshared(ctx: &Ctx) -> Result<UnsharedPatterns> {
    let ((kept, quarantined), now) = (ctx.state.read(store::all).await?, ctx.state.now());
    let (totals, mut items) = (Totals::of(&kept, &quarantined), Vec::new());
    for pattern in kept {
        if let Some(failure) = sharing::objection(&ctx.platforms, &pattern).await? {
            items.push(Unshared::Withheld { id: pattern.id, failure });
        } else if pattern.exposure == Exposure::Private {
            items.push(Unshared::AwaitsApproval(PatternDetails::new(pattern, now)));
        }
    }
    Ok(UnsharedPatterns { totals, items })
}
