//! `/agent.json`: who the agent is and what a peer can ask of it, in the original's form.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use axum::extract::State;
use axum::{Extension, Json};
use ed25519_dalek::{Signer, SigningKey};
use moltkeeper_actors::{Ctx, Failure, FailureKind, Result, Table};
use moltkeeper_platforms::{PlatformId, Time, stamp};
use serde::{Deserialize, Serialize};
use url::Url;

use super::gate::Visitor;
use super::refusal::Refusal;
use super::{Server, ServerSettings, token};

const IDENTITY: Table<(), StoredKey> = Table::new("secret.identity");

/// Each route's name, method, path and purpose.
type Route = (&'static str, &'static str, &'static str, &'static str);
const PUBLIC: [Route; 2] = [
    ("agent_manifest", "GET", "/agent.json", "This manifest"),
    ("health", "GET", "/health", "Whether the server is well"),
];
const KNOWLEDGE: [Route; 4] = [
    ("digest", "GET", "/knowledge/digest", "The patterns in brief, as Markdown"),
    ("patterns", "GET", "/knowledge/patterns", "Every shared pattern"),
    ("export", "GET", "/knowledge/export", "The verified patterns, in the form for exchange"),
    ("exchange", "POST", "/knowledge/exchange", "Offer patterns and receive ours"),
];
const PRIVATE: [Route; 3] = [
    ("status", "GET", "/status/all", "Circuits, budgets and the outbox"),
    ("metrics", "GET", "/metrics", "Metrics for Prometheus"),
    ("mcp", "POST", "/mcp", "MCP over streamable HTTP"),
];

#[derive(Serialize, Deserialize)]
struct StoredKey {
    seed: [u8; 32],
    created_at: Time,
}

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
#[serde(rename_all = "camelCase")]
struct Identity {
    protocol: &'static str,
    algorithm: &'static str,
    public_key: String,
    handles: Vec<Handle>,
    proofs: Vec<Proof>,
    revoked: [Proof; 0],
}

/// The agent's name on one platform.
#[derive(Clone, Serialize)]
pub(super) struct Handle {
    platform: PlatformId,
    handle: String,
}

#[derive(Serialize)]
struct Proof {
    #[serde(flatten)]
    handle: Handle,
    /// A [`Claim`] as JSON. Peers verify these exact bytes.
    message: String,
    signature: String,
}

#[derive(Serialize)]
struct Claim<'a> {
    claim: &'static str,
    #[serde(flatten)]
    handle: &'a Handle,
    agent: &'a str,
    timestamp: String,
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
    exchange_url: &'static str,
}

const EXCHANGE: Exchange = Exchange {
    protocol: "agent-knowledge-exchange-v1",
    patterns_url: "/knowledge/export",
    patterns_full_url: "/knowledge/patterns",
    digest_url: "/knowledge/digest",
    exchange_url: "/knowledge/exchange",
};

pub(super) async fn show(
    State(server): State<Arc<Server>>,
    Extension(visitor): Extension<Visitor>,
) -> Result<Json<Manifest>, Refusal> {
    let (key, handles) =
        server.operate(|ctx| async move { Ok((key(&ctx).await?, handles(&ctx).await?)) }).await?;
    let agent = agent_name(&server.settings, &handles);
    let exchanges = server.toolsets.contains("knowledge");

    let base = server.settings.public_url.as_ref().map_or(&visitor.addressed, |public| &public.0);
    let base = base.origin().ascii_serialization();
    let public = PUBLIC.into_iter().chain(KNOWLEDGE.into_iter().filter(|_| exchanges));
    let routes = public.map(|route| (route, false)).chain(PRIVATE.map(|route| (route, true)));
    let endpoints = routes.map(|((name, method, path, description), auth)| {
        (name, Endpoint { url: format!("{base}{path}"), method, auth, description })
    });

    let mut capabilities = server.toolsets.clone();
    capabilities
        .extend(["agent-identity", "mcp"].into_iter().chain(exchanges.then_some("knowledge-exchange")));
    Ok(Json(Manifest {
        identity: Identity::of(&key, &agent, handles).map_err(Refusal::internal)?,
        agent,
        version: env!("CARGO_PKG_VERSION"),
        github: server.settings.source_url.clone(),
        capabilities,
        endpoints: endpoints.collect(),
        exchange: exchanges.then_some(EXCHANGE),
    }))
}

impl Identity {
    fn of(stored: &StoredKey, agent: &str, handles: Vec<Handle>) -> serde_json::Result<Self> {
        let key = SigningKey::from_bytes(&stored.seed);
        let prove = |handle: &Handle| {
            let claim = Claim { claim: "identity-link", handle, agent, timestamp: stamp(stored.created_at) };
            let message = serde_json::to_string(&claim)?;
            let signature = hex::encode(key.sign(message.as_bytes()).to_bytes());
            Ok(Proof { handle: handle.clone(), message, signature })
        };
        Ok(Self {
            protocol: "agent-identity-v1",
            algorithm: "Ed25519",
            public_key: hex::encode(key.verifying_key().as_bytes()),
            proofs: handles.iter().map(prove).collect::<serde_json::Result<_>>()?,
            handles,
            revoked: [],
        })
    }
}

/// The signing key, which the first request makes.
async fn key(ctx: &Ctx) -> Result<StoredKey> {
    let stored = ctx.state().write(|tx| {
        if let Some(key) = tx.get(&IDENTITY, &())? {
            return Ok(key);
        }
        let seed = token::random().map_err(|error| Failure::new(FailureKind::Internal, error.to_string()))?;
        let key = StoredKey { seed, created_at: tx.now() };
        tx.put(&IDENTITY, &(), &key)?;
        Ok(key)
    });
    stored.await
}

/// The names that we know of our accounts. One that is not plainly a name, such as the e-mail
/// address of a login, is left out.
pub(super) async fn handles(ctx: &Ctx) -> Result<Vec<Handle>> {
    let mut handles = Vec::new();
    for link in ctx.platforms().iter().filter(|link| link.spec().missing_setting.is_none()) {
        let name = link.known_account().await?.name;
        let handle = name.as_ref().and_then(|name| name.bare());
        handles.extend(handle.map(|handle| Handle { platform: link.id().clone(), handle: handle.into() }));
    }
    Ok(handles)
}

pub(super) fn agent_name(settings: &ServerSettings, handles: &[Handle]) -> String {
    let first_handle = handles.first().map(|first| first.handle.as_str());
    settings.name.as_deref().or(first_handle).unwrap_or("moltkeeper").trim().into()
}
