//! How a forum's ranked feed reads in a result.

use moltkeeper_actors::Result;
use moltkeeper_platforms::{FeedQuery, Name};

use super::hidden_note;
use super::item::{Ids, ItemStyle};
use crate::engagement::reading::Reader;
use crate::engagement::reading::digest::{self, Breadth, Digest, RatedPost, UnreadChannel};
use crate::render::page::{Paged, TextPage};
use crate::render::words::counted;

pub(in crate::tools) async fn run(
    reader: &Reader,
    ids: Ids,
    query: FeedQuery,
    breadth: Breadth,
) -> Result<Paged<Digest>> {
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
    page.keep_fitting(&mut digest.items, |RatedPost { rating, item }| {
        let doubt = if rating.inflated { " INFLATED?" } else { "" };
        format!("[{}{doubt}] {}", rating.score, style.list_line(item, 0))
    });
    if digest.items.len() < digest.admitted {
        page.line(format!("These are the best {} of {}.", digest.items.len(), digest.admitted));
    }
    Ok(page.finish_with(digest))
}

pub(super) fn heading(noun: &str, scanned: usize, signal: usize, hidden: usize) -> String {
    let noise = scanned - signal;
    format!("{} scanned: {signal} signal, {noise} noise{}", counted(scanned, noun), hidden_note(hidden))
}
