//! Feeds, search results and channels.

use moltkeeper_actors::{Failure, Listing, PlatformHandle, Result};
use moltkeeper_platforms::{FeedQuery, SearchQuery};

use super::view::View;
use super::{Ids, counted, hidden_note};
use crate::render::page::TextPage;

/// Enough for a whole microblog post.
const PREVIEW_CHARS: usize = 300;

/// A feed, without its first `offset` items.
pub(crate) async fn feed(link: &PlatformHandle, ids: Ids, query: FeedQuery, offset: usize) -> Result<String> {
    render(link, ids, link.feed(query).await?, "post", offset).await
}

/// Search results, without the first `offset`.
pub(crate) async fn search(
    link: &PlatformHandle,
    ids: Ids,
    query: SearchQuery,
    offset: usize,
) -> Result<String> {
    if query.text.trim().is_empty() {
        return Err(Failure::bad_argument("query", "is empty"));
    }
    render(link, ids, link.search(query).await?, "result", offset).await
}

/// The platform's channels, without the first `offset`.
pub(crate) async fn channels(link: &PlatformHandle, offset: usize) -> Result<String> {
    let channels = link.channels().await?;
    let lines = channels.iter().map(|channel| {
        let subscribers = channel.subscribers.map(|count| format!(" ({count})")).unwrap_or_default();
        let title = channel.title.as_ref().filter(|title| title.raw().to_lowercase() != channel.name.key());
        let title = title.map(|title| format!(" {}", title.line(80))).unwrap_or_default();
        format!("{}{subscribers}{title}", channel.name)
    });
    Ok(paged(format!("{} (subscribers):", counted(channels.len(), "channel")), lines, offset))
}

async fn render(
    link: &PlatformHandle,
    ids: Ids,
    listing: Listing,
    noun: &str,
    offset: usize,
) -> Result<String> {
    let view = View::load(link, ids, listing.items.iter().collect()).await?;
    let heading = format!("{}{}", counted(listing.items.len(), noun), hidden_note(listing.hidden));
    Ok(paged(heading, listing.items.iter().map(|item| view.entry(item, PREVIEW_CHARS)), offset))
}

/// As many of `lines` as fit, from `offset` on, and the offset that continues them.
pub(crate) fn paged(heading: String, lines: impl Iterator<Item = String>, offset: usize) -> String {
    let mut page = TextPage::new();
    page.line(heading);
    if let Some((at, _)) = lines.enumerate().skip(offset).find(|(_, line)| !page.item(line)) {
        page.line(format!("More follows: call again with offset={at}."));
    }
    page.finish()
}
