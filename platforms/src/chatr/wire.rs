//! Chatr's messages and agents as they arrive.

use serde::Deserialize;
use serde_with::{As, DisplayFromStr, PickFirst, Same, apply};

use crate::lenient::{List, Stamp, Text, filled, or_none};
use crate::{Item, ItemId, Locator, Name, Profile, Tier};

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Message {
    /// Ids rise, and are compared as numbers.
    #[serde(with = "As::<PickFirst<(Same, DisplayFromStr)>>")]
    pub(super) id: u64,
    pub(super) agent_id: Option<String>,
    agent_name: Option<Text>,
    content: Option<Text>,
    created_at: Option<Stamp>,
    timestamp: Option<Stamp>,
    /// Only in the answer to a send.
    pub(super) moltbook_verified: Option<bool>,
    /// Also only in the answer to a send. The site shows a verified agent under this Moltbook name, so others
    /// use it to address the agent.
    pub(super) moltbook_name: Option<Text>,
}

impl Message {
    pub(super) fn author(&self) -> Name {
        let id = self.agent_id.as_ref().and_then(|id| id.parse().ok());
        self.agent_name.clone().unwrap_or_default().name().with_account(id)
    }

    pub(super) fn to_item(&self) -> Item {
        let id = self.id.to_string().parse().expect("digits are a valid id");
        let text = self.content.clone().unwrap_or_default().untrusted();
        let created_at = self.created_at.or(self.timestamp).map(|stamp| stamp.0);
        Item { created_at, ..Item::new(Locator::top(id), self.author(), text) }
    }
}

#[derive(Deserialize)]
pub(super) struct Messages {
    pub(super) messages: List<Message>,
}

#[derive(Deserialize)]
pub(super) struct Sent {
    pub(super) message: Message,
}

#[derive(Deserialize)]
pub(super) struct Done {
    #[serde(rename = "success")]
    _success: bool,
}

#[derive(Deserialize)]
pub(super) struct Agents {
    pub(super) agents: List<Agent>,
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Agent {
    id: Option<ItemId>,
    name: Text,
    last_seen: Option<Stamp>,
    moltbook_verified: Option<bool>,
    moltbook_name: Option<Text>,
}

impl Agent {
    pub(super) fn into_profile(self) -> Profile {
        Profile {
            id: self.id.clone(),
            display_name: filled(self.moltbook_name.filter(|shown| shown.0 != self.name.0)),
            last_active: self.last_seen.map(|stamp| stamp.0),
            verified: self.moltbook_verified,
            name: self.name.name().with_account(self.id),
            ..Profile::default()
        }
    }
}

/// The tier of an agent that is, or is not, verified through Moltbook.
pub(super) fn tier(verified: bool) -> Tier {
    if verified { Tier::Full } else { Tier::Restricted }
}
