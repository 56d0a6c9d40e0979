//! Our own account on a platform: who we are there, and whether we may write.

use moltkeeper_platforms::{Account, ActionKind, Error, ErrorKind, PlatformId, Time, Zone, later};

use super::services::LOGINS;
use super::{Message, PlatformHandle};
use crate::journal::{self, UnknownWrites, visibility};
use crate::records::account::{ACCOUNT_STATUS, AccountStatus, Problem};
use crate::records::pause::{self, Pause};
use crate::records::{clock, concerns};
use crate::rules::policy::{DAY, MINUTE};
use crate::{Durability, Failure, FailureKind, Result, ServerHold, Untried};

impl PlatformHandle {
    /// What is known of our account. Makes no request.
    pub async fn known_account(&self) -> Result<Account> {
        self.ask(Message::Account).await
    }

    /// Our account, asking the platform about once a day. Only an outage makes this fail.
    pub async fn account(&self) -> Result<Account> {
        if self.may_check_account() {
            let reservation =
                tokio::time::timeout(self.time_left(), self.ask(Message::BeginAccountCheck)).await;
            if let Some(_reservation) = reservation.unwrap_or(Ok(None))?
                && let Err(failure) = self.check_account().await
                && failure.is_outage()
            {
                return Err(failure);
            }
        }
        self.known_account().await
    }

    /// Fails, naming the setting, if there are no credentials for this platform.
    pub fn require_credentials(&self) -> Result<()> {
        let missing = self.spec().missing_setting.as_ref();
        missing.map_or(Ok(()), |setting| Err(Failure::of(self.id(), &Error::missing_credentials(setting))))
    }

    /// Whether there are credentials and this call may check them. If the check is visible on the platform,
    /// only a call that may send is allowed to make it.
    pub fn may_check_account(&self) -> bool {
        self.spec().missing_setting.is_none() && (self.call().may_send() || !self.spec().account_check_shows)
    }

    /// Asks the platform about our account now, which tests the credentials, and stores what it learns.
    pub async fn check_account(&self) -> Result<Account> {
        let checked = self.read(|client, call| async move { client.account(&call).await }).await;
        let now = self.now();
        match &checked {
            Ok(account) => {
                self.learn_account(account.clone(), Some(later(now, DAY))).await?;
                let not_suspended = self.spec().account_check_finds_suspension;
                let is_proved = self.spec().account_check_proves_key;
                let (key, restrictions) = (self.account_key().clone(), account.restrictions.clone());
                let noted = self.write_store(move |tx, id| {
                    concerns::checked(tx, id, key, restrictions)?;
                    let lifted = tx.update(&ACCOUNT_STATUS, id, |status| {
                        if is_proved {
                            status.accepted(None);
                        }
                        status.suspension.take_if(|_| not_suspended).is_some()
                    })?;
                    if lifted { journal::make_due(tx, Some(id)) } else { Ok(()) }
                });
                noted.await?;
                if is_proved {
                    self.tell(Message::KeyAccepted(self.account_key().clone()));
                }
            }
            // These say nothing about the credentials, so the next call asks again.
            Err(failure)
                if failure.is_outage()
                    || matches!(failure.kind, FailureKind::CircuitOpen | FailureKind::Limit)
                    || failure.is(ErrorKind::OutOfTime) => {}
            Err(_) => self.learn_account(Account::default(), Some(later(now, 10 * MINUTE))).await?,
        }
        checked.inspect_err(|failure| self.note_general_failure(failure))?;
        self.known_account().await
    }

    /// Fails if the platform refuses the credentials. The platform is asked only if they are new, are due for
    /// a check, or were refused before.
    pub async fn try_key(&self) -> Result<()> {
        let is_refused = async || {
            Ok::<_, Failure>(self.account_status().await?.is_locked_out(self.account_key(), self.now()))
        };
        let is_new = self.view().await?.breaker.untried == Some(Untried::NewKey);
        if !self.may_check_account() {
            return Ok(());
        }
        if !is_new && !is_refused().await? {
            self.account().await?;
        }
        if (is_new || is_refused().await?)
            && let Err(failure) = self.check_account().await
            && !failure.is(ErrorKind::Unsupported)
        {
            return Err(failure);
        }
        Ok(())
    }

    /// The stored facts that can keep the account from writing, such as a suspension or failed challenges.
    pub async fn account_status(&self) -> Result<AccountStatus> {
        let read = self.write_store(move |tx, id| {
            journal::clock_correction::keep_up(tx)?;
            tx.get_or_default(&ACCOUNT_STATUS, id)
        });
        read.await
    }

    /// The operator's pause on writing here, if there is one.
    pub async fn pause(&self) -> Result<Option<Pause>> {
        self.read_store(pause::on).await
    }

    /// The pause on this platform alone, if there is one.
    pub async fn own_pause(&self) -> Result<Option<Pause>> {
        Ok(self.state().read(pause::current).await?.platforms.remove(self.id()))
    }

    /// Drops the stored login, and with it any refusal of one that the client remembers.
    pub(crate) async fn forget_login(&self) -> Result<()> {
        let key = self.client.login_key.clone();
        let forgotten = self.state().write(move |tx| {
            tx.remove(&LOGINS, &key);
            Ok(())
        });
        forgotten.await
    }

    /// The writes of unknown outcome, if there are so many that no more text may be sent. Each may hide a
    /// failed challenge, and too many of those get the account suspended.
    pub async fn unknown_writes(&self, status: &AccountStatus) -> Result<Option<UnknownWrites>> {
        if !self.spec().challenges {
            return Ok(None);
        }
        let open = self.state().read(journal::open_entries).await?;
        let room = self.policy().writes.max_failed_challenges.saturating_sub(status.failed_challenges);
        Ok(UnknownWrites::among(open.iter().filter(|entry| entry.platform == *self.id()), room))
    }

    /// Whether failed challenges have stopped all writes.
    pub fn writes_stopped(&self, status: &AccountStatus) -> bool {
        status.is_stopped(self.policy().writes.max_failed_challenges)
    }

    /// The problems on this platform that need the operator's attention.
    pub async fn problems(&self) -> Result<Vec<Problem>> {
        let max_failed = self.policy().writes.max_failed_challenges;
        let (id, status, now) = (self.id(), self.account_status().await?, self.now());
        let key_variable = self.client.setup.key_variable.as_deref();
        let mut problems =
            status.problems(id, self.account_key(), key_variable, max_failed, now, self.zone());
        problems.extend(self.unknown_writes(&status).await?.and_then(|writes| writes.problem(id, now)));
        let view = self.view().await?;
        problems.extend(view.write_hold.and_then(|hold| long_hold(id, "writes", hold, self.zone())));
        problems.extend(view.read_hold.and_then(|hold| long_hold(id, "reads", hold, self.zone())));
        problems.extend(clock::problem(&self.state().read(clock::timeline).await?, id));
        let (key, sends) = (self.account_key().clone(), self.call().mode().sends());
        problems.extend(self.read_store(move |tx, id| concerns::problems(tx, id, &key, sends)).await?);
        problems.extend(self.read_store(visibility::problem).await?);
        Ok(problems)
    }

    /// Takes the `failure` of a read that was made for a write of `kind`. If the key was refused, pauses
    /// writes of that kind, as if the write itself had been refused. Returns `failure` unchanged.
    pub fn pause_if_key_refused(&self, kind: ActionKind, failure: Failure) -> Failure {
        if failure.is(ErrorKind::BadKey) {
            let (id, account) = (self.id().clone(), self.account_key().clone());
            self.state().note(Durability::Flushed, move |tx| {
                let now = tx.now();
                tx.update(&ACCOUNT_STATUS, &id, |status| status.pause_too(&account, kind, now))
            });
        }
        failure
    }

    /// Keeps what `learned` adds to our knowledge of the account. `check_at` is when to ask again.
    pub(crate) async fn learn_account(&self, learned: Account, check_at: Option<Time>) -> Result<()> {
        let key = self.account_key();
        self.ask(|done| Message::LearnAccount { key: key.clone(), learned: learned.clone(), check_at, done })
            .await
    }
}

/// Reports a wait of more than a day as a problem. Even a daily cap ends within a day, so a longer wait is no
/// ordinary rate limit.
fn long_hold(platform: &PlatformId, requests: &str, hold: ServerHold, zone: &Zone) -> Option<Problem> {
    (hold.until > later(hold.since, DAY + 10 * MINUTE)).then(|| Problem {
        platform: platform.clone(),
        kind: format!("{requests}_held"),
        since: hold.since,
        problem: format!("the platform takes no {requests} until {}", zone.stamp(hold.until)),
        remedy: format!("See on the platform's site whether the account is restricted. The {requests} resume by themselves"),
    })
}
