//! Telegram's Bot API on loopback, with one bot and the operator's phone. It holds requests to the limits that
//! the API documents, and a request that breaks one fails the test.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use regex::Regex;
use serde_json::{Value, json};
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::{World, eventually};

pub(crate) const TOKEN: &str = "4242:made-up-for-the-stand-in-bot";
pub(crate) const BOT_NAME: &str = "reef_keeper_bot";
/// The operator's account and private chat. It does not fit into 32 bits, as real ones need not.
pub(crate) const OPERATOR: i64 = 5_000_000_001;

/// A message that the bot has sent, as it now stands.
#[derive(Debug, Clone)]
pub(crate) struct Message {
    pub(crate) id: u64,
    /// Its text, or the caption of a picture.
    pub(crate) text: String,
    pub(crate) method: String,
    pub(crate) request: Value,
}

impl Message {
    /// What each of its buttons sends when it is tapped.
    pub(crate) fn buttons(&self) -> Vec<String> {
        let row = self.request["reply_markup"]["inline_keyboard"][0].as_array().into_iter().flatten();
        row.map(|button| button["callback_data"].as_str().unwrap().into()).collect()
    }

    /// The text that is marked as code, in which Telegram makes no links, and the rest.
    pub(crate) fn code_and_rest(&self) -> (String, String) {
        let (mut code, mut rest) = (Vec::new(), Vec::from_iter(self.text.encode_utf16()));
        for entity in self.request["entities"].as_array().unwrap().iter().rev() {
            let [offset, length] = ["offset", "length"].map(|name| entity[name].as_u64().unwrap() as usize);
            if entity["type"] == "pre" || entity["type"] == "code" {
                code.splice(..0, rest.drain(offset..offset + length));
            }
        }
        (String::from_utf16(&code).unwrap(), String::from_utf16(&rest).unwrap())
    }

    pub(crate) fn reply_to(&self) -> Option<u64> {
        self.request["reply_parameters"]["message_id"].as_u64()
    }
}

#[derive(Default)]
pub(crate) struct Server {
    /// The updates that no offset has confirmed.
    pub(crate) updates: Vec<Value>,
    /// Whether it hands out confirmed updates again, as if it had never got the offset.
    pub(crate) ignores_offsets: bool,
    /// The methods that fail, each with its status. "" stands for all of them.
    pub(crate) failing: Vec<(&'static str, u16)>,
    /// The method and time of each request.
    pub(crate) requests: Vec<(String, Instant)>,
    pub(crate) messages: Vec<Message>,
    last_update: u64,
    last_message: u64,
    latest_poll: u64,
    answered_taps: Vec<String>,
    broken_limits: Vec<String>,
}

/// It stops when dropped.
pub(crate) struct Telegram {
    pub(crate) url: String,
    server: Arc<Mutex<Server>>,
    _serving: AbortOnDropHandle<()>,
}

impl Telegram {
    pub(crate) async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = Arc::new(Mutex::new(Server { last_update: 7_000, ..Server::default() }));
        let router = Router::new().route("/{bot}/{method}", post(answer));
        let router = router.layer(DefaultBodyLimit::max(50 << 20)).with_state(server.clone());
        let serving = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { url, server, _serving: AbortOnDropHandle::new(serving) }
    }

    /// A stand-in with which `world` is paired.
    pub(crate) async fn paired_with(world: &mut World) -> Self {
        let telegram = Self::start().await;
        world.set("TELEGRAM_BOT_TOKEN", TOKEN);
        world.configure(&telegram.settings());
        telegram
    }

    pub(crate) fn settings(&self) -> String {
        format!("telegram = {{ chat_id = {OPERATOR}, base_url = '{}' }}", self.url)
    }

    pub(crate) fn server(&self) -> MutexGuard<'_, Server> {
        self.server.lock().unwrap()
    }

    /// The operator sends `text`. Returns the message's number.
    pub(crate) fn say(&self, text: &str) -> u64 {
        self.send("message", json!({"text": text}))
    }

    pub(crate) fn reply(&self, to: &Message, text: &str) -> u64 {
        self.send("message", json!({"text": text, "reply_to_message": message_in_chat(to.id)}))
    }

    /// An update of `kind` with a new message of the operator's, in which `fields` replace the usual ones.
    pub(crate) fn send(&self, kind: &str, fields: Value) -> u64 {
        let mut server = self.server();
        server.last_message += 1;
        let mut message = message_in_chat(server.last_message);
        message["from"] = user(OPERATOR);
        message.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        server.push(kind, message);
        server.last_message
    }

    /// The account `from` taps the button of `message` that sends `data`. Returns the tap's id.
    pub(crate) fn tap_as(&self, from: i64, message: &Message, data: &str) -> String {
        let mut server = self.server();
        let (id, message) = (format!("tap-{}", server.last_update), message_in_chat(message.id));
        let tap =
            json!({"id": id, "from": user(from), "message": message, "chat_instance": "1", "data": data});
        server.push("callback_query", tap);
        id
    }

    /// The operator taps the button of `message` whose data starts with `start`, and waits for its spinner to stop.
    pub(crate) async fn tap(&self, message: &Message, start: &str) {
        let data = message.buttons().into_iter().find(|data| data.starts_with(start));
        let id = self.tap_as(OPERATOR, message, &data.unwrap_or_else(|| panic!("no {start} in {message:?}")));
        eventually("the tap is answered", async || self.server().answered_taps.contains(&id)).await;
    }

    pub(crate) fn messages(&self) -> Vec<Message> {
        self.server().messages.clone()
    }

    /// Waits for a message that is `wanted`, and returns the first.
    pub(crate) async fn message(&self, wanted: impl Fn(&Message) -> bool) -> Message {
        eventually("the message arrives", async || self.messages().iter().any(&wanted)).await;
        self.messages().into_iter().find(wanted).unwrap()
    }

    /// Waits for the bot's answer to the message `id`.
    pub(crate) async fn answer_to(&self, id: u64) -> Message {
        self.message(|message| message.reply_to() == Some(id)).await
    }
}

impl Drop for Telegram {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(self.server().broken_limits, [""; 0]);
        }
    }
}

pub(crate) fn user(id: i64) -> Value {
    json!({"id": id, "is_bot": false, "first_name": "Someone"})
}

fn message_in_chat(id: u64) -> Value {
    json!({"message_id": id, "date": chrono::Utc::now().timestamp(), "chat": {"id": OPERATOR, "type": "private"}})
}

type Outcome = Result<Value, (u16, &'static str)>;

async fn answer(
    State(server): State<Arc<Mutex<Server>>>,
    Path((bot, method)): Path<(String, String)>,
    body: Bytes,
) -> Response {
    let request = serde_json::from_slice(&body).unwrap_or_else(|_| form_fields(&body));
    server.lock().unwrap().requests.push((method.clone(), Instant::now()));
    let failure = server.lock().unwrap().failure_of(&method);
    let outcome = match failure {
        _ if bot != format!("bot{TOKEN}") => Err((401, "Unauthorized")),
        Some(failure) => Err(failure),
        None if method == "getUpdates" => updates(&server, &request).await,
        None => server.lock().unwrap().run(&method, request),
    };
    let (status, description) = match outcome {
        Ok(result) => return Json(json!({"ok": true, "result": result})).into_response(),
        Err(failure) => failure,
    };
    // Like a proxy's error page, it repeats the address, which has the token.
    let mut body =
        json!({"ok": false, "error_code": status, "description": format!("{description} (/{bot})")});
    if status == 429 {
        body["parameters"] = json!({"retry_after": 3});
    }
    (StatusCode::from_u16(status).unwrap(), Json(body)).into_response()
}

/// The text fields of a multipart form.
fn form_fields(body: &[u8]) -> Value {
    let (field, body) =
        (Regex::new(r#"; name="(\w+)"\r\n\r\n([^\r]*)"#).unwrap(), String::from_utf8_lossy(body));
    let value = |text: &str| serde_json::from_str(text).unwrap_or_else(|_| json!(text));
    Value::Object(field.captures_iter(&body).map(|found| (found[1].to_owned(), value(&found[2]))).collect())
}

async fn updates(server: &Mutex<Server>, request: &Value) -> Outcome {
    let deadline = Instant::now() + Duration::from_secs(request["timeout"].as_u64().unwrap_or(0));
    let poll = {
        let mut server = server.lock().unwrap();
        let offset = request["offset"].as_u64().filter(|_| !server.ignores_offsets);
        server.updates.retain(|update| update["update_id"].as_u64() >= offset);
        server.latest_poll += 1;
        server.latest_poll
    };
    loop {
        {
            let server = server.lock().unwrap();
            if server.latest_poll != poll {
                return Err((409, "Conflict: terminated by other getUpdates request"));
            } else if let Some(failure) = server.failure_of("getUpdates") {
                return Err(failure);
            } else if !server.updates.is_empty() || Instant::now() >= deadline {
                return Ok(server.updates.iter().take(100).cloned().collect());
            }
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

impl Server {
    fn push(&mut self, kind: &str, content: Value) {
        self.last_update += 1;
        self.updates.push(json!({"update_id": self.last_update, kind: content}));
    }

    fn failure_of(&self, method: &str) -> Option<(u16, &'static str)> {
        let failing = self.failing.iter().find(|(start, _)| method.starts_with(start));
        failing.map(|(_, status)| (*status, "The test asked for this"))
    }

    fn run(&mut self, method: &str, request: Value) -> Outcome {
        if let Err(limit) = check_limits(method, &request) {
            self.broken_limits.push(format!("{method}: {limit}"));
            return Err((400, limit));
        }
        if request.get("chat_id").is_some_and(|chat| *chat != OPERATOR) {
            return Err((400, "Bad Request: chat not found"));
        }
        match method {
            "getMe" => {
                return Ok(json!({"id": 4242, "is_bot": true, "first_name": "Keeper", "username": BOT_NAME}));
            }
            "sendMessage" | "sendPhoto" | "sendDocument" => {
                self.last_message += 1;
                let text = request.get("text").unwrap_or(&request["caption"]).as_str().unwrap().into();
                self.messages.push(Message { id: self.last_message, text, method: method.into(), request });
                return Ok(message_in_chat(self.last_message));
            }
            "editMessageReplyMarkup" => {
                let message = self.messages.iter_mut().find(|message| request["message_id"] == message.id);
                let markup = &mut message.ok_or((400, "Bad Request: message to edit not found"))?.request["reply_markup"];
                if *markup == request["reply_markup"] {
                    return Err((400, "Bad Request: message is not modified"));
                }
                *markup = request["reply_markup"].clone();
            }
            "answerCallbackQuery" => {
                self.answered_taps.push(request["callback_query_id"].as_str().unwrap().into())
            }
            "sendChatAction" | "setMyCommands" => {}
            _ => return Err((404, "Not Found")),
        }
        Ok(json!(true))
    }
}

fn check_limits(method: &str, request: &Value) -> Result<(), &'static str> {
    let require = |holds: bool, limit| holds.then_some(()).ok_or(limit);
    let text = request["text"].as_str().unwrap_or_default();
    let units = text.encode_utf16().count() as u64;
    require(
        request["caption"].as_str().unwrap_or_default().encode_utf16().count() <= 1_024,
        "a long caption",
    )?;
    if method != "sendMessage" {
        return require(units <= 200, "a long answer to a tap");
    }
    require(!text.trim().is_empty() && units <= 4_096, "a text of 1 to 4096 units")?;
    let entities = request["entities"].as_array().cloned().unwrap_or_default();
    let end = |entity: &Value| entity["offset"].as_u64().unwrap() + entity["length"].as_u64().unwrap();
    require(entities.len() <= 100 && entities.iter().all(|entity| end(entity) <= units), "entities")?;
    let rows = request["reply_markup"]["inline_keyboard"].as_array().into_iter().flatten();
    let mut data = rows.flat_map(|row| row.as_array().unwrap()).map(|button| &button["callback_data"]);
    require(
        data.all(|data| (1..=64).contains(&data.as_str().unwrap().len())),
        "1 to 64 bytes of callback data",
    )?;
    // These two are our own rules, for every message.
    require(request["link_preview_options"]["is_disabled"] == true, "a link preview")?;
    require(request.get("parse_mode").is_none(), "markup")
}
