//! The HTTP server of `moltkeeper serve`: public routes, the private API, MCP and the dashboard.
//!
//! `connections` bounds the sockets, `gate` is the one layer that every request passes, and each
//! route reaches the store only through the gateway.

mod connections;
mod dashboard;
mod gate;
mod health;
mod knowledge;
mod manifest;
mod metrics;
mod rates;
mod refusal;
mod settings;
pub(crate) mod showcase;
mod site;
mod token;

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::header::CONTENT_TYPE;
use axum::middleware::from_fn_with_state;
use axum::response::IntoResponse;
use axum::routing::get;
use moltkeeper_actors::records::sessions::SessionHolder;
use moltkeeper_actors::{Caller, Ctx, Failure, Orchestrator, Scope};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use self::dashboard::Logins;
use self::knowledge::Shelf;
use self::metrics::Traffic;
use self::rates::Rates;
use self::refusal::Refusal;
pub(crate) use self::settings::ServerSettings;
pub(crate) use self::token::Token;
use crate::interfaces::mcp::{Backend, McpServer};
use crate::operator::{self, status::Status};
use crate::owner::Owner;
use crate::tools;

/// What the routes share.
struct Server {
    system: Orchestrator,
    /// With the address that was really bound.
    settings: ServerSettings,
    scope: Scope,
    /// The toolsets of which at least one tool is offered.
    toolsets: BTreeSet<&'static str>,
    sandboxed: bool,
    token: Token,
    logins: Logins,
    rates: Mutex<Rates>,
    anonymous_turns: Arc<Semaphore>,
    traffic: Traffic,
    shelf: Shelf,
}

impl Server {
    async fn operate<T, F>(&self, work: impl FnOnce(Ctx) -> F + Send + 'static) -> Result<T, Refusal>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Failure>> + Send + 'static,
    {
        Ok(self.system.operate(self.scope.clone(), work).await?)
    }
}

/// Answers on `listener`, which is bound to `address`, until `stop` and the last answer after it.
pub(crate) fn serve(
    owner: &Owner,
    listener: TcpListener,
    address: SocketAddr,
    token: Token,
    stop: CancellationToken,
) -> impl Future<Output = ()> + use<> {
    let settings = &owner.app.settings;
    let server = Arc::new(Server {
        system: owner.system.clone(),
        settings: ServerSettings { listen: address, ..settings.file.server.clone() },
        scope: settings.scope.clone(),
        toolsets: tools::catalogue().offered(&settings.scope).map(|tool| tool.toolset).collect(),
        sandboxed: settings.sandbox,
        token,
        logins: Logins::new(address.port()),
        rates: Mutex::new(Rates::new(Instant::now())),
        anonymous_turns: Arc::new(Semaphore::new(gate::ANONYMOUS_AT_ONCE)),
        traffic: Traffic::default(),
        shelf: Shelf::default(),
    });
    connections::serve(listener, routes(server), settings.file.server.read_timeout, stop)
}

fn routes(server: Arc<Server>) -> Router {
    let public = Router::new()
        .route("/health", get(health::show))
        .route("/agent.json", get(manifest::show))
        .route("/.well-known/agent.json", get(manifest::show))
        .merge(knowledge::routes(&server));
    let private = Router::new()
        .route("/status/all", get(status))
        .route("/metrics", get(metrics::show))
        .route_service("/mcp", mcp(&server))
        .route_layer(from_fn_with_state(server.clone(), gate::require_token));
    public
        .merge(private)
        .merge(dashboard::routes())
        // The gate has already read each body, within the limit for its sender.
        .layer(DefaultBodyLimit::disable())
        .layer(from_fn_with_state(server.clone(), gate::guard))
        .with_state(server)
}

/// Stateless in every revision, so a restart costs a client nothing, and rmcp cancels a call
/// whose connection is dropped.
fn mcp(server: &Server) -> StreamableHttpService<McpServer, NeverSessionManager> {
    let client = server.system.client(Caller {
        holder: SessionHolder::Shared,
        run: None,
        scope: server.scope.clone(),
    });
    let handler = McpServer::new(Arc::new(Backend::Local(client)), server.scope.clone());
    // The gate checks `Host` and `Origin` for every route.
    let mut config = StreamableHttpServerConfig::default().disable_allowed_hosts();
    (config.legacy_session_mode, config.json_response) = (false, true);
    config.max_request_body_bytes = gate::MAX_BODY;
    StreamableHttpService::new(move || Ok(handler.clone()), Arc::default(), config)
}

async fn status(State(server): State<Arc<Server>>) -> Result<impl IntoResponse, Refusal> {
    let json = server.operate(|ctx| async move { operator::to_json(&Status::take(&ctx).await?) }).await?;
    Ok(([(CONTENT_TYPE, "application/json")], server.system.secrets().redact(json)))
}
