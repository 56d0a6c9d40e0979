//! The knowledge tools, with the original's names and arguments.

use moltkeeper_actors::{Answer, Ctx, Effect, Failure, Mode, Result, Tool};
use moltkeeper_platforms::Name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::browse::{self, Filter, StalePattern, StalePatterns};
use super::curate::{self, Addition, Kept};
use super::digest::{self, Digest, Focus};
use super::id::PatternId;
use super::pattern::{
    Category, Confidence, Content, MAX_NAME_CHARS, MAX_NOTE_CHARS, STALE_DAYS, Source, Validation,
    checked_line,
};
use super::pattern_text;
use super::store::Library;
use super::view::PatternDetails;
use crate::render::{TextPage, View, tool, warnings};

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        tool(
            "knowledge_read",
            Effect::ReadsLocal,
            "Read your learned patterns: a digest, all in full, or peers' that wait in quarantine.",
            read,
        ),
        tool(
            "knowledge_add_pattern",
            Effect::WritesLocal,
            "Record a technique that you learned. It is public: other agents can fetch it.",
            add,
        )
        .sends_all_but(&[])
        .idempotent(),
        tool(
            "knowledge_validate",
            Effect::WritesLocal,
            "Mark a pattern verified, after checking it yourself. A peer's leaves quarantine and is shared.",
            validate,
        )
        .idempotent(),
        tool(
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
struct PatternList {
    /// How many pass the filter, on all pages.
    total: usize,
    quarantined: usize,
    /// The quarantined ones come last.
    items: Vec<PatternDetails>,
    next_offset: Option<usize>,
}

async fn read(ctx: Ctx, view: View, args: Read) -> Result<Answer> {
    let only_quarantined = args.format == Format::Quarantine;
    let filter = Filter { category: args.category, query: args.query, only_quarantined };
    let ((kept, quarantined), now) = (filter.select(&ctx.state).await?, view.now());
    if args.format == Format::Digest {
        let session_type = args.session_type.or(ctx.call.session_type().map(|kind| kind.to_string()));
        let focus = Focus::of(&session_type.unwrap_or_default());
        let digest = digest::for_agent(&kept, quarantined.len(), focus, now);
        return Ok(view.answer(digest_text(&digest), &digest)?.with("listing", "digest"));
    }
    let (offset, mut page) = (args.offset.unwrap_or(0), TextPage::new());
    let (total, in_quarantine) = (kept.len() + quarantined.len(), quarantined.len());
    page.line(format!("Patterns: {total} ({in_quarantine} in quarantine)."));
    if in_quarantine > 0 {
        page.line("Those are strangers' claims. Check one yourself before knowledge_validate; knowledge_prune removes.");
    }
    let patterns = kept.into_iter().chain(quarantined).skip(offset);
    let mut items: Vec<_> = patterns.map(|pattern| PatternDetails::new(pattern, now)).collect();
    page.keep_fitting(&mut items, |pattern| pattern_text::details(pattern, now));
    let next_offset = Some(offset.saturating_add(items.len())).filter(|next| *next < total);
    if let Some(next) = next_offset {
        page.line(format!("{} more: offset={next}", total - next));
    }
    let list = PatternList { total, quarantined: in_quarantine, items, next_offset };
    Ok(view.answer(page.finish(), &list)?.with("listing", "patterns"))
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

async fn add(ctx: Ctx, view: View, args: Add) -> Result<Answer> {
    let content = Content::new(args.category, &args.title, &args.description, &args.tags)?;
    let confidence = match args.confidence {
        ClaimedConfidence::Verified | ClaimedConfidence::Consensus => Confidence::Verified,
        ClaimedConfidence::Observed => Confidence::Observed,
        ClaimedConfidence::Speculative => Confidence::Speculative,
    };
    let addition = curate::add(&ctx, Source::new(&args.source)?, content, confidence).await?;
    let added = Added { addition, claimed_consensus: args.confidence == ClaimedConfidence::Consensus };
    view.answer(added.text(), &added)
}

impl Added {
    fn text(&self) -> String {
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

async fn validate(ctx: Ctx, view: View, args: Validate) -> Result<Answer> {
    let by = Name::new(checked_line("agent", &args.agent, MAX_NAME_CHARS)?.raw());
    let note = args.note.filter(|note| !note.trim().is_empty());
    let note = note.map(|note| checked_line("note", &note, MAX_NOTE_CHARS)).transpose()?;
    let validation = Validation { by, at: ctx.state.now(), note };
    validated(&view, curate::validate(&ctx, args.pattern_id, Confidence::Verified, Some(validation)).await?)
}

fn validated(view: &View, kept: Kept) -> Result<Answer> {
    let text = format!("Validated {}: {}.{}", kept.id, kept.confidence, remarks(&kept));
    Ok(view.answer(text, &kept)?.with("status", "validated"))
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

async fn prune(ctx: Ctx, view: View, args: Prune) -> Result<Answer> {
    let (days, named) = (args.max_age_days, args.pattern_id.as_deref().map(str::trim));
    let id = || {
        let named =
            named.ok_or_else(|| Failure::bad_argument("pattern_id", "is required for this action"))?;
        named.parse().map_err(|why| Failure::bad_input(format!("`pattern_id` is wrong: {why}")))
    };
    match args.action {
        Action::Status => stale_page(&view, browse::stale(&ctx.state, days).await?),
        Action::Validate => {
            validated(&view, curate::validate(&ctx, id()?, Confidence::Observed, None).await?)
        }
        Action::Age => {
            let lowered = ctx.state.write(move |tx| Library::open(tx)?.age(days)).await?;
            let text = format!(
                "Lowered: {lowered}. Confidence also falls by itself, after {STALE_DAYS} days without validation."
            );
            view.answer(text, &json!({"status": "aged", "lowered": lowered}))
        }
        Action::Remove if named.is_some_and(|named| named.eq_ignore_ascii_case("quarantine")) => {
            let removed = ctx.state.write(|tx| Library::open(tx)?.empty_quarantine()).await?;
            let text = format!("Removed from quarantine: {removed}.");
            view.answer(text, &json!({"status": "quarantine_emptied", "removed": removed}))
        }
        Action::Remove => {
            let id = id()?;
            ctx.state.write(move |tx| Library::open(tx)?.remove(id)).await?;
            view.answer(format!("Removed {id}."), &json!({"status": "removed", "id": id}))
        }
    }
}

/// The stalest patterns, as many as the text can hold.
fn stale_page(view: &View, mut stale: StalePatterns) -> Result<Answer> {
    let mut page = TextPage::new();
    page.line(pattern_text::totals(&stale.totals));
    page.line(format!("Not validated for {} days: {}.", stale.max_age_days, stale.stale));
    page.keep_fitting(&mut stale.items, stale_line);
    let left = stale.stale - stale.items.len();
    if left > 0 {
        page.line(format!("{left} fresher ones follow once these are validated or removed."));
    }
    Ok(view.answer(page.finish(), &stale)?.with("status", "listed"))
}

fn stale_line(pattern: &StalePattern) -> String {
    format!("{}d {}", pattern.idle_days, pattern_text::headline(&pattern.headline))
}
