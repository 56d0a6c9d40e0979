//! Anthropic's Messages API.

use serde_json::{Value, json};

use super::conversation::{CallResult, Conversation, Message, Stop, ToolCall, Turn};
use crate::budget::spending::Tokens;

pub(super) const BASE_URL: &str = "https://api.anthropic.com";
pub(super) const ROUTE: &str = "/messages";
pub(super) const VERSION: &str = "2023-06-01";

pub(super) fn request(model: &str, conversation: &Conversation, max_tokens: u64) -> Value {
    let tools = conversation.tools.iter();
    let tools: Vec<_> = tools
        .map(|tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.schema}))
        .collect();
    let mut messages: Vec<_> = conversation.messages.iter().map(message).collect();
    // The mark on the last block caches the conversation for the next request. The one on the prompt keeps it and
    // the tools cached if the conversation starts afresh. A mark has no effect until what precedes it is longer
    // than the model's minimum, which is some thousand tokens.
    let cached = json!({"type": "ephemeral"});
    if let Some(block) = messages.last_mut().and_then(|last| last["content"].as_array_mut()?.last_mut()) {
        block["cache_control"] = cached.clone();
    }
    let system = json!([{"type": "text", "text": conversation.prompt, "cache_control": cached}]);
    json!({"model": model, "max_tokens": max_tokens, "system": system, "tools": tools, "messages": messages})
}

fn message(message: &Message) -> Value {
    let result = |CallResult { id, text, is_error }: &CallResult| {
        let mut block = json!({"type": "tool_result", "tool_use_id": id, "content": text});
        if *is_error {
            block["is_error"] = true.into();
        }
        block
    };
    match message {
        Message::User(text) => json!({"role": "user", "content": [{"type": "text", "text": text}]}),
        Message::Model(answer) => answer.clone(),
        Message::Results(results) => {
            json!({"role": "user", "content": Value::from_iter(results.iter().map(result))})
        }
    }
}

/// `None` if `body` is no answer of this API.
pub(super) fn turn(body: &Value) -> Option<Turn> {
    let (mut said, mut calls, mut blocks) = (String::new(), Vec::new(), Vec::new());
    for block in body["content"].as_array()? {
        let mut block = block.clone();
        match block["type"].as_str()? {
            // The API can write a blank text, but refuses one in a request.
            "text" if block["text"].as_str()?.trim().is_empty() => continue,
            "text" => said += block["text"].as_str()?,
            "tool_use" => {
                let arguments = block["input"].as_object().cloned().ok_or_else(|| block["input"].to_string());
                block["input"] = arguments.clone().unwrap_or_default().into();
                let (id, tool) = (block["id"].as_str()?.into(), block["name"].as_str()?.into());
                calls.push(ToolCall { id, tool, arguments });
            }
            _ => {}
        }
        blocks.push(block);
    }
    let stop = match body["stop_reason"].as_str() {
        Some("max_tokens") => Stop::CutOff,
        Some("model_context_window_exceeded") => Stop::ContextFull,
        Some("refusal") => Stop::Declined,
        _ => Stop::Finished,
    };
    let message = json!({"role": "assistant", "content": blocks});
    Some(Turn { said, calls, stop, tokens: Tokens::default(), message })
}

/// `count` gives a field of an answer's `usage`.
pub(super) fn usage(count: impl Fn(&str) -> u64) -> Tokens {
    Tokens {
        input: count("input_tokens"),
        cache_read: count("cache_read_input_tokens"),
        cache_write: count("cache_creation_input_tokens"),
        output: count("output_tokens"),
    }
}
