//! Changing the words of a write that waits, and the operator's approval of one. Both cover all the copies in an
//! announcement, or none of them.

use std::time::Duration;

use moltkeeper_actors::delivery::{self, Approval, Checked, Decision, Edit};
use moltkeeper_actors::journal::{self, Entry, EntryId, HoldReason, Reached, Role};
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
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Wording {
    /// The body.
    pub(crate) text: Option<String>,
    /// The title.
    pub(crate) title: Option<String>,
}

impl Wording {
    /// What it changes in `entry`, which is one of `all` the copies. A title is for those that have one.
    fn for_copy(&self, entry: &Entry, all: &[Entry]) -> Self {
        let is_for_others =
            entry.action.title().is_none() && all.iter().any(|copy| copy.action.title().is_some());
        Self { text: self.text.clone(), title: self.title.clone().filter(|_| !is_for_others) }
    }

    /// Without a text that the entry `id` has already, and without a title that one of `all` its copies has. The
    /// dashboard's form sends every field back, which must not count as an edit.
    fn changes_only(self, id: EntryId, all: &[Entry]) -> Self {
        let old_text =
            all.iter().find(|entry| entry.id == id).and_then(|entry| entry.action.text_with_links());
        let is_new_title =
            |title: &String| all.iter().all(|entry| Some(title.trim()) != entry.action.title());
        let text = self.text.filter(|text| Some(text.trim()) != old_text.as_deref());
        Self { text, title: self.title.filter(is_new_title) }
    }
}

/// Replaces the text, title or time of unsent `entries`, after the same checks as a new write. Also returns their
/// warnings.
pub(super) async fn edit(
    platforms: &Platforms,
    entries: Vec<Entry>,
    wording: Wording,
    at: Option<&str>,
) -> Result<(Vec<Entry>, Vec<String>)> {
    let Some(first) = entries.first() else { return Ok(Default::default()) };
    let at = schedule::of_waiting_post(&platforms.get(first.platform.as_str())?, at).await?;
    let (mut edits, mut warnings) = (Vec::new(), Vec::new());
    for entry in &entries {
        let platform = platforms.get(entry.platform.as_str())?;
        let wording = wording.for_copy(entry, &entries);
        if wording == Wording::default() && at.is_none() {
            continue;
        }
        let (checked, reached) = reworded(&platform, entry.clone(), wording).await?;
        warnings.extend(checked.warnings.clone());
        warnings.extend(at.and_then(|at| schedule::outside_hours(&platform, at)));
        edits.push(Edit { id: entry.id, platform, write: checked.scheduled(at), reached });
    }
    warnings.dedup();
    Ok((delivery::edit(platforms, edits).await?, warnings))
}

/// The entry `id` and its copies as they would be published in new words, each with the warnings about them.
/// The new words are not stored.
pub(super) async fn preview(
    platforms: &Platforms,
    id: EntryId,
    wording: Wording,
) -> Result<Vec<(Draft, Vec<String>)>> {
    // As every look at the outbox does, first end the entries that have expired, so that none is shown as waiting.
    delivery::waiting(platforms.state()).await?;
    let entries = platforms.state().read(move |tx| journal::with_waiting_copies(tx, id)).await?;
    let (wording, mut drafts) = (wording.changes_only(id, &entries), Vec::new());
    for entry in &entries {
        let (platform, all) = (platforms.get(entry.platform.as_str())?, platforms.clone());
        let (checked, _) = reworded(&platform, entry.clone(), wording.for_copy(entry, &entries)).await?;
        let entry = Entry { action: checked.action().clone(), ..entry.clone() };
        let preview = Preview::of(&platform, &entry.action).await;
        let draft = platforms.state().read(move |tx| Draft::with_preview(tx, &all, entry, preview)).await?;
        drafts.push((draft, checked.warnings));
    }
    Ok(drafts)
}

/// Approves `entries`, which a decision on the entry `id` covers, unless they have changed since they were read.
/// They get any new `wording` and time. `again` approves a reply even though another client has answered its item
/// meanwhile. Returns each with the warnings about its new words.
pub(super) async fn approve(
    platforms: &Platforms,
    (id, entries): (EntryId, &[Entry]),
    wording: Wording,
    at: Option<Time>,
    again: bool,
) -> Result<Vec<(Entry, Vec<String>)>> {
    let decision = Decision { id, shown: Some(delivery::fingerprint_of(entries)) };
    let (wording, mut approvals, mut warnings) = (wording.changes_only(id, entries), Vec::new(), Vec::new());
    for entry in entries {
        let platform = platforms.get(entry.platform.as_str())?;
        let edit = check_approval(&platform, entry, wording.for_copy(entry, entries), again).await?;
        warnings.push(edit.iter().flat_map(|edit| edit.warnings.clone()).collect());
        approvals.push(Approval { id: entry.id, platform, edit });
    }
    let approved = delivery::approve(platforms.state(), decision, approvals, at, again, addressee).await?;
    Ok(approved.into_iter().zip(warnings).collect())
}

/// Fails if `entry` cannot be approved. Otherwise returns its write in any new `wording`.
async fn check_approval(
    platform: &PlatformHandle,
    entry: &Entry,
    wording: Wording,
    again: bool,
) -> Result<Option<Checked>> {
    platform.require_credentials()?;
    // Only a refusal by a rule of conduct stops the approval. Other failures are ignored, because the sender
    // repeats this check.
    if !again
        && entry.stage.is_open()
        && let Err(refusal) = answered::check(&platform.within(LOOKUP_TIME), entry).await
        && refusal.kind == FailureKind::Conduct
    {
        let cause = format!("{}. Reject entry {}, or approve it with `--again`", refusal.cause, entry.id);
        return Err(Failure::new(refusal.kind, cause));
    }
    if wording == Wording::default() {
        return check_strangers(platform, entry).await.map(|()| None);
    }
    Ok(Some(reworded(platform, entry.clone(), wording).await?.0))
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
    let target = previews::stored(tx, entry.id)?.target;
    let target = target.filter(|target| !target.ours && entry.action.kind().is_speech());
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
        _ => return Err(Failure::bad_input(format!("entry {} has no such field to edit", entry.id))),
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
