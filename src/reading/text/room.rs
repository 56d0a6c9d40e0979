//! Pages of a chat room.

use moltkeeper_actors::{Answer, Failure, PlatformHandle, Result};
use moltkeeper_platforms::{FeedQuery, ItemId, PlatformId};

use super::item::{Ids, ItemStyle};
use super::lists::{FeedPage, Part, Ranked};
use super::{given, hidden_note};
use crate::app::WithApp;
use crate::reading::digest::Breadth;
use crate::reading::item::AnnotatedItem;
use crate::reading::room::{self, Messages, ScoredMessage};
use crate::render::words::counted;
use crate::render::{TextPage, View};
use crate::shown::naming;

const MESSAGE_CHARS: usize = 500;

/// The messages that `query` selects, oldest first, and the `since_id` that reads on from them.
pub(in crate::reading) async fn read(
    platform: &PlatformHandle,
    view: &View,
    ids: Ids,
    mut query: FeedQuery,
    since_id: Option<String>,
) -> Result<Answer> {
    if let Some(typed) = given(since_id) {
        let short = naming::by_short_ref(platform, "since_id", &typed).await?;
        query.after = Some(short.map_or_else(|| message_id(platform.id(), &typed), |item| Ok(item.id))?);
    }
    let Messages { mut list, last, limit_reached } = room::read(platform, query).await?;
    let (style, fetched) = (ItemStyle::new(platform, view, ids), list.items.len());
    let mut page = TextPage::new();
    page.line(format!("{}{}", counted(fetched, "message"), hidden_note(list.hidden)));
    page.keep_fitting(&mut list.items, |item| style.comment(item, "", MESSAGE_CHARS));

    let (lead, more, next_since_id) = match list.items.last() {
        Some(shown) if list.items.len() < fetched => ("More follows", true, Some(shown.id().clone())),
        _ if limit_reached => ("More may follow", true, last),
        _ => ("For later ones", false, last),
    };
    if let Some(id) = &next_since_id {
        page.line(format!("{lead}: call again with since_id={id}."));
    }
    view.answer(page.finish(), &FeedPage { list, more, next_offset: None, next_since_id })
}

/// A message's id, also when it is given as its ref.
fn message_id(platform: &PlatformId, typed: &str) -> Result<ItemId> {
    let id = typed.strip_prefix(&format!("{platform}:")).unwrap_or(typed);
    id.parse().map_err(|error| Failure::bad_argument("since_id", format!("is wrong: {error}")))
}

pub(in crate::reading) async fn digest(
    platform: &PlatformHandle,
    view: &View,
    limit: usize,
    breadth: Breadth,
    offset: usize,
) -> Result<Answer> {
    let mut digest = room::digest(platform, limit, breadth).await?;
    let style = ItemStyle::new(platform, view, Ids::Plain);
    let mut page = TextPage::new();
    page.line(super::digest::heading("message", digest.scanned, digest.signal, digest.hidden));
    let line = |message: &ScoredMessage| {
        format!("[{}] {}", message.score, style.comment(&message.item, "", MESSAGE_CHARS))
    };
    digest.next_offset = if platform.app().settings.interests().is_empty() {
        // No more than `limit` were fetched, so this only changes their order.
        let size = limit.max(digest.items.len());
        ScoredMessage::keep_page(&mut digest.items, size);
        page.keep_from_offset(&mut digest.items, offset, line)
    } else {
        let part = Part { list: "room", offset, limit };
        part.add_and_mark_shown(platform, &mut page, &mut digest.items, line).await?
    };
    view.answer(page.finish(), &digest)
}

impl Ranked for ScoredMessage {
    fn item(&self) -> &AnnotatedItem {
        &self.item
    }

    fn is_noise(&self) -> bool {
        self.score < 0
    }
}
