//! Takes a new write from a tool, has it vetted, and hands it to the engine to be journalled and sent.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use futures::future::join_all;
use moltkeeper_actors::delivery::{self, Submitted};
use moltkeeper_actors::journal::{self, FurtherReply, Screened, Stage};
use moltkeeper_actors::records::sessions;
use moltkeeper_actors::{Durability, Failure, FailureKind, PlatformHandle, Platforms, Result, Tx};
use moltkeeper_platforms::{Action, ActionKind, Locator, PlatformId, Ref, Time, span};

use super::{previews, schedule, vetting};
use crate::checks::answered;
use crate::inbox::items;
use crate::memory::history;

/// The time that the checks on a list of writes may spend asking platforms, so that one platform that hangs
/// leaves time to send to the others.
const CHECK_TIME: Duration = Duration::from_secs(10);
/// With less of the call left than this, the rest of a list is not even checked.
const LEAST_TIME: Duration = Duration::from_secs(5);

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
    /// When a post is to go out, if not at once.
    pub(crate) at: Option<Time>,
}

impl From<Action> for Write {
    fn from(action: Action) -> Self {
        Self { action, again: false, thread: false, files: Vec::new(), at: None }
    }
}

/// Has `write` checked, journalled and sent, as far as this call can.
pub(super) async fn submit(platform: &PlatformHandle, write: Write) -> Result<Submitted> {
    let action = write.action.clone();
    let (screened, warnings) =
        screen(platform, write).await.inspect_err(|refusal| note_refusal(platform, &action, refusal))?;
    follow_up(platform, delivery::send(platform, screened, warnings).await?).await
}

/// As [`submit`], for each of `writes`. The outcomes are in the same order, and a failure in place of a write
/// is its outcome.
pub(super) async fn submit_all(
    platforms: &Platforms,
    writes: Vec<Result<(PlatformId, Write)>>,
) -> Vec<Result<Submitted>> {
    let (mut outcomes, mut left) = (BTreeMap::new(), Vec::new());
    for (place, write) in writes.into_iter().enumerate() {
        match write.and_then(|(id, write)| Ok((platforms.get(id.as_str())?, write))) {
            Ok((platform, write)) => left.push(Listed { place, platform, write }),
            Err(failure) => drop(outcomes.insert(place, Err(failure))),
        }
    }
    while !left.is_empty() {
        left = submit_round(left, &mut outcomes).await;
    }
    outcomes.into_values().collect()
}

/// A write with its place in a list.
struct Listed {
    place: usize,
    platform: PlatformHandle,
    write: Write,
}

/// Journals all of `writes` before it sends any, so that what the call has no time for waits in the outbox.
/// Each platform then sends its own in order, at the same time as the others.
///
/// Returns the writes that have to be checked again: those that may be a repeat or a second reply only
/// because of an earlier one in this round, which can still be refused on its way out.
async fn submit_round(writes: Vec<Listed>, outcomes: &mut BTreeMap<usize, Result<Submitted>>) -> Vec<Listed> {
    let (started, mut lists, mut undecided) = (Instant::now(), BTreeMap::new(), Vec::new());
    for Listed { place, platform, write } in writes {
        let screened = if platform.time_left() < LEAST_TIME {
            Err(Failure::new(FailureKind::Limit, "the call had no time to check this one; send it again"))
        } else {
            screen(&platform.within(CHECK_TIME.saturating_sub(started.elapsed())), write.clone()).await
        };
        match screened {
            Ok(screened) => {
                let (_, list) = lists.entry(platform.id().clone()).or_insert((platform, Vec::new()));
                list.push((place, screened));
            }
            Err(Failure { kind: FailureKind::Repeat | FailureKind::Conduct, .. }) if !lists.is_empty() => {
                undecided.push(Listed { place, platform, write });
            }
            Err(refusal) => {
                note_refusal(&platform, &write.action, &refusal);
                outcomes.insert(place, Err(refusal));
            }
        }
    }
    let sending = lists.into_values().map(|(platform, list)| async move {
        let (places, list): (Vec<_>, Vec<_>) = list.into_iter().unzip();
        let mut outcomes = Vec::new();
        for (place, sent) in places.into_iter().zip(delivery::send_each(&platform, list).await) {
            outcomes.push((place, async { follow_up(&platform, sent?).await }.await));
        }
        outcomes
    });
    outcomes.extend(join_all(sending).await.into_iter().flatten());
    undecided
}

/// Keeps a record of a write that was refused before it was journalled.
fn note_refusal(platform: &PlatformHandle, write: &Action, refusal: &Failure) {
    let (kind, target) = (write.kind(), write.target());
    tracing::info!(platform = %platform.id(), action = %kind.label(), reason = %refusal.kind.label(), "write refused");
    count_refusal(platform, refusal);
    if let (ActionKind::Reply, Some(item), Some(session)) = (kind, target, platform.call().session()) {
        let on = platform.id().clone();
        platform
            .state()
            .note(Durability::Soon, move |tx| items::note_failed_reply(tx, &on, &item.id, session));
    }
}

/// Does what is left once a write has gone as far as it can: a held one gets its preview, a late refusal is
/// counted, and the deletion of a chain's part gets a warning.
async fn follow_up(platform: &PlatformHandle, mut submitted: Submitted) -> Result<Submitted> {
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
    let Write { action, again, thread, files, at } = write;
    let typed = vetting::admit(platform, action)?;
    let checked = vetting::check(platform, &typed, Some(thread)).await;
    // The checks changed or refused the write. An earlier call may still have sent it exactly as typed, under
    // other settings or another release, and then this call is a repeat of that one.
    if !checked.as_ref().is_ok_and(|checked| *checked.action() == typed)
        && let Some(entry) = delivery::earlier_write(platform, typed).await
    {
        let screened = Screened::Repeat(entry);
        let warnings = schedule::warnings(platform, &screened, at);
        return Ok((screened, warnings));
    }
    let mut checked = checked?.scheduled(at);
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
    checked.warnings.extend(schedule::warnings(platform, &screened, at));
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
