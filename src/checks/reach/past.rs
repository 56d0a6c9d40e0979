//! Adds what the store knows of our dealings with each person whom a write would reach. Makes no request.

use moltkeeper_actors::journal::{self, Place};
use moltkeeper_actors::{PlatformHandle, Result, Tx};
use moltkeeper_platforms::{Account, Directness, Locator, PlatformId, Remark};

use super::Reach;
use crate::inbox::items;
use crate::people::detect::mentions;
use crate::people::directory::{self, PersonId};
use crate::people::speakers;
use crate::shown;
use crate::tracking::{stats, threads};

/// How many lately read items of each person are checked for a request to stop.
const REMARKS_HEARD: usize = 10;

impl Reach {
    /// Adds what the store knows of each person. What we have lately read from them is recorded first, so
    /// that a request to stop holds even if the inbox has not been fetched since they made it.
    pub(super) async fn recall(
        mut self,
        platform: &PlatformHandle,
        account: Account,
        locator: Option<Locator>,
        target: Option<Remark>,
    ) -> Result<Self> {
        let mut read: Vec<Remark> = Vec::new();
        for person in &mut self.people {
            let theirs = shown::recent(platform).by(&person.name, REMARKS_HEARD);
            person.seen = !theirs.is_empty();
            read.extend(theirs.into_iter().filter(|remark| remark.at.is_some()));
        }
        let recalled = platform.write_store(move |tx, on| {
            let is_to_us = locator.as_ref().map(|locator| items::addressed_us(tx, on, &locator.id));
            let mut target_is_to_us = is_to_us.transpose()?.unwrap_or(false);
            for remark in target.iter().chain(&read) {
                if let Some(directness) = directness(tx, on, &account, remark)? {
                    speakers::hear(tx, on, remark, directness)?;
                    target_is_to_us |= locator.as_ref().is_some_and(|locator| locator.id == remark.id);
                }
            }
            for person in &mut self.people {
                if person.name.account().is_none() && !person.unresolved {
                    let holder =
                        directory::look_up(tx, on, &person.name)?.filter(|met| met.same_as(&person.name));
                    person.name =
                        person.name.clone().with_account(holder.and_then(|met| met.account().cloned()));
                }
                let known_as = PersonId::of(tx, on, &person.name)?;
                let has_replied = stats::author(tx, &known_as)?.is_some_and(|stats| stats.earned.replies > 0);
                person.acquainted = has_replied || speakers::has_addressed_us(tx, &known_as)?;
                // In a chat room one answers people by naming them, so anyone who spoke to us in the last day
                // has invited an answer.
                let answered_in_room =
                    self.place == Some(Place::Room) && speakers::spoke_today(tx, &known_as)?;
                person.invited = (person.is_addressee && target_is_to_us) || answered_in_room;
            }
            Ok(self)
        });
        recalled.await
    }
}

/// How `remark` addresses us, if it does.
fn directness(
    tx: &Tx,
    platform: &PlatformId,
    account: &Account,
    remark: &Remark,
) -> Result<Option<Directness>> {
    if let Some((_, item)) = items::find(tx, platform, &remark.id)? {
        return Ok(Some(item.directness));
    }
    if let Some(parent) = &remark.parent {
        if threads::find(tx, platform, parent)?.is_some_and(|thread| thread.posted_at.is_some()) {
            return Ok(Some(Directness::Comment));
        }
        if journal::is_ours(tx, platform, parent)? {
            return Ok(Some(Directness::Reply));
        }
    }
    let names_us = mentions(remark.text.raw()).iter().any(|mention| {
        account.is(&mention.name) || account.alias.as_ref().is_some_and(|alias| alias.same_as(&mention.name))
    });
    Ok(names_us.then_some(Directness::Mention))
}
