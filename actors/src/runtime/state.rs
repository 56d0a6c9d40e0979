//! The state actor: the store's only user.
//!
//! Its mailbox is bounded by the gateway's slots. Its handler awaits nothing but the disk. If storing fails,
//! it closes the store and opens it again for the next batch, so it recovers once a full disk has space
//! again. If sled cannot be closed, the actor stops, and the system with it.

use std::sync::Arc;
use std::time::Duration;

use moltkeeper_platforms::{Clock, Zone};
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio_util::sync::CancellationToken;

use crate::handles::StateMessage;
use crate::rules::checks::Secrets;
use crate::store::{QUIET_TIME, Store, SuspendedSnapshot, Timer};
use crate::{Durability, Features, Result, StoreFolder, Tx, journal};

/// Within the half second that [`Durability::Soon`] promises.
const SETTLE_AFTER: Duration = Duration::from_millis(400);

pub(super) struct StateActor;

pub(super) struct StoreState {
    folder: StoreFolder,
    clock: Arc<dyn Clock>,
    zone: Zone,
    features: Features,
    /// `None` after the store has been closed. The next batch opens it again.
    store: Option<Store>,
    timer: Timer,
    /// The credentials that the store kept out of the sent log when it was closed, for when it is opened
    /// again.
    secrets: Arc<Secrets>,
    /// The snapshot that was being read when the store was closed.
    snapshot: SuspendedSnapshot,
    /// When the next upkeep is due, if one is on its way.
    upkeep_at: Option<tokio::time::Instant>,
    failed: CancellationToken,
    is_stuck: bool,
}

impl StoreState {
    /// Opens the store, which is not compared with the sent log yet. `failed` is cancelled if storing ever fails.
    pub(super) fn open(
        folder: StoreFolder,
        clock: Arc<dyn Clock>,
        zone: Zone,
        features: Features,
        failed: CancellationToken,
    ) -> Result<Self> {
        let store = Some(Store::open(&folder, Timer::Slow)?);
        Ok(Self {
            folder,
            clock,
            zone,
            features,
            store,
            timer: Timer::Slow,
            secrets: Arc::default(),
            snapshot: SuspendedSnapshot::default(),
            upkeep_at: None,
            failed,
            is_stuck: false,
        })
    }

    fn handle(&mut self, message: StateMessage) {
        let stored = match message {
            StateMessage::Batch(batch) => batch(self.store()),
            StateMessage::Upkeep => self.store.as_ref().map_or(Ok(()), |store| Ok(store.settle()?)),
            StateMessage::Checkpoint(reply) => {
                let stored = self.store().and_then(|store| Ok(store.checkpoint()?));
                drop(reply.send(stored.clone()));
                stored
            }
            StateMessage::Replace(copy, reply) => {
                let store = self.take_store().map_or_else(|| self.reopen(), Ok);
                drop(reply.send(store.and_then(|store| Ok(copy.replace(store)?))));
                Ok(())
            }
            StateMessage::SetAsideIfDamaged(aside, reply) => {
                // A damaged store may not close cleanly either.
                drop(self.close());
                drop(reply.send(self.folder.set_aside_if_damaged(&aside)));
                Ok(())
            }
        };
        if let Err(failure) = stored.and_then(|()| self.follow_load()) {
            tracing::error!(%failure, "storing failed");
            self.failed.cancel();
            self.take_store();
            self.snapshot = SuspendedSnapshot::default();
        }
    }

    fn store(&mut self) -> Result<&Store> {
        let store = match self.store.take() {
            Some(store) => store,
            None => self.reopen().inspect_err(|_| self.failed.cancel())?,
        };
        Ok(self.store.insert(store))
    }

    fn reopen(&self) -> Result<Store> {
        let store = Store::open(&self.folder, self.timer)?;
        *store.secrets.lock() = self.secrets.clone();
        store.resume_snapshot(&self.snapshot);
        let (now, announcer) = (self.clock.now(), self.features.announcer());
        let check = |tx: &mut Tx| journal::check_store(tx, true);
        let ((), uncommitted) = store.run_batch(now, &self.zone, Durability::Flushed, &announcer, check)?;
        store.commit(uncommitted)?;
        Ok(store)
    }

    /// Closes the store if the load calls for a different flush interval. sled takes the interval only when
    /// it is opened, which the next batch does.
    fn follow_load(&mut self) -> Result<()> {
        let wanted = self.store.as_ref().map_or(self.timer, Store::wanted_timer);
        if std::mem::replace(&mut self.timer, wanted) == wanted { Ok(()) } else { self.close() }
    }

    fn close(&mut self) -> Result<()> {
        let stored = self.store.as_ref().map_or(Ok(()), Store::checkpoint);
        self.take_store();
        Ok(stored?)
    }

    fn take_store(&mut self) -> Option<Store> {
        let store = self.store.take()?;
        (self.secrets, self.is_stuck) = (store.secrets.lock().clone(), store.is_stuck());
        self.snapshot = store.suspend_snapshot();
        Some(store)
    }

    /// Sets a timer to write waiting changes, or to return to the slow flush interval. An idle store needs
    /// neither, so no timer is set for it.
    fn schedule_upkeep(&mut self, myself: &ActorRef<StateMessage>) {
        let wait = match &self.store {
            Some(store) if store.has_waiting_changes() => SETTLE_AFTER,
            Some(_) if self.timer == Timer::Fast => QUIET_TIME,
            _ => return,
        };
        let due = tokio::time::Instant::now() + wait;
        if self.upkeep_at.is_none_or(|at| at > due) {
            self.upkeep_at = Some(due);
            myself.send_after(wait, || StateMessage::Upkeep);
        }
    }
}

impl Actor for StateActor {
    type Msg = StateMessage;
    /// Empty while a blocking thread has it.
    type State = Option<StoreState>;
    type Arguments = StoreState;

    async fn pre_start(
        &self,
        _: ActorRef<StateMessage>,
        state: StoreState,
    ) -> Result<Self::State, ActorProcessingErr> {
        Ok(Some(state))
    }

    async fn handle(
        &self,
        myself: ActorRef<StateMessage>,
        message: StateMessage,
        slot: &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        let Some(mut state) = slot.take() else { return Ok(()) };
        let is_upkeep = matches!(message, StateMessage::Upkeep);
        state.upkeep_at.take_if(|at| is_upkeep && *at <= tokio::time::Instant::now());
        let handled = tokio::task::spawn_blocking(move || {
            state.handle(message);
            state
        });
        match slot.insert(handled.await?) {
            state if state.is_stuck => myself.stop(Some("the store cannot be opened again".into())),
            state => state.schedule_upkeep(&myself),
        }
        Ok(())
    }

    async fn post_stop(
        &self,
        _: ActorRef<StateMessage>,
        slot: &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        let Some(mut state) = slot.take() else { return Ok(()) };
        if let Err(failure) = tokio::task::spawn_blocking(move || state.close()).await? {
            tracing::error!(%failure, "the store was not closed cleanly");
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use moltkeeper_platforms::{ManualClock, Time};

    use super::*;
    use crate::{State, Table};

    #[tokio::test]
    async fn bookkeeping_that_waits_in_the_queue_keeps_its_own_time() {
        const TIMES: Table<String, Time> = Table::new("times");
        let folder = tempfile::tempdir().unwrap();
        let clock = Arc::new(ManualClock::new(Time::default()));
        let features = Features::new(Vec::new(), Arc::new(()));
        let store = StoreState::open(
            StoreFolder::at(folder.path().join("store")),
            clock.clone(),
            Zone::utc().clone(),
            features.clone(),
            CancellationToken::new(),
        );
        let (actor, _) = Actor::spawn(None, StateActor, store.unwrap()).await.unwrap();
        let state = State {
            actor,
            clock: clock.clone(),
            zone: Zone::utc().clone(),
            changed: Default::default(),
            snapshot_lock: Default::default(),
            panics: Default::default(),
            features,
        };

        let (release, held) = std::sync::mpsc::channel::<()>();
        state.note(Durability::Soon, move |_| held.recv().map_err(crate::Failure::storage));
        state.note(Durability::Soon, |tx| tx.put(&TIMES, &"visit".into(), &tx.now()));
        clock.advance(Duration::from_secs(60));
        release.send(()).unwrap();

        let noted = state.read(|tx| tx.get(&TIMES, &"visit".into())).await.unwrap();
        assert_eq!(noted, Some(Time::default()));
    }
}
