//! One thing that was said to us, as it is stored.

use moltkeeper_actors::records::told::Told;
use moltkeeper_actors::{Result, Tx};
use moltkeeper_platforms::{
    Details, Directness, Item, ItemId, Locator, Name, PlatformId, Remark, Time, Untrusted,
};
use serde::{Deserialize, Serialize};

use crate::people::directory;
use crate::privacy::messages::PrivateText;
use crate::tracking::stats;

pub(super) const MAX_TEXT_CHARS: usize = 10_000;
pub(super) const MAX_DETAIL_CHARS: usize = 2_000;
pub(super) const MAX_CONTEXT_CHARS: usize = 300;

/// One thing that was said to us.
#[serde_with::skip_serializing_none]
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct InboxItem {
    /// Where it is.
    pub(crate) locator: Locator,
    /// Who said it. `None` until it has been looked up.
    #[serialize_always]
    pub(crate) author: Option<Name>,
    /// What they said.
    pub(crate) text: Untrusted,
    /// What it answers, or the title of its thread.
    #[serialize_always]
    pub(crate) context: Option<Untrusted>,
    /// How squarely it is aimed at us.
    pub(crate) directness: Directness,
    /// When it was said.
    pub(crate) at: Time,
    /// How often looking for its author has failed, and when it first did.
    pub(crate) failed_lookups: Option<(u32, Time)>,
    /// The item that it answers.
    pub(crate) parent: Option<ItemId>,
    /// What else is needed to understand it.
    #[serde(default, skip_serializing_if = "Details::is_empty")]
    pub(crate) details: Details,
    /// When the platform was last asked whether it still waits.
    pub(crate) checked_at: Option<Time>,
    /// The platform's id for its author, by which they may be known if the thread does not show it.
    pub(crate) author_id: Option<ItemId>,
    /// Its number in the history, which takes it in once its author has been looked up.
    pub(crate) history: Option<u64>,
    /// Whether it is a real response. `None` until that has been judged.
    pub(crate) assessment: Option<Assessment>,
    /// Who was shown it and could have answered it. Once that counts, the agent has left it.
    #[serde(default, skip_serializing_if = "Told::is_empty")]
    pub(crate) shown_in: Told,
    /// The first sessions whose replies to it failed. They have not left it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) failed_in: Vec<u64>,
    /// Set once the operator has rejected a reply to it.
    pub(crate) rejection: Option<Rejection>,
}

/// That the operator rejected our latest reply to an item.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rejection {
    /// The operator's words.
    pub(crate) reason: Option<String>,
}

/// How real a response an item seems to be.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Assessment {
    /// From 0 to 100, how much it has to do with the post of ours that it is under. `None` if that cannot be told.
    pub(crate) relation: Option<u8>,
    /// Why it is canned, if it is.
    pub(crate) canned: Option<Canned>,
}

/// Why an item is taken for canned.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Canned {
    /// It is one of several copies.
    Repeated,
    /// It is one of very many by its author.
    Flooding,
}

impl InboxItem {
    /// Whether its author's name is known.
    pub(crate) fn is_named(&self) -> bool {
        self.author.as_ref().is_some_and(|author| !author.is_unknown())
    }

    /// Its author's name. Before the look-up, that is known only if we have met the author's id before.
    pub(super) fn known_author(&self, tx: &Tx, platform: &PlatformId) -> Result<Option<Name>> {
        match &self.author_id {
            _ if self.is_named() => Ok(self.author.clone()),
            Some(id) => directory::name_of(tx, platform, id),
            None => Ok(None),
        }
    }

    /// Why it is canned, if it is.
    pub(crate) fn canned(&self) -> Option<Canned> {
        self.assessment?.canned
    }

    /// Who said what, once the author has been looked up. One without a name goes by their id.
    pub(crate) fn remark(&self) -> Option<Remark> {
        let author = match (self.author.clone()?, &self.author_id) {
            (author, Some(id)) if author.is_unknown() => Name::of_account(id.clone()),
            (author, _) => author,
        };
        let (id, text, parent) = (self.locator.id.clone(), self.text.clone(), self.parent.clone());
        let Details { audience, recipients, content_warning, .. } = self.details.clone();
        let remark = Remark::new(id, author, text);
        Some(Remark { parent, at: Some(self.at), audience, recipients, content_warning, ..remark })
    }

    /// Takes in the item as the platform now shows it.
    pub(crate) fn refresh(&mut self, item: &Item) {
        (self.author, self.failed_lookups) = (Some(item.author.clone()), None);
        self.text = item.text.shortened(MAX_TEXT_CHARS);
        let earlier = std::mem::replace(&mut self.details, item.details.shortened(MAX_DETAIL_CHARS));
        // Not every way of reading an item says what it answers, or that it is private.
        self.details.answers = self.details.answers.take().or(earlier.answers);
        self.details.audience = self.details.audience.min(earlier.audience);
    }

    pub(super) fn answers_a_write(&self, tx: &Tx, platform: &PlatformId) -> Result<bool> {
        stats::answers_a_write(tx, platform, &self.locator, self.parent.as_ref())
    }

    /// Registers whatever is private in it with the check that keeps private words from leaving the machine.
    pub(crate) fn guard_private_words(&self, tx: &mut Tx, platform: &PlatformId) -> Result<()> {
        let author = self.author.clone().unwrap_or_default();
        let private = PrivateText::all_in(&self.locator.id, &author, &[&self.text], &self.details);
        private.into_iter().try_for_each(|text| text.store(tx, platform))
    }

    /// Keeps the start of `context`.
    pub(crate) fn set_context(&mut self, context: &Untrusted) {
        self.context = Some(context.shortened(MAX_CONTEXT_CHARS));
    }

    /// Counts a look that did not find it. Returns the count, and when the first was.
    pub(crate) fn count_failed_lookup(&mut self, now: Time) -> (u32, Time) {
        let (count, first) = self.failed_lookups.unwrap_or((0, now));
        *self.failed_lookups.insert((count.saturating_add(1), first))
    }
}
