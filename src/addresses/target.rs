//! A URL that we may be asked to call.

use std::net::IpAddr;

use moltkeeper_actors::{Failure, Result};
use serde::{Deserialize, Serialize};
use url::{Host, Url};

const MAX_URL_BYTES: usize = 2_000;

/// An http or https URL without a user or password. Where it leads is checked when it is used.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Target(Url);

impl Target {
    /// Parses `text`, the value of the argument or field `name`. An error names the field but never quotes
    /// `text`.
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

    /// The address that the page here means by `reference`, which may be relative.
    pub(crate) fn join(&self, reference: &str) -> Option<Self> {
        Self::parse("url", self.0.join(reference).ok()?.as_str()).ok()
    }

    pub(crate) fn url(&self) -> &Url {
        &self.0
    }

    /// The host, if it is written as an IP address. Such a host never reaches the resolver, so it needs its
    /// own check.
    pub(crate) fn literal_address(&self) -> Option<IpAddr> {
        match self.0.host()? {
            Host::Ipv4(address) => Some(address.into()),
            Host::Ipv6(address) => Some(address.into()),
            Host::Domain(_) => None,
        }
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
}
