//! The reads that a write needs before it can go: what its client prepares, whom it reaches, and who may read it.

use moltkeeper_platforms::{Action, Audience, Name, Prepared, Remark};

use super::privacy;
use super::reach::{Reach, mentioned_in};
use crate::journal::Entry;
use crate::rules::chain;
use crate::rules::people::mentions;
use crate::{Failure, FailureKind, PlatformHandle, Result};

/// What was found out for an entry's next request.
#[derive(Clone)]
pub(super) struct Preparation {
    /// The entry's write, and how many of its parts were published.
    pub(super) subject: (Action, usize),
    pub(super) prepared: Prepared,
    pub(super) reach: Reach,
    /// What the agent should know about the people that it reaches.
    pub(super) warnings: Vec<String>,
}

impl Preparation {
    pub(super) fn is_for(&self, entry: &Entry) -> bool {
        self.subject.0 == entry.action && self.subject.1 == entry.parts.len()
    }

    pub(super) async fn of(platform: &PlatformHandle, entry: &Entry) -> Result<Self> {
        let action = &entry.action;
        // Again, for entries that were imported or that waited while a credential was added.
        platform.vault().check_outbound(&action.fields())?;
        if action.kind().has_words() {
            platform.account().await?;
            platform
                .current_spec()
                .await?
                .check_offered(action)
                .map_err(|error| Failure::of(platform.id(), &error))?;
        }
        if entry.parts.is_empty() {
            privacy::check_names(platform, action).await?;
        }
        let write = entry.next_write();
        let quoted = privacy::author_of_quote(platform, &write).await?;
        let mut prepared = by_client(platform, &write).await?;
        let reach = match entry.parts.is_empty() {
            true => reach_and_audience(platform, action, quoted, &mut prepared).await,
            false => {
                prepared.audience = entry.audience;
                Ok(Reach::default())
            }
        };
        let reach = reach.map_err(|failure| platform.pause_if_key_refused(action.kind(), failure))?;
        prepared.people = Default::default();
        Ok(Self { subject: (action.clone(), entry.parts.len()), prepared, reach, warnings: Vec::new() })
    }
}

async fn by_client(platform: &PlatformHandle, write: &Action) -> Result<Prepared> {
    let prepared = platform.read(|client, call| async move {
        client.vet(write, call.account())?;
        client.prepare(&call, write).await
    });
    prepared.await
}

/// Whom the whole of `action` reaches, `quoted` being the author of what it quotes. Sets the audience in `prepared`.
async fn reach_and_audience(
    platform: &PlatformHandle,
    action: &Action,
    quoted: Option<Name>,
    prepared: &mut Prepared,
) -> Result<Reach> {
    if prepared.uninvited && platform.policy().conduct.only_when_invited {
        let who = prepared.addressee.as_ref().map_or("its author".into(), ToString::to_string);
        let cause = format!(
            "that post does not mention or answer you, and {who} does not follow you; on {} a bot waits to be addressed",
            platform.id()
        );
        return Err(Failure::new(FailureKind::Conduct, cause));
    }
    let mut named_late = None;
    if let Some(mentioned) = &mut prepared.people.mentioned {
        let in_first_part = mentioned.len();
        for part in chain::parts(action).iter().skip(1).filter(|part| !mentioned_in(part).is_empty()) {
            mentioned.extend(by_client(platform, part).await?.people.mentioned.unwrap_or_default());
        }
        let (first, later) = mentioned.split_at(in_first_part);
        let is_new = |name: &&Name| !first.iter().any(|known| known.name.same_as(name));
        named_late = later.iter().map(|person| &person.name).find(is_new).cloned();
    }
    let mut reach = Reach::find(platform, action, prepared, quoted).await?;
    let original = match (action, prepared.people.target.take()) {
        (Action::Reply { to, .. }, None) => privacy::original(platform, to, false).await?,
        (Action::Edit { target, .. }, None) => privacy::original(platform, target, true).await?,
        (Action::Reply { .. } | Action::Edit { .. }, seen) => seen,
        _ => None,
    };
    if action.text().is_some() {
        privacy::check(platform, action, original.as_ref(), &reach, prepared).await?;
    }
    if let Some(name) = named_late.filter(|_| prepared.audience == Audience::Direct) {
        let cause = format!(
            "{name} is named only in a later part of this direct thread, and could not read its start. \
             Nothing was sent; put each @name first"
        );
        return Err(Failure::new(FailureKind::Conduct, cause));
    }
    if let (Action::Edit { .. }, Some(original)) = (action, &original) {
        check_is_ours(platform, original).await?;
        let named = mentions(original.text.raw());
        let was_named = |name: &Name| named.iter().any(|old| !old.doubtful && old.name.same_as(name));
        let before = reach.people.extract_if(.., |person| was_named(&person.name));
        reach.named_before = before.map(|person| person.name).collect();
    }
    Ok(reach)
}

/// Some sites let a moderator edit what others wrote.
async fn check_is_ours(platform: &PlatformHandle, item: &Remark) -> Result<()> {
    let account = platform.known_account().await?;
    if account.name.is_none() || item.author.is_unknown() || account.is(&item.author) {
        return Ok(());
    }
    let cause = format!("that item is by {}, and only your own can be edited. Nothing was sent", item.author);
    Err(Failure::new(FailureKind::Conduct, cause))
}
