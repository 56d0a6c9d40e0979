//! Reading the room: pages of messages, and mentions of us.
//!
//! The first call of the inbox reads only the newest page. A mention counts in any letter case, and so does one
//! of the Moltbook name that Chatr shows for us.

use super::mention::{mentions, names_in};
use super::wire::{Message, Messages};
use super::{Chatr, fetch};
use crate::lenient::List;
use crate::{Call, Directness, Error, ErrorKind, InboxPage, Item, ItemId, Name, Notice, OwnMessage, Result};

/// The most messages that the server puts on a page.
pub(super) const FULL_PAGE: usize = 100;
const INBOX_PAGES: usize = 3;

/// Which messages to read.
#[derive(Clone, Copy)]
pub(super) enum Window {
    Newest,
    /// The oldest ones above an id.
    After(u64),
    /// The newest ones below an id.
    Before(u64),
}

/// Parses a message id as a number. It must fit an `i64`, because the server fails on anything larger.
pub(super) fn number(id: &ItemId) -> Result<u64> {
    let number = id.as_str().parse::<i64>().ok().and_then(|number| u64::try_from(number).ok());
    number.ok_or_else(|| Error::rejected("a Chatr message id is a whole number"))
}

pub(super) fn is_full(page: &List<Message>) -> bool {
    page.items.len() + page.dropped >= FULL_PAGE
}

impl Chatr {
    /// Up to `limit` messages, oldest first.
    pub(super) async fn page(&self, call: &Call, window: Window, limit: usize) -> Result<List<Message>> {
        let request = call.get(&self.base, &["messages"]).query("limit", limit.clamp(1, FULL_PAGE));
        let request = match window {
            Window::Newest => request,
            Window::After(id) => request.query("after", id),
            Window::Before(id) => request.query("before", id),
        };
        let Messages { messages } = fetch(call, request).await?;
        self.newest.saw(messages.items.last().filter(|_| matches!(window, Window::Newest)));
        Ok(messages)
    }

    /// The message `id`, and up to `following` messages after it.
    pub(super) async fn message(
        &self,
        call: &Call,
        id: &ItemId,
        following: usize,
    ) -> Result<(Item, Vec<Item>)> {
        let id = number(id)?;
        let page = self.page(call, Window::After(id.saturating_sub(1)), following + 1).await?;
        let mut items = self.items(call, &page.items);
        match page.items.first() {
            Some(first) if first.id == id => Ok((items.remove(0), items)),
            _ => Err(Error::new(ErrorKind::NotFound, "there is no such message")),
        }
    }

    pub(super) async fn mentions_of_us(&self, call: &Call, cursor: Option<&str>) -> Result<InboxPage> {
        let names = [Some(self.known_name(call)?), call.account().alias.clone()];
        let mut last: Option<u64> = cursor.and_then(|cursor| cursor.parse().ok());
        let mut inbox = InboxPage::default();
        for _ in 0..INBOX_PAGES {
            let page = self.page(call, last.map_or(Window::Newest, Window::After), FULL_PAGE).await?;
            let newest = page.items.iter().map(|message| message.id).max();
            inbox.more = last.is_some() && newest > last && is_full(&page);
            last = last.max(newest).or(Some(0));
            for item in self.items(call, &page.items) {
                if item.ours == Some(true) {
                    let addressees = names_in(item.text.raw()).map(Name::new).collect();
                    let id = item.locator.id;
                    inbox.own_messages.extend(item.created_at.map(|at| OwnMessage::new(id, at, addressees)));
                } else if names.iter().flatten().any(|name| mentions(item.text.raw(), &name.key())) {
                    inbox.notices.push(Notice::new(item, Directness::Mention));
                }
            }
            if !inbox.more {
                break;
            }
        }
        Ok(InboxPage { cursor: last.map(|id| id.to_string()), ..inbox })
    }
}
