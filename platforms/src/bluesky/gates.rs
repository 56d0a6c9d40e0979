//! The account's default limits on who may reply and quote. The server only stores them as a preference,
//! and each client has to turn them into records beside every post.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Bluesky;
use super::prepare::Draft;
use super::records::Written;
use super::session::Session;
use super::uri::{AtUri, POSTGATES, THREADGATES};
use super::xrpc::{decode, error_name};
use crate::{Call, Result};

const PREFERENCE: &str = "app.bsky.actor.defs#postInteractionSettingsPref";

/// The limits on one post, as the rules of the preference.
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
        // A server that keeps no preferences has none to apply. After any other failure the post waits.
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

    /// Stores the limits of `draft`. They go first, so that the post is never public without them. They
    /// show nothing by themselves, and storing them again changes nothing.
    pub(super) async fn store_gates(&self, call: &Call, session: &Session, draft: &Draft) -> Result<()> {
        let (Gates { replies, quotes }, post) = (&draft.gates, draft.uri(session));
        let gates = [
            (THREADGATES, "allow", replies.as_ref()),
            (POSTGATES, "embeddingRules", Some(quotes).filter(|rules| !rules.is_empty())),
        ];
        for (collection, field, rules) in gates {
            let Some(rules) = rules else { continue };
            let gate = json!({
                "$type": collection,
                "post": post.to_string(),
                "createdAt": draft.record["createdAt"],
                field: rules,
            });
            let response = self.put(call, AtUri { collection, ..post }, &gate, None).await?;
            // The operator has changed this gate since an earlier attempt, and that change stands.
            if error_name(&response) != "InvalidSwap" {
                decode::<Written>(&response)?;
            }
        }
        Ok(())
    }
}
