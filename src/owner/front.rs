//! A front's connection to its owner. If that owner goes, the next call finds or starts another.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use moltkeeper_actors::records::sessions::SessionHolder;
use moltkeeper_actors::{Catalogue, Form, JsonObject, OfferedTool, Reply, SyncMutex, tasks};
use tokio::sync::{Mutex, mpsc};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::protocol::{FromFront, FromOwner, Introduction, Reader, Task, Writer};
use super::{DAEMON_MARK, launch, log, platforms};
use crate::Error;
use crate::commands::Command;
use crate::settings::Settings;
use crate::support::progress::Step;

const ATTEMPTS: usize = 4;
/// A working owner answers within 43 s, and every call is promised an answer within 45.
const ANSWER_TIME: Duration = Duration::from_secs(44);

/// The channel that passes the owner's messages to each running task, by task id. `None` once the owner has
/// gone.
type Waiting = SyncMutex<Option<HashMap<u64, mpsc::UnboundedSender<FromOwner>>>>;

struct Connection {
    writer: Writer,
    waiting: Arc<Waiting>,
    _listener: AbortOnDropHandle<()>,
}

pub(crate) struct Front {
    settings: Settings,
    introduction: Introduction,
    connection: Mutex<Option<Arc<Connection>>>,
    next_id: AtomicU64,
}

impl Front {
    /// Connects on first use, so a client that only lists tools starts no owner.
    pub(crate) fn new(settings: Settings, holder: SessionHolder) -> Self {
        let introduction = Introduction {
            caller: settings.caller(holder),
            file_digest: settings.file_digest.clone(),
            overrides: settings.overrides.clone(),
            credentials: settings.credentials.clone(),
            takes_owners_settings: false,
        };
        Self { settings, introduction, connection: Mutex::default(), next_id: AtomicU64::new(0) }
    }

    /// A front for an operator's `command`. An owner whose config.toml differs refuses it only if the command
    /// depends on the settings.
    pub(crate) fn for_command(settings: Settings, command: &Command) -> Self {
        let mut front = Self::new(settings, SessionHolder::Shared);
        front.introduction.takes_owners_settings = !command.depends_on_settings();
        // A daemon reads credentials.env for itself, so an edit there must not stop a command that takes the
        // daemon's settings anyway.
        let settings = &front.settings;
        let brings_nothing = front.introduction.takes_owners_settings
            && settings.has_only_saved_credentials()
            && settings.home.file(DAEMON_MARK).exists();
        // `pause` must always get through, and needs no key.
        if brings_nothing || matches!(command, Command::Pause { .. }) {
            front.introduction.credentials.clear();
            front.introduction.overrides.clear();
        }
        front
    }

    /// The tools of `catalogue` that this front's model is to be shown. No owner is started for this.
    pub(crate) async fn offer(&self, catalogue: &Catalogue) -> Vec<OfferedTool> {
        catalogue.offer(&self.settings.scope, &platforms::expected(&self.settings).await)
    }

    /// Calls a tool. If the owner dies during the call, a read is repeated. A write is not: the caller gets
    /// an error, and the journal makes it safe to call again.
    pub(crate) async fn call(
        &self,
        tool: &str,
        is_read_only: bool,
        arguments: JsonObject,
        form: Form,
        cancel: &CancellationToken,
    ) -> Result<Reply, Error> {
        let arguments = serde_json::value::to_raw_value(&arguments).map_err(Error::owner)?;
        let task = Task::Call { tool: tool.into(), arguments, form };
        let cancel = cancel.child_token();
        let overdue = async {
            tokio::time::sleep(ANSWER_TIME).await;
            cancel.cancel();
            // This leaves time to send the cancellation, so that an owner that wakes up starts no write.
            tokio::time::sleep(Duration::from_millis(250)).await;
        };
        let mut no_progress = drop;
        tokio::select! {
            answer = self.perform(&task, is_read_only, &cancel, &mut no_progress) => answer,
            () = overdue => Err(Error::owner(
                "moltkeeper's owner process did not answer in time. Making the same call again is safe",
            )),
        }
    }

    /// Runs an operator's command, passing on its progress.
    pub(crate) async fn operate(
        &self,
        command: Command,
        progress: impl FnMut(Step) + Send,
    ) -> Result<Reply, Error> {
        self.operate_until(&CancellationToken::new(), command, progress).await
    }

    /// As [`operate`](Self::operate), for a command that can be interrupted.
    pub(crate) async fn operate_until(
        &self,
        cancel: &CancellationToken,
        mut command: Command,
        mut progress: impl FnMut(Step) + Send,
    ) -> Result<Reply, Error> {
        command.bring_model_key(&self.settings);
        self.perform(&Task::Operate(command), false, cancel, &mut progress).await
    }

    async fn perform(
        &self,
        task: &Task,
        repeatable: bool,
        cancel: &CancellationToken,
        progress: &mut (dyn FnMut(Step) + Send),
    ) -> Result<Reply, Error> {
        for _ in 0..ATTEMPTS {
            let connection = self.connected().await?;
            if cancel.is_cancelled() {
                return Err(Error::owner("the call was cancelled"));
            }
            let id = self.next_id.fetch_add(1, Ordering::Relaxed);
            let (sender, mut messages) = mpsc::unbounded_channel();
            connection.waiting.lock().as_mut().map(move |waiting| waiting.insert(id, sender));
            drop(connection.writer.send(&FromFront::Start(id, task)).await);

            let (mut started, mut cancelled) = (false, false);
            loop {
                tokio::select! {
                    message = messages.recv() => match message {
                        Some(FromOwner::Started) => started = true,
                        Some(FromOwner::Progress(step)) => progress(step),
                        Some(FromOwner::Done(reply)) => return Ok(reply),
                        None => break,
                    },
                    () = cancel.cancelled(), if !cancelled => {
                        cancelled = true;
                        drop(connection.writer.send(&FromFront::<Task>::Cancel(id)).await);
                    }
                }
            }
            if started && !repeatable {
                let cause = "moltkeeper's owner process died during the call. Making the same call again is safe: \
                             a write is never sent twice, and you are told what became of the first";
                return Err(Error::owner(cause));
            }
        }
        let log = self.settings.home.file(log::FILE);
        Err(Error::Owner(format!("the owner process keeps dying; see {}", log.display())))
    }

    async fn connected(&self) -> Result<Arc<Connection>, Error> {
        let mut slot = self.connection.lock().await;
        if let Some(connection) = slot.as_ref().filter(|connection| connection.waiting.lock().is_some()) {
            return Ok(connection.clone());
        }
        let (reader, writer) = launch::connect(&self.settings, &self.introduction).await?;
        let waiting = Arc::new(Waiting::new(Some(HashMap::new())));
        let listener = AbortOnDropHandle::new(tasks::spawn(listen(reader, waiting.clone())));
        Ok(slot.insert(Arc::new(Connection { writer, waiting, _listener: listener })).clone())
    }
}

async fn listen(mut reader: Reader, waiting: Arc<Waiting>) {
    while let Some((id, message)) = reader.next::<(u64, FromOwner)>().await {
        let mut waiting = waiting.lock();
        let Some(waiting) = waiting.as_mut() else { break };
        let sender = match message {
            FromOwner::Done(_) => waiting.remove(&id),
            _ => waiting.get(&id).cloned(),
        };
        if let Some(sender) = sender {
            drop(sender.send(message));
        }
    }
    *waiting.lock() = None;
}
