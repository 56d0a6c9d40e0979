//! One inbox over all platforms: reading it, paging through it and counting it.

use moltkeeper_actors::tasks::join_all;
use moltkeeper_actors::{CallInfo, Failure, PlatformHandle, Platforms, Result, State};
use moltkeeper_platforms::PlatformId;
use serde::Serialize;

use super::Inbox;
use super::fetch::owned;
use super::items::InboxList;
use super::message::InboxMessage;
use super::ranking::{Waiting, first_page, sort_first};
use super::summaries::SharedSummaries;
use crate::render::failure;
use crate::shown::paging::Paging;

/// A call's view of one list of the inbox, without what blocked authors wrote.
#[derive(Clone, Copy)]
pub(crate) struct InboxView<'a> {
    pub(super) platforms: &'a Platforms,
    pub(super) state: &'a State,
    pub(super) summaries: &'a SharedSummaries,
    /// Which items are listed and checked.
    pub(super) list: InboxList,
}

/// How fetching from one platform went.
#[derive(Serialize)]
pub(crate) struct InboxCheck {
    pub(crate) platform: PlatformId,
    pub(crate) has_more: bool,
    #[serde(serialize_with = "failure::as_optional_error")]
    pub(crate) error: Option<Failure>,
}

impl InboxCheck {
    pub(crate) fn new(platform: &PlatformHandle, has_more: Result<bool>) -> Self {
        Self { platform: platform.id().clone(), has_more: has_more == Ok(true), error: has_more.err() }
    }
}

/// The inbox of some platforms, after fetching from them.
pub(crate) struct InboxContents {
    /// The items that can be shown.
    pub(crate) waiting: Vec<Waiting>,
    /// How many more are withheld until their authors are looked up, because an author may be blocked.
    pub(crate) awaiting_author: usize,
    pub(crate) checks: Vec<InboxCheck>,
}

impl<'a> InboxView<'a> {
    /// The view of what waits.
    pub(crate) fn new(platforms: &'a Platforms) -> Self {
        let summaries = &platforms.features().get::<Inbox>().summaries;
        Self { platforms, state: platforms.state(), summaries, list: InboxList::Waiting }
    }

    /// The same for what was too old when first seen.
    pub(crate) fn set_aside(self) -> Self {
        Self { list: InboxList::SetAside, ..self }
    }

    /// Fetches what is new on `platforms`, and returns all that waits there.
    pub(crate) async fn read(&self, platforms: &[PlatformHandle]) -> Result<InboxContents> {
        let refreshed = join_all(platforms.iter().map(|platform| self.refresh(platform))).await;
        let checks: Vec<_> =
            platforms.iter().zip(refreshed).map(|(platform, more)| InboxCheck::new(platform, more)).collect();
        let mut waiting = self.waiting(platforms).await?;
        let total = waiting.len();
        waiting.retain(|one| one.summary.has_author);

        // If no platform that has credentials answered, an empty inbox would claim more than we know.
        let mut answered = platforms.iter().zip(&checks).filter(|(_, check)| check.error.is_none());
        let any_answered = answered.any(|(platform, _)| platform.spec().missing_setting.is_none());
        match checks.iter().find_map(|check| check.error.as_ref()) {
            Some(failure) if waiting.is_empty() && !any_answered => Err(failure.clone()),
            _ => Ok(InboxContents { awaiting_author: total - waiting.len(), waiting, checks }),
        }
    }

    /// Takes the first `offset` of this list out of `waiting`, and returns the `limit` that come next.
    pub(crate) async fn page(
        &self,
        call: &CallInfo,
        platforms: &[PlatformHandle],
        (offset, limit): (usize, usize),
        waiting: &mut Vec<Waiting>,
    ) -> Result<(Paging, Vec<InboxMessage>)> {
        let ids: Vec<&str> = platforms.iter().map(|platform| platform.id().as_str()).collect();
        let list = format!("inbox {} {}", self.list as u8, ids.join(" "));
        // If the offset is beyond what the caller was shown, paging skips items from the start, so those are sorted.
        sort_first(waiting, offset, |one| one.rank);
        let paging =
            Paging::resume(self.state, call, list, offset, waiting, |one| one.summary.fingerprint).await?;
        Ok((paging, self.messages(first_page(waiting, limit, |one| one.rank)).await?))
    }

    /// How many items there are on `platforms`, apart from any that may be another account's.
    pub(crate) async fn count(&self, platforms: &[PlatformHandle]) -> Result<usize> {
        let mut count = 0;
        for platform in owned(platforms).await? {
            count += self.count_stored(platform.id()).await?;
        }
        Ok(count)
    }

    /// How many items are stored for the account that was last known to be in use on `platform`.
    pub(crate) async fn count_stored(&self, platform: &PlatformId) -> Result<usize> {
        let (summaries, list, platform) = (self.summaries.clone(), self.list, platform.clone());
        self.state.read(move |tx| summaries.read(tx, |all| all.count(&platform, list))).await
    }
}
