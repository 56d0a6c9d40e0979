//! The store keeps a name with its account's id as `[name, id]`. Everywhere else a name is a string.

use std::fmt;

use moltkeeper::platform::Name;
use moltkeeper::{Effect, Event, Tool};
use serde::Serialize;
use serde_json::{Value, json};

use crate::support::{World, sentence};

/// Fails if any array in `data` has a string followed by a Bluesky or Moltbook account's id.
fn assert_no_pair(data: &Value, source: &str) {
    let is_id = |id: &str| id.starts_with("did:") || (id.len() == 36 && id.matches('-').count() == 4);
    match data {
        Value::Array(items) => {
            let is_pair = matches!(&items[..], [Value::String(_), Value::String(id)] if is_id(id));
            assert!(!is_pair, "{source} shows {data}");
            items.iter().for_each(|item| assert_no_pair(item, source));
        }
        Value::Object(fields) => fields.values().for_each(|field| assert_no_pair(field, source)),
        _ => {}
    }
}

#[derive(Serialize)]
struct Greeted {
    who: Name,
}

impl fmt::Display for Greeted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.who.fmt(f)
    }
}

#[derive(serde::Deserialize, moltkeeper::schemars::JsonSchema)]
#[schemars(crate = "moltkeeper::schemars")]
struct NoArguments {}

#[tokio::test]
async fn a_name_is_a_string_in_an_event_and_in_the_result_of_an_embedders_tool() {
    let world = World::with_clock().await;
    let greet = Tool::new("greet", Effect::ReadsLocal, "Greets.", |_, _: NoArguments| async {
        Ok(Greeted { who: Name::new("ada").with_account("did:plc:ada".parse().ok()) })
    });
    let keeper = world.builder().tool(greet).start().await.unwrap();
    assert_eq!(keeper.call("greet", ()).await.data, json!({"who": "ada"}));

    let mut events = keeper.events().await.unwrap();
    world.sandbox.bluesky_mention("cy", "and low tide?");
    keeper.call("engage_inbox", ()).await;
    let Some(Event::InboxItem { author: Some(author), .. }) = events.recv().await else { panic!("no item") };
    // The event is read from the store, which has kept the id.
    assert_eq!(author.account().unwrap().as_str(), world.sandbox.bluesky_did("cy"));
    assert_eq!(json!(author), "cy.test");
}

#[tokio::test]
async fn no_tool_or_command_shows_a_name_with_its_id() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let mut calls = vec![("session_begin", json!({}))];
    for (number, (platform, name, id)) in [
        ("bluesky", "cy.test", world.sandbox.bluesky_mention("cy", "and low tide?")),
        ("moltbook", "ada", world.sandbox.moltbook_mention("ada", "when is high tide?")),
    ]
    .into_iter()
    .enumerate()
    {
        let target = format!("{platform}:{id}");
        calls.extend([
            ("engage_inbox", json!({})),
            ("engage_thread", json!({"ref": target})),
            ("engage_reply", json!({"ref": target, "text": sentence(number as u64)})),
            ("engage_follow", json!({"platform": platform, "name": name})),
            ("engage_feed", json!({"platform": platform})),
            ("engage_profile", json!({"platform": platform, "name": name})),
            ("engage_note", json!({"note": "Asks.", "name": name, "ref": target, "due": "1d"})),
            ("engage_recall", json!({"person": name})),
        ]);
    }
    let tools =
        ["moltbook_state", "moltbook_digest", "moltbook_trust", "moltbook_karma", "outbox", "circuit_status"];
    calls.extend(tools.into_iter().chain(["session_end", "session_begin"]).map(|tool| (tool, json!({}))));
    calls.push(("engage_mute", json!({"platform": "bluesky", "name": "cy.test"})));
    for (tool, arguments) in calls {
        assert_no_pair(&agent.data(tool, arguments).await, tool);
    }
    for command in [
        "doctor",
        "status",
        "report",
        "said",
        "outbox",
        "circuit",
        "session list",
        "session show 1",
        "blocklist add ada",
        "blocklist",
        "forget ada",
    ] {
        let reply = agent.keeper().command(command.split(' ')).await;
        assert!(!reply.data.is_null(), "{command}: {}", reply.text);
        assert_no_pair(&reply.data, command);
    }
}
