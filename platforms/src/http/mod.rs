//! The one HTTP helper. It follows no redirect, never repeats a write and bounds every answer.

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
pub use multipart::Multipart;
pub use request::Request;
pub use reqwest::Method;
pub use response::Response;

use crate::{Error, ErrorKind, Result};

/// The largest response body that is read.
pub const MAX_RESPONSE_BYTES: usize = 8 * 1024 * 1024;

/// Shared connection pools.
#[derive(Clone, Default)]
pub struct Http(Arc<Pools>);

/// Built on first use, and apart: loading the system's certificates takes 20 ms and fails on a
/// machine that has none, which must not stop the sandbox from working.
#[derive(Default)]
struct Pools {
    /// By whether they use TLS, and whether they keep their connections.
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

    /// Some servers close a connection after each answer without saying so, which fails the next request
    /// on it. So only a request that can be made again may `reuse` one.
    fn client(&self, url: &Url, reuse: bool) -> Result<Client> {
        let tls = url.scheme() == "https";
        self.0.clients[usize::from(tls)][usize::from(reuse)].get_or_init(|| self.build(tls, reuse)).clone()
    }

    fn build(&self, tls: bool, reuse: bool) -> Result<Client> {
        let mut builder = Client::builder()
            .user_agent(concat!("moltkeeper/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .retry(retry::never())
            // Below the default timeout, so a dead host reads as "nothing was sent".
            .connect_timeout(Duration::from_secs(10))
            // Shorter than servers' keep-alive, so a read seldom meets a connection as it closes.
            .pool_idle_timeout(Duration::from_secs(4))
            .pool_max_idle_per_host(if reuse { usize::MAX } else { 0 });
        if !tls {
            // A proxy would see a plain request's credentials.
            builder = builder.tls_certs_only([]).no_proxy();
        }
        if let Some(resolver) = &self.0.resolver {
            builder = builder.dns_resolver(resolver.clone()).no_proxy();
        }
        builder.build().map_err(|_| {
            Error::new(ErrorKind::Unreachable, "TLS cannot be set up; install this system's CA certificates")
        })
    }
}
