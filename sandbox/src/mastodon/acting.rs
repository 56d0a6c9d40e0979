//! Acting on Mastodon as someone else.

use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use super::state::{Content, Status};
use super::{AGENT_NAME, Mastodon};
use crate::world::AGENT;
use crate::{Error, Sandbox, Visibility};

/// A status for [`Sandbox::mastodon_publish`]. As on the real server, a reply inherits nothing from its
/// parent, and notifies the agent only if it mentions or quotes the agent.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct MastodonPost {
    text: String,
    visibility: Visibility,
    local_only: bool,
    html: String,
    poll: Option<Vec<(String, u64)>>,
    warning: String,
    language: Option<String>,
    parent: Option<String>,
    quoted: Option<String>,
}

impl MastodonPost {
    /// A public status with this text.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Adds markup after its text, as a status from another server can have.
    pub fn html(self, html: impl Into<String>) -> Self {
        Self { html: html.into(), ..self }
    }

    /// Gives it a poll with these choices, each with the votes that it has.
    pub fn poll(self, choices: &[(&str, u64)]) -> Self {
        Self { poll: Some(choices.iter().map(|&(title, votes)| (title.to_owned(), votes)).collect()), ..self }
    }

    /// Sets who may see it.
    pub fn visibility(self, visibility: Visibility) -> Self {
        Self { visibility, ..self }
    }

    /// Keeps it from other servers. Only some [dialects](crate::Dialect) show that.
    pub fn local_only(self) -> Self {
        Self { local_only: true, ..self }
    }

    /// Puts it behind a content warning.
    pub fn content_warning(self, warning: impl Into<String>) -> Self {
        Self { warning: warning.into(), ..self }
    }

    /// Sets its language code. The default is `en`.
    pub fn language(self, language: impl Into<String>) -> Self {
        Self { language: Some(language.into()), ..self }
    }

    /// Makes it an answer to the status with this id.
    pub fn reply_to(self, id: impl Into<String>) -> Self {
        Self { parent: Some(id.into()), ..self }
    }

    /// Makes it quote the status with this id.
    pub fn quoting(self, id: impl Into<String>) -> Self {
        Self { quoted: Some(id.into()), ..self }
    }
}

impl Mastodon {
    /// A reply takes its parent's visibility, warning and language, as in the web client.
    pub(crate) fn post_as(
        &mut self,
        author: usize,
        parent: Option<usize>,
        text: &str,
        at: DateTime<Utc>,
    ) -> usize {
        let above = parent.map(|parent| &self.statuses[parent]);
        let visibility = above.map(|above| above.visibility).unwrap_or_default();
        let inherited = above.map(|above| above.content.clone()).unwrap_or_default();
        let content = Content { text: text.to_owned(), media: Vec::new(), poll: None, ..inherited };
        self.store(Status { author, at, content, visibility, parent, ..Status::default() })
    }

    pub(crate) fn add_bot(&mut self, name: &str, bio: &str, at: DateTime<Utc>) -> usize {
        let account = self.set_bio(name, bio, at);
        self.accounts[account].bot = true;
        account
    }

    pub(super) fn named_status(&self, id: &str) -> Result<usize, Error> {
        self.status_by_id(id).ok_or_else(|| Error::NotFound(id.to_owned()))
    }
}

/// Acting on Mastodon. An account is `name`, or `name@host` on another server, and is created
/// when it is first named as an argument. `@name` in a text mentions an account that exists by
/// then. No limit applies.
impl Sandbox {
    /// Adds a public status and returns its id.
    pub fn mastodon_post(&self, author: &str, text: &str) -> String {
        self.change(|world, now| {
            let author = world.mastodon.account(author, now);
            let status = world.mastodon.post_as(author, None, text, now);
            world.mastodon.statuses[status].id.to_string()
        })
    }

    /// Adds a public status that is `@sandbox_agent` followed by `text`, and returns its id.
    pub fn mastodon_mention(&self, author: &str, text: &str) -> String {
        self.mastodon_post(author, &format!("@{AGENT_NAME} {text}"))
    }

    /// Adds a reply as the web client would, and returns its id: the text follows a mention of the
    /// parent's author, under the parent's visibility and content warning.
    pub fn mastodon_reply(&self, author: &str, parent_id: &str, text: &str) -> Result<String, Error> {
        self.change(|world, now| {
            let mastodon = &mut world.mastodon;
            let (parent, author) = (mastodon.named_status(parent_id)?, mastodon.account(author, now));
            let text = match mastodon.statuses[parent].author {
                same if same == author => text.to_owned(),
                other => format!("@{} {text}", mastodon.accounts[other].acct),
            };
            let status = mastodon.post_as(author, Some(parent), &text, now);
            Ok(mastodon.statuses[status].id.to_string())
        })
    }

    /// Adds a status exactly as described, and returns its id.
    pub fn mastodon_publish(&self, author: &str, post: MastodonPost) -> Result<String, Error> {
        let MastodonPost { text, visibility, local_only, html, poll, warning, language, parent, quoted } =
            post;
        self.change(|world, at| {
            let mastodon = &mut world.mastodon;
            let find = |id: Option<String>| id.map(|id| mastodon.named_status(&id)).transpose();
            let (parent, quoted) = (find(parent)?, find(quoted)?);
            let author = mastodon.account(author, at);
            let content = Content { text, warning, language, media: Vec::new(), poll };
            let status = mastodon.store(Status {
                author,
                at,
                content,
                visibility,
                local_only,
                html,
                parent,
                quoted,
                ..Status::default()
            });
            Ok(mastodon.statuses[status].id.to_string())
        })
    }

    /// Replaces a status's text.
    pub fn mastodon_edit(&self, id: &str, text: &str) -> Result<(), Error> {
        self.change(|world, now| {
            let status = world.mastodon.named_status(id)?;
            let content =
                Content { text: text.to_owned(), ..world.mastodon.statuses[status].content.clone() };
            world.mastodon.edit(status, content, now);
            Ok(())
        })
    }

    /// Deletes a status, and with it its notifications. Its replies stay.
    pub fn mastodon_delete(&self, id: &str) -> Result<(), Error> {
        self.change(|world, _| world.mastodon.named_status(id).map(|status| world.mastodon.delete(status)))
    }

    /// Who may see the agent's boost of the status `id`, if it has one.
    pub fn mastodon_boost_visibility(&self, id: &str) -> Option<Visibility> {
        let mastodon = &self.state().world.mastodon;
        mastodon.statuses[mastodon.status_by_id(id)?].boost
    }

    /// Makes `follower` follow `subject`. Either may be the agent.
    pub fn mastodon_follow(&self, follower: &str, subject: &str) {
        self.change(|world, now| {
            let [follower, subject] = [follower, subject].map(|name| world.mastodon.account(name, now));
            world.mastodon.follow_as(follower, subject, now);
        });
    }

    /// Sets how many other accounts have favourited and boosted a status.
    pub fn mastodon_set_counts(&self, id: &str, favourites: u32, boosts: u32) -> Result<(), Error> {
        self.change(|world, _| {
            let position = world.mastodon.named_status(id)?;
            let status = &mut world.mastodon.statuses[position];
            (status.favourites_by_others, status.boosts_by_others) = (favourites, boosts);
            Ok(())
        })
    }

    /// Sets an account's bio, as plain text.
    pub fn mastodon_set_bio(&self, name: &str, bio: &str) {
        self.change(|world, now| world.mastodon.set_bio(name, bio, now));
    }

    /// Makes an account require approval for each follower and each quote. It never gives any, so the agent's
    /// follows and quotes of it stay pending.
    pub fn mastodon_lock(&self, name: &str) {
        self.change(|world, now| {
            let account = world.mastodon.account(name, now);
            world.mastodon.accounts[account].locked = true;
        });
    }

    /// The agent's `{bot, note}`, with the note as it was typed.
    pub fn mastodon_profile(&self) -> Value {
        let state = self.state();
        let agent = &state.world.mastodon.accounts[AGENT];
        json!({"bot": agent.bot, "note": agent.bio})
    }
}
