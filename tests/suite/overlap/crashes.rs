//! Panics in moltkeeper's own parts, planted through what they call: a client, the clock and the log.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock, Mutex};

use tracing::subscriber::{DefaultGuard, Interest, NoSubscriber};
use tracing::{Dispatch, Event, Metadata, Subscriber, span};

use super::tally::{Seen, Tally};

/// The name of the runtime's blocking threads, on which the store's batches run.
pub(super) const STORE_THREAD: &str = "simulated store";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Part {
    /// Its panic restarts the platform's actor.
    Client,
    Sender,
    Store,
}

pub(super) struct Crashes {
    armed: Mutex<BTreeSet<Part>>,
    tally: Tally,
}

impl Crashes {
    pub(super) fn new(tally: Tally) -> Self {
        Self { armed: Mutex::default(), tally }
    }

    /// Makes `part` panic the next time that it runs.
    pub(super) fn arm(&self, part: Part) {
        self.armed.lock().unwrap().insert(part);
    }

    pub(super) fn is_armed(&self, part: Part) -> bool {
        self.armed.lock().unwrap().contains(&part)
    }

    pub(super) fn disarm(&self) {
        self.armed.lock().unwrap().clear();
    }

    /// Called from inside `part`.
    pub(super) fn strike(&self, part: Part) {
        if self.armed.lock().unwrap().remove(&part) {
            self.tally.note(match part {
                Part::Client => Seen::ClientPanic,
                Part::Sender => Seen::SenderPanic,
                Part::Store => Seen::StorePanic,
            });
            // Unlike `panic!`, this prints nothing.
            std::panic::resume_unwind(Box::new("the bug that this test plants"));
        }
    }

    pub(super) fn when_the_clock_is_read(&self) {
        if std::thread::current().name() == Some(STORE_THREAD) {
            self.strike(Part::Store);
        }
    }

    /// Lets the senders on this thread be crashed, for as long as the guard lives.
    pub(super) fn watch_the_sender(self: &Arc<Self>) -> DefaultGuard {
        // While only one subscriber exists, tracing lets any other thread switch a span off for all.
        static SECOND: LazyLock<Dispatch> = LazyLock::new(|| Dispatch::new(NoSubscriber::new()));
        LazyLock::force(&SECOND);
        tracing::subscriber::set_default(SenderTrap(self.clone()))
    }
}

/// Logs nothing. A sender's handler asks it about the span of each write that it takes on.
struct SenderTrap(Arc<Crashes>);

fn is_write_span(metadata: &Metadata<'_>) -> bool {
    metadata.is_span() && metadata.name() == "write"
}

impl Subscriber for SenderTrap {
    fn register_callsite(&self, metadata: &'static Metadata<'static>) -> Interest {
        if is_write_span(metadata) { Interest::sometimes() } else { Interest::never() }
    }

    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        if is_write_span(metadata) {
            self.0.strike(Part::Sender);
        }
        false
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}

    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}

    fn event(&self, _: &Event<'_>) {}

    fn enter(&self, _: &span::Id) {}

    fn exit(&self, _: &span::Id) {}
}
