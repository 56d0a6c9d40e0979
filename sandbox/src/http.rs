//! Requests and replies as the services see them.

use std::fmt::Display;

use axum::body::{Body, Bytes};
use axum::extract::Query;
use axum::http::{Method, Response, StatusCode, Uri, header, request::Parts};
use chrono::{DateTime, SecondsFormat, Utc};
use serde::Serialize;
use serde_json::Value;

use crate::{Service, mastodon};

/// One listening port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Host {
    Moltbook,
    Chatr,
    BlueskyLogin,
    BlueskyPds,
    BlueskyPublic,
    Mastodon,
}

impl Host {
    pub(crate) const ALL: [Self; 6] = [
        Self::Moltbook,
        Self::Chatr,
        Self::BlueskyLogin,
        Self::BlueskyPds,
        Self::BlueskyPublic,
        Self::Mastodon,
    ];

    pub(crate) fn service(self) -> Service {
        match self {
            Self::Moltbook => Service::Moltbook,
            Self::Chatr => Service::Chatr,
            Self::BlueskyLogin | Self::BlueskyPds | Self::BlueskyPublic => Service::Bluesky,
            Self::Mastodon => Service::Mastodon,
        }
    }
}

pub(crate) struct Request {
    pub(crate) host: Host,
    pub(crate) method: Method,
    pub(crate) key: Option<String>,
    pub(crate) body: Bytes,
    /// Empty if none is declared.
    pub(crate) content_type: String,
    pub(crate) idempotency_key: Option<String>,
    pub(crate) query: Vec<(String, String)>,
    uri: Uri,
}

impl Request {
    pub(crate) fn new(host: Host, parts: Parts, body: Bytes) -> Self {
        let header = |name: &str| parts.headers.get(name).and_then(|value| value.to_str().ok());
        let bearer = header("authorization").and_then(|value| value.strip_prefix("Bearer "));
        let legacy = header("x-api-key").filter(|_| host == Host::Chatr);
        Self {
            host,
            key: bearer.or(legacy).map(str::to_owned),
            content_type: header("content-type").unwrap_or_default().to_owned(),
            idempotency_key: header("idempotency-key").map(str::to_owned),
            query: Query::try_from_uri(&parts.uri).map(|Query(pairs)| pairs).unwrap_or_default(),
            method: parts.method,
            uri: parts.uri,
            body,
        }
    }

    pub(crate) fn path(&self) -> &str {
        self.uri.path()
    }

    /// The path with its query.
    pub(crate) fn target(&self) -> &str {
        self.uri.path_and_query().map_or("/", |target| target.as_str())
    }

    pub(crate) fn params(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.query.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub(crate) fn param(&self, name: &'static str) -> Option<&str> {
        self.params(name).next()
    }

    /// The body, or null if it is absent or not declared as JSON. `None` if it is malformed.
    pub(crate) fn json(&self) -> Option<Value> {
        if self.body.is_empty() || !self.content_type.starts_with("application/json") {
            return Some(Value::Null);
        }
        serde_json::from_slice(&self.body).ok()
    }

    pub(crate) fn is_get(&self) -> bool {
        self.method == Method::GET
    }

    pub(crate) fn is_write(&self) -> bool {
        let path = self.path();
        !self.is_get()
            && !is_upload(path)
            && match self.host.service() {
                Service::Moltbook => !path.ends_with("/verify") && !path.contains("/notifications"),
                Service::Chatr => path.ends_with("/messages"),
                Service::Bluesky => path.contains("com.atproto.repo."),
                Service::Mastodon => true,
            }
    }
}

pub(crate) fn is_upload(path: &str) -> bool {
    matches!(path, "/xrpc/com.atproto.repo.uploadBlob" | "/api/v2/media")
}

/// A reply, or the refusal that ends a handler early.
pub(crate) type Handled<T = Reply> = Result<T, Reply>;

pub(crate) struct Reply {
    pub(crate) status: u16,
    content_type: &'static str,
    headers: Vec<(&'static str, String)>,
    body: Vec<u8>,
}

/// The keys, on Moltbook, Chatr or Bluesky, whose values people or the service write freely.
const FREE_TEXT: [&str; 21] = [
    "avatar",
    "challenge_text",
    "content",
    "content_preview",
    "description",
    "displayName",
    "display_name",
    "hint",
    "instructions",
    "message",
    "ownerTwitter",
    "post_title",
    "preview",
    "prompt",
    "suggested_actions",
    "text",
    "tip",
    "title",
    "what_to_do_next",
    "x_bio",
    "x_name",
];

impl Reply {
    pub(crate) fn raw(status: u16, body: Vec<u8>) -> Self {
        Self { status, content_type: "application/json; charset=utf-8", headers: Vec::new(), body }
    }

    pub(crate) fn json(status: u16, body: impl Serialize) -> Self {
        match serde_json::to_vec(&body) {
            Ok(body) => Self::raw(status, body),
            Err(error) => Self::html(500, &error.to_string()),
        }
    }

    pub(crate) fn ok(body: impl Serialize) -> Handled {
        Ok(Self::json(200, body))
    }

    pub(crate) fn html(status: u16, text: &str) -> Self {
        let text = text.replace('&', "&amp;").replace('<', "&lt;");
        let page = format!("<!DOCTYPE html>\n<html><body><h1>{text}</h1></body></html>\n");
        Self { content_type: "text/html; charset=utf-8", ..Self::raw(status, page.into_bytes()) }
    }

    pub(crate) fn header(mut self, name: &'static str, value: impl Display) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }

    /// Appends `suffix` to every free-text string of a JSON body.
    pub(crate) fn decorate(&mut self, service: Service, suffix: &str) {
        if suffix.is_empty() {
            return;
        }
        let Ok(mut body) = serde_json::from_slice::<Value>(&self.body) else {
            return;
        };
        match service {
            Service::Mastodon => mastodon::decorate(&mut body, suffix),
            _ => append(&mut body, false, suffix),
        }
        // Moltbook and Chatr put a sentence in `error`, so it counts as free text. Bluesky puts a code there.
        if matches!(service, Service::Moltbook | Service::Chatr)
            && let Some(error) = body.get_mut("error")
        {
            append(error, true, suffix);
        }
        self.body = body.to_string().into_bytes();
    }

    pub(crate) fn into_response(self) -> axum::http::Result<Response<Body>> {
        let mut response =
            Response::builder().status(self.status).header(header::CONTENT_TYPE, self.content_type);
        for (name, value) in self.headers {
            response = response.header(name, value);
        }
        response.body(Body::from(self.body))
    }
}

fn append(value: &mut Value, free_text: bool, suffix: &str) {
    match value {
        Value::String(text) if free_text => text.push_str(suffix),
        Value::Array(items) => items.iter_mut().for_each(|item| append(item, free_text, suffix)),
        Value::Object(fields) => {
            for (key, field) in fields {
                append(field, FREE_TEXT.contains(&key.as_str()), suffix);
            }
        }
        _ => {}
    }
}

pub(crate) fn reason_phrase(status: u16) -> Option<&'static str> {
    StatusCode::from_u16(status).ok()?.canonical_reason()
}

/// `2026-10-07T09:00:00.120Z`
pub(crate) fn iso(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Millis, true)
}

/// A length as JavaScript counts it.
pub(crate) fn utf16_len(text: &str) -> usize {
    text.encode_utf16().count()
}
