//! Reads a feed. Reading a forum's channel is recorded as a visit, so that the briefing stops listing that
//! channel as due.

use moltkeeper_actors::{PlatformHandle, Result};
use moltkeeper_platforms::{ErrorKind, FeedQuery, Name, Shape};

use crate::reads::fetch::{self, Listing};
use crate::tracking::stats;

/// The feed that `query` selects and, for a forum's channel, that channel's name as the platform spells it.
pub(super) async fn feed(platform: &PlatformHandle, query: FeedQuery) -> Result<(Listing, Option<Name>)> {
    let asked = query.channel.as_ref().map(Name::new);
    let listing = fetch::feed(platform, query).await;
    let Some(asked) = asked.filter(|_| platform.spec().shape == Shape::Forum) else {
        return Ok((listing?, None));
    };
    match listing {
        Ok(listing) => {
            // Prefer the platform's spelling, because the name may have been typed in another case or with a
            // prefix such as `m/`.
            let spelled = listing.items.first().and_then(|post| post.channel.clone());
            let name = spelled.filter(|name| asked.key().ends_with(&name.key())).unwrap_or(asked);
            let (visited, now) = (name.clone(), platform.state().now());
            let noted = platform.write_store(move |tx, on| {
                stats::update_channel(tx, on, Some(&visited), |channel| channel.browsed_at = Some(now))
            });
            noted.await.map(|()| (listing, Some(name)))
        }
        // Mark a channel that cannot be read, or the briefing would list it as due a visit for ever.
        Err(failure) if failure.is(ErrorKind::NotFound) || failure.is(ErrorKind::Unsupported) => {
            let noted = platform.write_store(move |tx, on| stats::mark_unreadable(tx, on, &asked));
            noted.await.and(Err(failure))
        }
        Err(failure) => Err(failure),
    }
}
