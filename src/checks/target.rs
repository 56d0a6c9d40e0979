//! Finding the item that a write answers, votes on or deletes.

use moltkeeper_actors::journal::{self, Entry};
use moltkeeper_actors::{PlatformHandle, Result, Tx};
use moltkeeper_platforms::{
    Action, Audience, Item, Locator, Name, PlatformId, Remark, Shape, Untrusted, warning_for_reply,
};
use serde::{Deserialize, Serialize};

use super::reach::{fetch_remark, place_of_comment};
use crate::inbox::items;
use crate::memory::our_texts;
use crate::reads::fetch;
use crate::shown;

/// The item that a write answers, votes on or deletes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Target {
    /// Who wrote it.
    pub(crate) author: Name,
    /// Whether that is us.
    pub(crate) ours: bool,
    /// Its title.
    pub(crate) title: Option<Untrusted>,
    /// Its words.
    pub(crate) text: Untrusted,
    /// Who can read it.
    #[serde(default)]
    pub(crate) audience: Audience,
    /// The content warning that it stands behind.
    #[serde(default)]
    pub(crate) content_warning: Option<Untrusted>,
}

impl Target {
    /// The content warning that a reply to it, or an edit of it, gets unless it has its own.
    pub(crate) fn inherited_warning(&self) -> Option<&str> {
        let warning = self.content_warning.as_ref()?.raw();
        Some(if self.ours { warning } else { warning_for_reply(warning) })
    }
}
/// The item that `action` is aimed at. The platform is asked only if we do not have its words.
pub(crate) async fn find(platform: &PlatformHandle, action: &Action) -> Result<Option<Target>> {
    let Some(mut locator) = action.target() else { return Ok(None) };
    let (account, on, item) = (platform.known_account().await?, platform.id().clone(), locator.clone());
    if let Some(mut stored) = platform.state().read(move |tx| from_store(tx, &on, &item)).await? {
        if stored.ours {
            stored.author = account.name.unwrap_or_default();
        }
        return Ok(Some(stored));
    }
    let of_remark = |Remark { author, text, audience, content_warning, .. }| Target {
        ours: account.is(&author),
        author,
        title: None,
        text,
        audience,
        content_warning,
    };
    let on_comment = matches!(action, Action::Vote { on_comment: true, .. });
    let has_title = platform.spec().shape == Shape::Forum && locator.thread.is_none() && !on_comment;
    if let Some(remark) = shown::recent(platform).get(&locator.id).filter(|_| !has_title) {
        return Ok(Some(of_remark(remark)));
    }
    if on_comment {
        let Some(shown) = place_of_comment(platform, &locator.id).await? else { return Ok(None) };
        locator = shown;
    }
    if locator.thread.is_some() {
        return Ok(fetch_remark(platform, &locator).await?.map(of_remark));
    }
    let item = fetch::item(platform, locator).await?;
    let (ours, Item { author, title, text, details, .. }) = (account.wrote(&item), item);
    Ok(Some(Target {
        ours,
        author,
        title,
        text,
        audience: details.audience,
        content_warning: details.content_warning,
    }))
}

fn from_store(tx: &Tx, platform: &PlatformId, item: &Locator) -> Result<Option<Target>> {
    if let Some(own) = journal::own(tx, platform, &item.id)? {
        let ours = |title, text, audience: Audience| Target {
            author: Default::default(),
            ours: true,
            title,
            text,
            audience,
            content_warning: None,
        };
        if let Some(past) = our_texts::find(tx, platform, &item.id)? {
            return Ok(Some(ours(past.title, past.text, past.audience)));
        }
        if let Some(Entry { action, audience, .. }) = journal::find(tx, own.entry)? {
            let words = moltkeeper_platforms::Untrusted::new;
            return Ok(Some(ours(
                action.title().map(words),
                words(action.text().unwrap_or_default()),
                audience,
            )));
        }
    }
    let waiting = items::find(tx, platform, &item.id)?.map(|(_, item)| item);
    Ok(waiting.and_then(|item| {
        let (audience, content_warning) = (item.details.audience, item.details.content_warning);
        Some(Target {
            author: item.author?,
            ours: false,
            title: None,
            text: item.text,
            audience,
            content_warning,
        })
    }))
}
