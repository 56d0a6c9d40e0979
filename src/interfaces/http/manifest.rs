//! `/agent.json`: who the agent is and what a peer can ask of it, in the original's form.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use axum::extract::State;
use axum::{Extension, Json};
use serde::Serialize;
use url::Url;

use super::Server;
use super::knowledge::Service;
use super::middleware::Visitor;
use super::refusal::Refusal;
use crate::knowledge::identity::Identity;
use crate::knowledge::wire;

/// Each route's name, method, path and purpose.
type Route = (&'static str, &'static str, &'static str, &'static str);
const PUBLIC: [Route; 2] = [
    ("agent_manifest", "GET", "/agent.json", "This manifest"),
    ("health", "GET", "/health", "Whether the server is well"),
];
const KNOWLEDGE: [Route; 3] = [
    ("digest", "GET", wire::DIGEST_PATH, "The patterns in brief, as Markdown"),
    ("patterns", "GET", wire::PATTERNS_PATH, "Every shared pattern"),
    ("export", "GET", wire::EXPORT_PATH, "The verified patterns, in the form for exchange"),
];
const EXCHANGE: Route = ("exchange", "POST", wire::EXCHANGE_PATH, "Offer patterns and receive ours");
const PRIVATE: [Route; 3] = [
    ("status", "GET", "/status/all", "Circuits, budgets and the outbox"),
    ("metrics", "GET", "/metrics", "Metrics for Prometheus"),
    ("mcp", "POST", "/mcp", "MCP over streamable HTTP"),
];

#[derive(Serialize)]
pub(super) struct Manifest {
    agent: String,
    version: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    github: Option<Url>,
    capabilities: BTreeSet<&'static str>,
    identity: Identity,
    endpoints: BTreeMap<&'static str, Endpoint>,
    #[serde(skip_serializing_if = "Option::is_none")]
    exchange: Option<Exchange>,
}

#[derive(Serialize)]
struct Endpoint {
    url: String,
    method: &'static str,
    auth: bool,
    description: &'static str,
}

#[derive(Serialize)]
struct Exchange {
    protocol: &'static str,
    patterns_url: &'static str,
    patterns_full_url: &'static str,
    digest_url: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    exchange_url: Option<&'static str>,
}

pub(super) async fn show(
    State(server): State<Arc<Server>>,
    Extension(visitor): Extension<Visitor>,
) -> Result<Json<Manifest>, Refusal> {
    let (agent, identity) = server.operate(Identity::prove).await?;
    let service = server.knowledge_service();
    let (lists, exchanges) = (service != Service::None, service == Service::Exchange);

    let base = server.settings.public_url.as_ref().map_or(&visitor.addressed, |public| &public.0);
    let base = base.origin().ascii_serialization();
    let knowledge = KNOWLEDGE.into_iter().filter(|_| lists).chain(exchanges.then_some(EXCHANGE));
    let public = PUBLIC.into_iter().chain(knowledge);
    let routes = public.map(|route| (route, false)).chain(PRIVATE.map(|route| (route, true)));
    let endpoints = routes.map(|((name, method, path, description), auth)| {
        (name, Endpoint { url: format!("{base}{path}"), method, auth, description })
    });

    let mut capabilities = server.toolsets.clone();
    capabilities.extend(["agent-identity", "mcp"]);
    capabilities.extend(exchanges.then_some("knowledge-exchange"));
    Ok(Json(Manifest {
        identity,
        agent,
        version: env!("CARGO_PKG_VERSION"),
        github: server.settings.source_url.clone(),
        capabilities,
        endpoints: endpoints.collect(),
        exchange: lists.then_some(Exchange {
            protocol: wire::PROTOCOL,
            patterns_url: wire::EXPORT_PATH,
            patterns_full_url: wire::PATTERNS_PATH,
            digest_url: wire::DIGEST_PATH,
            exchange_url: exchanges.then_some(wire::EXCHANGE_PATH),
        }),
    }))
}
