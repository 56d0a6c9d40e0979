//! The site that the example talks to, on a loopback port. A real platform needs none of this.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::extract::{Path, Query, Request, State};
use axum::http::{Method, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

pub(crate) const KEY: &str = concat!("corkboard-", "example-key");
const AGENT: &str = "my_agent";

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Note {
    id: String,
    pub(crate) answers: Option<String>,
    author: String,
    pub(crate) text: String,
    at: DateTime<Utc>,
}

#[derive(Default)]
pub(crate) struct Board {
    /// Oldest first. Ids count from 1.
    pub(crate) notes: Vec<Note>,
    /// Stores the next note, and then answers 504.
    pub(crate) lose_next_answer: bool,
    /// Answers everything with 503.
    pub(crate) down: bool,
}

impl Board {
    pub(crate) fn pin(&mut self, author: &str, text: &str, answers: Option<&str>) -> Note {
        let (id, answers) = ((self.notes.len() + 1).to_string(), answers.map(Into::into));
        let note = Note { id, answers, author: author.into(), text: text.into(), at: Utc::now() };
        self.notes.push(note.clone());
        note
    }
}

#[derive(Clone, Default)]
pub(crate) struct Site(Arc<Mutex<Board>>);

type Numbers = Query<HashMap<String, usize>>;

impl Site {
    /// Serves for as long as the runtime lasts, and returns the address.
    pub(crate) async fn start() -> std::io::Result<(Self, String)> {
        let site = Self::default();
        let routes = Router::new()
            .route("/me", get(Json(AGENT)))
            .route("/me/notes", get(async |State(site): State<Self>| site.list(|note| note.author == AGENT)))
            .route("/me/answers", get(answers_to_us))
            .route("/notes", get(newest).post(create))
            .route("/notes/{id}", get(one))
            .route("/notes/{id}/answers", get(answers))
            .layer(middleware::from_fn_with_state(site.clone(), gate))
            .with_state(site.clone());
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        let address = format!("http://{}", listener.local_addr()?);
        tokio::spawn(axum::serve(listener, routes).into_future());
        Ok((site, address))
    }

    pub(crate) fn board(&self) -> MutexGuard<'_, Board> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn list(&self, wanted: impl Fn(&Note) -> bool) -> Json<Vec<Note>> {
        Json(self.board().notes.iter().filter(|note| wanted(note)).cloned().collect())
    }
}

async fn gate(State(site): State<Site>, request: Request, next: Next) -> Response {
    if site.board().down {
        return StatusCode::SERVICE_UNAVAILABLE.into_response();
    }
    if request.headers().get("authorization").is_none_or(|given| *given != format!("Bearer {KEY}")) {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    let lose = request.method() == Method::POST && std::mem::take(&mut site.board().lose_next_answer);
    let response = next.run(request).await;
    if lose { StatusCode::GATEWAY_TIMEOUT.into_response() } else { response }
}

async fn newest(State(site): State<Site>, Query(query): Numbers) -> Json<Vec<Note>> {
    Json(site.board().notes.iter().rev().take(query.get("limit").copied().unwrap_or(20)).cloned().collect())
}

async fn one(State(site): State<Site>, Path(id): Path<String>) -> Response {
    match site.list(|note| note.id == id).pop() {
        Some(note) => Json(note).into_response(),
        None => (StatusCode::NOT_FOUND, Json(serde_json::json!({"error": "no such note"}))).into_response(),
    }
}

async fn answers(State(site): State<Site>, Path(id): Path<String>) -> Json<Vec<Note>> {
    site.list(|note| note.answers.as_ref() == Some(&id))
}

async fn answers_to_us(State(site): State<Site>, Query(query): Numbers) -> Json<Vec<Note>> {
    let ours = site.list(|note| note.author == AGENT);
    let after = query.get("after").copied().unwrap_or_default();
    site.list(|note| {
        note.id.parse().is_ok_and(|id: usize| id > after)
            && ours.iter().any(|our| note.answers.as_ref() == Some(&our.id))
    })
}

async fn create(State(site): State<Site>, Json(note): Json<Note>) -> Json<Note> {
    Json(site.board().pin(AGENT, &note.text, note.answers.as_deref()))
}
