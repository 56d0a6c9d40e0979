//! The one interface through which the engine learns of features: the inbox, the history, conduct and the rest.

use std::any::Any;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use async_trait::async_trait;
use moltkeeper_platforms::{Action, ItemId, LinkCard, Locator, Name, PlatformId};

use super::{BackgroundJob, PlatformHandle, Platforms, Preparation};
use crate::journal::change::Announcer;
use crate::journal::{Change, Entry, HoldReason, Reached};
use crate::{Failure, Result, Tx};

/// A part of the product that has a say in writes, or keeps records of its own. It implements only the
/// methods that it needs, but has to say how it forgets a person.
#[async_trait]
pub trait Feature: Any + Send + Sync {
    /// Erases what it stores of someone's words. This runs again whenever an older state is restored.
    fn forget(&self, tx: &mut Tx, erasure: &mut Erasure) -> Result<()>;

    /// Updates the feature's records for `change`, in the same batch that makes the change. Whatever a
    /// feature puts in a table whose name starts with `restraint.`, here or elsewhere, is also copied to the
    /// sent log.
    fn record(&self, _tx: &mut Tx, _features: &Features, _change: Change) -> Result<()> {
        Ok(())
    }

    /// Checks a new or reworded write before it is journalled, and fails to refuse it. `typed` is the write
    /// as its author gave it, and `write` is what would be sent.
    async fn check_write(&self, _platform: &PlatformHandle, _typed: &Action, _write: &Action) -> Result<()> {
        Ok(())
    }

    /// Makes the reads that a request of `entry` needs, and refuses the entry if they show that it may not go.
    async fn prepare(
        &self,
        _platform: &PlatformHandle,
        _entry: &Entry,
        _preparation: &mut Preparation,
    ) -> Result<()> {
        Ok(())
    }

    /// The reason why the next request of `entry` may not be made, such as a block, if there is one. This is
    /// called before every request that publishes, in the batch that claims the entry.
    fn objection(
        &self,
        _tx: &Tx,
        _platform: &PlatformHandle,
        _entry: &Entry,
        _reached: &Reached,
    ) -> Result<Option<Failure>> {
        Ok(None)
    }

    /// Why `entry`, which is not approved, has to be before its next request. This is called before the
    /// entry is prepared, and again once `reached` is known.
    fn hold_reasons(
        &self,
        _tx: &Tx,
        _platform: &PlatformHandle,
        _entry: &Entry,
        _reached: &Reached,
    ) -> Result<Vec<HoldReason>> {
        Ok(Vec::new())
    }

    /// Makes the card for `link`, within the time that `platform` has left. This is called when a write with
    /// that link has passed its checks and is about to be claimed. After an error the write goes without a card.
    async fn link_card(&self, _platform: &PlatformHandle, _link: &str) -> Result<Option<LinkCard>> {
        Ok(None)
    }

    /// Checks the tool arguments, given as names and values, that are about to leave the machine, where
    /// anyone may read them. An error refuses the call.
    async fn check_leaving(&self, _platforms: &Platforms, _arguments: &[(&str, &str)]) -> Result<()> {
        Ok(())
    }

    /// The items in the feature's records that an id starting with `start` may refer to. It may return other
    /// items too.
    fn items_named(&self, _tx: &Tx, _platform: &PlatformId, _start: &str) -> Result<Vec<Locator>> {
        Ok(Vec::new())
    }

    /// Prepares the feature after the store has been opened or restored. At startup the platform actors are
    /// not running yet, so it must make no request.
    async fn load(&self, _platforms: &Platforms) -> Result<()> {
        Ok(())
    }

    /// Its background jobs.
    fn jobs(&self, _features: &Features) -> Vec<BackgroundJob> {
        Vec::new()
    }
}

/// A request to erase one person's words. It is passed to each feature in turn, and collects what they find.
pub struct Erasure {
    /// The person's platform. If this is `None`, the name is erased on every platform.
    pub platform: Option<PlatformId>,
    /// The person's name.
    pub name: Name,
    /// If the caller has already searched the stored texts, the numbers of those that may be the person's. No
    /// other text needs to be examined.
    pub texts: Option<Vec<u64>>,
    /// The items that earlier features have found to be theirs.
    pub items: HashSet<ItemId>,
    /// How many records of each kind have been erased.
    pub counts: BTreeMap<&'static str, usize>,
}

/// Every feature, in the order in which they are called, and a value that the program shares with them.
#[derive(Clone)]
pub struct Features {
    all: Arc<[Box<dyn Feature>]>,
    program: Arc<dyn Any + Send + Sync>,
}

impl Features {
    /// `program` is any value that the features need from the program that runs the engine. The engine never
    /// looks inside.
    pub fn new(all: Vec<Box<dyn Feature>>, program: Arc<dyn Any + Send + Sync>) -> Self {
        Self { all: all.into(), program }
    }

    /// Every feature.
    pub fn iter(&self) -> impl Iterator<Item = &dyn Feature> {
        self.all.iter().map(Box::as_ref)
    }

    /// The feature of type `F`, for what it holds in memory.
    ///
    /// # Panics
    /// If the program did not list it.
    pub fn get<F: Feature>(&self) -> &F {
        self.iter().find_map(|feature| (feature as &dyn Any).downcast_ref()).expect("the feature is listed")
    }

    /// What the program gave to [`new`](Self::new).
    ///
    /// # Panics
    /// If that is of another type.
    pub fn program<A: Any>(&self) -> &A {
        self.program.downcast_ref().expect("the program asks for its own type")
    }

    /// Has every feature [load](Feature::load).
    pub async fn load(&self, platforms: &Platforms) -> Result<()> {
        for feature in self.iter() {
            feature.load(platforms).await?;
        }
        Ok(())
    }

    /// The first [objection](Feature::objection) of any feature.
    pub fn objection(
        &self,
        tx: &Tx,
        platform: &PlatformHandle,
        entry: &Entry,
        reached: &Reached,
    ) -> Result<Option<Failure>> {
        let mut answers = self.iter().map(|feature| feature.objection(tx, platform, entry, reached));
        answers.find_map(Result::transpose).transpose()
    }

    pub(crate) fn announcer(&self) -> Announcer {
        let features = self.clone();
        let announce = move |tx: &mut Tx, change: Change| {
            features.iter().try_for_each(|one| one.record(tx, &features, change))
        };
        Announcer(Box::new(announce))
    }
}
