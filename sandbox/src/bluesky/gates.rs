//! The agent's preferences, and the records that limit replies and quotes. As on the real servers, a
//! preference limits nothing by itself.

use serde_json::{Value, json};

use super::state::{Record, list};
use super::{Bluesky, POSTGATE, THREADGATE, invalid};
use crate::http::{Handled, Reply};
use crate::{Error, Sandbox};

const DEFAULT_LIMITS: &str = "app.bsky.actor.defs#postInteractionSettingsPref";

impl Bluesky {
    pub(super) fn put_preferences(&mut self, body: &Value) -> Handled {
        let preferences = body["preferences"].as_array();
        let preferences =
            preferences.ok_or_else(|| invalid("Input must have the property \"preferences\""))?;
        self.preferences.clone_from(preferences);
        Ok(Reply::raw(200, Vec::new()))
    }

    /// The threadgate or postgate of the post `uri`. A gate counts only if it has the post's record key,
    /// names the post, and was stored after the post.
    pub(super) fn gate(&self, collection: &str, uri: &str) -> Option<&Record> {
        let post =
            Some(&self.posts[self.find_post(uri)?]).filter(|post| post.gated_by.contains(collection))?;
        let author = &self.actors[post.author];
        author.record(collection, uri.rsplit('/').next()?).filter(|gate| gate.value["post"] == uri)
    }
}

/// Limits on replies and quotes on Bluesky.
impl Sandbox {
    /// Sets the limits that the agent's new posts should get, as the app's settings do. `replies` names
    /// the rules that let someone reply, such as `followerRule`; `None` lets everyone.
    pub fn bluesky_set_default_limits(&self, replies: Option<&[&str]>, quotes_allowed: bool) {
        let mut preference = json!({"$type": DEFAULT_LIMITS});
        if let Some(rules) = replies {
            let rules = rules.iter().map(|rule| json!({"$type": format!("{THREADGATE}#{rule}")}));
            preference["threadgateAllowRules"] = rules.collect();
        }
        if !quotes_allowed {
            preference["postgateEmbeddingRules"] = json!([{"$type": format!("{POSTGATE}#disableRule")}]);
        }
        self.change(|world, _| {
            world.bluesky.preferences.retain(|other| other["$type"] != DEFAULT_LIMITS);
            world.bluesky.preferences.push(preference);
        });
    }

    /// The rules that let someone reply in the thread of the post `uri`, or `None` if everyone may.
    pub fn bluesky_reply_rules(&self, uri: &str) -> Result<Option<Vec<String>>, Error> {
        self.change_post(uri, |bluesky, post, _| {
            let rules = bluesky.gate(THREADGATE, bluesky.root_uri(post))?.value["allow"].as_array()?;
            let names = rules.iter().filter_map(|rule| rule["$type"].as_str()?.rsplit('#').next());
            Some(names.map(str::to_owned).collect())
        })
    }

    /// Whether others may quote the post `uri`.
    pub fn bluesky_may_quote(&self, uri: &str) -> Result<bool, Error> {
        self.change_post(uri, |bluesky, post, _| {
            let gate = bluesky.gate(POSTGATE, &bluesky.posts[post].record.uri);
            gate.is_none_or(|gate| list(&gate.value["embeddingRules"]).is_empty())
        })
    }
}
