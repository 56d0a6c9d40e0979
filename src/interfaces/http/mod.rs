//! The HTTP server of `moltkeeper serve`: public routes, the private API, MCP and the dashboard.
//!
//! `connections` bounds the sockets, `middleware` is the one layer that every request passes, and each
//! route reaches the store only through the gateway.

mod connections;
mod dashboard;
mod health;
mod knowledge;
mod manifest;
mod metrics;
mod middleware;
mod rates;
mod refusal;
mod site;

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::header::CONTENT_TYPE;
use axum::middleware::from_fn_with_state;
use axum::response::IntoResponse;
use axum::routing::{MethodRouter, get};
use moltkeeper_actors::records::sessions::SessionHolder;
use moltkeeper_actors::{Ctx, Failure, Orchestrator, Scope, SyncMutex};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use self::dashboard::Logins;
use self::metrics::Traffic;
use self::rates::Rates;
use self::refusal::Refusal;
use crate::app::App;
use crate::commands::Command;
use crate::interfaces::mcp::{self, Backend};
use crate::knowledge::sharing::PatternCache;
use crate::owner::Owner;
use crate::settings::server::ServerSettings;
use crate::settings::token::Token;
use crate::support::progress::Progress;

/// What the routes share.
struct Server {
    system: Orchestrator,
    app: Arc<App>,
    /// The `[server]` settings, with `listen` replaced by the address that was really bound.
    settings: ServerSettings,
    scope: Scope,
    /// The toolsets of which at least one tool is offered.
    toolsets: BTreeSet<&'static str>,
    token: Token,
    logins: Logins,
    rates: SyncMutex<Rates>,
    anonymous_turns: Arc<Semaphore>,
    traffic: Traffic,
    pattern_cache: PatternCache,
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
        app: owner.app.clone(),
        settings: ServerSettings { listen: address, ..settings.file.server.clone() },
        scope: settings.scope.clone(),
        toolsets: owner.app.catalogue.offered(&settings.scope).map(|tool| tool.toolset).collect(),
        token,
        logins: Logins::new(address.port()),
        rates: SyncMutex::new(Rates::new(Instant::now())),
        anonymous_turns: Arc::new(Semaphore::new(middleware::ANONYMOUS_AT_ONCE)),
        traffic: Traffic::default(),
        pattern_cache: PatternCache::default(),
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
        .route_service("/mcp", mcp_service(&server))
        .route_layer(from_fn_with_state(server.clone(), middleware::require_token));
    public
        .merge(private)
        .merge(dashboard::routes())
        // The middleware has already read each body, within the limit for its sender.
        .layer(DefaultBodyLimit::disable())
        .layer(from_fn_with_state(server.clone(), middleware::check_request))
        .with_state(server)
}

/// The `/mcp` service. The middleware checks `Host` and `Origin` for it, as for every route.
fn mcp_service(server: &Server) -> MethodRouter {
    let settings = &server.app.settings;
    let backend =
        Backend::Local(server.system.client(settings.caller(SessionHolder::Shared)), server.app.clone());
    mcp::server(Arc::new(backend), server.app.catalogue.clone(), server.scope.clone(), &settings.env)
        .http(middleware::MAX_BODY)
}

async fn status(State(server): State<Arc<Server>>) -> Result<impl IntoResponse, Refusal> {
    let command = Command::Status { json: true };
    let reply = command.run(&server.system, server.scope.clone(), Progress::ignored()).await;
    match reply.failure {
        Some(failure) => Err(failure.into()),
        None => Ok(([(CONTENT_TYPE, "application/json")], reply.text)),
    }
}
