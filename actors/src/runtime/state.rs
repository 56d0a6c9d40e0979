//! The state actor: the store's only user.
//!
//! Its mailbox is bounded by the gateway's permits. Its handler awaits nothing but the disk.

use std::sync::Arc;
use std::time::Duration;

use ractor::{Actor, ActorProcessingErr, ActorRef};

use crate::handles::Batch;
use crate::store::Store;

/// With sled's own delay, this is within the half second of [`Durability::Soon`](crate::Durability::Soon).
const SETTLE_EVERY: Duration = Duration::from_millis(400);

pub(super) struct StateActor;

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

#[cfg(test)]
mod tests {
    use moltkeeper_platforms::{ManualClock, Time};

    use super::*;
    use crate::{Durability, Failure, State, Table};

    #[tokio::test]
    async fn bookkeeping_that_waits_in_the_queue_keeps_its_own_time() {
        const TIMES: Table<String, Time> = Table::new("times");
        let folder = tempfile::tempdir().unwrap();
        let (actor, _) =
            Actor::spawn(None, StateActor, Store::open(&folder.path().join("store")).unwrap()).await.unwrap();
        let clock = Arc::new(ManualClock::new(Time::default()));
        let state = State { actor, clock: clock.clone(), panics: Default::default() };

        let (release, held) = std::sync::mpsc::channel::<()>();
        state.note(Durability::Soon, move |_| held.recv().map_err(Failure::storage));
        state.note(Durability::Soon, |tx| tx.put(&TIMES, &"visit".into(), &tx.now()));
        clock.advance(Duration::from_secs(60));
        release.send(()).unwrap();

        let noted = state.read(|tx| tx.get(&TIMES, &"visit".into())).await.unwrap();
        assert_eq!(noted, Some(Time::default()));
    }
}
