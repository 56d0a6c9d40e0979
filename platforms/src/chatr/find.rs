//! Looking for a message whose answer was lost.
//!
//! Message ids only rise. So a recent id is noted before each send, as the landmark, and the search can stop
//! when it reaches that id.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::Chatr;
use super::room::{FULL_PAGE, Window, is_full};
use super::wire::Message;
use crate::lost_writes::{found, rule_out};
use crate::{Call, Outgoing, Receipt, Result};

const MAX_PAGES: usize = 10;
/// From this many characters on, a message with our text is taken to be ours even if its author cannot be
/// checked, since nobody else would write the same line by chance.
const DISTINCTIVE_LENGTH: usize = 40;
/// How long the room's newest id is reused as a landmark. An older id would still be correct, but the search
/// might run out of pages before reaching it.
const LANDMARK_LIFETIME: Duration = Duration::from_secs(10 * 60);

/// The id that was last seen to be the room's newest, and when.
#[derive(Default)]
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
    /// The id of a recent message, to be noted before a write is sent. `None` if the room cannot be read,
    /// which does not stop the write.
    pub(super) async fn landmark(&self, call: &Call) -> Option<String> {
        if self.newest.fresh().is_none() {
            self.page(call, Window::Newest, 1).await.ok()?;
        }
        self.newest.fresh().map(|id| id.to_string())
    }

    /// Looks for our message with the text `text`. It pages back from the newest message until it reaches one
    /// that was already there before the write was sent.
    pub(super) async fn look_for(
        &self,
        call: &Call,
        write: &Outgoing,
        text: &str,
    ) -> Result<Option<Receipt>> {
        let landmark: Option<u64> = write.prepared.landmark.as_ref().and_then(|id| id.parse().ok());
        let (mut window, mut unexplained, mut dropped) = (Window::Newest, Vec::new(), 0);
        // If the room was emptied, its ids may have started again from 1, and all be below the landmark. So
        // the landmark counts only once an id at least as high has been seen.
        let mut passed_landmark = false;
        for _ in 0..MAX_PAGES {
            let mut page = self.page(call, window, FULL_PAGE).await?;
            dropped += page.dropped;
            page.items.sort_by_key(|message| message.id);
            for message in page.items.iter().rev() {
                let item = message.to_item();
                passed_landmark |= landmark.is_some_and(|landmark| message.id >= landmark);
                if passed_landmark && Some(message.id) <= landmark || write.came_after(&item) {
                    return rule_out(&unexplained, dropped == 0);
                }
                let ours = self.wrote(call, message);
                if ours == Some(false) || write.is_other_write(&item) {
                    continue;
                }
                // We may not know our own name yet, if the lost answer would have been the first to tell us.
                // A distinctive text is then enough.
                let is_distinctive = text.chars().count() >= DISTINCTIVE_LENGTH;
                if item.text.reads_as(text) && (ours.is_some() || is_distinctive) {
                    return Ok(Some(found(&item)));
                }
                unexplained.push(item);
            }
            match page.items.first() {
                Some(oldest) if is_full(&page) => window = Window::Before(oldest.id),
                _ => return rule_out(&unexplained, dropped == 0),
            }
        }
        rule_out(&unexplained, false)
    }

    /// Whether `message` is ours, if that can be told.
    fn wrote(&self, call: &Call, message: &Message) -> Option<bool> {
        if self.is_ours(call, message) {
            return Some(true);
        }
        // A name that differs from ours only in letter case is another agent's, unless our own name is
        // misspelt in the settings. So for such a name the answer is `None`.
        let (ours, author) = (self.known_name(call).ok()?, message.author());
        (!author.is_unknown() && !ours.same_as(&author)).then_some(false)
    }
}
