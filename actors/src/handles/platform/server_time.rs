//! The platform's own clock, as the `Date` headers of its answers show it.

use chrono::TimeDelta;
use moltkeeper_platforms::{ErrorKind, Time};

use super::{Message, PlatformHandle};
use crate::records::account::AccountStatus;
use crate::records::clock;
use crate::rules::timeline::TOLERANCE;
use crate::{Durability, Failure, FailureKind, Result};

/// A `Date` header has whole seconds and takes time to arrive, so clocks that differ by up to this much count
/// as equal.
const SAME_CLOCK: TimeDelta = TimeDelta::seconds(30);

/// What the platform's latest answer showed of its clock.
#[derive(Default)]
pub(super) struct Comparison {
    /// How far our clock was ahead.
    lead: TimeDelta,
    /// When the comparison was last stored. This avoids a write to the store for every answer.
    stored_at: Option<Time>,
    /// How many comparisons have been stored.
    readings: u64,
}

impl PlatformHandle {
    /// The present moment by the platform's clock, going by its latest answer. Until it has answered, this is
    /// our own time.
    pub fn server_now(&self) -> Time {
        let now = self.now();
        now.checked_sub_signed(self.address.server_clock.lock().lead).unwrap_or(now)
    }

    pub(super) fn saw_server_time(&self, server_time: Time) {
        let (now, mut known) = (self.now(), self.address.server_clock.lock());
        let lead = Some(now - server_time).filter(|lead| lead.abs() > SAME_CLOCK).unwrap_or_default();
        let unchanged = (lead - known.lead).abs() <= SAME_CLOCK;
        if !unchanged || known.stored_at.is_none_or(|at| (now - at).abs() >= TOLERANCE) {
            *known = Comparison { lead, stored_at: Some(now), readings: known.readings + 1 };
            self.tell(Message::ClockCompared(lead));
            let id = self.id().clone();
            self.state().note(Durability::Soon, move |tx| clock::compare(tx, &id, lead));
        }
    }

    /// After a jump of our clock, asks the platform what time it is. Returns whether it asked.
    pub(crate) async fn check_clock_if_in_doubt(&self) -> Result<bool> {
        let in_doubt = self.state().read(clock::timeline).await?.is_in_doubt();
        if in_doubt {
            self.ask_the_time().await;
        }
        Ok(in_doubt)
    }

    /// Before the first write after a wait that the server named, checks that the wait has ended by the
    /// server's clock too. Returns whether it asked the server, after which `status` may be out of date.
    pub(crate) async fn confirm_end_of_wait(&self, status: &AccountStatus) -> Result<bool> {
        let suspension = status.suspension.as_ref().map(|suspension| suspension.until);
        let is_unconfirmed = self.ask(|reply| Message::WaitEndedUnheard { suspension, reply }).await?;
        if is_unconfirmed {
            self.ask_the_time().await;
            // The actor handles messages in order, so once it answers this one it has adjusted the waits to
            // the server's clock.
            self.view().await?;
        }
        Ok(is_unconfirmed)
    }

    /// As [`read_clock`](Self::read_clock), for a caller that goes on with our own clock if there is no answer.
    async fn ask_the_time(&self) {
        drop(self.read_clock().await);
    }

    /// Makes a request only to read its `Date` header, which even a refusal has. Returns the present by the
    /// platform's clock, or `None` if the platform tells no time. Fails if it was not reached.
    pub async fn read_clock(&self) -> Result<Option<Time>> {
        let readings_before = {
            let mut known = self.address.server_clock.lock();
            known.stored_at = None;
            known.readings
        };
        let pinged = self.ping().await;
        let was_read = self.address.server_clock.lock().readings != readings_before;
        match pinged {
            _ if was_read => Ok(Some(self.server_now())),
            Ok(()) | Err(Failure { kind: FailureKind::Platform(ErrorKind::Unsupported), .. }) => Ok(None),
            Err(failure) => Err(failure),
        }
    }
}
