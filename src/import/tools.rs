//! `moltbook_export` and `moltbook_import`: the engagement state in the original's format.

use std::collections::BTreeMap;
use std::io::Write;

use moltkeeper_actors::journal::votes;
use moltkeeper_actors::records::own_account::OwnAccount;
use moltkeeper_actors::records::sessions;
use moltkeeper_actors::{
    Answer, Ctx, Effect, Failure, FailureKind, MAX_RESULT_CHARS, NoArguments, Result, Tool, Tx,
};
use moltkeeper_platforms::{ItemId, Moltbook, Name, PlatformId, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::app::WithApp;
use crate::import;
use crate::render::{View, tool};
use crate::support::private_file;
use crate::tracking::threads::{self, Watch};

const SCHEMA: &str = "https://github.com/terminalcraft/moltbook-mcp/agent-state.schema.json";
/// The file in the home that takes an export too large for a result. Each such export replaces the last.
const EXPORT_FILE: &str = "moltbook-export.json";

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        tool(
            "moltbook_export",
            Effect::ReadsLocal,
            "Export seen posts, comments, votes and own posts as JSON. A large export goes to a file.",
            export,
        ),
        tool("moltbook_import", Effect::WritesLocal, "Merge exported state. It only adds.", import)
            .idempotent(),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Import {
    #[schemars(extend("x-json" = true))]
    state_json: Value,
}

async fn import(ctx: Ctx, view: View, Import { state_json }: Import) -> Result<Answer> {
    let text = match state_json {
        Value::String(text) => text,
        other => other.to_string(),
    };
    let report = import::import_state_text(&ctx, text).await.map_err(|failure| match failure.kind {
        FailureKind::BadArgument => {
            Failure::bad_argument("state_json", format!("was not imported: {}", failure.cause))
        }
        _ => failure,
    })?;
    view.answer(format!("Imported: {report}"), &report)
}

/// Formats `time` exactly as JavaScript does, since the original compares times as text.
fn iso(time: Time) -> String {
    time.to_rfc3339_opts(chrono::SecondsFormat::Millis, true)
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Export {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: u32,
    #[serde(rename = "exported_at")]
    exported_at: String,
    seen: BTreeMap<ItemId, Seen>,
    commented: BTreeMap<ItemId, Vec<Comment>>,
    voted: BTreeMap<ItemId, String>,
    /// Downvotes have their own map, because the original takes everything in `voted` for an upvote.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    downvoted: BTreeMap<ItemId, String>,
    my_posts: BTreeMap<ItemId, String>,
    my_comments: BTreeMap<ItemId, Vec<Comment>>,
    session: u64,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
struct Seen {
    at: String,
    cc: Option<u64>,
    sub: Option<String>,
    author: Option<String>,
    /// Set to 3 for a deleted thread: the original marks one by three failures and no next check.
    fails: Option<u32>,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
struct Comment {
    comment_id: String,
    at: String,
}

impl Export {
    fn gather(tx: &Tx) -> Result<Self> {
        let (platform, session) = (PlatformId::from_static(Moltbook::ID), sessions::latest_number(tx)?);
        let mut export =
            Self { schema: SCHEMA, version: 1, exported_at: iso(tx.now()), session, ..Self::default() };
        // A name that would have to be marked as untrusted is left out, since the markers would become part
        // of it when the export is imported.
        let bare = |name: Option<Name>| Some(name?.bare()?.to_owned());
        for row in threads::starting(tx, &platform, "") {
            let (id, thread) = row?;
            if let Some(at) = thread.first_seen {
                let (sub, author) = (bare(thread.channel), bare(thread.author));
                let fails = (thread.watch == Watch::Gone).then_some(3);
                let seen = Seen { at: iso(at), cc: thread.comment_count, sub, author, fails };
                export.seen.insert(id.clone(), seen);
            }
            export.my_posts.extend(thread.posted_at.map(|at| (id.clone(), iso(at))));
            if !thread.our_comments.is_empty() {
                let comments = thread.our_comments.into_iter().map(|ours| Comment {
                    comment_id: ours.id.map_or("unknown".into(), |id| id.to_string()),
                    at: iso(ours.at),
                });
                export.commented.insert(id, comments.collect());
            }
        }
        export.my_comments = export.commented.clone();
        for row in votes::all(tx, &OwnAccount::current(tx, &platform)?) {
            let (id, vote) = row?;
            let votes = if vote.is_upvote() { &mut export.voted } else { &mut export.downvoted };
            votes.insert(id, iso(vote.at));
        }
        Ok(export)
    }
}

async fn export(ctx: Ctx, view: View, _: NoArguments) -> Result<Answer> {
    let export = ctx.state.read(Export::gather).await?;
    import::blocking(move || {
        let json = serde_json::to_string(&export).map_err(Failure::internal)?;
        let json = ctx.vault.redact_for_storage(json);
        let (seen, commented, posts) = (export.seen.len(), export.commented.len(), export.my_posts.len());
        let voted = export.voted.len() + export.downvoted.len();
        let counts = format!("Exported {seen} seen, {commented} commented, {voted} voted, {posts} posts.");
        let mut data = json!({"seen": seen, "commented": commented, "voted": voted, "posts": posts});
        if counts.len() + 2 + json.len() <= MAX_RESULT_CHARS {
            data["state_json"] = json.as_str().into();
            return view.answer(format!("{counts}\n\n{json}"), &data);
        }
        let path = ctx.app().settings.home.file(EXPORT_FILE);
        private_file::write(&path, |file| file.write_all(json.as_bytes()))?;
        let path = path.display().to_string();
        data["file"] = path.as_str().into();
        let text = format!("{counts} That is too large for a result, so the JSON is in the file {path}");
        view.answer(text, &data)
    })
    .await
}
