//! What steering from Telegram has to know and keep. The chat itself is in `interfaces/telegram`.
//!
//! `bot` makes the requests, `update` is what comes back, and `fault` what can go wrong. `records` keeps which
//! updates have been taken and what each of our messages is about, and `news` works out from that what the chat
//! is told next. `pairing` finds the operator's chat in the first place.

pub(crate) mod bot;
pub(crate) mod fault;
pub(crate) mod news;
pub(crate) mod pairing;
pub(crate) mod records;
pub(crate) mod update;

use moltkeeper_actors::{Ctx, Erasure, Feature, Result, Tx};

use self::bot::Bot;
use self::fault::Fault;
use crate::app::WithApp;
use crate::settings::telegram::TelegramSettings;

pub(crate) struct Telegram;

impl Feature for Telegram {
    /// There is nothing to erase: the records say what a message is about, and hold no words but the operator's.
    fn forget(&self, _: &mut Tx, _: &mut Erasure) -> Result<()> {
        Ok(())
    }
}

/// The bot that `settings` and this process's token name, if there is a token.
pub(crate) fn bot(ctx: &Ctx, settings: &TelegramSettings) -> Option<Bot> {
    Some(Bot::new(ctx.http.clone(), settings.base_url.as_ref(), &ctx.app().settings.telegram_token()?))
}

/// Tries the token and the chat, and returns the bot's name. It takes no update, so it does not disturb `serve`.
pub(crate) async fn try_out(ctx: &Ctx, settings: &TelegramSettings) -> Result<String, Fault> {
    let bot = bot(ctx, settings).ok_or(Fault::NoToken)?;
    let name = bot.name().await?;
    bot.try_chat(settings.chat_id).await.map(|()| name)
}
