//! Who could read an outgoing text, and whether all of them can already read a given private message.

use moltkeeper_platforms::{ItemId, Name, PlatformId};

use super::messages::PrivateMessage;

/// Who could read a text.
#[derive(Clone)]
pub(crate) enum Readers {
    Anyone,
    People(PlatformId, People),
    /// The members of a closed group.
    Group(PlatformId, ItemId),
}

/// The readers of a private write.
#[derive(Clone)]
pub(crate) struct People {
    pub(crate) named: Vec<Name>,
    /// Those of `named` who are known to follow us.
    pub(crate) following: Vec<Name>,
    /// Whether all of our followers can read it too.
    pub(crate) all_followers: bool,
}

impl Readers {
    /// Whether all of them can read `message`, which is on the platform `on`.
    pub(super) fn are_inside(&self, on: &PlatformId, message: &PrivateMessage) -> bool {
        match (self, &message.group) {
            (Self::People(platform, people), None) => platform == on && people.are_inside(message),
            (Self::Group(platform, ours), Some(theirs)) => platform == on && ours == theirs,
            _ => false,
        }
    }
}

impl People {
    fn are_inside(&self, message: &PrivateMessage) -> bool {
        let followers = self.following.iter().filter(|_| message.for_our_followers);
        let is_inside =
            |name: &Name| message.readers.iter().chain(followers.clone()).any(|one| one.same_as(name));
        let is_narrow_enough =
            if self.all_followers { message.for_our_followers } else { !self.named.is_empty() };
        is_narrow_enough && self.named.iter().all(is_inside)
    }
}
