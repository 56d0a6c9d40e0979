//! A loopback server that records what it is sent, for cron jobs and webhooks to call.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::IntoResponse;
use serde_json::Value;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

/// One request.
#[derive(Debug, Clone)]
pub(crate) struct Hit {
    pub(crate) method: Method,
    pub(crate) path: String,
    pub(crate) headers: HeaderMap,
    pub(crate) body: String,
}

impl Hit {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

struct Shared {
    hits: Mutex<Vec<Hit>>,
    /// The status and length of the answers. Requests wait while there is none.
    answer: watch::Sender<Option<(u16, usize)>>,
}

/// It stops when dropped.
pub(crate) struct Hook {
    pub(crate) port: u16,
    shared: Arc<Shared>,
    _server: AbortOnDropHandle<()>,
}

impl Hook {
    /// It answers 200 until told otherwise.
    pub(crate) async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let shared = Arc::new(Shared { hits: Mutex::default(), answer: watch::Sender::new(Some((200, 0))) });
        let router = Router::new().fallback(record).with_state(shared.clone());
        let server = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { port, shared, _server: AbortOnDropHandle::new(server) }
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    /// The setting that lets the agent call this server and no other.
    pub(crate) fn allowance(&self) -> String {
        format!("security.allowed_hosts = ['127.0.0.1:{}']", self.port)
    }

    /// A redirect leads to this server's `/moved`.
    pub(crate) fn answer(&self, status: u16) {
        self.answer_at_length(status, 0);
    }

    pub(crate) fn answer_at_length(&self, status: u16, bytes: usize) {
        self.shared.answer.send_replace(Some((status, bytes)));
    }

    /// Requests are recorded, and get no answer until one is chosen.
    pub(crate) fn hold(&self) {
        self.shared.answer.send_replace(None);
    }

    pub(crate) fn hits(&self) -> Vec<Hit> {
        self.shared.hits.lock().unwrap().clone()
    }

    pub(crate) fn count(&self) -> usize {
        self.hits().len()
    }
}

async fn record(
    State(shared): State<Arc<Shared>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> impl IntoResponse {
    shared.hits.lock().unwrap().push(Hit { method, path: uri.to_string(), headers, body });
    let (status, bytes) = shared.answer.subscribe().wait_for(Option::is_some).await.unwrap().unwrap();
    (StatusCode::from_u16(status).unwrap(), [("location", "/moved")], "x".repeat(bytes))
}
