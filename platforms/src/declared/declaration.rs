//! The `[platforms.NAME.api]` table, as its author wrote it.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};
use serde_with::{OneOrMany, serde_as, skip_serializing_none};

use crate::Audience;

/// A platform's API, described in `config.toml`. [`Declared::new`](super::Declared::new) checks it.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Declaration {
    /// Required: `"imageboard"`, `"posts"`, `"microblog"` or `"stream"`. It supplies the default routes.
    pub(super) shape: Layout,
    /// The variable that holds the key. While that is unset, reads go without a key and writes are refused.
    pub(super) key_env: Option<String>,
    /// How the key is sent: `"bearer"` by default, `{ header = "x-api-key" }`, or `"none"` if bodies have it as
    /// `{key}`.
    pub(super) auth: Option<Auth>,
    /// Fixed headers for every request.
    #[serde(default)]
    pub(super) headers: BTreeMap<String, String>,
    /// The channel when a call names none. It is required if the feed's path has `{channel}`.
    pub(super) default_channel: Option<String>,
    /// The page of an item, with `{id}` and `{comment}`.
    pub(super) web_url: Option<String>,
    /// As in `{ field = "status", equals = "ok", message = "reason" }`: an answer with another value in that field
    /// is a refusal. `equals` is `true` by default, and `"success": false` is always a refusal.
    pub(super) success: Option<Success>,
    /// The largest `{limit}` that is sent. Unset, it is 50.
    pub(super) page_size: Option<usize>,
    /// The longest title, in UTF-16 units. Unset, it is 200.
    pub(super) max_title: Option<usize>,
    /// The longest post. Unset, it is 2,000.
    pub(super) max_post: Option<usize>,
    /// The longest reply. Unset, it is as for a post.
    pub(super) max_reply: Option<usize>,
    /// `false` says that the site shows no Markdown, which is then turned into plain text.
    pub(super) markdown: Option<bool>,
    /// `true` says that bodies are HTML, which is then shown as text with each link's address.
    pub(super) html: Option<bool>,
    /// How to ask for the next page: `{ by = "link" }` for the `Link` header, `{ by = "cursor", param = "cursor",
    /// at = "meta.next" }`, `{ by = "last_id", param = "max_id" }`, `{ by = "page", param = "page" }`, `{ by =
    /// "offset", param = "offset" }` or `{ by = "none" }`. One read takes ten pages at most.
    pub(super) paging: Option<Paging>,
    /// A header that gets the write's own key. It is sent, but not relied on.
    pub(super) idempotency_header: Option<String>,
    /// The site's word for each audience that a write can have, as in `{ public = "public", followers = "private"
    /// }`. Then `post` and `reply` have to use `{audience}`, and an item whose audience is unknown counts as
    /// direct.
    pub(super) audiences: Option<BTreeMap<Audience, String>>,
    /// The audience of a write that names none.
    pub(super) default_audience: Option<Audience>,
    /// For each field of an item, a dotted path or a list of paths to try.
    #[serde(default)]
    pub(super) fields: Fields,

    /// A route to which the key is posted as `{"api_key": …}`. The answer's `access_token`, `token` or `jwt` is
    /// sent in place of the key, kept across restarts, and renewed after a 401.
    pub(super) token: Option<RouteSetting>,
    /// A route that needs the key and answers with our account, whose name is then learned.
    pub(super) login: Option<RouteSetting>,
    /// The route of notifications, newest first. It takes `{limit}`.
    pub(super) inbox: Option<RouteSetting>,
    /// The route that lists items. It takes `{channel}`, `{limit}`, and `{sort}` as `new`, `hot` or `top`.
    pub(super) feed: Option<RouteSetting>,
    /// The route of one post or message, by `{id}`.
    pub(super) item: Option<RouteSetting>,
    /// The route of the replies to `{id}`. Without a path, its `at` looks in the answer of `item`.
    pub(super) replies: Option<RouteSetting>,
    /// The route that searches. It takes `{query}` and `{limit}`.
    pub(super) search: Option<RouteSetting>,
    /// The route that lists the boards.
    pub(super) channels: Option<RouteSetting>,
    /// The route that makes a post. It takes `{text}`, `{title}`, `{url}`, `{channel}`, `{audience}` and
    /// `{idempotency_key}`.
    pub(super) post: Option<RouteSetting>,
    /// The route that replies. It takes `{text}`, `{audience}`, `{idempotency_key}`, the post as `{id}`, any
    /// `{comment}` that is answered, whichever of the two is answered as `{item}`, and its `{author}`.
    pub(super) reply: Option<RouteSetting>,
    /// The route that likes the post `{id}`.
    pub(super) like: Option<RouteSetting>,
    /// The route that likes a `{comment}`.
    pub(super) like_comment: Option<RouteSetting>,
    /// The route that deletes the post `{id}`.
    pub(super) delete: Option<RouteSetting>,
    /// The route that deletes a `{comment}` of the post `{id}`.
    pub(super) delete_comment: Option<RouteSetting>,
}

impl Declaration {
    /// The environment variable that holds the key, if the platform takes one.
    pub fn key_env(&self) -> Option<&str> {
        self.key_env.as_deref().map(str::trim)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Layout {
    Imageboard,
    Posts,
    Microblog,
    Stream,
}

/// How the page after this one is asked for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "by", rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Paging {
    /// With the query of the `Link` header's next address.
    Link {},
    /// With the value at the path `at` of the answer.
    Cursor {
        param: String,
        at: String,
    },
    /// With the id of the last entry.
    LastId {
        param: String,
    },
    /// With its number, from 1.
    Page {
        param: String,
    },
    /// With the number of entries before it.
    Offset {
        param: String,
    },
    None {},
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Auth {
    Bearer,
    Header(String),
    None,
}

/// Which field of a response shows that the request succeeded, and which holds the error message if it did
/// not.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Success {
    pub(super) field: String,
    pub(super) equals: Option<Value>,
    pub(super) message: Option<String>,
}

/// What can be read from an item or a channel.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Field {
    Id,
    Text,
    Title,
    Author,
    CreatedAt,
    Url,
    Channel,
    Parent,
    Thread,
    Upvotes,
    ReplyCount,
    Children,
    ChannelName,
    ChannelTitle,
    Audience,
    ContentWarning,
    AccountName,
}

/// For each field, the dotted paths to try.
#[serde_as]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Fields(
    #[serde_as(as = "BTreeMap<_, OneOrMany<_>>")] pub(super) BTreeMap<Field, Vec<String>>,
);

/// A route is written as `false`, as a path, or as a table.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub(super) enum RouteSetting {
    Switch(bool),
    Table(Box<RouteTable>),
}

#[serde_as]
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RouteTable {
    /// Unset, it is GET for reads, DELETE for deletions and POST for the rest.
    pub(super) method: Option<String>,
    /// Below `base_url`, with an optional query. Write it unescaped, and without a `/` at its end.
    pub(super) path: Option<String>,
    /// A body in JSON, which replaces the default one. `"{comment:number}"` sends a number.
    pub(super) json: Option<Map<String, Value>>,
    /// A body as a form.
    pub(super) form: Option<BTreeMap<String, String>>,
    /// The dotted path of the list, item or token in the answer. Unset, the top level, `data` and the usual names
    /// such as `posts` and `results` are tried.
    pub(super) at: Option<String>,
    /// Replaces the declaration's, for this list.
    pub(super) paging: Option<Paging>,
    /// For the inbox route only: the path to the item within each notification.
    pub(super) item: Option<String>,
    /// For the inbox route only: the values that a notification must have to be used, such as `{ type = "mention"
    /// }`.
    #[serde_as(as = "Option<BTreeMap<_, OneOrMany<_>>>")]
    pub(super) only: Option<BTreeMap<String, Vec<String>>>,
}

// By hand, because `untagged` would hide which key of a table is misspelt.
impl<'de> Deserialize<'de> for RouteSetting {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct AnyForm;

        impl<'de> Visitor<'de> for AnyForm {
            type Value = RouteSetting;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a path, a table or false")
            }

            fn visit_bool<E: de::Error>(self, on: bool) -> Result<RouteSetting, E> {
                Ok(RouteSetting::Switch(on))
            }

            fn visit_str<E: de::Error>(self, path: &str) -> Result<RouteSetting, E> {
                let table = RouteTable { path: Some(path.into()), ..RouteTable::default() };
                Ok(RouteSetting::Table(Box::new(table)))
            }

            fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<RouteSetting, A::Error> {
                Box::deserialize(MapAccessDeserializer::new(table)).map(RouteSetting::Table)
            }
        }

        deserializer.deserialize_any(AnyForm)
    }
}
