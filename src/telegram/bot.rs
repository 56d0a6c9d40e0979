//! Requests to Telegram's Bot API.
//!
//! The token is a part of every address. So a failure is only a [`Fault`], which holds nothing of the address
//! or of the answer.

use std::time::Duration;

use moltkeeper_actors::DAY;
use moltkeeper_platforms::{BaseUrl, Http, Method, Multipart, Request, Response, Time};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::fault::Fault;
use super::update::Update;

const TELEGRAM: &str = "https://api.telegram.org";
/// How long Telegram keeps a request for updates open while there is none.
pub(crate) const LONG_POLL: Duration = Duration::from_secs(50);
/// How much longer than that we wait for its answer.
const ANSWER_TIME: Duration = Duration::from_secs(15);
const UPLOAD_TIME: Duration = Duration::from_secs(120);

/// One bot.
#[derive(Clone)]
pub(crate) struct Bot {
    http: Http,
    base: String,
    token: SecretString,
}

/// One message of text. It is never parsed for markup, so only its `entities` format it.
#[derive(Default, Serialize)]
pub(crate) struct Outgoing {
    pub(crate) text: String,
    pub(crate) entities: Vec<Entity>,
    #[serde(skip)]
    pub(crate) buttons: Vec<Button>,
    /// The message that this one answers.
    #[serde(skip)]
    pub(crate) reply_to: Option<u64>,
    #[serde(rename = "disable_notification")]
    pub(crate) is_silent: bool,
}

/// The style of a stretch of a message, which is measured in UTF-16 code units.
#[derive(Serialize)]
pub(crate) struct Entity {
    pub(crate) r#type: &'static str,
    pub(crate) offset: usize,
    pub(crate) length: usize,
}

#[derive(Clone, Serialize)]
pub(crate) struct Button {
    pub(crate) text: &'static str,
    /// What a tap sends back. It may have 64 bytes.
    pub(crate) callback_data: String,
}

pub(crate) struct Picture {
    pub(crate) caption: String,
    pub(crate) media_type: String,
    pub(crate) bytes: Vec<u8>,
}

#[derive(Deserialize)]
struct Envelope<T> {
    result: Option<T>,
    #[serde(default)]
    description: String,
    parameters: Option<Parameters>,
}

#[derive(Deserialize)]
struct Parameters {
    retry_after: Option<u64>,
}

impl Bot {
    /// The bot with `token`, at Telegram unless there is a `base_url`. Makes no request.
    pub(crate) fn new(http: Http, base_url: Option<&BaseUrl>, token: &SecretString) -> Self {
        Self { http, base: base_url.map_or(TELEGRAM.into(), BaseUrl::to_string), token: token.clone() }
    }

    /// The bot's number, which is the part of its token that is no secret.
    pub(super) fn id(&self) -> &str {
        self.token.expose_secret().split_once(':').map_or("", |(id, _)| id)
    }

    /// Checks the token, and returns the bot's user name, without an `@`.
    pub(crate) async fn name(&self) -> Result<String, Fault> {
        let me = self.ask("getMe", json!({})).await?;
        let mut name = me["username"].as_str().ok_or(Fault::Outage)?.to_owned();
        name.retain(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        Ok(name)
    }

    /// Checks that the bot may write to `chat`, and leaves no message there.
    pub(crate) async fn try_chat(&self, chat: i64) -> Result<(), Fault> {
        self.tell("sendChatAction", json!({"chat_id": chat, "action": "typing"})).await
    }

    /// Waits up to `wait` for updates, and has Telegram forget those before the number `offset`. Also returns
    /// what Telegram's clock read.
    pub(crate) async fn updates(
        &self,
        offset: Option<u64>,
        wait: Duration,
    ) -> Result<(Vec<Update>, Option<Time>), Fault> {
        let kinds = ["message", "edited_message", "callback_query"];
        let mut body = json!({"timeout": wait.as_secs(), "allowed_updates": kinds});
        if let Some(offset) = offset {
            body["offset"] = offset.into();
        }
        let response = send(self.request("getUpdates")?.json(&body).timeout(wait + ANSWER_TIME)).await?;
        Ok((result_of(&response)?, response.date()))
    }

    /// Returns the number of the new message.
    pub(crate) async fn send_text(&self, chat: i64, message: &Outgoing) -> Result<u64, Fault> {
        let mut body = json!(message);
        body["chat_id"] = chat.into();
        body["link_preview_options"] = json!({"is_disabled": true});
        if !message.buttons.is_empty() {
            body["reply_markup"] = json!({"inline_keyboard": [message.buttons]});
        }
        if let Some(id) = message.reply_to {
            body["reply_parameters"] = json!({"message_id": id, "allow_sending_without_reply": true});
        }
        number_of(&self.ask("sendMessage", body).await?)
    }

    /// Sends `picture` without a sound. Telegram refuses a photo that is very large or narrow, so such a one
    /// goes as a file.
    pub(crate) async fn send_picture(&self, chat: i64, picture: &Picture) -> Result<u64, Fault> {
        match self.upload(chat, "sendPhoto", "photo", picture).await {
            Err(Fault::Refused) => self.upload(chat, "sendDocument", "document", picture).await,
            sent => sent,
        }
    }

    async fn upload(&self, chat: i64, method: &str, field: &str, picture: &Picture) -> Result<u64, Fault> {
        let name = picture.media_type.replace("image/", "picture.");
        let form = Multipart::default()
            .text("chat_id", &chat.to_string())
            .text("caption", &picture.caption)
            .text("disable_notification", "true")
            .file(field, &name, &picture.media_type, picture.bytes.clone());
        let response = send(self.request(method)?.multipart(form).timeout(UPLOAD_TIME)).await?;
        number_of(&result_of(&response)?)
    }

    pub(crate) async fn remove_buttons(&self, chat: i64, message: u64) -> Result<(), Fault> {
        let body = json!({"chat_id": chat, "message_id": message, "reply_markup": {"inline_keyboard": []}});
        self.tell("editMessageReplyMarkup", body).await
    }

    /// Stops the spinner on a button that was tapped, and shows `text` for a moment. It may have 200 characters.
    pub(crate) async fn answer_tap(&self, tap: &str, text: &str) -> Result<(), Fault> {
        self.tell("answerCallbackQuery", json!({"callback_query_id": tap, "text": text})).await
    }

    /// Fills the menu of `chat` with commands and their descriptions.
    pub(crate) async fn set_menu(&self, chat: i64, commands: &[(&str, &str)]) -> Result<(), Fault> {
        let commands = commands.iter().map(|(name, what)| json!({"command": name, "description": what}));
        let body =
            json!({"commands": Value::from_iter(commands), "scope": {"type": "chat", "chat_id": chat}});
        self.tell("setMyCommands", body).await
    }

    async fn tell(&self, method: &str, body: Value) -> Result<(), Fault> {
        self.ask(method, body).await.map(drop)
    }

    async fn ask(&self, method: &str, body: Value) -> Result<Value, Fault> {
        result_of(&send(self.request(method)?.json(&body)).await?)
    }

    fn request(&self, method: &str) -> Result<Request, Fault> {
        let mut url = Url::parse(&self.base).map_err(|_| Fault::Outage)?;
        let bot = format!("bot{}", self.token.expose_secret());
        url.path_segments_mut().map_err(|()| Fault::Outage)?.pop_if_empty().extend([bot.as_str(), method]);
        Ok(self.http.request(Method::POST, url))
    }
}

async fn send(request: Request) -> Result<Response, Fault> {
    request.send().await.map_err(|error| {
        tracing::debug!(kind = error.kind.label(), "no answer from Telegram");
        Fault::Outage
    })
}

fn number_of(message: &Value) -> Result<u64, Fault> {
    message["message_id"].as_u64().ok_or(Fault::Outage)
}

fn result_of<T: DeserializeOwned>(response: &Response) -> Result<T, Fault> {
    let Envelope { result, description, parameters } = response.peek().ok_or(Fault::Outage)?;
    let retry_after = parameters.and_then(|parameters| parameters.retry_after);
    Err(match response.status() {
        200 => return result.ok_or(Fault::Outage),
        // A token of the wrong form gets a 404.
        401 | 404 => Fault::BadToken,
        403 => Fault::NoChat,
        400 if description.contains("chat not found") => Fault::NoChat,
        400 | 413 => Fault::Refused,
        409 => Fault::Conflict,
        429 => Fault::TooFast(Duration::from_secs(retry_after.unwrap_or_default()).min(DAY)),
        _ => Fault::Outage,
    })
}
