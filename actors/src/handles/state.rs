//! The handle on the state actor.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use moltkeeper_platforms::{Clock, Time};
use ractor::ActorRef;
use tokio::sync::oneshot;

use super::Panics;
use crate::store::{Durability, Store, Tx};
use crate::{Failure, FailureKind, Result};

/// One batch. An error means that the disk failed, after which sled cannot be trusted.
pub(crate) type Batch = Box<dyn FnOnce(&Store) -> Result<()> + Send>;

/// The way to the store. Each call is one message, and one atomic batch.
#[derive(Clone)]
pub struct State {
    pub(crate) actor: ActorRef<Batch>,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) panics: Panics,
}

impl State {
    /// The present moment, by the injected clock.
    pub fn now(&self) -> Time {
        self.clock.now()
    }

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
                tracing::error!(kind = failure.kind.label(), "bookkeeping was not stored");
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
        let (clock, panics) = (self.clock.clone(), self.panics.clone());
        let batch: Batch = Box::new(move |store| {
            // Until its changes are applied a batch has touched nothing, so a panic need only fail its own call.
            let drafted = catch_unwind(AssertUnwindSafe(|| {
                store.draft(at.unwrap_or_else(|| clock.now()), durability, work)
            }));
            let drafted = drafted.unwrap_or_else(|_| Err(panics.report("a use of the store")));
            let committed = match drafted {
                Ok((value, draft)) => store.commit(draft).map(|()| Ok(value)),
                Err(failure) => Ok(Err(failure)),
            };
            match committed {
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
