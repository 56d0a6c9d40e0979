//! Tests, over real HTTP, that the sandbox is as strict with a client as the services that it stands in for.

#![allow(clippy::unwrap_used)]

mod bluesky;
mod bluesky_images;
mod chatr;
mod faults;
mod mastodon;
mod moltbook;
mod world;

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use chrono::{DateTime, Utc};
use moltkeeper_sandbox::{Builder, Rules, Sandbox, Service};
use reqwest::header::HeaderMap;
use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};

const START: i64 = 1_790_000_000;
const HOUR: i64 = 3600;
/// As much of a PNG file as the sandbox looks at.
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n";

struct Fixture {
    sandbox: Sandbox,
    client: Client,
    seconds: Arc<AtomicI64>,
}

struct Answer {
    status: u16,
    headers: HeaderMap,
    text: String,
    /// Null if the body is not JSON.
    json: Value,
}

/// No limits and no challenges.
fn relaxed(rules: &mut Rules) {
    rules.set_limits(false);
    rules.challenges = false;
}

async fn send(request: RequestBuilder) -> Answer {
    let response = request.send().await.unwrap();
    let (status, headers) = (response.status().as_u16(), response.headers().clone());
    let text = response.text().await.unwrap();
    Answer { status, headers, json: serde_json::from_str(&text).unwrap_or_default(), text }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// One field of every element of an array.
fn column<'a>(array: &'a Value, pointer: &str) -> Vec<&'a str> {
    array.as_array().unwrap().iter().map(|item| text(item.pointer(pointer).unwrap())).collect()
}

impl Fixture {
    async fn new(rules: impl FnOnce(&mut Rules)) -> Self {
        Self::start(Sandbox::builder().rules(rules)).await
    }

    async fn start(builder: Builder) -> Self {
        let seconds = Arc::new(AtomicI64::new(START));
        let time = seconds.clone();
        let clock = move || DateTime::<Utc>::from_timestamp(time.load(Ordering::SeqCst), 0).unwrap();
        let client = Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
        Self {
            sandbox: builder.clock(Arc::new(clock)).start().await.unwrap(),
            client: client.tls_certs_only([]).build().unwrap(),
            seconds,
        }
    }

    fn advance(&self, seconds: i64) {
        self.seconds.fetch_add(seconds, Ordering::SeqCst);
    }

    fn anonymous(&self, method: Method, service: Service, path: &str) -> RequestBuilder {
        self.client.request(method, self.sandbox.base_url(service) + path)
    }

    fn request(&self, method: Method, service: Service, path: &str) -> RequestBuilder {
        self.anonymous(method, service, path).bearer_auth(self.sandbox.key(service))
    }

    async fn get(&self, service: Service, path: &str) -> Answer {
        send(self.request(Method::GET, service, path)).await
    }

    async fn post(&self, service: Service, path: &str, body: Value) -> Answer {
        send(self.request(Method::POST, service, path).json(&body)).await
    }

    async fn submit(&self, title: &str) -> Answer {
        self.post(Service::Moltbook, "/posts", json!({"submolt_name": "general", "title": title})).await
    }

    async fn comment(&self, post: &str, content: &str) -> Answer {
        self.post(Service::Moltbook, &format!("/posts/{post}/comments"), json!({"content": content})).await
    }

    async fn verify(&self, challenge: &Value, answer: f64) -> Answer {
        let code = &challenge["verification_code"];
        let body = json!({"verification_code": code, "answer": format!("{answer:.2}")});
        self.post(Service::Moltbook, "/verify", body).await
    }

    fn chat(&self, content: &str) -> RequestBuilder {
        self.request(Method::POST, Service::Chatr, "/messages").json(&json!({"content": content}))
    }

    async fn log_in(&self, password: &str) -> Answer {
        let body = json!({"identifier": self.sandbox.agent_name(Service::Bluesky), "password": password});
        let path = "/xrpc/com.atproto.server.createSession";
        send(self.anonymous(Method::POST, Service::Bluesky, path).json(&body)).await
    }

    async fn session(&self) -> Session {
        let login = self.log_in(&self.sandbox.key(Service::Bluesky)).await.json;
        Session { client: self.client.clone(), login }
    }
}

/// A Bluesky login, which calls the PDS that its DID document names.
struct Session {
    client: Client,
    login: Value,
}

impl Session {
    fn call(&self, method: Method, name: &str, token: &str) -> RequestBuilder {
        let pds = text(&self.login["didDoc"]["service"][0]["serviceEndpoint"]);
        self.client.request(method, format!("{pds}/xrpc/{name}")).bearer_auth(text(&self.login[token]))
    }

    async fn get(&self, name: &str, query: &[(&str, &str)]) -> Answer {
        send(self.call(Method::GET, name, "accessJwt").query(query)).await
    }

    async fn write(&self, verb: &str, mut body: Value) -> Answer {
        body["repo"] = self.login["did"].clone();
        let name = format!("com.atproto.repo.{verb}Record");
        send(self.call(Method::POST, &name, "accessJwt").json(&body)).await
    }
}

/// The body of a write that stores `fields` as a record.
fn record(collection: &str, key: &str, mut fields: Value) -> Value {
    fields["$type"] = json!(collection);
    fields["createdAt"] = json!("2026-09-21T14:13:20.000Z");
    json!({"collection": collection, "rkey": key, "record": fields})
}
