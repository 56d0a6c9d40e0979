//! The ways in which a post or an account is named: by DID or handle, as a URI or a page of bsky.app.

use url::Url;

use super::Bluesky;
use super::uri::{AtUri, POSTS};
use crate::ids::web_address;
use crate::{Call, Error, ErrorKind, Locator, Name, Recognised, Result};

/// The length of a TID, which is a record key made from a timestamp. Nearly all keys are TIDs, and a TID is
/// always in lower case.
const TID_CHARS: usize = 13;

/// `text` as the address of a page of bsky.app.
fn app_page(text: &str) -> Option<Url> {
    web_address(text).filter(|url| matches!(url.host_str(), Some("bsky.app" | "www.bsky.app")))
}

pub(super) fn recognise(text: &str) -> Option<Recognised> {
    let page = app_page(text);
    let path = page.as_ref().map_or(text, |url| url.path()).replace("%3A", ":").replace("%3a", ":");
    let (repo, key) = match path.trim_end_matches('/').split('/').collect::<Vec<_>>()[..] {
        ["", "profile", repo, "post", key, ..] if page.is_some() => (repo, key),
        ["at:" | "AT:", "", repo, collection, key] if collection.eq_ignore_ascii_case(POSTS) => (repo, key),
        _ => return None,
    };
    let (repo, is_tid) = (repo.trim_start_matches('@').to_ascii_lowercase(), key.len() == TID_CHARS);
    let post = post(&repo, &if is_tid { key.to_ascii_lowercase() } else { key.to_owned() })?;
    if !repo.starts_with("did:") {
        return Some(Recognised::Alias(post));
    }
    // In a URI, a key that is no TID may be one that was cut short, so it is not taken for a whole id.
    (is_tid || page.is_some()).then_some(Recognised::Item(post))
}

/// The account in a DID, an `at://` URI or a page of bsky.app.
pub(super) fn recognise_account(text: &str) -> Option<Name> {
    let page = app_page(text);
    let path = page.as_ref().map_or(text, |url| url.path()).to_ascii_lowercase().replace("%3a", ":");
    let account = match path.split('/').collect::<Vec<_>>()[..] {
        ["", "profile", account, ..] if page.is_some() => account,
        ["at:", "", account, ..] => account,
        [did] if did.starts_with("did:") => did,
        _ => return None,
    };
    match account.split(':').collect::<Vec<_>>()[..] {
        ["did", "plc" | "web", id, ..] if !id.is_empty() => account.parse().ok().map(Name::of_account),
        _ => Some(Name::new(account.trim_start_matches('@'))).filter(|handle| handle.bare().is_some()),
    }
}

pub(super) fn post(repo: &str, key: &str) -> Option<Locator> {
    format!("at://{repo}/{POSTS}/{key}").parse().ok().map(Locator::top)
}

impl Bluesky {
    /// Rewrites `alias`, a post's URI with its author's handle, to use the author's DID. All our stored
    /// records name posts by DID.
    pub(super) async fn by_did(&self, call: &Call, alias: &Locator) -> Result<Locator> {
        let uri = AtUri::of_post(&alias.id)?;
        let did = self.actor_view(call, uri.repo).await?.did;
        post(did.as_str(), uri.key)
            .ok_or_else(|| Error::new(ErrorKind::NotTheApi, "the account's DID is malformed"))
    }
}
