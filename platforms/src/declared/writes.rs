//! Sending a write, and looking for one whose answer was lost.

use super::Declared;
use super::declaration::Field;
use super::mapping::{POST_PLACES, REPLY_PLACES, outline};
use super::routes::{Role, Route};
use super::template::Values;
use super::wire::check_path;
use crate::action::CLOCK_SKEW;
use crate::{
    Action, Call, Direction, Error, ErrorKind, Item, Locator, Outgoing, Receipt, Result, Sort, Time,
};

/// Sites cap a page at sizes of their own, but a list shorter than this is all there is.
const SMALLEST_PAGE: usize = 10;

impl Declared {
    /// The request that `action` becomes, or why it cannot become one.
    pub(super) fn plan(&self, action: &Action) -> Result<(&Route, Values)> {
        let aimed_at = |target: &Locator| -> Result<Values> {
            let comment = target.thread.as_ref().map(|_| self.site_comment_id(&target.id)).transpose()?;
            Ok(Values::default().with("id", target.root()).with_some("comment", comment))
        };
        let (route, values) = match action {
            Action::Post { text, title, channel, url } => {
                let route = self.route(Role::Post, "posting")?;
                for (given, placeholder, what) in
                    [(channel, "channel", "channels"), (url, "url", "link posts")]
                {
                    if given.is_some() && !route.uses(placeholder) {
                        return Err(Error::unsupported(what));
                    }
                }
                let values = Values::default().with("text", text).with_some("title", title.as_ref());
                (
                    route,
                    values
                        .with_some("url", url.as_ref())
                        .with_some("channel", self.channel(channel.as_deref())),
                )
            }
            Action::Reply { text, .. } if self.is_stream() && self.declaration.reply.is_none() => {
                let values = Values::default().with("text", text).with_some("channel", self.channel(None));
                (self.route(Role::Post, "replies")?, values)
            }
            Action::Reply { to, text } => {
                (self.route(Role::Reply, "replies")?, aimed_at(to)?.with("text", text))
            }
            Action::Vote { direction: Direction::Down, .. } => return Err(Error::unsupported("downvotes")),
            Action::Vote { id, on_comment: false, .. } => {
                (self.route(Role::Like, "likes")?, Values::default().with("id", id))
            }
            Action::Vote { id, on_comment: true, .. } => (
                self.route(Role::LikeComment, "likes of comments")?,
                Values::default().with("comment", self.site_comment_id(id)?),
            ),
            Action::Delete { target } if target.thread.is_some() => {
                (self.route(Role::DeleteComment, "deleting comments")?, aimed_at(target)?)
            }
            Action::Delete { target } => (self.route(Role::Delete, "deleting")?, aimed_at(target)?),
            Action::Follow { .. } => return Err(Error::unsupported("following")),
            Action::Describe { .. } | Action::LabelAsBot => return Err(Error::unsupported("profiles")),
        };
        check_path(route, &values)?;
        Ok((route, values))
    }

    pub(super) async fn send_write(&self, call: &Call, action: &Action) -> Result<Receipt> {
        let (route, values) = self.plan(action)?;
        let answer = self.ask(call, route, values).await?;

        let places = if matches!(action, Action::Reply { .. }) { REPLY_PLACES } else { POST_PLACES };
        let created = self.fields().locate(&answer, route.at.as_deref(), places);
        let id = created.and_then(|raw| self.fields().id(raw, Field::Id));
        // An id is proof enough. Without one, "refused" would invite a second copy unless it is certain.
        if id.is_none() && !answer.is_null() && self.passes(&answer).is_none() {
            if answer
                .get("error")
                .is_some_and(|said| said.is_object() || said.as_str().is_some_and(|s| !s.is_empty()))
            {
                return Err(self.refusal(&answer));
            }
            if self.declaration.success.is_some() {
                let cause = "the outcome is unknown: api.success.field is not in the answer, which has";
                return Err(Error::new(ErrorKind::NotTheApi, cause).with_remote(Some(outline(&answer))));
            }
        }
        let locator = id.filter(|_| action.kind().is_speech()).and_then(|id| match action {
            Action::Reply { to, .. } if !self.is_stream() => {
                Some(Locator::under(to.root().clone(), self.comment_id(&id)?))
            }
            _ => Some(Locator::top(id)),
        });
        Ok(self.receipt(call, action, locator).await)
    }

    async fn receipt(&self, call: &Call, action: &Action, locator: Option<Locator>) -> Receipt {
        if action.kind().is_speech() {
            let place = action.target().or(locator.clone()).filter(|_| !self.is_stream());
            self.memory.note_write(call, place.as_ref().map(Locator::root), locator.as_ref()).await;
        }
        Receipt { locator, ..Receipt::default() }
    }

    pub(super) async fn look_for(&self, call: &Call, write: &Outgoing) -> Result<Option<Receipt>> {
        let since = write.sent_at - CLOCK_SKEW;
        let (items, covered) = match &write.action {
            Action::Reply { to, .. } if !self.is_stream() => {
                let replies = self.read_thread(call, to.root()).await?.replies;
                let listed = self.routes.get(Role::Item).is_some();
                (replies.items, listed && !replies.more)
            }
            Action::Post { channel, .. } => self.newest_since(call, channel.as_deref(), since).await?,
            Action::Reply { .. } => self.newest_since(call, None, since).await?,
            Action::Delete { target } => return Ok(self.is_gone(call, target).await?.then(Receipt::default)),
            _ => return Err(Error::unsupported("looking for a like")),
        };

        let is_recent = |item: &&Item| item.created_at.is_none_or(|time| time >= since);
        let alike: Vec<&Item> =
            items.iter().filter(is_recent).filter(|item| reads_as(item, &write.action)).collect();
        let may_be_ours = |item: &&Item| {
            self.account.name.is_none() || item.author.is_unknown() || self.account.is(&item.author)
        };
        let known = items.iter().find(|item| Some(&item.locator) == write.locator.as_ref());
        if let Some(item) = known.or(alike.iter().copied().find(may_be_ours)) {
            return Ok(Some(self.receipt(call, &write.action, Some(item.locator.clone())).await));
        }
        if !alike.is_empty() {
            return Err(cannot_tell("the text is there under another name; check the `name` setting"));
        }
        if covered { Ok(None) } else { Err(cannot_tell("the site does not list everything since the write")) }
    }

    /// The newest page, and whether it holds everything written after `since`.
    async fn newest_since(
        &self,
        call: &Call,
        channel: Option<&str>,
        since: Time,
    ) -> Result<(Vec<Item>, bool)> {
        let mut page = self.page(call, channel, Sort::New, self.page_size()).await?;
        if self.is_stream() {
            page.items.reverse();
        }
        // Only the far end is judged, since pinned posts come first whatever their age.
        let far_end: Option<Vec<Time>> =
            page.items.iter().rev().take(5).map(|item| item.created_at).collect();
        let reaches_back =
            far_end.is_some_and(|times| times.is_sorted() && times.first().is_some_and(|time| *time < since));
        let is_everything = page.items.len() < SMALLEST_PAGE.min(self.page_size());
        Ok((page.items, !page.has_gaps && (reaches_back || is_everything)))
    }

    async fn is_gone(&self, call: &Call, target: &Locator) -> Result<bool> {
        self.route(Role::Item, "looking for a deletion")?;
        let replies = match self.read_thread(call, target.root()).await {
            Err(error) if error.kind == ErrorKind::NotFound => return Ok(true),
            thread => thread?.replies,
        };
        if target.thread.is_none() || replies.items.iter().any(|reply| reply.locator == *target) {
            return Ok(false);
        }
        if replies.more { Err(cannot_tell("the site does not list every reply")) } else { Ok(true) }
    }
}

/// Feeds often shorten or leave out the body, so a title is enough for a post known to be recent.
fn reads_as(item: &Item, action: &Action) -> bool {
    let same_text = item.text.reads_as(action.text().unwrap_or_default());
    match (&item.title, action.title()) {
        (Some(theirs), Some(ours)) => {
            theirs.reads_as(ours) && (same_text || item.text.is_blank() || item.created_at.is_some())
        }
        _ => same_text,
    }
}

fn cannot_tell(why: &str) -> Error {
    Error::new(ErrorKind::Unsupported, format!("cannot tell whether the write arrived: {why}"))
}
