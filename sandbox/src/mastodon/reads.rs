//! Mastodon's `GET` routes.

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::paging::{limit, page};
use super::state::{Status, account_id};
use super::views::Views;
use super::{bad_key, error, is_true, not_found, text};
use crate::http::{Handled, Reply, Request};
use crate::world::AGENT;
use crate::{Dialect, Visibility};

impl Views<'_> {
    pub(super) fn read(self, request: &Request, route: &[&str]) -> Handled {
        let world = self.world;
        let account = |id| world.account_by_id(id).ok_or_else(not_found);
        match route {
            ["v1", "accounts", "verify_credentials" | "relationships"]
            | ["v1", "notifications"]
            | ["v1", "timelines", "home"]
            | ["v1", "statuses", _, "source"]
            | ["v1", "media", _]
                if !self.logged_in =>
            {
                Err(bad_key())
            }
            ["v1", "instance"] => Reply::ok(self.old_instance()),
            ["v2", "instance"] => Reply::ok(self.instance()),
            ["v1", "accounts", "verify_credentials"] => Reply::ok(self.own_account()),
            ["v1", "accounts", "lookup"] => {
                let found = request.param("acct").and_then(|name| world.find_account(name));
                Reply::ok(self.account(found.ok_or_else(not_found)?))
            }
            ["v1", "accounts", "relationships"] => {
                let ids = request.params("id[]").chain(request.params("id"));
                let known = ids.filter_map(|id| world.account_by_id(id));
                Reply::ok(known.map(|other| self.relationship(other)).collect::<Vec<_>>())
            }
            ["v1", "accounts", id] => Reply::ok(self.account(account(id)?)),
            ["v1", "accounts", id, "statuses"] => {
                let (author, no_replies) =
                    (account(id)?, request.param("exclude_replies").is_some_and(is_true));
                self.timeline(request, |status| {
                    status.author == author && !(no_replies && self.answered(status).is_some())
                })
            }
            ["v1", "accounts", id, "following"] => {
                let follows = world.accounts[account(id)?].follows.iter();
                let items = follows.map(|&other| (account_id(other), other));
                Ok(page(request, world.port, 40, items, |_| true, |other| self.account(other)))
            }
            ["v1", "notifications"] => {
                if self.rules.mastodon_dialect == Dialect::Pleroma {
                    validate_as_pleroma(request)?;
                }
                Ok(self.notifications(request))
            }
            ["v1", "timelines", "home"] => self.timeline(request, |status| self.is_at_home(status)),
            ["v1", "timelines", ..] if !self.rules.mastodon_live_feeds => Reply::ok(json!([])),
            ["v1", "timelines", "public"] => self.timeline(request, |status| {
                status.visibility == Visibility::Public && self.answered(status).is_none()
            }),
            ["v1", "timelines", "tag", name] => {
                let name = percent_decode_str(name).decode_utf8_lossy().to_lowercase();
                self.timeline(request, |status| {
                    status.visibility == Visibility::Public
                        && text::tags(&status.content.text).any(|tag| tag == name)
                })
            }
            ["v2", "search"] => self.search(request),
            ["v1", "statuses", id] => Reply::ok(self.status(self.find_status(id)?)),
            ["v1", "statuses", id, "context"] => Reply::ok(self.context(self.find_status(id)?)),
            ["v1", "statuses", id, "source"] => {
                let content = &world.statuses[self.find_status(id)?].content;
                Reply::ok(json!({"id": id, "text": content.text, "spoiler_text": content.warning}))
            }
            _ => Err(error(404, "Not Found")),
        }
    }

    /// Whom a status answers, unless that is its own author.
    fn answered(self, status: &Status) -> Option<usize> {
        status.parent.map(|parent| self.world.statuses[parent].author).filter(|&other| other != status.author)
    }

    /// Whether a status belongs in the agent's home timeline: it is by the agent, or by someone whom the
    /// agent follows. Their replies to people whom the agent does not follow are left out.
    fn is_at_home(self, status: &Status) -> bool {
        let is_known = |account| account == AGENT || self.world.follows(AGENT, account);
        status.author == AGENT || (is_known(status.author) && self.answered(status).is_none_or(is_known))
    }

    fn timeline(self, request: &Request, belongs: impl Fn(&Status) -> bool) -> Handled {
        let statuses = &self.world.statuses;
        let items = statuses.iter().enumerate().map(|(position, status)| (status.id, position));
        let is_listed = |position| self.sees(position) && belongs(&statuses[position]);
        Ok(page(request, self.world.port, 20, items, is_listed, |position| self.status(position)))
    }

    fn notifications(self, request: &Request) -> Reply {
        let all = &self.world.notifications;
        let types: Vec<&str> = request.params("types[]").collect();
        let with_filtered = request.param("include_filtered").is_some_and(is_true);
        let is_listed = |position: usize| {
            let notification = &all[position];
            (types.is_empty() || types.contains(&notification.kind.as_str()))
                && !request.params("exclude_types[]").any(|kind| kind == notification.kind)
                && (with_filtered || !notification.filtered)
                && notification.status.is_none_or(|status| self.sees(status))
        };
        let items = (0..all.len()).map(|position| (notification_id(position), position));
        page(request, self.world.port, 40, items, is_listed, |position| {
            self.notification(notification_id(position), &all[position])
        })
    }

    fn context(self, position: usize) -> Value {
        let statuses = &self.world.statuses;
        // A deleted status cuts off everything beyond it. A status that the caller may not see is only
        // skipped.
        let mut above: Vec<usize> =
            self.world.above(position).take_while(|&up| !statuses[up].deleted).collect();
        above.reverse();
        let (mut below, mut waiting) = (Vec::new(), vec![position]);
        while let Some(next) = waiting.pop() {
            below.extend((next != position).then_some(next));
            waiting.extend(statuses[next].replies.iter().rev().filter(|&&reply| !statuses[reply].deleted));
        }
        let views = |found: Vec<usize>| -> Vec<Value> {
            found.into_iter().filter(|&other| self.sees(other)).map(|other| self.status(other)).collect()
        };
        json!({"ancestors": views(above), "descendants": views(below)})
    }

    fn search(self, request: &Request) -> Handled {
        let query = request.param("q").map(str::to_lowercase).filter(|query| !query.trim().is_empty());
        let query = query.ok_or_else(|| error(400, "param is missing or the value is empty: q"))?;
        let matches = |text: &str| {
            let text = text.to_lowercase();
            query.split_whitespace().all(|word| text.contains(word.trim_start_matches('@')))
        };
        let offset = request.param("offset").and_then(|offset| offset.parse().ok()).unwrap_or(0);
        let most =
            |kind| if request.param("type").is_none_or(|only| only == kind) { limit(request, 20) } else { 0 };

        let accounts = self.world.accounts.iter().enumerate();
        let accounts = accounts.filter(|(_, account)| matches(&format!("{} {}", account.acct, account.bio)));
        let statuses = self.world.statuses.iter().enumerate().rev().filter(|(_, status)| {
            let is_ours = status.author == AGENT || status.readers.contains(&AGENT);
            let is_indexed = is_ours || status.visibility == Visibility::Public;
            self.logged_in && !status.deleted && is_indexed && matches(&status.content.text)
        });
        let accounts = accounts.skip(offset).take(most("accounts")).map(|(found, _)| self.account(found));
        let statuses = statuses.skip(offset).take(most("statuses")).map(|(found, _)| self.status(found));
        let (accounts, statuses): (Vec<_>, Vec<_>) = (accounts.collect(), statuses.collect());
        Reply::ok(json!({"accounts": accounts, "statuses": statuses, "hashtags": []}))
    }
}

/// Validates the query as Pleroma does, which tolerates one unknown parameter or kind but fails on a second.
fn validate_as_pleroma(request: &Request) -> Handled<()> {
    const KINDS: [&str; 6] = ["mention", "favourite", "reblog", "follow", "follow_request", "poll"];
    let is_unknown = |(name, value): &&(String, String)| match name.as_str() {
        "types[]" | "exclude_types[]" => !KINDS.contains(&value.as_str()),
        name => !["limit", "max_id", "min_id", "since_id"].contains(&name),
    };
    match request.query.iter().filter(is_unknown).nth(1) {
        Some((name, _)) => Err(error(400, &format!("Unexpected field: {name}"))),
        None => Ok(()),
    }
}

/// Ids start at 98, so that they soon gain a digit and expose a client that compares them as text.
fn notification_id(position: usize) -> u64 {
    position as u64 + 98
}
