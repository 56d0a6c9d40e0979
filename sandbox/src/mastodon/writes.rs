//! The agent's statuses and profile.

use chrono::TimeDelta;
use serde_json::{Value, json};

use super::state::{Content, Status, account_id};
use super::{AGENT_NAME, Mastodon, error, fields, invalid, is_true, not_found, text};
use crate::http::{Handled, Reply, Request, iso};
use crate::world::{AGENT, Context};
use crate::{Dialect, Visibility, population};

const IDEMPOTENCY: TimeDelta = TimeDelta::hours(1);
/// The id that is returned for a status that the spam filter has dropped. No stored status has an id this
/// small.
const INVENTED_ID: &str = "4242";
const MAX_BIO_LENGTH: usize = 500;

/// A field as Rails reads it: any scalar is text, and blank text is absent.
fn given(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()).filter(|text| !text.trim().is_empty()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn given_list(value: &Value) -> Option<Vec<String>> {
    Some(value.as_array()?.iter().filter_map(given).collect())
}

impl Mastodon {
    pub(super) fn create_status(&mut self, request: &Request, cx: &Context) -> Handled {
        let Some(key) =
            request.idempotency_key.as_ref().filter(|_| cx.rules.mastodon_dialect == Dialect::Pleroma)
        else {
            return self.new_status(request, cx);
        };
        if let Some(&status) = self.failed_keys.get(key) {
            return Err(error(status, "The request failed").header("idempotent-replayed", true));
        }
        self.new_status(request, cx)
            .inspect_err(|refusal| _ = self.failed_keys.insert(key.clone(), refusal.status))
    }

    fn new_status(&mut self, request: &Request, cx: &Context) -> Handled {
        if cx.rules.mastodon_posting_limited {
            return Err(super::too_many());
        }
        let (body, views) = (fields(request)?, self.views(cx));
        // The parent is looked up before the idempotency key, so a repeated request fails if the parent has
        // been deleted since the first one.
        let parent = given(&body["in_reply_to_id"]).map(|id| views.find_status(&id)).transpose();
        let parent = parent
            .map_err(|_| error(404, "The post you are trying to reply to does not appear to exist."))?;
        let quoted = given(&body["quoted_status_id"]).filter(|_| cx.rules.mastodon_quotes).map(|id| {
            let found = views.find_status(&id).ok().filter(|&quoted| views.may_quote(quoted));
            found.ok_or_else(|| error(404, "The post you are trying to quote does not appear to exist."))
        });
        let quoted = quoted.transpose()?;
        if let Some(first) = self.made_by_key(request, cx) {
            if cx.rules.mastodon_repeated_key_fails {
                return Err(Reply::html(500, "We're sorry, but something went wrong on our end."));
            }
            return if views.sees(first) { Reply::ok(views.status(first)) } else { Err(not_found()) };
        }

        let content = self.content(&body, None, quoted.is_some(), cx)?;
        let mut visibility = match given(&body["visibility"]) {
            None => Visibility::default(),
            Some(name) => serde_json::from_value(json!(name))
                .map_err(|_| error(422, &format!("'{name}' is not a valid visibility")))?,
        };
        if visibility != Visibility::Direct && quoted.is_some_and(|quoted| !self.may_see(None, quoted)) {
            visibility = Visibility::Private;
        }
        if let Some(allowed) = given_list(&body["allowed_mentions"]) {
            self.check_mentions(&content.text, &allowed, cx)?;
        }

        if cx.rules.mastodon_banned_phrase.as_ref().is_some_and(|phrase| content.text.contains(phrase)) {
            return Reply::ok(json!({
                "id": INVENTED_ID, "created_at": iso(cx.now), "visibility": visibility,
                "content": self.html(&content.text, &[]), "account": views.account(AGENT),
            }));
        }

        let position = self.store(Status {
            author: AGENT,
            at: cx.now,
            content,
            visibility,
            local_only: cx.rules.mastodon_dialect == Dialect::GoToSocial
                && given(&body["local_only"]).is_some_and(|flag| is_true(&flag)),
            parent,
            quoted,
            idempotency_key: request.idempotency_key.clone(),
            ..Status::default()
        });
        self.idempotency_keys.extend(request.idempotency_key.clone().map(|key| (key, position)));
        self.claim_media(position);
        let reply = Reply::ok(self.views(cx).status(position));
        if self.populated && cx.rules.population_replies && self.may_see(None, position) {
            self.answer(position, cx);
        }
        reply
    }

    /// The status that this request's key made within the hour. The bodies are not compared.
    fn made_by_key(&self, request: &Request, cx: &Context) -> Option<usize> {
        let first = *self.idempotency_keys.get(request.idempotency_key.as_ref()?)?;
        (cx.rules.mastodon_idempotency && cx.now < self.statuses[first].at + IDEMPOTENCY).then_some(first)
    }

    /// What a body says for a new status, or for the one that it is `editing`.
    fn content(&self, body: &Value, editing: Option<usize>, quotes: bool, cx: &Context) -> Handled<Content> {
        let trimmed = |name: &str| given(&body[name]).unwrap_or_default().trim().to_owned();
        let earlier_language = editing.and_then(|status| self.statuses[status].content.language.clone());
        let content = Content {
            text: self.respelled(&trimmed("status")),
            poll: None,
            warning: trimmed("spoiler_text"),
            language: given(&body["language"]).or(earlier_language),
            media: self.attachable(&given_list(&body["media_ids"]).unwrap_or_default(), editing)?,
        };
        if content.text.is_empty() && content.media.is_empty() && !quotes {
            return Err(invalid("Text can't be blank"));
        }
        let most = cx.rules.mastodon_max_characters;
        if text::length(&content.warning, &content.text) > most {
            return Err(invalid(&format!("Text character limit of {most} exceeded")));
        }
        Ok(content)
    }

    fn check_mentions(&self, text: &str, allowed: &[String], cx: &Context) -> Handled<()> {
        let mut unexpected = self.mentioned(text);
        unexpected.retain(|&account| !allowed.contains(&account_id(account).to_string()));
        if unexpected.is_empty() {
            return Ok(());
        }
        let accounts: Vec<Value> =
            unexpected.into_iter().map(|other| self.views(cx).account(other)).collect();
        let sentence = "Post would be sent to unexpected accounts";
        Err(Reply::json(422, json!({"error": sentence, "unexpected_accounts": accounts})))
    }

    fn claim_media(&mut self, status: usize) {
        for &media in &self.statuses[status].content.media {
            self.media[media].status = Some(status);
        }
    }

    fn answer(&mut self, position: usize, cx: &Context) {
        let root = self.above(position).last().unwrap_or(position);
        if self.statuses[root].population_answers < population::ANSWERS_PER_THREAD {
            self.statuses[root].population_answers += 1;
            let (name, text) = population::answer(self.seed, position);
            let author = self.account(name, cx.now);
            self.post_as(author, Some(position), &format!("@{AGENT_NAME} {text}"), cx.now);
        }
    }

    /// Only its author can boost a status for followers, and nobody a direct one.
    pub(super) fn boost(&mut self, id: &str, body: &Value, cx: &Context) -> Handled {
        let position = self.views(cx).find_status(id)?;
        let visibility = match &self.statuses[position] {
            Status { visibility: Visibility::Private, author: AGENT, .. } => Visibility::Private,
            Status { visibility: Visibility::Private | Visibility::Direct, .. } => {
                return Err(error(403, "This action is not allowed"));
            }
            _ => serde_json::from_value(body["visibility"].clone()).unwrap_or_default(),
        };
        self.set_boost(position, Some(visibility), cx.now);
        Reply::ok(self.views(cx).boost(position))
    }

    fn own_status(&self, id: &str) -> Handled<usize> {
        self.status_by_id(id).filter(|&status| self.statuses[status].author == AGENT).ok_or_else(not_found)
    }

    /// A warning, an image or a poll that the edit does not name again is dropped.
    pub(super) fn edit_status(&mut self, id: &str, body: &Value, cx: &Context) -> Handled {
        let position = self.own_status(id)?;
        let content = self.content(body, Some(position), self.statuses[position].quoted.is_some(), cx)?;
        self.edit(position, content, cx.now);
        self.claim_media(position);
        Reply::ok(self.views(cx).status(position))
    }

    /// Deletes a status. The reply has the typed `text` in place of `content`, so that an app can offer to
    /// redraft it. The pictures are kept for the same purpose, unless the request has `delete_media`.
    pub(super) fn delete_status(&mut self, id: &str, request: &Request, cx: &Context) -> Handled {
        let position = self.own_status(id)?;
        let mut view = self.views(cx).status(position);
        if let Some(view) = view.as_object_mut() {
            view.remove("content");
            view.insert("text".to_owned(), json!(self.statuses[position].content.text));
        }
        self.delete(position);
        self.statuses[position].media_deleted = request.param("delete_media").is_some_and(is_true);
        Reply::ok(view)
    }

    pub(super) fn update_profile(&mut self, body: &Value, cx: &Context) -> Handled {
        let agent = &mut self.accounts[AGENT];
        if let Some(bio) = body["note"].as_str() {
            if text::length("", bio) > MAX_BIO_LENGTH {
                return Err(invalid(&format!("Note character limit of {MAX_BIO_LENGTH} exceeded")));
            }
            agent.bio = bio.trim().to_owned();
        }
        if let Some(bot) = given(&body["bot"]) {
            agent.bot = is_true(&bot);
        }
        Reply::ok(self.views(cx).own_account())
    }
}
