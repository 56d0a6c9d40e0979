//! The start of the road: a write is checked, journalled and handed to its platform's sender.

use moltkeeper_platforms::{Action, ActionKind, Ref};

use super::vetting::{self, candidate};
use super::{WriteReport, listen, preflight, preview};
use crate::handles::sender::{Task, Trigger};
use crate::journal::Stage;
use crate::journal::screen::{Candidate, Screened};
use crate::records::threads::Vote;
use crate::records::{inbox, sessions};
use crate::{Durability, Failure, Mode, PlatformHandle, Result};

/// A write as its author hands it in.
#[derive(Debug, Clone)]
pub struct Write {
    /// What is written.
    pub action: Action,
    /// Whether a further reply to the same item is meant.
    pub again: bool,
    /// Whether a text that is too long becomes a chain.
    pub thread: bool,
    /// The bytes of its images.
    pub files: Vec<Vec<u8>>,
}

impl From<Action> for Write {
    fn from(action: Action) -> Self {
        Self { action, again: false, thread: false, files: Vec::new() }
    }
}

/// What became of a write that passed its checks.
#[derive(Debug, Clone)]
pub enum Submitted {
    /// It is in the journal, as this call's entry or an earlier call's.
    Journalled(Box<WriteReport>),
    /// We had already voted that way, or may have. Nothing was sent.
    AlreadyVoted(Vote),
    /// The mode is dry-run, so nothing was stored or sent.
    DryRun {
        /// What would have kept it from going at once.
        obstacle: Option<Failure>,
        /// Suspicions about the text, and changes to it.
        warnings: Vec<String>,
    },
}

/// Takes a write down the road.
pub async fn submit(platform: &PlatformHandle, write: Write) -> Result<Submitted> {
    let kind = write.action.kind().label();
    let answers = match &write.action {
        Action::Reply { to, .. } => Some(to.id.clone()),
        _ => None,
    };
    let (screened, mut warnings) = screen(platform, write).await.inspect_err(|refusal| {
        tracing::info!(platform = %platform.id(), action = %kind, reason = %refusal.kind.label(), "write refused");
        count_refusal(platform, refusal);
        if let Some((item, session)) = answers.zip(platform.call().session()) {
            let on = platform.id().clone();
            platform.state().note(Durability::Soon, move |tx| inbox::note_failed_reply(tx, &on, &item, session));
        }
    })?;
    let (entry, trigger) = match screened {
        Screened::Journalled(entry) => (entry, Trigger::New),
        Screened::Repeat(entry) => (entry, Trigger::Repeat),
        Screened::AlreadyVoted(vote) => return Ok(Submitted::AlreadyVoted(vote)),
        Screened::NotJournalled(action) => {
            let obstacle = preflight::dry_run(platform, action, &mut warnings).await?;
            return Ok(Submitted::DryRun { obstacle, warnings });
        }
    };
    platform.mark_engaged();
    let mut report = listen(platform, entry, Task::Send(trigger)).await?;
    match (&report.entry.stage, &report.failure) {
        (Stage::Held, _) => preview::store(platform, &report.entry).await?,
        (Stage::NotSent { .. }, Some(refusal)) => count_refusal(platform, refusal),
        _ => {}
    }
    warnings.append(&mut report.warnings);
    if let Action::Delete { target, .. } = &report.entry.action {
        let (on, item) = (platform.id().clone(), target.clone());
        let parts = platform.state().read(move |tx| crate::journal::whole_chain(tx, &on, &item)).await;
        let others = parts.into_iter().flatten().filter(|part| !part.deleted && part.locator != *target);
        let others: Vec<_> = others.map(|part| Ref::new(platform.id(), &part.locator).to_string()).collect();
        if !others.is_empty() {
            warnings.push(format!("that is part of a thread, of which these stay up: {}", others.join(", ")));
        }
    }
    Ok(Submitted::Journalled(Box::new(WriteReport { warnings, ..report })))
}

fn count_refusal(platform: &PlatformHandle, refusal: &Failure) {
    let (session, kind) = (platform.call().session(), refusal.kind.label());
    platform.state().note(Durability::Soon, move |tx| {
        sessions::update(tx, session, |session| *session.refused.entry(kind.into()).or_default() += 1)
    });
}

async fn screen(platform: &PlatformHandle, write: Write) -> Result<(Screened, Vec<String>)> {
    let Write { action, again, thread, files } = write;
    let typed = vetting::admit(platform, action)?;
    let vetted = vetting::check(platform, typed.clone(), thread).await;
    // An earlier release, or other settings, may have let through as typed what is now changed or refused.
    if !vetted.as_ref().is_ok_and(|(candidate, _)| candidate.action == typed) {
        let as_typed = candidate(platform, typed);
        if let Ok(Some(entry)) = platform.state().read(move |tx| as_typed.earlier_write(tx)).await {
            return Ok((Screened::Repeat(entry), Vec::new()));
        }
    }
    let (candidate, mut warnings) = vetted?;
    if candidate.action.kind() == ActionKind::Vote {
        // The stored votes are one account's, so it must be known whose the credentials are.
        platform.account().await?;
    }
    let (mode, session) = (platform.call().mode(), platform.call().session());
    if !files.is_empty() && mode != Mode::DryRun {
        platform.shared().images.keep(files).await?;
    }
    let screen = |candidate: Candidate| {
        platform.state().write(move |tx| {
            Ok((candidate.old_repeat_warning(tx)?, candidate.screen(tx, again, mode, session)?))
        })
    };
    let mut screened = screen(candidate.clone()).await;
    if Screened::depends_on_time(screened.as_ref().map(|(_, screened)| screened))
        && platform.check_clock_if_in_doubt().await?
    {
        screened = screen(candidate).await;
    }
    let (old_repeat, screened) = screened?;
    warnings.extend(old_repeat.filter(|_| !matches!(screened, Screened::Repeat(_))));
    Ok((screened, warnings))
}
