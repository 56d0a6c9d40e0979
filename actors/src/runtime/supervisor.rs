//! The supervisor actor: it starts the others, restarts what can be restarted, and stops in order.
//!
//! Only lifecycle events reach its mailbox. Its handler awaits other actors starting and stopping.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use ractor::{Actor, ActorCell, ActorProcessingErr, ActorRef, SupervisionEvent};
use tokio::sync::{Semaphore, oneshot};
use tokio::time::Instant;

use crate::BackgroundJob;
use crate::handles::call::Shared;
use crate::handles::platform::Station;
use crate::runtime::gateway::Gateway;
use crate::runtime::platform::PlatformActor;
use crate::runtime::scheduler::{Scheduler, Tick};

const FIRST_BACKOFF: Duration = Duration::from_millis(50);
const MAX_BACKOFF: Duration = Duration::from_secs(60);
/// A child that stays up this long starts again from the first backoff.
const FORGIVEN_AFTER: Duration = Duration::from_secs(600);
/// Long enough for any call to end by its own deadline.
const DRAIN_TIME: Duration = Duration::from_secs(50);

/// A child that is restarted alone.
pub(crate) enum Role {
    Platform(Arc<Station>),
    Scheduler { job: BackgroundJob, periodic: bool },
}

struct Child {
    role: Role,
    running: Option<ActorCell>,
    crashes: u32,
    last_crash: Instant,
}

/// What the supervisor is put in charge of. It cannot do without `gateway` or the state actor.
pub(crate) struct Charge {
    pub(crate) shared: Arc<Shared>,
    pub(crate) gateway: ActorRef<<Gateway as Actor>::Msg>,
    pub(crate) permits: (Arc<Semaphore>, u32),
    pub(crate) roles: Vec<Role>,
}

pub(crate) enum Order {
    Restart(usize),
    /// Answers with the running schedulers.
    Schedulers(oneshot::Sender<Vec<ActorRef<Tick>>>),
    Shutdown,
}

pub(crate) struct Supervisor;

pub(crate) struct Tree {
    shared: Arc<Shared>,
    gateway: ActorCell,
    permits: (Arc<Semaphore>, u32),
    children: Vec<Child>,
}

impl Actor for Supervisor {
    type Msg = Order;
    type State = Tree;
    type Arguments = Charge;

    async fn pre_start(&self, myself: ActorRef<Order>, charge: Charge) -> Result<Tree, ActorProcessingErr> {
        let Charge { shared, gateway, permits, roles } = charge;
        shared.state.actor.link(myself.get_cell());
        gateway.link(myself.get_cell());
        let mut children = Vec::new();
        for role in roles {
            let running = Some(start(&myself, &shared, &role).await?);
            children.push(Child { role, running, crashes: 0, last_crash: Instant::now() });
        }
        Ok(Tree { shared, gateway: gateway.get_cell(), permits, children })
    }

    async fn handle(
        &self,
        myself: ActorRef<Order>,
        order: Order,
        tree: &mut Tree,
    ) -> Result<(), ActorProcessingErr> {
        match order {
            Order::Restart(index) => {
                let child = &mut tree.children[index];
                child.running = Some(start(&myself, &tree.shared, &child.role).await?);
            }
            Order::Schedulers(reply) => drop(reply.send(tree.running(false).map(ActorRef::from).collect())),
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
        let (who, why) = match event {
            SupervisionEvent::ActorFailed(who, error) => (who, error.to_string()),
            SupervisionEvent::ActorTerminated(who, ..) => (who, "it stopped".into()),
            _ => return Ok(()),
        };
        if tree.shared.stopping.is_cancelled() {
            return Ok(());
        }
        let Some(index) = tree.children.iter().position(|child| child.running.as_ref() == Some(&who)) else {
            tracing::error!(why, "the state actor or the gateway died; stopping");
            tree.shut_down(&myself).await;
            return Ok(());
        };
        let backoff = tree.children[index].crashed(&why);
        myself.send_after(backoff, move || Order::Restart(index));
        Ok(())
    }
}

async fn start(
    parent: &ActorRef<Order>,
    shared: &Arc<Shared>,
    role: &Role,
) -> Result<ActorCell, ActorProcessingErr> {
    let (shared, parent) = (shared.clone(), parent.get_cell());
    Ok(match role {
        Role::Platform(station) => {
            let (actor, _) =
                Actor::spawn_linked(None, PlatformActor { shared, station: station.clone() }, (), parent)
                    .await?;
            station.actor.send_replace(Some(actor.clone()));
            actor.get_cell()
        }
        Role::Scheduler { job, periodic } => {
            let scheduler = Scheduler { shared, job: job.clone(), periodic: *periodic };
            Actor::spawn_linked(None, scheduler, (), parent).await?.0.get_cell()
        }
    })
}

impl Child {
    /// Notes a crash, and returns how long to wait before the restart.
    fn crashed(&mut self, why: &str) -> Duration {
        if self.last_crash.elapsed() > FORGIVEN_AFTER {
            self.crashes = 0;
        }
        let backoff = (FIRST_BACKOFF * (1 << self.crashes.min(16))).min(MAX_BACKOFF);
        (self.running, self.crashes, self.last_crash) = (None, self.crashes + 1, Instant::now());
        let name = match &self.role {
            Role::Platform(station) => {
                station.actor.send_replace(None);
                station.restarts.fetch_add(1, Ordering::Relaxed);
                station.id.as_str()
            }
            Role::Scheduler { job, .. } => job.name,
        };
        tracing::error!(actor = name, why, ?backoff, "actor died; restarting it");
        backoff
    }
}

impl Tree {
    fn running(&self, platforms: bool) -> impl Iterator<Item = ActorCell> + use<> {
        let chosen =
            self.children.iter().filter(|child| matches!(child.role, Role::Platform(_)) == platforms);
        chosen.filter_map(|child| child.running.clone()).collect::<Vec<_>>().into_iter()
    }

    /// Each actor stops only after everything that sends to it.
    async fn shut_down(&mut self, myself: &ActorRef<Order>) {
        self.shared.stopping.cancel();
        let (permits, total) = &self.permits;
        drop(tokio::time::timeout(DRAIN_TIME, permits.acquire_many(*total)).await);
        permits.close();
        for actor in self.running(false).chain([self.gateway.clone()]) {
            drop(actor.stop_and_wait(None, Some(DRAIN_TIME)).await);
        }
        for actor in self.running(true).chain([self.shared.state.actor.get_cell()]) {
            drop(actor.drain_and_wait(Some(DRAIN_TIME)).await);
        }
        myself.stop(None);
    }
}
