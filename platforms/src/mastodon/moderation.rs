//! Leaving out what Mastodon's own app would hide. The server only marks such statuses, and leaves the hiding
//! to clients.

use super::Mastodon;
use super::api::PAGE;
use super::wire::{Filter, Status};
use crate::lenient::each;
use crate::{Call, Details, Item, ItemId, Result, Untrusted, Withheld};

/// Where a status is being shown. Each of the account's filters lists the places in which it applies.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Inbox,
    Thread,
    Home,
    Profile,
    Public,
}

impl Place {
    fn is_covered_by(self, filter: &Filter) -> bool {
        let name = match self {
            Self::Inbox => "notifications",
            Self::Thread => "thread",
            Self::Home => "home",
            Self::Profile => "account",
            Self::Public => "public",
        };
        filter.context.as_ref().is_none_or(|places| places.iter().any(|place| place == name))
    }
}

/// Decides which statuses of one batch are hidden.
pub(super) struct HidingRules {
    me: ItemId,
    place: Place,
    /// The batch's authors that moderators have limited but that we follow. A limited account stays visible
    /// to its followers.
    followed: Vec<ItemId>,
}

impl HidingRules {
    pub(super) fn withholds(&self, status: &Status) -> Option<Withheld> {
        let author = &status.account;
        let hides = |filter: &Filter| filter.filter_action == "hide" && self.place.is_covered_by(filter);
        if author.id == self.me {
            None
        } else if author.limited == Some(true) && !self.followed.contains(&author.id) {
            Some(Withheld::Limited)
        } else if each(&status.filtered).any(|matched| hides(&matched.filter)) {
            Some(Withheld::Filtered)
        } else {
            (status.muted == Some(true)).then_some(Withheld::MutedThread)
        }
    }

    /// The status that `status` quotes, unless it is hidden. The server includes the quoted status even if
    /// its author is muted or blocked, and shows that only in the quote's `state`.
    pub(super) fn quoted_by(&self, status: &Status) -> Option<Status> {
        let is_accepted = status.quote.as_ref()?.state.as_deref().is_none_or(|state| state == "accepted");
        status.quoted().filter(|quoted| is_accepted && self.withholds(quoted).is_none())
    }
}

/// `item` with no more than its author, its place and its audience.
pub(super) fn without_words(item: Item, why: Withheld) -> Item {
    let Details { audience, recipients, .. } = item.details;
    let details = Details { audience, recipients, ..Details::default() };
    Item { text: Untrusted::default(), details, withheld: Some(why), ..item }
}

impl Mastodon {
    /// The rules for `statuses`. If any of them is by a limited account, this takes a request, to learn
    /// whether we follow that account.
    pub(super) async fn hiding_rules(
        &self,
        call: &Call,
        statuses: &[Status],
        place: Place,
    ) -> Result<HidingRules> {
        let (me, mut limited) = (self.own_id(call).await?, Vec::new());
        for status in statuses {
            let boosted = status.boosted();
            let quoted = boosted.as_ref().unwrap_or(status).quoted();
            for Status { account, .. } in std::iter::once(status).chain(&boosted).chain(&quoted) {
                let is_limited = account.limited == Some(true) && account.id != me;
                if is_limited && limited.len() < PAGE && !limited.contains(&account.id) {
                    limited.push(account.id.clone());
                }
            }
        }
        let relations = self.relations(call, &Vec::from_iter(&limited)).await?;
        let followed = relations.into_iter().filter(|one| one.following == Some(true));
        Ok(HidingRules { me, place, followed: followed.filter_map(|one| one.id).collect() })
    }

    /// `statuses` as items. Those that are hidden at `place` are marked, and come without their words.
    pub(super) async fn items(&self, call: &Call, statuses: &[Status], place: Place) -> Result<Vec<Item>> {
        let rules = self.hiding_rules(call, statuses, place).await?;
        Ok(statuses.iter().map(|status| self.to_item(call, status, &rules)).collect())
    }

    /// Reads the status `id` as an item.
    pub(super) async fn read_item(&self, call: &Call, id: &ItemId, place: Place) -> Result<Item> {
        self.one_item(call, &self.status(call, id).await?, place).await
    }

    /// As [`items`](Self::items), for a single status.
    pub(super) async fn one_item(&self, call: &Call, status: &Status, place: Place) -> Result<Item> {
        let rules = self.hiding_rules(call, std::slice::from_ref(status), place).await?;
        Ok(self.to_item(call, status, &rules))
    }
}
