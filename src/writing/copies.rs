//! Where else a post of ours is, for whoever deletes it in one place.

use moltkeeper_actors::journal::{self, Entry, EntryId, Stage};
use moltkeeper_actors::{Platforms, Result, Tx};
use moltkeeper_platforms::{PlatformId, Ref, Untrusted};
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::takedown;
use crate::memory::our_texts;

/// The other copies of a post. They are known for as long as the journal keeps it.
#[derive(Default)]
pub(crate) struct Copies {
    pub(crate) standing: Vec<StandingCopy>,
    /// Those that may be on their platforms, at no address that we know.
    pub(crate) in_doubt: Vec<(PlatformId, EntryId)>,
    /// Those that are still in the outbox.
    pub(crate) unsent: Vec<EntryId>,
    /// Those that have left the outbox without being sent.
    pub(crate) never_sent: Vec<EntryId>,
}

#[derive(Serialize)]
pub(crate) struct StandingCopy {
    /// The copy, or the first part that is left of its chain.
    pub(crate) r#ref: Ref,
    pub(crate) can_be_deleted: bool,
    /// Whether it is hidden until its challenge is answered. A take-down of any copy deletes such a one unasked,
    /// since it would otherwise appear after the operator's "no".
    #[serde(skip)]
    pub(crate) is_pending: bool,
    /// What it says now, unless that is private or no longer kept.
    #[serde(skip)]
    pub(crate) words: Option<Untrusted>,
}

impl Copies {
    /// The copies of `item`. Makes no request.
    pub(crate) async fn of(platforms: &Platforms, item: &Ref) -> Result<Self> {
        let item = item.clone();
        let found = platforms.state().read(move |tx| {
            let mut copies = Self::default();
            if let Some(original) = journal::maker_of(tx, &item.platform, &item.locator.id)? {
                journal::copies_of(tx, &original)?.iter().try_for_each(|copy| copies.add(tx, copy))?;
            }
            Ok(copies)
        });
        let mut copies = found.await?;
        for copy in &mut copies.standing {
            if let Ok(platform) = platforms.get(copy.r#ref.platform.as_str()) {
                copy.can_be_deleted = takedown::can_delete(&platform, &copy.r#ref.locator).await;
            }
        }
        Ok(copies)
    }

    fn add(&mut self, tx: &Tx, copy: &Entry) -> Result<()> {
        match (&copy.stage, copy.items().first()) {
            // Nobody can see what has failed its challenge.
            (Stage::Stranded | Stage::ChallengeFailed { .. }, _) => {}
            (Stage::NotSent { .. }, None) => self.never_sent.push(copy.id),
            (stage, None) if stage.is_unsent() => self.unsent.push(copy.id),
            (_, None) => self.in_doubt.push((copy.platform.clone(), copy.id)),
            (_, Some(first)) => {
                let parts = journal::whole_chain(tx, &copy.platform, first)?;
                let Some(part) = parts.into_iter().find(|part| !part.deleted) else { return Ok(()) };
                let said = our_texts::find(tx, &copy.platform, &part.locator.id)?;
                let words =
                    said.filter(|said| !said.audience.is_private()).map(|said| Untrusted::new(said.body()));
                let r#ref = Ref::new(&copy.platform, &part.locator);
                let is_pending = copy.stage.is_challenged();
                self.standing.push(StandingCopy { r#ref, can_be_deleted: false, is_pending, words });
            }
        }
        Ok(())
    }

    /// Those that a take-down offers to delete.
    pub(crate) fn deletable(&self) -> impl Iterator<Item = &Ref> {
        self.standing.iter().filter(|copy| copy.can_be_deleted).map(|copy| &copy.r#ref)
    }

    /// A digest of that offer, which accepting it carries. `None` if there is nothing to offer.
    pub(crate) fn fingerprint(&self) -> Option<String> {
        let offered = String::from_iter(self.deletable().map(|copy| format!("{copy}\n")));
        (!offered.is_empty()).then(|| hex::encode(&Sha256::digest(offered)[..6]))
    }
}
