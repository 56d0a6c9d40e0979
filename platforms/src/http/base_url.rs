//! A platform's address.

use std::fmt;
use std::str::FromStr;

use serde_with::{DeserializeFromStr, SerializeDisplay};
use url::{Host, Url};

use crate::Error;

/// An address that credentials may be sent to: HTTPS, or plain HTTP on loopback.
#[derive(Debug, Clone, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub struct BaseUrl(Url);

impl BaseUrl {
    /// Whether the address is this machine's own.
    pub(crate) fn is_loopback(&self) -> bool {
        match self.0.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        }
    }

    /// Its host, with the port if it names one.
    pub(crate) fn authority(&self) -> &str {
        self.0.authority()
    }

    /// The address with each element of `path` appended as one escaped segment.
    pub(crate) fn join(&self, path: &[&str]) -> Url {
        let mut url = self.0.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            // Replace an empty segment, `.` and `..`. The `url` crate would drop a segment of dots, and the
            // request would then reach another endpoint.
            let harmless =
                path.iter().map(|&segment| if matches!(segment, "" | "." | "..") { "-" } else { segment });
            segments.pop_if_empty().extend(harmless);
        }
        url
    }
}

impl FromStr for BaseUrl {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let base =
            Self(Url::parse(text.trim()).map_err(|error| Error::rejected(format!("not a URL ({error})")))?);
        let url = &base.0;
        let has_login = !url.username().is_empty() || url.password().is_some();
        if has_login || url.query().is_some() || url.fragment().is_some() {
            return Err(Error::rejected("a base URL takes no user, password, query or fragment"));
        }
        match url.scheme() {
            "https" => Ok(base),
            "http" if base.is_loopback() => Ok(base),
            _ => Err(Error::rejected("the address must use https; plain http is allowed only on loopback")),
        }
    }
}

impl fmt::Display for BaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.as_str().trim_end_matches('/'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_accepted_only_on_loopback() {
        for good in
            ["https://example.org/api", "http://127.0.0.1:9/api", "http://localhost", "http://[::1]:9"]
        {
            assert!(good.parse::<BaseUrl>().is_ok(), "{good}");
        }
        for bad in [
            "http://example.org",
            "http://127.0.0.1.example.org",
            "ftp://localhost",
            "https://a:b@example.org",
        ] {
            assert!(bad.parse::<BaseUrl>().is_err(), "{bad}");
        }
    }

    #[test]
    fn a_segment_stays_one_segment() {
        let base: BaseUrl = "https://example.org/api/".parse().unwrap();
        assert_eq!(
            base.join(&["agents", "../me?x#y", "follow"]).path(),
            "/api/agents/..%2Fme%3Fx%23y/follow"
        );
        assert_eq!(base.join(&["agents", "..", "follow"]).path(), "/api/agents/-/follow");
    }
}
