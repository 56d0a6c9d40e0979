//! A platform's typed reads. Blocked and muted authors are taken out here, so no tool can forget to.

use std::collections::HashMap;

use moltkeeper_actors::records::concerns;
use moltkeeper_actors::{Durability, Failure, PlatformHandle, Result, journal};
use moltkeeper_platforms::{
    Channel, FeedQuery, InboxPage, Item, ItemId, Locator, Name, PeopleQuery, Profile, Replies, SearchQuery,
    Shape, Thread, Untrusted,
};

use crate::memory::counting;
use crate::people::WithBlocklist;
use crate::people::accounts::{account_on, note_names};
use crate::privacy::messages::PrivateText;
use crate::shown;
use crate::shown::naming::note_listed;

/// Items from a feed or a search.
pub(crate) struct Listing {
    /// Those that may be shown.
    pub(crate) items: Vec<Item>,
    /// How many were by blocked authors.
    pub(crate) hidden: usize,
    /// The last id that the platform returned, even if its author is hidden. The next read continues from it.
    pub(crate) last: Option<ItemId>,
}

/// A feed.
pub(crate) async fn feed(platform: &PlatformHandle, mut query: FeedQuery) -> Result<Listing> {
    query.author = name_in(platform, "author", query.author)?;
    let is_general = query.channel.is_none() && query.author.is_none() && query.after.is_none();
    let items = platform.read(|client, call| async move { client.feed(&call, &query).await }).await;
    if is_general && let Err(failure) = &items {
        platform.note_general_failure(failure);
    }
    Ok(listing(platform, items?))
}

/// Items that match a text.
pub(crate) async fn search(platform: &PlatformHandle, query: SearchQuery) -> Result<Listing> {
    let items = platform.read(|client, call| async move { client.search(&call, &query).await }).await?;
    Ok(listing(platform, items))
}

/// A post without its replies. A blocked author's post comes without its words.
pub(crate) async fn item(platform: &PlatformHandle, locator: Locator) -> Result<Item> {
    let post = platform.read(|client, call| async move { client.item(&call, &locator).await }).await?;
    Ok(masked(platform, post))
}

/// The replies under a post. Those under a blocked author's reply stay.
pub(crate) async fn replies(platform: &PlatformHandle, locator: Locator, want: usize) -> Result<Replies> {
    let mut replies =
        platform.read(move |client, call| async move { client.replies(&call, &locator, want).await }).await?;
    sift(platform, &mut replies);
    note_listed(platform, &replies.items);
    Ok(replies)
}

/// A post with its replies, filtered as [`item`] and [`replies`] are.
pub(crate) async fn thread(platform: &PlatformHandle, locator: Locator, want: usize) -> Result<Thread> {
    let mut thread =
        platform.read(move |client, call| async move { client.thread(&call, &locator, want).await }).await?;
    platform.mark_engaged();
    note_read(platform, &thread.before);
    thread.before.retain(|item| !is_blocked(platform, &item.author));
    sift(platform, &mut thread.replies);
    thread.post = masked(platform, thread.post);
    // A forum's post is left out of the recent ids, because it is stored for good as a tracked thread.
    let post = (platform.spec().shape != Shape::Forum).then_some(&thread.post);
    note_listed(platform, thread.before.iter().chain(post).chain(&thread.replies.items));
    Ok(thread)
}

/// One page of what was said to us, starting at `cursor`.
pub(crate) async fn inbox(platform: &PlatformHandle, cursor: Option<String>) -> Result<InboxPage> {
    let page = platform.read(|client, call| async move { client.inbox(&call, cursor.as_deref()).await });
    let mut page = page.await.inspect_err(|failure| platform.note_general_failure(failure))?;
    if let Some(warning) = page.warning.take() {
        platform.write_store(move |tx, on| concerns::warned(tx, on, warning)).await?;
    }
    note_read(platform, page.notices.iter().map(|notice| &notice.item));
    page.notices.retain(|notice| !is_blocked(platform, &notice.item.author));
    Ok(page)
}

/// The profile of `name`, or our own.
pub(crate) async fn profile(platform: &PlatformHandle, name: Option<String>) -> Result<Profile> {
    let name = name_in(platform, "name", name)?;
    let profile =
        platform.read(|client, call| async move { client.profile(&call, name.as_deref()).await }).await?;
    note_names(platform, [&profile.name]);
    if is_blocked(platform, &profile.name) {
        return Err(Failure::not_allowed("that author is on the blocklist or muted"));
    }
    Ok(profile)
}

/// Up to `limit` accounts.
pub(crate) async fn people(
    platform: &PlatformHandle,
    query: PeopleQuery,
    limit: usize,
) -> Result<Vec<Profile>> {
    let mut people =
        platform.read(move |client, call| async move { client.people(&call, &query, limit).await }).await?;
    note_names(platform, people.iter().map(|person| &person.name));
    people.retain(|person| !is_blocked(platform, &person.name));
    Ok(people)
}

/// The platform's submolts or boards.
pub(crate) async fn channels(platform: &PlatformHandle) -> Result<Vec<Channel>> {
    platform.read(|client, call| async move { client.channels(&call).await }).await
}

/// Remembers who wrote `items`, and the words of those that are private.
pub(crate) fn note_read<'a>(
    platform: &PlatformHandle,
    items: impl IntoIterator<Item = &'a Item, IntoIter: Clone>,
) {
    let items = items.into_iter();
    shown::recent(platform).note(items.clone());
    note_names(platform, items.clone().map(|item| &item.author));
    let mut private = Vec::new();
    for item in items {
        let words: Vec<_> = item.title.iter().chain([&item.text]).collect();
        private.extend(PrivateText::all_in(&item.locator.id, &item.author, &words, &item.details));
    }
    if private.is_empty() {
        return;
    }
    let id = platform.id().clone();
    platform.state().note(Durability::Flushed, move |tx| {
        for text in private {
            if !journal::is_ours(tx, &id, &text.id)? {
                text.store(tx, &id)?;
            }
        }
        Ok(())
    });
}

fn name_in(platform: &PlatformHandle, argument: &str, typed: Option<String>) -> Result<Option<String>> {
    typed.map(|typed| Ok(account_on(platform, argument, &typed)?.raw().to_owned())).transpose()
}

fn is_blocked(platform: &PlatformHandle, author: &Name) -> bool {
    platform.blocklist().hides(platform.id(), author)
}

/// Removes the replies of hidden authors, and lowers the reply count of each comment that they answered.
fn sift(platform: &PlatformHandle, replies: &mut Replies) {
    note_read(platform, &replies.items);
    let hidden: Vec<Item> = replies.items.extract_if(.., |item| is_blocked(platform, &item.author)).collect();
    let mut lost: HashMap<&ItemId, u64> = HashMap::new();
    hidden.iter().flat_map(|item| &item.parent).for_each(|parent| *lost.entry(parent).or_default() += 1);
    for item in &mut replies.items {
        item.replies = item.replies.saturating_sub(lost.get(&item.locator.id).copied().unwrap_or(0));
    }
    // `hidden` lists the replies that the post's own count includes. On a forum that is every comment, and
    // elsewhere only the direct replies.
    let counted = hidden.iter().filter(|item| platform.spec().shape == Shape::Forum || item.depth == 0);
    replies.hidden = counted.map(|item| item.locator.id.clone()).collect();
}

fn listing(platform: &PlatformHandle, mut items: Vec<Item>) -> Listing {
    platform.mark_engaged();
    note_read(platform, &items);
    let (total, last) = (items.len(), items.last().map(|item| item.locator.id.clone()));
    items.retain(|item| !is_blocked(platform, &item.author));
    note_listed(platform, &items);
    Listing { hidden: total - items.len(), items, last }
}

fn masked(platform: &PlatformHandle, mut post: Item) -> Item {
    note_read(platform, [&post]);
    counting::note_read(platform, &post);
    if is_blocked(platform, &post.author) {
        (post.text, post.title, post.url) = (Untrusted::default(), None, None);
    }
    post
}
