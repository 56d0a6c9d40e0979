//! What stands between a journalled write and the network: status, the breaker, pacing and conduct.

use moltkeeper_platforms::{Action, ErrorKind, Prepared, Time, later};

use super::attempt::{Delivery, LEAST_TIME, Trigger};
use crate::handles::call::Origin;
use crate::handles::platform::Message;
use crate::journal::{Entry, EntryId, Stage, ledger};
use crate::records::account::{ACCOUNT_STATUS, AccountStatus, same_account};
use crate::rules::policy::{HOUR, MINUTE};
use crate::{Circuit, Failure, FailureKind, PlatformHandle, Result};

/// Why a write is not going now.
pub(crate) enum Obstacle {
    /// Our own pacing, or another write's open challenge. That is no failure.
    Turn { why: String, until: Option<Time>, wait_until: bool },
    /// It may pass, so text waits in the outbox.
    Passing(Failure),
    /// It will not pass.
    Final(Failure),
}

impl From<Failure> for Obstacle {
    fn from(failure: Failure) -> Self {
        use ErrorKind::{CdnBlocked, MissingCredentials, NotFound, Rejected, Unsupported};
        let lasting = [CdnBlocked, MissingCredentials, NotFound, Rejected, Unsupported]
            .into_iter()
            .any(|kind| failure.is(kind));
        if lasting || matches!(failure.kind, FailureKind::Conduct | FailureKind::Secret) {
            Self::Final(failure)
        } else {
            Self::Passing(failure)
        }
    }
}

/// What the store says about sending on one platform now.
pub(crate) struct Situation {
    status: AccountStatus,
    pub(crate) ours: bool,
    open_challenge: Option<(EntryId, Time)>,
    /// Unknown writes that may turn out to hold a challenge that nobody can answer.
    possibly_stranded: u32,
}

/// For a dry run: the checks that need the platform. Returns what the write would wait for.
pub(crate) async fn rehearse(link: &PlatformHandle, action: Action) -> Result<Option<Failure>> {
    let mut entry = Entry::new(EntryId(0), link.id().clone(), action, HOUR, link.ctx().now());
    entry.account = Some(link.account_key().clone());
    let mut delivery = Delivery::new(link, entry, Trigger::Fresh);
    let situation = delivery.look_around().await?;
    match delivery.clear_the_way(&situation, false).await {
        Ok(_) => Ok(None),
        Err(Obstacle::Turn { why, until, .. }) => {
            Ok(Some(Failure::new(FailureKind::Platform(ErrorKind::RateLimited), why).until(until)))
        }
        Err(Obstacle::Passing(failure)) => Ok(Some(failure)),
        Err(Obstacle::Final(failure)) => Err(failure),
    }
}

impl Delivery<'_> {
    /// Refreshes the entry and reads what else bears on it.
    pub(crate) async fn look_around(&mut self) -> Result<Situation> {
        let (entry, account) = (self.entry.clone(), self.link.account_key().clone());
        let rehearsal = entry.id == EntryId(0);
        if entry.account.as_ref() != Some(&account) {
            // After a key is rotated, only its account's name shows that the entry is still ours.
            drop(self.link.account().await);
        }
        let read = self.link.ctx().state().write(move |tx| {
            if !rehearsal {
                ledger::orphan_sends(tx, |other| other.platform == entry.platform)?;
            }
            let mut others = ledger::age(tx)?;
            others.retain(|other| {
                other.platform == entry.platform && other.id != entry.id && other.action.kind().is_speech()
            });
            let open_challenge = others.iter().find_map(|other| match &other.stage {
                Stage::Challenged { challenge, .. } => Some((other.id, challenge.expires_at)),
                _ => None,
            });
            let undecided =
                |other: &&Entry| matches!(other.stage, Stage::Unknown { .. }) && !other.is_long_absent();
            let situation = Situation {
                status: tx.get_or_default(&ACCOUNT_STATUS, &entry.platform)?,
                ours: entry
                    .account
                    .as_ref()
                    .map_or(Ok(false), |owner| same_account(tx, &entry.platform, owner, &account))?,
                open_challenge,
                possibly_stranded: others.iter().filter(undecided).count() as u32,
            };
            Ok((if rehearsal { entry } else { ledger::get(tx, entry.id)? }, situation))
        });
        let (entry, situation) = read.await?;
        self.entry = entry;
        Ok(situation)
    }

    /// Passes every gate between the journal and the network. With `charge`, takes the pacing slot.
    pub(crate) async fn clear_the_way(
        &mut self,
        situation: &Situation,
        charge: bool,
    ) -> Result<Prepared, Obstacle> {
        self.check_standing(situation)?;
        let link = self.link;
        if link.view().await?.circuit == Circuit::HalfOpen && link.ctx().origin() != Origin::Background {
            // A probe is never a write.
            link.read(|platform, call| async move { platform.health(&call).await })
                .await
                .map_err(Obstacle::Passing)?;
        }
        if self.trigger != Trigger::Fresh {
            self.pace(false).await?;
        }
        let prepared = self.prepare().await?;
        if link.ctx().is_cancelled() || link.ctx().is_stopping() || link.ctx().time_left() < LEAST_TIME {
            return Err(Obstacle::Turn {
                why: "the call ended before it could be sent".into(),
                until: None,
                wait_until: false,
            });
        }
        self.pace(charge).await?;
        Ok(prepared)
    }

    fn check_standing(&self, situation: &Situation) -> Result<(), Obstacle> {
        let (link, status, kind) = (self.link, &situation.status, self.entry.action.kind());
        let (platform, now) = (link.id(), link.ctx().now());
        let max_failed = link.ctx().policy().conduct.max_failed_challenges;
        if !situation.ours {
            let cause = "it was written under other credentials, and goes out under these only if the operator approves it";
            return Err(Failure::new(FailureKind::NeedsPerson, cause).into());
        }
        let asked_for = matches!(self.trigger, Trigger::Flush | Trigger::Insist);
        let paused = status.paused(platform, link.account_key(), kind, now).filter(|_| !asked_for);
        if let Some(failure) =
            status.stop(platform, max_failed).or(status.suspended(platform, now)).or(paused)
        {
            return Err(Obstacle::Passing(failure));
        }
        if !(link.spec().challenges && kind.is_speech()) {
            return Ok(());
        }
        let (why, until) = match situation.open_challenge {
            _ if link.ctx().origin() != Origin::Agent => {
                ("it goes out only in an agent's own call, as it may bring a challenge".into(), None)
            }
            Some((other, _)) => (format!("the challenge of entry {other} has to be answered first"), None),
            None if situation.possibly_stranded > 0
                && status.failed_challenges + situation.possibly_stranded >= max_failed =>
            {
                (
                    "earlier writes of unknown outcome have to be settled first".into(),
                    Some(later(now, 10 * MINUTE)),
                )
            }
            None => return Ok(()),
        };
        Err(Obstacle::Turn { why, until, wait_until: false })
    }

    async fn pace(&self, charge: bool) -> Result<(), Obstacle> {
        let (kind, limits) = (self.link.paced_as(self.entry.action.kind()), self.link.limits().await?);
        match self.link.ask(|reply| Message::AdmitWrite { kind, limits, charge, reply }).await? {
            None => Ok(()),
            until => {
                let why =
                    format!("{}'s limits allow no {} yet", self.link.id(), self.entry.action.kind().label());
                Err(Obstacle::Turn { why, until, wait_until: true })
            }
        }
    }

    /// The reads that the write needs, and the checks that depend on them.
    pub(crate) async fn prepare(&mut self) -> Result<Prepared, Obstacle> {
        let keyed =
            self.entry.prepared.as_ref().filter(|prepared| prepared.idempotent && self.entry.in_doubt);
        if let Some(prepared) = keyed.or(self.prepared.as_ref()) {
            return Ok(prepared.clone());
        }
        let (link, action) = (self.link, self.entry.action.clone());
        // Again, for entries that were imported or that waited while a credential was added.
        link.ctx().check_outbound(&action.fields())?;
        if action.kind().is_speech() {
            link.account().await?;
        }
        let prepared = link.read(|platform, call| async move {
            platform.vet(&action, call.account())?;
            platform.prepare(&call, &action).await
        });
        let prepared = prepared.await?;
        if prepared.uninvited && link.ctx().policy().conduct.only_when_invited {
            let who = prepared.addressee.as_ref().map_or("its author".into(), ToString::to_string);
            let cause = format!(
                "that post does not mention or answer you, and {who} does not follow you; on {} a bot waits to be addressed",
                link.id()
            );
            return Err(Failure::new(FailureKind::Conduct, cause).into());
        }
        Ok(self.prepared.insert(prepared).clone())
    }
}
