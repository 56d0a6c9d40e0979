//! Feeds, threads, searches and channels.

use serde_json::Value;

use super::declaration::{Field, Paging};
use super::mapping::{self, CHANNEL_LISTS, ITEM_LISTS, POST_PLACES, REPLY_LISTS, mismatch};
use super::order::Position;
use super::paging::{IsEnough, no_list, says_there_is_more};
use super::routes::Role;
use super::template::Values;
use super::{Declared, order};
use crate::reply_tree::in_reading_order;
use crate::{
    Call, Channel, Error, ErrorKind, FeedQuery, Item, ItemId, Name, Replies, Result, SearchQuery, Sort,
    Thread,
};

/// In a stream, how many earlier messages are shown as the context of a message.
const STREAM_CONTEXT: usize = 5;

/// One page of the feed. A stream's is oldest first.
pub(super) struct NewestItems {
    pub(super) items: Vec<Item>,
    /// Whether some entry could not be read as an item.
    pub(super) has_gaps: bool,
}

/// A thread as the site sent it.
pub(super) struct RawThread {
    pub(super) post: Value,
    /// `None` if no list of replies was found.
    pub(super) comments: Option<Vec<Value>>,
    /// Whether the answer points to a further page.
    continues: bool,
    /// Whether the replies were read page by page, as the declaration says.
    pub(super) is_paged: bool,
}

impl Declared {
    /// The entries of the feed, from pages of up to `limit`.
    pub(super) async fn fetch_feed(
        &self,
        call: &Call,
        channel: Option<&str>,
        sort: Sort,
        limit: usize,
        is_enough: IsEnough<'_>,
    ) -> Result<Vec<Value>> {
        let values = Values::default()
            .with("limit", limit.min(self.page_size()))
            .with("sort", sort.word())
            .with_some("channel", self.channel(channel));
        let route = self.route(Role::Feed, "a feed")?;
        Ok(self.fetch_list(call, route, values, ITEM_LISTS, is_enough).await?.entries)
    }

    pub(super) async fn page(
        &self,
        call: &Call,
        channel: Option<&str>,
        sort: Sort,
        limit: usize,
    ) -> Result<NewestItems> {
        let raws = self.fetch_feed(call, channel, sort, limit, &|entries| entries.len() >= limit).await?;
        self.items_of(&raws, channel)
    }

    /// The newest page of the feed and, if it can be paged, as many more as it takes to get back to `mark`.
    pub(super) async fn feed_back_to(&self, call: &Call, mark: Position) -> Result<Vec<Item>> {
        let is_known = |raw: &Value| self.to_item(raw).is_some_and(|item| Position::of(&item) <= mark);
        // A stream may be listed in either order, so any known entry shows that `mark` is reached. In a forum
        // only the last entry shows it, because an old post can be pinned or bumped to the top.
        let reaches_mark = |entries: &[Value]| match self.is_stream() {
            true => entries.iter().any(is_known),
            false => entries.last().is_some_and(is_known),
        };
        let size = self.page_size();
        let is_enough = |entries: &[Value]| {
            entries.len() >= size && (mark == Position::default() || reaches_mark(entries))
        };
        Ok(self.items_of(&self.fetch_feed(call, None, Sort::New, size, &is_enough).await?, None)?.items)
    }

    fn items_of(&self, raws: &[Value], channel: Option<&str>) -> Result<NewestItems> {
        self.fields().check(raws, "feed")?;
        let mut items: Vec<Item> = raws.iter().filter_map(|raw| self.to_item(raw)).collect();
        if let Some(channel) = self.channel(channel).filter(|_| self.route_uses(Role::Feed, "channel")) {
            items.iter_mut().for_each(|item| _ = item.channel.get_or_insert_with(|| Name::new(channel)));
        }
        if self.is_stream() {
            order::oldest_first(&mut items);
        }
        Ok(NewestItems { has_gaps: items.len() < raws.len(), items })
    }

    pub(super) async fn newest_page(&self, call: &Call, channel: Option<&str>) -> Result<NewestItems> {
        self.page(call, channel, Sort::New, self.page_size()).await
    }

    pub(super) async fn read_feed(&self, call: &Call, query: &FeedQuery) -> Result<Vec<Item>> {
        let channel = query.channel.as_deref();
        let sift_channel = channel.filter(|_| !self.route_uses(Role::Feed, "channel")).map(Name::new);
        let sift_author = query.author.as_deref().map(Name::new);
        let sifts = sift_channel.is_some() || sift_author.is_some() || query.after.is_some();
        let limit = if sifts { self.page_size() } else { query.limit.max(1) };

        let mut items = self.page(call, channel, query.sort, limit).await?.items;
        if sift_channel.is_some() && !items.is_empty() && items.iter().all(|item| item.channel.is_none()) {
            return Err(Error::unsupported("channels"));
        }
        if let Some(seen) = items.iter().position(|item| Some(&item.locator.id) == query.after.as_ref()) {
            items.drain(..=seen);
        }
        if let Some(author) = &sift_author {
            items.retain(|item| author.same_as(&item.author));
        }
        if let Some(name) = &sift_channel {
            items.retain(|item| item.channel.as_ref().is_some_and(|own| own.same_as(name)));
        }
        if let Some(channel) = channel.filter(|_| items.is_empty())
            && self.lacks_channel(call, &Name::new(channel)).await
        {
            return Err(Error::new(ErrorKind::NotFound, "there is no such channel"));
        }
        if self.is_stream() && query.after.is_none() {
            items.drain(..items.len().saturating_sub(query.limit));
        }
        items.truncate(query.limit);
        Ok(items)
    }

    /// Whether the site's whole list of channels could be read, and does not have `name`.
    async fn lacks_channel(&self, call: &Call, name: &Name) -> bool {
        let Some(route) = self.routes.get(Role::Channels) else { return false };
        let is_other = |raw: &Value| self.fields().channel(raw).is_some_and(|one| !one.name.same_as(name));
        self.fetch_list(call, route, Values::default(), CHANNEL_LISTS, &|_| false).await.is_ok_and(|list| {
            let is_whole = list.next.is_none() && !list.has_unreachable;
            is_whole && !list.entries.is_empty() && list.entries.iter().all(is_other)
        })
    }

    /// A post, with whatever replies came in the same answer.
    pub(super) async fn fetch_item(&self, call: &Call, id: &ItemId) -> Result<RawThread> {
        let route = self.route(Role::Item, "reading one item")?;
        let answer = self.ask(call, route, Values::default().with("id", id)).await?;
        let post = self.fields().locate(&answer, route.at.as_deref(), POST_PLACES);
        let post = post.ok_or_else(|| mismatch("item.at", "no object with an id in the answer", &answer))?;
        let declared = self.routes.inline_replies_at.as_deref();
        let inline = |within| mapping::list(within, declared, &["replies", "comments"]);
        let comments = inline(&answer).or_else(|| inline(post));
        if comments.is_none() && declared.is_some() {
            return Err(no_list("replies", &answer));
        }
        let comments = comments.map(<[Value]>::to_vec);
        Ok(RawThread {
            post: post.clone(),
            comments,
            continues: says_there_is_more(&answer),
            is_paged: false,
        })
    }

    pub(super) async fn fetch_thread(&self, call: &Call, id: &ItemId) -> Result<RawThread> {
        self.with_replies(call, id, self.fetch_item(call, id).await?).await
    }

    /// Adds the replies, if they have a route of their own.
    pub(super) async fn with_replies(
        &self,
        call: &Call,
        id: &ItemId,
        mut thread: RawThread,
    ) -> Result<RawThread> {
        if let Some(route) = self.routes.get(Role::Replies) {
            let values = Values::default().with("id", id);
            let list = self.fetch_list(call, route, values, REPLY_LISTS, &|_| false).await?;
            thread.continues = list.next.is_some() || list.has_unreachable;
            (thread.comments, thread.is_paged) = (Some(list.entries), route.paging != Paging::None {});
        }
        Ok(thread)
    }

    pub(super) async fn read_item(&self, call: &Call, id: &ItemId) -> Result<Item> {
        if self.is_read_from_feed() {
            return Ok(self.read_around(call, id).await?.post);
        }
        self.post_of(&self.fetch_item(call, id).await?)
    }

    pub(super) async fn read_thread(&self, call: &Call, id: &ItemId) -> Result<Thread> {
        if self.is_read_from_feed() {
            return self.read_around(call, id).await;
        }
        self.thread_of(id, &self.fetch_thread(call, id).await?)
    }

    /// Whether the site says how many replies the post has.
    pub(super) fn is_counted(&self, raw: &RawThread) -> bool {
        self.fields().count(&raw.post, Field::ReplyCount).is_some()
    }

    pub(super) fn thread_of(&self, id: &ItemId, raw: &RawThread) -> Result<Thread> {
        let mut post = self.post_of(raw)?;
        let nested = self.unnested(raw.comments.as_deref().unwrap_or_default());
        self.fields().check(nested.iter().map(|(raw, _)| *raw), "replies")?;
        let comments = nested.iter().filter_map(|(raw, parent)| {
            let comment = self.to_item(raw)?;
            let comment = Item { parent: parent.clone().or(comment.parent), ..comment };
            if self.is_microblog() { Some(comment) } else { self.comment_under(id, comment) }
        });

        let comments = comments.collect();
        let mut replies =
            if self.is_microblog() { in_reading_order(comments) } else { order::threaded(id, comments) };
        let read = replies.items.len();
        replies.more |= raw.continues || read < nested.len() || (read as u64) < post.replies;
        // If the site takes replies but gave neither a list nor a count of them, the post may have some that
        // we cannot see.
        replies.more |=
            raw.comments.is_none() && self.routes.get(Role::Reply).is_some() && !self.is_counted(raw);
        post.replies = post.replies.max(read as u64);
        Ok(Thread::new(post, replies))
    }

    fn post_of(&self, raw: &RawThread) -> Result<Item> {
        self.fields().check([&raw.post], "item")?;
        self.to_item(&raw.post).ok_or_else(|| self.fields().mismatch(Field::Id, "item", &raw.post))
    }

    /// Every comment, however deep, with the id of the one that it was nested in.
    pub(super) fn unnested<'a>(&self, comments: &'a [Value]) -> Vec<(&'a Value, Option<ItemId>)> {
        let mut all: Vec<_> = comments.iter().map(|raw| (raw, None)).collect();
        let mut next = 0;
        while let Some(&(raw, _)) = all.get(next) {
            let id = self.fields().id(raw, Field::Id);
            all.extend(self.fields().children(raw).iter().map(|child| (child, id.clone())));
            next += 1;
        }
        all
    }

    pub(super) fn is_read_from_feed(&self) -> bool {
        self.routes.get(Role::Item).is_none()
    }

    /// Finds the item `id` on the newest page of the feed, for a site with no route to a single item. In a
    /// stream, the messages around it stand in for its thread.
    async fn read_around(&self, call: &Call, id: &ItemId) -> Result<Thread> {
        let mut items = self.newest_page(call, None).await?.items;
        let index = items.iter().position(|item| item.locator.id == *id);
        let index =
            index.ok_or_else(|| Error::new(ErrorKind::NotFound, "it is not among the newest items"))?;
        let after = items.split_off(index + 1);
        let mut thread = Thread::new(items.remove(index), Replies::default());
        if self.is_stream() {
            thread.before = items.split_off(index.saturating_sub(STREAM_CONTEXT));
            thread.replies.items = after;
        }
        Ok(thread)
    }

    pub(super) async fn read_search(&self, call: &Call, query: &SearchQuery) -> Result<Vec<Item>> {
        let limit = query.limit.clamp(1, self.page_size());
        let values = Values::default().with("query", &query.text).with("limit", limit);
        let route = self.route(Role::Search, "search")?;
        let is_enough = |entries: &[Value]| entries.len() >= query.limit;
        let raws = self.fetch_list(call, route, values, ITEM_LISTS, &is_enough).await?.entries;
        self.fields().check(&raws, "search")?;
        let found = raws.iter().filter_map(|raw| self.item_outside_thread(raw));
        let in_scope = |item: &Item| query.scope.includes(item.locator.thread.is_some());
        Ok(found.filter(in_scope).take(query.limit).collect())
    }

    /// Reads an item that came without its thread, as in a search result or a notification. It becomes a
    /// comment if it names the post that it is under, and otherwise a post.
    pub(super) fn item_outside_thread(&self, raw: &Value) -> Option<Item> {
        let item = self.to_item(raw)?;
        // An item whose thread id equals its own id may be a post that names itself, or a comment that
        // happens to have its post's number. A title or replies show it to be a post.
        let is_post = item.title.is_some() || item.replies > 0;
        match self.fields().id(raw, Field::Thread).filter(|post| !is_post || *post != item.locator.id) {
            Some(post) if !self.is_microblog() => {
                let parent = item.parent.clone().filter(|parent| *parent != post);
                self.comment_under(&post, Item { parent, ..item })
            }
            _ => Some(item),
        }
    }

    pub(super) async fn read_channels(&self, call: &Call) -> Result<Vec<Channel>> {
        let route = self.route(Role::Channels, "channels")?;
        let raws = self.fetch_list(call, route, Values::default(), CHANNEL_LISTS, &|_| true).await?.entries;
        let channels: Vec<Channel> = raws.iter().filter_map(|raw| self.fields().channel(raw)).collect();
        if let Some(first) = raws.first().filter(|_| channels.is_empty()) {
            return Err(self.fields().mismatch(Field::ChannelName, "channels", first));
        }
        Ok(channels)
    }
}
