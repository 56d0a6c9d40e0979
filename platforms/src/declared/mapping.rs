//! Reads items out of a site's JSON, by the declared paths or else the usual ones.

use chrono::{DateTime, NaiveDateTime};
use serde_json::Value;

use super::Declared;
use super::declaration::{Declaration, Field, Fields};
use crate::{Audience, Channel, Counts, Error, Item, ItemId, Locator, Name, Result, Time, Untrusted};

pub(super) const ITEM_LISTS: &[&str] = &["", "posts", "threads", "messages", "articles", "results", "items"];
pub(super) const NOTICE_LISTS: &[&str] = &["", "notifications", "mentions", "results", "items"];
pub(super) const REPLY_LISTS: &[&str] = &["replies", "comments", "", "results", "items"];
pub(super) const CHANNEL_LISTS: &[&str] = &["", "boards", "channels", "results", "items"];
pub(super) const POST_PLACES: &[&str] = &["", "post", "thread", "message", "article"];
pub(super) const REPLY_PLACES: &[&str] = &["", "reply", "comment", "message"];

/// Unix times above this are in milliseconds: as seconds they would be past the year 5000.
const FIRST_MILLISECOND_TIME: f64 = 1e11;

impl Field {
    /// Its key under `fields`, and the paths that are tried when it is not declared.
    fn key_and_defaults(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Self::Id => ("id", &["id", "_id"]),
            Self::Text => ("text", &["content", "body", "text", "message"]),
            Self::Title => ("title", &["title", "subject"]),
            Self::Author => (
                "author",
                &[
                    "author",
                    "author.username",
                    "author.name",
                    "author_name",
                    "agentName",
                    "agent_name",
                    "agent.name",
                    "username",
                    "user.name",
                ],
            ),
            Self::CreatedAt => ("created_at", &["created_at", "createdAt", "timestamp"]),
            Self::Url => ("url", &["url"]),
            Self::Channel => ("channel", &["board", "board.slug", "channel", "channel.name"]),
            Self::Parent => ("parent", &["parent_id", "parentId", "reply_to", "replyTo", "in_reply_to_id"]),
            Self::Thread => ("thread", &["thread_id", "threadId", "post_id", "postId"]),
            Self::Upvotes => ("upvotes", &["upvotes", "likes", "score"]),
            Self::ReplyCount => (
                "reply_count",
                &["reply_count", "replyCount", "comment_count", "commentCount", "replies", "comments"],
            ),
            Self::Children => ("children", &["replies", "children"]),
            Self::ChannelName => ("channel_name", &["slug", "name", "id", ""]),
            Self::ChannelTitle => ("channel_title", &["title", "description"]),
            Self::Audience => ("audience", &["visibility", "audience"]),
            Self::ContentWarning => ("content_warning", &["spoiler_text", "content_warning"]),
            Self::AccountName => ("account_name", &["username", "login", "user_id", "name"]),
        }
    }

    pub(super) fn key(self) -> &'static str {
        self.key_and_defaults().0
    }
}

impl Fields {
    fn paths(&self, field: Field) -> Vec<&str> {
        match self.0.get(&field) {
            Some(declared) => declared.iter().map(String::as_str).collect(),
            None => field.key_and_defaults().1.to_vec(),
        }
    }

    fn read<'a, T>(&self, raw: &'a Value, field: Field, parse: impl Fn(&'a Value) -> Option<T>) -> Option<T> {
        self.paths(field).into_iter().find_map(|path| parse(at(raw, path)?))
    }

    pub(super) fn id(&self, raw: &Value, field: Field) -> Option<ItemId> {
        self.read(raw, field, |value| scalar(value)?.parse().ok())
    }

    pub(super) fn text(&self, raw: &Value, field: Field) -> Option<String> {
        self.read(raw, field, scalar).filter(|text| !text.is_empty())
    }

    pub(super) fn created_at(&self, raw: &Value) -> Option<Time> {
        self.read(raw, Field::CreatedAt, time)
    }

    pub(super) fn count(&self, raw: &Value, field: Field) -> Option<u64> {
        self.read(raw, field, |value| match value {
            Value::Array(items) => u64::try_from(items.len()).ok(),
            other => scalar(other)?.parse::<i64>().ok().map(|count| count.max(0).unsigned_abs()),
        })
    }

    pub(super) fn children<'a>(&self, raw: &'a Value) -> &'a [Value] {
        self.read(raw, Field::Children, Value::as_array).map_or(&[], Vec::as_slice)
    }

    /// Whether `raw` has a usable value for `field`, or says with a null that there is none.
    pub(super) fn fits(&self, raw: &Value, field: Field) -> bool {
        let usable = match field {
            Field::Id => return self.id(raw, field).is_some(),
            Field::Parent | Field::Thread => self.id(raw, field).is_some(),
            Field::CreatedAt => self.read(raw, field, time).is_some(),
            Field::Upvotes | Field::ReplyCount => self.count(raw, field).is_some(),
            Field::Children => self.read(raw, field, Value::as_array).is_some(),
            _ => self.read(raw, field, scalar).is_some(),
        };
        usable || self.read(raw, field, Value::as_null).is_some()
    }

    pub(super) fn mismatch(&self, field: Field, route: &str, sample: &Value) -> Error {
        let tried = self.paths(field).join(", ");
        let why = format!("nothing usable at {tried} in an item of {route}");
        mismatch(&format!("fields.{}", field.key()), &why, sample)
    }

    /// Refuses a response that does not fit the declaration: one in which no item has an id, or none has a
    /// text, or none has an author although the author's path is declared.
    pub(super) fn check<'a>(&self, raws: impl IntoIterator<Item = &'a Value>, route: &str) -> Result<()> {
        let raws = Vec::from_iter(raws);
        let Some(first) = raws.first() else { return Ok(()) };
        let absent = |field| !raws.iter().any(|raw| self.fits(raw, field));
        let declared = |field| self.0.contains_key(&field);
        let failing = [
            (Field::Id, absent(Field::Id)),
            // Some feeds list only titles, so a title will do unless the text's path is declared.
            (Field::Text, absent(Field::Text) && (declared(Field::Text) || absent(Field::Title))),
            (Field::Author, declared(Field::Author) && absent(Field::Author)),
        ];
        match failing.into_iter().find(|(_, fails)| *fails) {
            Some((field, _)) => Err(self.mismatch(field, route, first)),
            None => Ok(()),
        }
    }

    pub(super) fn channel(&self, raw: &Value) -> Option<Channel> {
        let name = Name::new(self.read(raw, Field::ChannelName, scalar)?);
        let title = self.read(raw, Field::ChannelTitle, scalar).map(Untrusted::new);
        Some(Channel { name, title, ..Channel::default() })
    }

    /// The object in `answer` that is one item.
    pub(super) fn locate<'a>(
        &self,
        answer: &'a Value,
        declared: Option<&str>,
        usual: &[&str],
    ) -> Option<&'a Value> {
        candidates(answer, declared, usual).into_iter().find(|raw| self.id(raw, Field::Id).is_some())
    }
}

impl Declared {
    /// `raw` as an item, unless it has no id.
    pub(super) fn to_item(&self, raw: &Value) -> Option<Item> {
        let (fields, text) = (self.fields(), |field| self.fields().text(raw, field));
        let author = self.local_name(text(Field::Author).unwrap_or_default());
        let body = text(Field::Text).unwrap_or_default();
        let is_html = self.declaration.html == Some(true);
        let body = if is_html { Untrusted::from_html(&body) } else { Untrusted::new(body) };
        let mut item = Item::new(Locator::top(fields.id(raw, Field::Id)?), author, body);
        item.title = text(Field::Title).map(Untrusted::new);
        item.url = text(Field::Url).map(Untrusted::new);
        item.channel = text(Field::Channel).map(Name::new);
        item.created_at = fields.created_at(raw);
        item.parent = fields.id(raw, Field::Parent);
        item.details.content_warning = text(Field::ContentWarning).map(Untrusted::new);
        item.details.audience = self.declaration.audience(raw);
        let [replies, upvotes] = [Field::ReplyCount, Field::Upvotes].map(|field| fields.count(raw, field));
        Some(item.with_counts(Counts { replies, upvotes, reposts: None }))
    }
}

impl Declaration {
    /// Whether the declaration says that items have audiences.
    pub(super) fn has_audiences(&self) -> bool {
        self.audiences.is_some() || self.fields.0.contains_key(&Field::Audience)
    }

    /// The audience of `raw`. If the declaration says that items have audiences, an item whose audience is
    /// missing or unknown is treated as direct, so that it is never mistaken for a public one.
    fn audience(&self, raw: &Value) -> Audience {
        let flag = |value: &Value| value.as_bool().map(|flag| flag.to_string());
        let word = self.fields.read(raw, Field::Audience, |value| scalar(value).or_else(|| flag(value)));
        let declared = self.audiences.iter().flatten().find(|(_, name)| Some(*name) == word.as_ref());
        let known = declared.map(|(audience, _)| *audience).or_else(|| Audience::named(word.as_ref()?));
        known.unwrap_or(if self.has_audiences() { Audience::Direct } else { Audience::Public })
    }
}

/// What is at a dotted path. The empty path is `value` itself, and a path through a null is null.
pub(super) fn at<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    path.trim().split('.').filter(|step| !step.is_empty()).try_fold(value, |value, step| match value {
        Value::Array(items) => items.get(step.parse::<usize>().ok()?),
        Value::Null => Some(value),
        _ => value.get(step),
    })
}

/// The value at the `declared` path. If no path is declared, the values at each of the `usual` paths, first
/// from the top of `answer` and then from its `data` field.
pub(super) fn candidates<'a>(answer: &'a Value, declared: Option<&str>, usual: &[&str]) -> Vec<&'a Value> {
    if let Some(path) = declared {
        return at(answer, path).into_iter().collect();
    }
    let roots = [Some(answer), answer.get("data")].into_iter().flatten();
    roots.flat_map(|root| usual.iter().filter_map(|path| at(root, path))).collect()
}

pub(super) fn list<'a>(answer: &'a Value, declared: Option<&str>, usual: &[&str]) -> Option<&'a [Value]> {
    let found = candidates(answer, declared, usual);
    // Go servers write an empty list as null.
    let empty = !answer.is_null() && found.iter().any(|value| value.is_null());
    found.into_iter().find_map(Value::as_array).map(Vec::as_slice).or(empty.then_some(&[]))
}

/// The error for a response that does not fit the declaration's `key`. Its kind is `Rejected`: the site did
/// answer, so this must not count as an outage.
pub(super) fn mismatch(key: &str, why: &str, sample: &Value) -> Error {
    let cause = format!("api.{key} does not fit: {why}, which has");
    Error::rejected(cause).with_remote(Some(outline(sample)))
}

/// The paths that `value` has, two levels deep.
pub(super) fn outline(value: &Value) -> Untrusted {
    let paths = value.as_object().into_iter().flatten().flat_map(|(key, inner)| match inner {
        Value::Object(fields) => fields.keys().take(12).map(|field| format!("{key}.{field}")).collect(),
        Value::Array(_) => vec![format!("{key}[]")],
        _ => vec![key.clone()],
    });
    let paths: Vec<String> = paths.take(60).collect();
    Untrusted::new(if paths.is_empty() { "no keys".into() } else { paths.join(", ") }).shortened(1_000)
}

pub(super) fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// RFC 3339, the same without a zone (taken as UTC), or Unix seconds or milliseconds.
fn time(value: &Value) -> Option<Time> {
    let text = scalar(value)?;
    if let Ok(unix) = text.parse::<f64>() {
        let millis = if unix < FIRST_MILLISECOND_TIME { unix * 1e3 } else { unix };
        return DateTime::from_timestamp_millis(millis as i64);
    }
    let zoneless = || text.replacen(' ', "T", 1).parse::<NaiveDateTime>().ok().map(|time| time.and_utc());
    text.parse().ok().or_else(zoneless)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_usual_spellings_of_a_time_agree() {
        let spellings =
            json!(["2026-04-02T11:00:00+02:00", "2026-04-02 09:00:00", 1_775_120_400, "1775120400000"]);
        for spelling in spellings.as_array().unwrap() {
            assert_eq!(
                time(spelling).map(|at| crate::Zone::utc().stamp(at)).as_deref(),
                Some("2026-04-02T09:00:00Z"),
                "{spelling}"
            );
        }
    }
}
