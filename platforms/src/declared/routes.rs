//! Each shape's default routes, and the checks on declared ones.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::declaration::{Declaration, Layout, Paging, RouteSetting, RouteTable};
use super::template::{placeholders, strings_in};
use super::wrong;
use crate::{Method, Result};

/// What a route is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Token,
    Login,
    Inbox,
    Feed,
    Item,
    Replies,
    Search,
    Channels,
    Post,
    Reply,
    Like,
    LikeComment,
    Delete,
    DeleteComment,
}

/// A role's fixed facts.
struct Rules<'a> {
    role: Role,
    key: &'static str,
    setting: &'a Option<RouteSetting>,
    method: Method,
    /// The placeholders without which the route could not do its job.
    needs: &'static [&'static str],
    /// The optional placeholders that the route may use, besides `{key}` and `{name}`.
    takes: &'static [&'static str],
}

fn rules(declared: &Declaration) -> [Rules<'_>; 14] {
    let rule = |role, key, setting, method, needs, takes| Rules { role, key, setting, method, needs, takes };
    let reply_needs: &[_] = if declared.shape == Layout::Stream { &["text"] } else { &["text", "id"] };
    let post_takes = &["title", "channel", "url", "audience", "idempotency_key"];
    let reply_takes = &["id", "comment", "item", "author", "audience", "idempotency_key"];
    let delete_comment = &declared.delete_comment;
    [
        rule(Role::Token, "token", &declared.token, Method::POST, &[], &[]),
        rule(Role::Login, "login", &declared.login, Method::GET, &[], &[]),
        rule(Role::Inbox, "inbox", &declared.inbox, Method::GET, &[], &["limit"]),
        rule(Role::Feed, "feed", &declared.feed, Method::GET, &[], &["limit", "channel", "sort"]),
        rule(Role::Item, "item", &declared.item, Method::GET, &["id"], &[]),
        rule(Role::Replies, "replies", &declared.replies, Method::GET, &["id"], &[]),
        rule(Role::Search, "search", &declared.search, Method::GET, &["query"], &["limit"]),
        rule(Role::Channels, "channels", &declared.channels, Method::GET, &[], &[]),
        rule(Role::Post, "post", &declared.post, Method::POST, &["text"], post_takes),
        rule(Role::Reply, "reply", &declared.reply, Method::POST, reply_needs, reply_takes),
        rule(Role::Like, "like", &declared.like, Method::POST, &["id"], &[]),
        rule(Role::LikeComment, "like_comment", &declared.like_comment, Method::POST, &["comment"], &[]),
        rule(Role::Delete, "delete", &declared.delete, Method::DELETE, &["id"], &[]),
        rule(Role::DeleteComment, "delete_comment", delete_comment, Method::DELETE, &["comment"], &["id"]),
    ]
}

fn default_path(layout: Layout, role: Role) -> Option<&'static str> {
    Some(match (layout, role) {
        (Layout::Imageboard, Role::Channels) => "/boards",
        (Layout::Imageboard, Role::Feed | Role::Post) => "/boards/{channel}/threads",
        (Layout::Imageboard, Role::Item) => "/threads/{id}",
        (Layout::Imageboard, Role::Reply) => "/threads/{id}/replies",
        (Layout::Imageboard, Role::Search) => "/search?q={query}",
        (Layout::Posts | Layout::Microblog, Role::Feed) => "/posts?limit={limit}",
        (Layout::Posts | Layout::Microblog, Role::Item) => "/posts/{id}",
        (Layout::Posts, Role::Post) | (Layout::Microblog, Role::Post | Role::Reply) => "/posts",
        (Layout::Posts, Role::Reply) => "/posts/{id}/comments",
        (Layout::Stream, Role::Feed) => "/messages?limit={limit}",
        (Layout::Stream, Role::Post) => "/messages",
        _ => return None,
    })
}

fn default_body(layout: Layout, role: Role) -> Option<Value> {
    Some(match (layout, role) {
        (_, Role::Token) => json!({"api_key": "{key}"}),
        (Layout::Imageboard | Layout::Posts, Role::Post) => json!({"title": "{title}", "content": "{text}"}),
        (Layout::Posts, Role::Reply) => json!({"content": "{text}", "parent_id": "{comment}"}),
        (Layout::Microblog, Role::Reply) => json!({"content": "{text}", "parent_id": "{item}"}),
        (_, Role::Post | Role::Reply) => json!({"content": "{text}"}),
        _ => return None,
    })
}

/// A request template, already split into the parts that values go into.
pub(super) struct Route {
    /// Its key in the declaration.
    pub(super) key: &'static str,
    pub(super) method: Method,
    pub(super) segments: Vec<String>,
    pub(super) query: Vec<(String, String)>,
    pub(super) body: Option<Value>,
    pub(super) is_form: bool,
    /// Where in the answer the list, item or token is.
    pub(super) at: Option<String>,
    pub(super) paging: Paging,
    /// For the inbox route: the path to the item within each notification.
    pub(super) item: Option<String>,
    /// For the inbox route: the values that a notification must have at these paths in order to be used.
    pub(super) only: BTreeMap<String, Vec<String>>,
}

impl Route {
    pub(super) fn uses(&self, placeholder: &str) -> bool {
        self.placeholders().any(|name| name == placeholder)
    }

    /// The string of the body that the text goes into.
    pub(super) fn text_template(&self) -> Option<&str> {
        strings_in(self.body.as_ref()?).into_iter().find(|text| placeholders(text).contains(&"text"))
    }

    pub(super) fn in_path(&self) -> impl Iterator<Item = &str> {
        self.segments.iter().flat_map(|segment| placeholders(segment))
    }

    fn in_url(&self) -> impl Iterator<Item = &str> {
        self.in_path().chain(self.query.iter().flat_map(|(_, value)| placeholders(value)))
    }

    fn placeholders(&self) -> impl Iterator<Item = &str> {
        self.in_url().chain(self.body.iter().flat_map(strings_in).flat_map(placeholders))
    }
}

/// The routes that a platform has.
pub(super) struct Routes {
    pub(super) by_role: BTreeMap<Role, Route>,
    /// Where the replies are in the answer of `item`, when they have no path of their own.
    pub(super) inline_replies_at: Option<String>,
}

impl Routes {
    pub(super) fn new(declared: &Declaration) -> Result<Self> {
        let mut routes = Self { by_role: BTreeMap::new(), inline_replies_at: None };
        for rules in rules(declared) {
            let table = match rules.setting {
                Some(RouteSetting::Switch(false)) => continue,
                None if default_path(declared.shape, rules.role).is_none() => continue,
                None | Some(RouteSetting::Switch(true)) => RouteTable::default(),
                Some(RouteSetting::Table(table)) => (**table).clone(),
            };
            if rules.role == Role::Replies && table.path.is_none() {
                routes.inline_replies_at = table.at;
                continue;
            }
            let route = build(declared, &rules, table)?;
            check_placeholders(&rules, &route)?;
            routes.by_role.insert(rules.role, route);
        }
        Ok(routes)
    }

    pub(super) fn get(&self, role: Role) -> Option<&Route> {
        self.by_role.get(&role)
    }
}

fn build(declared: &Declaration, rules: &Rules, table: RouteTable) -> Result<Route> {
    let (key, layout) = (rules.key, declared.shape);
    if rules.role != Role::Inbox && (table.item.is_some() || table.only.is_some()) {
        return Err(wrong(key, "takes no `item` or `only`, which are for `inbox`"));
    }
    let path = table.path.as_deref().or(default_path(layout, rules.role)).map(str::trim);
    let path = path.ok_or_else(|| wrong(&format!("{key}.path"), "is needed; this shape has no default"))?;
    let (path, query) = path.split_once('?').unwrap_or((path, ""));
    let segments: Vec<String> = path.split('/').skip(1).map(String::from).collect();
    let is_odd = |segment: &String| matches!(segment.as_str(), "" | "." | "..");
    if !path.starts_with('/') || segments.iter().any(is_odd) {
        let why =
            "must be a path below base_url, such as /posts, with no empty or dot segment and no final /";
        return Err(wrong(&format!("{key}.path"), why));
    }

    let method = match table.method {
        None => rules.method.clone(),
        Some(name) => [Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE]
            .into_iter()
            .find(|method| method.as_str().eq_ignore_ascii_case(name.trim()))
            .ok_or_else(|| wrong(&format!("{key}.method"), "must be GET, POST, PUT, PATCH or DELETE"))?,
    };
    let is_form = table.form.is_some();
    let body = match (table.json, table.form) {
        (Some(_), Some(_)) => return Err(wrong(key, "takes json or form, not both")),
        (Some(json), None) => Some(Value::Object(json)),
        (None, Some(form)) => Some(form.into_iter().collect()),
        (None, None) => default_body(layout, rules.role).filter(|_| method != Method::GET),
    };
    let query = url::form_urlencoded::parse(query.as_bytes()).into_owned().collect();
    let paging = table.paging.or_else(|| declared.paging.clone()).unwrap_or(Paging::None {});
    let (at, item, only) = (table.at, table.item, table.only.unwrap_or_default());
    Ok(Route { key, method, segments, query, body, is_form, at, paging, item, only })
}

fn check_placeholders(rules: &Rules, route: &Route) -> Result<()> {
    let known = [rules.needs, rules.takes, &["name", "key"]].concat();
    if let Some(unknown) = route.placeholders().find(|name| !known.contains(name)) {
        let why =
            format!("has no value for {{{}}}; it knows {{{}}}", unknown.escape_debug(), known.join("}, {"));
        return Err(wrong(rules.key, &why));
    }
    let is_met = |name: &str| route.uses(name) || (name == "id" && route.uses("item"));
    if let Some(unused) = rules.needs.iter().find(|name| !is_met(name)) {
        return Err(wrong(rules.key, &format!("must use {{{unused}}}")));
    }
    if route.in_url().any(|name| name == "key") {
        let why = "has {key} in its URL, where logs would keep it; use a header or the body";
        return Err(wrong(rules.key, why));
    }
    Ok(())
}
