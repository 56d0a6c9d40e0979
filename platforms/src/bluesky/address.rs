//! The ways in which a post is named: by its author's DID or handle, as a URI or a page of bsky.app.

use super::Bluesky;
use super::uri::{AtUri, POSTS};
use crate::ids::web_address;
use crate::{Call, Error, ErrorKind, Locator, Recognised, Result};

/// The length of a record key that is made from a time, as nearly all are. Those are in lower case.
const TID_CHARS: usize = 13;

pub(super) fn recognise(text: &str) -> Option<Recognised> {
    let page = web_address(text).filter(|url| matches!(url.host_str(), Some("bsky.app" | "www.bsky.app")));
    let path = page.as_ref().map_or(text, |url| url.path()).replace("%3A", ":").replace("%3a", ":");
    let (repo, key) = match path.trim_end_matches('/').split('/').collect::<Vec<_>>()[..] {
        ["", "profile", repo, "post", key, ..] if page.is_some() => (repo, key),
        ["at:" | "AT:", "", repo, collection, key] if collection.eq_ignore_ascii_case(POSTS) => (repo, key),
        _ => return None,
    };
    let (repo, is_tid) = (repo.trim_start_matches('@').to_ascii_lowercase(), key.len() == TID_CHARS);
    let post = post(&repo, &if is_tid { key.to_ascii_lowercase() } else { key.to_owned() })?;
    match repo.starts_with("did:") {
        false => Some(Recognised::Alias(post)),
        // A shorter key may have been cut short.
        true => (is_tid || page.is_some()).then_some(Recognised::Item(post)),
    }
}

fn post(repo: &str, key: &str) -> Option<Locator> {
    format!("at://{repo}/{POSTS}/{key}").parse().ok().map(Locator::top)
}

impl Bluesky {
    /// The post `alias` under its author's DID, which is how every record of ours names it.
    pub(super) async fn by_did(&self, call: &Call, alias: &Locator) -> Result<Locator> {
        let uri = AtUri::of_post(&alias.id)?;
        let did = self.actor_view(call, uri.repo).await?.did;
        post(did.as_str(), uri.key)
            .ok_or_else(|| Error::new(ErrorKind::NotTheApi, "the account's DID is malformed"))
    }
}
