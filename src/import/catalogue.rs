//! `bsky-agents.json`: the accounts that the original's last discovery found.

use moltkeeper_actors::Result;
use moltkeeper_platforms::{Name, Untrusted};
use serde::Deserialize;

use super::{Kind, Plan, first_record_has};
use crate::reading::discovery::{self, Discovered};
use crate::support::source::{Count, Source, Stamp, items};

pub(super) const KIND: Kind = Kind {
    usual_places: &["moltbook-mcp/bsky-agents.json"],
    looks_like: |source| first_record_has(source, &["handle", "did", "score"]),
    read,
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Agent {
    handle: Name,
    display_name: Option<Untrusted>,
    did: Option<String>,
    score: Option<Count>,
    ai_score: Option<Count>,
    signals: Option<Vec<String>>,
    followers: Option<Count>,
    following: Option<Count>,
    posts: Option<Count>,
    discovered_at: Option<Stamp>,
}

fn read(source: &Source, plan: &mut Plan) -> Result<()> {
    let root = source.json()?;
    for raw in items(root).ok_or_else(|| source.broken(root.get(), "expected a list of accounts"))? {
        let Some(agent) = plan.record::<Agent>(raw) else { continue };
        let key = agent.handle.key();
        if key.is_empty() {
            plan.skip(raw.get(), "the handle is blank");
            continue;
        }
        let entry = Discovered {
            handle: agent.handle,
            display_name: agent.display_name.filter(|name| !name.is_blank()),
            did: agent.did.and_then(|did| did.parse().ok()),
            score: Count::of(agent.score),
            ai_score: Count::of(agent.ai_score),
            signals: agent.signals.unwrap_or_default(),
            followers: agent.followers.map(|Count(count)| count.into()),
            following: agent.following.map(|Count(count)| count.into()),
            posts: agent.posts.map(|Count(count)| count.into()),
            discovered_at: agent.discovered_at.map_or(plan.now(), |Stamp(at)| at),
        };
        plan.add("Bluesky account", move |tx| discovery::add_unless_known(tx, &key, &entry));
    }
    Ok(())
}
