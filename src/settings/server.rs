//! The `[server]` section of `config.toml`.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use url::Url;

/// How `moltkeeper serve` is reached, and what it calls itself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ServerSettings {
    /// An IP address and port. There is no TLS, so keep it on loopback behind a proxy or an SSH tunnel.
    pub(crate) listen: SocketAddr,
    /// The address that a reverse proxy offers, without a path. Its name is accepted in `Host` and `Origin`.
    pub(crate) public_url: Option<PublicUrl>,
    /// The addresses or ranges whose `X-Forwarded-For` is believed.
    pub(crate) trusted_proxies: Vec<Network>,
    /// The agent's name in the manifest. Unset, it is the first account name that is known.
    pub(crate) name: Option<String>,
    /// Where the agent's code or home page is. The manifest has it as `github`.
    pub(crate) source_url: Option<Url>,
    /// How long a client may take over a request's head, and again over its body: 1 to 30 seconds.
    #[serde(with = "humantime_serde")]
    pub(crate) read_timeout: Duration,
}

impl Default for ServerSettings {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 3847).into(),
            public_url: None,
            trusted_proxies: ["127.0.0.1", "::1"].iter().filter_map(|address| address.parse().ok()).collect(),
            name: None,
            source_url: None,
            read_timeout: Duration::from_secs(10),
        }
    }
}

/// The address under which a reverse proxy offers us: a scheme, a host and perhaps a port.
#[derive(Debug, Clone, PartialEq, SerializeDisplay, DeserializeFromStr)]
pub(crate) struct PublicUrl(pub(crate) Url);

impl std::str::FromStr for PublicUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_origin = |url: &Url| url.as_str() == url.origin().ascii_serialization() + "/";
        let url =
            Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && is_origin(url));
        url.map(Self).ok_or("expected an address without a path, such as https://agent.example.org")
    }
}

impl std::fmt::Display for PublicUrl {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0.origin().ascii_serialization())
    }
}

/// One address, or a range of them.
#[derive(Debug, Clone, PartialEq, SerializeDisplay, DeserializeFromStr)]
pub(crate) struct Network(pub(crate) IpNet);

impl std::str::FromStr for Network {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        let network = text.parse().or_else(|_| text.parse::<std::net::IpAddr>().map(IpNet::from));
        network.map(Self).map_err(|_| "expected an IP address, or a range such as 10.0.0.0/8")
    }
}

impl std::fmt::Display for Network {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}
