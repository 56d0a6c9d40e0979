//! The shapes that Mastodon serves.

use serde_json::{Value, json};

use super::media::{MAX_ALT_LENGTH, MAX_IMAGE_BYTES, MAX_IMAGES};
use super::state::{Notification, account_id};
use super::{DOMAIN, Mastodon, not_found, text};
use crate::http::{Handled, iso};
use crate::world::AGENT;
use crate::{Dialect, Rules, Visibility};

/// The world as one caller sees it.
#[derive(Clone, Copy)]
pub(super) struct Views<'a> {
    pub(super) world: &'a Mastodon,
    pub(super) rules: &'a Rules,
    pub(super) logged_in: bool,
}

impl Views<'_> {
    pub(super) fn sees(self, status: usize) -> bool {
        self.world.may_see(self.logged_in.then_some(AGENT), status)
    }

    /// Finds the status `id`. If the caller may not see it, the answer is the same 404 as for a deleted
    /// status.
    pub(super) fn find_status(self, id: &str) -> Handled<usize> {
        self.world.status_by_id(id).filter(|&status| self.sees(status)).ok_or_else(not_found)
    }

    pub(super) fn may_quote(self, position: usize) -> bool {
        let status = &self.world.statuses[position];
        match status.visibility {
            Visibility::Public | Visibility::Unlisted => true,
            Visibility::Private => status.author == AGENT,
            Visibility::Direct => false,
        }
    }

    pub(super) fn account(self, position: usize) -> Value {
        let account = &self.world.accounts[position];
        let mut view = json!({
            "id": account_id(position).to_string(), "username": account.username(), "acct": account.acct,
            "display_name": account.username(), "url": account.url(), "locked": account.locked, "bot": account.bot,
            "note": self.world.html(&account.bio, &self.world.mentioned(&account.bio)),
            "created_at": account.created.format("%Y-%m-%dT00:00:00.000Z").to_string(),
            "followers_count": account.followers, "following_count": account.follows.len(),
            "statuses_count": account.statuses, "emojis": [], "fields": [],
        });
        if account.limited {
            view["limited"] = json!(true);
        }
        view
    }

    pub(super) fn own_account(self) -> Value {
        let mut view = self.account(AGENT);
        let bio = &self.world.accounts[AGENT].bio;
        view["source"] =
            json!({"note": bio, "privacy": "public", "sensitive": false, "language": null, "fields": []});
        view
    }

    pub(super) fn relationship(self, other: usize) -> Value {
        json!({
            "id": account_id(other).to_string(), "following": self.world.follows(AGENT, other),
            "followed_by": self.world.follows(other, AGENT), "requested": self.world.accounts[other].requested, "blocking": false,
            "blocked_by": false, "muting": false,
        })
    }

    fn status_url(self, position: usize) -> String {
        let status = &self.world.statuses[position];
        format!("{}/{}", self.world.accounts[status.author].url(), status.id)
    }

    /// The view of a status. A status that it quotes is included, but not what that one quotes in turn.
    pub(super) fn status(self, position: usize) -> Value {
        let mut view = self.shallow_status(position);
        if self.quoted(position).is_some_and(|quoted| self.asks_consent(quoted))
            && self.world.statuses[position].author == AGENT
        {
            view["quote"] = json!({"state": "pending", "quoted_status": null});
        } else if let Some(quoted) = self.quoted(position) {
            view["quote"] = json!({
                "state": self.quote_state(quoted),
                "quoted_status": self.sees(quoted).then(|| self.shallow_status(quoted)),
            });
        }
        view
    }

    /// The agent's boost of a status, which is a status of its own around that one. No timeline lists it.
    pub(super) fn boost(self, position: usize) -> Value {
        let status = &self.world.statuses[position];
        json!({
            "id": (status.id + (1 << 15)).to_string(), "account": self.account(AGENT), "content": "",
            "visibility": status.boost, "reblog": self.status(position),
        })
    }

    fn quoted(self, position: usize) -> Option<usize> {
        self.world.statuses[position].quoted.filter(|_| self.rules.mastodon_quotes)
    }

    /// Whether the author of a status approves each quote of it.
    fn asks_consent(self, position: usize) -> bool {
        self.world.accounts[self.world.statuses[position].author].locked
    }

    fn quote_state(self, quoted: usize) -> &'static str {
        match self.sees(quoted) {
            true if self.world.accounts[self.world.statuses[quoted].author].muted => "muted_account",
            true => "accepted",
            false if self.world.statuses[quoted].deleted => "deleted",
            false => "unauthorized",
        }
    }

    fn shallow_status(self, position: usize) -> Value {
        let world = self.world;
        let status = &world.statuses[position];
        let (content, parent) = (&status.content, status.parent.map(|parent| &world.statuses[parent]));
        let mention = |&other: &usize| {
            let (id, account) = (account_id(other).to_string(), &world.accounts[other]);
            json!({"id": id, "username": account.username(), "acct": account.acct, "url": account.url()})
        };
        let tag = |name: String| json!({"url": format!("https://{DOMAIN}/tags/{name}"), "name": name});
        // Mastodon puts the quoted status's address in the HTML, for clients that cannot show quotes.
        let quote_line =
            status.quoted.map(|quoted| self.status_url(quoted)).filter(|url| !content.text.contains(url));
        let quote_line =
            quote_line.map(|url| format!("<p class=\"quote-inline\">RE: {}</p>", text::link(&url)));
        let mut view = json!({
            "id": status.id.to_string(), "created_at": iso(status.at), "edited_at": status.edited.map(iso),
            "in_reply_to_id": parent.map(|parent| parent.id.to_string()),
            "in_reply_to_account_id": parent.map(|parent| account_id(parent.author).to_string()),
            "visibility": status.visibility, "language": content.language.as_deref().unwrap_or("en"),
            "sensitive": !content.warning.is_empty(), "spoiler_text": content.warning,
            "uri": self.status_url(position), "url": self.status_url(position),
            "content": quote_line.unwrap_or_default() + &world.html(&content.text, &status.mentions) + &status.html,
            "account": self.account(status.author),
            "replies_count": status.replies.iter().filter(|&&reply| world.may_see(None, reply)).count(),
            "reblogs_count": status.boosts_by_others,
            "favourites_count": u64::from(status.favourites_by_others) + u64::from(status.favourited),
            "media_attachments": content.media.iter().map(|&media| world.media_view(media)).collect::<Vec<_>>(),
            "mentions": status.mentions.iter().map(mention).collect::<Vec<_>>(),
            "tags": text::tags(&content.text).map(tag).collect::<Vec<_>>(),
            "emojis": [], "reblog": null, "card": null, "poll": null,
        });
        if let Some(choices) = &content.poll {
            let options = choices.iter().map(|(title, votes)| json!({"title": title, "votes_count": votes}));
            view["poll"] =
                json!({"id": status.id.to_string(), "multiple": false, "options": Vec::from_iter(options)});
        }
        match self.rules.mastodon_dialect {
            Dialect::GoToSocial | Dialect::OldGlitch if status.local_only => view["local_only"] = json!(true),
            Dialect::Pleroma if status.local_only => view["visibility"] = json!("local"),
            _ => {}
        }
        if self.logged_in {
            view["favourited"] = json!(status.favourited);
            view["reblogged"] = json!(status.boost.is_some());
            view["muted"] = json!(world.is_in_muted_thread(position));
            view["filtered"] = world.filter_matches(position);
        }
        if self.rules.mastodon_quotes {
            view["quote"] = json!(status.quoted.map(|quoted| {
                let id = self.sees(quoted).then(|| world.statuses[quoted].id.to_string());
                json!({"state": self.quote_state(quoted), "quoted_status_id": id})
            }));
            let anyone: &[&str] = if world.may_see(None, position) { &["public"] } else { &[] };
            let ours = match self.logged_in && self.may_quote(position) {
                true if self.asks_consent(position) => "manual",
                true => "automatic",
                false => "denied",
            };
            view["quote_approval"] = json!({"automatic": anyone, "manual": [], "current_user": ours});
        }
        view
    }

    pub(super) fn notification(self, id: u64, notification: &Notification) -> Value {
        let mut view = json!({
            "id": id.to_string(), "type": notification.kind, "created_at": iso(notification.at),
            "group_key": format!("ungrouped-{id}"), "account": self.account(notification.from),
        });
        if let Some(status) = notification.status {
            view["status"] = self.status(status);
        }
        if let Some(text) = &notification.warning {
            view["moderation_warning"] = json!({"id": id.to_string(), "action": "none", "text": text});
        }
        if notification.filtered {
            view["filtered"] = json!(true);
        }
        view
    }

    /// `v1/instance`, which names neither the API's version nor the limit on alt text.
    pub(super) fn old_instance(self) -> Value {
        json!({"uri": DOMAIN, "title": "Sandbox", "version": self.version().0, "configuration": self.limits()})
    }

    pub(super) fn instance(self) -> Value {
        let ((version, api), mut limits) = (self.version(), self.limits());
        limits["media_attachments"]["description_limit"] = json!(MAX_ALT_LENGTH);
        let access = if self.rules.mastodon_live_feeds { "public" } else { "disabled" };
        let access = json!({"local": access, "remote": access});
        limits["timelines_access"] = json!({"live_feeds": access, "hashtag_feeds": access});
        json!({
            "domain": DOMAIN, "title": "Sandbox", "version": version, "api_versions": {"mastodon": api},
            "configuration": limits, "rules": [],
        })
    }

    fn version(self) -> (String, u8) {
        let (number, api) = if self.rules.mastodon_quotes { ("4.5.0", 7) } else { ("4.4.0", 6) };
        let build = if self.rules.mastodon_dialect == Dialect::OldGlitch { "+glitch" } else { "" };
        (format!("{number}{build}"), api)
    }

    fn limits(self) -> Value {
        json!({
            "statuses": {
                "max_characters": self.rules.mastodon_max_characters, "max_media_attachments": MAX_IMAGES,
                "characters_reserved_per_url": text::LINK_LENGTH,
            },
            "media_attachments": {
                "supported_mime_types": ["image/jpeg", "image/png", "image/gif", "image/webp"],
                "image_size_limit": MAX_IMAGE_BYTES,
            },
        })
    }
}

/// Appends `suffix` to the free text of a body, escaped where that is HTML.
pub(crate) fn decorate(value: &mut Value, suffix: &str) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| decorate(item, suffix)),
        Value::Object(fields) => {
            for (key, field) in fields {
                match (key.as_str(), field) {
                    ("content" | "note", Value::String(html)) => html.push_str(&text::escape(suffix)),
                    // An empty string stays empty, because an empty `spoiler_text` means that there is no
                    // warning.
                    (
                        "description" | "display_name" | "error" | "spoiler_text" | "text" | "title",
                        Value::String(plain),
                    ) if !plain.is_empty() => plain.push_str(suffix),
                    (_, other) => decorate(other, suffix),
                }
            }
        }
        _ => {}
    }
}
