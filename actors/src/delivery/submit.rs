//! The first steps of sending a write: it is checked, added to the journal and handed to its platform's
//! sender.

use moltkeeper_platforms::{Action, ActionKind, Locator, PlatformId, Time};

use super::{WriteReport, holding, listen, preflight};
use crate::handles::sender::{Task, Trigger};
use crate::journal::screen::Candidate;
use crate::journal::votes::Vote;
use crate::journal::{Entry, EntryId, FurtherReply, HoldReason, Screened, ledger};
use crate::{Failure, FailureKind, Mode, PlatformHandle, Result};

/// A write that has passed the check for credentials and each feature's `check_write`. Only such a write can
/// be added to the journal.
pub struct Checked {
    pub(super) candidate: Candidate,
    /// Warnings about its text, and notes on changes that were made to it.
    pub warnings: Vec<String>,
}

impl Checked {
    /// Checks `write` for credentials, and has every feature check it. `typed` is the same write as its
    /// author gave it, before it was adapted to the platform.
    pub async fn new(platform: &PlatformHandle, typed: &Action, write: Action) -> Result<Self> {
        require_writing(platform)?;
        let warnings = platform.vault().check_outbound(&write.fields())?;
        if let (Some(title), Some(text)) = (write.title(), write.text()) {
            // A key can be split between the two.
            platform.vault().check_outbound(&[("title and text", &format!("{title}{text}"))])?;
        }
        check_with_features(platform, typed, &write).await?;
        Ok(Self { candidate: candidate(platform, write), warnings })
    }

    /// The write.
    pub fn action(&self) -> &Action {
        &self.candidate.action
    }

    /// The same post, to go out `at` that time. With `None`, a new one goes at once, and an edited one keeps
    /// its time.
    #[must_use]
    pub fn scheduled(mut self, at: Option<Time>) -> Self {
        self.candidate.at = at;
        self
    }
}

/// Has every feature check `write`, which its author gave as `typed`.
pub async fn check_with_features(platform: &PlatformHandle, typed: &Action, write: &Action) -> Result<()> {
    for feature in platform.features().iter() {
        feature.check_write(platform, typed, write).await?;
    }
    Ok(())
}

/// What became of a write that passed its checks.
pub enum Submitted {
    /// It is in the journal, as this call's entry or an earlier call's.
    Journalled(Box<WriteReport>),
    /// We had already voted that way on this platform, or may have. Nothing was sent.
    AlreadyVoted(PlatformId, Vote),
    /// The mode is dry-run, so nothing was stored or sent.
    DryRun {
        /// Where it would have gone.
        platform: PlatformId,
        /// What sort of write it is.
        kind: ActionKind,
        /// What would have kept it from going at once.
        obstacle: Option<Failure>,
        /// Why it would have been held for approval.
        held_for: Vec<HoldReason>,
        /// The time that it would have been scheduled for.
        at: Option<Time>,
        /// Warnings about the text, and notes on changes that were made to it.
        warnings: Vec<String>,
    },
}

impl From<WriteReport> for Submitted {
    fn from(report: WriteReport) -> Self {
        Self::Journalled(Box::new(report))
    }
}

/// Fails unless this call may write to `platform`, or make a dry run of it.
pub fn require_writing(platform: &PlatformHandle) -> Result<()> {
    if !platform.call().may_send() && platform.call().mode() != Mode::DryRun {
        return Err(Failure::not_allowed("this mode or session type writes nothing"));
    }
    platform.require_credentials()
}

/// The entry of which `write` would be a retry, if there is one.
pub async fn earlier_write(platform: &PlatformHandle, write: Action) -> Option<Entry> {
    let candidate = candidate(platform, write);
    platform.state().read(move |tx| candidate.earlier_write(tx)).await.ok()?
}

/// Journals a write, with the bytes of its images in `files`, unless it is a retry or a repeat.
pub async fn screen(
    platform: &PlatformHandle,
    write: &Checked,
    files: Vec<Vec<u8>>,
    further: FurtherReply,
) -> Result<Screened> {
    if write.action().kind() == ActionKind::Vote {
        // The stored votes belong to one account, so find out which account the credentials belong to before
        // comparing this vote with them.
        platform.account().await?;
    }
    keep_images(platform, files).await?;
    screen_in(platform.call().mode(), platform, &write.candidate, further).await
}

/// Fails unless `write` would be accepted once the agent had deleted `item`. Nothing is stored or sent. Returns
/// why it would then be held for approval.
pub async fn try_replacement(
    platform: &PlatformHandle,
    write: Checked,
    item: Locator,
    further: FurtherReply,
) -> Result<Vec<HoldReason>> {
    let candidate = Candidate { after_deleting: Some(item), ..write.candidate };
    let Screened::NotJournalled(action, _) = screen_in(Mode::DryRun, platform, &candidate, further).await?
    else {
        return Err(Failure::new(FailureKind::Repeat, "it says that already"));
    };
    let entry = preflight::unjournalled(platform, action);
    let (reached, _) = preflight::rehearse(platform, &entry).await?;
    holding::would_be_held_for(platform, entry, Some(reached)).await
}

pub(super) async fn keep_images(platform: &PlatformHandle, files: Vec<Vec<u8>>) -> Result<()> {
    if !files.is_empty() && platform.call().mode() != Mode::DryRun {
        platform.shared().images.keep(files).await?;
    }
    Ok(())
}

pub(super) async fn screen_in(
    mode: Mode,
    platform: &PlatformHandle,
    candidate: &Candidate,
    further: FurtherReply,
) -> Result<Screened> {
    let session = platform.call().session();
    let screen = || {
        let candidate = candidate.clone();
        platform.state().write(move |tx| candidate.screen(tx, further, mode, session))
    };
    let screened = screen().await;
    if Screened::depends_on_time(screened.as_ref()) && platform.check_clock_if_in_doubt().await? {
        return screen().await;
    }
    screened
}

/// Sends a screened write, or takes it as far as it can go in this call. The `warnings` gathered so far are
/// included in the outcome.
pub async fn send(
    platform: &PlatformHandle,
    screened: Screened,
    mut warnings: Vec<String>,
) -> Result<Submitted> {
    let (entry, trigger) = match screened {
        Screened::Journalled(entry) => (entry, Trigger::New),
        Screened::Repeat(entry) => (entry, Trigger::Repeat),
        Screened::AlreadyVoted(vote) => return Ok(Submitted::AlreadyVoted(platform.id().clone(), vote)),
        Screened::NotJournalled(action, at) => {
            return preflight::dry_run(platform, action, at, warnings).await;
        }
    };
    platform.mark_engaged();
    let mut report = listen(platform, entry, Task::Send(trigger)).await?;
    warnings.append(&mut report.warnings);
    Ok(WriteReport { warnings, ..report }.into())
}

/// Sends screened writes to one platform, in order, and returns what became of each. Those that the call has
/// no time for stay in the outbox untried.
///
/// So do all that are left after as many outages in a row as open a circuit. The breaker counts a call only
/// once, and each write that is sent into an outage can end with an unknown outcome.
pub async fn send_each(
    platform: &PlatformHandle,
    writes: Vec<(Screened, Vec<String>)>,
) -> Vec<Result<Submitted>> {
    let (mut outcomes, mut outages) = (Vec::new(), 0);
    for (screened, warnings) in writes {
        let is_hopeless = platform.time_left() < preflight::LEAST_TIME
            || outages >= platform.policy().circuit.failure_threshold;
        // The sender withdraws the new writes of a cancelled call, so those have to reach it.
        let stays = is_hopeless && !platform.call().is_cancelled();
        let outcome = match screened {
            Screened::Journalled(entry) if stays => untried(platform, entry.id, false, warnings).await,
            Screened::Repeat(entry) if stays => untried(platform, entry.id, true, warnings).await,
            screened => send(platform, screened, warnings).await,
        };
        match &outcome {
            Ok(Submitted::Journalled(report)) if report.failure.as_ref().is_some_and(Failure::is_outage) => {
                outages += 1;
            }
            _ if !is_hopeless => outages = 0,
            _ => {}
        }
        outcomes.push(outcome);
    }
    outcomes
}

/// Reports on the entry `id` as it is by now, since the background job may have sent it.
async fn untried(
    platform: &PlatformHandle,
    id: EntryId,
    repeated: bool,
    warnings: Vec<String>,
) -> Result<Submitted> {
    let entry = platform.state().read(move |tx| ledger::get(tx, id)).await?;
    Ok(WriteReport { entry, failure: None, repeated, warnings }.into())
}

pub(super) fn candidate(platform: &PlatformHandle, action: Action) -> Candidate {
    Candidate {
        platform: platform.id().clone(),
        shape: platform.spec().shape,
        account: platform.account_key().clone(),
        rules: platform.policy().writes,
        action,
        at: None,
        punishes_repeats: platform.spec().punishes_repeats,
        joins: None,
        is_added_later: false,
        after_deleting: None,
    }
}
