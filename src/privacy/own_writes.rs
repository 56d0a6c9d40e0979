//! Guards the words of our own private messages.

use moltkeeper_actors::journal::{Entry, Stage};
use moltkeeper_actors::{Result, Tx};
use moltkeeper_platforms::{Action, Audience, Untrusted};

use super::messages::PrivateText;

/// Guards the words of `entry`, if it is private and has or may have reached its readers.
pub(super) fn guard_own(tx: &mut Tx, entry: &Entry) -> Result<()> {
    let is_out = matches!(entry.stage, Stage::Published { .. } | Stage::Unknown { .. } | Stage::Unsettled);
    let Some(text) = entry.action.text().filter(|_| entry.audience.is_private()) else { return Ok(()) };
    if !is_out && entry.parts.is_empty() {
        return Ok(());
    }
    let item = match &entry.action {
        Action::Edit { target, .. } => Some(target),
        _ => entry.parts.first().or(entry.locator.as_ref()),
    };
    let id = item.map(|item| item.id.clone()).or_else(|| format!("outbox-{}", entry.id).parse().ok());
    let Some(id) = id else { return Ok(()) };
    let (extras, prepared) = (entry.action.extras(), entry.prepared.clone().unwrap_or_default());
    let captions = extras.content_warning.iter().chain(extras.images.iter().map(|image| &image.alt));
    let own = PrivateText {
        id,
        readers: prepared.readers,
        group: prepared.group,
        for_our_followers: entry.audience == Audience::Followers,
        body: entry.action.title().into_iter().chain([text]).map(Untrusted::new).collect(),
        captions: captions.map(Untrusted::new).collect(),
    };
    own.store(tx, &entry.platform)
}
