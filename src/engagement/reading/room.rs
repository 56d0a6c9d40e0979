//! Reading a stream: one flat room of messages.

use std::cmp::Reverse;

use moltkeeper_actors::{Failure, PlatformHandle, Result};
use moltkeeper_platforms::{FeedQuery, ItemId};

use super::digest::Breadth;
use super::view::View;
use super::{Ids, counted, given, hidden_note, lists};
use crate::engagement::scoring::chat;
use crate::render::page::TextPage;

const MESSAGE_CHARS: usize = 500;

/// The messages that `query` selects, oldest first, and the `since_id` that reads on from them.
pub(crate) async fn read(
    link: &PlatformHandle,
    ids: Ids,
    mut query: FeedQuery,
    since_id: Option<String>,
) -> Result<String> {
    query.after = given(since_id).map(|id| message_id(link, &id)).transpose()?;
    let (limit, after) = (query.limit, query.after.clone());
    let listing = link.feed(query).await?;
    let view = View::load(link, ids, listing.items.iter().collect()).await?;
    let mut page = TextPage::new();
    page.line(format!("{}{}", counted(listing.items.len(), "message"), hidden_note(listing.hidden)));
    let shown = page.items(listing.items.iter().map(|item| view.comment(item, "", MESSAGE_CHARS)));

    let was_full = after.is_some() && listing.items.len() + listing.hidden >= limit;
    let (lead, last) = match listing.items[..shown].last() {
        Some(last) if shown < listing.items.len() => ("More follows", Some(last.locator.id.clone())),
        _ => (if was_full { "More may follow" } else { "For later ones" }, listing.last.or(after)),
    };
    if let Some(last) = last {
        page.line(format!("{lead}: call again with since_id={last}."));
    }
    Ok(page.finish())
}

/// A message's id, also when it is given as its ref.
fn message_id(link: &PlatformHandle, typed: &str) -> Result<ItemId> {
    let id = typed.strip_prefix(&format!("{}:", link.id())).unwrap_or(typed);
    id.parse().map_err(|error| Failure::bad_argument("since_id", format!("is wrong: {error}")))
}

/// The newest `limit` messages by score, and among equals the newest first.
pub(crate) async fn digest(
    link: &PlatformHandle,
    ids: Ids,
    limit: usize,
    breadth: Breadth,
    offset: usize,
) -> Result<String> {
    let listing = link.feed(FeedQuery::newest(limit)).await?;
    let view = View::load(link, ids, listing.items.iter().collect()).await?;
    let mut ranked: Vec<_> = chat::scores(&listing.items).into_iter().zip(&listing.items).rev().collect();
    ranked.sort_by_key(|(score, _)| Reverse(*score));
    let (scanned, signal) = (ranked.len(), ranked.partition_point(|(score, _)| *score >= 0));
    if breadth == Breadth::Signal {
        ranked.truncate(signal);
    }
    let heading = format!(
        "{} scanned: {signal} signal, {} noise{}",
        counted(scanned, "message"),
        scanned - signal,
        hidden_note(listing.hidden)
    );
    let lines =
        ranked.iter().map(|(score, item)| format!("[{score}] {}", view.comment(item, "", MESSAGE_CHARS)));
    Ok(lists::paged(heading, lines, offset))
}
