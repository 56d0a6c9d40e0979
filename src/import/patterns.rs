//! `knowledge/patterns.json`.

use moltkeeper_actors::Result;
use moltkeeper_platforms::{Name, Time, Untrusted};
use serde::Deserialize;

use super::{FileReport, Kind, Mark, Plan};
use crate::knowledge::id::PatternId;
use crate::knowledge::pattern::{
    self, Category, Confidence, Content, Exposure, MAX_NAME_CHARS, MAX_NOTE_CHARS, Pattern, Validation,
};
use crate::knowledge::quarantine::{Hold, MAX_PER_SENDER, MAX_QUARANTINED, Sender};
use crate::knowledge::sharing;
use crate::knowledge::store::{Admission, Library, MAX_KEPT, fingerprint};
use crate::support::source::{Source, Stamp};

pub(super) const KIND: Kind = Kind {
    usual_places: &["moltbook-mcp/knowledge/patterns.json"],
    looks_like: |source| source.has_key("patterns") && source.has_key("lastUpdated"),
    read,
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    id: Option<String>,
    source: String,
    category: Option<String>,
    title: String,
    description: String,
    confidence: Option<String>,
    tags: Option<Vec<String>>,
    extracted_at: Option<Stamp>,
    added_at: Option<Stamp>,
    last_validated: Option<Stamp>,
    validators: Option<Vec<Validator>>,
}

#[derive(Deserialize)]
struct Validator {
    agent: Untrusted,
    at: Option<Stamp>,
    note: Option<Untrusted>,
}

impl Record {
    fn pattern(self, now: Time) -> Result<Pattern> {
        let category = Category::named(self.category.as_deref());
        let content = Content::new(category, &self.title, &self.description, &self.tags.unwrap_or_default())?;
        let source = pattern::Source::new(&self.source)?;
        let past = |stamp: Option<Stamp>| stamp.map(|Stamp(at)| at.min(now));
        let added_at = past(self.extracted_at.or(self.added_at)).unwrap_or(now);
        if let Some(name) = source.peer_name() {
            let hold = Hold { sender: Sender::Chosen(name.raw().into()), since: now };
            return Ok(Pattern::quarantined(pattern::Source::peer(&name), content, hold));
        }
        // In the original anyone could raise a pattern to "consensus", and its earlier level is lost, so it
        // is imported as observed.
        let confidence = match self.confidence.unwrap_or_default().trim().to_lowercase().as_str() {
            "verified" => Confidence::Verified,
            "speculative" => Confidence::Speculative,
            _ => Confidence::Observed,
        };
        let mut pattern = Pattern::new(source, content, confidence, Exposure::Shared, added_at);
        pattern.refresh(past(self.last_validated).unwrap_or(added_at), confidence);
        for Validator { agent, at, note } in self.validators.unwrap_or_default() {
            let by = Name::new(agent.shortened(MAX_NAME_CHARS).raw());
            let note = note.map(|note| note.shortened(MAX_NOTE_CHARS));
            pattern.remark(Validation { by, at: past(at).unwrap_or(added_at), note });
        }
        Ok(pattern)
    }
}

fn read(source: &Source, plan: &mut Plan) -> Result<()> {
    let file = source.object()?;
    let mut patterns = Vec::new();
    for raw in plan.required_list(&file, "patterns")? {
        let Some(record) = plan.record::<Record>(raw) else { continue };
        let wanted = record.id.as_deref().and_then(|id| id.parse().ok());
        let is_misfiled = record.category.as_deref().is_some_and(|name| Category::known(name).is_none());
        match record.pattern(plan.now()) {
            Ok(pattern) => {
                if is_misfiled {
                    let filed = pattern.content.category;
                    plan.warn(raw.get(), format_args!("`category` is unknown; kept under {filed}"));
                }
                if sharing::holds_key(&plan.ctx.vault, &pattern) {
                    plan.warn(raw.get(), "the pattern holds a credential, so peers will not see it");
                }
                patterns.push((wanted, pattern));
            }
            Err(failure) => plan.skip(raw.get(), failure.cause),
        }
    }
    // All patterns are stored in one step, so that a new id is never one that a later pattern of the file
    // has.
    plan.step(move |tx, report| {
        let (mut fresh, mut sorts) = (Vec::new(), Vec::new());
        for (wanted, pattern) in patterns {
            let (mark, quarantined) = (Mark::new("pattern", fingerprint(&pattern)), pattern.hold().is_some());
            if mark.is_set(tx)? {
                tell(report, wanted, quarantined, Admission::Unwanted);
            } else {
                sorts.push((mark, wanted, quarantined));
                fresh.push((wanted, pattern));
            }
        }
        let outcomes = Library::open(tx)?.import(fresh)?;
        for ((mark, wanted, quarantined), outcome) in sorts.into_iter().zip(outcomes) {
            if outcome != Admission::NoRoom {
                mark.set(tx)?;
            }
            tell(report, wanted, quarantined, outcome);
        }
        Ok(())
    });
    Ok(())
}

fn tell(report: &mut FileReport, wanted: Option<PatternId>, quarantined: bool, outcome: Admission) {
    let noun = if quarantined { "quarantined pattern" } else { "pattern" };
    match outcome {
        Admission::Added(id) => {
            report.count(noun, true);
            if wanted.is_some_and(|wanted| wanted != id) {
                report.note("Patterns whose ids were taken have new ones.");
            }
        }
        Admission::Known(_) | Admission::Unwanted => report.count(noun, false),
        Admission::NoRoom => report.problem(|| {
            let which = wanted.map_or("a pattern".into(), |id| id.to_string());
            let limit = match quarantined {
                true => format!("quarantine holds {MAX_PER_SENDER} a peer and {MAX_QUARANTINED} in all"),
                false => format!("{MAX_KEPT} are kept at most"),
            };
            format!("no room for {which}: {limit}; left out")
        }),
    }
}
