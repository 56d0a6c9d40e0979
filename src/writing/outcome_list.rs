//! What a tool answers when one call has made several writes. Each is reported as if it had a call of its own.

use moltkeeper_actors::delivery::Submitted;
use moltkeeper_actors::{Answer, Ctx, Failure, Result};
use moltkeeper_platforms::{PlatformId, Ref};
use serde::Serialize;

use super::entry::OutboxEntry;
use super::outbox;
use super::outcome::{WriteResult, open_challenge_lines, warning_line};
use crate::render::failure::as_error;
use crate::render::{TextPage, View};

/// The fields that tell the writes of one call apart.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Which {
    /// A copy in an announcement.
    Copy { platform: PlatformId },
    /// One of several replies. It has no `target` if its ref named no item.
    Reply { target: Option<Ref> },
}

#[derive(Serialize)]
pub(super) struct OutcomeList {
    /// One for each write, in the order in which they were given.
    items: Vec<Listed>,
    /// The challenges that these writes have brought, or wait behind.
    open_challenges: Vec<OutboxEntry>,
    /// Those of them that the text prints.
    #[serde(skip)]
    challenges_to_show: Vec<OutboxEntry>,
}

#[derive(Serialize)]
struct Listed {
    #[serde(flatten)]
    which: Which,
    #[serde(flatten)]
    outcome: Outcome,
}

#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
enum Outcome {
    /// What a call with only this write would have failed with.
    Error {
        #[serde(serialize_with = "as_error")]
        error: Failure,
    },
    #[serde(untagged)]
    Write(WriteResult),
}

impl OutcomeList {
    pub(super) async fn of(ctx: &Ctx, view: &View, writes: Vec<(Which, Result<Submitted>)>) -> Result<Self> {
        let open = outbox::challenged(&ctx.state).await?;
        let items = writes.into_iter().map(|(which, submitted)| {
            let result = submitted.and_then(|submitted| WriteResult::of(submitted, &open, view));
            Listed { which, outcome: result.map_or_else(|error| Outcome::Error { error }, Outcome::Write) }
        });
        let mut list =
            Self { items: items.collect(), open_challenges: Vec::new(), challenges_to_show: Vec::new() };
        for entry in open {
            // A write's own challenge is printed even if it was before: whoever repeats a call has lost its result.
            let is_own = list.writes().any(|write| write.challenged().is_some_and(|own| own.id == entry.id));
            let is_in_the_way =
                list.writes().flat_map(|write| &write.open_challenges).any(|open| open.id == entry.id);
            if is_own || (is_in_the_way && !view.has_seen_challenge(entry.id).await?) {
                list.challenges_to_show.push(entry.clone().into());
            }
            if is_own || is_in_the_way {
                list.open_challenges.push(entry.into());
            }
        }
        Ok(list)
    }

    fn writes(&self) -> impl Iterator<Item = &WriteResult> {
        self.items.iter().filter_map(|item| match &item.outcome {
            Outcome::Write(write) => Some(write),
            Outcome::Error { .. } => None,
        })
    }

    pub(super) fn has_errors(&self) -> bool {
        self.writes().count() < self.items.len()
    }

    /// The call fails only if every write did, and then with the kind of the first. `plural` names the writes,
    /// and `footer` follows them.
    pub(super) fn answer(&self, view: &View, plural: &str, footer: Option<&str>) -> Result<Answer> {
        let failure = match self.items.first().map(|item| &item.outcome) {
            Some(Outcome::Error { error }) if self.writes().next().is_none() => Some(error.kind),
            _ => None,
        };
        let (mut page, challenges) = (TextPage::new(), open_challenge_lines(&self.challenges_to_show, view));
        page.leave_room_for(&challenges);
        if let Some(kind) = failure {
            page.line(format!("{}: none of the {plural} succeeded.", kind.label()));
        }
        for (number, item) in (1..).zip(&self.items) {
            let label = match &item.which {
                Which::Copy { platform } => format!("{platform}:"),
                Which::Reply { .. } => format!("{number}."),
            };
            if !page.item(format!("{label} {}", item.outcome.text(view))) {
                page.line(format!("{label} {}", item.outcome.status()));
            }
        }
        footer.into_iter().for_each(|footer| page.line(footer));
        Ok(Answer { failure, ..view.answer(page.finish() + challenges.trim_start(), self)? })
    }
}

impl Outcome {
    fn text(&self, view: &View) -> String {
        match self {
            Self::Error { error } => error.describe(view.now(), view.zone()),
            Self::Write(write) => match write.challenged() {
                Some(entry) => format!("Pending as entry {}.{}", entry.id, warning_line(&write.warnings)),
                None => write.own_text(view),
            },
        }
    }

    /// The outcome in a word, for a result that has no room for more.
    fn status(&self) -> String {
        match self {
            Self::Error { error } => error.kind.label().into(),
            Self::Write(write) => serde_json::json!(write)["status"].as_str().unwrap_or_default().into(),
        }
    }
}
