//! The operator's exceptions to the check that keeps requests away from private addresses.

use std::fmt;
use std::str::FromStr;

use serde_with::{DeserializeFromStr, SerializeDisplay};
use url::{Host, Url};

/// An entry of `[security] allowed_hosts`: a name or an address, on one port or on all.
#[derive(Debug, Clone, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub(crate) struct AllowedHost {
    host: Host,
    port: Option<u16>,
}

impl AllowedHost {
    /// Whether `url` leads to this host, and to this port if one is given.
    pub(crate) fn covers(&self, url: &Url) -> bool {
        url.host().is_some_and(|host| host == self.host)
            && self.port.is_none_or(|port| url.port_or_known_default() == Some(port))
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
        // Refuse a wildcard, which would parse as a name and then match nothing.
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

    #[test]
    fn an_allowed_host_covers_only_itself_and_its_port() {
        let covers =
            |entry: &str, url: &str| entry.parse::<AllowedHost>().unwrap().covers(&url.parse().unwrap());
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
