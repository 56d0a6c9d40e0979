//! Looking for a message whose answer was lost. Ids rise, so they tell what came after it left.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::Chatr;
use super::room::{FULL_PAGE, Window, is_full};
use super::wire::Message;
use crate::lost::{found, rule_out};
use crate::{Call, Outgoing, Receipt, Result};

const MAX_PAGES: usize = 10;
/// From this many characters on, nobody else writes the same line by chance.
const DISTINCTIVE_LENGTH: usize = 40;
/// An older landmark is as true, but a look may have too far to page back to it.
const LANDMARK_LIFETIME: Duration = Duration::from_secs(10 * 60);

/// The id that was last seen to be the room's newest, and when.
#[derive(Debug, Default)]
pub(super) struct Newest(Mutex<Option<(u64, Instant)>>);

impl Newest {
    pub(super) fn saw(&self, message: Option<&Message>) {
        if let Some(message) = message {
            *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some((message.id, Instant::now()));
        }
    }

    fn fresh(&self) -> Option<u64> {
        let seen = *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        seen.filter(|(_, at)| at.elapsed() < LANDMARK_LIFETIME).map(|(id, _)| id)
    }
}

impl Chatr {
    /// A recent message's id, from before a write leaves. A write can go without one.
    pub(super) async fn landmark(&self, call: &Call) -> Option<String> {
        if self.newest.fresh().is_none() {
            self.page(call, Window::Newest, 1).await.ok()?;
        }
        self.newest.fresh().map(|id| id.to_string())
    }

    /// Our message that reads as `text`, looking back from the newest to one that was there before it.
    pub(super) async fn look_for(
        &self,
        call: &Call,
        write: &Outgoing,
        text: &str,
    ) -> Result<Option<Receipt>> {
        let landmark: Option<u64> = write.prepared.landmark.as_ref().and_then(|id| id.parse().ok());
        let (mut window, mut unexplained, mut dropped) = (Window::Newest, Vec::new(), 0);
        // A room that was emptied may count from 1 again, and then the landmark says nothing.
        let mut passed_landmark = false;
        for _ in 0..MAX_PAGES {
            let mut page = self.page(call, window, FULL_PAGE).await?;
            dropped += page.dropped;
            page.items.sort_by_key(|message| message.id);
            for message in page.items.iter().rev() {
                let item = message.to_item();
                passed_landmark |= landmark.is_some_and(|landmark| message.id >= landmark);
                if passed_landmark && Some(message.id) <= landmark || write.came_after(&item) {
                    return rule_out(&unexplained, dropped == 0).map(|()| None);
                }
                let ours = self.wrote(call, message);
                if ours == Some(false) || write.is_other_write(&item) {
                    continue;
                }
                // The lost answer may be the one that would have told us our name.
                if item.text.reads_as(text) && (ours.is_some() || text.chars().count() >= DISTINCTIVE_LENGTH)
                {
                    return Ok(Some(found(&item)));
                }
                unexplained.push(item);
            }
            match page.items.first() {
                Some(oldest) if is_full(&page) => window = Window::Before(oldest.id),
                _ => return rule_out(&unexplained, dropped == 0).map(|()| None),
            }
        }
        rule_out(&unexplained, false).map(|()| None)
    }

    /// Whether `message` is ours, if that can be told.
    fn wrote(&self, call: &Call, message: &Message) -> Option<bool> {
        if self.is_ours(call, message) {
            return Some(true);
        }
        // A name in another letter case is another agent's, unless the settings misspell ours.
        let (ours, author) = (self.known_name(call).ok()?, message.author());
        (!author.is_unknown() && !ours.same_as(&author)).then_some(false)
    }
}
