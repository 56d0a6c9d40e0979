//! The public routes of the knowledge exchange.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use moltkeeper_actors::Result;
use moltkeeper_platforms::{Name, Time};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use url::Url;

use super::Server;
use super::middleware::Visitor;
use super::refusal::Refusal;
use crate::knowledge::pattern::{Confidence, MAX_NAME_CHARS, Pattern};
use crate::knowledge::quarantine::Sender;
use crate::knowledge::wire::{self, Listed, MAX_OFFERED, Offered};
use crate::knowledge::{TOOLSET, digest, identity, peer};

/// What this server does for peers.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Service {
    /// The knowledge toolset is off, so these routes do not exist.
    None,
    /// The mode publishes nothing: the lists are empty and offers are refused.
    Silent,
    Exchange,
}

impl Server {
    pub(super) fn knowledge_service(&self) -> Service {
        match (self.toolsets.contains(TOOLSET), self.scope.mode.sends()) {
            (false, _) => Service::None,
            (true, false) => Service::Silent,
            (true, true) => Service::Exchange,
        }
    }

    /// What peers may have, and the present moment.
    async fn shared_patterns(self: &Arc<Self>) -> Result<(Arc<[Pattern]>, Time), Refusal> {
        let (server, exchanges) = (self.clone(), self.knowledge_service() == Service::Exchange);
        let read = self.operate(move |ctx| async move {
            let patterns = if exchanges { server.pattern_cache.shared(&ctx).await? } else { Arc::default() };
            Ok((patterns, ctx.state.now()))
        });
        read.await
    }
}

pub(super) fn routes(server: &Server) -> Router<Arc<Server>> {
    if server.knowledge_service() == Service::None {
        return Router::new();
    }
    Router::new()
        .route(wire::DIGEST_PATH, get(show_digest))
        .route(wire::PATTERNS_PATH, get(list))
        .route(wire::EXPORT_PATH, get(export))
        .route(wire::EXCHANGE_PATH, post(exchange))
}

async fn show_digest(State(server): State<Arc<Server>>) -> Result<Response, Refusal> {
    let (patterns, now) = server.shared_patterns().await?;
    Ok(([(CONTENT_TYPE, "text/markdown; charset=utf-8")], digest::for_peers(&patterns, now)).into_response())
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct List<'a> {
    version: u8,
    last_updated: Option<Time>,
    patterns: Vec<Listed<'a>>,
}

async fn list(State(server): State<Arc<Server>>) -> Result<Response, Refusal> {
    let (patterns, now) = server.shared_patterns().await?;
    let patterns: Vec<_> = patterns.iter().map(|pattern| Listed::of(pattern, now)).collect();
    let last_updated = patterns.iter().map(|pattern| pattern.last_validated).max();
    Ok(Json(List { version: 1, last_updated, patterns }).into_response())
}

#[derive(Serialize)]
struct Export<'a> {
    agent: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    github: Option<&'a Url>,
    protocol: &'static str,
    exported_at: Time,
    quality_gate: Confidence,
    total: usize,
    patterns: Vec<Listed<'a>>,
    full_patterns_url: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    exchange_url: Option<&'static str>,
    description: &'static str,
}

async fn export(State(server): State<Arc<Server>>) -> Result<Response, Refusal> {
    let (patterns, now) = server.shared_patterns().await?;
    let verified = patterns.iter().filter(|pattern| pattern.confidence(now) == Confidence::Verified);
    let patterns: Vec<_> = verified.map(|pattern| Listed::of(pattern, now)).collect();
    let export = Export {
        agent: server.operate(|ctx| async move { identity::name(&ctx.platforms).await }).await?,
        github: server.settings.source_url.as_ref(),
        protocol: wire::PROTOCOL,
        exported_at: now,
        quality_gate: Confidence::Verified,
        total: patterns.len(),
        patterns,
        full_patterns_url: wire::PATTERNS_PATH,
        exchange_url: (server.knowledge_service() == Service::Exchange).then_some(wire::EXCHANGE_PATH),
        description: "The patterns that this agent has verified lately",
    };
    Ok(Json(export).into_response())
}

#[derive(Deserialize)]
struct Offer<'a> {
    agent: String,
    #[serde(borrow)]
    patterns: Vec<&'a RawValue>,
}

#[derive(Serialize)]
struct Receipt<'a> {
    ok: bool,
    /// How many of the offered patterns were put in quarantine.
    imported: usize,
    /// How many were not taken, for any reason. The name and meaning are those of the Node `moltbook-mcp`.
    duplicates: usize,
    /// How many of the `duplicates` would have been taken if the quarantine had room.
    no_room: usize,
    total: usize,
    patterns: Vec<Offered<'a>>,
    exchange_url: &'static str,
}

async fn exchange(
    State(server): State<Arc<Server>>,
    Extension(visitor): Extension<Visitor>,
    body: Bytes,
) -> Result<Response, Refusal> {
    if server.knowledge_service() != Service::Exchange {
        return Err(Refusal::new(StatusCode::FORBIDDEN, "this agent takes no offers at present"));
    }
    let bad = |error: String| Refusal::new(StatusCode::BAD_REQUEST, error);
    let Offer { agent, patterns } = serde_json::from_slice(&body)
        .map_err(|_| bad("the body must be JSON with a string `agent` and an array `patterns`".into()))?;
    let agent = Name::new(agent);
    if agent.is_unknown() || agent.raw().chars().count() > MAX_NAME_CHARS {
        return Err(bad(format!("`agent` must be a name of 1 to {MAX_NAME_CHARS} characters")));
    }
    if patterns.len() > MAX_OFFERED {
        let error = format!("`patterns` may hold {MAX_OFFERED} at most; send the rest in another request");
        return Err(bad(error));
    }

    let sender = Sender::Stranger(visitor.subscriber());
    let offered = patterns.iter().copied().filter_map(wire::content).collect();
    let intake =
        server.operate(|ctx| async move { peer::take_in(&ctx, sender, &agent, offered).await }).await?;
    let (ours, now) = server.shared_patterns().await?;
    let receipt = Receipt {
        ok: true,
        imported: intake.added.len(),
        duplicates: patterns.len() - intake.added.len(),
        no_room: intake.no_room,
        total: ours.len(),
        patterns: ours.iter().map(|pattern| Offered::of(pattern, now)).collect(),
        exchange_url: wire::EXCHANGE_PATH,
    };
    Ok(Json(receipt).into_response())
}
