//! The JSON of `agent-knowledge-exchange-v1`, as the Node `moltbook-mcp` reads and writes it.

use moltkeeper_platforms::{Time, Untrusted};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::id::PatternId;
use super::pattern::{Category, Confidence, Content, MAX_TAG_CHARS, MAX_TAGS, Pattern};

pub(crate) const PROTOCOL: &str = "agent-knowledge-exchange-v1";
pub(crate) const DIGEST_PATH: &str = "/knowledge/digest";
pub(crate) const PATTERNS_PATH: &str = "/knowledge/patterns";
pub(crate) const EXPORT_PATH: &str = "/knowledge/export";
pub(crate) const EXCHANGE_PATH: &str = "/knowledge/exchange";
/// The most patterns that one request may offer.
pub(crate) const MAX_OFFERED: usize = 50;

/// A pattern of ours, as it is offered.
#[derive(Serialize)]
pub(crate) struct Offered<'a> {
    title: &'a Untrusted,
    description: &'a Untrusted,
    category: Category,
    confidence: Confidence,
    tags: &'a [Untrusted],
}

impl<'a> Offered<'a> {
    pub(crate) fn of(pattern: &'a Pattern, now: Time) -> Self {
        let Content { category, title, description, tags } = &pattern.content;
        Self { title, description, category: *category, confidence: pattern.confidence(now), tags }
    }
}

/// A pattern of ours, as it is listed for peers. Its validations are not published.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Listed<'a> {
    id: PatternId,
    source: &'a str,
    #[serde(flatten)]
    offered: Offered<'a>,
    extracted_at: Time,
    pub(crate) last_validated: Time,
}

impl<'a> Listed<'a> {
    pub(crate) fn of(pattern: &'a Pattern, now: Time) -> Self {
        Self {
            id: pattern.id,
            source: pattern.source.raw(),
            offered: Offered::of(pattern, now),
            extracted_at: pattern.added_at,
            last_validated: pattern.validated_at,
        }
    }
}

/// All that is read of a peer's pattern. Its id, confidence, source and validators are not.
#[derive(Deserialize)]
struct Incoming<'a> {
    title: String,
    description: String,
    category: Option<String>,
    #[serde(borrow)]
    tags: Option<&'a RawValue>,
}

/// A peer's pattern, unless it is malformed or too long. Surplus tags are cut, as the original does.
pub(crate) fn content(item: &RawValue) -> Option<Content> {
    let item: Incoming = serde_json::from_str(item.get()).ok()?;
    let tags: Vec<&RawValue> =
        item.tags.and_then(|tags| serde_json::from_str(tags.get()).ok()).unwrap_or_default();
    let tags =
        tags.into_iter().filter_map(|tag| serde_json::from_str::<String>(tag.get()).ok()).take(MAX_TAGS);
    let tags: Vec<String> = tags.map(|tag| tag.chars().take(MAX_TAG_CHARS).collect()).collect();
    let category = Category::named(item.category.as_deref());
    Content::new(category, &item.title, &item.description, &tags).ok()
}
