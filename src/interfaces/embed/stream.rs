//! The events as a [`Stream`].

use std::pin::Pin;
use std::task::{Context, Poll};

use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt};

use crate::status::events::{Event, Watcher};

/// A [`Stream`] of [`Event`]s, which ends when moltkeeper stops.
///
/// Events are read from the store when you ask for them, so a slow reader misses no item or write.
#[must_use]
pub struct Events(BoxStream<'static, Event>);

impl Events {
    pub(super) fn new(watcher: Watcher) -> Self {
        let events = stream::unfold(watcher, |mut watcher| async { Some((watcher.next().await?, watcher)) });
        Self(events.fuse().boxed())
    }

    /// The next event, or `None` once moltkeeper has stopped. If this future is dropped, no event is lost.
    pub async fn recv(&mut self) -> Option<Event> {
        self.0.next().await
    }
}

impl Stream for Events {
    type Item = Event;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Event>> {
        self.0.poll_next_unpin(context)
    }
}
