//! The `app.bsky.*` methods.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::repo::parse_time;
use super::views::{Node, Views};
use super::{Bluesky, auth_missing, error, invalid, not_implemented, number, param};
use crate::http::{Handled, Host, Reply, Request, iso};
use crate::index::{IndexPage, Key, Order, parse_cursor};
use crate::world::AGENT;

/// Threads are cut at this many levels either way, which bounds the recursion.
const MAX_LEVELS: usize = 100;

#[derive(Serialize)]
struct Listing<T> {
    #[serde(flatten)]
    items: BTreeMap<&'static str, Vec<T>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cursor: Option<String>,
}

#[derive(Serialize)]
struct Thread<'a> {
    thread: Node<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    threadgate: Option<Value>,
}

fn listing<T: Serialize>(name: &'static str, page: IndexPage, view: impl Fn(usize) -> T) -> Listing<T> {
    let items = BTreeMap::from([(name, page.items.into_iter().map(view).collect())]);
    Listing { items, cursor: page.cursor }
}

/// Looks up each value of the parameter `name`, of which there may be 25, and leaves out those that are
/// unknown.
fn batch(request: &Request, name: &'static str, find: impl Fn(&str) -> Option<usize>) -> Handled<IndexPage> {
    param(request, name)?;
    if request.params(name).count() > 25 {
        return Err(invalid(&format!("{name} must not have more than 25 elements")));
    }
    Ok(IndexPage { items: request.params(name).filter_map(find).collect(), cursor: None })
}

fn is_handle_or_did(name: &str) -> bool {
    let is_label = |label: &str| {
        (1..64).contains(&label.len())
            && label.trim_matches('-') == label
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    let has_top_level = name.rsplit_once('.').is_some_and(|(_, top)| top.starts_with(char::is_alphabetic));
    name.starts_with("did:") || (name.len() <= 253 && has_top_level && name.split('.').all(is_label))
}

impl Bluesky {
    pub(super) fn read(&self, method: &str, request: &Request) -> Handled {
        let views = Views { world: self, logged_in: request.host != Host::BlueskyPublic };
        let limit = number(request, "limit", 50, 1..=100)?;
        if method == "app.bsky.notification.listNotifications" && views.logged_in {
            return self.list_notifications(request, views, limit);
        }
        let after = request
            .param("cursor")
            .map(|cursor| parse_cursor(cursor).ok_or_else(|| invalid("Malformed cursor")));
        let after = after.transpose()?;
        let actor = || self.find_actor(param(request, "actor")?).ok_or_else(|| invalid("Profile not found"));

        match method.strip_prefix("app.bsky.").unwrap_or_default() {
            "feed.getTimeline" | "notification.listNotifications" | "notification.getUnreadCount"
                if !views.logged_in =>
            {
                Err(auth_missing())
            }
            "feed.getTimeline" => self.timeline(views, after, limit),
            "feed.getAuthorFeed" => {
                let with_replies = request.param("filter") != Some("posts_no_replies");
                let author = actor()?;
                let posts = self.actors[author].posts.0.iter().copied();
                let posts =
                    posts.filter(|&(_, post)| with_replies || self.posts[post].reply_to("parent").is_none());
                self.feed(views, [&Order(posts.collect())], |by| by == author, after, limit)
            }
            "feed.getPostThread" => {
                let uri = param(request, "uri")?;
                let missing = || error(400, "NotFound", &format!("Post not found: {uri}"));
                let post = self.find_post(uri).ok_or_else(missing)?;
                let height = number(request, "parentHeight", 80, 0..=1000)?.min(MAX_LEVELS);
                let depth = number(request, "depth", 6, 0..=1000)?.min(MAX_LEVELS);
                let threadgate = self.threadgate(self.root_uri(post));
                Reply::ok(Thread { thread: views.thread(post, height, depth), threadgate })
            }
            "feed.getPosts" => {
                let page = batch(request, "uris", |uri| {
                    self.find_post(uri).filter(|&post| views.blocked(post).is_none())
                })?;
                Reply::ok(listing("posts", page, |post| views.post(post)))
            }
            "feed.searchPosts" => {
                let page = self.search_posts(request, after, limit)?;
                Reply::ok(listing("posts", page, |post| views.post(post)))
            }
            "actor.getProfile" if self.moderation.agent_deactivated && actor()? == AGENT => {
                Err(error(400, "AccountDeactivated", "Account is deactivated"))
            }
            "actor.getProfile" => Reply::ok(views.detailed_profile(actor()?)),
            "actor.getProfiles" if !request.params("actors").all(is_handle_or_did) => {
                Err(invalid("actors must be handles or DIDs"))
            }
            "actor.getProfiles" => {
                let page = batch(request, "actors", |name| self.find_actor(name))?;
                Reply::ok(listing("profiles", page, |actor| views.detailed_profile(actor)))
            }
            "actor.searchActors" => {
                let page = IndexPage::of(
                    self.actor_words.find(request.param("q").unwrap_or_default(), after),
                    limit,
                );
                Reply::ok(listing("actors", page, |actor| views.profile(actor)))
            }
            "graph.getFollows" => {
                let subject = actor()?;
                let follows = self.actors[subject].follows.range(..after.map_or(usize::MAX, |(_, at)| at));
                let page = IndexPage::of(follows.rev().map(|(&actor, _)| (0, actor)), limit);
                let mut body = json!(listing("follows", page, |actor| views.profile(actor)));
                body["subject"] = json!(views.profile(subject));
                Reply::ok(body)
            }
            "notification.getUnreadCount" => {
                let newest = self.notifications.iter().rev();
                let unread = newest.take_while(|item| self.seen_at.is_none_or(|seen| item.at > seen));
                Reply::ok(json!({"count": unread.count()}))
            }
            _ => Err(not_implemented()),
        }
    }

    /// Whether `actor` is kept out of the agent's timeline and notifications.
    fn is_silenced(&self, actor: usize) -> bool {
        self.moderation.blockers.contains(&actor) || self.moderation.muted.contains(&actor)
    }

    fn timeline(&self, views: Views, after: Option<Key>, limit: usize) -> Handled {
        let follows = &self.actors[AGENT].follows;
        let followed = follows.keys().filter(|&&actor| actor != AGENT && !self.is_silenced(actor));
        let posts = followed.chain([&AGENT]).map(|&actor| &self.actors[actor].posts);
        self.feed(views, posts, |by| by == AGENT || follows.contains_key(&by), after, limit)
    }

    /// A page of `posts`, merged with the reposts of each actor who `is_reposter`.
    fn feed<'a>(
        &self,
        views: Views,
        posts: impl IntoIterator<Item = &'a Order>,
        is_reposter: impl Fn(usize) -> bool,
        after: Option<Key>,
        limit: usize,
    ) -> Handled {
        // Reposts are numbered from this offset, so that one index can hold both posts and reposts.
        const REPOSTS: usize = 1 << 30;
        let reposts = (REPOSTS..).zip(&self.reposts);
        let shown = reposts.filter(|(_, repost)| is_reposter(repost.by) && !self.posts[repost.post].deleted);
        let reposts =
            Order(shown.map(|(position, repost)| (repost.at.timestamp_millis(), position)).collect());
        let mut orders: Vec<&Order> = posts.into_iter().collect();
        orders.push(&reposts);
        Reply::ok(listing("feed", IndexPage::merged(orders.into_iter(), after, limit), |position| {
            match position.checked_sub(REPOSTS) {
                Some(repost) => views.repost(&self.reposts[repost]),
                None => views.feed_item(position),
            }
        }))
    }

    fn search_posts(&self, request: &Request, after: Option<Key>, limit: usize) -> Handled<IndexPage> {
        let author = request.param("author").map(|name| self.find_actor(name));
        let since = parse_time(&json!(request.param("since")));
        let words: Vec<&str> = request.params("tag").chain([param(request, "q")?]).collect();
        let words = words.join(" ");
        let keys = self.post_words.find(&words, after).filter(|&(_, post)| {
            let post = &self.posts[post];
            author.is_none_or(|author| author == Some(post.author))
                && since.is_none_or(|since| post.at >= since)
        });
        Ok(IndexPage::of(keys, limit))
    }

    /// Lists notifications. As on the real AppView, the cursor is a time and means "older than this", so the
    /// next page skips any entries that have the same time as this page's last.
    fn list_notifications(&self, request: &Request, views: Views, limit: usize) -> Handled {
        let unreadable = || error(502, "InternalServerError", "Internal Server Error");
        let before = request
            .param("cursor")
            .map(|cursor| parse_time(&json!(cursor)).ok_or_else(unreadable))
            .transpose()?;
        let end = self.notifications.partition_point(|item| before.is_none_or(|before| item.at < before));
        let reasons: Vec<&str> = request.params("reasons").collect();
        let priority = request.param("priority").map_or(self.moderation.priority, |given| given == "true");
        let record = |position: usize| {
            let item = &self.notifications[position];
            let wanted = reasons.is_empty() || reasons.contains(&item.reason.as_str());
            let subject_exists = item.subject.as_ref().is_none_or(|uri| self.find_post(uri).is_some());
            let heard = !self.is_silenced(item.author)
                && (!priority || self.actors[AGENT].follows.contains_key(&item.author));
            let record = self.actors[item.author].record(&item.collection, &item.key)?;
            // A hidden reply that also mentions the agent is listed all the same.
            let hidden = item.reason == "reply" && self.is_hidden_by_agent(&record.uri);
            (wanted && subject_exists && heard && !hidden).then_some(record)
        };
        let mut listed = (0..end).rev().filter(|&position| record(position).is_some());
        let items: Vec<usize> = listed.by_ref().take(limit).collect();
        let cursor = listed.next().and(items.last()).map(|&last| iso(self.notifications[last].at));
        let view = |position: usize| {
            let (item, record) = (&self.notifications[position], record(position)?);
            // Until the first `updateSeen`, the real AppView marks every notification but the newest as read.
            let is_read =
                self.seen_at.map_or(position + 1 < self.notifications.len(), |seen| item.at <= seen);
            let mut view = json!({
                "uri": record.uri, "cid": record.cid, "author": views.profile(item.author),
                "reason": item.reason, "record": record.value, "isRead": is_read,
                "indexedAt": iso(item.at),
                "labels": self.find_post(&record.uri).map(|post| views.post_labels(post)).unwrap_or_default(),
            });
            if let Some(subject) = &item.subject {
                view["reasonSubject"] = json!(subject);
            }
            Some(view)
        };
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Notifications<T> {
            #[serde(flatten)]
            page: Listing<T>,
            #[serde(skip_serializing_if = "Option::is_none")]
            seen_at: Option<String>,
        }
        let page = listing("notifications", IndexPage { items, cursor }, view);
        Reply::ok(Notifications { page, seen_at: self.seen_at.map(iso) })
    }

    pub(super) fn update_seen(&mut self, body: &Value) -> Handled {
        let seen_at = parse_time(&body["seenAt"]).ok_or_else(|| invalid("seenAt must be a datetime"))?;
        self.seen_at = Some(seen_at);
        Ok(Reply::raw(200, Vec::new()))
    }
}
