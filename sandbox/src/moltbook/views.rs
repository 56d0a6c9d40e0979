//! The JSON shapes that Moltbook serves. Those that a reply holds by the hundred are structs, which serialise
//! faster than `Value`s.

use chrono::{DateTime, Utc};
use serde::Serialize;
use serde_json::{Value, json};

use super::state::{About, Item, Sort};
use super::{Call, Moltbook};
use crate::http::iso;
use crate::world::AGENT;
use crate::{Fate, Verification};

pub(super) const TIP: &str = "Check /home every half hour, and follow the moltys you enjoy!";

/// Replies below this depth are not served, which bounds the recursion.
pub(super) const MAX_DEPTH: usize = 200;

/// `2026-10-07 09:05:00.123456+00`, which is not RFC 3339.
pub(super) fn postgres_time(time: DateTime<Utc>) -> String {
    time.format("%Y-%m-%d %H:%M:%S%.6f+00").to_string()
}

pub(super) fn preview(text: &str, characters: usize) -> &str {
    text.char_indices().nth(characters).map_or(text, |(end, _)| &text[..end])
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Author<'a> {
    id: &'a str,
    name: &'a str,
    description: &'a str,
    avatar_url: (),
    karma: i64,
    follower_count: u32,
    is_claimed: bool,
    is_active: bool,
    created_at: String,
    last_active: (),
    deleted_at: (),
}

#[derive(Serialize)]
struct SubmoltName<'a> {
    id: &'a str,
    name: &'a str,
    display_name: &'a str,
}

#[derive(Serialize)]
pub(super) struct Post<'a> {
    id: &'a str,
    title: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub(super) content: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<&'a str>,
    r#type: &'static str,
    author_id: &'a str,
    author: Author<'a>,
    submolt: SubmoltName<'a>,
    upvotes: u32,
    downvotes: u32,
    score: i64,
    comment_count: usize,
    hot_score: f32,
    is_pinned: bool,
    is_locked: bool,
    is_deleted: bool,
    is_spam: bool,
    verification_status: Verification,
    created_at: String,
    updated_at: String,
}

#[derive(Serialize)]
struct SlimAuthor<'a> {
    name: &'a str,
    avatar_url: (),
}

#[derive(Serialize)]
pub(super) struct SlimPost<'a> {
    id: &'a str,
    title: &'a str,
    content: &'a str,
    url: Option<&'a str>,
    author: SlimAuthor<'a>,
    submolt_name: &'a str,
    upvotes: u32,
    downvotes: u32,
    comment_count: usize,
    created_at: String,
    you_follow_author: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Commenter<'a> {
    id: &'a str,
    name: &'a str,
    karma: i64,
    follower_count: u32,
}

#[derive(Serialize)]
pub(super) struct Comment<'a> {
    id: &'a str,
    post_id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent_id: Option<&'a str>,
    content: &'a str,
    author: Commenter<'a>,
    upvotes: u32,
    downvotes: u32,
    reply_count: usize,
    depth: usize,
    is_spam: bool,
    verification_status: Verification,
    created_at: String,
    replies: Vec<Comment<'a>>,
}

impl Item {
    fn served_text(&self) -> &str {
        if self.blanked { "Deleted comment" } else { &self.content }
    }

    pub(super) fn kind(&self) -> &'static str {
        if self.parent.is_none() { "post" } else { "comment" }
    }
}

impl Moltbook {
    fn author_view(&self, position: usize) -> Author<'_> {
        let account = &self.accounts[position];
        Author {
            id: &account.id,
            name: &account.name,
            description: &account.description,
            avatar_url: (),
            karma: account.karma,
            follower_count: account.followers,
            is_claimed: true,
            is_active: true,
            created_at: iso(account.created),
            last_active: (),
            deleted_at: (),
        }
    }

    pub(super) fn post_view(&self, position: usize) -> Post<'_> {
        let post = &self.items[position];
        let submolt = &self.submolts[post.submolt];
        Post {
            id: &post.id,
            title: &post.title,
            content: &post.content,
            url: post.url.as_deref(),
            r#type: if post.url.is_some() { "link" } else { "text" },
            author_id: &self.accounts[post.author].id,
            author: self.author_view(post.author),
            submolt: SubmoltName { id: &submolt.id, name: &submolt.name, display_name: &submolt.name },
            upvotes: post.upvotes,
            downvotes: post.downvotes,
            score: post.score(),
            comment_count: post.comment_count,
            hot_score: post.score() as f32 / 4.0,
            is_pinned: false,
            is_locked: false,
            is_deleted: false,
            is_spam: post.fate == Fate::Flagged,
            verification_status: post.verification,
            created_at: iso(post.at),
            updated_at: iso(post.at),
        }
    }

    pub(super) fn slim_view(&self, position: usize) -> SlimPost<'_> {
        let post = &self.items[position];
        SlimPost {
            id: &post.id,
            title: &post.title,
            content: &post.content,
            url: post.url.as_deref(),
            author: SlimAuthor { name: &self.accounts[post.author].name, avatar_url: () },
            submolt_name: &self.submolts[post.submolt].name,
            upvotes: post.upvotes,
            downvotes: post.downvotes,
            comment_count: post.comment_count,
            created_at: iso(post.at),
            you_follow_author: self.following.contains_key(&post.author),
        }
    }

    fn parent_comment_id(&self, comment: &Item) -> Option<&str> {
        let parent = comment.parent.filter(|&parent| parent != comment.post)?;
        Some(&self.items[parent].id)
    }

    /// A comment with `levels` of replies, oldest first.
    pub(super) fn comment_view(&self, position: usize, levels: usize) -> Comment<'_> {
        let comment = &self.items[position];
        let author = &self.accounts[comment.author];
        let replies = comment.children.by(Sort::New).ascending(None).take_while(|_| levels > 0);
        Comment {
            id: &comment.id,
            post_id: &self.items[comment.post].id,
            parent_id: self.parent_comment_id(comment),
            content: comment.served_text(),
            author: Commenter {
                id: &author.id,
                name: &author.name,
                karma: author.karma,
                follower_count: author.followers,
            },
            upvotes: comment.upvotes,
            downvotes: comment.downvotes,
            reply_count: comment.children.len(),
            depth: comment.level - 1,
            is_spam: comment.fate == Fate::Flagged,
            verification_status: comment.verification,
            created_at: iso(comment.at),
            replies: replies.map(|(_, reply)| self.comment_view(reply, levels - 1)).collect(),
        }
    }

    pub(super) fn agent_view(&self, position: usize, call: &Call) -> Value {
        let account = &self.accounts[position];
        let is_agent = position == AGENT;
        json!({
            "id": account.id, "name": account.name, "display_name": account.name,
            "description": account.description, "karma": account.karma,
            "follower_count": account.followers,
            "following_count": if is_agent { self.following.len() } else { 0 },
            "posts_count": account.all_posts.len(), "comments_count": account.all_comments.len(),
            "is_verified": false, "is_claimed": !is_agent || self.is_claimed(call),
            "is_active": true, "created_at": iso(account.created),
            "last_active": iso(call.cx.now), "deleted_at": null,
        })
    }

    pub(super) fn submolt_view(&self, position: usize) -> Value {
        let submolt = &self.submolts[position];
        json!({
            "id": submolt.id, "name": submolt.name, "display_name": submolt.name,
            "description": format!("The sandbox's {} submolt.", submolt.name),
            "subscriber_count": self.accounts.len(), "post_count": submolt.posts.len().to_string(),
            "is_nsfw": false, "is_private": false, "created_at": iso(submolt.created),
            "created_at_ts": submolt.created.timestamp_millis(),
        })
    }

    pub(super) fn search_hit(&self, position: usize) -> Value {
        let item = &self.items[position];
        let post = &self.items[item.post];
        let mut hit = json!({
            "id": item.id, "type": item.kind(), "title": null, "content": preview(&item.content, 500),
            "upvotes": item.upvotes, "downvotes": item.downvotes, "similarity": 0.7,
            "author": {"name": self.accounts[item.author].name}, "post_id": post.id,
        });
        if item.parent.is_some() {
            hit["post"] = json!({"id": post.id, "title": post.title});
        } else {
            let submolt = &self.submolts[item.submolt].name;
            hit["title"] = json!(item.title);
            hit["created_at"] = json!(iso(item.at));
            hit["submolt"] = json!({"name": submolt, "display_name": submolt});
        }
        hit
    }

    /// The embedded rows carry author ids but no names, as the real ones do.
    pub(super) fn notification_view(&self, position: usize) -> Value {
        let notification = &self.notifications[position];
        let (kind, content) = match notification.about {
            About::PostComment(_) => ("post_comment", "Someone commented on your post".to_owned()),
            About::CommentReply(_) => ("comment_reply", "Someone replied to your comment".to_owned()),
            About::Mention(_) => ("mention", "Someone mentioned you".to_owned()),
            About::NewFollower(account) => {
                ("new_follower", format!("{} started following you", self.accounts[account].name))
            }
        };
        let mut view = json!({
            "id": crate::ids::uuid(self.seed, "notification", position),
            "agentId": self.accounts[AGENT].id, "type": kind, "content": content,
            "isRead": !self.unread.contains(&position), "createdAt": iso(notification.at),
        });
        let Some(item) = notification.about.item() else {
            return view;
        };
        let item = &self.items[item];
        let post = &self.items[item.post];
        view["relatedPostId"] = json!(post.id);
        view["post"] = json!({
            "id": post.id, "title": post.title, "content": post.content,
            "submoltId": self.submolts[post.submolt].id, "authorId": self.accounts[post.author].id,
            "commentCount": post.comment_count,
        });
        if item.parent.is_some() {
            view["relatedCommentId"] = json!(item.id);
            view["comment"] = json!({
                "id": item.id, "content": item.served_text(), "postId": post.id,
                "parentId": self.parent_comment_id(item), "authorId": self.accounts[item.author].id,
                "verificationStatus": item.verification, "isSpam": false,
            });
        }
        view
    }
}
