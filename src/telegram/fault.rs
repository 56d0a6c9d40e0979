//! What can go wrong with Telegram, and what the operator can do about it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::settings::telegram::TOKEN;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Fault {
    #[error("{TOKEN} is not set, so Telegram is not used")]
    NoToken,
    #[error("Telegram does not accept the bot's token")]
    BadToken,
    #[error("the Telegram bot may not write to the chat in `telegram.chat_id`")]
    NoChat,
    #[error("another program takes the Telegram bot's messages")]
    Conflict,
    /// This one request will never succeed, though others may.
    #[error("Telegram refused a request")]
    Refused,
    /// With the wait that Telegram asked for.
    #[error("Telegram asks the bot to slow down")]
    TooFast(Duration),
    #[error("Telegram cannot be reached")]
    Outage,
}

impl Fault {
    /// Whether it may pass by itself.
    pub(crate) fn is_passing(self) -> bool {
        matches!(self, Self::Refused | Self::TooFast(_) | Self::Outage)
    }

    pub(crate) fn remedy(self) -> &'static str {
        match self {
            Self::NoToken | Self::BadToken => {
                "Give `moltkeeper init` the token that @BotFather shows, and restart `moltkeeper serve`"
            }
            Self::NoChat => {
                "Open the bot in Telegram and unblock or start it, or pair it again with `moltkeeper init`"
            }
            Self::Conflict => {
                "Stop that program or remove its webhook, or give each moltkeeper a bot of its own"
            }
            Self::Refused | Self::TooFast(_) | Self::Outage => {
                "`moltkeeper serve` keeps trying, and drafts wait in the outbox meanwhile"
            }
        }
    }
}
