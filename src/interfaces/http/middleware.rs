//! What every request passes before its route: `Host` and `Origin`, who it is, rates and its body.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Extension;
use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::header::{self, AUTHORIZATION, HeaderName};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use moltkeeper_actors::json_size::{self, MAX_VALUES, Unreadable};
use url::Url;

use super::connections::Connection;
use super::dashboard::{self, Login};
use super::rates::{self, Charge};
use super::refusal::{self, Refusal};
use super::{Server, site};

const MAX_ANONYMOUS_BODY: usize = 256 * 1024;
pub(super) const MAX_BODY: usize = 4 * 1024 * 1024;
/// How many unauthenticated requests are handled at once. It is far below the gateway's limit on calls, so
/// that strangers cannot crowd out the agent.
pub(super) const ANONYMOUS_AT_ONCE: usize = 8;

const HEADERS: [(HeaderName, &str); 5] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::X_FRAME_OPTIONS, "DENY"),
    // Under `no-referrer`, browsers send our own forms with `Origin: null`.
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

/// How a request was authenticated.
#[derive(Clone)]
pub(super) enum Access {
    Anonymous,
    /// By the dashboard's login cookie, which gives access only to the dashboard.
    Browser(Arc<Login>),
    Token,
}

/// Who sent a request, and to which of our addresses.
#[derive(Clone)]
pub(super) struct Visitor {
    pub(super) access: Access,
    pub(super) addressed: Url,
    client: IpAddr,
}

impl Visitor {
    /// Counts a failed attempt at the token.
    pub(super) fn guessed(&self, server: &Server) -> Result<(), Refusal> {
        let counted = self.charge(server, Charge::WrongToken);
        counted.map_err(|wait| Refusal::too_many("wrong tokens", wait))?;
        tracing::warn!(client = %self.client, "wrong token");
        Ok(())
    }

    /// The address that stands for this client in every limit.
    pub(super) fn subscriber(&self) -> IpAddr {
        rates::subscriber(self.client)
    }

    fn charge(&self, server: &Server, charge: Charge) -> Result<(), Duration> {
        server.rates.lock().charge(self.client, charge, Instant::now())
    }
}

/// The outermost layer.
pub(super) async fn check_request(
    State(server): State<Arc<Server>>,
    Extension(connection): Extension<Arc<Connection>>,
    request: Request,
    next: Next,
) -> Response {
    let is_from_browser = dashboard::is_from_browser(&request);
    let mut response =
        refusal::conform(admit(&server, &connection, request, next).await.into_response()).await;
    if is_from_browser {
        response = dashboard::with_error_page(response, server.app.settings.zone());
    }
    response.headers_mut().extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    server.traffic.count(response.status());
    response
}

async fn admit(
    server: &Server,
    connection: &Connection,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let (mut head, body) = request.into_parts();
    let access = access(server, &head.headers);
    let anonymous = matches!(access, Access::Anonymous);
    connection.carries(!anonymous);

    let forbidden = |what| {
        let error = format!("this {what} is not allowed; behind a proxy, set `public_url` under [server]");
        Refusal::new(StatusCode::FORBIDDEN, error)
    };
    let addressed = site::addressed(&server.settings, &head.headers).ok_or_else(|| forbidden("Host"))?;
    if !site::origin_is_ours(&server.settings, &addressed, &head.headers) {
        return Err(forbidden("Origin"));
    }
    let client = site::client(&server.settings, connection.peer, &head.headers);
    let visitor = Visitor { access, addressed, client };
    if anonymous {
        let charge = if head.method.is_safe() { Charge::Read } else { Charge::Write };
        visitor.charge(server, charge).map_err(|wait| Refusal::too_many("requests", wait))?;
    }
    head.extensions.insert(visitor);

    let body = read(body, if anonymous { MAX_ANONYMOUS_BODY } else { MAX_BODY });
    let body = tokio::time::timeout(server.settings.read_timeout, body).await;
    let body =
        body.map_err(|_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body took too long to arrive"))??;
    let routed = next.run(Request::from_parts(head, body));
    if !anonymous {
        return Ok(routed.await);
    }
    // Run it in its own task, so that a client that hangs up does not release its permit while the store is
    // still doing its work.
    let turn = server.anonymous_turns.clone().acquire_owned().await.map_err(Refusal::internal)?;
    let answered = tokio::spawn(async move { (routed.await, turn).0 });
    answered.await.map_err(Refusal::internal)
}

fn access(server: &Server, headers: &HeaderMap) -> Access {
    let offered = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    match offered {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") && server.token.is(token) => {
            Access::Token
        }
        _ => server.logins.find(headers, Instant::now()).map_or(Access::Anonymous, Access::Browser),
    }
}

async fn read(body: Body, limit: usize) -> Result<Body, Refusal> {
    let too_large =
        || Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over {} KiB", limit / 1024));
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let (mut chunks, mut whole) = (body.into_data_stream(), Vec::new());
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|_| Refusal::new(StatusCode::BAD_REQUEST, "the body broke off"))?;
        if whole.len() + chunk.len() > limit {
            return Err(too_large());
        }
        whole.extend_from_slice(&chunk);
    }
    match json_size::check(&whole, MAX_VALUES) {
        Err(cause @ Unreadable::TooManyValues(_)) => {
            Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is refused: {cause}")))
        }
        _ => Ok(whole.into()),
    }
}

/// The layer over the routes that only the bearer token opens.
pub(super) async fn require_token(
    State(server): State<Arc<Server>>,
    Extension(visitor): Extension<Visitor>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    if matches!(visitor.access, Access::Token) {
        return Ok(next.run(request).await);
    }
    if request.headers().contains_key(AUTHORIZATION) {
        visitor.guessed(&server)?;
    }
    Err(Refusal::unauthorized())
}
