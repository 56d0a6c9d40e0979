//! Accepts HTTP connections, and keeps idle or slow ones from using up the limit on open connections.

use std::collections::VecDeque;
use std::net::IpAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use moltkeeper_actors::tasks;
use tokio::net::TcpListener;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

const MAX_CONNECTIONS: usize = 256;
const MAX_HEAD_BYTES: usize = 32 * 1024;
/// A connection is closed if no new request arrives for this long. That leaves time for a slow body and the
/// longest tool call, and drops a client that never reads its answer.
const MAX_EXCHANGE: Duration = Duration::from_secs(120);

/// One open connection, as its requests see it.
pub(super) struct Connection {
    pub(super) peer: IpAddr,
    /// Whether its latest request was authenticated. Only the latest counts, because a proxy sends many
    /// clients' requests over one connection.
    trusted: AtomicBool,
    requested: Notify,
    evicted: CancellationToken,
}

impl Connection {
    /// Notes that a request has arrived.
    pub(super) fn carries(&self, authenticated: bool) {
        self.trusted.store(authenticated, Ordering::Relaxed);
        self.requested.notify_one();
    }

    async fn stalled(&self) {
        while tokio::time::timeout(MAX_EXCHANGE, self.requested.notified()).await.is_ok() {}
    }
}

/// Serves `router` until `stop`, then returns once the requests in flight are answered.
pub(super) async fn serve(
    listener: TcpListener,
    router: Router,
    read_timeout: Duration,
    stop: CancellationToken,
) {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(read_timeout).max_buf_size(MAX_HEAD_BYTES);
    let (graceful, mut open) = (GracefulShutdown::new(), VecDeque::new());
    while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
        let (stream, peer) = match accepted {
            Ok(accepted) => accepted,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        if !make_room(&mut open) {
            continue;
        }
        drop(stream.set_nodelay(true));
        let connection = Arc::new(Connection {
            peer: peer.ip(),
            trusted: AtomicBool::new(false),
            requested: Notify::new(),
            evicted: CancellationToken::new(),
        });
        open.push_back(Arc::downgrade(&connection));

        let (routes, seen) = (TowerToHyperService::new(router.clone()), connection.clone());
        let service = service_fn(move |mut request| {
            hyper::Request::extensions_mut(&mut request).insert(seen.clone());
            routes.call(request)
        });
        let served = graceful.watch(http.serve_connection(TokioIo::new(stream), service));
        tasks::spawn(async move {
            tokio::select! {
                _ = served => {}
                () = connection.evicted.cancelled() => {}
                () = connection.stalled() => {}
            }
        });
    }
    drop(listener);
    // Close the unauthenticated connections at once, so that they cannot delay the shutdown.
    while evict_oldest_stranger(&mut open) {}
    graceful.shutdown().await;
}

/// Returns whether a new connection can be accepted. At the limit, the oldest unauthenticated connection is
/// closed to make room, since the new client may have the token.
fn make_room(open: &mut VecDeque<Weak<Connection>>) -> bool {
    open.retain(|connection| connection.strong_count() > 0);
    open.len() < MAX_CONNECTIONS || evict_oldest_stranger(open)
}

fn evict_oldest_stranger(open: &mut VecDeque<Weak<Connection>>) -> bool {
    let is_stranger =
        |open: &Weak<Connection>| open.upgrade().is_none_or(|it| !it.trusted.load(Ordering::Relaxed));
    let Some(oldest) = open.iter().position(is_stranger).and_then(|at| open.remove(at)) else { return false };
    if let Some(connection) = oldest.upgrade() {
        connection.evicted.cancel();
    }
    true
}
