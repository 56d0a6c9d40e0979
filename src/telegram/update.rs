//! What Telegram sends to the bot, as far as we read it.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_with::{DefaultOnError, serde_as};

/// A part that cannot be read counts as absent, so that one odd update does not hold up those after it.
#[serde_as]
#[derive(Deserialize)]
pub(crate) struct Update {
    pub(crate) update_id: u64,
    #[serde_as(as = "DefaultOnError")]
    #[serde(default)]
    pub(crate) message: Option<Message>,
    #[serde_as(as = "DefaultOnError")]
    #[serde(default)]
    pub(crate) edited_message: Option<Message>,
    #[serde_as(as = "DefaultOnError")]
    #[serde(default)]
    pub(crate) callback_query: Option<Tap>,
}

#[derive(Deserialize)]
pub(crate) struct Message {
    pub(crate) message_id: u64,
    /// When it was sent, in Unix seconds.
    pub(crate) date: i64,
    pub(crate) text: Option<String>,
    pub(crate) reply_to_message: Option<Earlier>,
    chat: Chat,
    from: Option<User>,
    forward_origin: Option<IgnoredAny>,
    /// What marked a forwarded message before Bot API 7.0. A server of one's own may be that old.
    forward_date: Option<IgnoredAny>,
    /// Set if another bot wrote the text, and the sender only picked it.
    via_bot: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub(crate) struct Earlier {
    pub(crate) message_id: u64,
}

/// A tap on a button.
#[derive(Deserialize)]
pub(crate) struct Tap {
    pub(crate) id: String,
    #[serde(default)]
    pub(crate) data: String,
    /// The message that has the button.
    pub(crate) message: Message,
    from: User,
}

#[derive(Deserialize)]
struct Chat {
    id: i64,
    r#type: String,
}

#[derive(Deserialize)]
struct User {
    id: i64,
}

impl Update {
    /// The private chat that this came from, if it came from one.
    pub(crate) fn private_chat(&self) -> Option<i64> {
        let message = self.message.as_ref().or(self.edited_message.as_ref());
        let (chat, from) = match (message, &self.callback_query) {
            (Some(message), None) => (&message.chat, message.from.as_ref()?),
            (None, Some(tap)) => (&tap.message.chat, &tap.from),
            _ => return None,
        };
        (chat.r#type == "private" && chat.id == from.id).then_some(chat.id)
    }
}

impl Message {
    /// Whether its sender only passed on what someone else wrote.
    pub(crate) fn is_passed_on(&self) -> bool {
        self.forward_origin.is_some() || self.forward_date.is_some() || self.via_bot.is_some()
    }
}
