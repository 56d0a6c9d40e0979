//! What Bluesky's own app would hide. The AppView only marks it, and leaves the hiding to clients.
//!
//! The muted words, label choices and subscribed labelers in the app's own preferences are not read.

use super::wire::{Actor, Label, Post};
use crate::lenient::each;
use crate::{Name, Withheld};

const LOGIN_REQUIRED: &str = "!no-unauthenticated";
/// The labels that count when authors put them on their own posts.
const SELF_LABELS: [&str; 5] = ["porn", "sexual", "nudity", "graphic-media", "gore"];

/// The settings of a [`Bluesky`](super::Bluesky) client.
#[non_exhaustive]
pub struct BlueskyOptions {
    /// The languages that our posts are usually in. If this is empty, a post is tagged with a language only
    /// when the agent names one.
    pub langs: Vec<String>,
    /// The labels that hide a post. On an account, they hide all of its posts.
    pub hidden_labels: Vec<String>,
    /// Whether muted authors, muted threads and hidden replies are left out.
    pub hide_muted: bool,
    /// Whether the first link of a post gets a card.
    pub link_cards: bool,
}

impl Default for BlueskyOptions {
    fn default() -> Self {
        let hidden = ["!hide", "!takedown", "spam", "scam", "porn", "sexual", "graphic-media", "gore"];
        let hidden_labels = hidden.map(String::from).into();
        Self { langs: vec!["en".into()], hidden_labels, hide_muted: true, link_cards: true }
    }
}

/// Who is reading, which decides what is shown.
pub(super) struct Reader<'a> {
    /// Our account's DID, or `None` without a login.
    pub(super) did: Option<String>,
    pub(super) options: &'a BlueskyOptions,
}

/// The labels that moderators have put on an account as a whole. Labels on its profile record are left out,
/// because they concern only its avatar and banner.
fn account_labels(account: &Actor) -> impl Iterator<Item = &Label> {
    let on_profile = |label: &Label| label.uri.as_deref().is_some_and(|uri| uri.ends_with("profile/self"));
    each(&account.labels).filter(move |label| label.src != account.did.as_str() && !on_profile(label))
}

/// The labels that bear on `post`: its own and its author's.
fn post_labels(post: &Post) -> impl Iterator<Item = &Label> {
    let counts = |label: &&Label| !post.is_by(&label.src) || SELF_LABELS.contains(&label.val.as_str());
    each(&post.labels).filter(counts).chain(post.author.iter().flat_map(account_labels))
}

/// The labels to show beside `post`.
pub(super) fn warnings(post: &Post) -> Vec<Name> {
    let mut values: Vec<&str> = post_labels(post).map(|label| label.val.as_str()).collect();
    values.sort_unstable();
    values.dedup();
    values.into_iter().map(|value| Name::new(value.trim_start_matches('!'))).collect()
}

impl Reader<'_> {
    pub(super) fn wrote(&self, post: &Post) -> bool {
        self.did.as_deref().is_some_and(|did| post.is_by(did))
    }

    /// Why `post` has to be hidden, or `None` if it may be shown. Our own posts are always shown.
    pub(super) fn withholds(&self, post: &Post) -> Option<Withheld> {
        if self.wrote(post) {
            return None;
        }
        let by_author = post.author.as_ref().and_then(|author| self.withholds_account(author));
        by_author.or_else(|| post_labels(post).any(|label| self.hides(label)).then_some(Withheld::Labelled))
    }

    /// Why everything by `account` has to be hidden, or `None` if it may be shown.
    pub(super) fn withholds_account(&self, account: &Actor) -> Option<Withheld> {
        if self.did.as_deref() == Some(account.did.as_str()) {
            None
        } else if self.did.is_none() && each(&account.labels).any(|label| label.val == LOGIN_REQUIRED) {
            Some(Withheld::LoginRequired)
        } else if account.is_cut_off() || (self.options.hide_muted && account.is_muted()) {
            Some(Withheld::Muted)
        } else {
            account_labels(account).any(|label| self.hides(label)).then_some(Withheld::Labelled)
        }
    }

    fn hides(&self, label: &Label) -> bool {
        self.options.hidden_labels.contains(&label.val)
    }
}
