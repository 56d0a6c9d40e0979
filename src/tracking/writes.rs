//! What our own published writes change in the threads and totals.

use moltkeeper_actors::journal::{Entry, Stage};
use moltkeeper_actors::{Result, Tx};
use moltkeeper_platforms::{Action, Locator, Name, PlatformId};

use super::stats;
use super::threads::{self, OurComment, Tracked, Watch};

/// Updates the threads and totals for a published post or deletion. Replies go through [`replied`] instead,
/// which is called by the code that knows whom they answered.
pub(super) fn published(tx: &mut Tx, entry: &Entry) -> Result<()> {
    match &entry.action {
        Action::Post { channel, .. } => posted(tx, entry, channel.as_ref().map(Name::new)),
        Action::Delete { target, .. } => deleted(tx, &entry.platform, target),
        _ => Ok(()),
    }
}

/// Counts `entry` among our writes, unless the platform had it already.
fn count(tx: &mut Tx, entry: &Entry, channel: Option<&Name>, person: Option<&Name>) -> Result<()> {
    if entry.stage == (Stage::Published { existed: true }) {
        return Ok(());
    }
    stats::count(tx, &entry.platform, channel, person, |earned| earned.writes += 1)
}

fn posted(tx: &mut Tx, entry: &Entry, channel: Option<Name>) -> Result<()> {
    let now = tx.now();
    count(tx, entry, channel.as_ref(), None)?;
    let Some(locator) = entry.locator.as_ref().filter(|_| entry.in_forum) else { return Ok(()) };
    threads::update(tx, &entry.platform, &locator.id, |thread| {
        (thread.posted_at, thread.active_at, thread.watch) = (Some(now), Some(now), Watch::Watched);
        thread.comment_count.get_or_insert(0);
        thread.channel = channel;
    })?;
    Ok(())
}

/// Takes in our reply to the item `to`. Returns whom it answered: the `addressee`, or else the thread's author.
pub(crate) fn replied(
    tx: &mut Tx,
    entry: &Entry,
    to: &Locator,
    addressee: Option<Name>,
) -> Result<Option<Name>> {
    let now = tx.now();
    let ours = OurComment { id: entry.locator.as_ref().map(|locator| locator.id.clone()), at: now };
    let thread = match entry.in_forum {
        true => threads::update(tx, &entry.platform, to.root(), |thread| {
            if !thread.our_comments.iter().any(|earlier| earlier.id == ours.id) {
                thread.our_comments.push(ours);
            }
            (thread.active_at, thread.watch) = (Some(now), Watch::Watched);
        })?,
        false => Tracked::default(),
    };
    let poster = thread.author.filter(|_| thread.posted_at.is_none() && to.thread.is_none());
    let person = addressee.or(poster).filter(|name| !name.is_unknown());
    count(tx, entry, thread.channel.as_ref(), person.as_ref()).map(|()| person)
}

fn deleted(tx: &mut Tx, platform: &PlatformId, target: &Locator) -> Result<()> {
    if threads::find(tx, platform, target.root())?.is_some() {
        threads::update(tx, platform, target.root(), |thread| match target.thread {
            Some(_) => thread.our_comments.retain(|comment| comment.id.as_ref() != Some(&target.id)),
            None => thread.watch = Watch::Gone,
        })?;
    }
    Ok(())
}
