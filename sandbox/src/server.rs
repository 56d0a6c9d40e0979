//! What happens to every request: it is logged, delayed if the rules say so, and given to a fault or to its
//! service's handler. The rules' `decorator` is then added to the reply.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::body::Body;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::http::{Host, Reply, Request, is_upload};
use crate::listener::Listener;
use crate::window::delta;
use crate::world::State;
use crate::{Fault, Now, RequestRecord, Service, bluesky, chatr, mastodon, moltbook};

const MAX_BODY_BYTES: usize = 1 << 20;
/// This is above each service's own limit on uploads, so that a large file gets that service's own refusal.
const MAX_UPLOAD_BYTES: usize = 20 << 20;

pub(crate) struct Shared {
    pub(crate) clock: Now,
    pub(crate) state: Mutex<State>,
}

impl Shared {
    /// Locks the state, sets its time from the clock, and expires any Moltbook challenges that are overdue.
    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let now = (self.clock)();
        state.now = now;
        state.world.moltbook.expire_challenges(now);
        state
    }
}

pub(crate) async fn serve(shared: Arc<Shared>, host: Host, listener: Arc<Listener>) {
    loop {
        let (stream, peer) = match listener.accept().await {
            Ok(accepted) => accepted,
            Err(error) => {
                tracing::warn!(%error, "sandbox cannot accept");
                tokio::time::sleep(Duration::from_millis(10)).await;
                continue;
            }
        };
        let (shared, listener) = (shared.clone(), listener.clone());
        tokio::spawn(async move {
            let service = service_fn(|request| respond(&shared, host, request));
            // An error here means that the client left, or that a fault dropped the connection. Neither needs
            // handling.
            let _ = http1::Builder::new().serve_connection(TokioIo::new(stream), service).await;
            listener.forget(peer);
        });
    }
}

async fn respond(
    shared: &Shared,
    host: Host,
    request: hyper::Request<Incoming>,
) -> io::Result<hyper::Response<Body>> {
    let (parts, body) = request.into_parts();
    let most = if is_upload(parts.uri.path()) { MAX_UPLOAD_BYTES } else { MAX_BODY_BYTES };
    let reply = match axum::body::to_bytes(Body::new(body), most).await {
        Ok(body) => exchange(shared, Request::new(host, parts, body)).await,
        Err(_) => Some(Reply::html(413, "Payload Too Large")),
    };
    // Set `Date` from the sandbox's clock. Otherwise hyper would use the machine's.
    let date = (shared.clock)().format("%a, %d %b %Y %H:%M:%S GMT");
    reply
        .ok_or(io::ErrorKind::ConnectionAborted)?
        .header("date", date)
        .into_response()
        .map_err(io::Error::other)
}

/// The reply to `request`, or `None` if the connection is to be dropped without one.
async fn exchange(shared: &Shared, request: Request) -> Option<Reply> {
    let mut flight = Flight::begin(shared, &request);
    if !flight.latency.is_zero() {
        tokio::time::sleep(flight.latency).await;
    }
    let service = flight.service;
    let mut reply = match flight.fault.take() {
        None => shared.state().handle(&request),
        Some(Fault::Outage) => Reply::html(503, "503 Service Temporarily Unavailable"),
        Some(Fault::ParkedPage) => Reply::html(200, "This domain is for sale"),
        Some(Fault::CdnForbidden) => Reply::html(403, "403 ERROR: Request blocked by CloudFront"),
        Some(Fault::Redirect(url)) => Reply::html(307, "Redirecting").header("location", url),
        Some(Fault::Canned { status, body }) => {
            return Some(flight.end(Reply::raw(status, body.into_bytes())));
        }
        Some(Fault::KeyRejected) => match service {
            Service::Moltbook => moltbook::bad_key(&request, (shared.clock)()),
            Service::Chatr => chatr::bad_key(),
            Service::Bluesky => bluesky::bad_key(&request),
            Service::Mastodon => mastodon::bad_key(),
        },
        Some(Fault::RateLimited(wait)) => {
            let now = (shared.clock)();
            match service {
                Service::Moltbook => moltbook::rate_limited(now, now + delta(wait)),
                Service::Chatr => chatr::rate_limited(),
                Service::Bluesky => bluesky::rate_limited(now, now + delta(wait)),
                Service::Mastodon => mastodon::rate_limited(now + delta(wait)),
            }
        }
        Some(Fault::Hang) => {
            flight.healed.cancelled().await;
            return None;
        }
        Some(Fault::WriteDropped) => return None,
        Some(Fault::ReplyLost) => {
            shared.state().handle(&request);
            return None;
        }
        Some(Fault::StoredThen504) => {
            shared.state().handle(&request);
            Reply::html(504, "504 Gateway Timeout")
        }
        Some(Fault::StoredLate) => {
            let (client, reply) = oneshot::channel();
            shared.state().late_writes.push((request, client));
            reply.await.ok()?
        }
    };
    reply.decorate(service, &flight.decorator);
    Some(flight.end(reply))
}

/// A request in flight, with the rules and the fault that held when it arrived.
struct Flight<'a> {
    shared: &'a Shared,
    service: Service,
    number: u64,
    fault: Option<Fault>,
    healed: CancellationToken,
    latency: Duration,
    decorator: String,
}

impl<'a> Flight<'a> {
    fn begin(shared: &'a Shared, request: &Request) -> Self {
        let service = request.host.service();
        let mut state = shared.state();
        state.traffic(service).in_flight += 1;
        let in_flight = state.traffic(service).in_flight;
        let stats = state.world.stats(service);
        stats.requests += 1;
        stats.peak_in_flight = stats.peak_in_flight.max(in_flight);
        let number = stats.requests;
        if state.rules.log_requests {
            let record = RequestRecord {
                method: request.method.to_string(),
                path: request.target().to_owned(),
                port: *state.world.port(request.host),
                write: request.is_write(),
                status: None,
            };
            state.traffic(service).log.insert(number, record);
        }
        Self {
            shared,
            service,
            number,
            fault: state.traffic(service).faults.take(request),
            healed: state.traffic(service).healed.clone(),
            latency: state.rules.latency,
            decorator: state.rules.decorator.clone(),
        }
    }

    fn end(self, reply: Reply) -> Reply {
        let mut state = self.shared.state();
        state.world.stats(self.service).rate_limited += u64::from(reply.status == 429);
        if let Some(record) = state.traffic(self.service).log.get_mut(&self.number) {
            record.status = Some(reply.status);
        }
        reply
    }
}

impl Drop for Flight<'_> {
    fn drop(&mut self) {
        self.shared.state().traffic(self.service).in_flight -= 1;
    }
}
