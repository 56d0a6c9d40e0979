//! Refuses URLs that lead to private addresses. The connection pools here repeat the check whenever they
//! connect.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

use moltkeeper_actors::{Failure, Result};
use moltkeeper_platforms::Http;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

use super::ranges;
use super::target::Target;
use crate::settings::hosts::AllowedHost;

const LOOKUP_TIME: Duration = Duration::from_secs(5);

/// Keeps requests away from private addresses. It makes its connection pools at the first request.
#[derive(Clone)]
pub(crate) struct Guard {
    allowed_hosts: Vec<AllowedHost>,
    public: Http,
    /// The pools for hosts that the operator has allowed. They are separate because an exception may apply to
    /// one port only, and a resolver is not told the port.
    allowed: Http,
}

impl Guard {
    pub(crate) fn new(allowed_hosts: Vec<AllowedHost>) -> Self {
        let pools = |public_only| Http::with_resolver(Arc::new(Resolver { public_only }));
        Self { allowed_hosts, public: pools(true), allowed: pools(false) }
    }

    /// Whether the operator has made an exception for the host of `target`.
    pub(crate) fn allows(&self, target: &Target) -> bool {
        self.allowed_hosts.iter().any(|allowed| allowed.covers(target.url()))
    }

    /// The part of [`Self::admit`] that asks no name server.
    pub(crate) fn admit_as_written(&self, target: &Target) -> Result<()> {
        require_public(target.literal_address().filter(|_| !self.allows(target)))
    }

    /// Returns the connection pools to use for `target`, or refuses it if it resolves to a restricted
    /// address. A name that does not resolve passes, because the pool checks it again when it connects.
    pub(crate) async fn admit(&self, target: &Target) -> Result<&Http> {
        if self.allows(target) {
            return Ok(&self.allowed);
        }
        self.admit_if_public(target).await
    }

    /// As [`Self::admit`], without the operator's exceptions.
    pub(crate) async fn admit_if_public(&self, target: &Target) -> Result<&Http> {
        require_public(target.literal_address())?;
        if let Some(name) = target.url().domain() {
            require_public(look_up(name).await.unwrap_or_default().iter().map(SocketAddr::ip))?;
        }
        Ok(&self.public)
    }
}

fn require_public(addresses: impl IntoIterator<Item = IpAddr>) -> Result<()> {
    require_public_unless(addresses, is_own)
}

/// Refuses restricted addresses, and also this machine's own public ones: a firewall may hide a service there
/// from the internet, but not from us.
fn require_public_unless(
    addresses: impl IntoIterator<Item = IpAddr>,
    is_own: fn(IpAddr) -> bool,
) -> Result<()> {
    let restricted =
        |address| ranges::restricted(address).or_else(|| is_own(address).then_some("this machine"));
    let Some(range) = addresses.into_iter().find_map(restricted) else { return Ok(()) };
    let cause = format!(
        "the URL leads to an address that is not public ({range}). Only the operator can allow its host, \
         with `[security] allowed_hosts`"
    );
    Err(Failure::not_allowed(cause))
}

/// Whether `address` belongs to this machine. Binding a socket to it shows that, and sends nothing. Listing
/// the interfaces instead would need a netlink socket, which a confined service is often denied.
fn is_own(address: IpAddr) -> bool {
    let binds = |address: IpAddr| UdpSocket::bind((address, 0)).is_ok();
    let address = address.to_canonical();
    // Some machines are set to let any address be bound. To detect that, also try an address that is reserved
    // for documentation, which no machine should have.
    let nobodys: IpAddr = match address {
        IpAddr::V4(_) => Ipv4Addr::new(198, 51, 100, 77).into(),
        IpAddr::V6(_) => Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, 0x77).into(),
    };
    binds(address) && !binds(nobodys)
}

async fn look_up(name: &str) -> std::io::Result<Vec<SocketAddr>> {
    Ok(tokio::time::timeout(LOOKUP_TIME, tokio::net::lookup_host((name, 0))).await??.collect())
}

/// A DNS resolver that can refuse private addresses. The addresses that it checks are the ones that are
/// connected to, so a name cannot be pointed elsewhere between the check and the connection.
struct Resolver {
    public_only: bool,
}

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let public_only = self.public_only;
        Box::pin(async move {
            let addresses = look_up(name.as_str()).await?;
            if public_only {
                require_public(addresses.iter().map(SocketAddr::ip))?;
            }
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use moltkeeper_actors::FailureKind;
    use moltkeeper_platforms::Method;

    use super::*;

    #[test]
    fn an_address_of_this_machine_is_recognised_and_refused_though_it_is_public() {
        assert!(["127.0.0.1", "::ffff:127.0.0.1"].iter().all(|own| is_own(own.parse().unwrap())));
        let public = [IpAddr::from([11, 0, 0, 1])];
        assert!(require_public_unless(public, |_| false).is_ok());
        assert_eq!(require_public_unless(public, |_| true).unwrap_err().kind, FailureKind::NotAllowed);
    }

    /// Skips `admit`, as if the name had resolved to a public address then and changed afterwards.
    #[tokio::test]
    async fn a_name_is_checked_again_when_the_connection_is_made() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://localhost:{}/", listener.local_addr().unwrap().port());
        tokio::spawn(async { axum::serve(listener, axum::Router::new().fallback(async || "here")).await });
        let guard = Guard::new(Vec::new());
        let get = |pools: &Http| pools.request(Method::GET, url.parse().unwrap()).send();

        assert_eq!(get(&guard.allowed).await.unwrap().status(), 200);
        let refusal = get(&guard.public).await.err().unwrap().to_string();
        assert!(refusal.contains("not public (loopback)"), "{refusal}");
    }
}
