//! The owner's side of one front's connection.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use moltkeeper_actors::{Client, Failure, Reply, Scope};
use tokio::net::UnixStream;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::SocketServer;
use super::protocol::{self, FromFront, FromOwner, Task, Welcome, Writer};
use crate::support::progress::{Progress, Step};

const HELLO_TIME: Duration = Duration::from_secs(10);

impl SocketServer {
    /// Admits a front and runs its tasks, until the front leaves or the owner stops.
    pub(super) async fn serve_front(self: Arc<Self>, stream: UnixStream) {
        let (mut reader, writer) = protocol::split(stream);
        let Ok(Some(hello)) = tokio::time::timeout(HELLO_TIME, reader.next()).await else { return };
        let caller = match self.admit(hello).await {
            Ok(caller) => caller,
            Err(welcome) => return drop(writer.send(&welcome).await),
        };
        drop(writer.send(&Welcome::Ready).await);

        let (scope, client) = (caller.scope.clone(), self.system.client(caller));
        let mut cancels = HashMap::<u64, CancellationToken>::new();
        let mut running = FuturesUnordered::new();
        let front_left = loop {
            tokio::select! {
                biased;
                () = self.closing.cancelled() => break false,
                Some(id) = running.next() => drop(cancels.remove(&id)),
                message = reader.next() => match message {
                    // We are stopping. The front gets no `Started`, so it will send the task to the next
                    // owner.
                    Some(FromFront::Start(..)) if self.stop_if_unlocked() => break false,
                    Some(FromFront::Start(id, task)) => {
                        let cancel = cancels.entry(id).or_default().clone();
                        running.push(self.perform(&client, &scope, &writer, id, task, cancel));
                    }
                    Some(FromFront::Cancel(id)) => cancels.get(&id).into_iter().for_each(CancellationToken::cancel),
                    None => break true,
                },
            }
        };
        if front_left {
            cancels.values().for_each(CancellationToken::cancel);
            self.clients.send_modify(|count| *count -= 1);
        }
        while running.next().await.is_some() {}
        // Leave the session only if the front has gone. If the owner is stopping, the front will reconnect
        // and go on with it.
        if front_left {
            client.leave().await;
        }
    }

    async fn perform(
        &self,
        client: &Client,
        scope: &Scope,
        writer: &Writer,
        id: u64,
        task: Task,
        cancel: CancellationToken,
    ) -> u64 {
        if writer.send(&(id, FromOwner::Started)).await.is_err() {
            return id;
        }
        let reply = match task {
            Task::Call { tool, arguments, form } => match serde_json::from_str(arguments.get()) {
                Ok(arguments) => client.call(&tool, arguments, form, cancel).await,
                Err(_) => Reply::failed(Failure::bad_input("the arguments are not a JSON object.")),
            },
            Task::Operate(command) => {
                let (progress, mut steps) = watch::channel(Step::default());
                let work = command.run_until(cancel, &self.system, scope.clone(), Progress(progress));
                tokio::pin!(work);
                loop {
                    tokio::select! {
                        reply = &mut work => break reply,
                        Ok(()) = steps.changed() => {
                            let step = steps.borrow_and_update().clone();
                            drop(writer.send(&(id, FromOwner::Progress(step))).await);
                        }
                    }
                }
            }
        };
        drop(writer.send(&(id, FromOwner::Done(reply))).await);
        id
    }
}
