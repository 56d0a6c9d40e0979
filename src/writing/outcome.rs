//! What a writing tool answers.
//!
//! A write that waits for our own pacing, for approval or for a challenge is a result. One that a
//! platform refused, or whose outcome is unknown, is a failure.

use moltkeeper_actors::delivery::{Submitted, WriteReport};
use moltkeeper_actors::journal::votes::Vote;
use moltkeeper_actors::journal::{Entry, Stage};
use moltkeeper_actors::{Answer, Failure, FailureKind, Result, State};
use moltkeeper_platforms::{ActionKind, span};
use serde::{Serialize, Serializer};

use super::entry::{OutboxEntry, WriteState, WriteStatus};
use super::entry_text::{self, challenge_notice, done, voted};
use super::{hold_text, outbox, schedule};
use crate::render::View;

#[derive(Serialize)]
pub(crate) struct WriteResult {
    #[serde(flatten, serialize_with = "as_state")]
    outcome: Submitted,
    pub(super) warnings: Vec<String>,
    /// The challenges that a queued write is waiting behind.
    pub(super) open_challenges: Vec<OutboxEntry>,
    /// Those of them that the caller has not been shown. The text prints no others.
    #[serde(skip)]
    unseen_challenges: Vec<OutboxEntry>,
}

impl WriteResult {
    /// What became of a call's only write. Unlike [`of`](Self::of), this looks up the challenges that it is queued
    /// behind, and which of them the caller has not been shown.
    pub(super) async fn of_single_write(state: &State, view: &View, outcome: Submitted) -> Result<Self> {
        let in_the_way = match &outcome {
            Submitted::Journalled(report) => {
                outbox::challenges_in_the_way(state, std::slice::from_ref(report)).await?
            }
            _ => Vec::new(),
        };
        let mut result = Self::of(outcome, &in_the_way, view)?;
        result.unseen_challenges = unseen(in_the_way, view).await?;
        Ok(result)
    }

    /// What became of a write. `open` holds the entries whose challenges are open.
    pub(super) fn of(outcome: Submitted, open: &[Entry], view: &View) -> Result<Self> {
        let (warnings, open_challenges) = match &outcome {
            Submitted::Journalled(report) => {
                failure_of(report, view).map_or(Ok(()), Err)?;
                let Entry { stage, platform, .. } = &report.entry;
                let in_the_way = open.iter().filter(|other| stage.is_queued() && other.platform == *platform);
                (report.warnings.clone(), OutboxEntry::all(in_the_way.cloned()))
            }
            Submitted::AlreadyVoted(_, vote) if vote.in_doubt => {
                let cause = "the reply to an earlier vote on this was lost. Another vote might undo it, so none is ever sent";
                return Err(Failure::new(FailureKind::UnknownOutcome, cause));
            }
            Submitted::AlreadyVoted(..) => (Vec::new(), Vec::new()),
            Submitted::DryRun { warnings, .. } => (warnings.clone(), Vec::new()),
        };
        Ok(Self { outcome, warnings, open_challenges, unseen_challenges: Vec::new() })
    }

    /// The write's entry, if it has a challenge of its own.
    pub(super) fn challenged(&self) -> Option<&Entry> {
        let Submitted::Journalled(report) = &self.outcome else { return None };
        report.entry.stage.is_challenged().then_some(&report.entry)
    }
}

/// Those of the challenged `entries` whose challenge the caller has not been shown in this session.
pub(super) async fn unseen(entries: Vec<Entry>, view: &View) -> Result<Vec<OutboxEntry>> {
    let mut unseen = Vec::new();
    for entry in entries {
        if !view.has_seen_challenge(entry.id).await? {
            unseen.push(entry.into());
        }
    }
    Ok(unseen)
}

/// The failure that the call ends with, unless the write is published or on its way.
fn failure_of(WriteReport { entry, failure, .. }: &WriteReport, view: &View) -> Option<Failure> {
    let id = entry.id;
    let stuck = |kind| Failure::new(kind, format!("outbox entry {id} is {}", entry_text::state(entry, view)));
    match (&entry.stage, failure) {
        (Stage::Published { .. } | Stage::Held | Stage::Scheduled { .. } | Stage::Sending, _)
        | (Stage::Queued { .. } | Stage::Challenged { answered: false, .. }, None) => None,
        (Stage::Queued { .. } | Stage::NotSent { .. }, Some(failure)) if entry.is_partly_published() => {
            Some(stuck(failure.kind).until(failure.retry_at))
        }
        (Stage::Queued { .. }, Some(failure)) => {
            let expiry = view.zone().stamp(entry.expires_at());
            let cause =
                format!("{}. Not sent; the text is kept as outbox entry {id} until {expiry}", failure.cause);
            Some(Failure::new(failure.kind, cause).until(failure.retry_at))
        }
        (Stage::Challenged { challenge, answered: false }, Some(failure)) => {
            let expiry = view.zone().stamp(challenge.expires_at);
            let cause =
                format!("{}. Your answer did not arrive; give it again before {expiry}", failure.cause);
            Some(Failure::new(failure.kind, cause).until(failure.retry_at.or(Some(view.now()))))
        }
        (Stage::NotSent { .. }, Some(failure)) => Some(failure.clone()),
        (Stage::Unknown { .. } | Stage::Unsettled | Stage::Challenged { .. }, _) => {
            Some(stuck(FailureKind::UnknownOutcome))
        }
        (Stage::Stranded | Stage::ChallengeFailed { .. }, _) => Some(stuck(FailureKind::ChallengeFailed)),
        (Stage::NotSent { .. } | Stage::VoteRemoved | Stage::Deleted, _) => Some(stuck(FailureKind::NotSent)),
    }
}

fn as_state<S: Serializer>(outcome: &Submitted, serializer: S) -> Result<S::Ok, S::Error> {
    let state = match outcome {
        Submitted::Journalled(report) => {
            let mut state = WriteState::of(&report.entry);
            let is_old = report.repeated || report.entry.stage == Stage::Published { existed: true };
            if state.status == WriteStatus::Published && is_old {
                state.status = WriteStatus::Already;
            }
            state
        }
        Submitted::AlreadyVoted(platform, _) => {
            WriteState::new(WriteStatus::Already, platform, ActionKind::Vote)
        }
        Submitted::DryRun { platform, kind, obstacle, held_for, at, .. } => {
            let mut state = WriteState::new(WriteStatus::DryRun, platform, *kind);
            (state.held_for, state.at) = (held_for.clone(), *at);
            state.reason = obstacle.as_ref().map(|obstacle| obstacle.cause.as_str());
            state.retry_at = obstacle.as_ref().and_then(|obstacle| obstacle.retry_at);
            state
        }
    };
    state.serialize(serializer)
}

impl WriteResult {
    pub(super) fn answer(&self, view: &View) -> Result<Answer> {
        view.answer(self.text(view), self)
    }

    pub(crate) fn text(&self, view: &View) -> String {
        self.own_text(view) + &open_challenge_lines(&self.unseen_challenges, view)
    }

    /// The text without the challenges of other writes.
    pub(super) fn own_text(&self, view: &View) -> String {
        let outcome = match &self.outcome {
            Submitted::Journalled(report) if self.waits_for_challenge(&report.entry) => {
                let id = report.entry.id;
                format!("Not published yet: entry {id} waits for the open challenge (see `outbox`).")
            }
            Submitted::Journalled(report) => journalled_line(&report.entry, report.repeated, view),
            Submitted::AlreadyVoted(_, Vote { direction, at, .. }) => {
                format!("Already {} {} ago; nothing was sent.", voted(*direction), span(*at, view.now()))
            }
            Submitted::DryRun { obstacle, held_for, at, .. } => {
                let mut text = "Dry run: it passed every check, and nothing was sent.".to_owned();
                if !held_for.is_empty() {
                    text +=
                        &format!(" It would be held for approval, because {}.", hold_text::because(held_for));
                } else if let Some(obstacle) = obstacle {
                    text +=
                        &format!(" It would not go at once: {}", obstacle.describe(view.now(), view.zone()));
                }
                if let Some(at) = at {
                    text += &format!(" It would be scheduled for {}.", view.zone().with_weekday(*at));
                }
                text
            }
        };
        outcome + &warning_line(&self.warnings)
    }

    fn waits_for_challenge(&self, entry: &Entry) -> bool {
        entry.stage.is_queued() && entry.action.kind().is_speech() && !self.open_challenges.is_empty()
    }
}

fn journalled_line(entry: &Entry, repeated: bool, view: &View) -> String {
    if let Some(notice) = entry_text::unseen_notice(entry, view) {
        if repeated {
            return format!("Already {notice} Nothing was sent again.");
        }
        return capitalised(&notice);
    }
    match &entry.stage {
        Stage::Published { .. } if repeated => {
            let age = span(entry.changed_at, view.now());
            format!("Already {} {age} ago; nothing was sent again.", done(entry, view))
        }
        Stage::Published { existed: true } => {
            format!("Already {}; the platform made nothing new.", done(entry, view))
        }
        Stage::Published { .. } => capitalised(&format!("{}.", done(entry, view))),
        Stage::Challenged { challenge, .. } => {
            format!("Pending: {}", challenge_notice(entry, challenge, view))
        }
        Stage::Scheduled { .. } => {
            let lead = if repeated { "Already scheduled" } else { "Scheduled" };
            format!("{lead} for {}, as outbox entry {}.", schedule::when(entry, view), entry.id)
        }
        _ => {
            let is_partial = entry.is_partly_published();
            let lead = if is_partial { "Partly published: the rest of" } else { "Not published yet:" };
            format!("{lead} outbox entry {} is {}", entry.id, entry_text::state(entry, view))
        }
    }
}

fn capitalised(text: &str) -> String {
    let mut chars = text.chars();
    chars.next().map(|first| first.to_uppercase().chain(chars).collect()).unwrap_or_default()
}

/// A line to append to a result, with its line break in front, or nothing.
pub(crate) fn warning_line(warnings: &[String]) -> String {
    if warnings.is_empty() { String::new() } else { format!("\nWarning: {}.", warnings.join("; ")) }
}

/// Lines to append to a result, each with its line break in front.
pub(crate) fn open_challenge_lines(entries: &[OutboxEntry], view: &View) -> String {
    let line = |entry: &OutboxEntry| format!("\nEntry {} is {}", entry.id, entry_text::state(entry, view));
    entries.iter().map(line).collect()
}
