//! The changes that the engine announces to the features, inside the batch that makes each change.

use moltkeeper_platforms::{ItemId, PlatformId};

use super::Entry;
use super::votes::Vote;
use crate::{Result, Timeline, Tx};

/// Something that has happened. A feature's records of it go into the same batch, so both are stored or
/// neither is.
#[derive(Clone, Copy)]
pub enum Change<'a> {
    /// An entry has come to a new stage.
    Entered(&'a Entry),
    /// A write is published. Each part of a chain comes as a write of its own.
    Published(&'a Entry),
    /// A write has ended with nothing of it public, though nobody dropped or rejected it.
    Failed(&'a Entry),
    /// The platform does not have the item that a write was aimed at.
    TargetGone(&'a Entry),
    /// The store lacked an entry, and the sent log has given it back.
    Recovered(&'a Entry),
    /// Our vote on an item was cast, changed or removed.
    Voted {
        /// Where the item is.
        platform: &'a PlatformId,
        /// The item.
        id: &'a ItemId,
        /// The vote that counted until now.
        before: Option<&'a Vote>,
        /// The vote that counts now.
        after: Option<&'a Vote>,
    },
    /// A session's call did more on a platform than look at the inbox.
    Visited(&'a PlatformId),
    /// The clock has been set back, so stored times may lie in the future.
    ClockWentBack(&'a Timeline),
    /// About a minute has passed. Each feature may remove a few records that it no longer needs.
    Upkeep,
    /// The store has just been opened or restored, and its records, or the sent log of a lost store, may be of an earlier format.
    Upgrading {
        /// The lines of the sent log that are about to be replayed.
        log_lines: &'a [String],
    },
    /// The store has been opened or restored, and has every write and restraint in the sent log again.
    Replayed {
        /// Whether [`Upgrading`](Self::Upgrading) came before.
        was_upgraded: bool,
    },
}

/// Passes a change on to the features. Every batch has one attached.
pub(crate) struct Announcer(pub(crate) Box<Announce>);
type Announce = dyn Fn(&mut Tx, Change) -> Result<()>;

pub(crate) fn announce(tx: &mut Tx, change: Change) -> Result<()> {
    tx.attachment().downcast_ref().map_or(Ok(()), |Announcer(announce)| announce(tx, change))
}
