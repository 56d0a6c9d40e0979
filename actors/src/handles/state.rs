//! The handle on the state actor.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;

use futures::future::BoxFuture;
use moltkeeper_platforms::{Clock, Time, Zone};
use ractor::ActorRef;
use tokio::sync::{Mutex, oneshot, watch};

use super::{Features, Panics};
use crate::store::{Durability, Store, StoreCopy, Tx};
use crate::tasks::{AnyValue, erase_type, restore_type};
use crate::{Failure, Result};

/// One batch, which is given the store or the reason why it cannot be opened. An error means that
/// storing failed, after which the store has to be opened again.
type Batch = Box<dyn FnOnce(Result<&Store>) -> Result<()> + Send>;

/// Work and its value with their types erased, so that the code that runs batches is compiled once.
type Work = Box<dyn FnOnce(&mut Tx) -> Result<AnyValue> + Send>;

pub(crate) enum StateMessage {
    Batch(Batch),
    /// The actor's own timer, for changes that wait to be written.
    Upkeep,
    Checkpoint(oneshot::Sender<Result<()>>),
    /// Puts the copy in the store's place.
    Replace(Box<StoreCopy>, oneshot::Sender<Result<()>>),
    SetAsideIfDamaged(PathBuf, oneshot::Sender<Result<bool>>),
}

/// The handle through which the store is read and written. Each call is one message to the state actor, and
/// one atomic batch.
#[derive(Clone)]
pub struct State {
    pub(crate) actor: ActorRef<StateMessage>,
    /// Notifies its receivers whenever a batch has changed something.
    pub(crate) changed: watch::Sender<()>,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) zone: Zone,
    pub(crate) panics: Panics,
    pub(crate) features: Features,
    /// Held by a `Snapshot` while it lives, so that there is only one at a time.
    pub(crate) snapshot_lock: Arc<Mutex<()>>,
}

impl State {
    /// The present moment, by the injected clock.
    pub fn now(&self) -> Time {
        self.clock.now()
    }

    /// The operator's time zone.
    pub fn zone(&self) -> &Zone {
        &self.zone
    }

    /// Returns once `moment` has come, by the injected clock.
    pub async fn sleep_until(&self, moment: Time) {
        self.clock.sleep_until(moment).await;
    }

    /// A receiver that is notified whenever a later batch changes something.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    /// Reads a consistent view.
    pub fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Tx) -> Result<T> + Send + 'static,
    ) -> BoxFuture<'_, Result<T>> {
        self.value_of(Box::new(|tx| erase_type(work(tx))))
    }

    /// Applies all of `work`'s changes or, if it fails, none. They are flushed before this returns.
    pub fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Tx) -> Result<T> + Send + 'static,
    ) -> BoxFuture<'_, Result<T>> {
        self.value_of(Box::new(|tx| erase_type(work(tx))))
    }

    fn value_of<T: 'static>(&self, work: Work) -> BoxFuture<'_, Result<T>> {
        Box::pin(async { restore_type(self.ask(work).await) })
    }

    async fn ask(&self, work: Work) -> Result<AnyValue> {
        let (reply, answer) = oneshot::channel();
        self.send(None, Durability::Flushed, work, Box::new(move |outcome| drop(reply.send(outcome))));
        answer.await.unwrap_or_else(|_| Err(no_answer()))
    }

    /// Makes all changes survive a loss of power. A store that later opens without them is refused as damaged.
    pub async fn checkpoint(&self) -> Result<()> {
        self.request(StateMessage::Checkpoint).await
    }

    /// As [`StoreFolder::set_aside_if_damaged`](crate::StoreFolder::set_aside_if_damaged), for the store in use.
    pub async fn set_aside_if_damaged(&self, aside: PathBuf) -> Result<bool> {
        self.request(|reply| StateMessage::SetAsideIfDamaged(aside, reply)).await
    }

    pub(super) async fn request<T>(
        &self,
        message: impl FnOnce(oneshot::Sender<Result<T>>) -> StateMessage,
    ) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        drop(self.actor.cast(message(reply)));
        answer.await.unwrap_or_else(|_| Err(no_answer()))
    }

    /// Queues bookkeeping that nobody waits for. Every later call sees it.
    ///
    /// Inside `work`, `Tx::now` is the time of this call, however long the work stays in the queue.
    pub fn note(&self, durability: Durability, work: impl FnOnce(&mut Tx) -> Result<()> + Send + 'static) {
        let work: Work = Box::new(|tx| erase_type(work(tx)));
        self.send(Some(self.clock.now()), durability, work, Box::new(log_failure));
    }

    fn send(
        &self,
        at: Option<Time>,
        durability: Durability,
        work: Work,
        done: Box<dyn FnOnce(Result<AnyValue>) + Send>,
    ) {
        let (clock, panics, changed) = (self.clock.clone(), self.panics.clone(), self.changed.clone());
        let (features, zone) = (self.features.clone(), self.zone.clone());
        let batch: Batch = Box::new(move |store| {
            // Until its changes are applied a batch has touched nothing, so a panic need only fail its own call.
            let ran = catch_unwind(AssertUnwindSafe(|| {
                let store = store?;
                let work = |tx: &mut Tx| {
                    let value = work(tx)?;
                    crate::journal::append_restraints(tx).map(|()| value)
                };
                let now = at.unwrap_or_else(|| clock.now());
                Ok((store, store.run_batch(now, &zone, durability, &features.announcer(), work)?))
            }));
            let ran = ran.unwrap_or_else(|_| Err(panics.report("a use of the store")));
            let (store, (value, uncommitted)) = match ran {
                Ok(ran) => ran,
                Err(failure) => {
                    done(Err(failure));
                    return Ok(());
                }
            };
            if uncommitted.is_some() {
                changed.send_replace(());
            }
            let committed = store.commit(uncommitted).map_err(Failure::from);
            done(committed.clone().map(|()| value));
            committed
        });
        // A stopped actor drops the batch, and with it the reply that the caller waits for.
        drop(self.actor.cast(StateMessage::Batch(batch)));
    }
}

fn log_failure(outcome: Result<AnyValue>) {
    if let Err(failure) = outcome {
        tracing::error!(kind = failure.kind.label(), "bookkeeping was not stored");
    }
}

fn no_answer() -> Failure {
    Failure::storage("the store has stopped, as the owner's log explains; the next call starts afresh")
}
