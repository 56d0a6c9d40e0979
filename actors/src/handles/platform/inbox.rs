//! What the inbox needs to know of a platform, besides its notices.

use chrono::TimeDelta;
use moltkeeper_platforms::{Action, ErrorKind, Time};

use super::PlatformHandle;
use crate::records::{inbox, ownership};
use crate::{Durability, Failure, InboxPolicy, Result};

impl PlatformHandle {
    /// The `[inbox]` settings.
    pub fn inbox_policy(&self) -> InboxPolicy {
        self.policy().inbox
    }

    /// What was said before this moment, by the platform's clock, is too old to wait for an answer.
    pub fn stale_before(&self) -> Option<Time> {
        let max_age = TimeDelta::from_std(self.inbox_policy().max_age).ok().filter(|age| !age.is_zero());
        self.server_now().checked_sub_signed(max_age?)
    }

    /// Whether the stored inbox may be used. Under new credentials it may not, until
    /// [`account`](Self::account) has learned whose they are.
    pub async fn owns_inbox(&self) -> Result<bool> {
        if self.spec().missing_setting.is_some() {
            return Ok(true);
        }
        let (id, key) = (self.id().clone(), self.account_key().clone());
        Ok(!self.state().read(move |tx| ownership::may_be_anothers(tx, &id, &key)).await?)
    }

    /// Takes an item out of the inbox if `failure` shows that a reply found it gone.
    pub(crate) fn withdraw_if_gone(&self, action: &Action, failure: &Failure) {
        if let Action::Reply { to, .. } = action
            && failure.is(ErrorKind::NotFound)
        {
            let (id, to) = (self.id().clone(), to.clone());
            self.state().note(Durability::Flushed, move |tx| inbox::withdraw(tx, &id, &to));
        }
    }
}
