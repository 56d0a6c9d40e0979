//! Limits, mutes and filters, which the server marks and leaves to the client to apply.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Mastodon;
use super::state::Notification;
use crate::world::AGENT;
use crate::{Error, Sandbox};

/// One of the agent's filters.
#[derive(Serialize, Deserialize)]
pub(super) struct Filter {
    phrase: String,
    action: String,
    contexts: Vec<String>,
}

impl Mastodon {
    /// The `filtered` field of a status: every filter that matches it, whether or not the filter applies
    /// where the status is served.
    pub(super) fn filter_matches(&self, position: usize) -> Value {
        let text = self.statuses[position].content.text.to_lowercase();
        let view = |Filter { phrase, action, contexts }: &Filter| {
            let filter = json!({"title": phrase, "filter_action": action, "context": contexts});
            json!({"filter": filter, "keyword_matches": [phrase]})
        };
        self.filters.iter().filter(|filter| text.contains(&filter.phrase)).map(view).collect()
    }

    pub(super) fn is_in_muted_thread(&self, position: usize) -> bool {
        self.statuses[self.above(position).last().unwrap_or(position)].thread_muted
    }
}

/// Moderation on Mastodon.
impl Sandbox {
    /// Has the moderators limit an account, or lift that. It may be the agent's.
    pub fn mastodon_set_limited(&self, name: &str, limited: bool) {
        self.change(|world, now| {
            let account = world.mastodon.account(name, now);
            world.mastodon.accounts[account].limited = limited;
        });
    }

    /// Has a moderator warn the agent.
    pub fn mastodon_warn(&self, text: &str) {
        let (kind, warning) = ("moderation_warning".to_owned(), Some(text.to_owned()));
        self.change(|world, at| {
            let notification = Notification { kind, from: AGENT, status: None, at, filtered: false, warning };
            world.mastodon.notifications.push(notification);
        });
    }

    /// Has the agent mute an account. The account then causes no notifications, and a quote of its statuses
    /// has the state `muted_account`.
    pub fn mastodon_mute(&self, name: &str) {
        self.change(|world, now| {
            let account = world.mastodon.account(name, now);
            world.mastodon.accounts[account].muted = true;
        });
    }

    /// Has the agent mute the conversation that the status `id` is in.
    pub fn mastodon_mute_thread(&self, id: &str) -> Result<(), Error> {
        self.change(|world, _| {
            let status = world.mastodon.named_status(id)?;
            let root = world.mastodon.above(status).last().unwrap_or(status);
            world.mastodon.statuses[root].thread_muted = true;
            Ok(())
        })
    }

    /// Gives the agent a filter. `action` is `hide` or `warn`, and `contexts` are such as `home` and `notifications`.
    pub fn mastodon_filter(&self, phrase: &str, action: &str, contexts: &[&str]) {
        let contexts = contexts.iter().map(|&context| context.to_owned()).collect();
        let filter = Filter { phrase: phrase.to_lowercase(), action: action.to_owned(), contexts };
        self.change(|world, _| world.mastodon.filters.push(filter));
    }
}
