//! Takes a new write from a tool, has it vetted, and hands it to the engine to be journalled and sent.

use moltkeeper_actors::delivery::{self, Submitted};
use moltkeeper_actors::journal::{self, FurtherReply, Screened, Stage};
use moltkeeper_actors::records::sessions;
use moltkeeper_actors::{Durability, Failure, PlatformHandle, Result, Tx};
use moltkeeper_platforms::{Action, ActionKind, Locator, Ref, span};

use super::{previews, vetting};
use crate::checks::answered;
use crate::inbox::items;
use crate::memory::history;

/// A write as its author hands it in.
#[derive(Debug, Clone)]
pub(crate) struct Write {
    pub(crate) action: Action,
    /// Whether a further reply to the same item is meant.
    pub(crate) again: bool,
    /// Whether a text that is too long becomes a chain.
    pub(crate) thread: bool,
    /// The bytes of its images.
    pub(crate) files: Vec<Vec<u8>>,
}

impl From<Action> for Write {
    fn from(action: Action) -> Self {
        Self { action, again: false, thread: false, files: Vec::new() }
    }
}

/// Has `write` checked, journalled and sent, as far as this call can.
pub(super) async fn submit(platform: &PlatformHandle, write: Write) -> Result<Submitted> {
    let (kind, target) = (write.action.kind(), write.action.target());
    let (screened, warnings) = screen(platform, write).await.inspect_err(|refusal| {
        tracing::info!(platform = %platform.id(), action = %kind.label(), reason = %refusal.kind.label(), "write refused");
        count_refusal(platform, refusal);
        if let (ActionKind::Reply, Some(item), Some(session)) = (kind, target, platform.call().session()) {
            let on = platform.id().clone();
            platform.state().note(Durability::Soon, move |tx| items::note_failed_reply(tx, &on, &item.id, session));
        }
    })?;
    let mut submitted = delivery::send(platform, screened, warnings).await?;
    if let Submitted::Journalled(report) = &mut submitted {
        match (&report.entry.stage, &report.failure) {
            (Stage::Held, _) => previews::store(platform, &report.entry).await?,
            (Stage::NotSent { .. }, Some(refusal)) => count_refusal(platform, refusal),
            _ => {}
        }
        if let Action::Delete { target, .. } = &report.entry.action {
            let others = other_parts_warning(platform, target).await;
            report.warnings.extend(others);
        }
    }
    Ok(submitted)
}

async fn screen(platform: &PlatformHandle, write: Write) -> Result<(Screened, Vec<String>)> {
    let Write { action, again, thread, files } = write;
    let typed = vetting::admit(platform, action)?;
    let checked = vetting::check(platform, &typed, thread).await;
    // The checks changed or refused the write. An earlier call may still have sent it exactly as typed, under
    // other settings or another release, and then this call is a repeat of that one.
    if !checked.as_ref().is_ok_and(|checked| *checked.action() == typed)
        && let Some(entry) = delivery::earlier_write(platform, typed).await
    {
        return Ok((Screened::Repeat(entry), Vec::new()));
    }
    let mut checked = checked?;
    let (on, action) = (platform.clone(), checked.action().clone());
    let known = platform.state().read(move |tx| {
        let further = match &action {
            _ if again => FurtherReply::Meant,
            Action::Reply { to, .. } if answered::is_conversation(tx, &on, to)? => FurtherReply::Usual,
            _ => FurtherReply::Refused,
        };
        Ok((further, old_repeat_warning(tx, &action)?))
    });
    let (further, old_repeat) = known.await?;
    let screened = delivery::screen(platform, &checked, files, further).await?;
    checked.warnings.extend(old_repeat.filter(|_| !matches!(screened, Screened::Repeat(_))));
    Ok((screened, checked.warnings))
}

fn count_refusal(platform: &PlatformHandle, refusal: &Failure) {
    let (session, kind) = (platform.call().session(), refusal.kind.label());
    platform.state().note(Durability::Soon, move |tx| {
        sessions::update(tx, session, |session| *session.refused.entry(kind.into()).or_default() += 1)
    });
}

/// A warning if we have published this exact text before. It covers repeats that are too old to be refused.
fn old_repeat_warning(tx: &Tx, action: &Action) -> Result<Option<String>> {
    let body = journal::body_of(action).filter(|_| action.kind().is_speech());
    let earlier = body.map(|body| history::ours_saying(tx, body)).transpose()?;
    Ok(earlier.flatten().map(|earlier| {
        let place = earlier.locator.map(|locator| Ref::new(&earlier.platform, &locator).to_string());
        let (place, age) = (place.unwrap_or(earlier.platform.to_string()), span(earlier.at, tx.now()));
        format!("you said this word for word {age} ago, in {place}")
    }))
}

/// What to tell the agent if the item that it has deleted is one part of a chain.
async fn other_parts_warning(platform: &PlatformHandle, deleted: &Locator) -> Option<String> {
    let (on, item) = (platform.id().clone(), deleted.clone());
    let parts = platform.state().read(move |tx| journal::whole_chain(tx, &on, &item)).await.ok()?;
    let others = parts.iter().filter(|part| !part.deleted && part.locator != *deleted);
    let others: Vec<_> = others.map(|part| Ref::new(platform.id(), &part.locator).to_string()).collect();
    (!others.is_empty())
        .then(|| format!("that is part of a thread, of which these stay up: {}", others.join(", ")))
}
