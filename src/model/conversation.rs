//! A conversation with a model, in terms that both APIs share.

use moltkeeper_actors::JsonObject;
use serde_json::Value;

use crate::budget::spending::Tokens;

/// The tokens that are allowed for what surrounds a message, such as its role and the id of its call.
const WRAPPING: u64 = 50;

pub(crate) struct Conversation {
    pub(super) prompt: String,
    pub(super) tools: Vec<ToolOffer>,
    pub(super) messages: Vec<Message>,
    /// How many tokens it has: the API's count up to the last answer, and an estimate of what came after.
    size: u64,
}

pub(crate) struct ToolOffer {
    pub(crate) name: &'static str,
    pub(crate) description: String,
    pub(crate) schema: JsonObject,
}

pub(super) enum Message {
    User(String),
    /// An answer in the API's own form, because its reasoning has to be sent back unchanged.
    Model(Value),
    Results(Vec<CallResult>),
}

/// One answer of the model.
pub(crate) struct Turn {
    /// Its words beside the calls.
    pub(crate) said: String,
    pub(crate) calls: Vec<ToolCall>,
    pub(crate) stop: Stop,
    pub(crate) tokens: Tokens,
    /// The answer as the next request repeats it.
    pub(super) message: Value,
}

/// Why the model stopped writing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stop {
    Finished,
    CutOff,
    ContextFull,
    Declined,
}

pub(crate) struct ToolCall {
    pub(crate) id: String,
    pub(crate) tool: String,
    /// An error holds what the model wrote in place of a JSON object.
    pub(crate) arguments: Result<JsonObject, String>,
}

pub(crate) struct CallResult {
    pub(crate) id: String,
    pub(crate) text: String,
    pub(crate) is_error: bool,
}

/// More tokens than `text` is likely to have. English has one for every four bytes, and ids or other scripts one
/// for every two or three.
pub(crate) fn estimate(text: &str) -> u64 {
    text.len().div_ceil(2) as u64
}

impl Conversation {
    pub(crate) fn new(prompt: String, tools: Vec<ToolOffer>) -> Self {
        let mut conversation = Self { prompt, tools, messages: Vec::new(), size: 0 };
        conversation.clear();
        conversation
    }

    /// Drops the messages.
    pub(crate) fn clear(&mut self) {
        let tools = self.tools.iter().map(|ToolOffer { name, description, schema }| {
            estimate(&format!("{name}{description}{}", Value::from(schema.clone())))
        });
        (self.size, self.messages) = (estimate(&self.prompt) + tools.sum::<u64>(), Vec::new());
    }

    pub(crate) fn size(&self) -> u64 {
        self.size
    }

    pub(crate) fn has_an_answer(&self) -> bool {
        self.messages.len() > 1
    }

    pub(crate) fn say(&mut self, text: String) {
        self.size = self.size.saturating_add(estimate(&text) + WRAPPING);
        self.messages.push(Message::User(text));
    }

    /// Adds the model's answer. One that was cut off or is empty would be refused if it were sent back, so a
    /// mark takes its place.
    pub(crate) fn add_answer(&mut self, turn: &Turn) {
        let is_usable =
            turn.stop == Stop::Finished && !(turn.calls.is_empty() && turn.said.trim().is_empty());
        let mark = || serde_json::json!({"role": "assistant", "content": "…"});
        self.messages.push(Message::Model(if is_usable { turn.message.clone() } else { mark() }));
        self.size =
            turn.tokens.total() - if is_usable { 0 } else { turn.tokens.output.min(turn.tokens.total()) };
    }

    pub(crate) fn add_result(&mut self, result: CallResult) {
        self.size = self.size.saturating_add(estimate(&result.text) + WRAPPING);
        match self.messages.last_mut() {
            Some(Message::Results(results)) => results.push(result),
            _ => self.messages.push(Message::Results(vec![result])),
        }
    }
}
