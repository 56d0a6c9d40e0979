//! Fetching what was said to us.

use std::time::Duration;

use chrono::TimeDelta;
use moltkeeper_actors::journal::{self, Stage};
use moltkeeper_actors::records::own_account;
use moltkeeper_actors::{Failure, PlatformHandle, Result, Tx};
use moltkeeper_platforms::{Account, ErrorKind, InboxPage, OwnMessage, PlatformId, Time, Visibility};

use super::items::{self, InboxList};
use super::list::InboxView;
use crate::app::WithApp;
use crate::reads::fetch;

/// Pages of a backlog fetched in one call. The stored cursor lets the next call continue.
const PAGES_PER_CALL: usize = 2;
/// One platform that hangs must not hold up what the others have to say for long.
pub(super) const FETCH_TIME: Duration = Duration::from_secs(15);

impl InboxView<'_> {
    /// Fetches what is new on one platform, and checks that its items still wait. Returns whether
    /// there is more to fetch or check.
    pub(crate) async fn refresh(&self, platform: &PlatformHandle) -> Result<bool> {
        // First, because learning the account decides whose cursor and items are in the store.
        let account = platform.account().await?;
        if !owns_inbox(platform).await? {
            // The platform's own refusal, if it has one, says best what is wrong with the credentials.
            next_page(platform, None).await?;
            let cause =
                format!("{} has not said whose the new credentials are; try again later", platform.id());
            return Err(Failure::not_allowed(cause));
        }
        let mut more = false;
        for _ in 0..PAGES_PER_CALL {
            let cursor = platform.read_store(items::cursor).await?;
            let Some(page) = next_page(platform, cursor.clone()).await? else { return Ok(false) };
            more = page.more;
            self.store(platform, account.clone(), cursor, page).await?;
            if !more {
                break;
            }
        }
        // What was looked up before a failure is shown all the same, so it is judged first.
        let checked = self.check_items(platform, &account).await;
        self.assess(platform, &account).await?;
        Ok(checked? || more)
    }

    /// Stores `page` in one batch, so that the cursor never passes a notice that was not stored.
    async fn store(
        &self,
        platform: &PlatformHandle,
        account: Account,
        cursor: Option<String>,
        page: InboxPage,
    ) -> Result<()> {
        let stale_before = stale_before(platform);
        let closes_answered = platform.inbox_policy().close_answered_elsewhere;
        let stored = platform.write_store(move |tx, on| {
            for notice in &page.notices {
                let item = &notice.item;
                let unreadable = item.visibility == Visibility::Deleted || item.withheld.is_some();
                if !unreadable && !account.wrote(item) && !journal::is_ours(tx, on, &item.locator.id)? {
                    items::add(tx, on, notice, stale_before)?;
                }
            }
            // If another call has stored this page meanwhile, its messages have each closed an item already.
            if closes_answered && items::cursor(tx, on)? == cursor {
                page.own_messages.iter().try_for_each(|message| close_answered(tx, on, message))?;
            }
            let moved = page.cursor.filter(|new| Some(new) != cursor.as_ref());
            moved.map_or(Ok(()), |new| items::set_cursor(tx, on, &new))
        });
        stored.await
    }
}

/// `None` if the platform has no inbox, or none without the credentials that we lack.
async fn next_page(platform: &PlatformHandle, cursor: Option<String>) -> Result<Option<InboxPage>> {
    let lacks_credentials = platform.spec().missing_setting.is_some();
    match fetch::inbox(platform, cursor).await {
        Err(failure) if failure.is(ErrorKind::Unsupported) => Ok(None),
        Err(failure) if failure.is(ErrorKind::MissingCredentials) && lacks_credentials => Ok(None),
        page => page.map(Some),
    }
}

/// Closes what `message` answers, if another client sent it. Our own replies name their item.
fn close_answered(tx: &mut Tx, platform: &PlatformId, message: &OwnMessage) -> Result<()> {
    if message.addressees.is_empty() || journal::is_ours(tx, platform, &message.id)? {
        return Ok(());
    }
    let may_be_this = |entry: &journal::Entry| {
        entry.platform == *platform && matches!(entry.stage, Stage::Sending | Stage::Unknown { .. })
    };
    if journal::open_entries(tx)?.iter().any(may_be_this) {
        return Ok(());
    }
    let mut open = items::on(tx, InboxList::Waiting, platform)?;
    open.extend(items::on(tx, InboxList::SetAside, platform)?);
    for addressee in &message.addressees {
        let theirs = open.iter().filter(|item| item.author.as_ref().is_some_and(|by| by.same_as(addressee)));
        if let Some(last) = theirs.filter(|item| item.at < message.at).max_by_key(|item| item.at) {
            items::close_answered_elsewhere(tx, platform, &last.locator.id)?;
        }
    }
    Ok(())
}

/// What was said before this moment, by the platform's clock, is too old to wait for an answer.
pub(crate) fn stale_before(platform: &PlatformHandle) -> Option<Time> {
    let max_age = TimeDelta::from_std(platform.inbox_policy().max_age).ok().filter(|age| !age.is_zero());
    platform.server_now().checked_sub_signed(max_age?)
}

/// Whether the stored inbox may be used. Under new credentials it may not, until the platform has said whose they are.
pub(super) async fn owns_inbox(platform: &PlatformHandle) -> Result<bool> {
    if platform.spec().missing_setting.is_some() {
        return Ok(true);
    }
    let key = platform.account_key().clone();
    Ok(!platform.read_store(move |tx, on| own_account::may_be_anothers(tx, on, &key)).await?)
}

/// Those of `platforms` whose stored inbox may be used, in the order of their names.
pub(super) async fn owned(platforms: &[PlatformHandle]) -> Result<Vec<PlatformHandle>> {
    let mut owned = Vec::new();
    for platform in platforms {
        owned.extend(owns_inbox(platform).await?.then(|| platform.clone()));
    }
    owned.sort_by(|one, other| one.id().cmp(other.id()));
    Ok(owned)
}
