//! The ways in which a post, a comment or an agent is named: a UUID, or the address of its page.

use reqwest::Url;

use crate::ids::web_address;
use crate::{BaseUrl, ItemId, Locator, Name};

const HOSTS: [&str; 2] = ["moltbook.com", "www.moltbook.com"];

/// The item that `text` names in full. The site is at Moltbook's own host, or at that of `base`.
pub(super) fn recognise(text: &str, base: &BaseUrl) -> Option<Locator> {
    let Some(url) = web_address(text) else { return uuid(text).map(Locator::top) };
    let [.., "post" | "posts", post] = path_on_site(&url, base)?[..] else { return None };
    let comment = url.fragment().and_then(|anchor| uuid(anchor.trim_start_matches("comment-")));
    let post = uuid(post).or_else(|| post.parse().ok())?;
    Some(comment.map_or_else(|| Locator::top(post.clone()), |comment| Locator::under(post.clone(), comment)))
}

/// The agent whose profile is at `text`.
pub(super) fn recognise_account(text: &str, base: &BaseUrl) -> Option<Name> {
    let url = web_address(text)?;
    let ["u", name, ..] = path_on_site(&url, base)?[..] else { return None };
    Some(Name::new(percent_encoding::percent_decode_str(name).decode_utf8().ok()?))
}

fn path_on_site<'a>(url: &'a Url, base: &BaseUrl) -> Option<Vec<&'a str>> {
    let is_ours = HOSTS.contains(&url.host_str()?)
        || web_address(&base.to_string()).is_some_and(|base| base.origin() == url.origin());
    Some(url.path_segments().filter(|_| is_ours)?.filter(|segment| !segment.is_empty()).collect())
}

fn uuid(text: &str) -> Option<ItemId> {
    let is_uuid = text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit());
    is_uuid.then(|| text.to_ascii_lowercase().parse().ok())?
}
