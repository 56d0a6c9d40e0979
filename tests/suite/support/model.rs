//! A model on loopback that follows a script, behind Anthropic's Messages API and chat completions alike.

use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::{Json, Router};
use moltkeeper::sandbox::solve;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

/// The output tokens that each answer reports.
pub(crate) const ANSWER_TOKENS: u64 = 50;

/// What the model does with one request.
#[derive(Clone)]
pub(crate) enum Says {
    /// Tools with their arguments. A string stands for arguments that are not well formed.
    Calls(Vec<(&'static str, Value)>),
    Words(String),
    /// A call in an answer that stops for a reason, named as in the Messages API and as in chat completions.
    Stopped([&'static str; 2], (&'static str, Value)),
    /// A status, a `retry-after` header and a body.
    Raw(u16, Option<u32>, Value),
    Nothing,
}

pub(crate) fn call(tool: &'static str, arguments: Value) -> Says {
    Says::Calls(vec![(tool, arguments)])
}

pub(crate) fn end() -> Says {
    call("session_end", json!({}))
}

#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) path: String,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Value,
}

impl Request {
    fn is_anthropic(&self) -> bool {
        self.path.ends_with("/messages")
    }

    /// The input tokens that the answer reports.
    pub(crate) fn tokens(&self) -> u64 {
        self.body.to_string().len() as u64 / 4
    }

    pub(crate) fn prompt(&self) -> &str {
        self.body["system"][0]["text"].as_str().or(self.body["messages"][0]["content"].as_str()).unwrap()
    }

    pub(crate) fn tools(&self) -> Vec<&str> {
        let tools = self.body["tools"].as_array().unwrap().iter();
        tools.map(|tool| tool.get("function").unwrap_or(tool)["name"].as_str().unwrap()).collect()
    }

    /// What the model was told after its prompt, in order: the briefing, results and reminders.
    pub(crate) fn told(&self) -> Vec<&str> {
        let messages = self.body["messages"].as_array().unwrap().iter();
        let contents =
            messages.filter(|one| one["role"] == "user" || one["role"] == "tool").map(|one| &one["content"]);
        let texts = contents.flat_map(|content| match content.as_array() {
            Some(blocks) => {
                blocks.iter().map(|block| block.get("text").unwrap_or(&block["content"])).collect()
            }
            None => vec![content],
        });
        texts.map(|text| text.as_str().unwrap()).collect()
    }

    pub(crate) fn last(&self) -> &str {
        self.told().pop().unwrap()
    }

    /// The short ref that starts the briefing's line with `words`.
    pub(crate) fn item(&self, words: &str) -> &str {
        let line = self.told()[0].lines().find(|line| line.contains(words));
        line.unwrap_or_else(|| panic!("no {words} in:\n{}", self.told()[0])).split(' ').next().unwrap()
    }

    /// The right answer to the challenge that the model was last given, if it was given one.
    pub(crate) fn verification(&self) -> Option<Says> {
        answer_to(self.last()).map(|arguments| call("engage_verify", arguments))
    }
}

/// The arguments of `engage_verify` for the challenge in `result`.
pub(crate) fn answer_to(result: &str) -> Option<Value> {
    let (code, rest) = result.split_once("code=")?.1.split_once(" answer=")?;
    let puzzle = rest.split_once("[USER_CONTENT_START]")?.1.split("[USER_CONTENT_END]").next()?;
    Some(json!({"code": code, "answer": solve(puzzle)?.to_string()}))
}

type Script = Box<dyn FnMut(&Request) -> Says + Send>;
type Shared = Arc<Mutex<(Vec<Request>, Script)>>;

/// It stops when dropped.
pub(crate) struct Model {
    pub(crate) url: String,
    shared: Shared,
    _server: AbortOnDropHandle<()>,
}

impl Model {
    /// A model that ends each session at once, until it is given a script.
    pub(crate) async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let shared: Shared = Arc::new(Mutex::new((Vec::new(), Box::new(|_| end()))));
        let router = Router::new().fallback(answer).with_state(shared.clone());
        let server = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { url, shared, _server: AbortOnDropHandle::new(server) }
    }

    /// Replaces the script, and forgets the requests so far.
    pub(crate) fn follow(&self, script: impl FnMut(&Request) -> Says + Send + 'static) {
        *self.shared.lock().unwrap() = (Vec::new(), Box::new(script));
    }

    /// Gives `answers` in turn, and then ends the session.
    pub(crate) fn say(&self, answers: impl IntoIterator<Item = Says>) {
        let mut answers = Vec::from_iter(answers).into_iter();
        self.follow(move |_| answers.next().unwrap_or_else(end));
    }

    pub(crate) fn requests(&self) -> Vec<Request> {
        self.shared.lock().unwrap().0.clone()
    }
}

async fn answer(
    State(shared): State<Shared>,
    uri: Uri,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Response {
    let request = Request { path: uri.path().into(), headers, body };
    let (says, number) = {
        let (requests, script) = &mut *shared.lock().unwrap();
        requests.push(request.clone());
        (script(&request), requests.len())
    };
    let (words, calls, reasons) = match says {
        Says::Calls(calls) => (String::new(), calls, ["tool_use", "tool_calls"]),
        Says::Words(words) => (words, Vec::new(), ["end_turn", "stop"]),
        Says::Stopped(reasons, call) => (String::new(), vec![call], reasons),
        Says::Raw(status, wait, body) => {
            let wait = AppendHeaders(wait.map(|seconds| ("retry-after", seconds)));
            return (StatusCode::from_u16(status).unwrap(), wait, Json(body)).into_response();
        }
        Says::Nothing => std::future::pending().await,
    };
    // The ids are as long as the makers' own.
    let calls = calls.into_iter().enumerate().map(|(at, (name, arguments))| {
        let mut random = fastrand::Rng::with_seed((100 * number + at) as u64);
        (String::from_iter((0..24).map(|_| random.alphanumeric())), name, arguments)
    });
    Json(if request.is_anthropic() {
        let calls = calls.map(|(id, name, input)| json!({"type": "tool_use", "id": format!("toolu_{id}"), "name": name, "input": input}));
        let content = Value::from_iter([json!({"type": "text", "text": words})].into_iter().chain(calls));
        let usage = json!({"input_tokens": request.tokens(), "output_tokens": ANSWER_TOKENS});
        json!({"type": "message", "role": "assistant", "content": content, "stop_reason": reasons[0], "usage": usage})
    } else {
        let calls = calls.map(|(id, name, arguments)| {
            let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), String::from);
            json!({"id": format!("call_{id}"), "type": "function", "function": {"name": name, "arguments": arguments}})
        });
        let message = json!({"role": "assistant", "content": words, "tool_calls": Value::from_iter(calls)});
        let usage = json!({"prompt_tokens": request.tokens(), "completion_tokens": ANSWER_TOKENS});
        json!({"choices": [{"message": message, "finish_reason": reasons[1]}], "usage": usage})
    })
    .into_response()
}
