//! What a writing tool answers.
//!
//! A write that waits for our own pacing, for approval or for a challenge is a result. One that a
//! platform refused, or whose outcome is unknown, is a failure.

use moltkeeper_actors::delivery::{Submitted, WriteReport};
use moltkeeper_actors::journal::votes::Vote;
use moltkeeper_actors::journal::{Entry, HoldReason, Stage};
use moltkeeper_actors::{Answer, Failure, FailureKind, Result, State};
use moltkeeper_platforms::{ActionKind, PlatformId, Time, span};
use serde::{Serialize, Serializer};

use super::entry::{OutboxEntry, WriteState, WriteStatus};
use super::entry_text::{self, challenge_notice, done, voted};
use super::{hold_text, outbox, schedule};
use crate::render::View;

#[derive(Serialize)]
pub(crate) struct WriteResult {
    #[serde(flatten)]
    outcome: WriteOutcome,
    pub(super) warnings: Vec<String>,
    /// The challenges that a queued write is waiting behind.
    pub(super) open_challenges: Vec<OutboxEntry>,
    /// Those of them that the caller has not been shown. The text prints no others.
    #[serde(skip)]
    unseen_challenges: Vec<OutboxEntry>,
}

enum WriteOutcome {
    /// `repeated` says that an earlier call made the entry, and this one sent nothing.
    Journalled {
        entry: Box<Entry>,
        repeated: bool,
    },
    AlreadyVoted {
        platform: PlatformId,
        vote: Vote,
    },
    /// `obstacle` is what would have kept the write from going at once.
    DryRun {
        platform: PlatformId,
        kind: ActionKind,
        obstacle: Option<Failure>,
        held_for: Vec<HoldReason>,
        at: Option<Time>,
    },
}

impl WriteResult {
    /// What became of a journalled write, with any challenge that it is queued behind.
    pub(super) async fn journalled(state: &State, view: &View, report: WriteReport) -> Result<Self> {
        let in_the_way = outbox::challenges_in_the_way(state, std::slice::from_ref(&report)).await?;
        let mut result = Self::reported(report, &in_the_way, view)?;
        result.unseen_challenges = unseen(in_the_way, view).await?;
        Ok(result)
    }

    /// What became of a write of `kind`. `open` holds the entries whose challenges are open.
    pub(super) fn of(
        submitted: Submitted,
        platform: &PlatformId,
        kind: ActionKind,
        open: &[Entry],
        view: &View,
    ) -> Result<Self> {
        let platform = platform.clone();
        match submitted {
            Submitted::Journalled(report) => Self::reported(*report, open, view),
            Submitted::AlreadyVoted(vote) if vote.in_doubt => Err(Failure::new(
                FailureKind::UnknownOutcome,
                "the reply to an earlier vote on this was lost. Another vote might undo it, so none is ever sent",
            )),
            Submitted::AlreadyVoted(vote) => {
                Ok(Self::new(WriteOutcome::AlreadyVoted { platform, vote }, Vec::new()))
            }
            Submitted::DryRun { obstacle, held_for, at, warnings } => {
                Ok(Self::new(WriteOutcome::DryRun { platform, kind, obstacle, held_for, at }, warnings))
            }
        }
    }

    fn reported(report: WriteReport, open: &[Entry], view: &View) -> Result<Self> {
        if let Some(failure) = failure_of(&report, view) {
            return Err(failure);
        }
        let WriteReport { entry, repeated, warnings, .. } = report;
        let is_queued = matches!(entry.stage, Stage::Queued { .. });
        let in_the_way = open.iter().filter(|other| is_queued && other.platform == entry.platform);
        Ok(Self {
            open_challenges: OutboxEntry::all(in_the_way.cloned()),
            ..Self::new(WriteOutcome::Journalled { entry: Box::new(entry), repeated }, warnings)
        })
    }

    fn new(outcome: WriteOutcome, warnings: Vec<String>) -> Self {
        Self { outcome, warnings, open_challenges: Vec::new(), unseen_challenges: Vec::new() }
    }

    /// The write's entry, if it has a challenge of its own.
    pub(super) fn challenged(&self) -> Option<&Entry> {
        match &self.outcome {
            WriteOutcome::Journalled { entry, .. } if matches!(entry.stage, Stage::Challenged { .. }) => {
                Some(entry)
            }
            _ => None,
        }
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
            let cause = format!(
                "{}. Not sent; the text is kept as outbox entry {id} until {}",
                failure.cause,
                view.zone().stamp(entry.expires_at())
            );
            Some(Failure::new(failure.kind, cause).until(failure.retry_at))
        }
        (Stage::Challenged { challenge, answered: false }, Some(failure)) => {
            let cause = format!(
                "{}. Your answer did not arrive; give it again before {}",
                failure.cause,
                view.zone().stamp(challenge.expires_at)
            );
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

impl Serialize for WriteOutcome {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let state = match self {
            Self::Journalled { entry, repeated } => {
                let mut state = WriteState::of(entry);
                if matches!(entry.stage, Stage::Published { existed } if existed || *repeated)
                    && entry.unseen().is_none()
                    && !entry.is_follow_request()
                {
                    state.status = WriteStatus::Already;
                }
                state
            }
            Self::AlreadyVoted { platform, .. } => {
                WriteState::new(WriteStatus::Already, platform, ActionKind::Vote)
            }
            Self::DryRun { platform, kind, obstacle, held_for, at } => {
                let mut state = WriteState::new(WriteStatus::DryRun, platform, *kind);
                (state.held_for, state.at) = (held_for.clone(), *at);
                state.reason = obstacle.as_ref().map(|obstacle| obstacle.cause.as_str());
                state.retry_at = obstacle.as_ref().and_then(|obstacle| obstacle.retry_at);
                state
            }
        };
        state.serialize(serializer)
    }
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
            WriteOutcome::Journalled { entry, .. } if self.waits_for_challenge(entry) => {
                format!("Not published yet: entry {} waits for the open challenge (see `outbox`).", entry.id)
            }
            WriteOutcome::Journalled { entry, repeated } => journalled_line(entry, *repeated, view),
            WriteOutcome::AlreadyVoted { vote, .. } => {
                format!(
                    "Already {} {} ago; nothing was sent.",
                    voted(vote.direction),
                    span(vote.at, view.now())
                )
            }
            WriteOutcome::DryRun { held_for, .. } if !held_for.is_empty() => format!(
                "Dry run: it passed every check, and nothing was sent. It would be held for approval, because {}.",
                hold_text::because(held_for)
            ),
            WriteOutcome::DryRun { obstacle, .. } => {
                let wait = obstacle.as_ref().map(|obstacle| {
                    format!(" It would not go at once: {}", obstacle.describe(view.now(), view.zone()))
                });
                format!("Dry run: it passed every check, and nothing was sent.{}", wait.unwrap_or_default())
            }
        };
        let time = match &self.outcome {
            WriteOutcome::DryRun { at: Some(at), .. } => {
                format!(" It would be scheduled for {}.", view.zone().with_weekday(*at))
            }
            _ => String::new(),
        };
        outcome + &time + &warning_line(&self.warnings)
    }

    fn waits_for_challenge(&self, entry: &Entry) -> bool {
        matches!(entry.stage, Stage::Queued { .. })
            && entry.action.kind().is_speech()
            && !self.open_challenges.is_empty()
    }
}

fn journalled_line(entry: &Entry, repeated: bool, view: &View) -> String {
    if let Some(notice) = entry_text::unseen_notice(entry, view) {
        return if repeated {
            format!("Already {notice} Nothing was sent again.")
        } else {
            capitalised(&notice)
        };
    }
    match &entry.stage {
        Stage::Published { .. } if repeated => {
            format!(
                "Already {} {} ago; nothing was sent again.",
                done(entry, view),
                span(entry.changed_at, view.now())
            )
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
        _ if entry.is_partly_published() => {
            format!(
                "Partly published: the rest of outbox entry {} is {}",
                entry.id,
                entry_text::state(entry, view)
            )
        }
        _ => format!("Not published yet: outbox entry {} is {}", entry.id, entry_text::state(entry, view)),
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
    entries
        .iter()
        .map(|entry| format!("\nEntry {} is {}", entry.id, entry_text::state(entry, view)))
        .collect()
}
