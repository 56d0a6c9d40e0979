//! Patterns as the agent and the operator read them. A peer's words stay between markers for good.

use std::collections::BTreeMap;
use std::fmt::Write;

use moltkeeper_platforms::{Time, Untrusted, span};

use super::pattern::{Exposure, MAX_NOTE_CHARS, Pattern};
use super::quarantine::{MAX_QUARANTINED, Sender};
use super::store::MAX_KEPT;

/// More than the limits let a pattern hold, so nothing is validated unseen.
const WHOLE: usize = 4_000;
const SENDERS_SHOWN: usize = 10;

fn words(pattern: &Pattern, text: String) -> String {
    let text = Untrusted::new(text);
    if pattern.source.peer_name().is_some() { text.show(WHOLE) } else { text.cleaned() }
}

/// Its id, confidence and title.
pub(crate) fn headline(pattern: &Pattern, now: Time) -> String {
    format!(
        "{} ({}) {}",
        pattern.id,
        pattern.confidence(now),
        words(pattern, pattern.content.title.raw().into())
    )
}

/// Everything about it.
pub(crate) fn whole(pattern: &Pattern, now: Time) -> String {
    let (content, age) = (&pattern.content, span(pattern.validated_at, now));
    let state = match &pattern.exposure {
        Exposure::Quarantined(hold) => format!("QUARANTINED for {}, {}", span(hold.since, now), hold.sender),
        Exposure::Private => format!("{}, validated {age} ago, not shared", pattern.confidence(now)),
        Exposure::Shared => format!("{}, validated {age} ago", pattern.confidence(now)),
    };
    let tags =
        if content.tags.is_empty() { String::new() } else { format!("; tags: {}", content.tag_list()) };
    let (title, description, source) = (content.title.raw(), content.description.raw(), pattern.source.raw());
    let text = words(pattern, format!("{title}\n{description}\nsource: {source}{tags}"));
    let mut shown = format!("{} [{}] {state}\n{text}\n", pattern.id, content.category);
    for validation in &pattern.validations {
        let note = validation.note.as_ref().map(|note| format!(": {}", note.line(MAX_NOTE_CHARS)));
        let ago = span(validation.at, now);
        let _ = writeln!(shown, "validated as {} {ago} ago{}", validation.by, note.unwrap_or_default());
    }
    shown
}

/// Whether `pattern` has every word of `query`, in any field or as its id.
pub(crate) fn matches(pattern: &Pattern, query: &str) -> bool {
    let content = &pattern.content;
    let (title, description) = (content.title.raw(), content.description.raw());
    let text =
        format!("{} {title} {description} {} {}", pattern.id, content.tag_list(), pattern.source.raw());
    let text = text.to_lowercase();
    query.to_lowercase().split_whitespace().all(|word| text.contains(word))
}

/// How much of each limit is used, and by whom.
pub(crate) fn totals(kept: &[Pattern], quarantined: &[Pattern]) -> String {
    let private = kept.iter().filter(|pattern| pattern.exposure == Exposure::Private).count();
    let mut text = format!(
        "Kept: {} of at most {MAX_KEPT} ({private} not shared). Quarantined: {} of at most {MAX_QUARANTINED}.",
        kept.len(),
        quarantined.len()
    );
    let mut senders = BTreeMap::<&Sender, usize>::new();
    for hold in quarantined.iter().filter_map(Pattern::hold) {
        *senders.entry(&hold.sender).or_default() += 1;
    }
    let mut senders: Vec<_> = senders.into_iter().collect();
    senders.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    for (sender, count) in senders.iter().take(SENDERS_SHOWN) {
        let _ = write!(text, "\n  {count} {sender}");
    }
    if senders.len() > SENDERS_SHOWN {
        let _ = write!(text, "\n  and {} more senders", senders.len() - SENDERS_SHOWN);
    }
    text
}

/// The secret check's warnings, to follow a result.
pub(crate) fn warnings(warnings: &[String]) -> String {
    warnings.iter().map(|warning| format!("\nWarning: {warning}.")).collect()
}
