//! Sending a write.

use super::Declared;
use super::declaration::Field;
use super::mapping::{POST_PLACES, REPLY_PLACES, outline};
use super::routes::{Role, Route};
use super::template::Values;
use super::wire::check_path;
use crate::{Action, Call, Direction, Error, ErrorKind, Locator, Name, Outgoing, Receipt, Result};

impl Declared {
    /// The request that `action` becomes, or why it cannot become one.
    pub(super) fn plan(&self, action: &Action) -> Result<(&Route, Values)> {
        let aimed_at = |target: &Locator| -> Result<Values> {
            let comment = target.thread.as_ref().map(|_| self.site_comment_id(&target.id)).transpose()?;
            let item = comment.unwrap_or(target.id.as_str());
            Ok(Values::default().with("id", target.root()).with_some("comment", comment).with("item", item))
        };
        let (route, values) = match action {
            Action::Post { text, title, channel, url, .. } => {
                let route = self.route(Role::Post, "posting")?;
                if channel.is_some() && !route.uses("channel") {
                    return Err(Error::unsupported("channels"));
                }
                if url.is_some() && !route.uses("url") {
                    return Err(Error::unsupported("link posts"));
                }
                let values = Values::default().with("text", text).with_some("title", title.as_ref());
                let channel = self.channel(channel.as_deref());
                (route, values.with_some("url", url.as_ref()).with_some("channel", channel))
            }
            Action::Reply { text, .. } if self.is_stream() && self.declaration.reply.is_none() => {
                let values = Values::default().with("text", text).with_some("channel", self.channel(None));
                (self.route(Role::Post, "replies")?, values)
            }
            Action::Reply { to, text, .. } => {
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
            Action::Edit { .. } => return Err(Error::unsupported("edits")),
            Action::Repost { .. } => return Err(Error::unsupported("reposts")),
            Action::Follow { .. } => return Err(Error::unsupported("following")),
            Action::Describe { .. } | Action::LabelAsBot => return Err(Error::unsupported("profiles")),
        };
        check_path(route, &values)?;
        Ok((route, values))
    }

    /// The author of the item that `action` answers, if the route has an `{author}` placeholder to fill.
    pub(super) async fn author_for(&self, call: &Call, action: &Action) -> Result<Option<Name>> {
        let needs_author = self.plan(action).is_ok_and(|(route, _)| route.uses("author"));
        let Some(to) = action.target().filter(|_| needs_author) else { return Ok(None) };
        let answered = match to.thread {
            None => Some(self.read_item(call, &to.id).await?),
            Some(_) => {
                let replies = self.read_thread(call, to.root()).await?.replies.items;
                replies.into_iter().find(|item| item.locator == to)
            }
        };
        // The name comes from the site and goes into our own text, so accept only a plain name. Anything else
        // could make us publish someone else's words.
        let author = answered.map(|item| item.author).filter(|author| author.bare().is_some());
        let cause = "a reply needs the name of that item's author, which is missing or is no plain name";
        author.map(Some).ok_or_else(|| Error::rejected(cause))
    }

    /// The text of `action` as its route will send it, with `author` filled in. `None` if the route does not
    /// use `{author}`.
    pub(super) fn text_with_author(&self, action: &Action, author: &str) -> Option<String> {
        let (route, values) = self.plan(action).ok().filter(|(route, _)| route.uses("author"))?;
        let name = self.account.name.as_ref().map(Name::raw);
        values.with("author", author).with_some("name", name).fill(route.text_template()?)
    }

    pub(super) async fn send_write(&self, call: &Call, write: &Outgoing) -> Result<Receipt> {
        let action = &write.action;
        let (route, values) = self.plan(action)?;
        let audience = self.declaration.audiences.as_ref().and_then(|words| words.get(&write.audience()));
        let values = values.with("author", &write.prepared.payload).with_some("audience", audience);
        let values = values.with_some("idempotency_key", action.kind().is_speech().then_some(&write.key));
        let answer = self.ask(call, route, values).await?;

        let places = if matches!(action, Action::Reply { .. }) { REPLY_PLACES } else { POST_PLACES };
        let created = self.fields().locate(&answer, route.at.as_deref(), places);
        let id = created.and_then(|raw| self.fields().id(raw, Field::Id));
        // An id in the response proves that the write was stored. Without an id, report a refusal only if the
        // response clearly is one, because the agent may send a refused write again and so make a second
        // copy.
        if id.is_none() && !answer.is_null() && self.passes(&answer).is_none() {
            let said = &answer["error"];
            if said.is_object() || said.as_str().is_some_and(|text| !text.is_empty()) {
                return Err(self.refusal(&answer));
            }
            if self.declaration.success.is_some() {
                let cause = "the outcome is unknown: api.success.field is not in the answer, which has";
                return Err(Error::new(ErrorKind::NotTheApi, cause).with_remote(Some(outline(&answer))));
            }
        }
        let locator = id.filter(|_| action.kind().is_speech()).and_then(|id| match action {
            Action::Reply { to, .. } if self.has_comments() => {
                Some(Locator::under(to.root().clone(), self.comment_id(&id)?))
            }
            _ => Some(Locator::top(id)),
        });
        Ok(self.receipt(call, action, locator).await)
    }

    pub(super) async fn receipt(&self, call: &Call, action: &Action, locator: Option<Locator>) -> Receipt {
        if action.kind().is_speech() {
            let place = action.target().or(locator.clone()).filter(|_| !self.is_stream());
            self.memory.note_write(call, place.as_ref().map(Locator::root), locator.as_ref()).await;
        }
        Receipt { locator, ..Receipt::default() }
    }
}
