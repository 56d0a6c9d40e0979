//! Looking for a write whose answer was lost. Sending it again with the same idempotency key would not be
//! safe: Mastodon remembers a key for only an hour, and other servers ignore it.

use super::api::fetch_page;
use super::prepare::Draft;
use super::read::MAX_DESCENDANTS;
use super::wire::{Relation, Status};
use super::{Mastodon, text};
use crate::error::unless_gone;
use crate::same_text::same_text;
use crate::writes::draft_of;
use crate::{Action, Call, ItemId, Outgoing, Receipt, Request, Result, Time, Untrusted};

const MAX_PAGES: usize = 5;
/// The most statuses that are compared with the write. Fetching the source text of each one costs a request.
const MAX_CANDIDATES: usize = 10;

/// Statuses that may be a write, and whether nothing was left out.
type Listing = (Vec<Status>, bool);

impl Mastodon {
    pub(super) fn statuses_by(&self, call: &Call, account: &ItemId) -> Request {
        self.get(call, &["v1", "accounts", account.as_str(), "statuses"])
    }

    /// When our latest status was written, by the server's clock.
    pub(super) async fn newest_own_time(&self, call: &Call, me: &ItemId) -> Result<Option<Time>> {
        let page = fetch_page(self.statuses_by(call, me), 1, None).await?;
        Ok(page.statuses.items.first().and_then(|status| status.created_at).map(|stamp| stamp.0))
    }

    pub(super) async fn look_for(&self, call: &Call, write: &Outgoing) -> Result<Option<Receipt>> {
        let done = match &write.action {
            Action::Post { .. } | Action::Reply { .. } => return self.look_for_status(call, write).await,
            // An edit may change as little as one space, so compare the source text exactly, apart from how
            // mentions are spelled.
            Action::Edit { target, .. } => {
                self.own_id(call).await?;
                let plain = |text: &str| text::with_plain_mentions(text.trim(), &self.hosts());
                plain(&self.source(call, &target.id).await?) == plain(write.text())
            }
            Action::Delete { target } => unless_gone(self.status(call, &target.id).await)?.is_none(),
            Action::Follow { name, follow } => {
                let relations = self.relations(call, &[&self.look_up(call, name).await?.id]).await?;
                let awaits_consent = relations.iter().any(Relation::is_only_requested);
                let has_arrived = awaits_consent || relations.iter().any(|one| one.following == Some(true));
                return Ok((*follow == has_arrived).then(|| Receipt { awaits_consent, ..Receipt::default() }));
            }
            Action::Describe { text } => {
                same_text(&self.own_account(call).await?.note.unwrap_or_default().0, text)
            }
            Action::LabelAsBot => self.own_account(call).await?.bot == Some(true),
            Action::Repost { undo, .. } => self.has_boosted(call, write).await? != *undo,
            Action::Vote { .. } => false,
        };
        Ok(done.then(Receipt::default))
    }

    async fn look_for_status(&self, call: &Call, write: &Outgoing) -> Result<Option<Receipt>> {
        let me = self.own_id(call).await?;
        let draft: Draft = draft_of(write)?;
        let (mut listed, mut complete) = match &draft.in_reply_to_id {
            Some(parent) => match unless_gone(self.context(call, parent).await)? {
                Some(context) => {
                    let mut under = context.descendants;
                    let complete = under.dropped == 0 && under.items.len() < MAX_DESCENDANTS;
                    let answers_it =
                        |status: &Status| status.in_reply_to_id.as_ref().is_some_and(|id| id.0 == *parent);
                    under.items.retain(answers_it);
                    (under.items, complete)
                }
                // The parent has been deleted. Our reply could still exist without it, so search our own
                // statuses.
                None => self.written_since(call, write, &me).await?,
            },
            None => {
                let (mut ours, complete) = self.written_since(call, write, &me).await?;
                ours.retain(|status| status.in_reply_to_id.is_none());
                (ours, complete)
            }
        };
        listed.retain(|status| status.account.id == me && status.reblog.is_none());
        let mut candidates: Vec<_> = listed.iter().map(|status| self.own_item(status)).collect();
        candidates.retain(|item| !write.is_other_write(item));
        complete &= candidates.len() <= MAX_CANDIDATES;
        candidates.truncate(MAX_CANDIDATES);
        for item in &mut candidates {
            item.text = Untrusted::new(self.source(call, &item.locator.id).await?);
        }
        let Some(receipt) = write.settle_among(&candidates, complete)? else { return Ok(None) };
        let is_it = |status: &&Status| receipt.locator.as_ref().is_some_and(|at| at.id == status.id.0);
        let awaits_consent = listed.iter().find(is_it).is_some_and(Status::quote_is_pending);
        Ok(Some(Receipt { awaits_consent, ..receipt }))
    }

    /// Our statuses from the time of `write` on.
    async fn written_since(&self, call: &Call, write: &Outgoing, me: &ItemId) -> Result<Listing> {
        let (mut ours, mut complete) = self.back_to(write, me, || self.statuses_by(call, me)).await?;
        // snac lists our private statuses only in the home timeline. It is recognised by its account ids,
        // which are hashes of 32 characters.
        let is_snac = me.as_str().len() == 32;
        if write.audience().is_private() && is_snac {
            let (private, all) =
                self.back_to(write, me, || self.get(call, &["v1", "timelines", "home"])).await?;
            ours.extend(private.into_iter().filter(|status| status.audience().is_private()));
            complete &= all;
        }
        Ok((ours, complete))
    }

    /// Our statuses in the list that `list` requests, paging back until one is reached that existed before
    /// `write` was sent.
    async fn back_to(&self, write: &Outgoing, me: &ItemId, list: impl Fn() -> Request) -> Result<Listing> {
        let landmark = write.prepared.landmark.as_ref().and_then(|time| time.parse::<Time>().ok());
        let (mut ours, mut complete, mut max_id) = (Vec::new(), true, None);
        for _ in 0..MAX_PAGES {
            let page = fetch_page(list(), usize::MAX, max_id.as_deref()).await?;
            complete &= page.statuses.dropped == 0;
            let mut reached = false;
            // Do not stop within a page, since statuses from the same second can come in any order.
            let statuses = page.statuses.items.into_iter().map(Status::itself);
            for status in statuses.filter(|status| status.account.id == *me) {
                let is_older = status.created_at.is_some_and(|at| Some(at.0) < landmark);
                reached |= is_older || write.came_after(&self.own_item(&status));
                ours.extend((!is_older).then_some(status));
            }
            max_id = page.next.filter(|_| !reached);
            if max_id.is_none() {
                return Ok((ours, complete));
            }
        }
        Ok((ours, false))
    }
}
