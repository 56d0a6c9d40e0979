//! Working out whom the agent means by an `@name` without a host. The server would take it for the local
//! account of that name, whereas the agent means the person in the conversation, who may be on another
//! server.

use super::wire::Status;
use super::{Mastodon, text};
use crate::{Call, Error, ItemId, Name, Result};

impl Mastodon {
    /// `typed`, with a host added to each bare name of someone who is in the conversation at `status`.
    pub(super) async fn with_hosts(
        &self,
        call: &Call,
        typed: &str,
        status: &Status,
        me: &ItemId,
    ) -> Result<String> {
        let mut bare = text::mentions(typed);
        bare.retain(|name| !text::has_host(name));
        if bare.is_empty() {
            return Ok(typed.to_owned());
        }
        let groups = self.people_by_nearness(call, status, me).await?;
        let mut meant = Vec::new();
        for name in &bare {
            meant.extend(namesake(name, &groups)?);
        }
        Ok(text::with_hosts(typed, meant))
    }

    /// The people in the conversation at `status`, in three groups, nearest first: the author whom we are
    /// answering, the people whom that author mentions, and the people whom we have mentioned since. Our own
    /// statuses are skipped to find that author, so that a name means the same person in every part of a
    /// chain of our replies.
    async fn people_by_nearness(&self, call: &Call, status: &Status, me: &ItemId) -> Result<[Vec<Name>; 3]> {
        let above = match status.account.id == *me && status.in_reply_to_id.is_some() {
            true => self.context(call, &status.id.0).await?.ancestors.items,
            false => Vec::new(),
        };
        let mut named_by_us = Vec::new();
        for status in std::iter::once(status).chain(above.iter().rev()) {
            if status.account.id != *me {
                return Ok([vec![self.name(&status.account.acct)], self.mentioned_in(status), named_by_us]);
            }
            named_by_us.extend(self.mentioned_in(status));
        }
        Ok([Vec::new(), Vec::new(), named_by_us])
    }
}

/// The person whose username is `bare`, from the first of `groups` that has one. Fails if the name could
/// mean two people in that group.
fn namesake<'a>(bare: &Name, groups: &'a [Vec<Name>]) -> Result<Option<&'a Name>> {
    for group in groups {
        let namesakes = Vec::from_iter(group.iter().filter(|name| text::username(name) == bare.key()));
        // Prefer a local account: results show it without a host, so the bare name is exactly its name.
        let local = namesakes.iter().find(|name| !text::has_host(name));
        let Some(first) = local.or(namesakes.first()) else { continue };
        return match namesakes.iter().find(|other| local.is_none() && !other.same_as(first)) {
            Some(other) => {
                let cause = format!("@{bare} could mean {first} or {other}; write the name with its host");
                Err(Error::rejected(cause))
            }
            None => Ok(Some(*first)),
        };
    }
    Ok(None)
}
