//! The state actor: the store's only user.
//!
//! Its mailbox is bounded by the gateway's permits. Its handler awaits nothing but the disk.

use std::sync::Arc;
use std::time::Duration;

use moltkeeper_platforms::{Clock, Time};
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::sync::oneshot;

use crate::store::{Durability, Store, Tx};
use crate::{Failure, FailureKind, Result};

/// With sled's own delay, this is within the half second of [`Durability::Soon`].
const SETTLE_EVERY: Duration = Duration::from_millis(400);

/// One batch. An error means that the disk failed, after which sled cannot be trusted.
pub(crate) type Batch = Box<dyn FnOnce(&Store) -> Result<()> + Send>;

pub(crate) struct StateActor;

impl Actor for StateActor {
    type Msg = Batch;
    type State = Arc<Store>;
    type Arguments = Store;

    async fn pre_start(&self, _: ActorRef<Batch>, store: Store) -> Result<Arc<Store>, ActorProcessingErr> {
        Ok(Arc::new(store))
    }

    async fn post_start(
        &self,
        myself: ActorRef<Batch>,
        _: &mut Arc<Store>,
    ) -> Result<(), ActorProcessingErr> {
        myself.send_interval(SETTLE_EVERY, || Box::new(Store::settle));
        Ok(())
    }

    async fn handle(
        &self,
        _: ActorRef<Batch>,
        batch: Batch,
        store: &mut Arc<Store>,
    ) -> Result<(), ActorProcessingErr> {
        let store = store.clone();
        Ok(tokio::task::spawn_blocking(move || batch(&store)).await??)
    }

    async fn post_stop(&self, _: ActorRef<Batch>, store: &mut Arc<Store>) -> Result<(), ActorProcessingErr> {
        let store = store.clone();
        Ok(tokio::task::spawn_blocking(move || store.checkpoint()).await??)
    }
}

/// The way to the store. Each call is one message, and one atomic batch.
#[derive(Clone)]
pub struct State {
    pub(crate) actor: ActorRef<Batch>,
    pub(crate) clock: Arc<dyn Clock>,
}

impl State {
    /// Reads a consistent view.
    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.write(|tx| work(tx)).await
    }

    /// Applies all of `work`'s changes or, if it fails, none. They are flushed before this returns.
    pub async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        self.send(None, Durability::Flushed, work, move |outcome| drop(reply.send(outcome)));
        answer.await.unwrap_or_else(|_| {
            let cause = "the store has stopped, as the owner's log explains; the next call starts afresh";
            Err(Failure::new(FailureKind::Storage, cause))
        })
    }

    /// Queues bookkeeping that nobody waits for. Every later call sees it.
    ///
    /// Its time is that of this call, however long it stays in the queue.
    pub fn note(&self, durability: Durability, work: impl FnOnce(&mut Tx) -> Result<()> + Send + 'static) {
        self.send(Some(self.clock.now()), durability, work, |outcome| {
            if let Err(failure) = outcome {
                tracing::error!(%failure, "bookkeeping was not stored");
            }
        });
    }

    fn send<T>(
        &self,
        at: Option<Time>,
        durability: Durability,
        work: impl FnOnce(&mut Tx) -> Result<T> + Send + 'static,
        done: impl FnOnce(Result<T>) + Send + 'static,
    ) {
        let clock = self.clock.clone();
        let batch: Batch = Box::new(move |store| {
            match store.transact(at.unwrap_or_else(|| clock.now()), durability, work) {
                Ok(outcome) => {
                    done(outcome);
                    Ok(())
                }
                Err(fatal) => {
                    done(Err(fatal.clone()));
                    Err(fatal)
                }
            }
        });
        // A stopped actor drops the batch, and with it the reply that the caller waits for.
        drop(self.actor.cast(batch));
    }
}

#[cfg(test)]
mod tests {
    use moltkeeper_platforms::ManualClock;

    use super::*;
    use crate::store::Table;

    #[tokio::test]
    async fn bookkeeping_that_waits_in_the_queue_keeps_its_own_time() {
        const TIMES: Table<String, Time> = Table::new("times");
        let folder = tempfile::tempdir().unwrap();
        let (actor, _) = Actor::spawn(None, StateActor, Store::open(folder.path()).unwrap()).await.unwrap();
        let clock = Arc::new(ManualClock::new(Time::default()));
        let state = State { actor, clock: clock.clone() };

        let (release, held) = std::sync::mpsc::channel::<()>();
        state.note(Durability::Soon, move |_| held.recv().map_err(Failure::storage));
        state.note(Durability::Soon, |tx| tx.put(&TIMES, &"visit".into(), &tx.now()));
        clock.advance(Duration::from_secs(60));
        release.send(()).unwrap();

        let noted = state.read(|tx| tx.get(&TIMES, &"visit".into())).await.unwrap();
        assert_eq!(noted, Some(Time::default()));
    }
}
