//! The checks before a write is sent that need the platform: whom it reaches, and who may read it.

use moltkeeper_actors::journal::Entry;
use moltkeeper_actors::{Failure, PlatformHandle, Preparation, Result, chain};
use moltkeeper_platforms::{Action, Audience, Name, Prepared, Remark};

use super::reach::{Reach, mentioned_in};
use super::{answered, audience, conduct, target};
use crate::app::WithApp;
use crate::people::detect::mentions;
use crate::shown;

/// Refuses the next request of `entry` if it would be a second answer, or reach or show something to someone
/// whom it should not.
pub(super) async fn check(
    platform: &PlatformHandle,
    entry: &Entry,
    preparation: &mut Preparation,
) -> Result<()> {
    if entry.has_waited(platform.now()) && !preparation.is_rehearsal {
        answered::check(platform, entry).await?;
    }
    let (action, is_first_part) = (&entry.action, entry.parts.is_empty());
    if is_first_part {
        audience::check_names(platform, action).await?;
    }
    let quoted = audience::author_of_quote(platform, &entry.next_write()).await?;
    // A chain is checked and counted as a whole, before its first part.
    if is_first_part {
        let reach =
            reach_and_audience(platform, action, quoted, preparation.by_client(platform, entry).await?).await;
        let reach = reach.map_err(|failure| platform.pause_if_key_refused(action.kind(), failure))?;
        conduct::require(platform, entry, reach, preparation);
    }
    Ok(())
}

/// Finds everyone whom any part of `action` would reach, and sets its audience in `prepared`. `quoted` is the
/// author of the item that it quotes.
async fn reach_and_audience(
    platform: &PlatformHandle,
    action: &Action,
    quoted: Option<Name>,
    prepared: &mut Prepared,
) -> Result<Reach> {
    if prepared.uninvited && platform.app().refuses_uninvited() {
        let who = prepared.addressee.as_ref().map_or("its author".into(), ToString::to_string);
        let cause = format!(
            "that post does not mention or answer you, and {who} does not follow you; on {} a bot waits to be addressed",
            platform.id()
        );
        return Err(Failure::conduct(cause));
    }
    let mut named_late = None;
    if let Some(mentioned) = &mut prepared.people.mentioned {
        let in_first_part = mentioned.len();
        for part in chain::parts(action).iter().skip(1).filter(|part| !mentioned_in(part).is_empty()) {
            mentioned.extend(platform.prepare(part).await?.people.mentioned.unwrap_or_default());
        }
        let (first, later) = mentioned.split_at(in_first_part);
        let is_new = |name: &&Name| !first.iter().any(|known| known.name.same_as(name));
        named_late = later.iter().map(|person| &person.name).find(is_new).cloned();
    }
    let mut reach = Reach::find(platform, action, prepared, quoted).await?;
    if let (Action::Reply { .. }, Some(target)) = (action, &prepared.people.target)
        && !prepared.people.target_is_withheld
    {
        shown::recent(platform).note_answered(target.clone());
    }
    let original = match (action, prepared.people.target.take()) {
        (Action::Reply { to, .. } | Action::Repost { target: to, undo: false, .. }, None) => {
            target::with_audience(platform, to, false).await?
        }
        (Action::Edit { target: edited, .. }, None) => target::with_audience(platform, edited, true).await?,
        (Action::Reply { .. } | Action::Edit { .. } | Action::Repost { undo: false, .. }, seen) => seen,
        _ => None,
    };
    if let Action::Repost { .. } = action {
        audience::check_repost(original.as_ref())?;
    }
    if action.text().is_some() {
        audience::check(platform, action, original.as_ref(), &reach, prepared).await?;
    }
    reach.is_uninvited = prepared.uninvited;
    if let Some(name) = named_late.filter(|_| prepared.audience == Audience::Direct) {
        let cause = format!(
            "{name} is named only in a later part of this direct thread, and could not read its start. \
             Nothing was sent; put each @name first"
        );
        return Err(Failure::conduct(cause));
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

/// Refuses to edit someone else's item. We cannot leave that to the platform, since some let a moderator do
/// it.
async fn check_is_ours(platform: &PlatformHandle, item: &Remark) -> Result<()> {
    let account = platform.known_account().await?;
    if account.name.is_none() || item.author.is_unknown() || account.is(&item.author) {
        return Ok(());
    }
    let cause = format!("that item is by {}, and only your own can be edited. Nothing was sent", item.author);
    Err(Failure::conduct(cause))
}
