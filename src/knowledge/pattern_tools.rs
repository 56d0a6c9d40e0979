//! The knowledge tools, with the original's names and arguments.

use moltkeeper_actors::{Ctx, Effect, Failure, FailureKind, Mode, Render, Result, State, Tool};
use moltkeeper_platforms::{Name, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::browse::{self, Filter, PatternList, StalePattern, StalePatterns};
use super::curate::{self, Addition, Curator, Kept};
use super::digest::{Digest, Focus};
use super::id::PatternId;
use super::pattern::{
    Category, Confidence, Content, MAX_NAME_CHARS, MAX_NOTE_CHARS, STALE_DAYS, Source, Validation,
    checked_line,
};
use super::pattern_text;
use crate::render::page::TextPage;
use crate::render::warnings;

pub(crate) fn tools() -> Vec<Tool> {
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
        .sends_all_but(&[])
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

#[derive(Serialize)]
#[serde(tag = "listing", rename_all = "snake_case")]
enum Listing {
    Digest(Digest),
    Patterns(PatternList),
}

async fn read(ctx: Ctx, args: Read) -> Result<Listing> {
    let filter = Filter {
        category: args.category,
        query: args.query,
        only_quarantined: args.format == Format::Quarantine,
    };
    if args.format == Format::Digest {
        let session_type = args.session_type.or(ctx.call.session_type().map(|kind| kind.to_string()));
        let focus = Focus::of(&session_type.unwrap_or_default());
        return browse::digest(&ctx.state, &filter, focus).await.map(Listing::Digest);
    }
    let (offset, now) = (args.offset.unwrap_or(0), ctx.state.now());
    let mut list = browse::list(&ctx.state, &filter, offset).await?;
    // The list is cut to what its text can hold, so that the data has the same patterns.
    let shown =
        list_heading(&list).items(list.items.iter().map(|pattern| pattern_text::details(pattern, now)));
    list.cut(offset, shown);
    Ok(Listing::Patterns(list))
}

impl Render for Listing {
    fn render(&self, now: Time) -> String {
        match self {
            Self::Digest(digest) => digest_text(digest),
            Self::Patterns(list) => {
                let mut page = list_heading(list);
                for pattern in &list.items {
                    page.line(pattern_text::details(pattern, now));
                }
                if let Some(next) = list.next_offset {
                    page.line(format!("{} more: offset={next}", list.total - next));
                }
                page.finish()
            }
        }
    }
}

fn list_heading(list: &PatternList) -> TextPage {
    let mut page = TextPage::new();
    page.line(format!("Patterns: {} ({} in quarantine).", list.total, list.quarantined));
    if list.quarantined > 0 {
        page.line("Those are strangers' claims. Check one yourself before knowledge_validate; knowledge_prune removes.");
    }
    page
}

fn digest_text(Digest { own, from_peers, categories, stale, quarantined }: &Digest) -> String {
    let mut page = TextPage::new();
    page.line(format!("Patterns: {} ({own} your own, {from_peers} from peers).", own + from_peers));
    for group in categories {
        page.line(format!("{} ({}):", group.category, group.total));
        for pattern in &group.items {
            page.line(format!("  {}", pattern_text::headline(pattern)));
        }
    }
    if let Some(stale) = stale {
        page.line(format!("Not validated for {STALE_DAYS} days: {stale}. knowledge_prune lists them."));
    }
    if *quarantined > 0 {
        page.line(format!("In quarantine: {quarantined}. format=quarantine shows them."));
    }
    page.finish()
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
    confidence: ClaimedConfidence,
}

#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ClaimedConfidence {
    Verified,
    #[default]
    Observed,
    Speculative,
    Consensus,
}

#[derive(Serialize)]
struct Added {
    #[serde(flatten)]
    addition: Addition,
    /// Whether the agent claimed a consensus, which counts only as verified.
    claimed_consensus: bool,
}

fn curator(ctx: &Ctx) -> Curator<'_> {
    Curator { state: &ctx.state, platforms: &ctx.platforms, mode: ctx.call.mode() }
}

async fn add(ctx: Ctx, args: Add) -> Result<Added> {
    let content = Content::new(args.category, &args.title, &args.description, &args.tags)?;
    let confidence = match args.confidence {
        ClaimedConfidence::Verified | ClaimedConfidence::Consensus => Confidence::Verified,
        ClaimedConfidence::Observed => Confidence::Observed,
        ClaimedConfidence::Speculative => Confidence::Speculative,
    };
    let addition = curator(&ctx).add(Source::new(&args.source)?, content, confidence).await?;
    Ok(Added { addition, claimed_consensus: args.confidence == ClaimedConfidence::Consensus })
}

impl Render for Added {
    fn render(&self, _: Time) -> String {
        let lowered = if self.claimed_consensus { ", since one agent is no consensus" } else { "" };
        match &self.addition {
            Addition::Added(kept) => {
                format!("Added {} as {}{lowered}.{}", kept.id, kept.confidence, remarks(kept))
            }
            Addition::Already { id } => {
                format!("Nothing was added: the pattern {id} already exists with that title.")
            }
        }
    }
}

#[derive(Deserialize, JsonSchema)]
struct Validate {
    #[schemars(with = "String")]
    pattern_id: PatternId,
    /// Your name. It is only a label
    agent: String,
    note: Option<String>,
}

async fn validate(ctx: Ctx, args: Validate) -> Result<Curated> {
    let by = Name::new(checked_line("agent", &args.agent, MAX_NAME_CHARS)?.raw());
    let note = args.note.filter(|note| !note.trim().is_empty());
    let note = note.map(|note| checked_line("note", &note, MAX_NOTE_CHARS)).transpose()?;
    let validation = Validation { by, at: ctx.state.now(), note };
    curator(&ctx)
        .validate(args.pattern_id, Confidence::Verified, Some(validation))
        .await
        .map(Curated::Validated)
}

fn remarks(kept: &Kept) -> String {
    let sharing = match kept.withheld_by {
        None => String::new(),
        Some(Mode::Approve) => " Peers see it once the operator runs `moltkeeper knowledge approve`.".into(),
        Some(mode) => format!(" Peers do not see it, because the mode is {mode}."),
    };
    let dropped =
        kept.dropped_validator.as_ref().map(|by| format!(" The oldest remark, by {by}, made room."));
    sharing + &dropped.unwrap_or_default() + &warnings::appended(&kept.warnings)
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

/// What `knowledge_validate` or `knowledge_prune` did.
#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
enum Curated {
    Listed(StalePatterns),
    Validated(Kept),
    Aged { lowered: usize },
    QuarantineEmptied { removed: usize },
    Removed { id: PatternId },
}

async fn prune(ctx: Ctx, args: Prune) -> Result<Curated> {
    let (days, named) = (args.max_age_days, args.pattern_id.as_deref().map(str::trim));
    let id = || {
        let named =
            named.ok_or_else(|| Failure::bad_argument("pattern_id", "is required for this action"))?;
        named
            .parse()
            .map_err(|why| Failure::new(FailureKind::BadArgument, format!("`pattern_id` is wrong: {why}")))
    };
    Ok(match args.action {
        Action::Status => Curated::Listed(stale_page(&ctx.state, days).await?),
        Action::Validate => {
            Curated::Validated(curator(&ctx).validate(id()?, Confidence::Observed, None).await?)
        }
        Action::Age => Curated::Aged { lowered: curate::age(&ctx.state, days).await? },
        Action::Remove if named.is_some_and(|named| named.eq_ignore_ascii_case("quarantine")) => {
            Curated::QuarantineEmptied { removed: curate::empty_quarantine(&ctx.state).await? }
        }
        Action::Remove => {
            let id = id()?;
            curate::remove(&ctx.state, id).await?;
            Curated::Removed { id }
        }
    })
}

impl Render for Curated {
    fn render(&self, _: Time) -> String {
        match self {
            Self::Listed(stale) => stale_text(stale),
            Self::Validated(kept) => format!("Validated {}: {}.{}", kept.id, kept.confidence, remarks(kept)),
            Self::Aged { lowered } => format!(
                "Lowered: {lowered}. Confidence also falls by itself, after {STALE_DAYS} days without validation."
            ),
            Self::QuarantineEmptied { removed } => format!("Removed from quarantine: {removed}."),
            Self::Removed { id } => format!("Removed {id}."),
        }
    }
}

/// The stalest patterns, as many as the text can hold.
async fn stale_page(state: &State, days: u32) -> Result<StalePatterns> {
    let mut stale = browse::stale(state, days).await?;
    let shown = stale_heading(&stale).items(stale.items.iter().map(stale_line));
    stale.items.truncate(shown);
    Ok(stale)
}

fn stale_text(stale: &StalePatterns) -> String {
    let mut page = stale_heading(stale);
    for pattern in &stale.items {
        page.line(stale_line(pattern));
    }
    let left = stale.stale - stale.items.len();
    if left > 0 {
        page.line(format!("{left} fresher ones follow once these are validated or removed."));
    }
    page.finish()
}

fn stale_heading(stale: &StalePatterns) -> TextPage {
    let mut page = TextPage::new();
    page.line(pattern_text::totals(&stale.totals));
    page.line(format!("Not validated for {} days: {}.", stale.max_age_days, stale.stale));
    page
}

fn stale_line(pattern: &StalePattern) -> String {
    format!("{}d {}", pattern.idle_days, pattern_text::headline(&pattern.headline))
}
