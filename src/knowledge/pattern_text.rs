//! Patterns as text, for the knowledge tools and `moltkeeper knowledge`. A peer's words go between markers.

use std::fmt::Write;

use moltkeeper_platforms::{Time, Untrusted, span};

use super::pattern::MAX_NOTE_CHARS;
use super::quarantine::MAX_QUARANTINED;
use super::store::MAX_KEPT;
use super::view::{Headline, PatternDetails, SenderTotal, SentBy, Totals, Visibility};

/// A length above that of any pattern, so that a pattern is never cut short and the agent sees all that it
/// validates.
const WHOLE: usize = 4_000;
const SENDER_CHARS: usize = 100;

fn quoted(pattern: &Headline, text: &Untrusted) -> String {
    if pattern.from_peer { text.show(WHOLE) } else { text.cleaned() }
}

pub(super) fn headline(pattern: &Headline) -> String {
    format!("{} ({}) {}", pattern.id, pattern.confidence, quoted(pattern, &pattern.title))
}

pub(crate) fn details(pattern: &PatternDetails, now: Time) -> String {
    let Headline { id, confidence, title, .. } = &pattern.headline;
    let state = match &pattern.visibility {
        Visibility::Quarantined { since, sender } => {
            format!("QUARANTINED for {}, {}", span(*since, now), sent_by(sender))
        }
        Visibility::Private { validated_at } => {
            format!("{confidence}, validated {} ago, not shared", span(*validated_at, now))
        }
        Visibility::Shared { validated_at } => {
            format!("{confidence}, validated {} ago", span(*validated_at, now))
        }
    };
    let tags: Vec<_> = pattern.tags.iter().map(Untrusted::raw).collect();
    let tags = if tags.is_empty() { String::new() } else { format!("; tags: {}", tags.join(", ")) };
    let text = format!("{}\n{}\nsource: {}{tags}", title.raw(), pattern.text.raw(), pattern.source.raw());
    let text = quoted(&pattern.headline, &Untrusted::new(text));
    let mut shown = format!("{id} [{}] {state}\n{text}\n", pattern.category);
    for remark in &pattern.validations {
        let note = remark.text.as_ref().map(|note| format!(": {}", note.line(MAX_NOTE_CHARS)));
        let ago = span(remark.at, now);
        let _ = writeln!(shown, "validated as {} {ago} ago{}", remark.author, note.unwrap_or_default());
    }
    shown
}

pub(crate) fn totals(Totals { kept, private, quarantined, senders, more_senders }: &Totals) -> String {
    let mut text = format!(
        "Kept: {kept} of at most {MAX_KEPT} ({private} not shared). \
         Quarantined: {quarantined} of at most {MAX_QUARANTINED}."
    );
    for SenderTotal { sender, patterns } in senders {
        let _ = write!(text, "\n  {patterns} {}", sent_by(sender));
    }
    if *more_senders > 0 {
        let _ = write!(text, "\n  and {more_senders} more senders");
    }
    text
}

fn sent_by(sender: &SentBy) -> String {
    match sender {
        SentBy::Stranger(address) => format!("sent unasked from {address}"),
        SentBy::Chosen(place) => format!("taken from {}", place.line(SENDER_CHARS)),
    }
}
