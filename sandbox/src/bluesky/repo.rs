//! `com.atproto.repo.*`. Like the real PDS it accepts empty text, facets past the end of the
//! text and replies to posts that do not exist.

use std::ops::Bound::{Excluded, Unbounded};

use chrono::{DateTime, Utc};
use serde_json::{Value, json};
use unicode_segmentation::UnicodeSegmentation;

use super::state::{Record, cid, list};
use super::{
    Bluesky, FOLLOW, LIKE, POST, POSTGATE, PROFILE, REPOST, THREADGATE, error, field, invalid, number, param,
};
use crate::http::{Handled, Reply, Request};
use crate::world::{AGENT, Context};
use crate::{ids, population};

const IMAGES: &str = "app.bsky.embed.images";
const EXTERNAL: &str = "app.bsky.embed.external";
const MAX_THUMBNAIL_BYTES: u64 = 1_000_000;
const MAX_IMAGES: usize = 4;
const MAX_IMAGE_BYTES: u64 = 2_000_000;

impl Bluesky {
    /// The collection that a write names, which must be in the agent's own repository.
    fn own_collection<'a>(&self, body: &'a Value) -> Handled<&'a str> {
        self.check_own_repo(body)?;
        field(body, "collection")
    }

    fn check_own_repo(&self, body: &Value) -> Handled<()> {
        if self.find_actor(field(body, "repo")?) != Some(AGENT) {
            return Err(error(401, "AuthenticationRequired", "Authentication Required"));
        }
        Ok(())
    }

    fn check_new(&self, collection: &str, key: &str, record: &Value) -> Handled<()> {
        validate(collection, key, record)?;
        self.check_blobs(record)?;
        if self.actors[AGENT].record(collection, key).is_some() {
            return Err(error(500, "InternalServerError", "Internal Server Error"));
        }
        Ok(())
    }

    /// The keys of the agent's existing likes, reposts or follows of the same subject as `record`. If there are any,
    /// this also counts a repeat in the statistics.
    fn repeats(&mut self, collection: &str, record: &Value) -> Vec<String> {
        let edge = self.edge(AGENT, collection, record);
        let keys = edge.and_then(|(subject, edges)| edges.get(&subject).cloned());
        self.stats.repeated_reactions += u64::from(keys.is_some());
        keys.unwrap_or_default()
    }

    pub(super) fn create_record(&mut self, body: &Value, cx: &Context) -> Handled {
        let collection = self.own_collection(body)?;
        let key = body["rkey"].as_str().map_or_else(|| self.next_tid(cx.now), str::to_owned);
        self.check_new(collection, &key, &body["record"])?;
        for earlier in self.repeats(collection, &body["record"]) {
            self.remove(AGENT, collection, &earlier);
        }
        self.write(collection, &key, &body["record"], cx)
    }

    pub(super) fn put_record(&mut self, body: &Value, cx: &Context) -> Handled {
        let (collection, key) = (self.own_collection(body)?, field(body, "rkey")?);
        validate(collection, key, &body["record"])?;
        self.check_blobs(&body["record"])?;
        let current = self.actors[AGENT].record(collection, key);
        if let Some(same) = current.filter(|record| record.value == body["record"]) {
            return Reply::ok(json!({"uri": same.uri, "cid": same.cid, "validationStatus": "valid"}));
        }
        check_swap(body, current)?;
        // Unlike a create, a put leaves the earlier like or follow in place.
        self.repeats(collection, &body["record"]);
        self.write(collection, key, &body["record"], cx)
    }

    /// Stores all of a batch, in its order, or none of it. Only creations that give their own record key are
    /// supported.
    pub(super) fn apply_writes(&mut self, body: &Value, cx: &Context) -> Handled {
        self.check_own_repo(body)?;
        let mut creations = Vec::new();
        for write in list(&body["writes"]) {
            if write["$type"] != "com.atproto.repo.applyWrites#create" {
                return Err(invalid("Action not supported"));
            }
            let (collection, key) = (field(write, "collection")?, field(write, "rkey")?);
            self.check_new(collection, key, &write["value"])?;
            creations.push((collection, key, &write["value"]));
        }
        let create = |(collection, key, value)| {
            let Record { uri, cid, .. } = self.store_own(collection, key, value, cx);
            let kind = "com.atproto.repo.applyWrites#createResult";
            json!({"$type": kind, "uri": uri, "cid": cid, "validationStatus": "valid"})
        };
        let results: Vec<_> = creations.into_iter().map(create).collect();
        Reply::ok(json!({"commit": self.commit(cx.now), "results": results}))
    }

    pub(super) fn delete_record(&mut self, body: &Value, cx: &Context) -> Handled {
        let (collection, key) = (self.own_collection(body)?, field(body, "rkey")?);
        if !self.remove(AGENT, collection, key) {
            return Reply::ok(json!({}));
        }
        Reply::ok(json!({"commit": self.commit(cx.now)}))
    }

    fn store_own(&mut self, collection: &str, key: &str, value: &Value, cx: &Context) -> Record {
        let record = self.store(AGENT, collection, key, value.clone(), cx.now);
        if let Some(post) = self.find_post(&record.uri)
            && self.populated
            && cx.rules.population_replies
        {
            self.answer(post, cx.now);
        }
        record
    }

    fn write(&mut self, collection: &str, key: &str, value: &Value, cx: &Context) -> Handled {
        let record = self.store_own(collection, key, value, cx);
        let commit = self.commit(cx.now);
        Reply::ok(
            json!({"uri": record.uri, "cid": record.cid, "commit": commit, "validationStatus": "valid"}),
        )
    }

    fn answer(&mut self, post: usize, now: DateTime<Utc>) {
        let root = self.posts[post].reply_to("root").and_then(|uri| self.find_post(uri)).unwrap_or(post);
        if self.posts[root].population_answers < population::ANSWERS_PER_THREAD {
            self.posts[root].population_answers += 1;
            let (name, text) = population::answer(self.seed, post);
            let author = self.actor(name, now);
            self.post_as(author, Some(post), text, now);
        }
    }

    fn commit(&mut self, now: DateTime<Utc>) -> Value {
        let revision = self.next_tid(now);
        json!({"cid": cid(self.seed, &revision), "rev": revision})
    }

    fn named_repo(&self, request: &Request) -> Handled<usize> {
        let name = param(request, "repo")?;
        self.find_actor(name).ok_or_else(|| invalid(&format!("Could not find repo: {name}")))
    }

    pub(super) fn get_record(&self, request: &Request) -> Handled {
        let actor = &self.actors[self.named_repo(request)?];
        let (collection, key) = (param(request, "collection")?, param(request, "rkey")?);
        let missing = || {
            error(400, "RecordNotFound", &format!("Could not locate record: {}", actor.uri(collection, key)))
        };
        Reply::ok(actor.record(collection, key).ok_or_else(missing)?)
    }

    pub(super) fn list_records(&self, request: &Request) -> Handled {
        let actor = &self.actors[self.named_repo(request)?];
        let limit = number(request, "limit", 50, 1..=100)?;
        let Some(records) = actor.repo.get(param(request, "collection")?) else {
            return Reply::ok(json!({"records": []}));
        };
        let from = request.param("cursor").map_or(Unbounded, Excluded);
        let page: Vec<_> = match request.param("reverse") {
            Some("true") => records.range::<str, _>((from, Unbounded)).take(limit).collect(),
            _ => records.range::<str, _>((Unbounded, from)).rev().take(limit).collect(),
        };
        let mut body = json!({"records": page.iter().map(|(_, record)| record).collect::<Vec<_>>()});
        if let Some((key, _)) = page.last() {
            body["cursor"] = json!(key);
        }
        Reply::ok(body)
    }

    pub(super) fn resolve_handle(&self, request: &Request) -> Handled {
        let actor = self.find_actor(param(request, "handle")?);
        let actor = actor.ok_or_else(|| error(400, "HandleNotFound", "Unable to resolve handle"))?;
        Reply::ok(json!({"did": self.actors[actor].did}))
    }
}

/// A null `swapRecord` demands that the key be free; an absent one demands nothing.
fn check_swap(body: &Value, current: Option<&Record>) -> Handled<()> {
    let current = current.map(|record| record.cid.as_str());
    if body.get("swapRecord").is_some_and(|expected| expected.as_str() != current) {
        return Err(error(400, "InvalidSwap", &format!("Record was at {}", current.unwrap_or("null"))));
    }
    Ok(())
}

fn validate(collection: &str, key: &str, record: &Value) -> Handled<()> {
    let bad_key = match collection {
        POST | LIKE | REPOST | FOLLOW | THREADGATE | POSTGATE => {
            (!ids::is_tid(key)).then_some("Invalid TID string")
        }
        PROFILE => (key != "self").then_some("Expected \"self\""),
        _ => None,
    };
    if let Some(complaint) = bad_key {
        return Err(invalid(&format!("Invalid record key for {collection}: {complaint} (got {key:?})")));
    }
    check_record(collection, record)
        .map_err(|complaint| invalid(&format!("Invalid {collection} record: {complaint}")))
}

type Checked = Result<(), String>;

fn require(holds: bool, expected: &str, path: &str) -> Checked {
    if holds { Ok(()) } else { Err(format!("expected {expected} at $.record.{path}")) }
}

fn check_record(collection: &str, record: &Value) -> Checked {
    require(record["$type"] == collection, collection, "$type")?;
    if matches!(collection, POST | LIKE | REPOST | FOLLOW | THREADGATE | POSTGATE) {
        require(parse_time(&record["createdAt"]).is_some(), "a datetime", "createdAt")?;
    }
    match collection {
        POST => check_post(record),
        LIKE | REPOST => check_ref(&record["subject"], "subject"),
        FOLLOW => require(starts_with(&record["subject"], "did:"), "a DID", "subject"),
        THREADGATE | POSTGATE => require(starts_with(&record["post"], "at://"), "an AT URI", "post"),
        PROFILE => check_profile(record),
        _ => Ok(()),
    }
}

fn check_post(record: &Value) -> Checked {
    check_text(&record["text"], "text", 300)?;
    if let Some(reply) = record.get("reply") {
        check_ref(&reply["root"], "reply.root")?;
        check_ref(&reply["parent"], "reply.parent")?;
    }
    record.get("embed").map_or(Ok(()), check_embed)?;
    let is_short_list = |langs: &Value| langs.as_array().is_some_and(|langs| langs.len() <= 3);
    require(record.get("langs").is_none_or(is_short_list), "at most 3 languages", "langs")?;
    require(record.get("facets").is_none_or(Value::is_array), "an array", "facets")?;
    for facet in list(&record["facets"]) {
        let index = &facet["index"];
        require(index["byteStart"].is_u64() && index["byteEnd"].is_u64(), "byte offsets", "facets.index")?;
        require(facet["features"].is_array(), "an array", "facets.features")?;
        for feature in list(&facet["features"]) {
            let kind = feature["$type"].as_str().ok_or("expected $type at $.record.facets.features")?;
            match kind.strip_prefix("app.bsky.richtext.facet#") {
                Some("mention") => require(starts_with(&feature["did"], "did:"), "a DID", "facets.did")?,
                Some("link") => {
                    let is_uri = feature["uri"].as_str().is_some_and(|uri| uri.contains(':'));
                    require(is_uri, "a URI", "facets.uri")?;
                }
                Some("tag") => check_text(&feature["tag"], "facets.tag", 64)?,
                _ => {}
            }
        }
    }
    Ok(())
}

/// Checks a post's embed. The lexicon leaves the set of embed types open, so an unknown type passes.
fn check_embed(embed: &Value) -> Checked {
    match embed["$type"].as_str().ok_or("expected $type at $.record.embed")? {
        IMAGES => check_images(&embed["images"], "embed.images"),
        EXTERNAL => check_card(&embed["external"], "embed.external"),
        "app.bsky.embed.record" => check_ref(&embed["record"], "embed.record"),
        "app.bsky.embed.recordWithMedia" => {
            check_ref(&embed["record"]["record"], "embed.record.record")?;
            match embed["media"]["$type"].as_str().ok_or("expected $type at $.record.embed.media")? {
                IMAGES => check_images(&embed["media"]["images"], "embed.media.images"),
                EXTERNAL => check_card(&embed["media"]["external"], "embed.media.external"),
                _ => Ok(()),
            }
        }
        _ => Ok(()),
    }
}

fn check_images(images: &Value, path: &str) -> Checked {
    require(images.as_array().is_some_and(|images| images.len() <= MAX_IMAGES), "at most 4 images", path)?;
    for entry in list(images) {
        require(entry["alt"].is_string(), "alt text", path)?;
        check_picture(&entry["image"], MAX_IMAGE_BYTES, path)?;
        let is_ratio = |ratio: &Value| ["width", "height"].iter().all(|side| ratio[side].as_u64() > Some(0));
        require(entry.get("aspectRatio").is_none_or(is_ratio), "a width and a height", path)?;
    }
    Ok(())
}

fn check_card(card: &Value, path: &str) -> Checked {
    require(card["uri"].as_str().is_some_and(|uri| uri.contains(':')), "a URI", path)?;
    require(card["title"].is_string() && card["description"].is_string(), "a title and a description", path)?;
    card.get("thumb").map_or(Ok(()), |blob| check_picture(blob, MAX_THUMBNAIL_BYTES, path))
}

fn check_picture(blob: &Value, max_bytes: u64, path: &str) -> Checked {
    require(blob["$type"] == "blob" && starts_with(&blob["ref"]["$link"], "baf"), "a blob", path)?;
    require(starts_with(&blob["mimeType"], "image/"), "an image type", path)?;
    let size = blob["size"].as_u64().ok_or_else(|| format!("expected a size at $.record.{path}"))?;
    if size > max_bytes {
        return Err(format!("blob too big (maximum {max_bytes}, got {size}) at $.record.{path}"));
    }
    Ok(())
}

fn check_profile(record: &Value) -> Checked {
    for (name, graphemes) in [("displayName", 64), ("description", 256)] {
        record.get(name).map_or(Ok(()), |text| check_text(text, name, graphemes))?;
    }
    let Some(labels) = record.get("labels") else {
        return Ok(());
    };
    require(labels["$type"].is_string() && labels["values"].is_array(), "self labels", "labels")
}

/// Checks a text's length. Wherever a lexicon limits graphemes, it also limits bytes, to ten times as many.
fn check_text(value: &Value, path: &str, graphemes: usize) -> Checked {
    let text = value.as_str().ok_or_else(|| format!("expected a string at $.record.{path}"))?;
    let sizes =
        [("string", graphemes * 10, text.len()), ("grapheme", graphemes, text.graphemes(true).count())];
    match sizes.into_iter().find(|(_, most, got)| got > most) {
        Some((unit, most, got)) => {
            Err(format!("{unit} too big (maximum {most}, got {got}) at $.record.{path}"))
        }
        None => Ok(()),
    }
}

fn check_ref(value: &Value, path: &str) -> Checked {
    require(starts_with(&value["uri"], "at://") && starts_with(&value["cid"], "baf"), "a uri and a cid", path)
}

fn starts_with(value: &Value, prefix: &str) -> bool {
    value.as_str().is_some_and(|text| text.starts_with(prefix))
}

pub(super) fn parse_time(value: &Value) -> Option<DateTime<Utc>> {
    DateTime::parse_from_rfc3339(value.as_str()?).ok().map(|time| time.to_utc())
}
