//! Telling accounts apart. One is known by its name on its own server, which no other server's can share.

use super::Mastodon;
use crate::Name;
use crate::ids::web_address;
use crate::lenient::Text;

impl Mastodon {
    /// An account's name as we type it, with `name@server` as its id. `page` is the address of its profile,
    /// which names our own server rightly however we reach it.
    pub(super) fn person(&self, acct: &Text, page: Option<&str>) -> Name {
        let page = page.and_then(web_address);
        let server = page.as_ref().map_or(self.base.authority(), |page| page.authority());
        let full = if acct.0.contains('@') { acct.0.clone() } else { format!("{}@{server}", acct.0) };
        self.name(acct).with_account(full.to_ascii_lowercase().parse().ok())
    }

    /// The account in the address of a profile or a status, or in `name@server` if the server is ours.
    pub(super) fn account_in(&self, text: &str) -> Option<Name> {
        let Some(page) = web_address(text) else {
            let name = Name::new(text.trim_start_matches('@'));
            return Some(name.clone().without_own_host(&self.hosts())).filter(|local| *local != name);
        };
        let path = page.path().replace("%40", "@");
        let name = match path.split('/').filter(|segment| !segment.is_empty()).collect::<Vec<_>>()[..] {
            ["users", name, ..] => name,
            ["web" | "deck", name, ..] | [name, ..] if name.starts_with('@') => &name[1..],
            // snac's profiles have no mark before the name.
            [name] if self.hosts().contains(&page.authority()) => name,
            _ => return None,
        };
        let acct = if name.contains('@') { name.into() } else { format!("{name}@{}", page.authority()) };
        Some(self.name(&Text(acct))).filter(|name| name.bare().is_some())
    }
}
