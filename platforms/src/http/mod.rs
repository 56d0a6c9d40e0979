//! The HTTP helper through which every client makes its requests.
//!
//! It follows no redirect, never repeats a write, and limits the size of every response. [`Request`] sends
//! one request, and [`Response`] turns the status and the rate-limit headers into an [`Error`] of the right
//! kind.

mod base_url;
mod bulk;
mod multipart;
mod request;
mod response;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::dns::Resolve;
use reqwest::{Client, redirect, retry};
use url::Url;

pub use base_url::BaseUrl;
pub use bulk::JsonCount;
pub use multipart::Multipart;
pub use request::{Download, Request};
pub use reqwest::Method;
pub use response::Response;

use crate::{Error, ErrorKind, Result};

/// The largest response body that is read.
pub const MAX_RESPONSE_BYTES: usize = 8 * 1024 * 1024;

/// Shared connection pools.
#[derive(Clone, Default)]
pub struct Http(Arc<Pools>);

/// The HTTP clients, each built on first use. Plain HTTP has its own clients that load no certificates:
/// loading the system's certificates takes 20 ms and fails on a machine that has none, which must not stop
/// the sandbox from working.
#[derive(Default)]
struct Pools {
    /// Indexed by whether the client uses TLS, and then by whether it reuses connections.
    clients: [[OnceLock<Result<Client>>; 2]; 2],
    resolver: Option<Arc<dyn Resolve>>,
}

impl Http {
    /// Pools that ask `resolver` for the addresses of every new connection, and use no proxy.
    pub fn with_resolver(resolver: Arc<dyn Resolve>) -> Self {
        Self(Arc::new(Pools { resolver: Some(resolver), ..Pools::default() }))
    }

    /// Starts a request that belongs to no platform.
    pub fn request(&self, method: Method, url: Url) -> Request {
        Request::new(self.clone(), method, url)
    }

    /// The client for `url`. Set `reuse` only for a request that can safely be repeated: some servers close a
    /// connection after each response without saying so, which fails the next request on that connection.
    fn client(&self, url: &Url, reuse: bool) -> Result<Client> {
        let tls = url.scheme() == "https";
        self.0.clients[usize::from(tls)][usize::from(reuse)].get_or_init(|| self.build(tls, reuse)).clone()
    }

    fn build(&self, tls: bool, reuse: bool) -> Result<Client> {
        let mut builder = Client::builder()
            .user_agent(concat!("moltkeeper/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .retry(retry::never())
            // Shorter than the default timeout of a request, so that a dead host gives a connection error,
            // which proves that nothing was sent. A timeout would leave that in doubt.
            .connect_timeout(Duration::from_secs(10))
            // Shorter than servers' usual keep-alive, so that a read seldom picks a connection that the
            // server is just closing.
            .pool_idle_timeout(Duration::from_secs(4))
            .pool_max_idle_per_host(if reuse { usize::MAX } else { 0 });
        if !tls {
            // Plain HTTP needs no certificates. It bypasses any proxy, which would see its credentials.
            builder = builder.tls_certs_only([]).no_proxy();
        }
        if let Some(resolver) = &self.0.resolver {
            builder = builder.dns_resolver(resolver.clone()).no_proxy();
        }
        let cause = "TLS cannot be set up; install this system's CA certificates";
        builder.build().map_err(|_| Error::new(ErrorKind::Unreachable, cause))
    }
}
