//! Faults that a test switches on, and the requests that they catch.

use std::time::Duration;

use crate::http::Request;
use crate::{Error, Sandbox, Service};

/// What happens to a request instead of its ordinary handling.
///
/// Four faults are about writes: [`ReplyLost`](Self::ReplyLost), [`StoredThen504`](Self::StoredThen504),
/// [`WriteDropped`](Self::WriteDropped) and [`StoredLate`](Self::StoredLate). They never catch a `GET`, and
/// without a [`When::path`] they catch only the requests that [`When::writes`] describes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// 503.
    Outage,
    /// No answer until the client gives up, or [`Sandbox::heal`] drops the connection.
    Hang,
    /// 200 with an HTML page that is not the API.
    ParkedPage,
    /// 403 with a CDN's HTML page.
    CdnForbidden,
    /// The service's own answer to a wrong key. Anonymous requests pass.
    KeyRejected,
    /// The service's own 429, which names this wait. Like the real Chatr, the sandbox's Chatr names no wait.
    RateLimited(Duration),
    /// 307 to this URL.
    Redirect(String),
    /// This status and body, served as JSON.
    Canned {
        /// The HTTP status.
        status: u16,
        /// The body, byte for byte.
        body: String,
    },
    /// The write is stored, and the connection dropped without a reply.
    ReplyLost,
    /// The write is stored, and answered with 504.
    StoredThen504,
    /// The write is not stored, and the connection dropped.
    WriteDropped,
    /// The write hangs, and is stored by [`Sandbox::release_late_writes`].
    StoredLate,
}

/// Which requests a [`Fault`] catches.
#[derive(Clone, Debug, Default)]
pub struct When {
    remaining: Option<u32>,
    spared: u32,
    writes_only: bool,
    path: Option<String>,
}

impl When {
    /// Every matching request, until [`Sandbox::heal`].
    pub fn always() -> Self {
        Self::default()
    }

    /// The next `count` matching requests.
    pub fn next(count: u32) -> Self {
        Self { remaining: Some(count), ..Self::default() }
    }

    /// Only requests that publish, delete, vote, follow or edit. Logins, heartbeats, challenge
    /// answers, uploads and marking notifications as read are not writes.
    pub fn writes(self) -> Self {
        Self { writes_only: true, ..self }
    }

    /// Lets the first `count` matching requests through.
    pub fn after(self, count: u32) -> Self {
        Self { spared: count, ..self }
    }

    /// Only requests whose path and query contain `part`.
    pub fn path(self, part: impl Into<String>) -> Self {
        Self { path: Some(part.into()), ..self }
    }
}

/// One service's faults. The earliest that matches a request wins.
#[derive(Default)]
pub(crate) struct Faults(Vec<(Fault, When)>);

impl Faults {
    pub(crate) fn take(&mut self, request: &Request) -> Option<Fault> {
        self.0.retain(|(_, when)| when.remaining != Some(0));
        let (fault, when) = self.0.iter_mut().find(|(fault, when)| catches(fault, when, request))?;
        if when.spared > 0 {
            when.spared -= 1;
            return None;
        }
        when.remaining = when.remaining.map(|count| count - 1);
        Some(fault.clone())
    }
}

fn catches(fault: &Fault, when: &When, request: &Request) -> bool {
    let applies = match fault {
        Fault::ReplyLost | Fault::StoredThen504 | Fault::WriteDropped | Fault::StoredLate => {
            request.is_write() || (when.path.is_some() && !request.is_get())
        }
        Fault::KeyRejected => request.key.is_some() || request.path().ends_with("createSession"),
        _ => true,
    };
    let on_path = when.path.as_ref().is_none_or(|part| request.target().contains(part));
    applies && on_path && (!when.writes_only || request.is_write())
}

/// Faults.
impl Sandbox {
    /// Adds a fault to a service. If several match a request, the earliest wins.
    pub fn inject(&self, service: Service, fault: Fault, when: When) {
        self.state().traffic(service).faults.0.push((fault, when));
    }

    /// Closes a service's listeners and connections until [`Sandbox::heal`].
    pub fn refuse_connections(&self, service: Service) -> Result<(), Error> {
        self.listeners(service).try_for_each(|listener| listener.close()).map_err(Error::Listen)
    }

    /// Removes a service's faults, drops its hanging requests and reopens it on the same ports.
    /// Late writes still wait for [`Sandbox::release_late_writes`].
    pub fn heal(&self, service: Service) -> Result<(), Error> {
        {
            let mut state = self.state();
            let traffic = state.traffic(service);
            traffic.faults.0.clear();
            std::mem::take(&mut traffic.healed).cancel();
        }
        self.listeners(service).try_for_each(|listener| listener.open()).map_err(Error::Listen)
    }

    /// Handles the writes held by [`Fault::StoredLate`] and returns how many there were. A client
    /// that is still waiting gets its reply.
    pub fn release_late_writes(&self) -> usize {
        let mut state = self.state();
        let late = std::mem::take(&mut state.late_writes);
        let count = late.len();
        for (request, client) in late {
            // The client has usually timed out by now, which is the point of the fault.
            let _ = client.send(state.handle(&request));
        }
        count
    }
}
