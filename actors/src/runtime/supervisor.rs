//! The supervisor actor: it starts the others, restarts what can be restarted, and stops in order.
//!
//! Only lifecycle events reach its mailbox. Its handler awaits other actors starting and stopping.

use std::sync::Arc;
use std::time::Duration;

use ractor::{Actor, ActorCell, ActorProcessingErr, ActorRef, SpawnErr, SupervisionEvent};
use tokio::sync::{Semaphore, oneshot};
use tokio::time::Instant;

use super::platform::{self, PlatformActor};
use super::scheduler::{Scheduler, Tick};
use super::sender::Sender;
use crate::BackgroundJob;
use crate::handles::{PlatformAddress, Shared};

const FIRST_BACKOFF: Duration = Duration::from_millis(50);
const MAX_BACKOFF: Duration = Duration::from_secs(60);
/// A child that stays up this long starts again from the first backoff.
const BACKOFF_RESET_AFTER: Duration = Duration::from_secs(600);
/// Long enough for any call to end by its own deadline.
const DRAIN_TIME: Duration = Duration::from_secs(50);

/// A child that is restarted alone.
pub(super) enum Role {
    Platform(Arc<PlatformAddress>),
    Sender(Arc<PlatformAddress>),
    Scheduler { job: BackgroundJob, periodic: bool },
}

pub(super) struct Child {
    role: Role,
    running: Option<ActorCell>,
    restarts: u32,
    recent_crashes: u32,
    last_crash: Instant,
}

/// The actors that the supervisor watches. If `gateway` or the state actor dies, the whole system stops.
pub(super) struct Tree {
    pub(super) shared: Arc<Shared>,
    pub(super) gateway: ActorCell,
    /// The gateway's slots, and how many there are in all.
    pub(super) slots: (Arc<Semaphore>, u32),
    /// The children, in the order in which they are started. Each sends messages only to those before it.
    pub(super) children: Vec<Child>,
}

pub(super) enum Order {
    Restart(usize),
    /// Answers with the running schedulers.
    Schedulers(oneshot::Sender<Vec<ActorRef<Tick>>>),
    Shutdown,
}

pub(super) struct Supervisor;

impl Actor for Supervisor {
    type Msg = Order;
    type State = Tree;
    type Arguments = Tree;

    async fn pre_start(&self, myself: ActorRef<Order>, mut tree: Tree) -> Result<Tree, ActorProcessingErr> {
        tree.shared.state.actor.link(myself.get_cell());
        tree.gateway.link(myself.get_cell());
        for child in &mut tree.children {
            child.start(&myself, &tree.shared).await?;
        }
        Ok(tree)
    }

    async fn handle(
        &self,
        myself: ActorRef<Order>,
        order: Order,
        tree: &mut Tree,
    ) -> Result<(), ActorProcessingErr> {
        match order {
            Order::Restart(index) => {
                if tree.children[index].start(&myself, &tree.shared).await.is_err() {
                    tree.restart_later(&myself, index);
                }
            }
            Order::Schedulers(reply) => {
                let is_scheduler = |child: &&Child| matches!(child.role, Role::Scheduler { .. });
                let running =
                    tree.children.iter().filter(is_scheduler).filter_map(|child| child.running.clone());
                drop(reply.send(running.map(ActorRef::from).collect()));
            }
            Order::Shutdown => tree.shut_down(&myself).await,
        }
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<Order>,
        event: SupervisionEvent,
        tree: &mut Tree,
    ) -> Result<(), ActorProcessingErr> {
        let (who, error) = match event {
            SupervisionEvent::ActorFailed(who, error) => (who, Some(error)),
            SupervisionEvent::ActorTerminated(who, ..) => (who, None),
            _ => return Ok(()),
        };
        let index = tree.children.iter().position(|child| child.running.as_ref() == Some(&who));
        match (error, index) {
            (Some(_), Some(index)) => drop(tree.shared.panics.report(&tree.children[index].role.name())),
            (Some(_), None) => drop(tree.shared.panics.report("the state actor or the gateway")),
            (None, _) => {}
        }
        match index {
            _ if tree.shared.stopping.is_cancelled() => {}
            Some(index) => tree.restart_later(&myself, index),
            None => {
                tracing::error!("the state actor or the gateway died; stopping");
                tree.shut_down(&myself).await;
            }
        }
        Ok(())
    }
}

impl Role {
    fn name(&self) -> String {
        match self {
            Self::Platform(address) => format!("{}'s actor", address.id),
            Self::Sender(address) => format!("{}'s sender", address.id),
            Self::Scheduler { job, .. } => format!("the {} job", job.name),
        }
    }
}

impl Child {
    pub(super) fn new(role: Role) -> Self {
        Self { role, running: None, restarts: 0, recent_crashes: 0, last_crash: Instant::now() }
    }

    async fn start(&mut self, parent: &ActorRef<Order>, shared: &Arc<Shared>) -> Result<(), SpawnErr> {
        let (shared, parent) = (shared.clone(), parent.get_cell());
        self.running = Some(match &self.role {
            Role::Platform(address) => {
                let arguments =
                    platform::Arguments { shared, address: address.clone(), restarts: self.restarts };
                let (actor, _) = Actor::spawn_linked(None, PlatformActor, arguments, parent).await?;
                address.actor.replace(Some(actor.clone()));
                actor.get_cell()
            }
            Role::Sender(address) => {
                let (actor, _) =
                    Actor::spawn_linked(None, Sender, (shared, address.id.clone()), parent).await?;
                address.sender.replace(Some(actor.clone()));
                actor.get_cell()
            }
            Role::Scheduler { job, periodic } => {
                let scheduler = Scheduler { shared, job: job.clone(), periodic: *periodic };
                Actor::spawn_linked(None, scheduler, (), parent).await?.0.get_cell()
            }
        });
        Ok(())
    }
}

impl Tree {
    fn restart_later(&mut self, myself: &ActorRef<Order>, index: usize) {
        let child = &mut self.children[index];
        if child.last_crash.elapsed() > BACKOFF_RESET_AFTER {
            child.recent_crashes = 0;
        }
        let backoff = (FIRST_BACKOFF * (1 << child.recent_crashes.min(16))).min(MAX_BACKOFF);
        (child.running, child.last_crash) = (None, Instant::now());
        (child.restarts, child.recent_crashes) = (child.restarts + 1, child.recent_crashes + 1);
        match &child.role {
            Role::Platform(address) => drop(address.actor.replace(None)),
            Role::Sender(address) => drop(address.sender.replace(None)),
            Role::Scheduler { .. } => {}
        }
        tracing::error!(actor = child.role.name(), ?backoff, "actor died; restarting it");
        myself.send_after(backoff, move || Order::Restart(index));
    }

    /// Each actor stops only after everything that sends to it.
    async fn shut_down(&mut self, myself: &ActorRef<Order>) {
        self.shared.stopping.cancel();
        let (slots, total) = &self.slots;
        drop(tokio::time::timeout(DRAIN_TIME, slots.acquire_many(*total)).await);
        slots.close();
        drop(self.gateway.stop_and_wait(None, Some(DRAIN_TIME)).await);
        for child in self.children.iter().rev() {
            let Some(actor) = &child.running else { continue };
            match child.role {
                Role::Scheduler { .. } => drop(actor.stop_and_wait(None, Some(DRAIN_TIME)).await),
                _ => drop(actor.drain_and_wait(Some(DRAIN_TIME)).await),
            }
        }
        drop(self.shared.state.actor.drain_and_wait(Some(DRAIN_TIME)).await);
        myself.stop(None);
    }
}
