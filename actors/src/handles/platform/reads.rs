//! A platform's typed reads. Blocked and muted authors are taken out here, so no tool can forget to.

use std::collections::HashMap;

use moltkeeper_platforms::{
    Channel, ErrorKind, FeedQuery, InboxPage, Item, ItemId, Locator, Name, PeopleQuery, Profile, Replies,
    SearchQuery, Shape, Thread, Untrusted,
};

use super::{Lane, PlatformHandle};
use crate::records::concerns;
use crate::records::people::{self, KnownProfile, PROFILES};
use crate::records::private::PrivateText;
use crate::{Blocklist, Conduct, Durability, Failure, FailureKind, Result, journal};

/// Profiles that one call fetches to learn the ids of those who are hidden.
const IDS_PER_CALL: usize = 20;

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
    pub async fn feed(&self, mut query: FeedQuery) -> Result<Listing> {
        query.author = self.name_in("author", query.author)?;
        let is_general = query.channel.is_none() && query.author.is_none() && query.after.is_none();
        let items = self.read(|platform, call| async move { platform.feed(&call, &query).await }).await;
        items.as_ref().err().filter(|_| is_general).inspect(|failure| self.note_general_failure(failure));
        Ok(self.listing(items?))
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
        self.sift(&mut replies);
        self.note_listed(&replies.items);
        Ok(replies)
    }

    /// A post with its replies, filtered as [`item`](Self::item) and [`replies`](Self::replies) are.
    pub async fn thread(&self, locator: Locator, want: usize) -> Result<Thread> {
        let mut thread = self
            .read(move |platform, call| async move { platform.thread(&call, &locator, want).await })
            .await?;
        self.mark_engaged();
        self.note_read(&thread.before);
        thread.before.retain(|item| !self.is_blocked(&item.author));
        self.sift(&mut thread.replies);
        thread.post = self.masked(thread.post);
        // A forum's post is remembered for good, as a thread.
        let post = (self.spec().shape != Shape::Forum).then_some(&thread.post);
        self.note_listed(thread.before.iter().chain(post).chain(&thread.replies.items));
        Ok(thread)
    }

    /// One step through what was said to us.
    pub async fn inbox(&self, cursor: Option<String>) -> Result<InboxPage> {
        let page = self.read(|platform, call| async move { platform.inbox(&call, cursor.as_deref()).await });
        let mut page = page.await.inspect_err(|failure| self.note_general_failure(failure))?;
        if let Some(warning) = page.warning.take() {
            let id = self.id().clone();
            self.state().write(move |tx| concerns::warned(tx, &id, warning)).await?;
        }
        self.note_read(page.notices.iter().map(|notice| &notice.item));
        page.notices.retain(|notice| !self.is_blocked(&notice.item.author));
        Ok(page)
    }

    /// The profile of `name`, or our own.
    pub async fn profile(&self, name: Option<String>) -> Result<Profile> {
        let name = self.name_in("name", name)?;
        let profile =
            self.read(|platform, call| async move { platform.profile(&call, name.as_deref()).await }).await?;
        self.note_names([&profile.name]);
        if self.is_blocked(&profile.name) {
            return Err(Failure::new(FailureKind::NotAllowed, "that author is on the blocklist or muted"));
        }
        Ok(profile)
    }

    /// Up to `limit` accounts.
    pub async fn people(&self, query: PeopleQuery, limit: usize) -> Result<Vec<Profile>> {
        let mut people = self
            .read(move |platform, call| async move { platform.people(&call, &query, limit).await })
            .await?;
        self.note_names(people.iter().map(|person| &person.name));
        people.retain(|person| !self.is_blocked(&person.name));
        Ok(people)
    }

    /// The platform's submolts or boards.
    pub async fn channels(&self) -> Result<Vec<Channel>> {
        self.read(|platform, call| async move { platform.channels(&call).await }).await
    }

    /// Probes the platform now, even through an open circuit.
    pub async fn probe(&self) -> Result<()> {
        let probed = self.run(Lane::Probe, |platform, call| async move { platform.health(&call).await });
        probed.await.inspect_err(|failure| self.note_general_failure(failure))
    }

    /// Probes a half-open circuit, or an open one whose early probe is due. Returns the outcome.
    pub async fn probe_if_due(&self) -> Option<Result<()>> {
        let breaker = self.view().await.ok()?.breaker;
        match breaker.wants_probe(&self.policy().circuit, self.now()) {
            true => Some(self.probe().await),
            false => None,
        }
    }

    /// What the profile of `name` means for us. It is fetched once an hour at most.
    pub(crate) async fn known_profile(&self, name: &Name) -> Result<KnownProfile> {
        let key = (self.id().clone(), name.key());
        let wanted = key.clone();
        let stored = self.state().read(move |tx| tx.get(&PROFILES, &wanted)).await?;
        // The name may have changed hands since.
        let is_theirs = |known: &KnownProfile| {
            name.account().is_none() || known.name.as_ref().is_some_and(|found| found.same_as(name))
        };
        if let Some(known) = stored.filter(|known| known.is_fresh(self.now()) && is_theirs(known)) {
            return Ok(known);
        }
        let read = self.read(|platform, call| async move { platform.profile(&call, Some(name.raw())).await });
        let found = match read.await {
            Err(failure) if failure.is(ErrorKind::NotFound) => None,
            profile => Some(profile?.into()),
        };
        let known = KnownProfile::new(found, self.now());
        let (kept, blocklist) = (known.clone(), self.blocklist().clone());
        self.state().note(Durability::Soon, move |tx| {
            if let (Some(id), Some(name)) = (&kept.id, &kept.name) {
                let name = people::identify(tx, &key.0, id, name)?;
                blocklist.meet(tx, &key.0, &name)?;
            }
            tx.put(&PROFILES, &key, &kept)
        });
        Ok(known)
    }

    /// Learns the ids of the hidden authors, so that they are recognised where only an id is given.
    /// Each is asked for once. Fails while some are still to be learned.
    pub async fn identify_hidden(&self) -> Result<()> {
        let (id, hidden) = (self.id().clone(), self.blocklist().hidden_on(self.id()));
        let unlearned = self.state().read(move |tx| {
            let mut unlearned = Vec::new();
            for name in hidden.into_iter().filter(|name| name.account().is_none()) {
                let known = tx.get(&PROFILES, &(id.clone(), name.key()))?;
                // A name that was nobody's may have been taken since.
                let holds =
                    |known: KnownProfile| known.id.is_some() || (tx.now() - known.at).num_days().abs() < 7;
                unlearned.extend((!known.is_some_and(holds)).then_some(name));
            }
            Ok(unlearned)
        });
        let unlearned = unlearned.await?;
        for name in unlearned.iter().take(IDS_PER_CALL) {
            match self.known_profile(name).await {
                Err(failure) if failure.is(ErrorKind::Unsupported) => return Ok(()),
                Err(failure) if !failure.is(ErrorKind::Rejected) => return Err(failure),
                _ => {}
            }
        }
        match unlearned.len() <= IDS_PER_CALL {
            true => Ok(()),
            false => {
                Err(Failure::new(FailureKind::Limit, "blocked authors are still being looked up; call again"))
            }
        }
    }

    pub(crate) fn egress(&self) -> crate::Egress {
        crate::Egress(self.platforms.shared.clone())
    }

    /// The `[conduct]` settings.
    pub fn conduct(&self) -> &Conduct {
        &self.policy().conduct
    }

    /// The `interests` setting.
    pub fn interests(&self) -> &[String] {
        &self.policy().interests
    }

    /// The authors whom these reads leave out.
    pub fn blocklist(&self) -> &Blocklist {
        &self.platforms.shared.blocklist
    }

    /// Remembers who wrote `items`, and the words of those that are private.
    pub(crate) fn note_read<'a>(&self, items: impl IntoIterator<Item = &'a Item, IntoIter: Clone>) {
        let items = items.into_iter();
        self.address.recent.note(items.clone());
        self.note_names(items.clone().map(|item| &item.author));
        let mut private = Vec::new();
        for item in items {
            let words: Vec<_> = item.title.iter().chain([&item.text]).collect();
            private.extend(PrivateText::all_in(&item.locator.id, &item.author, &words, &item.details));
        }
        if private.is_empty() {
            return;
        }
        let platform = self.id().clone();
        self.state().note(Durability::Flushed, move |tx| {
            for text in private {
                if !journal::is_ours(tx, &platform, text.id())? {
                    text.store(tx, &platform)?;
                }
            }
            Ok(())
        });
    }

    fn name_in(&self, argument: &str, typed: Option<String>) -> Result<Option<String>> {
        typed.map(|typed| Ok(self.account_in(argument, &typed)?.raw().to_owned())).transpose()
    }

    fn is_blocked(&self, author: &Name) -> bool {
        self.blocklist().hides(self.id(), author)
    }

    /// Takes out the replies of hidden authors, also from the count of the reply that each answers.
    fn sift(&self, replies: &mut Replies) {
        self.note_read(&replies.items);
        let hidden: Vec<Item> = replies.items.extract_if(.., |item| self.is_blocked(&item.author)).collect();
        let mut lost: HashMap<&ItemId, u64> = HashMap::new();
        hidden.iter().flat_map(|item| &item.parent).for_each(|parent| *lost.entry(parent).or_default() += 1);
        for item in &mut replies.items {
            item.replies = item.replies.saturating_sub(lost.get(&item.locator.id).copied().unwrap_or(0));
        }
        // A forum's post counts every comment under it, and any other only its own answers.
        let counted = hidden.iter().filter(|item| self.spec().shape == Shape::Forum || item.depth == 0);
        replies.hidden = counted.map(|item| item.locator.id.clone()).collect();
    }

    fn listing(&self, mut items: Vec<Item>) -> Listing {
        self.mark_engaged();
        self.note_read(&items);
        let (total, last) = (items.len(), items.last().map(|item| item.locator.id.clone()));
        items.retain(|item| !self.is_blocked(&item.author));
        self.note_listed(&items);
        Listing { hidden: total - items.len(), items, last }
    }

    fn masked(&self, mut post: Item) -> Item {
        self.note_read([&post]);
        if self.is_blocked(&post.author) {
            (post.text, post.title, post.url) = (Untrusted::default(), None, None);
        }
        post
    }
}
