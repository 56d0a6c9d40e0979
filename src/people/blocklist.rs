//! The blocked and muted authors. They are kept in memory because every read is filtered by them.
//!
//! The platforms are not told of a block or a mute, so a feed still shows their own counts of comments. Inbox
//! items that were waiting come back when their author is let in again, and those that arrived meanwhile do
//! not.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use moltkeeper_actors::{Platforms, Result, State, Tx};
use moltkeeper_platforms::{Name, PlatformId};

use super::accounts::{Client, client_of, read_typed};
use super::blocks::{self, Block, BlockKind, spellings};
use super::directory::{self, PersonId};
use crate::app::WithApp;

#[derive(Default)]
struct Blocks {
    all: Vec<Block>,
    /// For each name and account id that a block mentions, the indexes in `all` of the blocks that mention
    /// it.
    by_spelling: HashMap<String, Vec<usize>>,
    revision: u64,
}

impl Blocks {
    fn new(all: Vec<Block>, revision: u64) -> Self {
        let mut by_spelling: HashMap<_, Vec<_>> = HashMap::new();
        for (place, block) in all.iter().enumerate() {
            let names = block.accounts.iter().map(|(_, name)| name).chain([&block.name]);
            let own: BTreeSet<_> = names.flat_map(spellings).chain(block.name_in_parent_domain()).collect();
            own.into_iter().for_each(|spelling| by_spelling.entry(spelling).or_default().push(place));
        }
        Self { all, by_spelling, revision }
    }

    /// The blocks that mention the name or id of `author`. Only these can apply to that author.
    fn near(&self, author: &Name) -> impl Iterator<Item = &Block> {
        let spellings = (!self.all.is_empty()).then(|| spellings(author)).into_iter().flatten();
        let places = spellings.filter_map(|spelling| self.by_spelling.get(&spelling)).flatten();
        places.map(|place| &self.all[*place])
    }
}

/// The authors whose words are never shown or counted.
#[derive(Clone, Default)]
pub(crate) struct Blocklist {
    blocks: Arc<RwLock<Blocks>>,
}

impl Blocklist {
    /// Whether the operator has blocked this name everywhere. For someone on a platform, ask [`hides`](Self::hides).
    pub(crate) fn contains(&self, name: &Name) -> bool {
        self.blocks().near(name).any(|block| block.platform.is_none() && block.name.same_as(name))
    }

    /// Whether `author` is blocked or muted on `platform`.
    pub(crate) fn hides(&self, platform: &PlatformId, author: &Name) -> bool {
        self.why_hidden(platform, author).is_some()
    }

    /// The kind of block that hides `author`, if any does. Of several, the one that is hardest to lift is
    /// given.
    pub(crate) fn why_hidden(&self, platform: &PlatformId, author: &Name) -> Option<BlockKind> {
        let blocks = self.blocks();
        blocks.near(author).filter(|block| block.covers(platform, author)).map(|block| block.kind).max()
    }

    /// The blocks and mutes that hide `author` on `platform`.
    pub(crate) fn on(&self, platform: &PlatformId, author: &Name) -> Vec<Block> {
        self.blocks().all.iter().filter(|block| block.covers(platform, author)).cloned().collect()
    }

    /// Every block and mute, the newest first.
    pub(crate) fn newest_first(&self) -> Vec<Block> {
        let mut all = self.blocks().all.clone();
        all.sort_by_key(|block| std::cmp::Reverse(block.at));
        all
    }

    /// Everyone who is hidden on `platform`, the muted first. A block contributes the accounts that it is
    /// attached to there, or just its name if there are none.
    pub(crate) fn hidden_on(&self, platform: &PlatformId) -> Vec<Name> {
        let mut hidden = Vec::new();
        let applies = |block: &&Block| block.platform.as_ref().is_none_or(|on| on == platform);
        for block in self.blocks().all.iter().filter(applies) {
            let known = hidden.len();
            let accounts = block.accounts.iter().filter(|(on, _)| on == platform);
            hidden.extend(accounts.map(|(_, name)| name.clone()));
            hidden.extend((hidden.len() == known).then(|| block.name.clone()));
        }
        hidden
    }

    /// A number that grows whenever the list may have changed.
    pub(crate) fn revision(&self) -> u64 {
        self.blocks().revision
    }

    /// Reloads the list after the stored blocks or mutes have changed, and attaches each block to the
    /// accounts that we know under its name.
    pub(crate) async fn reload(&self, state: &State) -> Result<()> {
        let blocklist = self.clone();
        let reloaded = state.write(move |tx| {
            for mut block in blocks::all(tx)? {
                let mut attached = false;
                // `candidates` lists a name's latest holder first. `attach_to` skips a former holder, because
                // that account has another name.
                for (platform, account) in directory::candidates(tx, &block.name)? {
                    let has_one = block.accounts.iter().any(|(on, _)| *on == platform);
                    attached |= !has_one && block.attach_to(&platform, &account);
                }
                if attached {
                    block.put(tx)?;
                }
                for (on, account) in &block.accounts {
                    PersonId::enrol(tx, on, account)?;
                }
            }
            blocklist.take_up(tx)
        });
        reloaded.await
    }

    /// Attaches every block on the name of `author` to their account, which `platform` has just shown under
    /// that name. The block then follows the account through a rename.
    pub(crate) fn meet(&self, tx: &mut Tx, platform: &PlatformId, author: &Name) -> Result<()> {
        let would_attach = |block: &&Block| block.would_attach_to(platform, author);
        let unattached: Vec<_> = self.blocks().near(author).filter(would_attach).cloned().collect();
        for block in &unattached {
            // Read the block from the store, because it may have been lifted since the list in memory was
            // loaded.
            if let Some(mut block) = block.stored(tx)? {
                block.attach_to(platform, author);
                block.put(tx)?;
                PersonId::enrol(tx, platform, author)?;
            }
        }
        if unattached.is_empty() { Ok(()) } else { self.take_up(tx) }
    }

    /// Replaces the list in memory with the stored blocks. It runs inside a store batch, so that when two
    /// reloads overlap, the later one wins.
    fn take_up(&self, tx: &Tx) -> Result<()> {
        let mut all = blocks::all(tx)?;
        all.sort_by_key(|block| block.kind);
        let blocks = Blocks::new(all, self.revision() + 1);
        *self.blocks.write().unwrap_or_else(PoisonError::into_inner) = blocks;
        Ok(())
    }

    fn blocks(&self) -> RwLockReadGuard<'_, Blocks> {
        self.blocks.read().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Adds and removes stored blocks of the kind `Configured` until they match `blocked_authors` in the
/// settings.
pub(super) async fn follow_settings(platforms: &Platforms) -> Result<()> {
    let (mut wanted, settings) = (HashMap::new(), &platforms.app().settings);
    let clients = every_client(platforms);
    for typed in settings.file.blocked_authors.iter().filter(|typed| !Name::new(*typed).key().is_empty()) {
        let (on, name) = read_typed(&clients, "blocked_authors", typed)?;
        let block = Block::new(BlockKind::Configured, on, name, platforms.now());
        wanted.insert(block.key(), block);
    }
    let followed = platforms.state().write(move |tx| {
        for stored in blocks::all(tx)?.into_iter().filter(|block| block.kind == BlockKind::Configured) {
            if wanted.remove(&stored.key()).is_none() {
                stored.remove(tx);
            }
        }
        wanted.values().try_for_each(|block| block.put(tx))
    });
    followed.await
}

/// The clients of all platforms, including those that are turned off, since a block may be given as a profile
/// address on one of those too.
pub(crate) fn every_client(platforms: &Platforms) -> Vec<Client> {
    let in_use: Vec<_> = platforms.all().iter().map(client_of).collect();
    let ids: Vec<_> = in_use.iter().map(|(id, _)| id.clone()).collect();
    let unused = platforms.app().settings.unused_platforms(&ids).into_iter();
    in_use.into_iter().chain(unused.map(|setup| (setup.platform.spec().id, setup.platform))).collect()
}
