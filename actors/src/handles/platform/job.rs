//! Running a job on a platform's client, and telling the actor and the store what it showed.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures::FutureExt;
use futures::future::BoxFuture;
use moltkeeper_platforms::{
    self as platforms, Account, Action, ActionKind, Call, ErrorKind, Platform, Prepared, Time, later,
};

use super::services::JobServices;
use super::{Admission, JobKind, Message, Permit, PlatformClient, PlatformHandle};
use crate::handles::Origin;
use crate::records::account::{ACCOUNT_STATUS, AccountStatus};
use crate::rules::breaker::{Observer, Refusal};
use crate::rules::pacing::Budget;
use crate::rules::policy::MINUTE;
use crate::{Durability, Failure, FailureKind, Observation, Result};

/// A job that stores its result in a captured variable instead of returning it. With the result's type
/// erased, the code that runs jobs is compiled once.
type Job<'a> = Box<dyn FnOnce(Arc<dyn Platform>, Call) -> BoxFuture<'a, platforms::Result<()>> + Send + 'a>;

impl PlatformHandle {
    /// Runs `work` on the client as a read. The breaker must admit it, and each request is charged to the
    /// read budget.
    pub async fn read<T: Send, F>(&self, work: impl FnOnce(Arc<dyn Platform>, Call) -> F + Send) -> Result<T>
    where
        F: Future<Output = platforms::Result<T>> + Send,
    {
        self.run(JobKind::Read, work).await
    }

    pub(crate) async fn run<T: Send, F>(
        &self,
        job_kind: JobKind,
        work: impl FnOnce(Arc<dyn Platform>, Call) -> F + Send,
    ) -> Result<T>
    where
        F: Future<Output = platforms::Result<T>> + Send,
    {
        self.run_with(self.admit(job_kind).await?, work).await
    }

    /// Asks the breaker whether a job may run.
    pub(crate) async fn admit(&self, job_kind: JobKind) -> Result<Permit> {
        let usage = self.usage();
        usage.take_slot()?;
        let (call_id, overrides) = (usage.call_id, self.call().origin() == Origin::Takedown);
        let admitted = self.ask(|reply| Message::Admit(Admission { call_id, job_kind, overrides, reply }));
        admitted.await.flatten().inspect_err(|refusal| usage.tally.lock().turned_away = Some(refusal.clone()))
    }

    pub(crate) async fn run_with<T: Send, F>(
        &self,
        permit: Permit,
        work: impl FnOnce(Arc<dyn Platform>, Call) -> F + Send,
    ) -> Result<T>
    where
        F: Future<Output = platforms::Result<T>> + Send,
    {
        let mut value = None;
        let slot = &mut value;
        let job: Job = Box::new(move |client, call| {
            async move { work(client, call).await.map(|got| *slot = Some(got)) }.boxed()
        });
        self.perform(permit, job).await?;
        value.ok_or_else(|| self.crashed())
    }

    /// Probes the platform now, even through an open circuit.
    pub async fn probe(&self) -> Result<()> {
        let probed = self.run(JobKind::Probe, |platform, call| async move { platform.health(&call).await });
        probed.await.inspect_err(|failure| self.note_general_failure(failure))
    }

    /// Probes a half-open circuit, or an open one whose early probe is due. Returns the outcome.
    pub async fn probe_if_due(&self) -> Option<Result<()>> {
        let breaker = self.view().await.ok()?.breaker;
        if breaker.wants_probe(&self.policy().circuit, self.now()) { Some(self.probe().await) } else { None }
    }

    /// Makes the cheapest request that the platform has, as an ordinary read.
    pub(crate) async fn ping(&self) -> Result<()> {
        self.read(|client, call| async move { client.health(&call).await }).await
    }

    /// Has the client look up what it needs to send `write`. Nothing is sent.
    pub async fn prepare(&self, write: &Action) -> Result<Prepared> {
        let prepared = self.read(|client, call| async move {
            client.vet(write, call.account())?;
            client.prepare(&call, write).await
        });
        prepared.await
    }

    /// Refuses, without a request, a write that the platform would not take.
    pub async fn vet(&self, action: &Action) -> Result<()> {
        self.vet_as(&self.known_account().await?, action)
    }

    /// As [`vet`](Self::vet), for an account that is already known.
    pub fn vet_as(&self, account: &Account, action: &Action) -> Result<()> {
        let vet = AssertUnwindSafe(|| self.client.setup.platform.vet(action, account));
        match std::panic::catch_unwind(vet) {
            Ok(vetted) => vetted.map_err(|error| Failure::of(self.id(), &error)),
            Err(_) => Err(self.restart_after_panic(&self.client)),
        }
    }

    async fn perform(&self, permit: Permit, job: Job<'_>) -> Result<()> {
        let Permit { job_kind, client, account, probe, gate } = permit;
        let usage = self.usage();
        let services = Arc::new(JobServices::new(self.clone(), usage.clone(), job_kind, gate));
        let call = Call::new(self.platforms.shared.http.clone(), services.clone(), account);
        let job = async {
            let outcome = job(client.setup.platform.clone(), call).await;
            self.vault().learn(self.id(), client.setup.platform.secrets());
            outcome
        };
        let finished = tokio::select! {
            finished = AssertUnwindSafe(job).catch_unwind() => finished,
            // A write is never abandoned half-way.
            () = self.call().interrupted(), if matches!(job_kind, JobKind::Read | JobKind::Probe) => {
                Ok(Err(platforms::Error::new(ErrorKind::OutOfTime, "the call was interrupted")))
            }
        };
        let Ok(mut outcome) = finished else {
            let failure = self.restart_after_panic(&client);
            usage.tally.lock().turned_away = Some(failure.clone());
            return Err(failure);
        };

        let outage = outcome.as_ref().err().filter(|error| error.kind.is_outage()).map(ToString::to_string);
        if let Err(error) = &mut outcome {
            let from_server = !services.held_back.load(Ordering::Relaxed);
            self.learn_from(job_kind, error, from_server);
            let answered = from_server && services.asked.load(Ordering::Relaxed);
            let mut tally = usage.tally.lock();
            tally.api.errors += u64::from(answered);
            if answered && is_refusal(error.kind) {
                let weight = tally.refusal.as_ref().map_or(1, |earlier| earlier.weight);
                tally.refusal = Some(Refusal { cause: error.to_string(), weight });
            }
        }
        let mut tally = usage.tally.lock();
        if let Some(probe) = probe {
            let answered = outcome.is_ok() || services.succeeded.load(Ordering::Relaxed);
            let observation =
                if answered { Some(Observation::Success) } else { outage.map(Observation::Failure) };
            tally.probed |= observation.is_some();
            let observer =
                Observer { is_probe: true, in_background: self.call().origin() == Origin::Background };
            probe.end_with(Message::ProbeEnded(observation.zip(Some(observer))));
        } else if outage.is_some() {
            tally.outage = outage;
        }
        let outcome = outcome.map_err(|error| Failure::of(self.id(), &error));
        match &outcome {
            Err(failure) if turns_away(failure) => tally.turned_away = Some(failure.clone()),
            Err(_) => {}
            // The platform is answering again, so forget an outage that this call met earlier.
            Ok(()) => drop(tally.turned_away.take_if(|failure| failure.is_outage())),
        }
        outcome
    }

    /// Notes the failure of a request that names no particular item. A working platform should never refuse
    /// such a request, so the breaker gives this refusal more weight.
    pub fn note_general_failure(&self, failure: &Failure) {
        if matches!(failure.kind, FailureKind::Platform(kind) if is_refusal(kind))
            && let Some(refusal) = &mut self.usage().tally.lock().refusal
        {
            refusal.weight = Refusal::GENERAL;
        }
    }

    /// Has the actor restarted with a new client, unless `client` has been replaced already.
    fn restart_after_panic(&self, client: &Arc<PlatformClient>) -> Failure {
        self.platforms.shared.panics.report(&format!("{}'s client", self.id()));
        let in_use = Arc::ptr_eq(client, &self.address.client.borrow());
        if in_use && let Some(actor) = self.address.actor.replace(None) {
            drop(actor.cast(Message::ClientPanicked));
        }
        self.crashed()
    }

    /// Obeys a wait that the server named in its answer to a write of `kind`.
    pub(super) fn hold_writes(&self, kind: ActionKind, until: Time) {
        let is_for_one_kind =
            self.spec().general_limit_window.is_some_and(|window| until > later(self.now(), window));
        let budgets: &[Budget] = match is_for_one_kind {
            true if kind.is_speech() => &[Budget::Kind(ActionKind::Post), Budget::Kind(ActionKind::Reply)],
            true => &[Budget::Kind(kind)],
            false => &[Budget::Writes],
        };
        budgets.iter().for_each(|budget| self.tell(Message::Hold(*budget, until)));
    }

    /// Lets the pacing and the account's status learn from a failed job.
    fn learn_from(&self, job_kind: JobKind, error: &mut platforms::Error, from_server: bool) {
        let write = if let JobKind::Write(kind) = job_kind { Some(kind) } else { None };
        let limited = matches!(error.kind, ErrorKind::RateLimited | ErrorKind::Cooldown);
        if from_server && limited && job_kind != JobKind::Urgent {
            let now = self.now();
            let until = error.until.filter(|until| *until > now).unwrap_or(later(now, MINUTE));
            error.until = Some(until);
            match write {
                Some(kind) if error.kind == ErrorKind::Cooldown => {
                    self.tell(Message::Hold(Budget::Kind(self.client.paced_as(kind)), until))
                }
                Some(kind) => self.hold_writes(kind, until),
                None => self.tell(Message::Hold(Budget::Reads, until)),
            }
        }
        if AccountStatus::is_touched_by(error) {
            let (id, account, error) = (self.id().clone(), self.account_key().clone(), error.clone());
            self.state().note(Durability::Flushed, move |tx| {
                let now = tx.now();
                tx.update(&ACCOUNT_STATUS, &id, |status| status.refused(&account, write, &error, now))
            });
        }
    }
}

/// Whether the platform refused the request for a reason that has no handling of its own, unlike a bad key or
/// a rate limit.
fn is_refusal(kind: ErrorKind) -> bool {
    matches!(kind, ErrorKind::NotFound | ErrorKind::Rejected | ErrorKind::CdnBlocked | ErrorKind::Redirected)
}

/// Whether a failure is a reason to leave the platform alone, and not a matter of one item.
fn turns_away(failure: &Failure) -> bool {
    use ErrorKind::{Inconclusive, MissingCredentials, NotFound, Rejected, Unsupported};
    let about_one_item = [Inconclusive, MissingCredentials, NotFound, Rejected, Unsupported];
    !about_one_item.into_iter().any(|kind| failure.is(kind))
}
