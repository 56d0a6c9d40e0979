//! Takes updates from Telegram, each once, and has the operator's carried out in their order. Only
//! `/pause` and `/resume` overtake the others, because a take-down or an approval can wait long for its platform.

use std::time::Duration;

use chrono::Utc;
use moltkeeper_actors::Result;
use moltkeeper_platforms::Time;
use tokio::sync::mpsc::{self, Sender};
use tokio::time::Instant;

use super::cards::{self, Card};
use super::{Backoff, Chat, orders, pause_after};
use crate::telegram::bot::LONG_POLL;
use crate::telegram::fault::Fault;
use crate::telegram::records::Side;
use crate::telegram::update::Update;

/// The least time between two polls that bring nothing new, for a server that does not keep them open.
const SHORTEST_POLL: Duration = Duration::from_secs(1);
/// How many orders may wait behind a slow one. Further ones stay with Telegram meanwhile.
const WAITING_ORDERS: usize = 100;

/// An update from the operator, and the time by Telegram's clock at which it was taken.
type Order = (Update, Time);

pub(super) async fn run(chat: &Chat, answers: Sender<Card>) {
    if chat.records.finish(u32::MAX).await == Ok(true) {
        drop(answers.try_send(Card::saying(cards::INTERRUPTED)));
    }
    let (in_turn, mut waiting) = mpsc::channel(WAITING_ORDERS);
    let polling = async {
        let mut backoff = Backoff::new(chat, Side::Listening);
        loop {
            if let Err(failure) = poll(chat, &in_turn, &answers, &mut backoff).await {
                pause_after(&failure).await;
            }
        }
    };
    let obeying = async {
        while let Some(order) = waiting.recv().await {
            if let Err(failure) = obey(chat, order, &answers).await {
                pause_after(&failure).await;
            }
        }
    };
    tokio::join!(polling, obeying);
}

async fn obey(chat: &Chat, (update, taken_at): Order, answers: &Sender<Card>) -> Result<()> {
    let answer = orders::carry_out(chat, update, taken_at).await;
    chat.records.finish(1).await?;
    if let Some(answer) = answer {
        drop(answers.try_send(answer));
    }
    Ok(())
}

async fn poll(
    chat: &Chat,
    in_turn: &Sender<Order>,
    answers: &Sender<Card>,
    backoff: &mut Backoff<'_>,
) -> Result<()> {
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
            let order = (update, clock.unwrap_or_else(Utc::now));
            match orders::is_urgent(&order.0) {
                true => obey(chat, order, answers).await?,
                false => drop(in_turn.send(order).await),
            }
        }
    }
    if !any_is_new {
        tokio::time::sleep_until(started + SHORTEST_POLL).await;
    }
    Ok(())
}
