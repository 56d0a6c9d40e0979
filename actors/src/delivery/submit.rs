//! The start of the road: a write is checked, journalled and handed to its platform's sender.

use moltkeeper_platforms::{self as platforms, Action, ActionKind, ErrorKind, strip_invisible};

use super::{WriteReport, listen, preflight, preview};
use crate::handles::sender::{Task, Trigger};
use crate::journal::Stage;
use crate::journal::screen::{Candidate, Screened};
use crate::records::sessions;
use crate::records::threads::Vote;
use crate::{Durability, Failure, FailureKind, Mode, PlatformHandle, Result};

/// The longest channel, account name or link, which no platform limits for us.
const MAX_FIELD_CHARS: usize = 2_048;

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

/// Takes a write down the road. `again` says that a further reply to the same item is meant.
pub async fn submit(platform: &PlatformHandle, action: Action, again: bool) -> Result<Submitted> {
    let kind = action.kind().label();
    let (screened, mut warnings) = screen(platform, action, again).await.inspect_err(|refusal| {
        tracing::info!(platform = %platform.id(), action = %kind, reason = %refusal.kind.label(), "write refused");
        count_refusal(platform, refusal);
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
    Ok(Submitted::Journalled(Box::new(WriteReport { warnings, ..report })))
}

fn count_refusal(platform: &PlatformHandle, refusal: &Failure) {
    let (session, kind) = (platform.call().session(), refusal.kind.label());
    platform.state().note(Durability::Soon, move |tx| {
        sessions::update(tx, session, |session| *session.refused.entry(kind.into()).or_default() += 1)
    });
}

async fn screen(platform: &PlatformHandle, action: Action, again: bool) -> Result<(Screened, Vec<String>)> {
    let typed = admit(platform, action)?;
    let vetted = check(platform, typed.clone()).await;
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

/// The checks that need no store. Returns the write as it will leave, and what to tell its author.
pub(super) async fn vet(platform: &PlatformHandle, action: Action) -> Result<(Candidate, Vec<String>)> {
    check(platform, admit(platform, action)?).await
}

/// Mode, credentials and emptiness.
fn admit(platform: &PlatformHandle, action: Action) -> Result<Action> {
    if !platform.call().may_send() && platform.call().mode() != Mode::DryRun {
        return Err(Failure::new(FailureKind::NotAllowed, "this mode or session type writes nothing"));
    }
    require_credentials(platform)?;
    tidied(action)
}

/// Markdown, length, secrets, and whether it is a message at all.
async fn check(platform: &PlatformHandle, typed: Action) -> Result<(Candidate, Vec<String>)> {
    let rules = &platform.policy().conduct.messages;
    let plain = rules.without_markdown(&typed, platform.spec().markup);
    let action = plain.as_ref().unwrap_or(&typed);
    platform.vet(action).await?;
    let mut warnings = platform.vault().check_outbound(&action.fields())?;
    if let (Some(title), Some(text)) = (action.title(), action.text()) {
        // A key can be split between the two.
        platform.vault().check_outbound(&[("title and text", &format!("{title}{text}"))])?;
    }
    rules.check(&typed)?;
    if plain.is_some() {
        warnings.push(format!("{} shows no Markdown, so yours became plain text and links", platform.id()));
    }
    Ok((candidate(platform, plain.unwrap_or(typed)), warnings))
}

pub(super) fn candidate(platform: &PlatformHandle, action: Action) -> Candidate {
    Candidate {
        platform: platform.id().clone(),
        shape: platform.spec().shape,
        account: platform.account_key().clone(),
        conduct: platform.policy().conduct.clone(),
        action,
    }
}

pub(super) fn require_credentials(platform: &PlatformHandle) -> Result<()> {
    match &platform.spec().missing_setting {
        Some(setting) => Err(Failure::of(platform.id(), &platforms::Error::missing_credentials(setting))),
        None => Ok(()),
    }
}

/// The write without outer white space and blank optional fields. Refuses one that says nothing.
fn tidied(action: Action) -> Result<Action> {
    let blank = |text: &str| strip_invisible(text).trim().is_empty();
    let trim = |text: String| if blank(&text) { String::new() } else { text.trim().to_owned() };
    let optional = |text: Option<String>| text.map(trim).filter(|text| !text.is_empty());
    let empty = |field: &str| {
        Failure::new(
            FailureKind::Platform(ErrorKind::Rejected),
            format!("the {field} is empty, so nothing was sent"),
        )
    };
    let required = |text: String, field: &str| optional(Some(text)).ok_or_else(|| empty(field));
    let action = match action {
        Action::Post { text, title, channel, url, .. } => {
            let (title, url) = (optional(title), optional(url));
            // A title alone is a post, but a body of white space is a script gone wrong.
            let text = if title.is_some() && (text.is_empty() || url.is_some()) {
                trim(text)
            } else {
                required(text, "text")?
            };
            Action::post(text, title, optional(channel), url)
        }
        Action::Reply { to, text, .. } => Action::reply(to, required(text, "text")?),
        Action::Describe { text, .. } => Action::describe(required(text, "description")?),
        Action::Follow { name, follow, .. } => {
            Action::follow(required(name.trim().trim_start_matches('@').into(), "name")?, follow)
        }
        other => other,
    };
    let unbounded = |field: &&str| matches!(*field, "channel" | "url" | "name");
    match action
        .fields()
        .iter()
        .find(|(field, text)| unbounded(field) && text.chars().count() > MAX_FIELD_CHARS)
    {
        Some((field, _)) => {
            Err(Failure::bad_argument(field, format!("is longer than {MAX_FIELD_CHARS} characters")))
        }
        None => Ok(action),
    }
}
