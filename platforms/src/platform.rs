//! The trait that a platform implements.

use async_trait::async_trait;
use secrecy::SecretString;

use crate::{
    Account, Action, Call, Channel, Counts, Error, FeedQuery, InboxPage, Item, ItemId, Locator, Name,
    NoticeState, Outgoing, PeopleQuery, Prepared, Profile, Receipt, Recognised, Replies, Result, SearchQuery,
    Sighting, Spec, Thread, Verdict,
};

/// A site that the agent takes part in.
///
/// Only [`spec`](Self::spec) and [`feed`](Self::feed) are required. An implementation makes its
/// requests through the [`Call`] that it is handed, and never retries or waits: the breaker,
/// pacing, journal and content checks are applied around it.
///
/// moltkeeper's guarantees also depend on these rules:
///
/// - Give each item an [`ItemId`] that is unique across all of the platform's items.
/// - If accounts have ids that outlast a rename, give each author's with [`Name::with_account`].
/// - Keep the site's words in [`Untrusted`](crate::Untrusted) and [`Name`], and out of an error's `cause`.
/// - Return the right [`ErrorKind`](crate::ErrorKind), since it says whether a write may have been stored.
///   [`Response::json`](crate::Response::json) picks it from the status.
/// - If any item can be private, set [`Spec::has_private_items`] and each item's audience. Where a closed room
///   or repository decides who reads, also set [`Details::group`](crate::Details::group) and
///   [`Prepared::group`].
///
/// A tool that needs a method which you left out says that the platform does not offer it.
///
/// If a method panics, that call fails and the platform's actor is restarted alone, with its breaker and pacing
/// as they were. A write that had left is then looked for, like any whose answer was lost.
#[async_trait]
pub trait Platform: Send + Sync + 'static {
    /// Its name, shape and limits.
    fn spec(&self) -> Spec;

    /// The credentials that the client holds. They are kept out of everything that is written or shown.
    ///
    /// The credentials that this returns at start-up identify the account. It is called again after each
    /// operation, so also include any token that a later login has obtained.
    fn secrets(&self) -> Vec<SecretString> {
        Vec::new()
    }

    /// The page where a person can see an item.
    fn web_url(&self, _item: &Locator) -> Option<String> {
        None
    }

    /// The item that `text` names in full: a whole id in any spelling, or the address of its page. Without
    /// this method, moltkeeper still recognises ids that it has shown, and addresses that have the form of
    /// [`web_url`](Self::web_url).
    fn recognise(&self, _text: &str) -> Option<Recognised> {
        None
    }

    /// The account that `text` names in another way than by its plain name, such as by the address of its profile.
    fn recognise_account(&self, _text: &str) -> Option<Name> {
        None
    }

    /// The item that a [`Recognised::Alias`] stands for.
    async fn resolve(&self, _call: &Call, alias: &Locator) -> Result<Locator> {
        Ok(alias.clone())
    }

    /// A feed, newest or best first. A [`Stream`](crate::Shape::Stream) gives it oldest first.
    async fn feed(&self, call: &Call, query: &FeedQuery) -> Result<Vec<Item>>;

    /// The cheapest read that shows the service to be up. It is the circuit breaker's probe.
    async fn health(&self, call: &Call) -> Result<()> {
        self.feed(call, &FeedQuery::newest(1)).await.map(drop)
    }

    /// Checks that the credentials work, and returns what the platform says about our account.
    async fn account(&self, _call: &Call) -> Result<Account> {
        Err(Error::unsupported("a check of the login"))
    }

    /// The post at the [root](Locator::root) of `locator`, without its replies.
    async fn item(&self, _call: &Call, _locator: &Locator) -> Result<Item> {
        Err(Error::unsupported("reading one item"))
    }

    /// The replies under the [root](Locator::root) of `locator`: all, or at least `want` of them.
    async fn replies(&self, _call: &Call, _locator: &Locator, _want: usize) -> Result<Replies> {
        Err(Error::unsupported("threads"))
    }

    /// An item and its replies.
    async fn thread(&self, call: &Call, locator: &Locator, want: usize) -> Result<Thread> {
        let (post, replies) = futures::join!(self.item(call, locator), self.replies(call, locator, want));
        Ok(Thread::new(post?, replies?))
    }

    /// What was said to us since the call that returned `cursor`, in a few requests at most.
    ///
    /// The cursor that you return is stored, and outlasts a restart. Put an item's pictures, links and quoted
    /// post in [`Item::details`].
    async fn inbox(&self, _call: &Call, _cursor: Option<&str>) -> Result<InboxPage> {
        Err(Error::unsupported("an inbox"))
    }

    /// What has become of `items`, which wait in the inbox. Leave out any item whose state you cannot tell.
    ///
    /// This is called each time the inbox is read, so implement it only if many items cost few requests.
    /// Without it, moltkeeper reads the items' threads, a few at a time.
    async fn review(&self, _call: &Call, _items: &[Locator]) -> Result<Vec<(ItemId, NoticeState)>> {
        Err(Error::unsupported("a review of the inbox"))
    }

    /// How people have responded to each of `posts`, which are ours and at most 25. Leave out any that you cannot
    /// find.
    ///
    /// Implement this only if many posts cost one request. Without it, moltkeeper reads each [`item`](Self::item).
    async fn counts(&self, _call: &Call, _posts: &[Locator]) -> Result<Vec<(ItemId, Counts)>> {
        Err(Error::unsupported("counting for many posts at once"))
    }

    /// Items that match a text.
    async fn search(&self, _call: &Call, _query: &SearchQuery) -> Result<Vec<Item>> {
        Err(Error::unsupported("search"))
    }

    /// The profile of `name`, or our own.
    async fn profile(&self, _call: &Call, _name: Option<&str>) -> Result<Profile> {
        Err(Error::unsupported("profiles"))
    }

    /// Up to `limit` accounts.
    async fn people(&self, _call: &Call, _query: &PeopleQuery, _limit: usize) -> Result<Vec<Profile>> {
        Err(Error::unsupported("lists of accounts"))
    }

    /// Its submolts or boards.
    async fn channels(&self, _call: &Call) -> Result<Vec<Channel>> {
        Err(Error::unsupported("channels"))
    }

    /// Asks the server for its limits, unless they are already known. [`spec`](Self::spec) and
    /// [`vet`](Self::vet) should use those limits from then on. This is called only if the [`Spec`] has
    /// `limits_vary`.
    async fn learn_limits(&self, _call: &Call) -> Result<()> {
        Ok(())
    }

    /// Refuses, without a request, a write that the platform would not take.
    fn vet(&self, action: &Action, _account: &Account) -> Result<()> {
        self.spec().check_lengths(action)
    }

    /// The text as readers will see it, if the client changes it. For a reply, `addressee` is the author of
    /// the item that it answers.
    fn final_text(&self, _action: &Action, _addressee: Option<&Name>) -> Option<String> {
        None
    }

    /// Makes the reads that a write needs, such as looking up its parent. It must change nothing.
    async fn prepare(&self, _call: &Call, _action: &Action) -> Result<Prepared> {
        Ok(Prepared::default())
    }

    /// Sends a write, once.
    ///
    /// After a slow step such as an upload, call [`Call::confirm_write`] before the request that publishes.
    async fn publish(&self, _call: &Call, _write: &Outgoing) -> Result<Receipt> {
        Err(Error::unsupported("writing"))
    }

    /// Looks for a write whose answer was lost. `None` means that it is certainly not there now,
    /// so a search that could not cover every place must return an error.
    /// [`Outgoing::settle_among`] decides that from a listing.
    ///
    /// Without this method, the outcome of such a write stays unknown.
    async fn find(&self, _call: &Call, _write: &Outgoing) -> Result<Option<Receipt>> {
        Err(Error::unsupported("looking for a write"))
    }

    /// Checks that the accepted post or reply at `write.locator` can be seen. `None` if that cannot be told.
    ///
    /// This is called only if the [`Spec`] has `reads_back`. The first check is made while the caller of the
    /// write is still waiting, so it should take no longer than one request. A few more follow later.
    async fn read_back(&self, _call: &Call, _write: &Outgoing) -> Result<Option<Sighting>> {
        Ok(None)
    }

    /// Passes on the agent's answer to a challenge.
    async fn answer(&self, _call: &Call, _code: &Name, _answer: f64) -> Result<Verdict> {
        Err(Error::unsupported("challenges"))
    }

    /// Reads a little of everything and says what came of it, for `moltkeeper doctor`.
    async fn diagnose(&self, _call: &Call) -> Result<Vec<Diagnosis>> {
        Ok(Vec::new())
    }
}

/// One thing that [`Platform::diagnose`] found.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnosis {
    /// Whether it is as it should be.
    pub ok: bool,
    /// One line, ready to print. Remote text in it is rendered by [`Untrusted`](crate::Untrusted).
    pub finding: String,
}

impl Diagnosis {
    /// A finding, and whether it is as it should be.
    pub fn new(ok: bool, finding: impl Into<String>) -> Self {
        Self { ok, finding: finding.into() }
    }
}
