//! How a forum's ranked feed reads in a result.

use moltkeeper_actors::{Answer, PlatformHandle, Result};
use moltkeeper_platforms::{FeedQuery, Name};

use super::hidden_note;
use super::item::{Ids, ItemStyle};
use super::lists::{Part, Ranked};
use crate::app::WithApp;
use crate::reading::digest::{self, Breadth, RatedPost, UnreadChannel};
use crate::reading::item::AnnotatedItem;
use crate::render::words::counted;
use crate::render::{TextPage, View};

pub(in crate::reading) async fn run(
    platform: &PlatformHandle,
    view: &View,
    query: FeedQuery,
    breadth: Breadth,
    offset: usize,
) -> Result<Answer> {
    let limit = query.limit.min(breadth.page_size());
    let mut digest = digest::run(platform, query, breadth).await?;
    let style = ItemStyle::new(platform, view, Ids::Plain);
    let mut page = TextPage::new();
    page.line(heading("post", digest.scanned, digest.signal, digest.hidden));
    if !digest.browsed.is_empty() {
        let names: Vec<String> = digest.browsed.iter().map(Name::to_string).collect();
        page.line(format!("Browsed: {}", names.join(", ")));
    }
    for UnreadChannel { channel, failure } in &digest.unread {
        let cause = failure.describe(style.view.now(), style.view.zone());
        page.line(match channel {
            Some(name) => format!("{name} was not read: {cause}"),
            None => format!("No other channels were read: {cause}"),
        });
    }
    let line = |RatedPost { rating, item }: &RatedPost| {
        let doubt = if rating.inflated { " INFLATED?" } else { "" };
        format!("[{}{doubt}] {}", rating.score, style.list_line(item, 0))
    };
    if !platform.app().settings.interests().is_empty() {
        let part = Part { list: "digest", offset, limit };
        digest.next_offset = part.add_and_mark_shown(platform, &mut page, &mut digest.items, line).await?;
        return view.answer(page.finish(), &digest);
    }
    let part = Part { list: "digest", offset, limit: breadth.page_size() };
    let left = part.add_to_page(platform, &mut page, &mut digest.items, line).await?;
    if left > 0 {
        let shown = offset.saturating_add(digest.items.len());
        digest.next_offset = Some(shown);
        let all = shown.saturating_add(left);
        page.line(format!("These are the best {shown} of {all}. For more: offset={shown}."));
    }
    view.answer(page.finish(), &digest)
}

impl Ranked for RatedPost {
    fn item(&self) -> &AnnotatedItem {
        &self.item
    }

    fn is_noise(&self) -> bool {
        !self.rating.is_signal()
    }
}

pub(super) fn heading(noun: &str, scanned: usize, signal: usize, hidden: usize) -> String {
    let noise = scanned - signal;
    format!("{} scanned: {signal} signal, {noise} noise{}", counted(scanned, noun), hidden_note(hidden))
}
