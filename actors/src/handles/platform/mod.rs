//! One call's handle on one platform actor.

mod client;
mod host;
mod reads;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures::FutureExt;
use moltkeeper_platforms as platforms;
use moltkeeper_platforms::{
    Account, ActionKind, Call, ErrorKind, Limits, Locator, Platform, PlatformId, Shape, Spec, later,
};
use tokio::sync::oneshot;

pub(crate) use crate::handles::usage::Visit;
use crate::records::account::{ACCOUNT_STATUS, AccountKey, AccountStatus};
use crate::rules::pacing::Budget;
use crate::rules::policy::MINUTE;
use crate::runtime::platform::{CircuitChange, Job, PlatformView, stored};
pub(crate) use crate::runtime::platform::{Lane, Message};
use crate::{Ctx, Durability, Failure, FailureKind, Observation, Result};
use client::Mounted;
pub use client::PlatformSetup;
pub(crate) use client::Station;
use host::JobHost;
pub use reads::Listing;

/// How long a call waits for a crashed actor to come back.
const RESTART_WAIT: Duration = Duration::from_secs(2);

/// A platform, as one call sees it.
#[derive(Clone)]
pub struct PlatformHandle {
    ctx: Ctx,
    pub(crate) station: Arc<Station>,
    pub(crate) mounted: Arc<Mounted>,
}

impl PlatformHandle {
    pub(crate) fn new(ctx: Ctx, station: Arc<Station>) -> Self {
        Self { mounted: station.mounted(), ctx, station }
    }

    /// The call that this belongs to.
    pub fn ctx(&self) -> &Ctx {
        &self.ctx
    }

    /// The platform's name.
    pub fn id(&self) -> &PlatformId {
        &self.station.id
    }

    /// The platform's fixed facts.
    pub fn spec(&self) -> &Spec {
        &self.mounted.spec
    }

    /// Names the credentials in use.
    pub fn account_key(&self) -> &AccountKey {
        &self.mounted.account
    }

    /// The page where a person can see an item.
    pub fn web_url(&self, item: &Locator) -> Option<String> {
        self.mounted.setup.platform.web_url(item)
    }

    /// The circuit and the budgets. Makes no request.
    pub async fn view(&self) -> Result<PlatformView> {
        let (limits, reply_kind) = (self.limits().await?, self.paced_as(ActionKind::Reply));
        self.ask(|reply| Message::Observe { limits, reply_kind, reply }).await
    }

    /// Changes the circuit, and returns once that is stored.
    pub async fn set_circuit(&self, change: CircuitChange) -> Result<PlatformView> {
        self.send(Message::Change(change)).await?;
        let view = self.view().await?;
        self.ctx.state().read(|_| Ok(())).await?;
        Ok(view)
    }

    /// Makes the actor take up the stored breaker and pacing, after a backup has replaced them.
    pub async fn reload(&self) -> Result<()> {
        let (breaker, pacing) = stored(self.ctx.state(), self.id().clone()).await?;
        self.send(Message::Reload(breaker, pacing)).await
    }

    /// Runs `work` on the client as a read: behind the breaker, each request within the budget.
    pub async fn read<T, F>(
        &self,
        work: impl FnOnce(Arc<dyn Platform>, Call) -> F + Send + 'static,
    ) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = platforms::Result<T>> + Send + 'static,
    {
        self.run(Lane::Read, work).await
    }

    /// The cooldown that a write of `kind` shares.
    pub(crate) fn paced_as(&self, kind: ActionKind) -> ActionKind {
        if kind.is_speech() && self.spec().shape == Shape::Stream { ActionKind::Post } else { kind }
    }

    pub(crate) async fn limits(&self) -> Result<Limits> {
        Ok(self.mounted.limits(&self.known_account().await?, self.ctx.now()))
    }

    pub(crate) async fn run<T, F>(
        &self,
        lane: Lane,
        work: impl FnOnce(Arc<dyn Platform>, Call) -> F + Send + 'static,
    ) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = platforms::Result<T>> + Send + 'static,
    {
        let visit = self.ctx.visit(&self.station)?;
        let account = self.known_account().await?;
        let limits = self.mounted.limits(&account, self.ctx.now());
        let host = Arc::new(JobHost::new(self.clone(), visit.clone(), lane, limits));
        let (reply, answer) = oneshot::channel();
        let start = Box::new(move |admission: Result<bool>| {
            async move {
                let outcome = match admission {
                    Ok(probe) => perform(host, account, probe, work).await,
                    Err(refusal) => Err(refusal),
                };
                drop(reply.send(outcome));
            }
            .boxed()
        });
        self.send(Message::Run(Job { visit: visit.id, lane, start })).await?;
        let outcome = answer.await.unwrap_or_else(|_| Err(self.crashed()));
        match &outcome {
            Err(failure) if turns_away(failure) => visit.tally().skip = Some(failure.clone()),
            Err(_) => {}
            // It answers again, so the call was not turned away after all.
            Ok(_) => drop(visit.tally().skip.take_if(|failure| failure.is_outage())),
        }
        outcome
    }

    pub(crate) async fn ask<T>(&self, message: impl FnOnce(oneshot::Sender<T>) -> Message) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        self.send(message(reply)).await?;
        answer.await.map_err(|_| self.crashed())
    }

    /// Sends without waiting for an actor that is being restarted.
    pub(crate) fn tell(&self, message: Message) {
        if let Some(actor) = self.station.actor.borrow().as_ref() {
            drop(actor.cast(message));
        }
    }

    async fn send(&self, message: Message) -> Result<()> {
        let mut slot = self.station.actor.subscribe();
        let running = tokio::time::timeout(RESTART_WAIT, slot.wait_for(Option::is_some)).await;
        let actor = running.ok().and_then(Result::ok).and_then(|actor| actor.clone());
        actor.and_then(|actor| actor.cast(message).ok()).ok_or_else(|| self.crashed())
    }

    fn crashed(&self) -> Failure {
        Failure::new(
            FailureKind::Internal,
            format!("{}'s client crashed and is being restarted; call again", self.id()),
        )
    }

    /// Lets the pacing and our status learn from a failed job.
    fn learn(&self, lane: Lane, error: &mut platforms::Error, sent: bool) {
        let write = if let Lane::Write(kind) = lane { Some(kind) } else { None };
        if sent && matches!(error.kind, ErrorKind::RateLimited | ErrorKind::Cooldown) && lane != Lane::Urgent
        {
            let now = self.ctx.now();
            let until = error.until.filter(|until| *until > now).unwrap_or(later(now, MINUTE));
            error.until = Some(until);
            let budget = match write {
                Some(kind) if error.kind == ErrorKind::Cooldown => Budget::Kind(self.paced_as(kind)),
                Some(_) => Budget::Writes,
                None => Budget::Reads,
            };
            self.tell(Message::Hold(budget, until));
        }
        if AccountStatus::is_touched_by(error) {
            let (id, account, error) = (self.id().clone(), self.account_key().clone(), error.clone());
            self.ctx.state().note(Durability::Flushed, move |tx| {
                let now = tx.now();
                tx.update(&ACCOUNT_STATUS, &id, |status| status.refused(&account, write, &error, now))
            });
        }
    }
}

/// Whether a failure is a reason to leave the platform alone, and not a matter of one item.
fn turns_away(failure: &Failure) -> bool {
    use ErrorKind::{MissingCredentials, NotFound, Rejected, Unsupported};
    ![MissingCredentials, NotFound, Rejected, Unsupported].into_iter().any(|kind| failure.is(kind))
}

/// Runs an admitted job, and tells the actor what it has to know before the caller hears back.
async fn perform<T, F>(
    host: Arc<JobHost>,
    account: Account,
    probe: bool,
    work: impl FnOnce(Arc<dyn Platform>, Call) -> F,
) -> Result<T>
where
    F: Future<Output = platforms::Result<T>>,
{
    let link = &host.link;
    let call = Call::new(link.ctx.http().clone(), host.clone(), account);
    let platform = &link.mounted.setup.platform;
    let job = async {
        let outcome = work(platform.clone(), call).await;
        link.ctx.shared().learn_secrets(link.id(), platform.secrets());
        outcome
    };
    let guarded = AssertUnwindSafe(job).catch_unwind();
    let finished = tokio::select! {
        finished = guarded => finished,
        // A write is never abandoned half-way.
        () = link.ctx.interrupted(), if matches!(host.lane, Lane::Read | Lane::Probe) => {
            Ok(Err(platforms::Error::new(ErrorKind::OutOfTime, "the call was interrupted")))
        }
    };
    let Ok(mut outcome) = finished else {
        if let Some(actor) = link.station.actor.send_replace(None) {
            drop(actor.cast(Message::Panicked));
        }
        return Err(link.crashed());
    };

    let outage = outcome.as_ref().err().filter(|error| error.kind.is_outage()).map(ToString::to_string);
    if let Err(error) = &mut outcome {
        let sent = !host.held_back.load(Ordering::Relaxed);
        link.learn(host.lane, error, sent);
        host.visit.tally().api.errors += u64::from(sent && host.asked.load(Ordering::Relaxed));
    }
    if probe {
        let answered = outcome.is_ok() || host.succeeded.load(Ordering::Relaxed);
        let verdict = if answered { Some(Observation::Success) } else { outage.map(Observation::Failure) };
        host.visit.tally().probed |= verdict.is_some();
        link.tell(Message::Probed(verdict));
    } else if outage.is_some() {
        host.visit.tally().outage = outage;
    }
    outcome.map_err(|error| Failure::of(link.id(), &error))
}
