//! Telling accounts apart. An account's id is `name@server`, so that accounts with the same name on different
//! servers are never confused.

use super::Mastodon;
use super::wire::WireAccount;
use crate::Name;
use crate::ids::web_address;
use crate::lenient::Text;

impl Mastodon {
    /// An account's name as we would type it, with `name@server` as its id. `page` is the address of its
    /// profile. A local account's server is taken from that address, since the address at which we reach our
    /// server may not be its real name.
    pub(super) fn person(&self, acct: &Text, page: Option<&str>) -> Name {
        let page = page.and_then(web_address);
        let server = page.as_ref().map_or(self.base.authority(), |page| page.authority());
        let full = if acct.0.contains('@') { acct.0.clone() } else { format!("{}@{server}", acct.0) };
        self.name(acct).with_account(full.to_ascii_lowercase().parse().ok())
    }

    /// As [`person`](Self::person), for a whole account.
    pub(super) fn name_of(&self, account: &WireAccount) -> Name {
        self.person(&account.acct, account.url.as_deref())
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
            // On snac a profile's path is the bare name, with no `@` or `/users/` before it.
            [name] if self.hosts().contains(&page.authority()) => name,
            _ => return None,
        };
        let acct = if name.contains('@') { name.into() } else { format!("{name}@{}", page.authority()) };
        Some(self.name(&Text(acct))).filter(|name| name.bare().is_some())
    }
}
