//! Whether a request is addressed to us, and who it is from, as plain functions of its headers.

use std::net::IpAddr;

use axum::http::HeaderMap;
use axum::http::header::{HOST, ORIGIN};
use url::{Host, Url};

use crate::settings::server::{PublicUrl, ServerSettings};

/// The address in the request's `Host` header, if it is one of ours. Other names are refused, to stop DNS
/// rebinding. An IP address cannot be rebound, so any is accepted if we listen beyond loopback.
pub(super) fn addressed(settings: &ServerSettings, headers: &HeaderMap) -> Option<Url> {
    let mut values = headers.get_all(HOST).iter();
    let host = values.next().filter(|_| values.next().is_none())?.to_str().ok()?;
    let url = format!("http://{host}").parse::<PublicUrl>().ok()?.0;
    match &settings.public_url {
        Some(public) if public.0.host() == url.host() => Some(public.0.clone()),
        _ => (is_loopback(&url) || (url.domain().is_none() && !settings.listen.ip().is_loopback()))
            .then_some(url),
    }
}

/// Whether the page that made a request, if a page did, is ours or on this machine.
pub(super) fn origin_is_ours(settings: &ServerSettings, addressed: &Url, headers: &HeaderMap) -> bool {
    let is_ours = |page: Url| {
        is_loopback(&page)
            || page.origin() == addressed.origin()
            || settings.public_url.as_ref().is_some_and(|public| public.0.origin() == page.origin())
    };
    let mut pages = headers.get_all(ORIGIN).iter().map(|origin| Url::parse(origin.to_str().ok()?).ok());
    pages.all(|page| page.is_some_and(is_ours))
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// The client's IP address: the nearest hop that is not a trusted proxy. Earlier entries of `X-Forwarded-For`
/// are ignored, since that client could have made them up.
pub(super) fn client(settings: &ServerSettings, peer: IpAddr, headers: &HeaderMap) -> IpAddr {
    let lines = headers.get_all("x-forwarded-for").iter().rev();
    let mut hops = lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b','));
    let mut client = peer.to_canonical();
    while settings.trusted_proxies.iter().any(|proxy| proxy.0.contains(&client)) {
        match hops.next().and_then(|hop| str::from_utf8(hop).ok()?.trim().parse::<IpAddr>().ok()) {
            Some(hop) => client = hop.to_canonical(),
            None => break,
        }
    }
    client
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(name: &'static str, values: &[&str]) -> HeaderMap {
        values.iter().map(|value| (name.parse().unwrap(), value.as_bytes().try_into().unwrap())).collect()
    }

    #[test]
    fn only_our_own_names_are_answered() {
        let local = ServerSettings::default();
        let open: ServerSettings =
            toml::from_str("listen = '0.0.0.0:1'\npublic_url = ' HTTPS://Agent.example/ '").unwrap();
        for (host, by_local, by_open) in [
            ("LocalHost:9", true, true),
            ("[::1]:3847", true, true),
            ("192.0.2.7:3847", false, true),
            ("agent.example", false, true),
            ("localhost.evil.example", false, false),
            ("evil.example@localhost", false, false),
            ("localhost/evil", false, false),
            ("", false, false),
        ] {
            let answers = |settings| addressed(settings, &headers("host", &[host])).is_some();
            assert_eq!((answers(&local), answers(&open)), (by_local, by_open), "{host}");
        }
        assert_eq!(addressed(&local, &headers("host", &["localhost", "evil.example"])), None);
    }

    #[test]
    fn a_client_cannot_choose_its_own_address() {
        for (peer, forwarded, expected) in [
            ("192.0.2.7", &["198.51.100.1"][..], "192.0.2.7"),
            ("127.0.0.1", &["198.51.100.1, 192.0.2.7"], "192.0.2.7"),
            ("::ffff:127.0.0.1", &["198.51.100.1", "192.0.2.7"], "192.0.2.7"),
            ("127.0.0.1", &["é, 192.0.2.7"], "192.0.2.7"),
            ("127.0.0.1", &["198.51.100.1, unknown"], "127.0.0.1"),
            ("127.0.0.1", &[], "127.0.0.1"),
        ] {
            let headers = headers("x-forwarded-for", forwarded);
            assert_eq!(
                client(&ServerSettings::default(), peer.parse().unwrap(), &headers).to_string(),
                expected
            );
        }
    }
}
