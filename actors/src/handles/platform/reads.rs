//! A link's typed reads. Blocked authors are taken out here, so no tool can forget to.

use moltkeeper_platforms::{
    Account, Channel, ErrorKind, FeedQuery, InboxPage, Item, ItemId, Locator, PeopleQuery, Profile, Replies,
    SearchQuery, Thread, Tier, Untrusted, later,
};

use super::{Lane, PlatformHandle};
use crate::records::account::{ACCOUNT_STATUS, ACCOUNTS, AccountStatus, KnownAccount, Problem};
use crate::rules::policy::{DAY, MINUTE};
use crate::{Failure, FailureKind, Result};

/// Items from a feed or a search.
#[derive(Debug, Clone)]
pub struct Listing {
    /// Those that may be shown.
    pub items: Vec<Item>,
    /// How many were by blocked authors.
    pub hidden: usize,
    /// The last id that the platform returned, hidden or not, for reading on from.
    pub last: Option<ItemId>,
}

impl PlatformHandle {
    /// A feed.
    pub async fn feed(&self, query: FeedQuery) -> Result<Listing> {
        let items = self.read(|platform, call| async move { platform.feed(&call, &query).await }).await?;
        Ok(self.listing(items))
    }

    /// Items that match a text.
    pub async fn search(&self, query: SearchQuery) -> Result<Listing> {
        let items = self.read(|platform, call| async move { platform.search(&call, &query).await }).await?;
        Ok(self.listing(items))
    }

    /// A post without its replies. A blocked author's post comes without its words.
    pub async fn item(&self, locator: Locator) -> Result<Item> {
        let post = self.read(|platform, call| async move { platform.item(&call, &locator).await }).await?;
        Ok(self.masked(post))
    }

    /// The replies under a post. Those under a blocked author's reply stay.
    pub async fn replies(&self, locator: Locator, want: usize) -> Result<Replies> {
        let mut replies = self
            .read(move |platform, call| async move { platform.replies(&call, &locator, want).await })
            .await?;
        replies.items.retain(|item| !self.ctx().is_blocked(&item.author));
        Ok(replies)
    }

    /// A post with its replies, filtered as [`item`](Self::item) and [`replies`](Self::replies) are.
    pub async fn thread(&self, locator: Locator, want: usize) -> Result<Thread> {
        let mut thread = self
            .read(move |platform, call| async move { platform.thread(&call, &locator, want).await })
            .await?;
        self.mark_visited();
        thread.before.retain(|item| !self.ctx().is_blocked(&item.author));
        thread.replies.items.retain(|item| !self.ctx().is_blocked(&item.author));
        thread.post = self.masked(thread.post);
        Ok(thread)
    }

    /// One step through what was said to us.
    pub async fn inbox(&self, cursor: Option<String>) -> Result<InboxPage> {
        let mut page =
            self.read(|platform, call| async move { platform.inbox(&call, cursor.as_deref()).await }).await?;
        page.notices.retain(|notice| !self.ctx().is_blocked(&notice.item.author));
        Ok(page)
    }

    /// The profile of `name`, or our own.
    pub async fn profile(&self, name: Option<String>) -> Result<Profile> {
        let profile =
            self.read(|platform, call| async move { platform.profile(&call, name.as_deref()).await }).await?;
        if self.ctx().is_blocked(&profile.name) {
            return Err(Failure::new(FailureKind::NotAllowed, "that author is on the blocklist"));
        }
        Ok(profile)
    }

    /// Up to `limit` accounts.
    pub async fn people(&self, query: PeopleQuery, limit: usize) -> Result<Vec<Profile>> {
        let mut people = self
            .read(move |platform, call| async move { platform.people(&call, &query, limit).await })
            .await?;
        people.retain(|person| !self.ctx().is_blocked(&person.name));
        Ok(people)
    }

    /// The platform's submolts or boards.
    pub async fn channels(&self) -> Result<Vec<Channel>> {
        self.read(|platform, call| async move { platform.channels(&call).await }).await
    }

    /// Probes the platform now, even through an open circuit.
    pub async fn probe(&self) -> Result<()> {
        self.run(Lane::Probe, |platform, call| async move { platform.health(&call).await }).await
    }

    /// Probes a half-open circuit, or an open one whose early probe is due. Returns the outcome.
    pub async fn probe_if_due(&self) -> Option<Result<()>> {
        let breaker = self.view().await.ok()?.breaker;
        match breaker.wants_probe(&self.ctx().policy().circuit, self.ctx().now()) {
            true => Some(self.probe().await),
            false => None,
        }
    }

    /// What is known of our account. Makes no request.
    pub async fn known_account(&self) -> Result<Account> {
        let mut account = self.known().await?.account;
        account.name = account.name.or_else(|| self.mounted.setup.name.clone());
        Ok(account)
    }

    /// Our account, asking the platform about once a day. Only an outage makes this fail.
    pub async fn account(&self) -> Result<Account> {
        let due = |known: KnownAccount| known.check_at.is_none_or(|at| at <= self.ctx().now());
        if self.may_check_account() && due(self.known().await?) {
            let _turn = tokio::time::timeout(self.ctx().time_left(), self.station.account_turn.lock()).await;
            if due(self.known().await?) {
                match self.check_account().await {
                    Err(failure) if failure.is_outage() => return Err(failure),
                    _ => {}
                }
            }
        }
        self.known_account().await
    }

    /// Whether there are credentials, and this call may do what proving them takes.
    pub fn may_check_account(&self) -> bool {
        self.spec().missing_setting.is_none() && (self.ctx().may_send() || !self.spec().account_check_shows)
    }

    /// Proves the credentials now.
    pub async fn check_account(&self) -> Result<Account> {
        let checked = self.read(|platform, call| async move { platform.account(&call).await }).await;
        let now = self.ctx().now();
        match &checked {
            Ok(account) => {
                let id = self.id().clone();
                self.ctx()
                    .state()
                    .write(move |tx| tx.update(&ACCOUNT_STATUS, &id, |status| status.accepted(None)))
                    .await?;
                self.learn_account(account.clone(), Some(later(now, DAY))).await?;
            }
            Err(failure)
                if failure.is_outage()
                    || failure.kind == FailureKind::CircuitOpen
                    || failure.is(ErrorKind::OutOfTime) => {}
            Err(_) => self.learn_account(Account::default(), Some(later(now, 10 * MINUTE))).await?,
        }
        checked?;
        self.known_account().await
    }

    /// Whatever keeps the account from writing.
    pub async fn account_status(&self) -> Result<AccountStatus> {
        let id = self.id().clone();
        self.ctx().state().read(move |tx| tx.get_or_default(&ACCOUNT_STATUS, &id)).await
    }

    /// What needs a person here.
    pub async fn problems(&self) -> Result<Vec<Problem>> {
        let max_failed = self.ctx().policy().conduct.max_failed_challenges;
        Ok(self.account_status().await?.problems(self.id(), self.account_key(), max_failed, self.ctx().now()))
    }

    /// Keeps what `learned` adds to our knowledge of the account.
    pub(crate) async fn learn_account(
        &self,
        learned: Account,
        check_at: Option<moltkeeper_platforms::Time>,
    ) -> Result<()> {
        let mut known = self.known().await?;
        known.account.name = learned.name.or(known.account.name);
        if learned.tier != Tier::Unknown {
            known.account.tier = learned.tier;
        }
        known.check_at = check_at.or(known.check_at);
        *self.station.known.lock().await = Some(known.clone());
        let key = (self.id().clone(), self.account_key().0.clone());
        self.ctx().state().write(move |tx| tx.put(&ACCOUNTS, &key, &known)).await
    }

    async fn known(&self) -> Result<KnownAccount> {
        let mut slot = self.station.known.lock().await;
        if let Some(known) = &*slot {
            return Ok(known.clone());
        }
        let key = (self.id().clone(), self.station.mounted().account.0.clone());
        let known = self.ctx().state().read(move |tx| tx.get_or_default(&ACCOUNTS, &key)).await?;
        Ok(slot.insert(known).clone())
    }

    pub(crate) fn mark_visited(&self) {
        if let Ok(visit) = self.ctx().visit(&self.station) {
            visit.tally().engaged = true;
        }
    }

    fn listing(&self, mut items: Vec<Item>) -> Listing {
        self.mark_visited();
        let (total, last) = (items.len(), items.last().map(|item| item.locator.id.clone()));
        items.retain(|item| !self.ctx().is_blocked(&item.author));
        Listing { hidden: total - items.len(), items, last }
    }

    fn masked(&self, mut post: Item) -> Item {
        if self.ctx().is_blocked(&post.author) {
            (post.text, post.title, post.url) = (Untrusted::default(), None, None);
        }
        post
    }
}
