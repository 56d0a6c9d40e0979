//! The address of a supervised actor. It stays the same when the actor is restarted.

use std::time::Duration;

use ractor::{ActorRef, ActorStatus, Message, MessagingErr};
use tokio::sync::{oneshot, watch};

/// How long a caller waits for a crashed actor to come back.
const RESTART_WAIT: Duration = Duration::from_secs(2);

/// Empty while the supervisor restarts the actor.
pub(crate) struct Address<M>(watch::Sender<Option<ActorRef<M>>>);

impl<M> Default for Address<M> {
    fn default() -> Self {
        Self(watch::Sender::new(None))
    }
}

impl<M: Message> Address<M> {
    /// Returns the actor that was there before.
    pub(crate) fn replace(&self, actor: Option<ActorRef<M>>) -> Option<ActorRef<M>> {
        self.0.send_replace(actor)
    }

    /// The actor, unless it stays down for longer than a caller should wait.
    pub(crate) async fn running(&self) -> Option<ActorRef<M>> {
        tokio::time::timeout(RESTART_WAIT, running(self.0.subscribe())).await.ok()?
    }

    /// Sends a question and waits for its answer. If the actor dies first, its successor is asked.
    pub(crate) async fn ask<T>(&self, question: impl Fn(oneshot::Sender<T>) -> M) -> Option<T> {
        for _ in 0..2 {
            let (reply, answer) = oneshot::channel();
            drop(self.running().await?.cast(question(reply)));
            if let Ok(answer) = answer.await {
                return Some(answer);
            }
        }
        None
    }

    /// Sends without waiting. If the actor is down, its successor gets the message.
    pub(crate) fn tell(&self, message: M) {
        let actor = self.0.borrow().clone();
        let unsent = match actor {
            None => message,
            Some(actor) => match actor.cast(message) {
                Err(MessagingErr::SendErr(message)) => message,
                _ => return,
            },
        };
        let slot = self.0.subscribe();
        tokio::spawn(async move { drop(running(slot).await.map(|actor| actor.cast(unsent))) });
    }
}

async fn running<M>(mut slot: watch::Receiver<Option<ActorRef<M>>>) -> Option<ActorRef<M>> {
    let is_up = |actor: &ActorRef<M>| actor.get_status() < ActorStatus::Draining;
    slot.wait_for(|actor| actor.as_ref().is_some_and(is_up)).await.ok()?.clone()
}
