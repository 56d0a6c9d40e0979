//! Chat completions, as OpenAI, OpenRouter, Ollama and llama.cpp serve them.

use serde_json::{Value, json};
use url::Url;

use super::conversation::{Conversation, Message, Stop, ToolCall, Turn};
use crate::budget::spending::Tokens;

pub(super) const BASE_URL: &str = "https://api.openai.com";
pub(super) const ROUTE: &str = "/chat/completions";

/// The fields of an answer in which servers put its reasoning. Some refuse a later request that lacks them.
const REASONING: [&str; 2] = ["reasoning_content", "reasoning_details"];

pub(super) fn request(
    url: &Url,
    model: &str,
    conversation: &Conversation,
    max_tokens: u64,
    may_reason: bool,
) -> Value {
    let tools = conversation.tools.iter().map(|tool| {
        let function = json!({"name": tool.name, "description": tool.description, "parameters": tool.schema});
        json!({"type": "function", "function": function})
    });
    let mut messages = vec![json!({"role": "system", "content": conversation.prompt})];
    for message in &conversation.messages {
        match message {
            Message::User(text) => messages.push(json!({"role": "user", "content": text})),
            Message::Model(answer) => messages.push(answer.clone()),
            Message::Results(results) => {
                for result in results {
                    messages.push(json!({"role": "tool", "tool_call_id": result.id, "content": result.text}));
                }
            }
        }
    }
    // OpenAI's reasoning models refuse the older name of the limit, and Ollama ignores the newer one.
    let is_openai =
        url.domain().is_some_and(|host| host.ends_with(".openai.com") || host.ends_with(".azure.com"));
    let limit = if is_openai { "max_completion_tokens" } else { "max_tokens" };
    let mut request =
        json!({"model": model, limit: max_tokens, "tools": Value::from_iter(tools), "messages": messages});
    if !may_reason {
        request["reasoning_effort"] = "none".into();
    }
    request
}

/// `None` if `body` is no answer of this API.
pub(super) fn turn(body: &Value) -> Option<Turn> {
    let choice = &body["choices"][0];
    let given = choice.get("message").filter(|message| message.is_object())?;
    let said = given["content"].as_str().unwrap_or_default().to_owned();
    let mut message = json!({"role": "assistant", "content": said});
    for name in REASONING.into_iter().filter(|name| !given[name].is_null()) {
        message[name] = given[name].clone();
    }
    let calls = given["tool_calls"].as_array().into_iter().flatten().map(tool_call);
    let (calls, repeated): (Vec<_>, Vec<_>) = calls.collect::<Option<_>>()?;
    if !calls.is_empty() {
        message["tool_calls"] = repeated.into();
    }
    let stop = match choice["finish_reason"].as_str() {
        Some("length") => Stop::CutOff,
        Some("content_filter") => Stop::Declined,
        _ if given["refusal"].as_str().is_some_and(|refusal| !refusal.is_empty()) => Stop::Declined,
        _ => Stop::Finished,
    };
    Some(Turn { said, calls, stop, tokens: Tokens::default(), message })
}

/// `count` gives a field of an answer's `usage`.
pub(super) fn usage(count: impl Fn(&str) -> u64) -> Tokens {
    Tokens { input: count("prompt_tokens"), output: count("completion_tokens"), ..Tokens::default() }
}

/// A call, and the same as the next request repeats it.
fn tool_call(given: &Value) -> Option<(ToolCall, Value)> {
    let tool = given["function"]["name"].as_str()?;
    let arguments = match &given["function"]["arguments"] {
        Value::Null => Ok(Default::default()),
        Value::String(text) if text.trim().is_empty() => Ok(Default::default()),
        Value::String(text) => serde_json::from_str(text).map_err(|_| text.clone()),
        other => other.as_object().cloned().ok_or_else(|| other.to_string()),
    };
    let id = given["id"].as_str().filter(|id| !id.is_empty());
    let id = id.map_or_else(|| format!("call_{:08x}", fastrand::u32(..)), String::from);
    // Local servers parse the arguments of earlier calls, and would refuse every request with malformed ones.
    let well_formed = Value::Object(arguments.clone().unwrap_or_default()).to_string();
    let mut repeated =
        json!({"id": id, "type": "function", "function": {"name": tool, "arguments": well_formed}});
    // Gemini keeps the signature of its reasoning here.
    if let Some(extra) = given.get("extra_content") {
        repeated["extra_content"] = extra.clone();
    }
    Some((ToolCall { id, tool: tool.into(), arguments }, repeated))
}
