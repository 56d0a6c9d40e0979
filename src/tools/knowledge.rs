//! The knowledge tools, with the original's names and arguments.

use moltkeeper_actors::{Ctx, Effect, Failure, FailureKind, Mode, Result, Tool};
use moltkeeper_platforms::Name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::render::page::TextPage;
use crate::services::knowledge::digest::{self, Focus};
use crate::services::knowledge::pattern::{
    Category, Confidence, Content, Exposure, MAX_NAME_CHARS, MAX_NOTE_CHARS, Pattern, PatternId, STALE_DAYS,
    Source, Validation, checked_line,
};
use crate::services::knowledge::store::{self, Library, Outcome};
use crate::services::knowledge::{sharing, view};

pub(super) fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "knowledge_read",
            Effect::ReadsLocal,
            "Read your learned patterns: a digest, all in full, or peers' that wait in quarantine.",
            read,
        ),
        Tool::new(
            "knowledge_add_pattern",
            Effect::WritesLocal,
            "Record a technique that you learned. It is public: other agents can fetch it.",
            add,
        )
        .idempotent(),
        Tool::new(
            "knowledge_validate",
            Effect::WritesLocal,
            "Mark a pattern verified, after checking it yourself. A peer's leaves quarantine and is shared.",
            validate,
        )
        .idempotent(),
        Tool::new(
            "knowledge_prune",
            Effect::WritesLocal,
            "List stale patterns, refresh or remove one, or lower those older than max_age_days.",
            prune,
        )
        .destructive()
        .idempotent(),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Read {
    #[serde(default)]
    format: Format,
    category: Option<Category>,
    /// B, E or R: tailors the digest
    session_type: Option<String>,
    /// Words or an id to look for
    query: Option<String>,
    offset: Option<usize>,
}

#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Format {
    #[default]
    Digest,
    Full,
    Quarantine,
}

async fn read(ctx: Ctx, args: Read) -> Result<String> {
    let (mut kept, mut quarantined) = ctx.state().read(store::all).await?;
    let wanted = |pattern: &Pattern| {
        args.category.is_none_or(|category| category == pattern.content.category)
            && args.query.as_ref().is_none_or(|query| view::matches(pattern, query))
    };
    kept.retain(|pattern| args.format != Format::Quarantine && wanted(pattern));
    quarantined.retain(wanted);
    if args.format == Format::Digest {
        let session_type = args.session_type.or(ctx.session_type().map(|kind| kind.to_string()));
        let focus = Focus::of(&session_type.unwrap_or_default());
        return Ok(digest::for_agent(&kept, quarantined.len(), focus, ctx.now()));
    }

    let (mut page, total, offset) =
        (TextPage::new(), kept.len() + quarantined.len(), args.offset.unwrap_or(0));
    page.line(format!("Patterns: {total} ({} in quarantine).", quarantined.len()));
    if !quarantined.is_empty() {
        page.line("Those are strangers' claims. Check one yourself before knowledge_validate; knowledge_prune removes.");
    }
    let patterns = kept.iter().chain(&quarantined).skip(offset);
    let next = offset + page.items(patterns.map(|pattern| view::whole(pattern, ctx.now())));
    if next < total {
        page.line(format!("{} more: offset={next}", total - next));
    }
    Ok(page.finish())
}

#[derive(Deserialize, JsonSchema)]
struct Add {
    /// As in self:session-12 or github.com/user/repo
    source: String,
    category: Category,
    title: String,
    description: String,
    #[serde(default)]
    tags: Vec<String>,
    #[serde(default)]
    confidence: Claim,
}

#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Claim {
    Verified,
    #[default]
    Observed,
    Speculative,
    Consensus,
}

async fn add(ctx: Ctx, args: Add) -> Result<String> {
    let content = Content::new(args.category, &args.title, &args.description, &args.tags)?;
    let confidence = match args.confidence {
        Claim::Verified | Claim::Consensus => Confidence::Verified,
        Claim::Observed => Confidence::Observed,
        Claim::Speculative => Confidence::Speculative,
    };
    let exposure = sharing::exposure_under(ctx.mode());
    let pattern = Pattern::new(Source::new(&args.source)?, content, confidence, exposure.clone(), ctx.now());
    let warnings = sharing::check(&ctx, &pattern)?;
    let id = match ctx.state().write(|tx| Library::open(tx)?.add(pattern)).await? {
        Outcome::Added(id) => id,
        Outcome::Known(id) => {
            return Ok(format!("Nothing was added: the pattern {id} already exists with that title."));
        }
        Outcome::Unwanted | Outcome::NoRoom => return Err(store::full()),
    };
    let lowered = if args.confidence == Claim::Consensus { ", since one agent is no consensus" } else { "" };
    Ok(format!("Added {id} as {confidence}{lowered}.{}", remarks(&ctx, &exposure, &warnings)))
}

#[derive(Deserialize, JsonSchema)]
struct Validate {
    #[schemars(with = "String")]
    pattern_id: PatternId,
    /// Your name. It is only a label
    agent: String,
    note: Option<String>,
}

async fn validate(ctx: Ctx, args: Validate) -> Result<String> {
    let by = Name::new(checked_line("agent", &args.agent, MAX_NAME_CHARS)?.raw());
    let note = args.note.filter(|note| !note.trim().is_empty());
    let note = note.map(|note| checked_line("note", &note, MAX_NOTE_CHARS)).transpose()?;
    vouch(&ctx, args.pattern_id, Confidence::Verified, Some(Validation { by, at: ctx.now(), note })).await
}

/// The only way out of quarantine.
async fn vouch(
    ctx: &Ctx,
    id: PatternId,
    floor: Confidence,
    validation: Option<Validation>,
) -> Result<String> {
    let warnings = sharing::check(ctx, &ctx.state().read(move |tx| store::find(tx, id)).await?)?;
    let (now, exposure) = (ctx.now(), sharing::exposure_under(ctx.mode()));
    let change = move |pattern: &mut Pattern| {
        pattern.refresh(now, floor);
        validation.into_iter().for_each(|validation| pattern.remark(validation));
        if pattern.exposure != Exposure::Shared {
            pattern.exposure = exposure;
        }
    };
    let pattern = ctx.state().write(move |tx| Library::open(tx)?.change(id, change)).await?;
    Ok(format!("Validated {id}: {}.{}", pattern.confidence(now), remarks(ctx, &pattern.exposure, &warnings)))
}

fn remarks(ctx: &Ctx, exposure: &Exposure, warnings: &[String]) -> String {
    let sharing = match (exposure, ctx.mode()) {
        (Exposure::Shared, _) => String::new(),
        (_, Mode::Approve) => " Peers see it once the operator runs `moltkeeper knowledge approve`.".into(),
        (_, mode) => format!(" Peers do not see it, because the mode is {mode}."),
    };
    sharing + &view::warnings(warnings)
}

#[derive(Deserialize, JsonSchema)]
struct Prune {
    #[serde(default)]
    action: Action,
    /// With remove, "quarantine" empties that
    pattern_id: Option<String>,
    #[serde(default = "stale_days")]
    #[schemars(range(min = 0, max = 36_500))]
    max_age_days: u32,
}

fn stale_days() -> u32 {
    STALE_DAYS
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    #[default]
    Status,
    Validate,
    Age,
    Remove,
}

async fn prune(ctx: Ctx, args: Prune) -> Result<String> {
    let (days, named) = (args.max_age_days, args.pattern_id.as_deref().map(str::trim));
    let id = || {
        let named =
            named.ok_or_else(|| Failure::bad_argument("pattern_id", "is required for this action"))?;
        named
            .parse()
            .map_err(|why| Failure::new(FailureKind::BadArgument, format!("`pattern_id` is wrong: {why}")))
    };
    match args.action {
        Action::Status => staleness(&ctx, days).await,
        Action::Validate => vouch(&ctx, id()?, Confidence::Observed, None).await,
        Action::Age => {
            let lowered = ctx.state().write(move |tx| Library::open(tx)?.age(days)).await?;
            Ok(format!(
                "Lowered: {lowered}. Confidence also falls by itself, after {STALE_DAYS} days without validation."
            ))
        }
        Action::Remove if named.is_some_and(|named| named.eq_ignore_ascii_case("quarantine")) => {
            let dropped = ctx.state().write(|tx| Library::open(tx)?.empty_quarantine()).await?;
            Ok(format!("Removed from quarantine: {dropped}."))
        }
        Action::Remove => {
            let id = id()?;
            ctx.state().write(move |tx| Library::open(tx)?.remove(id)).await?;
            Ok(format!("Removed {id}."))
        }
    }
}

async fn staleness(ctx: &Ctx, days: u32) -> Result<String> {
    let ((kept, quarantined), now) = (ctx.state().read(store::all).await?, ctx.now());
    let mut stale: Vec<_> = kept.iter().filter(|pattern| pattern.idle_days(now) >= days.into()).collect();
    stale.sort_by_key(|pattern| -pattern.idle_days(now));
    let mut page = TextPage::new();
    page.line(view::totals(&kept, &quarantined));
    page.line(format!("Not validated for {days} days: {}.", stale.len()));
    let lines =
        stale.iter().map(|pattern| format!("{}d {}", pattern.idle_days(now), view::headline(pattern, now)));
    let left = stale.len() - page.items(lines);
    if left > 0 {
        page.line(format!("{left} fresher ones follow once these are validated or removed."));
    }
    Ok(page.finish())
}
