//! What a Mastodon server sends.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_with::apply;

use crate::lenient::{List, Number, Stamp, Text, decode, or_none};
use crate::{Audience, ItemId};

/// A status's id, twice: in a form that never changes, for our records, and exactly as the server sent it,
/// for paging.
#[derive(Clone)]
pub(super) struct StatusId(pub(super) ItemId, pub(super) String);

impl StatusId {
    /// Whether `id` has the form of snac's ids: ten digits of a file's timestamp, and then a hash. The
    /// timestamp can change, and snac looks only at the hash, so `of` replaces the digits with zeros.
    pub(super) fn is_snacs(id: &str) -> bool {
        let (time, hash) = id.as_bytes().split_at(id.len().min(10));
        hash.len() == 32 && time.iter().all(u8::is_ascii_digit) && hash.iter().all(u8::is_ascii_hexdigit)
    }

    pub(super) fn of(id: &str) -> Option<Self> {
        let lasting = if Self::is_snacs(id) { format!("{:0>42}", &id[10..]) } else { id.to_owned() };
        Some(Self(lasting.parse().ok()?, id.into()))
    }
}

impl<'de> Deserialize<'de> for StatusId {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Self::of(&String::deserialize(from)?).ok_or_else(|| D::Error::custom("not an id"))
    }
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
pub(super) struct Status {
    pub(super) id: StatusId,
    pub(super) account: WireAccount,
    pub(super) created_at: Option<Stamp>,
    pub(super) in_reply_to_id: Option<StatusId>,
    pub(super) in_reply_to_account_id: Option<ItemId>,
    visibility: Option<String>,
    /// GoToSocial's, Hometown's and glitch-soc's mark for a status that stays on its server.
    pub(super) local_only: Option<bool>,
    pub(super) spoiler_text: Option<Text>,
    pub(super) content: Option<Text>,
    pub(super) language: Option<String>,
    pub(super) sensitive: Option<bool>,
    pub(super) mentions: Option<List<Mention>>,
    pub(super) media_attachments: Option<List<Media>>,
    pub(super) card: Option<Card>,
    pub(super) poll: Option<Poll>,
    /// The status that this one boosts.
    pub(super) reblog: Option<Box<RawValue>>,
    /// Whether our account has boosted it.
    pub(super) reblogged: Option<bool>,
    pub(super) quote: Option<Quote>,
    pub(super) quote_approval: Option<QuoteApproval>,
    /// Whether our account has muted its conversation.
    pub(super) muted: Option<bool>,
    pub(super) filtered: Option<List<FilterMatch>>,
    pub(super) favourites_count: Option<Number>,
    pub(super) replies_count: Option<Number>,
    pub(super) reblogs_count: Option<Number>,
}

impl Status {
    /// The status that it boosts.
    pub(super) fn boosted(&self) -> Option<Self> {
        self.reblog.as_deref().and_then(decode)
    }

    /// The status that its id names. Once anyone has boosted a status, snac serves that boost wherever the status
    /// would be, with the booster's account and the same id in upper case.
    pub(super) fn itself(self) -> Self {
        let has_same_id = |boosted: &Self| boosted.id.0.as_str().eq_ignore_ascii_case(self.id.0.as_str());
        self.boosted().filter(has_same_id).unwrap_or(self)
    }

    /// Whether the author of the quoted status has yet to approve the quote.
    pub(super) fn quote_is_pending(&self) -> bool {
        self.quote.as_ref().is_some_and(|quote| quote.state.as_deref() == Some("pending"))
    }

    /// The status that it quotes, if that came with it.
    pub(super) fn quoted(&self) -> Option<Self> {
        self.quote.as_ref()?.quoted_status.as_deref().and_then(decode)
    }

    /// The id of the status that it quotes, whether or not that came with it.
    pub(super) fn quoted_id(&self) -> Option<StatusId> {
        self.quoted().map(|quoted| quoted.id).or_else(|| self.quote.as_ref()?.quoted_status_id.clone())
    }

    /// Who can read the status. Other servers have visibilities of their own, such as `local` and
    /// `mutuals_only`. All of those are narrower than public, so an unknown one is treated as direct.
    pub(super) fn audience(&self) -> Audience {
        self.visibility.as_deref().and_then(Audience::named).unwrap_or(Audience::Direct)
    }

    /// Whether it is kept from other servers. Pleroma and Akkoma spell that as a visibility.
    pub(super) fn stays_local(&self) -> bool {
        self.local_only == Some(true) || self.visibility.as_deref() == Some("local")
    }
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
pub(super) struct WireAccount {
    pub(super) id: ItemId,
    pub(super) acct: Text,
    pub(super) url: Option<String>,
    pub(super) display_name: Option<Text>,
    pub(super) note: Option<Text>,
    pub(super) fields: Option<List<ProfileField>>,
    pub(super) bot: Option<bool>,
    /// Whether moderators have hidden the account from people who do not follow it.
    pub(super) limited: Option<bool>,
    pub(super) followers_count: Option<Number>,
    pub(super) following_count: Option<Number>,
    pub(super) statuses_count: Option<Number>,
}

#[derive(Deserialize)]
pub(super) struct ProfileField {
    pub(super) name: Text,
    pub(super) value: Text,
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
pub(super) struct Mention {
    pub(super) acct: Text,
    pub(super) url: Option<String>,
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
pub(super) struct Media {
    /// A plain string, because on snac the id can be a URL.
    pub(super) id: String,
    #[serde(rename = "type")]
    pub(super) kind: Option<String>,
    pub(super) description: Option<Text>,
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
pub(super) struct Card {
    pub(super) url: Text,
    pub(super) title: Option<Text>,
    pub(super) description: Option<Text>,
}

#[derive(Deserialize)]
pub(super) struct Poll {
    pub(super) options: List<PollOption>,
}

#[derive(Deserialize)]
pub(super) struct PollOption {
    pub(super) title: Text,
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
pub(super) struct Quote {
    pub(super) state: Option<String>,
    pub(super) quoted_status: Option<Box<RawValue>>,
    pub(super) quoted_status_id: Option<StatusId>,
}

/// A filter of our account's that a status matches.
#[derive(Deserialize)]
pub(super) struct FilterMatch {
    pub(super) filter: Filter,
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
pub(super) struct Filter {
    pub(super) filter_action: String,
    /// The places in which the filter applies. The server reports a match even in other places, so the client
    /// has to check this.
    pub(super) context: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub(super) struct QuoteApproval {
    pub(super) current_user: String,
}

#[derive(Deserialize)]
pub(super) struct Context {
    pub(super) ancestors: List<Status>,
    pub(super) descendants: List<Status>,
}

/// A status as it was typed.
#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
pub(super) struct Source {
    pub(super) text: Text,
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
pub(super) struct Notification {
    pub(super) id: String,
    #[serde(rename = "type")]
    pub(super) kind: Option<String>,
    pub(super) created_at: Option<Stamp>,
    pub(super) status: Option<Status>,
    pub(super) moderation_warning: Option<ModerationWarning>,
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
pub(super) struct ModerationWarning {
    /// What the moderator did besides giving the warning, such as `silence`, or else `none`.
    pub(super) action: Option<Text>,
    pub(super) text: Option<Text>,
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize, Default)]
pub(super) struct Relation {
    pub(super) id: Option<ItemId>,
    pub(super) following: Option<bool>,
    pub(super) requested: Option<bool>,
    pub(super) followed_by: Option<bool>,
    pub(super) blocking: Option<bool>,
    pub(super) blocked_by: Option<bool>,
}

impl Relation {
    /// Whether we have asked to follow an account that has not agreed yet.
    pub(super) fn is_only_requested(&self) -> bool {
        self.requested == Some(true) && self.following != Some(true)
    }

    pub(super) fn is_cut_off(&self) -> bool {
        self.blocking == Some(true) || self.blocked_by == Some(true)
    }
}
