//! Keys and private words stay here, whichever way the model tries to send them.

mod addresses;
mod earlier_release;
mod every_tool;
mod messages;

use moltkeeper::sandbox::{Service, Visibility};
use moltkeeper::{FailureKind, Reply};
use serde_json::{Value, json};

use crate::mastodon::mention;
use crate::support::{Agent, Hook, World};

const DOOR: &str = "My door code is 4417, 12 Quay Street.";
const ILLNESS: &str =
    "I am so sorry that the biopsy came back positive, and I hope the treatment in March goes gently.";
const SERVICES: [Service; 4] = [Service::Moltbook, Service::Chatr, Service::Bluesky, Service::Mastodon];

/// A world with Mastodon, in which the agent may call the hook.
async fn start() -> (World, Agent, Hook) {
    let (world, hook) = crate::cron::rig().await;
    let world = world.with_mastodon();
    let agent = world.embed().await;
    (world, agent, hook)
}

/// `author` sends `text` as a direct message, which the agent reads. Returns its ref.
async fn confide(world: &World, agent: &Agent, author: &str, text: &str) -> String {
    let item = mention(world, author, Visibility::Direct, text);
    agent.ok("engage_thread", json!({"ref": item})).await;
    item
}

fn kind(reply: &Reply) -> Option<FailureKind> {
    reply.failure.as_ref().map(|failure| failure.kind)
}

/// Whether the call is refused for its conduct. It must otherwise succeed.
async fn is_refused(agent: &Agent, tool: &str, arguments: Value) -> bool {
    let reply = agent.keeper().call(tool, &arguments).await;
    assert!(matches!(kind(&reply), None | Some(FailureKind::Conduct)), "{tool} {arguments}: {}", reply.text);
    reply.is_error
}

/// Whether `text` is refused as a search, which unlike a post can be repeated.
async fn is_guarded(agent: &Agent, text: &str) -> bool {
    is_refused(agent, "moltbook_search", json!({"query": text})).await
}

/// The address of every request to a platform or the hook, and every text that one of them was given.
fn all_that_left(world: &World, hook: &Hook) -> String {
    let paths =
        SERVICES.iter().flat_map(|service| world.sandbox.requests(*service)).map(|request| request.path);
    let published = SERVICES.map(|service| world.sandbox.published(service));
    format!("{:?} {published:?} {:?}", Vec::from_iter(paths), hook.hits()).to_lowercase()
}
