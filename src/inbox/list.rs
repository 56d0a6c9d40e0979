//! One inbox over all platforms: what was said to us, the most pressing first.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use futures::future::join_all;
use moltkeeper_actors::journal::{self, EntryId};
use moltkeeper_actors::{CallInfo, Failure, PlatformHandle, Result, State};
use moltkeeper_platforms::{Action, Directness, Name, PlatformId, Ref, Time, Untrusted};
use serde::Serialize;

use super::assess;
use super::fetch::owns_inbox;
use super::item::{Canned, InboxItem, Rejection};
use super::items::{self, InboxList};
use crate::app::WithApp;
use crate::health::availability;
use crate::memory::acquaintance::Acquaintance;
use crate::people::blocklist::Blocklist;
use crate::people::contacts::{Restraint, restraint_on_reply};
use crate::people::directory::PersonId;
use crate::reads::details::ShownDetails;
use crate::render::{failure, words};
use crate::shown::paging::Paging;
use crate::tracking::{stats, trust};

/// The stored inbox, without what blocked authors wrote.
#[derive(Clone, Copy)]
pub(crate) struct InboxView<'a> {
    pub(super) state: &'a State,
    pub(super) blocklist: &'a Blocklist,
    /// Which items are listed and checked.
    pub(super) list: InboxList,
}

/// An open item, with what its place in the order depends on.
pub(crate) struct Waiting {
    pub(crate) platform: PlatformId,
    pub(crate) item: InboxItem,
    known: Option<Acquaintance>,
    /// Our reply to it, if that is in the outbox.
    reply: Option<EntryId>,
    restraint: Option<Restraint>,
    /// Whether an agent was shown it and ended its session well.
    was_left: bool,
    /// Whether its platform takes a reply now.
    takes_replies: bool,
    rank: u32,
}

impl Waiting {
    /// Whether a reply could be written now, and has not been.
    fn can_be_answered(&self) -> bool {
        self.reply.is_none() && !self.restraint.is_some_and(Restraint::forbids_reply)
    }

    pub(crate) fn is_canned(&self) -> bool {
        self.item.canned().is_some()
    }

    /// Whether it is worth a session's time.
    pub(crate) fn needs_an_answer(&self) -> bool {
        self.can_be_answered() && !self.is_canned()
    }

    /// Whether it is a reason to start a session. A briefing shows these first, so that the session is the last for them.
    pub(crate) fn starts_a_session(&self) -> bool {
        self.needs_an_answer() && self.takes_replies && !self.was_left && self.item.author.is_some()
    }
}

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
    /// Set if the operator rejected our latest reply to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) rejection: Option<Rejection>,
    #[serde(flatten)]
    pub(crate) details: ShownDetails,
    /// Whether nothing keeps the agent from answering it, now or ever, so that not answering is its choice.
    #[serde(skip)]
    is_up_to_agent: bool,
}

/// How fetching from one platform went.
#[derive(Serialize)]
pub(crate) struct InboxCheck {
    pub(crate) platform: PlatformId,
    pub(crate) has_more: bool,
    #[serde(serialize_with = "failure::as_optional_error")]
    pub(crate) error: Option<Failure>,
}

/// The inbox of some platforms, after fetching from them.
pub(crate) struct InboxContents {
    pub(crate) messages: Vec<InboxMessage>,
    /// How many more are withheld until their authors are looked up.
    pub(crate) awaiting_author: usize,
    pub(crate) checks: Vec<InboxCheck>,
}

/// Which items to dismiss.
pub(crate) struct Unwanted {
    pub(crate) refs: Vec<Ref>,
    pub(crate) older_than_days: Option<u32>,
    pub(crate) canned: bool,
}

#[derive(Serialize)]
pub(crate) struct Dismissal {
    pub(crate) dismissed: usize,
    /// How many items still wait, on all platforms.
    pub(crate) total: usize,
    pub(crate) not_in_inbox: Vec<Ref>,
}

impl<'a> InboxView<'a> {
    pub(crate) fn new(state: &'a State, blocklist: &'a Blocklist) -> Self {
        Self { state, blocklist, list: InboxList::Waiting }
    }

    /// The same for what was too old when first seen.
    pub(crate) fn set_aside(self) -> Self {
        Self { list: InboxList::SetAside, ..self }
    }

    /// Fetches what is new on `platforms`, and returns all that waits there.
    pub(crate) async fn read(&self, platforms: &[PlatformHandle]) -> Result<InboxContents> {
        let checks = platforms
            .iter()
            .map(|platform| async { InboxCheck::new(platform, self.refresh(platform).await) });
        let checks = join_all(checks).await;
        let waiting = self.ranked(platforms).await?;
        let total = waiting.len();
        let messages: Vec<_> = waiting.into_iter().filter_map(|waiting| self.message(waiting)).collect();

        // If no platform that has credentials answered, an empty inbox would claim more than we know.
        let any_answered = platforms
            .iter()
            .zip(&checks)
            .any(|(platform, check)| check.error.is_none() && platform.spec().missing_setting.is_none());
        match checks.iter().find_map(|check| check.error.as_ref()) {
            Some(failure) if messages.is_empty() && !any_answered => Err(failure.clone()),
            _ => Ok(InboxContents { awaiting_author: total - messages.len(), messages, checks }),
        }
    }

    /// Closes the items that `refs` name, and those on the `chosen` platforms that are old enough or canned.
    pub(crate) async fn dismiss(
        &self,
        all: &[PlatformHandle],
        chosen: &[PlatformHandle],
        Unwanted { refs, older_than_days, canned }: Unwanted,
    ) -> Result<Dismissal> {
        for platform in all {
            if !owns_inbox(platform).await? {
                // If the account cannot be learned now, its platform is left out below.
                drop(platform.account().await);
            }
        }
        if canned {
            // Ranking takes back the marks that have no evidence, which must come before any item is dismissed.
            self.ranked(chosen).await?;
            self.set_aside().ranked(chosen).await?;
        }
        let (all_ids, chosen) = (owned(all).await?, owned(chosen).await?);
        let closed = self.state.write(move |tx| {
            let (mut keys, mut not_in_inbox) = (Vec::new(), Vec::new());
            for item in refs {
                let key = (item.platform.clone(), item.locator.id.clone());
                let is_open = all_ids.contains(&key.0) && items::find(tx, &key.0, &key.1)?.is_some();
                if is_open { keys.push(key) } else { not_in_inbox.push(item) }
            }
            for (platform, item) in
                [items::everywhere(tx, InboxList::Waiting)?, items::everywhere(tx, InboxList::SetAside)?]
                    .concat()
            {
                let key = (platform, item.locator.id.clone());
                let old = older_than_days.is_some_and(|days| (tx.now() - item.at).num_days() >= days.into());
                let is_unwanted = old || canned && item.canned().is_some();
                keys.extend((is_unwanted && chosen.contains(&key.0)).then_some(key));
            }
            let mut dismissed = 0;
            for (platform, id) in &keys {
                dismissed += usize::from(items::close(tx, platform, id)?.is_some());
            }
            Ok((dismissed, not_in_inbox))
        });
        let (dismissed, not_in_inbox) = closed.await?;
        Ok(Dismissal { dismissed, total: self.ranked(all).await?.len(), not_in_inbox })
    }

    /// Leaves in `messages` those that come after the first `offset` of this list.
    pub(crate) async fn page(
        &self,
        call: &CallInfo,
        platforms: &[PlatformHandle],
        offset: usize,
        messages: &mut Vec<InboxMessage>,
    ) -> Result<Paging> {
        let ids: Vec<&str> = platforms.iter().map(|platform| platform.id().as_str()).collect();
        let list = format!("inbox {} {}", self.list as u8, ids.join(" "));
        Paging::resume(self.state, call, list, offset, messages, |message| &message.r#ref).await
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

    /// How many items on `platforms` were too old when first seen.
    pub(crate) async fn count_set_aside(&self, platforms: &[PlatformHandle]) -> Result<usize> {
        let platforms = owned(platforms).await?;
        let authors = self.state.read(move |tx| {
            let all = items::everywhere(tx, InboxList::SetAside)?.into_iter();
            Ok(all
                .filter(|(on, _)| platforms.contains(on))
                .map(|(on, item)| (on, item.author))
                .collect::<Vec<_>>())
        });
        Ok(authors.await?.iter().filter(|(platform, author)| !self.hides(platform, author.as_ref())).count())
    }

    /// The open items on `platforms`, the most pressing first.
    pub(crate) async fn ranked(&self, platforms: &[PlatformHandle]) -> Result<Vec<Waiting>> {
        let rules = |platform: &PlatformHandle| {
            (platform.id().clone(), (platform.spec().shape, platform.conduct().clone()))
        };
        let rules: HashMap<_, _> = platforms.iter().map(rules).collect();
        let mut taking_replies = HashSet::new();
        for platform in platforms {
            taking_replies
                .extend(availability::takes_replies(platform).await?.then(|| platform.id().clone()));
        }
        let rehearses = platforms.iter().any(|platform| platform.call().rehearses());
        let (platforms, list) = (owned(platforms).await?, self.list);
        let all = self.state.write(move |tx| {
            let outbox = journal::open_entries(tx)?;
            let mut all = Vec::new();
            let mut rows = Vec::new();
            for platform in &platforms {
                rows.extend(items::on(tx, list, platform)?.into_iter().map(|item| (platform.clone(), item)));
            }
            assess::judge_marks_again(tx, &mut rows)?;
            for (platform, item) in rows {
                let answers =
                    |action: &Action| matches!(action, Action::Reply { to, .. } if to.id == item.locator.id);
                let reply = outbox
                    .iter()
                    .find(|entry| entry.platform == platform && answers(&entry.action))
                    .map(|entry| entry.id);
                let author = item
                    .author
                    .as_ref()
                    .map(|name| stats::author(tx, &PersonId::of(tx, &platform, name)?))
                    .transpose()?
                    .flatten();
                let rank = rank(&item, author.map_or(0, |stats| trust::score(&stats)), tx.now());
                let restraint = match rules.get(&platform).filter(|_| reply.is_none()).zip(item.remark()) {
                    Some(((shape, conduct), said)) => {
                        restraint_on_reply(tx, conduct, (&platform, *shape), &item.locator, &said)?
                    }
                    None => None,
                };
                let known = item
                    .author
                    .as_ref()
                    .map(|name| Acquaintance::with(tx, &platform, name))
                    .transpose()?
                    .flatten();
                all.push(Waiting {
                    was_left: item.shown_in.counts(tx, rehearses)?,
                    takes_replies: taking_replies.contains(&platform),
                    platform,
                    item,
                    known,
                    reply,
                    restraint,
                    rank,
                });
            }
            Ok(all)
        });
        let mut all = all.await?;
        all.retain(|waiting| !self.hides(&waiting.platform, waiting.item.author.as_ref()));
        all.sort_by_key(|waiting| {
            (
                waiting.is_canned(),
                !waiting.can_be_answered(),
                waiting.was_left,
                !waiting.takes_replies,
                Reverse(waiting.rank),
                waiting.item.at,
            )
        });
        Ok(all)
    }

    /// `None` until the author has been looked up, because the author may be blocked.
    pub(crate) fn message(&self, waiting: Waiting) -> Option<InboxMessage> {
        let Waiting { platform, item, mut known, reply, restraint, takes_replies, .. } = waiting;
        // The item's context shows those words already.
        if let Some(known) = known.as_mut().filter(|known| known.last_reply == item.parent) {
            known.last_said = None;
        }
        let canned = item.canned();
        let details = ShownDetails::of(&item.details, &platform, self.blocklist);
        let about = details.in_reply_to.as_ref().or(details.our_quoted_post());
        let context = about.map_or(item.context, |about| about.text.clone());
        Some(InboxMessage {
            author: Some(item.author?).filter(|name| !name.is_unknown()),
            r#ref: Ref::new(&platform, &item.locator),
            kind: item.directness,
            text: item.text,
            context: context.filter(|context| !context.is_blank()),
            created_at: item.at,
            reply_entry: reply,
            restraint,
            known,
            canned,
            rejection: item.rejection.filter(|_| reply.is_none()),
            details,
            is_up_to_agent: takes_replies
                && reply.is_none()
                && !matches!(restraint, Some(Restraint::Capped { .. })),
        })
    }

    fn hides(&self, platform: &PlatformId, author: Option<&Name>) -> bool {
        author.is_some_and(|author| self.blocklist.hides(platform, author))
    }
}

/// Those of `platforms` whose stored items are not, perhaps, another account's.
async fn owned(platforms: &[PlatformHandle]) -> Result<Vec<PlatformId>> {
    let mut ids = Vec::new();
    for platform in platforms {
        ids.extend(owns_inbox(platform).await?.then(|| platform.id().clone()));
    }
    ids.sort();
    Ok(ids)
}

/// Whether it is time to ask the platform about `item` again.
pub(super) fn is_due(item: &InboxItem, platform: &PlatformHandle) -> bool {
    let since_then = |checked: Time| (platform.now() - checked).abs().to_std().unwrap_or_default();
    item.checked_at.is_none_or(|checked| since_then(checked) >= platform.inbox_policy().recheck_after)
}

/// Directness counts most, then trust in the author, then how recent the item is. How much a comment has
/// to do with its post moves it only among the comments.
fn rank(item: &InboxItem, trust: u32, now: Time) -> u32 {
    let relation = item.assessment.and_then(|assessment| assessment.relation).unwrap_or(50);
    let directness = match item.directness {
        Directness::Reply => 60,
        Directness::Comment => 31 + u32::from(relation) * 28 / 100,
        _ => 30,
    };
    let freshness = match (now - item.at).num_hours() {
        ..24 => 20,
        24..72 => 10,
        _ => 0,
    };
    directness + trust * 3 / 10 + freshness
}

impl InboxCheck {
    pub(crate) fn new(platform: &PlatformHandle, has_more: Result<bool>) -> Self {
        Self { platform: platform.id().clone(), has_more: has_more == Ok(true), error: has_more.err() }
    }
}
