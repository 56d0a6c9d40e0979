//! Changing the words of a write that waits, and the operator's approval of one.

use std::time::Duration;

use moltkeeper_actors::delivery::{self, Checked, Decision};
use moltkeeper_actors::journal::{Entry, EntryId, HoldReason, Reached, Role};
use moltkeeper_actors::{Failure, FailureKind, PlatformHandle, Platforms, Result, Tx};
use moltkeeper_platforms::{Action, Time};

use super::drafts::Draft;
use super::previews::{self, Preview};
use super::{schedule, vetting};
use crate::app::WithApp;
use crate::checks::{answered, reach};
use crate::privacy::messages;

const LOOKUP_TIME: Duration = Duration::from_secs(8);

/// New words for an entry. What is left out stays as it is.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Wording {
    /// The body.
    pub(crate) text: Option<String>,
    /// The title.
    pub(crate) title: Option<String>,
}

/// Replaces an unsent entry's text, title or time, after the same checks as a new write. Also returns their warnings.
pub(super) async fn edit(
    platforms: &Platforms,
    id: EntryId,
    wording: Wording,
    at: Option<&str>,
) -> Result<(Entry, Vec<String>)> {
    let (entry, platform) = delivery::find(platforms, id).await?;
    let at = schedule::of_waiting_post(&platform, at).await?;
    let (checked, reached) = reworded(&platform, entry, wording).await?;
    let mut warnings = checked.warnings.clone();
    warnings.extend(at.and_then(|at| schedule::outside_hours(&platform, at)));
    Ok((delivery::edit(&platform, id, checked.scheduled(at), reached).await?, warnings))
}

/// The entry `id` as it would be published in new words, and the warnings about them. Changes nothing.
pub(super) async fn preview(
    platforms: &Platforms,
    id: EntryId,
    wording: Wording,
) -> Result<(Draft, Vec<String>)> {
    let (entry, platform) = delivery::find(platforms, id).await?;
    let (checked, _) = reworded(&platform, entry.clone(), wording).await?;
    let (entry, all) = (Entry { action: checked.action().clone(), ..entry }, platforms.clone());
    let preview = Preview::of(&platform, &entry.action).await;
    let draft = platforms.state().read(move |tx| Draft::with_preview(tx, &all, entry, preview)).await?;
    Ok((draft, checked.warnings))
}

/// Approves an entry, with any new `wording` and time. `again` approves a reply even though another client has
/// answered its item meanwhile. Also returns the warnings about the new words.
pub(super) async fn approve(
    platforms: &Platforms,
    decision: Decision,
    wording: Wording,
    at: Option<Time>,
    again: bool,
) -> Result<(Entry, Vec<String>)> {
    let (id, (_, platform)) = (decision.id, delivery::find(platforms, decision.id).await?);
    let read = platforms.state().read(move |tx| decision.entry(tx, "approved")).await?;
    let decision = Decision { id, shown: Some(read.fingerprint()) };
    platform.require_credentials()?;
    // Only a refusal by a rule of conduct stops the approval. Other failures are ignored, because the sender
    // repeats this check.
    if !again
        && read.stage.is_open()
        && let Err(refusal) = answered::check(&platform.within(LOOKUP_TIME), &read).await
        && refusal.kind == FailureKind::Conduct
    {
        let cause = format!("{}. Reject entry {id}, or approve it with `--again`", refusal.cause);
        return Err(Failure::new(refusal.kind, cause));
    }
    let edit = if wording == Wording::default() {
        check_strangers(&platform, &read).await?;
        None
    } else {
        Some(reworded(&platform, read, wording).await?.0)
    };
    let warnings = edit.iter().flat_map(|edit| edit.warnings.clone()).collect();
    Ok((delivery::approve(&platform, decision, edit, at, again, addressee).await?, warnings))
}

/// Refuses to approve an approach to people who never asked for it, if they have been blocked, asked us to stop or
/// put up a no-bots tag since it was held. Other failures are left to the sender, which repeats the check.
async fn check_strangers(platform: &PlatformHandle, entry: &Entry) -> Result<()> {
    if !entry.held_for.iter().any(|reason| matches!(reason, HoldReason::Stranger | HoldReason::Uninvited)) {
        return Ok(());
    }
    match delivery::rehearse(&platform.within(LOOKUP_TIME), entry).await {
        Err(Failure { kind: kind @ FailureKind::Conduct, cause, .. }) => {
            Err(Failure::new(kind, format!("entry {} was not approved: {cause}", entry.id)))
        }
        _ => Ok(()),
    }
}

/// Whom `entry` reaches, as far as the store can tell: the author of the item that it answers. People named
/// in its text are left out, because only the platform can say whom a name means.
fn addressee(tx: &Tx, entry: &Entry) -> Result<Reached> {
    let target = previews::stored(tx, entry.id)?
        .target
        .filter(|target| !target.ours && entry.action.kind().is_speech());
    let people = Vec::from_iter(target.map(|target| (target.author, Role::Addressee)));
    Ok(Reached { people, answers: entry.action.target().map(|item| item.id), ..Reached::default() })
}

/// The write of `entry` in new words, once they have passed the checks that need no store, and whom it
/// reaches if that was looked up.
async fn reworded(
    platform: &PlatformHandle,
    entry: Entry,
    Wording { text: new_text, title: new_title }: Wording,
) -> Result<(Checked, Option<Reached>)> {
    let body = new_text.or_else(|| entry.action.text_with_links()).unwrap_or_default();
    let action = match entry.action.clone() {
        Action::Post { title, channel, url, .. } => Action::post(body, new_title.or(title), channel, url),
        Action::Reply { to, .. } if new_title.is_none() => Action::reply(to, body),
        Action::Edit { target, .. } if new_title.is_none() => Action::edit(target, body),
        Action::Describe { .. } if new_title.is_none() => Action::describe(body),
        _ => {
            let cause = format!("entry {} has no such field to edit", entry.id);
            return Err(Failure::new(FailureKind::BadArgument, cause));
        }
    };
    let mut extras = entry.action.extras().clone();
    extras.breaks.clear();
    let typed = vetting::admit(platform, action.with_extras(extras))?;
    let mut checked = vetting::check(platform, &typed, entry.is_chain().then_some(true)).await?;
    // Check the new mentions and private words at once. If they were refused only at sending, the entry would
    // end unsent, and could not be corrected. Whom it reaches also decides whether it is held.
    let may_break_a_rule = !reach::mentioned_in(checked.action()).is_empty()
        || !platform.app().holds().is_empty()
        || platform.state().read(|tx| Ok(messages::any(tx, None))).await?;
    if may_break_a_rule {
        match delivery::rehearse(platform, &Entry { action: checked.action().clone(), ..entry }).await {
            Err(failure) if failure.kind != FailureKind::Conduct => {}
            rehearsed => {
                let (reached, warnings) = rehearsed?;
                checked.warnings.extend(warnings);
                return Ok((checked, Some(reached)));
            }
        }
    }
    Ok((checked, None))
}
