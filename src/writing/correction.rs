//! How the agent can correct an item on a platform that has no edits.
//!
//! A deletion cannot be undone, so it is advised only after the new text has passed every check that it would then
//! meet. In every other case the advice is a reply.

use moltkeeper_actors::journal::{self, Entry, HoldReason};
use moltkeeper_actors::{Failure, PlatformHandle, Result, delivery};
use moltkeeper_platforms::{Action, Locator, Ref};

use super::{submit, takedown, vetting};
use crate::render::View;
use crate::render::words::listed;

pub(super) enum Advice {
    /// Delete it, and make this write.
    Replace(Box<Action>),
    /// The new text would be refused in its place.
    Keep(Failure),
    /// Reply with what has changed, for this reason.
    Reply(&'static str),
}

impl Advice {
    /// The advice for an agent that wants `item` to read `text`.
    pub(super) async fn on(platform: &PlatformHandle, item: &Locator, text: String) -> Result<Self> {
        let id = item.id.clone();
        let why = match platform.read_store(move |tx, on| journal::maker_of(tx, on, &id)).await? {
            _ if platform.spec().punishes_repeats => {
                "Do not delete it, as posting it anew can get you suspended"
            }
            _ if !takedown::can_delete(platform, item).await => "It cannot be deleted either",
            None => "There is no recent record that you wrote it",
            Some(original) if original.is_chain() => "Deleting it would leave a gap in its thread",
            Some(original) => match try_replacement(platform, item, original, text).await {
                Err(refusal) => return Ok(Self::Keep(refusal)),
                // In approve mode the deletion waits too, so the operator decides on both.
                Ok((write, held_for)) if held_for.is_empty() || held_for.contains(&HoldReason::Mode) => {
                    return Ok(Self::Replace(Box::new(write)));
                }
                // The deletion would go at once, and the operator could then reject the new text.
                Ok(_) => "Do not delete it, as the operator may reject the new text",
            },
        };
        Ok(Self::Reply(why))
    }

    pub(super) fn text(&self, platform: &PlatformHandle, view: &View) -> String {
        match self {
            Self::Replace(write) => {
                let how = match write.target() {
                    Some(to) => format!("reply to {} with", view.name(&Ref::new(platform.id(), &to))),
                    None => "post".into(),
                };
                let extras = write.extras();
                let given = [
                    ("images", !extras.images.is_empty()),
                    ("quote", extras.quote.is_some()),
                    ("language", extras.language.is_some()),
                    ("content_warning", extras.content_warning.is_some()),
                    ("audience", extras.audience.is_some()),
                ];
                let same =
                    listed(given.iter().filter(|(_, is_given)| *is_given).map(|(name, _)| name.to_string()));
                let again = if same.is_empty() { same } else { format!(" Pass the same {same} again.") };
                format!(
                    "To correct it, engage_delete it and {how} this text, which passes every check.{again} Its likes and replies are lost"
                )
            }
            Self::Keep(refusal) => {
                format!("Do not delete it, as this text could not take its place: {}", refusal.cause)
            }
            Self::Reply(why) => format!("{why}. Reply to it with only what has changed"),
        }
    }
}

/// The write of `original` with `text`, if that would be accepted once `item` was deleted, and why it
/// would be held.
async fn try_replacement(
    platform: &PlatformHandle,
    item: &Locator,
    original: Entry,
    text: String,
) -> Result<(Action, Vec<HoldReason>)> {
    let typed = vetting::admit(platform, original.action.with_body(text, Vec::new()))?;
    let checked = vetting::check(platform, &typed, None).await?;
    let further = submit::further_reply(platform, &typed, original.again).await?;
    Ok((typed, delivery::try_replacement(platform, checked, item.clone(), further).await?))
}
