//! Finds the operator's chat: it is the private chat that sends the bot a one-time code.
//!
//! Check the token with [`Bot::name`] first, show the operator the [`link`], and then [`wait_for_code`].

use std::time::Duration;

use super::bot::{Bot, LONG_POLL, Outgoing};
use super::fault::Fault;
use super::update::Update;
use crate::support::secret::same;

const PAUSE: Duration = Duration::from_secs(1);

/// The address that opens the bot called `name` with a Start button, which sends `code`. A code may have up
/// to 64 letters, digits, `_` and `-`.
pub(crate) fn link(name: &str, code: &str) -> String {
    format!("https://t.me/{name}?start={code}")
}

/// Waits until a private chat sends `code`, alone or after `/start`, and returns that chat's id. It waits
/// through outages and has no time limit of its own.
///
/// Telegram is made to forget the code and all that came before it, so none of that becomes a task later.
pub(crate) async fn wait_for_code(bot: &Bot, code: &str) -> Result<i64, Fault> {
    let (mut offset, mut found) = (None, None);
    loop {
        let wait = if found.is_some() { Duration::ZERO } else { LONG_POLL };
        match (bot.updates(offset, wait).await, found) {
            // This request's offset has confirmed the code.
            (Ok(_), Some(chat)) => {
                let text = "Paired. Drafts, questions and findings come here while moltkeeper runs.".into();
                bot.send_text(chat, &Outgoing { text, ..Outgoing::default() }).await.ok();
                return Ok(chat);
            }
            (Ok((updates, _)), None) => {
                found = updates.iter().find_map(|update| sender_of(update, code));
                offset = updates.iter().map(|update| update.update_id.saturating_add(1)).max().or(offset);
                if updates.is_empty() {
                    tokio::time::sleep(PAUSE).await;
                }
            }
            (Err(Fault::TooFast(wait)), _) => tokio::time::sleep(wait.max(PAUSE)).await,
            (Err(Fault::Outage), _) => tokio::time::sleep(PAUSE).await,
            (Err(fault), _) => return Err(fault),
        }
    }
}

fn sender_of(update: &Update, code: &str) -> Option<i64> {
    let text = update.message.as_ref().filter(|message| !message.is_passed_on())?.text.as_deref()?.trim();
    let offered = text.strip_prefix("/start").unwrap_or(text).trim();
    update.private_chat().filter(|_| same(&code.to_lowercase(), &offered.to_lowercase()))
}
