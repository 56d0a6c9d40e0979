//! Takes updates from Telegram, each once, and has the operator's carried out in their order.

use std::time::Duration;

use chrono::Utc;
use moltkeeper_actors::Result;
use tokio::sync::mpsc::Sender;
use tokio::time::Instant;

use super::cards::{self, Card};
use super::{Backoff, Chat, orders, pause_after};
use crate::telegram::bot::LONG_POLL;
use crate::telegram::fault::Fault;
use crate::telegram::records::Side;

/// The least time between two polls that bring nothing new, for a server that does not keep them open.
const SHORTEST_POLL: Duration = Duration::from_secs(1);

pub(super) async fn run(chat: &Chat, answers: Sender<Card>) {
    if chat.records.finish().await == Ok(true) {
        drop(answers.try_send(Card::saying(cards::INTERRUPTED)));
    }
    let mut backoff = Backoff::new(chat, Side::Listening);
    loop {
        if let Err(failure) = poll(chat, &answers, &mut backoff).await {
            pause_after(&failure).await;
        }
    }
}

async fn poll(chat: &Chat, answers: &Sender<Card>, backoff: &mut Backoff<'_>) -> Result<()> {
    // After an outage Telegram is asked to answer at once, so that the verdict soon learns that it is back. That
    // would prove nothing about another program that polls: only a whole poll without a conflict does.
    let is_probe = backoff.fault.is_some_and(|fault| fault != Fault::Conflict);
    let (wait, started) = (if is_probe { Duration::ZERO } else { LONG_POLL }, Instant::now());
    let (updates, clock) = match chat.bot.updates(chat.records.offset().await?, wait).await {
        Ok(answer) => answer,
        Err(fault) => {
            backoff.failed(fault).await;
            return Ok(());
        }
    };
    backoff.succeeded().await;
    let mut any_is_new = false;
    for update in updates {
        // Anyone can write to a bot. They get no answer, and so learn nothing.
        let is_operators = update.private_chat() == Some(chat.id);
        let is_new = chat.records.take(update.update_id, is_operators).await?;
        any_is_new |= is_new;
        if is_new && is_operators {
            let answer = orders::carry_out(chat, update, clock.unwrap_or_else(Utc::now)).await;
            chat.records.finish().await?;
            if let Some(answer) = answer {
                drop(answers.try_send(answer));
            }
        }
    }
    if !any_is_new {
        tokio::time::sleep_until(started + SHORTEST_POLL).await;
    }
    Ok(())
}
