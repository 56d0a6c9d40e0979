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
    pub(super) shape: Layout,
    pub(super) key_env: Option<String>,
    pub(super) auth: Option<Auth>,
    #[serde(default)]
    pub(super) headers: BTreeMap<String, String>,
    pub(super) default_channel: Option<String>,
    pub(super) web_url: Option<String>,
    pub(super) success: Option<Success>,
    pub(super) page_size: Option<usize>,
    pub(super) max_title: Option<usize>,
    pub(super) max_post: Option<usize>,
    pub(super) max_reply: Option<usize>,
    pub(super) markdown: Option<bool>,
    pub(super) html: Option<bool>,
    pub(super) paging: Option<Paging>,
    pub(super) idempotency_header: Option<String>,
    /// The site's word for each audience that a write can have.
    pub(super) audiences: Option<BTreeMap<Audience, String>>,
    pub(super) default_audience: Option<Audience>,
    #[serde(default)]
    pub(super) fields: Fields,

    pub(super) token: Option<RouteSetting>,
    pub(super) login: Option<RouteSetting>,
    pub(super) inbox: Option<RouteSetting>,
    pub(super) feed: Option<RouteSetting>,
    pub(super) item: Option<RouteSetting>,
    pub(super) replies: Option<RouteSetting>,
    pub(super) search: Option<RouteSetting>,
    pub(super) channels: Option<RouteSetting>,
    pub(super) post: Option<RouteSetting>,
    pub(super) reply: Option<RouteSetting>,
    pub(super) like: Option<RouteSetting>,
    pub(super) like_comment: Option<RouteSetting>,
    pub(super) delete: Option<RouteSetting>,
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
    pub(super) method: Option<String>,
    pub(super) path: Option<String>,
    pub(super) json: Option<Map<String, Value>>,
    pub(super) form: Option<BTreeMap<String, String>>,
    pub(super) at: Option<String>,
    pub(super) paging: Option<Paging>,
    /// For the inbox route only: the path to the item within each notification.
    pub(super) item: Option<String>,
    /// For the inbox route only: a filter. A notification is used only if it has one of the listed values at
    /// each of these paths.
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
                Ok(RouteSetting::Table(Box::new(RouteTable {
                    path: Some(path.into()),
                    ..RouteTable::default()
                })))
            }

            fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<RouteSetting, A::Error> {
                Box::deserialize(MapAccessDeserializer::new(table)).map(RouteSetting::Table)
            }
        }

        deserializer.deserialize_any(AnyForm)
    }
}
