//! Pages of a feed, of search results and of channels.

use moltkeeper_actors::{Answer, PlatformHandle, Result};
use moltkeeper_platforms::{FeedQuery, ItemId, Ref, SearchQuery};
use serde::Serialize;

use super::hidden_note;
use super::item::{Ids, ItemStyle};
use crate::reading::attention;
use crate::reading::item::AnnotatedItem;
use crate::reading::lists::{self, ItemList};
use crate::render::words::counted;
use crate::render::{TextPage, View};
use crate::shown::fingerprint;
use crate::shown::paging::Paging;
use crate::shown::sharing::shared_page;

/// Enough for a whole microblog post.
const PREVIEW_CHARS: usize = 300;

/// One page of a feed, a search or a room. The fields are part of the public API.
#[derive(Serialize)]
pub(in crate::reading) struct FeedPage {
    #[serde(flatten)]
    pub(super) list: ItemList,
    /// Calling again now, with the offset or the id below, may bring more.
    pub(super) more: bool,
    pub(super) next_offset: Option<usize>,
    /// A room is continued from a message, since offsets shift as people talk.
    pub(super) next_since_id: Option<ItemId>,
}

/// One page of a plain list that has `total` entries.
#[derive(Serialize)]
pub(in crate::reading) struct ListPage<T> {
    total: usize,
    items: Vec<T>,
    next_offset: Option<usize>,
}

impl<T: Serialize> ListPage<T> {
    pub(super) fn answer(
        view: &View,
        heading: String,
        mut items: Vec<T>,
        offset: usize,
        line: impl FnMut(&T) -> String,
    ) -> Result<Answer> {
        let (mut page, total) = (TextPage::new(), items.len());
        page.line(heading);
        let next_offset = page.keep_from_offset(&mut items, offset, line);
        view.answer(page.finish(), &Self { total, items, next_offset })
    }
}

pub(in crate::reading) async fn feed(
    platform: &PlatformHandle,
    view: &View,
    query: FeedQuery,
    offset: usize,
) -> Result<Answer> {
    let list = lists::feed(platform, query).await?;
    feed_page(list, ItemStyle::new(platform, view, Ids::Refs), "post", offset)
}

/// An entry of a ranked feed or digest.
pub(super) trait Ranked: Sized {
    fn item(&self) -> &AnnotatedItem;

    /// Whether it is junk or noise, which only a wide digest lists, after all else.
    fn is_noise(&self) -> bool;

    /// Leaves in `ranked` only its first page of `size`, shared among the authors.
    fn keep_page(ranked: &mut Vec<Self>, size: usize) {
        *ranked = shared_page(std::mem::take(ranked), size, |one| (one.is_noise(), one.item().author_key()));
    }
}

impl Ranked for AnnotatedItem {
    fn item(&self) -> &AnnotatedItem {
        self
    }

    fn is_noise(&self) -> bool {
        false
    }
}

/// The part of a ranking that one result shows.
pub(super) struct Part {
    /// Names the ranking, so that its pages continue each other.
    pub(super) list: &'static str,
    pub(super) offset: usize,
    pub(super) limit: usize,
}

impl Part {
    /// Adds this part to `page` and removes all other items from `items`. It stores only where the part ended, so
    /// that the next part continues from there. Returns how many items are left for later parts.
    pub(super) async fn add_to_page<T: Ranked>(
        &self,
        platform: &PlatformHandle,
        page: &mut TextPage,
        items: &mut Vec<T>,
        line: impl FnMut(&T) -> String,
    ) -> Result<usize> {
        let list = format!("{} {}", self.list, platform.id());
        let of_item = |one: &T| fingerprint(&one.item().target);
        let paging =
            Paging::resume(platform.state(), platform.call(), list, self.offset, items, of_item).await?;
        let unpassed = items.len();
        T::keep_page(items, self.limit);
        page.keep_fitting(items, line);
        paging.record(refs(items)).await.map(|()| unpassed - items.len())
    }

    /// As [`add_to_page`](Self::add_to_page), for a ranking by interests. The items are also recorded as shown, so
    /// that later rankings put them below new ones. If more are left, it says so and returns the next offset.
    pub(super) async fn add_and_mark_shown<T: Ranked>(
        self,
        platform: &PlatformHandle,
        page: &mut TextPage,
        items: &mut Vec<T>,
        line: impl FnMut(&T) -> String,
    ) -> Result<Option<usize>> {
        let left = self.add_to_page(platform, page, items, line).await?;
        let next_offset = (left > 0).then(|| self.offset.saturating_add(items.len()));
        if let Some(next) = next_offset {
            page.line(format!("{left} more: call again with offset={next}."));
        }
        attention::note_shown(platform, &refs(items)).await?;
        Ok(next_offset)
    }
}

fn refs(items: &[impl Ranked]) -> Vec<Ref> {
    items.iter().map(|one| one.item().target.clone()).collect()
}

/// The feed by the agent's interests.
pub(in crate::reading) async fn ranked_feed(
    platform: &PlatformHandle,
    view: &View,
    query: FeedQuery,
    offset: usize,
) -> Result<Answer> {
    let part = Part { list: "feed", offset, limit: query.limit };
    let (mut list, junk) = lists::ranked_feed(platform, query).await?;
    let mut page = TextPage::new();
    let left_out = if junk > 0 { format!("; {junk} junk left out") } else { String::new() };
    let (ranked, hidden) = (counted(list.items.len(), "post"), hidden_note(list.hidden));
    page.line(format!("{ranked}, best first for your interests{left_out}{hidden}"));
    let style = ItemStyle::new(platform, view, Ids::Refs);
    let line = |item: &AnnotatedItem| style.list_line(item, PREVIEW_CHARS);
    let next_offset = part.add_and_mark_shown(platform, &mut page, &mut list.items, line).await?;
    let data = FeedPage { list, more: next_offset.is_some(), next_offset, next_since_id: None };
    view.answer(page.finish(), &data)
}

pub(in crate::reading) async fn search(
    platform: &PlatformHandle,
    view: &View,
    ids: Ids,
    query: SearchQuery,
    offset: usize,
) -> Result<Answer> {
    let list = lists::search(platform, query).await?;
    feed_page(list, ItemStyle::new(platform, view, ids), "result", offset)
}

fn feed_page(mut list: ItemList, style: ItemStyle, noun: &str, offset: usize) -> Result<Answer> {
    let mut page = TextPage::new();
    page.line(format!("{}{}", counted(list.items.len(), noun), hidden_note(list.hidden)));
    let next_offset =
        page.keep_from_offset(&mut list.items, offset, |item| style.list_line(item, PREVIEW_CHARS));
    let feed = FeedPage { list, more: next_offset.is_some(), next_offset, next_since_id: None };
    style.view.answer(page.finish(), &feed)
}

pub(in crate::reading) async fn channels(
    platform: &PlatformHandle,
    view: &View,
    offset: usize,
) -> Result<Answer> {
    let channels = lists::channels(platform).await?;
    let heading = format!("{} (subscribers):", counted(channels.len(), "channel"));
    ListPage::answer(view, heading, channels, offset, |channel| {
        let subscribers = channel.subscribers.map(|count| format!(" ({count})")).unwrap_or_default();
        let title = channel.title.as_ref().filter(|title| title.raw().to_lowercase() != channel.name.key());
        let title = title.map(|title| format!(" {}", title.line(80))).unwrap_or_default();
        format!("{}{subscribers}{title}", channel.name)
    })
}
