//! The blocked and muted authors, kept in memory because every read asks.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use moltkeeper_platforms::{Name, PlatformId};

use super::accounts::read_typed;
use super::platform::PlatformAddress;
use crate::records::blocklist::{self, Block, BlockKind, spellings};
use crate::records::directory::{self, PersonId};
use crate::records::inbox::INBOX;
use crate::records::stats::{AUTHORS, TOTALS, Totals};
use crate::{Policy, Result, State, Tx};

#[derive(Default)]
struct Blocks {
    all: Vec<Block>,
    /// For each name and account id in them, its blocks' places in `all`.
    by_spelling: HashMap<String, Vec<usize>>,
}

impl Blocks {
    fn new(all: Vec<Block>) -> Self {
        let mut by_spelling: HashMap<_, Vec<_>> = HashMap::new();
        for (place, block) in all.iter().enumerate() {
            let names = block.accounts.iter().map(|(_, name)| name).chain([&block.name]);
            let own: BTreeSet<_> = names.flat_map(spellings).chain(block.name_in_parent_domain()).collect();
            own.into_iter().for_each(|spelling| by_spelling.entry(spelling).or_default().push(place));
        }
        Self { all, by_spelling }
    }

    /// Those that have the name or id of `author`, and so may hold for them.
    fn near(&self, author: &Name) -> impl Iterator<Item = &Block> {
        let spellings = (!self.all.is_empty()).then(|| spellings(author)).into_iter().flatten();
        spellings
            .filter_map(|spelling| self.by_spelling.get(&spelling))
            .flatten()
            .map(|place| &self.all[*place])
    }
}

/// The authors whose words are never shown or counted.
#[derive(Clone)]
pub struct Blocklist {
    blocks: Arc<RwLock<Blocks>>,
    state: State,
    /// What `blocked_authors` in the settings names.
    configured: Arc<[(Option<PlatformId>, Name)]>,
    platforms: Arc<[Arc<PlatformAddress>]>,
}

impl Blocklist {
    /// It is empty until [`reload`](Self::reload).
    pub(crate) fn new(state: State, policy: &Policy, platforms: &[Arc<PlatformAddress>]) -> Result<Self> {
        let named = policy.blocked_authors.iter().filter(|typed| !Name::new(*typed).key().is_empty());
        let configured =
            named.map(|typed| read_typed(platforms, "blocked_authors", typed)).collect::<Result<_>>()?;
        Ok(Self { blocks: Arc::default(), state, configured, platforms: platforms.into() })
    }

    /// Whether the operator has blocked this name everywhere. For someone on a platform, ask [`hides`](Self::hides).
    pub fn contains(&self, name: &Name) -> bool {
        self.blocks().near(name).any(|block| block.platform.is_none() && block.name.same_as(name))
    }

    /// Whether `author` is blocked or muted on `platform`.
    pub fn hides(&self, platform: &PlatformId, author: &Name) -> bool {
        self.why_hidden(platform, author).is_some()
    }

    /// The firmest of the blocks on `author`, if there is any.
    pub fn why_hidden(&self, platform: &PlatformId, author: &Name) -> Option<BlockKind> {
        self.blocks()
            .near(author)
            .filter(|block| block.covers(platform, author))
            .map(|block| block.kind)
            .max()
    }

    /// Everyone who is hidden on `platform`, the muted first: the accounts that are known, and else the names.
    pub fn hidden_on(&self, platform: &PlatformId) -> Vec<Name> {
        let mut hidden = Vec::new();
        for block in
            self.blocks().all.iter().filter(|block| block.platform.as_ref().is_none_or(|on| on == platform))
        {
            let known = hidden.len();
            hidden
                .extend(block.accounts.iter().filter(|(on, _)| on == platform).map(|(_, name)| name.clone()));
            hidden.extend((hidden.len() == known).then(|| block.name.clone()));
        }
        hidden
    }

    /// How many items wait in the inbox of `platform`, or of all.
    pub fn count_waiting(&self, tx: &Tx, platform: Option<&PlatformId>) -> Result<usize> {
        let mut count = 0;
        for row in tx.scan(&INBOX, &()) {
            let ((from, _), item) = row?;
            let hidden = item.author.is_some_and(|author| self.hides(&from, &author));
            count += usize::from(!hidden && platform.is_none_or(|platform| *platform == from));
        }
        Ok(count)
    }

    /// A platform's totals, without the replies of those who are hidden there.
    pub fn totals(&self, tx: &Tx, platform: &PlatformId) -> Result<Totals> {
        let mut totals = tx.get_or_default(&TOTALS, platform)?;
        let hidden = self.hidden_on(platform).into_iter().map(|name| PersonId::of(tx, platform, &name));
        for author in hidden.collect::<Result<BTreeSet<_>>>()? {
            let theirs = tx.get_or_default(&AUTHORS, &author)?.earned;
            totals.earned.replies = totals.earned.replies.saturating_sub(theirs.replies);
            totals.earned.answers = totals.earned.answers.saturating_sub(theirs.answers);
        }
        Ok(totals)
    }

    /// Takes in a change to the stored blocks or mutes.
    pub async fn reload(&self) -> Result<()> {
        let blocklist = self.clone();
        let reloaded = self.state.write(move |tx| {
            blocklist.follow_settings(tx)?;
            for mut block in blocklist::all(tx)? {
                let mut attached = blocklist.read_as_address(tx, &mut block);
                // The latest holder of a name comes first, and a former one no longer has it.
                for (platform, account) in directory::candidates(tx, &block.name)? {
                    let has_one = block.accounts.iter().any(|(on, _)| *on == platform);
                    attached |= !has_one && block.attach_to(&platform, &account);
                }
                attached.then(|| block.put(tx)).transpose()?;
                block
                    .accounts
                    .iter()
                    .try_for_each(|(on, account)| PersonId::enrol(tx, on, account).map(drop))?;
            }
            blocklist.take_up(tx)
        });
        reloaded.await
    }

    /// Attaches the blocks on a name to `author`, whom `platform` has just shown under it.
    pub(crate) fn meet(&self, tx: &mut Tx, platform: &PlatformId, author: &Name) -> Result<()> {
        let unattached = self
            .blocks()
            .near(author)
            .filter(|block| block.would_attach_to(platform, author))
            .cloned()
            .collect::<Vec<_>>();
        for block in &unattached {
            // It may have been lifted since this list was read.
            if let Some(mut block) = block.stored(tx)? {
                block.attach_to(platform, author);
                block.put(tx)?;
                PersonId::enrol(tx, platform, author)?;
            }
        }
        if unattached.is_empty() { Ok(()) } else { self.take_up(tx) }
    }

    /// Release 0.2 stored a profile's address as if it were a name. Returns whether `block` was such a one.
    fn read_as_address(&self, tx: &mut Tx, block: &mut Block) -> bool {
        let read = block.platform.is_none().then(|| read_typed(&self.platforms, "", block.name.raw()).ok());
        let Some((platform @ Some(_), name)) = read.flatten().filter(|_| block.accounts.is_empty()) else {
            return false;
        };
        block.remove(tx);
        *block = Block { reason: block.reason.take(), ..Block::new(block.kind, platform, name, block.at) };
        true
    }

    /// Makes the stored blocks of the settings those that the settings now name.
    fn follow_settings(&self, tx: &mut Tx) -> Result<()> {
        let block = |(on, name): &(Option<_>, Name)| {
            Block::new(BlockKind::Configured, on.clone(), name.clone(), tx.now())
        };
        let mut new: HashMap<_, _> =
            self.configured.iter().map(block).map(|block| (block.key(), block)).collect();
        for stored in blocklist::all(tx)?.into_iter().filter(|block| block.kind == BlockKind::Configured) {
            if new.remove(&stored.key()).is_none() {
                stored.remove(tx);
            }
        }
        new.values().try_for_each(|block| block.put(tx))
    }

    /// Inside the batch, so that of two reloads at once the later one wins.
    fn take_up(&self, tx: &Tx) -> Result<()> {
        let mut all = blocklist::all(tx)?;
        all.sort_by_key(|block| block.kind);
        *self.blocks.write().unwrap_or_else(PoisonError::into_inner) = Blocks::new(all);
        Ok(())
    }

    fn blocks(&self) -> RwLockReadGuard<'_, Blocks> {
        self.blocks.read().unwrap_or_else(PoisonError::into_inner)
    }
}
