//! Pages of a list by `max_id`, `min_id` and `since_id`, and their `Link` header.

use serde_json::Value;
use url::form_urlencoded::Serializer;

use crate::http::{Reply, Request};

/// The request's `limit`, or `default` if it has none. It is capped at twice `default`.
pub(super) fn limit(request: &Request, default: usize) -> usize {
    request.param("limit").and_then(|limit| limit.parse().ok()).unwrap_or(default).min(2 * default)
}

/// Serves one page of `items`, newest first. `items` holds each entry's id and its position, oldest first.
pub(super) fn page(
    request: &Request,
    port: u16,
    default_limit: usize,
    items: impl DoubleEndedIterator<Item = (u64, usize)>,
    is_listed: impl Fn(usize) -> bool,
    view: impl Fn(usize) -> Value,
) -> Reply {
    let bound = |name| request.param(name).and_then(|id| id.parse::<u64>().ok());
    let (max, min, limit) = (bound("max_id"), bound("min_id"), limit(request, default_limit));
    let range = min.or(bound("since_id")).map_or(0, |id| id.saturating_add(1))..max.unwrap_or(u64::MAX);
    let items = items.filter(|&(id, position)| range.contains(&id) && is_listed(position));
    // With `min_id` the page holds the oldest items after that id. With `since_id` it holds the newest.
    let mut page: Vec<_> =
        if min.is_some() { items.take(limit).collect() } else { items.rev().take(limit).collect() };
    page.sort_unstable_by(|a, b| b.cmp(a));

    let reply = Reply::json(200, page.iter().map(|&(_, position)| view(position)).collect::<Vec<_>>());
    let (Some((newest, _)), Some((oldest, _))) = (page.first(), page.last()) else { return reply };
    let url = |name: &str, id: &u64| {
        let kept =
            request.query.iter().filter(|(key, _)| !["max_id", "min_id", "since_id"].contains(&&**key));
        let query =
            Serializer::new(String::new()).extend_pairs(kept).append_pair(name, &id.to_string()).finish();
        format!("http://127.0.0.1:{port}{}?{query}", request.path())
    };
    let (next, previous) = (url("max_id", oldest), url("min_id", newest));
    reply.header("link", format_args!("<{next}>; rel=\"next\", <{previous}>; rel=\"prev\""))
}
