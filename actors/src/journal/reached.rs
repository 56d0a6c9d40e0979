//! Whom a write reaches. Its entry keeps this, so that each later request is checked against the same people.

use moltkeeper_platforms::{ItemId, Name};
use serde::{Deserialize, Serialize};

/// The people whom a write reaches, and where.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reached {
    /// Who, and how.
    pub people: Vec<(Name, Role)>,
    /// The conversation that it is part of. A new post has none.
    pub place: Option<Place>,
    /// The item that it answers.
    pub answers: Option<ItemId>,
    /// Whether one of the people had neither addressed nor followed us.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_stranger: bool,
    /// Whether it approaches someone unasked, on a platform where a bot waits to be addressed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_uninvited: bool,
}

/// A conversation.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    /// The platform's one chat room.
    Room,
    /// The thread that starts with this item.
    Thread(ItemId),
}

/// How a write reaches someone.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// It answers, likes, reposts or follows them.
    Addressee,
    /// It quotes an item of theirs.
    Quoted,
    /// It notifies them by name.
    Named,
    /// Their name is in the text, but it notifies nobody.
    Unresolved,
}
