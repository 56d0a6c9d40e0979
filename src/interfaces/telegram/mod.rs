//! Steering from Telegram, under `serve`. It asks Telegram for updates, so it opens no port.
//!
//! Two tasks run side by side. `listening` takes the operator's messages and taps, and `orders` runs the command
//! that each stands for. `writing` sends the answers, and the drafts, questions and findings that are news.
//! `cards` words all of those, and `text` fits words into messages.

mod cards;
mod listening;
mod orders;
mod text;
mod writing;

use std::time::Duration;

use moltkeeper_actors::{Ctx, Failure, Orchestrator, Result, Scope};
use tokio::sync::mpsc;

use crate::settings::telegram::TelegramSettings;
use crate::telegram;
use crate::telegram::bot::Bot;
use crate::telegram::fault::Fault;
use crate::telegram::records::{Records, Side};

/// How many answers may wait for Telegram to take them. An order beyond that is carried out without one.
const WAITING_ANSWERS: usize = 100;
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// The pause after a failure of our own, such as a full disk.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(10);

/// The operator's chat with the bot, and the system that it steers.
struct Chat {
    id: i64,
    bot: Bot,
    records: Records,
    system: Orchestrator,
    scope: Scope,
}

/// Runs until it is dropped. Without a token it ends at once, and the verdict says why.
pub(crate) async fn run(system: Orchestrator, scope: Scope, settings: TelegramSettings) {
    let id = settings.chat_id;
    let (bot, records) = loop {
        let settings = settings.clone();
        let opened = system.operate(scope.clone(), move |ctx| async move {
            let Some(bot) = telegram::bot(&ctx, &settings) else { return Ok(None) };
            Records::open(&ctx, &bot, id).await.map(|records| Some((bot, records)))
        });
        match opened.await {
            Ok(Some(opened)) => break opened,
            Ok(None) => return,
            Err(failure) => pause_after(&failure).await,
        }
    };
    let chat = Chat { id, bot, records, system, scope };
    let (answers, to_send) = mpsc::channel(WAITING_ANSWERS);
    tokio::join!(listening::run(&chat, answers), writing::run(&chat, to_send));
}

impl Chat {
    async fn operate<T, F>(&self, work: impl FnOnce(Ctx) -> F + Send + 'static) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        self.system.operate(self.scope.clone(), work).await
    }
}

async fn pause_after(failure: &Failure) {
    tracing::warn!(reason = %failure.kind.label(), "the Telegram chat is held up");
    tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
}

/// Counts the requests of one side that have failed in a row, waits longer after each, and tells the verdict.
struct Backoff<'a> {
    records: &'a Records,
    side: Side,
    failures: u32,
    /// Why the last request failed, if it did.
    fault: Option<Fault>,
}

impl<'a> Backoff<'a> {
    fn new(chat: &'a Chat, side: Side) -> Self {
        Self { records: &chat.records, side, failures: 0, fault: None }
    }

    async fn succeeded(&mut self) {
        if self.fault.is_some() && self.records.note_fault(self.side, None).await.is_ok() {
            (self.failures, self.fault) = (0, None);
        }
    }

    /// Returns when it is time to try again.
    async fn failed(&mut self, fault: Fault) {
        let wait = Duration::from_secs(1 << self.failures.min(8)).min(LONGEST_WAIT);
        let wait = if let Fault::TooFast(asked) = fault { asked.max(wait) } else { wait };
        (self.failures, self.fault) = (self.failures.saturating_add(1), Some(fault));
        // A long poll is cut off now and then, so one such failure is no finding.
        if self.failures > 1 || !fault.is_passing() {
            tracing::warn!(?fault, ?wait, "a request to Telegram failed");
            // Telegram's wait has to be kept even if the store fails.
            drop(self.records.note_fault(self.side, Some(fault)).await);
        }
        tokio::time::sleep(wait).await;
    }
}
