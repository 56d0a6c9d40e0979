//! The browsers that are logged in. They are kept in memory, so a restart logs everyone out.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::http::HeaderMap;
use axum::http::header::COOKIE;
use moltkeeper_actors::SyncMutex;

use super::outcome::ButtonOutcome;
use super::pressed::Press;
use crate::support::secret::{random, same};

const LIFETIME: Duration = Duration::from_secs(7 * 86_400);
const MAX_LOGINS: usize = 32;

/// One browser's login.
pub(in crate::interfaces::http) struct Login {
    /// The cookie's value. It is not the token, so it opens only the dashboard and can be revoked.
    id: String,
    /// The CSRF token that each form sent under this login has to carry.
    pub(super) csrf: String,
    since: Instant,
    pub(super) last_press: SyncMutex<Option<Press>>,
    /// It waits here for the page that the press leads to, which shows it once.
    pub(super) last_outcome: SyncMutex<Option<ButtonOutcome>>,
}

pub(in crate::interfaces::http) struct Logins {
    /// The cookie's name. It includes the port, because browsers share cookies between the ports of a host.
    cookie: String,
    open: SyncMutex<VecDeque<Arc<Login>>>,
}

impl Logins {
    pub(in crate::interfaces::http) fn new(port: u16) -> Self {
        Self { cookie: format!("moltkeeper_{port}"), open: SyncMutex::default() }
    }

    /// The login whose cookie is among `headers`.
    pub(in crate::interfaces::http) fn find(&self, headers: &HeaderMap, now: Instant) -> Option<Arc<Login>> {
        let cookies =
            headers.get_all(COOKIE).iter().flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
        let mut pairs = cookies.filter_map(|cookie| str::from_utf8(cookie).ok()?.trim().split_once('='));
        let (_, id) = pairs.find(|(name, _)| *name == self.cookie)?;
        let is_valid = |login: &Login| same(&login.id, id) && now.duration_since(login.since) < LIFETIME;
        self.open.lock().iter().find(|login| is_valid(login)).cloned()
    }

    /// Logs a browser in, and returns its `Set-Cookie` line.
    pub(super) fn begin(&self, secure: bool, now: Instant) -> io::Result<String> {
        let (id, csrf) = (hex::encode(random()?), hex::encode(random()?));
        let line = self.set_cookie(&id, LIFETIME) + if secure { "; Secure" } else { "" };
        let mut open = self.open.lock();
        let (last_press, last_outcome) = Default::default();
        open.push_front(Arc::new(Login { id, csrf, since: now, last_press, last_outcome }));
        open.truncate(MAX_LOGINS);
        Ok(line)
    }

    /// Revokes a login, and returns the `Set-Cookie` line that removes its cookie.
    pub(super) fn end(&self, login: &Arc<Login>) -> String {
        self.open.lock().retain(|other| !Arc::ptr_eq(other, login));
        self.set_cookie("", Duration::ZERO)
    }

    fn set_cookie(&self, value: &str, age: Duration) -> String {
        format!("{}={value}; Path=/; Max-Age={}; HttpOnly; SameSite=Strict", self.cookie, age.as_secs())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_ends_after_a_week_whatever_the_browser_keeps() {
        let (logins, now) = (Logins::new(1), Instant::now());
        let cookie = format!("other=é; {}", logins.begin(false, now).unwrap());
        let headers = HeaderMap::from_iter([(COOKIE, cookie.into_bytes().try_into().unwrap())]);
        assert!(logins.find(&headers, now + LIFETIME / 2).is_some());
        assert!(logins.find(&headers, now + LIFETIME).is_none());
    }
}
