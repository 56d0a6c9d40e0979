//! A URL that we may be asked to call, and the operator's exceptions to the address check.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use moltkeeper_actors::{Failure, Result};
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use url::{Host, Url};

const MAX_URL_BYTES: usize = 2_000;

/// An http or https URL without a user or password. Where it leads is checked when it is used.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Target(Url);

impl Target {
    /// Reads `text`, which came in the argument or field `name`. No message repeats it.
    pub(crate) fn parse(name: &str, text: &str) -> Result<Self> {
        let refuse = |problem: String| Failure::bad_argument(name, problem);
        if text.len() > MAX_URL_BYTES {
            return Err(refuse(format!("is longer than the limit of {MAX_URL_BYTES} bytes")));
        }
        let mut url = Url::parse(text.trim())
            .map_err(|error| refuse(format!("is not a URL such as https://example.org/path ({error})")))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(refuse("must begin with http:// or https://".into()));
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err(refuse("must not hold a user or password".into()));
        }
        url.set_fragment(None);
        Ok(Self(url))
    }

    pub(crate) fn url(&self) -> &Url {
        &self.0
    }

    /// The host, if it is written as an address. A resolver is never asked about those.
    pub(super) fn literal_address(&self) -> Option<IpAddr> {
        match self.0.host()? {
            Host::Ipv4(address) => Some(address.into()),
            Host::Ipv6(address) => Some(address.into()),
            Host::Domain(_) => None,
        }
    }
}

/// An entry of `[security] allowed_hosts`: a name or an address, on one port or on all.
#[derive(Debug, Clone, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub(crate) struct AllowedHost {
    host: Host,
    port: Option<u16>,
}

impl AllowedHost {
    pub(super) fn covers(&self, target: &Target) -> bool {
        target.0.host().is_some_and(|host| host == self.host)
            && self.port.is_none_or(|port| target.0.port_or_known_default() == Some(port))
    }
}

impl FromStr for AllowedHost {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected a host with or without a port, such as \"peer.lan\", \
            \"127.0.0.1:8080\" or \"[::1]\"";
        let text = text.trim();
        let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((host, port)) => (host, Some(port.parse().map_err(|_| EXPECTED)?)),
            None => (text, None),
        };
        // A wildcard would parse as a name, and then match nothing.
        let host = Host::parse(host).ok().filter(|_| !host.contains('*')).ok_or(EXPECTED)?;
        Ok(Self { host, port })
    }
}

impl fmt::Display for AllowedHost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.host.fmt(f)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target(text: &str) -> Target {
        Target::parse("url", text).unwrap()
    }

    #[test]
    fn every_spelling_of_an_address_is_seen_as_that_address() {
        for host in
            ["127.0.0.1", "127.1", "2130706433", "0x7f.0.0.1", "0177.0.0.1", "127.0.0.1.", "１27.0.0.1"]
        {
            let literal = target(&format!("http://{host}/")).literal_address();
            assert_eq!(literal, Some([127, 0, 0, 1].into()), "{host}");
        }
    }

    #[test]
    fn an_allowed_host_covers_only_itself_and_its_port() {
        let covers = |entry: &str, url: &str| entry.parse::<AllowedHost>().unwrap().covers(&target(url));
        assert!(covers(" Peer.LAN ", "http://peer.lan:81/x"));
        assert!(covers("peer.lan:443", "https://PEER.lan/"));
        assert!(covers("[::1]", "http://[0::1]:9/"));
        assert!(!covers("peer.lan:443", "http://peer.lan/"));
        assert!(!covers("peer.lan", "http://sub.peer.lan/"));
        assert!(!covers("localhost", "http://127.0.0.1/"));
        for bad in ["", "http://peer.lan", "*.lan", "10.0.0.0/8", "::1", "peer.lan:http"] {
            assert!(bad.parse::<AllowedHost>().is_err(), "{bad}");
        }
    }
}
