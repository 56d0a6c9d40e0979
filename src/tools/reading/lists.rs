//! Pages of a feed, of search results and of channels.

use moltkeeper_actors::{PlatformHandle, Result};
use moltkeeper_platforms::{FeedQuery, ItemId, SearchQuery};
use serde::Serialize;

use super::hidden_note;
use super::item::{Ids, ItemStyle};
use crate::engagement::reading::Reader;
use crate::engagement::reading::lists::{self, ChannelSummary, ItemList};
use crate::render::page::{Paged, TextPage};
use crate::render::words::counted;

/// Enough for a whole microblog post.
const PREVIEW_CHARS: usize = 300;

/// One page of a feed, a search or a room. The fields are a public promise.
#[derive(Serialize)]
pub(in crate::tools) struct FeedPage {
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
pub(in crate::tools) struct ListPage<T> {
    total: usize,
    items: Vec<T>,
    next_offset: Option<usize>,
}

impl<T> ListPage<T> {
    pub(super) fn cut(
        heading: String,
        mut items: Vec<T>,
        offset: usize,
        line: impl FnMut(&T) -> String,
    ) -> Paged<Self> {
        let (mut page, total) = (TextPage::new(), items.len());
        page.line(heading);
        let next_offset = page.keep_from_offset(&mut items, offset, line);
        page.finish_with(Self { total, items, next_offset })
    }
}

pub(in crate::tools) async fn feed(
    reader: &Reader,
    ids: Ids,
    query: FeedQuery,
    offset: usize,
) -> Result<Paged<FeedPage>> {
    let list = lists::feed(reader, query).await?;
    Ok(feed_page(list, ItemStyle::new(&reader.platform, ids), "post", offset))
}

pub(in crate::tools) async fn search(
    reader: &Reader,
    ids: Ids,
    query: SearchQuery,
    offset: usize,
) -> Result<Paged<FeedPage>> {
    let list = lists::search(reader, query).await?;
    Ok(feed_page(list, ItemStyle::new(&reader.platform, ids), "result", offset))
}

fn feed_page(mut list: ItemList, style: ItemStyle, noun: &str, offset: usize) -> Paged<FeedPage> {
    let mut page = TextPage::new();
    page.line(format!("{}{}", counted(list.items.len(), noun), hidden_note(list.hidden)));
    let next_offset =
        page.keep_from_offset(&mut list.items, offset, |item| style.list_line(item, PREVIEW_CHARS));
    page.finish_with(FeedPage { list, more: next_offset.is_some(), next_offset, next_since_id: None })
}

pub(in crate::tools) async fn channels(
    platform: &PlatformHandle,
    offset: usize,
) -> Result<Paged<ListPage<ChannelSummary>>> {
    let channels = lists::channels(platform).await?;
    let heading = format!("{} (subscribers):", counted(channels.len(), "channel"));
    Ok(ListPage::cut(heading, channels, offset, |channel| {
        let subscribers = channel.subscribers.map(|count| format!(" ({count})")).unwrap_or_default();
        let title = channel.title.as_ref().filter(|title| title.raw().to_lowercase() != channel.name.key());
        let title = title.map(|title| format!(" {}", title.line(80))).unwrap_or_default();
        format!("{}{subscribers}{title}", channel.name)
    }))
}
