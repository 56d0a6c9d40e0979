//! Reading and writing the records in our own repository. The repository shows a write at once, whereas the
//! AppView, which serves feeds and threads, lags behind.

use std::iter::once;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use serde_with::apply;

use super::Bluesky;
use super::prepare::Draft;
use super::session::Session;
use super::uri::{AtUri, POSTS};
use super::xrpc::{decode, error_name};
use crate::lenient::{List, or_none};
use crate::same_text::same_text;
use crate::{Call, Error, ErrorKind, ItemId, Response, Result};

/// How many records one listing holds at most.
pub(super) const LISTED_RECORDS: usize = 100;

/// A stored record, with every field that it has.
#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
pub(super) struct Record {
    pub(super) uri: ItemId,
    pub(super) cid: Option<String>,
    pub(super) value: Map<String, Value>,
}

impl Record {
    /// Whether this has the words and the subject of `draft`.
    pub(super) fn is(&self, draft: &Draft) -> bool {
        let text = |field: Option<&Value>| field.and_then(Value::as_str).unwrap_or_default().to_owned();
        self.value.get("subject") == draft.record.get("subject")
            && same_text(&text(self.value.get("text")), &text(draft.record.get("text")))
    }
}

#[derive(Deserialize)]
pub(super) struct Written {
    uri: ItemId,
}

/// The answer to `applyWrites`.
#[derive(Deserialize)]
struct Batch {
    results: Vec<Written>,
}

impl Batch {
    fn first(self) -> Result<Written> {
        let unnamed = || Error::new(ErrorKind::ServerError, "the server named no record that it had stored");
        self.results.into_iter().next().ok_or_else(unnamed)
    }
}

fn address(uri: AtUri<'_>) -> Value {
    json!({ "repo": uri.repo, "collection": uri.collection, "rkey": uri.key })
}

/// The request that creates `post` and its `gates` (the limits on replies and quotes) in one commit, so that the
/// post is never public without them. The post comes first, because the AppView ignores a gate that it sees
/// before the gate's post.
fn with_gates(uri: AtUri<'_>, post: &Value, gates: Vec<(&str, Value)>) -> Value {
    let create = |(collection, value): (&str, Value)| {
        let kind = "com.atproto.repo.applyWrites#create";
        json!({ "$type": kind, "collection": collection, "rkey": uri.key, "value": value })
    };
    let writes: Vec<_> = once((uri.collection, post.clone())).chain(gates).map(create).collect();
    json!({ "repo": uri.repo, "writes": writes })
}

impl Bluesky {
    pub(super) async fn record(&self, call: &Call, uri: AtUri<'_>) -> Result<Option<Record>> {
        let params = [("repo", uri.repo), ("collection", uri.collection), ("rkey", uri.key)];
        let response = self.query_response(call, "com.atproto.repo.getRecord", &params).await?;
        if error_name(&response) == "RecordNotFound" {
            return Ok(None);
        }
        decode(&response).map(Some)
    }

    /// The newest [`LISTED_RECORDS`] records of one of our collections.
    pub(super) async fn newest_records(
        &self,
        call: &Call,
        session: &Session,
        collection: &str,
    ) -> Result<Vec<Record>> {
        #[derive(Deserialize)]
        struct Records {
            records: List<Record>,
        }
        let limit = LISTED_RECORDS.to_string();
        let params = [("repo", session.did.as_str()), ("collection", collection), ("limit", &limit)];
        let Records { records } = self.query(call, "com.atproto.repo.listRecords", &params).await?;
        Ok(records.items)
    }

    /// Stores `record` at `uri`, provided that the record there is still the version `replaces`. If
    /// `replaces` is `None`, there must be no record there yet.
    pub(super) async fn put(
        &self,
        call: &Call,
        uri: AtUri<'_>,
        record: &Value,
        replaces: Option<&str>,
    ) -> Result<Response> {
        let mut body = address(uri);
        body["record"] = record.clone();
        // An explicit null forbids overwriting. Leaving the field out would allow it.
        body["swapRecord"] = replaces.into();
        self.procedure(call, "com.atproto.repo.putRecord", &body).await
    }

    pub(super) async fn delete(&self, call: &Call, uri: AtUri<'_>) -> Result<()> {
        let response = self.procedure(call, "com.atproto.repo.deleteRecord", &address(uri)).await?;
        decode::<Option<Map<String, Value>>>(&response).map(drop)
    }

    /// Stores `draft` under its key.
    pub(super) async fn store_draft(&self, call: &Call, session: &Session, draft: &Draft) -> Result<ItemId> {
        let uri = draft.uri(session);
        let gates = draft.gates.records(&uri.to_string(), &draft.record["createdAt"]);
        let is_batch = !gates.is_empty();
        let response = if is_batch {
            let body = with_gates(uri, &draft.record, gates);
            self.procedure(call, "com.atproto.repo.applyWrites", &body).await?
        } else if draft.collection == POSTS {
            self.put(call, uri, &draft.record, None).await?
        } else {
            // Only `createRecord` replaces an earlier like, repost or follow of the same subject.
            let mut body = address(uri);
            body["record"] = draft.record.clone();
            self.procedure(call, "com.atproto.repo.createRecord", &body).await?
        };
        let written = if is_batch { decode(&response).and_then(Batch::first) } else { decode(&response) };
        let error = match written {
            Ok(written) => return Ok(written.uri),
            Err(error) => error,
        };
        // If the key is already taken, the server answers `InvalidSwap` or a plain 500. An earlier attempt
        // may have stored this very draft, so look before reporting a failure.
        if error.kind != ErrorKind::ServerError && error_name(&response) != "InvalidSwap" {
            return Err(error);
        }
        match self.record(call, uri).await {
            Ok(stored) => stored.filter(|record| record.is(draft)).map(|record| record.uri).ok_or(error),
            Err(_) => Err(Error { kind: ErrorKind::ServerError, ..error }),
        }
    }
}
