//! A write on its way to a platform, and what comes back.

use std::sync::Arc;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::{
    Account, Action, Audience, Image, ItemId, LinkCard, Locator, Name, OtherWrites, PeopleSeen, Time,
    Untrusted, Visibility,
};

/// How far a server's clock may be behind ours.
pub(crate) const CLOCK_SKEW: TimeDelta = TimeDelta::minutes(10);

/// What [`prepare`](crate::Platform::prepare) worked out. It is on disk before the write leaves.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Prepared {
    /// Any data that the client wants handed back to it in `publish` and `find`.
    pub payload: String,
    /// The body as it will be sent, if the client changes it. If the write's answer is lost, this is the text
    /// that is looked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// Whether sending the write again can never make a second copy. Only such a write is resent
    /// automatically when its answer is lost.
    pub idempotent: bool,
    /// Who wrote the item that the write is aimed at, if `prepare` found that out.
    pub addressee: Option<Name>,
    /// Whether the addressee has neither mentioned, answered nor followed us.
    pub uninvited: bool,
    /// A marker of how far the platform's listing had come before the write was sent, such as the newest id
    /// or time. A search for the write can stop there, since nothing older can be this write.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub landmark: Option<String>,
    /// Where the new item will be, if the client chooses its id. If the write's answer is lost, deleting the
    /// item at this locator also closes the write, so that it is not sent again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub destination: Option<Locator>,
    /// The [closed group](crate::Details::group) that the write goes to, if the site has such groups. The
    /// write's audience is then [`Audience::Direct`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<ItemId>,
    /// Who may read it. A client leaves this alone: it is decided after `prepare`.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Audience::is_public")]
    pub audience: Audience,
    /// The people who can read the write, if it is private. A client leaves this alone too.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub readers: Vec<Name>,
    /// What else `prepare` learned about the people whom the write would reach. It is not stored.
    #[doc(hidden)]
    #[serde(skip)]
    pub people: PeopleSeen,
}

/// A write on its way out, or one that is being looked for.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Outgoing {
    /// The write.
    pub action: Action,
    /// What was prepared for it.
    pub prepared: Prepared,
    /// When it first left, by our clock.
    pub sent_at: Time,
    /// Where it is, if the platform already told us.
    pub locator: Option<Locator>,
    /// A key for an idempotency header. It is the same for every attempt at this write, and differs between
    /// writes.
    pub key: String,
    /// In [`publish`](crate::Platform::publish), the card of its first link, if the [`Spec`](crate::Spec) has
    /// `link_cards` and one could be made.
    pub card: Option<LinkCard>,
    #[doc(hidden)]
    pub other_writes: Arc<OtherWrites>,
    /// The bytes of each of its images.
    #[doc(hidden)]
    pub files: Vec<Vec<u8>>,
}

impl Outgoing {
    /// A write that first left at `sent_at`.
    pub fn new(action: Action, prepared: Prepared, sent_at: Time) -> Self {
        let (key, other_writes, files) = Default::default();
        Self { action, prepared, sent_at, locator: None, key, card: None, other_writes, files }
    }

    /// Its body, as [prepared](Prepared::text) or else as it was written.
    pub fn text(&self) -> &str {
        self.prepared.text.as_deref().or(self.action.text()).unwrap_or_default()
    }

    /// Who may read the write. This is one of [`Spec::audiences`](crate::Spec::audiences), and is never wider
    /// than the audience of the item that the write answers.
    pub fn audience(&self) -> Audience {
        self.prepared.audience
    }

    /// Its pictures with their bytes, in [`publish`](crate::Platform::publish).
    pub fn images(&self) -> impl Iterator<Item = (&Image, &[u8])> {
        self.action.extras().images.iter().zip(self.files.iter().map(Vec::as_slice))
    }

    /// Whether an item made at `created_at` is much older than this write, assuming that our clock is right.
    ///
    /// Our clock may be wrong, so do not use this to prove that a write is absent.
    /// [`settle_among`](Self::settle_among) decides that without a clock.
    pub fn is_newer_than(&self, created_at: Option<Time>) -> bool {
        created_at.is_some_and(|created_at| self.sent_at - created_at > CLOCK_SKEW)
    }
}

/// A puzzle that the agent must answer before its content is published.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Challenge {
    /// Identifies the challenge when it is answered.
    pub code: Name,
    /// The puzzle, with the platform's instructions.
    pub text: Untrusted,
    /// The deadline.
    pub expires_at: Time,
}

impl Challenge {
    /// A challenge to be answered by `expires_at`.
    pub fn new(code: Name, text: Untrusted, expires_at: Time) -> Self {
        Self { code, text, expires_at }
    }
}

/// What a platform made of the answer to a challenge.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// The content is now public.
    Correct,
    /// The answer was wrong, and there is no second try.
    Wrong,
    /// The deadline had passed, or the platform does not know the code.
    Expired,
    /// An earlier answer had arrived. Only looking at the content tells how it went.
    AlreadyAnswered,
}

/// A platform's confirmation that it has stored a write.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Receipt {
    /// Where the new content is.
    pub locator: Option<Locator>,
    /// Whether it is public.
    pub visibility: Visibility,
    /// The challenge that came with it.
    pub challenge: Option<Challenge>,
    /// The platform already had this, and made nothing new.
    pub existed: bool,
    /// The platform took the vote as the withdrawal of an earlier one.
    pub vote_removed: bool,
    /// The follow, or the post's quote, takes effect only once the other account has agreed.
    pub awaits_consent: bool,
    /// What the answer revealed about our account.
    pub account: Option<Account>,
}

impl Receipt {
    /// Content that is public at `locator`.
    pub fn published(locator: Locator) -> Self {
        Self { locator: Some(locator), ..Self::default() }
    }
}
