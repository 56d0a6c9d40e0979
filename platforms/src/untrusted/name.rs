//! A remote name, and the account behind it.

use std::cell::Cell;
use std::fmt;

use serde::{Deserialize, Serialize, Serializer};

use super::{Untrusted, markers, strip_invisible};
use crate::ItemId;

/// A remote name: an author, a channel, a code. It is printed without the markers for untrusted text only if
/// it has the form of a [plain name](Self::bare).
///
/// A person's name can change hands, so it carries the [id of their account](Self::with_account) where the
/// platform gives one. `==` compares only the spelling, and it serialises as that string.
#[derive(Debug, Clone, Default, Eq, Deserialize)]
#[serde(from = "Stored")]
pub struct Name {
    text: Untrusted,
    account: Option<ItemId>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a name")]
enum Stored {
    Alone(Untrusted),
    OfAccount(Untrusted, ItemId),
}

impl From<Stored> for Name {
    fn from(stored: Stored) -> Self {
        match stored {
            Stored::Alone(text) => Self { text, account: None },
            Stored::OfAccount(text, id) => Self { text, account: Some(id) },
        }
    }
}

thread_local! {
    /// Whether this thread is inside [`stored_json`]. Serde has no other way to pass such a setting down to a
    /// nested value's `Serialize`.
    static IS_STORING: Cell<bool> = const { Cell::new(false) };
}

/// `record` as JSON that is to be read back, in which a [`Name`] with an account is `[name, id]`.
///
/// Anywhere else a name is a string, so no result can show that pair by mistake.
#[doc(hidden)]
pub fn stored_json(record: &impl Serialize) -> serde_json::Result<String> {
    /// Resets the flag even if serialising panics, because the store's thread keeps running after a panic.
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IS_STORING.set(self.0);
        }
    }
    let _restore = Restore(IS_STORING.replace(true));
    serde_json::to_string(record)
}

impl Serialize for Name {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.account.as_ref().filter(|_| IS_STORING.get()) {
            Some(id) => (&self.text, id).serialize(serializer),
            None => self.text.serialize(serializer),
        }
    }
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Name {
    /// Wraps a remote name.
    pub fn new(name: impl Into<String>) -> Self {
        Self { text: Untrusted::new(name), account: None }
    }

    /// A stand-in name for the account `id`, for use until its real name is known.
    pub fn of_account(id: ItemId) -> Self {
        Self::new(id.as_str()).with_account(Some(id))
    }

    /// Adds the platform's lasting id for the account, so that blocks, notes and history follow a rename.
    #[must_use]
    pub fn with_account(self, id: Option<ItemId>) -> Self {
        Self { account: id, ..self }
    }

    /// The platform's lasting id for the account, if it gave one.
    pub fn account(&self) -> Option<&ItemId> {
        self.account.as_ref()
    }

    /// The name as it came, for matching and sending back. Never put it in a result.
    pub fn raw(&self) -> &str {
        self.text.raw()
    }

    /// The name, if it is up to 100 of `A-Z a-z 0-9 _ . - @` that start with a letter or digit. A host
    /// in it may have a port.
    pub fn bare(&self) -> Option<&str> {
        let name = self.raw();
        let is_port = |(host, port): &(&str, &str)| host.contains('@') && port.parse::<u16>().is_ok();
        let without_port = name.split_once(':').filter(is_port).map_or(name, |(host, _)| host);
        (crate::ids::is_token(without_port, 100, b"_.-@") && markers::defuse(name) == name).then_some(name)
    }

    /// Removes the `@host` from this name if the host is one of `hosts`, the names of our own server. snac
    /// adds its own host to some names and not to others.
    pub(crate) fn without_own_host(self, hosts: &[&str]) -> Self {
        let is_own = |host: &str| hosts.iter().any(|own| own.eq_ignore_ascii_case(host));
        let local = self.raw().rsplit_once('@').filter(|(name, host)| !name.is_empty() && is_own(host));
        local.map(|(name, _)| Self::new(name).with_account(self.account.clone())).unwrap_or(self)
    }

    /// Whether the platform gave no name.
    pub fn is_unknown(&self) -> bool {
        self.text.is_blank()
    }

    /// The form in which names are compared and indexed: lower case, without a leading `@`.
    pub fn key(&self) -> String {
        let visible = strip_invisible(self.raw());
        visible.trim().trim_start_matches('@').to_lowercase().chars().take(100).collect()
    }

    /// Whether both name the same account or channel: by their ids if both have one, and else by name.
    pub fn same_as(&self, other: &Name) -> bool {
        match (&self.account, &other.account) {
            (Some(ours), Some(theirs)) => ours == theirs,
            _ => !self.is_unknown() && self.key() == other.key(),
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.bare() {
            Some(name) => f.pad(name),
            None if self.is_unknown() => f.pad("(unknown)"),
            None => f.pad(&self.text.line(100)),
        }
    }
}
