//! Decides whether a write that is about to leave gets a card for its link, and has a feature make it.
//!
//! A card is not stored. A write that is sent again by a later call gets a new one, which cannot make a second
//! copy, because a lost write is recognised by its key or its text.

use std::time::Duration;

use moltkeeper_platforms::{LinkCard, Prepared};

use super::preflight::{self, LEAST_TIME, Obstacle, Wait};
use crate::journal::{Entry, veto};
use crate::{Failure, FailureKind, PlatformHandle, Result};

/// The longest that a write waits for its card.
const CARD_TIME: Duration = Duration::from_secs(6);
/// What a card leaves of a call's time, for uploading its picture and sending the write.
const TIME_KEPT: Duration = LEAST_TIME.saturating_mul(2);

/// What came of the cards of one entry while its calls have waited, so that no page is fetched twice for it.
#[derive(Clone, Default)]
pub(super) struct Cards(Vec<(String, Result<Option<LinkCard>>)>);

impl Cards {
    /// The card for the next request of `entry`, if it gets one.
    pub(super) async fn for_next_write(
        &mut self,
        platform: &PlatformHandle,
        entry: &Entry,
        prepared: &Prepared,
    ) -> Result<Option<LinkCard>, Obstacle> {
        let write = entry.next_write();
        // Fetching the link of a private message would tell its site something about that message.
        let takes_card = platform.spec().link_cards
            && write.kind().is_speech()
            && write.extras().images.is_empty()
            && !prepared.audience.is_private();
        let Some(link) = takes_card.then(|| write.first_link()).flatten() else { return Ok(None) };
        if let Some((_, made)) = self.0.iter().find(|(known, _)| known == link) {
            return Ok(made.clone().unwrap_or_default());
        }
        // A write that has to wait is not about to leave.
        preflight::pace(platform, entry, false).await?;
        let made = tokio::select! {
            biased;
            () = platform.call().interrupted() => return Err(Obstacle::Wait(Wait::AnotherCall)),
            made = make(platform, link) => made,
        };
        self.0.push((link.to_owned(), made.clone()));
        Ok(made.unwrap_or_default())
    }

    /// Tells the agent why a link has no card.
    pub(super) fn warnings(&self) -> impl Iterator<Item = String> {
        let failures = self.0.iter().filter_map(|(_, made)| made.as_ref().err());
        failures.take(1).map(|failure| format!("the link has no card, because {}", failure.cause))
    }
}

async fn make(platform: &PlatformHandle, link: &str) -> Result<Option<LinkCard>> {
    let time = platform.time_left().saturating_sub(TIME_KEPT).min(CARD_TIME);
    if time.is_zero() {
        return Err(Failure::limit("this call had no time left to fetch its page"));
    }
    let platform = platform.within(time);
    for feature in platform.features().iter() {
        if let Some(card) = feature.link_card(&platform, link).await? {
            return unless_vetoed(&platform, card).await.map(Some);
        }
    }
    Ok(None)
}

/// Keeps a text that the operator has objected to from coming back as a page's title or description.
async fn unless_vetoed(platform: &PlatformHandle, card: LinkCard) -> Result<LinkCard> {
    let texts = card.as_posts();
    let checked =
        platform.state().read(move |tx| Ok(texts.iter().try_for_each(|text| veto::check(tx, text))));
    let vetoed = |_| Failure::new(FailureKind::Vetoed, "the operator has objected to its page's words");
    checked.await?.map(|()| card).map_err(vetoed)
}
