//! An open item as results show it, with what we know of its author and of our reply to it.

use moltkeeper_actors::journal::{self, EntryId};
use moltkeeper_actors::{CallInfo, PlatformHandle, Result, Tx};
use moltkeeper_platforms::{Directness, Name, Ref, Time, Untrusted};
use serde::Serialize;

use super::item::{Canned, Rejection};
use super::items;
use super::list::InboxView;
use super::ranking::{self, Waiting, first_page};
use crate::details::ShownDetails;
use crate::memory::acquaintance::Acquaintance;
use crate::people::WithBlocklist;
use crate::people::contacts::Restraint;
use crate::render::words;

/// Something that was said to us, as results show it.
#[derive(Serialize)]
pub(crate) struct InboxMessage {
    pub(crate) r#ref: Ref,
    pub(crate) kind: Directness,
    /// `None` if the author could not be found out.
    #[serde(serialize_with = "words::name_option")]
    pub(crate) author: Option<Name>,
    #[serde(serialize_with = "words::plain")]
    pub(crate) text: Untrusted,
    /// What it answers, or the title of its thread.
    #[serde(serialize_with = "words::plain_option")]
    pub(crate) context: Option<Untrusted>,
    pub(crate) created_at: Time,
    /// Our reply to it, if that is in the outbox.
    pub(crate) reply_entry: Option<EntryId>,
    /// Why its author is not to be answered freely, if that is so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) restraint: Option<Restraint>,
    /// Our past with its author, if we have one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) known: Option<Acquaintance>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) canned: Option<Canned>,
    /// Whether the agent has dismissed its author twice and never answered them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) author_dismissed: bool,
    /// Set if the operator rejected our latest reply to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) rejection: Option<Rejection>,
    #[serde(flatten)]
    pub(crate) details: ShownDetails,
    /// Whether nothing keeps the agent from answering it, now or ever, so that not answering is its choice.
    #[serde(skip)]
    is_up_to_agent: bool,
}

impl InboxMessage {
    /// `None` if the item has left the inbox, until its author has been looked up, and for one who turns out to be blocked.
    fn of(
        tx: &mut Tx,
        platform: &PlatformHandle,
        Waiting { summary, rank, .. }: &Waiting,
        reply: Option<EntryId>,
    ) -> Result<Option<Self>> {
        let Some(item) = summary.item(tx)? else { return Ok(None) };
        let (id, blocklist) = (platform.id(), platform.blocklist());
        let Some(author) = item.author.clone().filter(|author| !blocklist.hides(id, author)) else {
            return Ok(None);
        };
        let restraint = if reply.is_none() { ranking::restraint(tx, platform, &item)? } else { None };
        let mut known = Acquaintance::with(tx, id, &author)?;
        // The item's context shows those words already.
        if let Some(known) = known.as_mut().filter(|known| known.last_reply == item.parent) {
            known.last_said = None;
        }
        let canned = item.canned();
        let details = ShownDetails::of(&item.details, id, blocklist);
        let about = details.in_reply_to.as_ref().or(details.our_quoted_post());
        let context = about.map_or(item.context, |about| about.text.clone());
        Ok(Some(Self {
            author: Some(author).filter(|name| !name.is_unknown()),
            r#ref: Ref::new(id, &item.locator),
            kind: item.directness,
            text: item.text,
            context: context.filter(|context| !context.is_blank()),
            created_at: item.at,
            reply_entry: reply,
            restraint,
            known,
            canned,
            author_dismissed: summary.is_by_dismissed_author(),
            rejection: item.rejection.filter(|_| reply.is_none()),
            details,
            is_up_to_agent: !rank.group.platform_takes_no_reply
                && reply.is_none()
                && !matches!(restraint, Some(Restraint::Capped { .. })),
        }))
    }
}

impl InboxView<'_> {
    /// The `count` most pressing of `waiting` that can be shown and are not canned. Gathered comments come after
    /// the items that start a session at the next slot, or they could hide the mention that started this one.
    pub(crate) async fn first_real(
        &self,
        mut waiting: Vec<Waiting>,
        count: usize,
    ) -> Result<Vec<InboxMessage>> {
        waiting.retain(|one| one.summary.has_author && !one.is_canned());
        self.messages(first_page(&waiting, count, |one| (one.rank.group, one.is_gathered, one.rank))).await
    }

    /// Reads `waiting` in full. One that has left the inbox meanwhile is left out.
    pub(super) async fn messages(&self, waiting: Vec<&Waiting>) -> Result<Vec<InboxMessage>> {
        let mut first = Vec::new();
        for one in waiting {
            first.push((self.platforms.get(one.summary.platform.as_str())?, one.clone()));
        }
        let read = self.state.write(move |tx| {
            let (outbox, mut messages) = (journal::open_entries(tx)?, Vec::new());
            for (platform, one) in first {
                let reply = ranking::replies_in(&outbox, platform.id()).get(&one.summary.id).copied();
                messages.extend(InboxMessage::of(tx, &platform, &one, reply)?);
            }
            Ok(messages)
        });
        read.await
    }

    /// Records that `call` was shown `messages`, so that those which it leaves start no further session.
    pub(crate) async fn note_shown(&self, call: &CallInfo, messages: &[InboxMessage]) -> Result<()> {
        let Some(recipient) = call.recipient().filter(|_| !messages.is_empty()) else { return Ok(()) };
        let could_answer = |message: &InboxMessage| call.engages() && message.is_up_to_agent;
        let shown: Vec<_> =
            messages.iter().map(|message| (message.r#ref.clone(), could_answer(message))).collect();
        let noted = self.state.write(move |tx| {
            shown.iter().try_for_each(|(item, could)| {
                items::note_shown(tx, &item.platform, &item.locator.id, recipient, *could)
            })
        });
        noted.await
    }
}
