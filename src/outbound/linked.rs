//! Fetches the page that a post links to, and the files that the page names, as the post leaves.
//!
//! The link has been checked and approved as part of the post, so the mode has no further say. Links often
//! redirect, so a few redirects are followed, and the guard checks each address in turn.

use moltkeeper_actors::{Failure, PlatformHandle, Result};
use moltkeeper_platforms::{Download, Http, Method};

use super::Target;
use crate::app::WithApp;

const MAX_REDIRECTS: usize = 4;

/// The cause is worded to follow "because", and never quotes the other server.
fn failed(cause: impl Into<String>) -> Failure {
    Failure::not_found(cause)
}

/// The requests for one link, which all end by the deadline of `platform`.
pub(crate) struct Visit<'a> {
    platform: &'a PlatformHandle,
    /// Whether the link is to a host that the operator has allowed. Only then may it lead to such a host, or
    /// any public page could have a picture from the operator's network published.
    may_use_exceptions: bool,
}

impl<'a> Visit<'a> {
    pub(crate) fn to(platform: &'a PlatformHandle, link: &Target) -> Self {
        Self { platform, may_use_exceptions: platform.app().guard.allows(link) }
    }

    /// The first `max_bytes` of the file at `target`, and the address at which it was found.
    pub(crate) async fn get(
        &self,
        target: Target,
        accept: &str,
        max_bytes: usize,
    ) -> Result<(Target, Download)> {
        let fetched = tokio::time::timeout(self.platform.time_left(), self.follow(target, accept, max_bytes));
        fetched.await.unwrap_or_else(|_| Err(failed("its page took too long")))
    }

    async fn follow(&self, mut target: Target, accept: &str, max_bytes: usize) -> Result<(Target, Download)> {
        for _ in 0..=MAX_REDIRECTS {
            let request = self.admit(&target).await?.request(Method::GET, target.url().clone());
            let answer = request.header("accept", accept).download(max_bytes).await;
            let answer = answer.map_err(|_| failed("its page could not be reached"))?;
            target = match (&answer.moved_to, answer.status) {
                (Some(next), _) => {
                    target.join(next).ok_or_else(|| failed("it redirects to no web address"))?
                }
                (None, 200) => return Ok((target, answer)),
                (None, status) => return Err(failed(format!("its page answered HTTP {status}"))),
            };
        }
        Err(failed("it redirects too often"))
    }

    async fn admit(&self, target: &Target) -> Result<&Http> {
        let (guard, in_sandbox) = (&self.platform.app().guard, self.platform.app().settings.sandbox);
        let admitted = match self.may_use_exceptions && guard.allows(target) {
            true => guard.admit(target).await,
            // A post in the sandbox goes nowhere, so trying one out contacts no site either.
            false if in_sandbox => return Err(failed("the sandbox fetches no outside page")),
            false => guard.admit_if_public(target).await,
        };
        let http = admitted.map_err(|_| failed("it leads to an address that is not public"))?;
        match self.platform.pause().await? {
            Some(_) => Err(failed("writing was paused")),
            None => Ok(http),
        }
    }
}
