//! The account's default limits on who may reply to its posts and quote them. The server only stores these as
//! a preference and does not apply them, so a client has to create the matching records (a threadgate and a
//! postgate) with every post.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Bluesky;
use super::uri::{POSTGATES, THREADGATES};
use super::xrpc::decode;
use crate::{Call, Result};

const PREFERENCE: &str = "app.bsky.actor.defs#postInteractionSettingsPref";

/// The limits on one post, as lists of rules copied from the account's preference.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Gates {
    /// Who may reply. Anyone may if there is no list, and nobody if it is empty.
    replies: Option<Vec<Value>>,
    /// Anyone may quote if this is empty.
    quotes: Vec<Value>,
}

impl Bluesky {
    /// The limits that the new post `record` gets.
    pub(super) async fn default_gates(&self, call: &Call, record: &Value) -> Result<Gates> {
        #[derive(Deserialize)]
        struct Preferences {
            preferences: Vec<Value>,
        }
        let response = self.query_response(call, "app.bsky.actor.getPreferences", &[]).await?;
        // A server that does not store preferences has no limits to apply. Any other failure is returned, so
        // that the post is not published without its limits.
        if matches!(response.status(), 404 | 501) {
            return Ok(Gates::default());
        }
        let Preferences { preferences } = decode(&response)?;
        let preference = preferences.iter().rfind(|preference| preference["$type"] == PREFERENCE);
        let rules = |name: &str| preference?[name].as_array().cloned();
        Ok(Gates {
            // Only a thread's first post can limit replies.
            replies: rules("threadgateAllowRules").filter(|_| record.get("reply").is_none()),
            quotes: rules("postgateEmbeddingRules").unwrap_or_default(),
        })
    }
}

impl Gates {
    /// The records that put these limits on `post`, each with its collection. They share the post's key.
    pub(super) fn records(&self, post: &str, created_at: &Value) -> Vec<(&'static str, Value)> {
        let gates = [
            (THREADGATES, "allow", self.replies.as_ref()),
            (POSTGATES, "embeddingRules", Some(&self.quotes).filter(|rules| !rules.is_empty())),
        ];
        let record = |(collection, field, rules): (&'static str, &str, Option<&Vec<Value>>)| {
            let gate = json!({ "$type": collection, "post": post, "createdAt": created_at, field: rules? });
            Some((collection, gate))
        };
        gates.into_iter().filter_map(record).collect()
    }
}
