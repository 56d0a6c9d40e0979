//! The fields that every result gives of a text from the history.

use moltkeeper_platforms::{Audience, Name, PlatformId, Ref, Time, Untrusted};
use serde::Serialize;

use super::earnings::Earned;
use super::history::PastText;
use crate::render::words;

/// A text as both the agent's search and the operator's lists show it. Its JSON fields are public, and have to stay
/// compatible.
#[derive(Serialize)]
pub(crate) struct ShownText {
    pub(crate) r#ref: Option<Ref>,
    pub(crate) platform: PlatformId,
    pub(crate) ours: bool,
    /// Its author, or for a text of ours the person whom it answers or addresses.
    #[serde(serialize_with = "words::name_option")]
    pub(crate) person: Option<Name>,
    #[serde(serialize_with = "words::plain_option")]
    pub(crate) title: Option<Untrusted>,
    #[serde(serialize_with = "words::plain")]
    pub(crate) text: Untrusted,
    #[serde(serialize_with = "words::name_option")]
    pub(crate) channel: Option<Name>,
    pub(crate) created_at: Time,
    pub(crate) session: Option<u64>,
    /// This has two meanings, and both are in the public JSON. In the operator's lists ([`Text`](super::browse::Text))
    /// it says that these words are no longer up, because the item was deleted or an edit replaced them. In the
    /// agent's search ([`RecalledText`](super::recall::RecalledText)) it is false for words that an edit replaced.
    pub(crate) deleted: bool,
    pub(crate) canned: bool,
    pub(crate) audience: Audience,
    /// An edit has replaced these words.
    pub(crate) edited: bool,
    /// What it has earned, if it is a post of ours and that is known.
    pub(crate) earned: Option<Earned>,
}

impl ShownText {
    pub(super) fn of(past: PastText) -> Self {
        Self {
            r#ref: past.locator.map(|locator| Ref::new(&past.platform, &locator)),
            platform: past.platform,
            ours: past.ours,
            person: past.person,
            title: past.title,
            text: past.text,
            channel: past.channel,
            created_at: past.at,
            session: past.session,
            deleted: past.deleted,
            canned: past.canned,
            audience: past.audience,
            edited: past.edited,
            earned: past.earnings.earned,
        }
    }
}
