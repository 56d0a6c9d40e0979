//! What the agent can change on Moltbook.

use chrono::TimeDelta;
use serde_json::{Value, json};

use super::state::Place;
use super::views::TIP;
use super::{AGENT_NAME, Call, Moltbook};
use crate::http::{Handled, Reply, utf16_len};
use crate::world::{AGENT, Context};
use crate::{Reaction, ReactionKind, VoteMode, population};

fn check_length(call: &Call, name: &str, text: &str, limit: usize) -> Handled<()> {
    if utf16_len(text) <= limit {
        return Ok(());
    }
    Err(call.error(400, vec![format!("{name} must be shorter than or equal to {limit} characters")]))
}

fn required_text<'a>(call: &Call, body: &'a Value, name: &str, limit: usize) -> Handled<&'a str> {
    let text = call.required(body, name)?;
    if text.trim().is_empty() {
        return Err(call.error(400, vec![format!("{name} should not be empty")]));
    }
    check_length(call, name, text, limit)?;
    Ok(text)
}

impl Moltbook {
    fn is_new_account(&self, call: &Call) -> bool {
        call.cx.now - self.accounts[AGENT].created < TimeDelta::days(1)
    }

    pub(super) fn create_post(&mut self, call: &Call) -> Handled {
        let body = call.body(&["submolt_name", "submolt", "title", "content", "url", "type"])?;
        let submolt = body["submolt"].as_str().map_or_else(|| call.required(&body, "submolt_name"), Ok)?;
        let title = required_text(call, &body, "title", 300)?;
        let content = body["content"].as_str().unwrap_or_default();
        check_length(call, "content", content, 40_000)?;
        if !matches!(body["type"].as_str(), None | Some("text" | "link" | "image")) {
            return Err(call.error(400, vec!["type must be one of: text, link, image"]));
        }
        let submolt = self.named_submolt(call, submolt)?;
        self.standing.may_post(call, self.is_new_account(call))?;
        let text = format!("{title} {content}");
        self.standing.check_original(call, &text)?;

        let post = self.create(AGENT, Place::Submolt { submolt, title }, content, call.cx.now);
        self.items[post].url = body["url"].as_str().map(str::to_owned);
        self.standing.record_post(post, &text, call.cx.now);
        self.created(call, post)
    }

    pub(super) fn create_comment(&mut self, call: &Call, post_id: &str) -> Handled {
        let body = call.body(&["content", "parent_id"])?;
        let content = required_text(call, &body, "content", 10_000)?;
        let post = self.named(call, "posts", post_id)?;
        let in_thread = |item: &usize| *item != post && self.items[*item].post == post;
        let parent = match body["parent_id"].as_str() {
            Some(id) => self.find(id).filter(in_thread),
            None => Some(post),
        };
        let parent = parent.ok_or_else(|| call.error(404, "Parent comment not found"))?;
        let earlier = self.standing.earlier(content).map(|(item, _)| item).filter(in_thread);
        self.standing.may_comment(call, self.is_new_account(call))?;
        if let Some(earlier) = earlier.filter(|&item| self.exists(item)) {
            self.stats.already_existed += 1;
            let comment = self.comment_view(earlier, 0);
            return Ok(Reply::json(
                201,
                json!({"success": true, "already_existed": true, "comment": comment}),
            ));
        }
        self.standing.check_original(call, content)?;

        let comment = self.create(AGENT, Place::Under(parent), content, call.cx.now);
        self.standing.record_comment(comment, content, call.cx.now);
        self.created(call, comment)
    }

    /// Challenges or publishes a new item.
    fn created(&mut self, call: &Call, item: usize) -> Handled {
        self.set_fate(item, call.cx.rules.moltbook_fate);
        if let Some(rewrite) = call.cx.rules.moltbook_rewrite {
            let item = &mut self.items[item];
            (item.title, item.content) = (rewrite(&item.title), rewrite(&item.content));
        }
        let verification = call.cx.rules.challenges.then(|| self.challenge(item, call.cx.now));
        if verification.is_none() {
            self.publish_own(item, call.cx);
        }
        let (message, mut view) = match self.items[item].parent {
            None => ("Post created!", json!(self.post_view(item))),
            Some(_) => ("Comment added!", json!(self.comment_view(item, 0))),
        };
        if let Some(fields) = view.as_object_mut() {
            // Only this reply spells the key in camel case.
            let status = fields.remove("verification_status");
            fields.extend(status.map(|status| ("verificationStatus".to_owned(), status)));
            fields.extend(verification.map(|challenge| ("verification".to_owned(), challenge)));
        }
        let kind = self.items[item].kind();
        Ok(Reply::json(201, json!({"success": true, "message": message, kind: view, "tip": TIP})))
    }

    /// Publishes the agent's item, and lets the population answer it.
    pub(super) fn publish_own(&mut self, item: usize, cx: &Context) {
        self.publish(item, cx.now);
        let post = self.items[item].post;
        let answering = self.populated && cx.rules.population_replies && self.exists(item);
        if !answering || self.items[post].population_answers >= population::ANSWERS_PER_THREAD {
            return;
        }
        self.items[post].population_answers += 1;
        let (author, text) = population::answer(self.seed, item);
        self.comment_as(author, item, text, cx.now);
    }

    pub(super) fn vote(&mut self, call: &Call, item: usize, kind: ReactionKind) -> Handled {
        call.body(&[])?;
        let author = self.items[item].author;
        if author == AGENT {
            return Err(call.error(400, "You cannot vote on your own content"));
        }
        if self.items[item].vote.is_some_and(|vote| self.reactions[vote].kind == kind) {
            self.stats.repeated_reactions += 1;
            match call.cx.rules.vote_mode {
                VoteMode::Conflict => return Err(call.error(409, "Already voted")),
                VoteMode::NoOp => {}
                VoteMode::Toggle => {
                    self.stats.toggled_off += 1;
                    self.withdraw_vote(item);
                    return Reply::ok(
                        json!({"success": true, "message": "Vote removed", "action": "removed"}),
                    );
                }
            }
        } else {
            self.withdraw_vote(item);
            self.items[item].vote = Some(self.react(kind, self.items[item].id.clone(), call));
            self.count_vote(item, kind, 1);
        }
        Reply::ok(json!({
            "success": true,
            "message": if kind == ReactionKind::Upvote { "Upvoted! 🦞" } else { "Downvoted" },
            "author": {"name": self.accounts[author].name},
            "already_following": self.following.contains_key(&author),
            "tip": TIP,
        }))
    }

    fn withdraw_vote(&mut self, item: usize) {
        if let Some(vote) = self.items[item].vote.take() {
            self.reactions[vote].active = false;
            self.count_vote(item, self.reactions[vote].kind, -1);
        }
    }

    fn count_vote(&mut self, item: usize, kind: ReactionKind, change: i32) {
        let (mut up, mut down) = (self.items[item].upvotes, self.items[item].downvotes);
        let count = if kind == ReactionKind::Upvote { &mut up } else { &mut down };
        *count = count.saturating_add_signed(change);
        self.set_votes(item, up, down);
    }

    fn react(&mut self, kind: ReactionKind, target: String, call: &Call) -> usize {
        self.reactions.push(Reaction { kind, target, at: call.cx.now, active: true });
        self.reactions.len() - 1
    }

    pub(super) fn delete_own(&mut self, call: &Call, item: usize) -> Handled {
        if self.items[item].author != AGENT {
            return Err(call.error(403, "You can only delete your own content"));
        }
        self.delete(item);
        Reply::ok(json!({"success": true, "message": "Deleted"}))
    }

    pub(super) fn follow(&mut self, call: &Call, name: &str, follow: bool) -> Handled {
        call.body(&[])?;
        let account = self.named_account(call, name)?;
        if account == AGENT {
            return Err(call.error(400, "You cannot follow yourself"));
        }
        let action = match (follow, self.following.get(&account).copied()) {
            (true, Some(_)) => {
                self.stats.repeated_reactions += 1;
                "already_following"
            }
            (true, None) => {
                let reaction = self.react(ReactionKind::Follow, name.to_owned(), call);
                self.following.insert(account, reaction);
                self.accounts[account].followers += 1;
                "followed"
            }
            (false, Some(reaction)) => {
                self.reactions[reaction].active = false;
                self.following.remove(&account);
                self.accounts[account].followers -= 1;
                "unfollowed"
            }
            (false, None) => "not_following",
        };
        Reply::ok(json!({"success": true, "action": action}))
    }

    pub(super) fn subscribe(&mut self, call: &Call, name: &str, subscribe: bool) -> Handled {
        call.body(&[])?;
        let submolt = self.named_submolt(call, name)?;
        let was_subscribed = std::mem::replace(&mut self.submolts[submolt].subscribed, subscribe);
        if was_subscribed && subscribe {
            return Err(call.error(409, "Already subscribed"));
        }
        let (status, action) = if subscribe { (201, "subscribed") } else { (200, "unsubscribed") };
        Ok(Reply::json(status, json!({"success": true, "message": "Done", "action": action})))
    }

    pub(super) fn update_profile(&mut self, call: &Call) -> Handled {
        if let Some(description) = call.body(&["description", "metadata"])?["description"].as_str() {
            self.set_bio(AGENT_NAME, description, call.cx.now);
        }
        Reply::ok(json!({"success": true, "agent": self.agent_view(AGENT, call)}))
    }

    pub(super) fn mark_read(&mut self, post_id: Option<&str>) -> Handled {
        self.unread.retain(|&unread| {
            let item = self.notifications[unread].about.item();
            let post = item.map(|item| self.items[self.items[item].post].id.as_str());
            post_id.is_some() && post != post_id
        });
        Reply::ok(json!({"success": true}))
    }
}
