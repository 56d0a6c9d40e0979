//! The one interface through which the engine learns of features: the inbox, the history, conduct and the rest.

use std::any::Any;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use async_trait::async_trait;
use moltkeeper_platforms::{Action, ItemId, Locator, Name, PlatformId};

use super::{BackgroundJob, PlatformHandle, Platforms, Preparation};
use crate::journal::change::Announcer;
use crate::journal::{Change, Entry, Reached};
use crate::{Failure, Result, Tx};

/// A part of the product that has a say in writes, or keeps records of its own. It implements only the
/// methods that it needs, but has to say how it forgets a person.
#[async_trait]
pub trait Feature: Any + Send + Sync {
    /// Erases what it stores of someone's words. This runs again whenever an older state is restored.
    fn forget(&self, tx: &mut Tx, erasure: &mut Erasure) -> Result<()>;

    /// Takes in a change, in the batch that makes it. What it puts in a table whose name starts with
    /// `restraint.`, here or anywhere, is kept in the sent log too.
    fn record(&self, _tx: &mut Tx, _features: &Features, _change: Change) -> Result<()> {
        Ok(())
    }

    /// Refuses a new or reworded write before it is journalled. `typed` is what its author handed in, and
    /// `write` what would leave.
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

    /// Why the next request of `entry` may not be made, if someone has said no by now. This is asked in the
    /// batch that claims the entry, before every request that publishes.
    fn objection(
        &self,
        _tx: &Tx,
        _platform: &PlatformHandle,
        _entry: &Entry,
        _reached: &Reached,
    ) -> Result<Option<Failure>> {
        Ok(None)
    }

    /// Refuses a tool's named arguments that are about to leave the machine, where anyone may read them.
    async fn check_leaving(&self, _platforms: &Platforms, _arguments: &[(&str, &str)]) -> Result<()> {
        Ok(())
    }

    /// The items in its records that someone who types `start` may mean. It may give more than those.
    fn items_named(&self, _tx: &Tx, _platform: &PlatformId, _start: &str) -> Result<Vec<Locator>> {
        Ok(Vec::new())
    }

    /// Gets ready once the store has been opened or restored. At a start, no platform can be asked yet.
    async fn load(&self, _platforms: &Platforms) -> Result<()> {
        Ok(())
    }

    /// Its background jobs.
    fn jobs(&self, _features: &Features) -> Vec<BackgroundJob> {
        Vec::new()
    }
}

/// The erasing of one person's words, as it passes from feature to feature.
pub struct Erasure {
    /// Where they are. Without one, it is whoever has the name.
    pub platform: Option<PlatformId>,
    /// Who.
    pub name: Name,
    /// The numbers of the only stored texts that can be theirs, if the caller has searched for those.
    pub texts: Option<Vec<u64>>,
    /// The items that earlier features have found to be theirs.
    pub items: HashSet<ItemId>,
    /// How many records of each kind have been erased.
    pub counts: BTreeMap<&'static str, usize>,
}

/// Every feature, in the order in which they are asked, and what they may know of the program.
#[derive(Clone)]
pub struct Features {
    all: Arc<[Box<dyn Feature>]>,
    program: Arc<dyn Any + Send + Sync>,
}

impl Features {
    /// `program` is what the features know of the program. The engine never looks inside.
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
        self.iter()
            .find_map(|feature| feature.objection(tx, platform, entry, reached).transpose())
            .transpose()
    }

    pub(crate) fn announcer(&self) -> Announcer {
        let features = self.clone();
        Announcer(Box::new(move |tx, change| {
            features.iter().try_for_each(|one| one.record(tx, &features, change))
        }))
    }
}
