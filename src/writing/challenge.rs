//! Answering a challenge, for `engage_verify` and `moltbook_verify`.
//!
//! A platform sets one challenge at a time, and other posts and replies queue behind it. A right answer
//! therefore sends the next of them and returns its challenge, so that each costs the agent one call.
//!
//! After any other answer nothing more is sent. That call fails, and an agent that stops at a failure would
//! let the next challenge expire, which also counts towards a suspension.

use moltkeeper_actors::delivery::{self, Pass, WriteReport};
use moltkeeper_actors::journal::{self, Entry, Stage};
use moltkeeper_actors::{Answer, Ctx, Failure, FailureKind, PlatformHandle, Result, State};
use moltkeeper_platforms::{PlatformId, Time};
use serde::Serialize;

use super::entry::OutboxEntry;
use super::entry_text;
use super::outcome::{self, WriteResult, open_challenge_lines};
use crate::render::{TextPage, View};
use crate::shown::challenges;

#[derive(Serialize)]
struct Answered {
    /// The write whose challenge was answered. Its `open_challenges` has the next challenge, if there is one.
    #[serde(flatten)]
    write: WriteResult,
    /// The entries that were tried after it, as they are now.
    next: Vec<OutboxEntry>,
    /// How many posts and replies are still queued on the platform.
    queued: usize,
    /// The first of those that can go, unless that is not known.
    #[serde(skip)]
    first_queued: Option<Entry>,
}

/// A platform's posts and replies that wait for the agent.
#[derive(Default)]
struct Waiting {
    challenged: Vec<Entry>,
    queued: Vec<Entry>,
}

impl Waiting {
    async fn on(state: &State, platform: &PlatformId) -> Result<Self> {
        let mut waiting = Self::default();
        for entry in delivery::waiting(state).await? {
            match entry.stage {
                _ if entry.platform != *platform || !entry.action.kind().is_speech() => {}
                Stage::Challenged { .. } => waiting.challenged.push(entry),
                Stage::Queued { .. } => waiting.queued.push(entry),
                _ => {}
            }
        }
        Ok(waiting)
    }
}

/// Passes on the agent's `answer` to the challenge `code`. Without a `platform`, the code says which it is.
pub(super) async fn answer(
    ctx: &Ctx,
    view: &View,
    platform: Option<PlatformHandle>,
    code: &str,
    answer: &str,
) -> Result<Answer> {
    let number = answer.trim().parse::<f64>().ok().filter(|number| number.is_finite());
    let number = number.ok_or_else(|| {
        Failure::bad_argument("answer", "must be a number, such as 16 or -2.5. Nothing was sent")
    })?;
    let ended = ended_before(ctx, code).await?;
    let platform = match (&ended, platform) {
        (Some(entry), _) => ctx.platforms.get(entry.platform.as_str())?,
        (None, Some(platform)) => platform,
        (None, None) => delivery::challenger(&ctx.platforms, code).await?,
    };
    let verdict = async {
        let report = match ended {
            Some(entry) => WriteReport { entry, failure: None, repeated: true, warnings: Vec::new() },
            None => delivery::verify(&platform, code, number).await?,
        };
        WriteResult::of_single_write(&ctx.state, view, report.into()).await
    };
    match verdict.await {
        Ok(write) => send_next(&platform, write).await.answer(view),
        Err(failure) => Err(with_what_waits(&platform, view, failure).await),
    }
}

/// The entry of the challenge `code`, if that is over and other writes wait on its platform.
///
/// The caller has then probably lost the result of its first answer, and with it the next challenge. Told only
/// that another code is open, it would give this answer to that challenge, and fail it.
async fn ended_before(ctx: &Ctx, code: &str) -> Result<Option<Entry>> {
    let code = code.trim().to_owned();
    let found = ctx.state.read(move |tx| {
        let Some(id) = challenges::entry_of(tx, &code)? else { return Ok(None) };
        journal::find(tx, id)
    });
    let Some(entry) = found.await?.filter(|entry| !entry.stage.is_open() && ctx.call.may_send()) else {
        return Ok(None);
    };
    let Waiting { challenged, queued } = Waiting::on(&ctx.state, &entry.platform).await?;
    Ok((!challenged.is_empty() || !queued.is_empty()).then_some(entry))
}

/// Sends what is queued on `platform`, up to the next challenge. The verdict on `write` stands whatever goes
/// wrong here, so a failure becomes a warning.
async fn send_next(platform: &PlatformHandle, write: WriteResult) -> Answered {
    let mut answered = Answered { write, next: Vec::new(), queued: 0, first_queued: None };
    let sent = async {
        // A challenge that is open already was brought by another call, and nothing can pass it.
        if Waiting::on(platform.state(), platform.id()).await?.challenged.is_empty() {
            let reports = delivery::drain(platform, Pass::AfterChallenge).await?;
            answered.next = OutboxEntry::all(reports.into_iter().map(|report| report.entry));
        }
        Waiting::on(platform.state(), platform.id()).await
    };
    match sent.await {
        Ok(Waiting { challenged, queued }) => {
            answered.write.open_challenges = OutboxEntry::all(challenged);
            answered.queued = queued.len();
            // The stored reason of any other entry is the challenge that has just been answered.
            let has_current_reason = |entry: &Entry| {
                answered.next.iter().any(|tried| tried.id == entry.id)
                    || not_before(entry) > Some(platform.now())
            };
            answered.first_queued = queued.into_iter().filter(has_current_reason).min_by_key(not_before);
        }
        Err(failure) => answered.write.warnings.push(format!("see `outbox` for the next write ({failure})")),
    }
    answered
}

fn not_before(entry: &Entry) -> Option<Time> {
    if let Stage::Queued { not_before, .. } = entry.stage { not_before } else { None }
}

/// Adds to the `failure` of an answer what the agent has to do next: answer a challenge that it has not seen,
/// or send what is queued.
async fn with_what_waits(platform: &PlatformHandle, view: &View, mut failure: Failure) -> Failure {
    if !matches!(failure.kind, FailureKind::ChallengeFailed | FailureKind::NotFound) {
        return failure;
    }
    let Waiting { challenged, queued } =
        Waiting::on(platform.state(), platform.id()).await.unwrap_or_default();
    let advice = if challenged.is_empty() && !queued.is_empty() {
        format!("\n{}", queued_line(queued.len(), None, view))
    } else {
        open_challenge_lines(&outcome::unseen(challenged, view).await.unwrap_or_default(), view)
    };
    if !advice.is_empty() {
        failure.cause = format!("{}.{advice}\n", failure.cause.trim_end_matches('.'));
    }
    failure
}

fn queued_line(count: usize, first: Option<&Entry>, view: &View) -> String {
    let Some(entry) = first else {
        return format!("Still queued: {count}. `outbox action=send` sends the next.");
    };
    format!("Still queued: {count}. Entry {} is {}", entry.id, entry_text::state(entry, view))
}

impl Answered {
    fn answer(&self, view: &View) -> Result<Answer> {
        let challenge = open_challenge_lines(&self.write.open_challenges, view);
        let mut page = TextPage::new();
        page.leave_room_for(&challenge);
        page.line(self.write.own_text(view));
        let left = self.next.iter().filter(|entry| !entry.stage.is_queued() && !entry.stage.is_challenged());
        page.items(left.map(|entry| format!("Entry {}", entry_text::line(entry, 0, view))));
        if challenge.is_empty() && self.queued > 0 {
            page.line(queued_line(self.queued, self.first_queued.as_ref(), view));
        }
        view.answer(page.finish() + challenge.trim_start(), self)
    }
}
