//! Whom the operator has blocked, and whom the agent has muted.
//!
//! Call [`Blocklist::reload`](super::blocklist::Blocklist::reload) after a change.

use moltkeeper_actors::{Result, Table, Tx};
use moltkeeper_platforms::{Name, PlatformId, Time};
use serde::{Deserialize, Serialize};

const BLOCKS: Table<(String, String, String), Block> = Table::new("restraint.block");

/// Who decided on a block, and so who can undo it. The variants are ordered from the easiest to lift to the
/// hardest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum BlockKind {
    /// The agent.
    Muted,
    /// The operator, by command or import.
    Blocked,
    /// The operator, in the settings.
    Configured,
}

impl BlockKind {
    /// What its author is said to be.
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Muted => "muted by the agent",
            Self::Blocked | Self::Configured => "blocked",
        }
    }
}

/// One decision to hide someone and leave them alone.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Block {
    /// Who decided.
    pub(crate) kind: BlockKind,
    /// The name or account that was given.
    pub(crate) name: Name,
    /// If set, the block applies to one account on this platform. If `None`, it applies to whoever has the
    /// name, on every platform.
    pub(crate) platform: Option<PlatformId>,
    /// The reason that the operator gave.
    pub(crate) reason: Option<String>,
    /// When it began.
    pub(crate) at: Time,
    /// The accounts that were found to have the name. The block keeps applying to them after a rename.
    pub(crate) accounts: Vec<(PlatformId, Name)>,
}

impl Block {
    /// A block without a reason. It is attached to the account of `name`, if that is known.
    pub(crate) fn new(kind: BlockKind, platform: Option<PlatformId>, name: Name, at: Time) -> Self {
        let accounts = platform.clone().filter(|_| name.account().is_some()).map(|on| (on, name.clone()));
        let name = if platform.is_none() { Name::new(name.key()) } else { name };
        Self { kind, name, platform, reason: None, at, accounts: Vec::from_iter(accounts) }
    }

    /// Whether this block applies to `author` on `platform`.
    pub(crate) fn covers(&self, platform: &PlatformId, author: &Name) -> bool {
        let may_be_meant =
            self.platform.as_ref() == Some(platform) && self.name_in_parent_domain() == Some(author.key());
        self.is_attached_to(platform, author) || self.names(platform, author) || may_be_meant
    }

    /// The block's name with the first label of its host removed, as long as no account is attached. A block
    /// that was given as a profile address may mean that name, because a server at `social.far.example` often
    /// calls its accounts `name@far.example`.
    pub(crate) fn name_in_parent_domain(&self) -> Option<String> {
        let (user, host) = self.name.raw().split_once('@').filter(|_| self.accounts.is_empty())?;
        Some(format!("{user}@{}", host.split_once('.')?.1).to_lowercase())
    }

    /// Whether `author` is an account that has the block's name and is not yet among its `accounts`.
    pub(crate) fn would_attach_to(&self, platform: &PlatformId, author: &Name) -> bool {
        author.account().is_some() && self.names(platform, author) && !self.is_attached_to(platform, author)
    }

    /// Adds `author` to the block's `accounts`, if they have its name and are not there yet. Returns whether
    /// it did.
    pub(crate) fn attach_to(&mut self, platform: &PlatformId, author: &Name) -> bool {
        let attaches = self.would_attach_to(platform, author);
        self.accounts.extend(attaches.then(|| (platform.clone(), author.clone())));
        attaches
    }

    /// Stores it, in place of an earlier one of its kind on the same name.
    pub(crate) fn put(&self, tx: &mut Tx) -> Result<()> {
        tx.put(&BLOCKS, &self.key(), self)
    }

    /// The stored block of the same kind on the same name and platform, which `put` would replace.
    pub(crate) fn stored(&self, tx: &Tx) -> Result<Option<Self>> {
        tx.get(&BLOCKS, &self.key())
    }

    /// Lifts it.
    pub(crate) fn remove(&self, tx: &mut Tx) {
        tx.remove(&BLOCKS, &self.key());
    }

    pub(crate) fn key(&self) -> (String, String, String) {
        let platform = self.platform.as_ref().map(ToString::to_string).unwrap_or_default();
        (format!("{:?}", self.kind), platform, lasting_spelling(&self.name))
    }

    fn is_attached_to(&self, platform: &PlatformId, author: &Name) -> bool {
        self.accounts.iter().any(|(on, account)| on == platform && account.same_as(author))
    }

    /// Whether the block's name is the name or id of `author`. A block on one platform stops matching by name
    /// once it is attached to an account, so that it does not hit the name's next holder.
    fn names(&self, platform: &PlatformId, author: &Name) -> bool {
        let goes_by_name = self.platform.as_ref().is_none_or(|on| on == platform && self.accounts.is_empty());
        goes_by_name && spellings(author).any(|spelling| spelling == self.name.key())
    }
}

/// The id of the account of `name` if that is known, since a name can pass to someone else, and otherwise the name.
pub(crate) fn lasting_spelling(name: &Name) -> String {
    name.account().map_or_else(|| name.key(), ToString::to_string)
}

/// The name of `author` and the id of their account, in the form in which names are compared.
pub(crate) fn spellings(author: &Name) -> impl Iterator<Item = String> + use<> {
    let id = author.account().map(|id| Name::new(id.as_str()).key());
    [author.key()].into_iter().chain(id).filter(|spelling| !spelling.is_empty())
}

/// Every block and mute.
pub(crate) fn all(tx: &Tx) -> Result<Vec<Block>> {
    tx.scan(&BLOCKS, &()).values().collect()
}
