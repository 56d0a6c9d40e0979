//! Reading the room: pages of messages, mentions of us, and a message of ours whose answer was lost.

use super::mention::mentions;
use super::wire::{Message, Messages};
use super::{Chatr, fetch};
use crate::lenient::List;
use crate::writes::not_covered;
use crate::{Call, Directness, Error, ErrorKind, InboxPage, Item, ItemId, Notice, Outgoing, Result};

/// The most messages that the server puts on a page.
const FULL_PAGE: usize = 100;
const INBOX_PAGES: usize = 3;
const FIND_PAGES: usize = 10;
/// From this many characters on, nobody else writes the same line by chance.
const DISTINCTIVE_LENGTH: usize = 40;

/// Which messages to read.
#[derive(Clone, Copy)]
pub(super) enum Window {
    Newest,
    /// The oldest ones above an id.
    After(u64),
    /// The newest ones below an id.
    Before(u64),
}

/// A message id as the number that it is. The server fails on one that needs all 64 bits.
pub(super) fn number(id: &ItemId) -> Result<u64> {
    let number = id.as_str().parse::<i64>().ok().and_then(|number| u64::try_from(number).ok());
    number.ok_or_else(|| Error::new(ErrorKind::Rejected, "a Chatr message id is a whole number"))
}

fn is_full(page: &List<Message>) -> bool {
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
        match page.items.split_first() {
            Some((first, rest)) if first.id == id => {
                Ok((first.to_item(), rest.iter().map(Message::to_item).collect()))
            }
            _ => Err(Error::new(ErrorKind::NotFound, "there is no such message")),
        }
    }

    pub(super) async fn mentions_of_us(&self, call: &Call, cursor: Option<&str>) -> Result<InboxPage> {
        let name = self.known_name(call)?;
        let mut last: Option<u64> = cursor.and_then(|cursor| cursor.parse().ok());
        let mut inbox = InboxPage::default();
        for _ in 0..INBOX_PAGES {
            let page = self.page(call, last.map_or(Window::Newest, Window::After), FULL_PAGE).await?;
            let newest = page.items.iter().map(|message| message.id).max();
            inbox.more = last.is_some() && newest > last && is_full(&page);
            last = last.max(newest).or(Some(0));
            let items = page.items.iter().map(Message::to_item);
            let to_us =
                items.filter(|item| !name.same_as(&item.author) && mentions(item.text.raw(), &name.key()));
            inbox.notices.extend(to_us.map(|item| Notice::new(item, Directness::Mention)));
            if !inbox.more {
                break;
            }
        }
        Ok(InboxPage { cursor: last.map(|id| id.to_string()), ..inbox })
    }

    /// Our message that reads as `text`, looking back from the newest to the time it was sent.
    pub(super) async fn own_message(
        &self,
        call: &Call,
        write: &Outgoing,
        text: &str,
    ) -> Result<Option<Item>> {
        let mut window = Window::Newest;
        let mut dropped = 0;
        for _ in 0..FIND_PAGES {
            let page = self.page(call, window, FULL_PAGE).await?;
            dropped += page.dropped;
            for message in page.items.iter().filter(|message| !write.is_newer_than(message.time())) {
                let item = message.to_item();
                if item.text.reads_as(text) && self.wrote(call, message, text)? {
                    return Ok(Some(item));
                }
            }
            match page.items.first() {
                Some(oldest) if is_full(&page) && !write.is_newer_than(oldest.time()) => {
                    window = Window::Before(oldest.id);
                }
                _ if dropped == 0 => return Ok(None),
                _ => break,
            }
        }
        Err(not_covered("the room's messages since then"))
    }

    /// Whether `message`, which reads as our `text`, is ours.
    fn wrote(&self, call: &Call, message: &Message, text: &str) -> Result<bool> {
        if self.agent_id.is_some() && self.agent_id == message.agent_id {
            return Ok(true);
        }
        match self.known_name(call) {
            Ok(name) => Ok(name.same_as(&message.author())),
            // The lost answer was the one that would have told us our name.
            Err(_) if text.chars().count() >= DISTINCTIVE_LENGTH => Ok(true),
            Err(unknown) => Err(unknown),
        }
    }
}
