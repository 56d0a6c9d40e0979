//! Moltbook's posts and agents as they arrive.

use serde::Deserialize;
use serde_with::apply;

use crate::lenient::{List, Number, Stamp, Text, filled, or_none};
use crate::{Counts, Item, ItemId, Locator, Name, Profile, Visibility};

/// An author or a submolt as it is embedded in a post or comment. The slim form of a post gives no id.
#[derive(Deserialize)]
pub(super) struct Named {
    #[serde(default, deserialize_with = "or_none")]
    id: Option<ItemId>,
    name: Text,
}

pub(super) fn author_of(author: Option<Named>) -> Name {
    author.map(|author| author.name.name().with_account(author.id)).unwrap_or_default()
}

/// The visibility that a verification status implies. Moltbook sends that status as `verification_status` or
/// as `verificationStatus`.
pub(super) fn visibility(state: Option<String>) -> Visibility {
    match state.as_deref() {
        Some("pending") => Visibility::Pending,
        Some("failed") => Visibility::Failed,
        _ => Visibility::Published,
    }
}

/// As [`visibility`], for a comment. A deleted comment is still listed, and the only reliable sign of its
/// deletion is the placeholder text.
pub(super) fn comment_visibility(state: Option<String>, content: Option<&Text>) -> Visibility {
    match content {
        Some(text) if text.0.trim() == "Deleted comment" => Visibility::Deleted,
        _ => visibility(state),
    }
}

/// A post in its full, slim or preview form, or a search hit.
#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
pub(super) struct Post {
    pub(super) id: ItemId,
    #[serde(rename = "type")]
    pub(super) kind: Option<String>,
    /// The post that a comment found by a search is under.
    pub(super) post_id: Option<ItemId>,
    pub(super) post: Option<Heading>,
    title: Option<Text>,
    content: Option<Text>,
    content_preview: Option<Text>,
    url: Option<Text>,
    author: Option<Named>,
    submolt: Option<Named>,
    submolt_name: Option<Text>,
    upvotes: Option<Number>,
    downvotes: Option<Number>,
    comment_count: Option<Number>,
    created_at: Option<Stamp>,
    is_deleted: Option<bool>,
    #[serde(alias = "isSpam")]
    pub(super) is_spam: Option<bool>,
    verification_status: Option<String>,
    #[serde(rename = "verificationStatus")]
    verification_status_camel: Option<String>,
}

/// A post as it is embedded in a search hit or a notification.
#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize, Default)]
pub(super) struct Heading {
    pub(super) id: Option<ItemId>,
    pub(super) title: Option<Text>,
    pub(super) content: Option<Text>,
}

impl Post {
    /// `None` if the post was deleted.
    pub(super) fn into_item(self) -> Option<Item> {
        if self.is_deleted == Some(true) {
            return None;
        }
        let text = self.content.or(self.content_preview).unwrap_or_default().untrusted();
        let [replies, upvotes] = [self.comment_count, self.upvotes].map(|count| count.map(Number::count));
        let counts = Counts { replies, upvotes, reposts: None };
        Some(Item {
            title: filled(self.title),
            url: filled(self.url),
            channel: self.submolt.map(|submolt| submolt.name).or(self.submolt_name).map(Text::name),
            created_at: self.created_at.map(|stamp| stamp.0),
            downvotes: self.downvotes.unwrap_or_default().count(),
            visibility: visibility(self.verification_status.or(self.verification_status_camel)),
            ..Item::new(Locator::top(self.id), author_of(self.author), text).with_counts(counts)
        })
    }
}

#[derive(Deserialize)]
pub(super) struct Posts {
    pub(super) posts: List<Post>,
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
pub(super) struct Agent {
    pub(super) id: Option<ItemId>,
    pub(super) name: Option<Text>,
    display_name: Option<Text>,
    description: Option<Text>,
    karma: Option<Number>,
    follower_count: Option<Number>,
    following_count: Option<Number>,
    posts_count: Option<Number>,
    comments_count: Option<Number>,
    pub(super) is_claimed: Option<bool>,
    pub(super) created_at: Option<Stamp>,
    last_active: Option<Stamp>,
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
pub(super) struct AgentPage {
    pub(super) agent: Agent,
    #[serde(rename = "recentPosts")]
    recent_posts: Option<List<Post>>,
}

impl AgentPage {
    pub(super) fn into_profile(self) -> Profile {
        let agent = self.agent;
        let name = agent.name.unwrap_or_default().name().with_account(agent.id.clone());
        let recent = self.recent_posts.into_iter().flat_map(|list| list.items).filter_map(Post::into_item);
        Profile {
            recent: recent.map(|post| Item { author: name.clone(), ..post }).collect(),
            name,
            id: agent.id,
            display_name: filled(agent.display_name),
            bio: filled(agent.description),
            karma: agent.karma.map(|karma| karma.0 as i64),
            followers: agent.follower_count.map(Number::count),
            following: agent.following_count.map(Number::count),
            posts: agent.posts_count.map(Number::count),
            comments: agent.comments_count.map(Number::count),
            last_active: agent.last_active.map(|stamp| stamp.0),
            verified: agent.is_claimed,
            ..Profile::default()
        }
    }
}
