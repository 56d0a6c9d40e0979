//! What happens, as events for an embedder. They are read from the store when they are asked for, so a slow
//! reader needs no buffer and loses no item or write.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::time::Duration;

use moltkeeper_actors::journal::{self, Entry, EntryId, Stage};
use moltkeeper_actors::records::account::Problem;
use moltkeeper_actors::{Ctx, Orchestrator, Result, Scope, State, Tx};
use moltkeeper_platforms::{ActionKind, Audience, Name, PlatformId, Ref, Time, Untrusted, later};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::verdict::Verdict;
use crate::inbox::items::{self, InboxList};
use crate::inbox::list::InboxView;
use crate::memory::history::{self, PastText};
use crate::people::WithBlocklist;

const FETCH_EVERY: Duration = Duration::from_secs(120);
const FETCH_TIME: Duration = Duration::from_secs(20);
/// How often the clock is polled. It may be an injected clock, which a real timer cannot wait on.
const LOOK_AT_CLOCK_EVERY: Duration = Duration::from_secs(1);
/// The shortest pause between two reads of the store. Changes come in bursts, and one read serves a whole
/// burst.
const LEAST_PAUSE: Duration = Duration::from_millis(100);
/// The most texts and journal entries that one read covers, so that catching up on a long backlog does not
/// hold up tool calls.
const RECORDS_PER_LOOK: u64 = 500;

/// Something that has happened.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Event {
    /// Someone has said something to the agent. What blocked and muted authors say is left out.
    #[non_exhaustive]
    InboxItem {
        /// What `engage_reply` takes as its `ref`.
        item: Ref,
        /// Who said it, if that could be found out.
        author: Option<Name>,
        /// What they said.
        text: Untrusted,
        /// Who can read it.
        audience: Audience,
    },
    /// A write has come to its end, in a call or in the background.
    #[non_exhaustive]
    WriteSettled {
        /// Its number, which its call's result gave as `entry`.
        entry: u64,
        /// Where it was to go.
        platform: PlatformId,
        /// What sort of write it is.
        kind: ActionKind,
        /// How it ended.
        outcome: WriteOutcome,
        /// The post or reply that it made.
        item: Option<Ref>,
    },
    /// Something has come to need the operator. These are the findings that `status` and the webhook give.
    #[non_exhaustive]
    NeedsPerson {
        /// The platform, or else `agent`, `store` or `settings`.
        subject: String,
        /// What sort of trouble it is, such as `bad_key` or `held_writes`.
        kind: String,
        /// What is wrong.
        problem: String,
        /// What to do.
        remedy: String,
    },
}

/// How a write ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum WriteOutcome {
    /// The platform took it.
    Published,
    /// It was refused, dropped or too late, failed its challenge, or is a chain that broke off.
    NotPublished,
    /// It may or may not be on the platform, and is not sent again.
    Unknown,
}

/// How far the history and the journal have been reported.
#[derive(Clone)]
struct Position {
    /// The texts up to `last_text` that are still to be reported.
    texts: Vec<u64>,
    last_text: u64,
    /// The entries up to `last_entry` that had not ended.
    open: BTreeSet<EntryId>,
    last_entry: u64,
}

impl Position {
    fn now(tx: &Tx) -> Result<Self> {
        let waiting = items::everywhere(tx, InboxList::Waiting)?;
        let mut texts: Vec<_> = waiting.iter().filter_map(|(_, item)| item.history).collect();
        texts.sort_unstable();
        Ok(Self {
            texts,
            last_text: history::latest_number(tx)?,
            open: journal::open_entries(tx)?.iter().map(|entry| entry.id).collect(),
            last_entry: journal::last_id(tx)?.0,
        })
    }

    /// Moves this position forward. Returns the events that it passed, and whether it has reached the end.
    fn advance(&mut self, tx: &Tx, ctx: &Ctx) -> Result<(Vec<Event>, bool)> {
        let (newest_text, newest_entry) = (history::latest_number(tx)?, journal::last_id(tx)?.0);
        let last_text = newest_text.min(self.last_text.saturating_add(RECORDS_PER_LOOK));
        let last_entry = newest_entry.min(self.last_entry.saturating_add(RECORDS_PER_LOOK));
        let mut events = Vec::new();
        for number in self.texts.drain(..).chain(self.last_text + 1..=last_text) {
            if let Some(text) = history::get(tx, number)? {
                events.extend(heard(tx, ctx, text)?);
            }
        }
        let new_entries = (self.last_entry + 1..=last_entry).map(EntryId);
        for id in std::mem::take(&mut self.open).into_iter().chain(new_entries) {
            match journal::find(tx, id)? {
                Some(entry) if entry.stage.is_open() => drop(self.open.insert(id)),
                entry => events.extend(entry.map(settled)),
            }
        }
        (self.last_text, self.last_entry) = (last_text, last_entry);
        Ok((events, (last_text, last_entry) == (newest_text, newest_entry)))
    }
}

fn heard(tx: &Tx, ctx: &Ctx, past: PastText) -> Result<Option<Event>> {
    let is_hidden = past.is_hidden(ctx.blocklist());
    let PastText { platform, locator, ours, person, text, audience, read, .. } = past;
    let Some(locator) = locator.filter(|_| !ours && !is_hidden && read.is_none()) else { return Ok(None) };
    if matches!(items::find(tx, &platform, &locator.id)?, Some((InboxList::SetAside, _))) {
        return Ok(None);
    }
    let text = Untrusted::new(ctx.vault.redact_for_storage(text.raw().to_owned()));
    Ok(Some(Event::InboxItem { item: Ref::new(&platform, &locator), author: person, text, audience }))
}

fn settled(entry: Entry) -> Event {
    let outcome = match entry.stage {
        Stage::Published { .. } | Stage::Deleted if !entry.is_partly_published() => WriteOutcome::Published,
        Stage::Unsettled => WriteOutcome::Unknown,
        _ => WriteOutcome::NotPublished,
    };
    let item =
        entry.parts.first().or(entry.locator.as_ref()).map(|locator| Ref::new(&entry.platform, locator));
    let kind = entry.action.kind();
    Event::WriteSettled { entry: entry.id.0, kind, platform: entry.platform, outcome, item }
}

/// Finds the events, one after another.
pub(crate) struct Watcher {
    system: Orchestrator,
    scope: Scope,
    state: State,
    closing: CancellationToken,
    changes: watch::Receiver<()>,
    position: Position,
    next_fetch: Time,
    /// The findings that have been reported, by subject, kind and start. The webhook tells findings apart in
    /// the same way.
    told: HashSet<(PlatformId, String, Time)>,
    ready: VecDeque<Event>,
}

impl Watcher {
    /// Watches from now on, until `closing` is cancelled.
    pub(crate) async fn start(
        system: Orchestrator,
        scope: Scope,
        closing: CancellationToken,
    ) -> Result<Self> {
        let state = system.operate(scope.clone(), |ctx| async { Ok(ctx.state) }).await?;
        Ok(Self {
            system,
            scope,
            closing,
            changes: state.changes(),
            position: state.read(Position::now).await?,
            next_fetch: state.now(),
            state,
            told: HashSet::new(),
            ready: VecDeque::new(),
        })
    }

    /// The next event, or `None` once moltkeeper has stopped.
    pub(crate) async fn next(&mut self) -> Option<Event> {
        while self.ready.is_empty() && !self.closing.is_cancelled() {
            // A `look` that fails leaves the position unchanged, so it is simply tried again after the wait.
            let is_up_to_date = self.look().await.unwrap_or(true);
            if is_up_to_date && self.ready.is_empty() {
                self.closing.clone().run_until_cancelled(self.wait_for_news()).await;
            }
        }
        self.ready.pop_front()
    }

    /// Adds the new events to `ready`. Returns false if there are more still to read.
    async fn look(&mut self) -> Result<bool> {
        self.changes.mark_unchanged();
        let mut position = self.position.clone();
        let looked = self.system.operate(self.scope.clone(), |ctx| async move {
            let mut problems = Verdict::reach(&ctx).await?.needs_a_person;
            for one in &mut problems {
                one.problem = ctx.vault.redact_for_storage(one.problem.clone());
            }
            ctx.state.clone().read(move |tx| Ok((position.advance(tx, &ctx)?, position, problems))).await
        });
        let ((events, is_all), position, problems) = looked.await?;
        self.position = position;
        self.ready.extend(events);
        let told = std::mem::take(&mut self.told);
        for Problem { platform, kind, since, problem, remedy } in problems {
            let identity = (platform.clone(), kind.clone(), since);
            if !told.contains(&identity) {
                let subject = platform.to_string();
                self.ready.push_back(Event::NeedsPerson { subject, kind, problem, remedy });
            }
            self.told.insert(identity);
        }
        Ok(is_all)
    }

    /// Returns when the store has changed, or the inboxes have been fetched.
    async fn wait_for_news(&mut self) {
        tokio::time::sleep(LEAST_PAUSE).await;
        // Stop waiting if `next_fetch` is further off than `FETCH_EVERY`, because then it was set by a clock
        // that was ahead.
        while self.state.now() < self.next_fetch && self.next_fetch <= later(self.state.now(), FETCH_EVERY) {
            if tokio::time::timeout(LOOK_AT_CLOCK_EVERY, self.changes.changed()).await.is_ok() {
                return;
            }
        }
        self.next_fetch = later(self.state.now(), FETCH_EVERY);
        let fetched = self.system.operate(self.scope.clone(), |ctx| async move {
            InboxView::new(&ctx.platforms).read(&ctx.platforms.within(FETCH_TIME).all()).await.map(drop)
        });
        // A failed fetch is ignored. If a platform keeps failing, that is reported as a `NeedsPerson` event.
        drop(fetched.await);
    }
}
