//! Takes a new write from a tool, has it vetted, and hands it to the engine to be journalled and sent.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use moltkeeper_actors::delivery::{self, Checked, Submitted};
use moltkeeper_actors::journal::{self, Entry, FurtherReply, Screened, Stage};
use moltkeeper_actors::records::sessions;
use moltkeeper_actors::tasks::join_all;
use moltkeeper_actors::{Durability, Failure, FailureKind, PlatformHandle, Platforms, Result, Tx};
use moltkeeper_platforms::{Action, ActionKind, Locator, PlatformId, Ref, Time, span};

use super::copies::Copies;
use super::{previews, schedule, vetting};
use crate::checks::answered;
use crate::inbox::items;
use crate::memory::history::{self, PastText};

/// The time that the checks on a list of writes may spend asking platforms, so that one platform that hangs
/// leaves time to send to the others.
pub(super) const CHECK_TIME: Duration = Duration::from_secs(10);
/// With less of the call left than this, the rest of a list is not even checked.
const LEAST_TIME: Duration = Duration::from_secs(5);

/// A write as its author hands it in.
#[derive(Clone)]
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
            Err(Failure::limit("the call had no time to check this one; send it again"))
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
pub(super) fn note_refusal(platform: &PlatformHandle, write: &Action, refusal: &Failure) {
    let (kind, target) = (write.kind(), write.target());
    tracing::info!(platform = %platform.id(), action = %kind.label(), reason = %refusal.kind.label(), "write refused");
    count_refusal(platform, refusal);
    if let (ActionKind::Reply, Some(item), Some(session)) = (kind, target, platform.call().session()) {
        let on = platform.id().clone();
        let note = move |tx: &mut Tx| items::note_failed_reply(tx, &on, &item.id, session);
        platform.state().note(Durability::Soon, note);
    }
}

/// Does what is left once a write has gone as far as it can: a held one gets its preview, a late refusal is
/// counted, and a deletion or an edit gets warnings about what stays as it was.
pub(super) async fn follow_up(platform: &PlatformHandle, mut submitted: Submitted) -> Result<Submitted> {
    if let Submitted::Journalled(report) = &mut submitted {
        match (&report.entry.stage, &report.failure) {
            (Stage::Held, _) => previews::store(platform, &report.entry).await?,
            (Stage::NotSent { .. }, Some(refusal)) => count_refusal(platform, refusal),
            _ => {}
        }
        if let Action::Delete { target, .. } = &report.entry.action {
            report.warnings.extend(other_parts_warning(platform, target).await);
        }
        if let Action::Delete { target, .. } | Action::Edit { target, .. } = &report.entry.action {
            report.warnings.extend(copy_warnings(platform, target).await);
        }
    }
    Ok(submitted)
}

/// A write in the form in which it will leave, or the entry that an earlier call made of it.
pub(super) enum Vetted {
    New(Box<Checked>),
    Retry(Box<Entry>),
}

pub(super) async fn vet(platform: &PlatformHandle, write: &Write) -> Result<Vetted> {
    let typed = vetting::admit(platform, write.action.clone())?;
    let checked = vetting::check(platform, &typed, Some(write.thread)).await;
    // The checks changed or refused the write. An earlier call may still have sent it exactly as typed, under
    // other settings or another release, and then this call is a repeat of that one.
    if !checked.as_ref().is_ok_and(|checked| *checked.action() == typed)
        && let Some(entry) = delivery::earlier_write(platform, typed).await
    {
        return Ok(Vetted::Retry(Box::new(entry)));
    }
    Ok(Vetted::New(Box::new(checked?.scheduled(write.at))))
}

async fn screen(platform: &PlatformHandle, write: Write) -> Result<(Screened, Vec<String>)> {
    let (screened, mut warnings) = match vet(platform, &write).await? {
        Vetted::Retry(entry) => (Screened::Repeat(*entry), Vec::new()),
        Vetted::New(checked) => {
            let further = further_reply(platform, checked.action(), write.again).await?;
            (delivery::screen(platform, &checked, write.files, further).await?, checked.warnings)
        }
    };
    warnings.extend(warnings_once_screened(platform, &screened, write.at).await?);
    Ok((screened, warnings))
}

/// What becomes of `action` if it answers an item that we have answered already.
pub(super) async fn further_reply(
    platform: &PlatformHandle,
    action: &Action,
    again: bool,
) -> Result<FurtherReply> {
    if again {
        return Ok(FurtherReply::Meant);
    }
    let Action::Reply { to, .. } = action else { return Ok(FurtherReply::Refused) };
    let (on, to) = (platform.clone(), to.clone());
    let is_conversation = platform.state().read(move |tx| answered::is_conversation(tx, &on, &to)).await?;
    Ok(if is_conversation { FurtherReply::Usual } else { FurtherReply::Refused })
}

/// The warnings that depend on whether a write for the time `at` has turned out to be new.
pub(super) async fn warnings_once_screened(
    platform: &PlatformHandle,
    screened: &Screened,
    at: Option<Time>,
) -> Result<Vec<String>> {
    let old_repeat = match screened {
        Screened::Journalled(Entry { action, .. }) | Screened::NotJournalled(action, _)
            if action.kind().is_speech() =>
        {
            let action = action.clone();
            platform.read_store(move |tx, on| old_repeat_warning(tx, on, &action)).await?
        }
        _ => None,
    };
    Ok(old_repeat.into_iter().chain(schedule::warnings(platform, screened, at)).collect())
}

fn count_refusal(platform: &PlatformHandle, refusal: &Failure) {
    let (session, kind) = (platform.call().session(), refusal.kind.label());
    platform.state().note(Durability::Soon, move |tx| {
        sessions::update(tx, session, |session| *session.refused.entry(kind.into()).or_default() += 1)
    });
}

/// A warning if we have published this exact text before. It covers repeats that are too old to be refused, and
/// leaves out what is none: a post's copy on another platform, and a text that we have deleted.
fn old_repeat_warning(tx: &Tx, platform: &PlatformId, action: &Action) -> Result<Option<String>> {
    let earlier = journal::body_of(action).map(|body| history::ours_saying(tx, body)).transpose()?.flatten();
    let is_copy = |earlier: &PastText| {
        action.kind() == ActionKind::Post && earlier.parent.is_none() && earlier.platform != *platform
    };
    Ok(earlier.filter(|earlier| !earlier.deleted && !is_copy(earlier)).map(|earlier| {
        let place = earlier.locator.map(|locator| Ref::new(&earlier.platform, &locator).to_string());
        let (place, age) = (place.unwrap_or(earlier.platform.to_string()), span(earlier.at, tx.now()));
        format!("you said this word for word {age} ago, in {place}")
    }))
}

/// What to tell the agent if the item that it has deleted is one part of a chain.
async fn other_parts_warning(platform: &PlatformHandle, deleted: &Locator) -> Option<String> {
    let item = deleted.clone();
    let parts = platform.read_store(move |tx, on| journal::whole_chain(tx, on, &item)).await.ok()?;
    let others = parts.iter().filter(|part| !part.deleted && part.locator != *deleted);
    let others: Vec<_> = others.map(|part| Ref::new(platform.id(), &part.locator).to_string()).collect();
    (!others.is_empty())
        .then(|| format!("that is part of a thread, of which these stay up: {}", others.join(", ")))
}

/// What to tell the agent if the post that it has deleted or edited is on other platforms too, or is about to be.
async fn copy_warnings(platform: &PlatformHandle, item: &Locator) -> Vec<String> {
    let copies = Copies::of(platform.platforms(), &Ref::new(platform.id(), item)).await.unwrap_or_default();
    let others: Vec<_> = copies.standing.iter().map(|copy| copy.r#ref.to_string()).collect();
    let standing = (!others.is_empty()).then(|| format!("the same post stays up as {}", others.join(", ")));
    let waiting =
        copies.unsent.iter().map(|id| format!("its copy in outbox entry {id} still waits; edit or drop it"));
    standing.into_iter().chain(waiting).collect()
}
