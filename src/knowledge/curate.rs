//! Adding, validating and approving patterns.

use moltkeeper_actors::{Ctx, Failure, Mode, Result, State};
use moltkeeper_platforms::Name;
use serde::Serialize;

use super::id::PatternId;
use super::pattern::{Confidence, Content, Exposure, Pattern, Source, Validation};
use super::sharing;
use super::store::{self, Admission, Library};
use crate::render::words;

/// A pattern that the agent has just added or validated.
#[derive(Serialize)]
pub(crate) struct Kept {
    pub(crate) id: PatternId,
    pub(crate) confidence: Confidence,
    /// The mode because of which peers do not see the pattern. `None` if they do.
    pub(crate) withheld_by: Option<Mode>,
    /// What the secret check suspects.
    pub(crate) warnings: Vec<String>,
    /// The validator whose remark had to make room for the new one.
    #[serde(serialize_with = "words::name_option")]
    pub(crate) dropped_validator: Option<Name>,
}

#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub(crate) enum Addition {
    Added(Kept),
    /// A pattern with that title exists.
    Already {
        id: PatternId,
    },
}

/// Adds a pattern of the agent's. The caller's mode decides whether peers see it.
pub(crate) async fn add(
    ctx: &Ctx,
    source: Source,
    content: Content,
    confidence: Confidence,
) -> Result<Addition> {
    let exposure = sharing::exposure_under(ctx.call.mode());
    let pattern = Pattern::new(source, content, confidence, exposure, ctx.state.now());
    let warnings = sharing::check(&ctx.platforms, &pattern).await?;
    let withheld_by = withheld_by(ctx, &pattern);
    match ctx.state.write(|tx| Library::open(tx)?.add(pattern)).await? {
        Admission::Added(id) => {
            Ok(Addition::Added(Kept { id, confidence, withheld_by, warnings, dropped_validator: None }))
        }
        Admission::Known(id) => Ok(Addition::Already { id }),
        Admission::Unwanted | Admission::NoRoom => Err(store::full()),
    }
}

/// Refreshes a pattern, and raises its confidence to `floor`. This is the only way out of quarantine.
///
/// It rests on the agent's judgement alone. In live mode, a model that is talked into validating a bad pattern
/// publishes it.
pub(crate) async fn validate(
    ctx: &Ctx,
    id: PatternId,
    floor: Confidence,
    validation: Option<Validation>,
) -> Result<Kept> {
    let before = ctx.state.read(move |tx| store::find(tx, id)).await?;
    let warnings = sharing::check(&ctx.platforms, &before).await?;
    let dropped_validator = validation.as_ref().and_then(|new| before.remark_displaced_by(&new.by)).cloned();
    let (now, exposure) = (ctx.state.now(), sharing::exposure_under(ctx.call.mode()));
    let change = move |pattern: &mut Pattern| {
        pattern.refresh(now, floor);
        validation.into_iter().for_each(|validation| pattern.remark(validation));
        if pattern.exposure != Exposure::Shared {
            pattern.exposure = exposure;
        }
    };
    let pattern = ctx.state.write(move |tx| Library::open(tx)?.change(id, change)).await?;
    let withheld_by = withheld_by(ctx, &pattern);
    Ok(Kept { id, confidence: pattern.confidence(now), withheld_by, warnings, dropped_validator })
}

fn withheld_by(ctx: &Ctx, pattern: &Pattern) -> Option<Mode> {
    (pattern.exposure != Exposure::Shared).then_some(ctx.call.mode())
}

/// Shares all the patterns in `ids` with peers, or none if one is in quarantine. A pattern's text never
/// changes and its id is never reused, so what is shared is what the operator read.
pub(crate) async fn approve(state: &State, ids: Vec<PatternId>) -> Result<()> {
    let approved = state.write(move |tx| {
        for id in &ids {
            if store::find(tx, *id)?.hold().is_some() {
                let cause = format!("{id} is in quarantine until it is validated; nothing was approved");
                return Err(Failure::not_allowed(cause));
            }
        }
        let mut library = Library::open(tx)?;
        let share = |pattern: &mut Pattern| pattern.exposure = Exposure::Shared;
        ids.into_iter().try_for_each(|id| library.change(id, share).map(drop))
    });
    approved.await
}
