//! The `[telegram]` section of `config.toml`: the chat from which the operator steers the agent.

use moltkeeper_platforms::BaseUrl;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};

use super::Settings;

/// The variable that holds the bot's token.
pub(crate) const TOKEN: &str = "TELEGRAM_BOT_TOKEN";

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TelegramSettings {
    /// Required: the operator's private chat with the bot. It has the same number as the operator's account.
    pub(crate) chat_id: i64,
    /// A Bot API server. Unset, it is Telegram's own.
    pub(crate) base_url: Option<BaseUrl>,
}

impl Settings {
    /// The token of the operator's Telegram bot.
    pub(crate) fn telegram_token(&self) -> Option<SecretString> {
        self.env.get(TOKEN).map(Into::into)
    }
}
