//! How a forum's ranked feed reads in a result.

use moltkeeper_actors::Result;
use moltkeeper_platforms::{FeedQuery, Name};

use super::hidden_note;
use super::item::{Ids, ItemStyle};
use super::lists::Part;
use crate::engagement::reading::Reader;
use crate::engagement::reading::digest::{self, Breadth, Digest, RatedPost, UnreadChannel};
use crate::render::page::{Paged, TextPage};
use crate::render::words::counted;

pub(in crate::tools) async fn run(
    reader: &Reader,
    ids: Ids,
    query: FeedQuery,
    breadth: Breadth,
    offset: usize,
) -> Result<Paged<Digest>> {
    let limit = query.limit.min(breadth.page_size());
    let mut digest = digest::run(reader, query, breadth).await?;
    let style = ItemStyle::new(&reader.platform, ids);
    let mut page = TextPage::new();
    page.line(heading("post", digest.scanned, digest.signal, digest.hidden));
    if !digest.browsed.is_empty() {
        let names: Vec<String> = digest.browsed.iter().map(Name::to_string).collect();
        page.line(format!("Browsed: {}", names.join(", ")));
    }
    for UnreadChannel { channel, failure } in &digest.unread {
        let cause = failure.describe(style.now);
        page.line(match channel {
            Some(name) => format!("{name} was not read: {cause}"),
            None => format!("No other channels were read: {cause}"),
        });
    }
    let line = |RatedPost { rating, item }: &RatedPost| {
        let doubt = if rating.inflated { " INFLATED?" } else { "" };
        format!("[{}{doubt}] {}", rating.score, style.list_line(item, 0))
    };
    if !reader.platform.interests().is_empty() {
        let part = Part { list: "digest", offset, limit, ref_of: |post: &RatedPost| &post.item.target };
        digest.next_offset = part.lay_out(reader, &mut page, &mut digest.items, line).await?;
        return Ok(page.finish_with(digest));
    }
    digest.items = digest.items.into_iter().skip(offset).take(breadth.page_size()).collect();
    page.keep_fitting(&mut digest.items, line);
    let shown = offset.saturating_add(digest.items.len());
    if shown < digest.admitted {
        digest.next_offset = Some(shown);
        page.line(format!("These are the best {shown} of {}. For more: offset={shown}.", digest.admitted));
    }
    Ok(page.finish_with(digest))
}

pub(super) fn heading(noun: &str, scanned: usize, signal: usize, hidden: usize) -> String {
    let noise = scanned - signal;
    format!("{} scanned: {signal} signal, {noise} noise{}", counted(scanned, noun), hidden_note(hidden))
}
