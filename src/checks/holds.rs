//! Which of the kinds in `approval.hold` a write belongs to.

use moltkeeper_actors::journal::{self, Entry, HoldReason, Reached};
use moltkeeper_actors::{PlatformHandle, Result, Tx};
use moltkeeper_platforms::{Action, ActionKind, Shape};

use super::message::links;
use crate::app::WithApp;

/// Why `entry` needs approval under the operator's holds.
pub(super) fn reasons(
    tx: &Tx,
    platform: &PlatformHandle,
    entry: &Entry,
    reached: &Reached,
) -> Result<Vec<HoldReason>> {
    let held = platform.app().holds();
    if held.is_empty() {
        return Ok(Vec::new());
    }
    let (mut kinds, mut further) = (kinds_of(tx, platform, &entry.action, reached)?, None);
    // An edit is also judged as the item that it would leave standing. Otherwise anything could be put in the place
    // of a harmless post.
    if let Action::Edit { target, text, links, .. } = &entry.action {
        match journal::maker_of(tx, platform.id(), &target.id)? {
            Some(Entry { action, reached, approved_at, .. }) => {
                let edited = action.with_body(text.clone(), links.clone());
                kinds.extend(kinds_of(tx, platform, &edited, &reached.unwrap_or_default())?);
                further = approved_at.map(|_| HoldReason::Edited);
            }
            None => further = Some(HoldReason::UnknownOriginal),
        }
    }
    Ok(held.iter().copied().filter(|kind| kinds.contains(kind)).chain(further).collect())
}

fn kinds_of(
    tx: &Tx,
    platform: &PlatformHandle,
    action: &Action,
    reached: &Reached,
) -> Result<Vec<HoldReason>> {
    let is_post = match action {
        // A repost puts words before the same readers as a post does.
        Action::Post { .. } | Action::Repost { undo: false, .. } => true,
        // Outside a forum, a reply to ourselves answers nobody and reaches the same readers as a post.
        Action::Reply { to, .. } if platform.spec().shape != Shape::Forum => {
            journal::is_ours(tx, platform.id(), &to.id)?
        }
        _ => false,
    };
    let fields = action.fields();
    let has_link = fields.iter().any(|(field, text)| match *field {
        "url" | "link" => true,
        "id" | "name" | "channel" | "language" => false,
        _ => links::any_in(text),
    });
    let has_image = !action.extras().images.is_empty() || action.text().is_some_and(links::embeds_an_image);
    let kinds = [
        (HoldReason::Post, is_post),
        (HoldReason::Link, has_link),
        (HoldReason::Image, has_image),
        // A like says nothing that the operator could judge.
        (HoldReason::Stranger, reached.has_stranger && action.kind() != ActionKind::Vote),
        (HoldReason::Uninvited, reached.is_uninvited),
    ];
    Ok(kinds.into_iter().filter(|(_, applies)| *applies).map(|(kind, _)| kind).collect())
}
