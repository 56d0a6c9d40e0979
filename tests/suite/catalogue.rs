//! The tool list is the public API: its schemas and its size.

use moltkeeper::sandbox::{Fault, Service, When};
use rmcp::model::CallToolRequestParams;
use serde_json::{Map, Value, json};

use crate::support::{Agent, World, assert_has};

pub(crate) async fn listed(world: &World) -> Vec<Value> {
    world.stdio().await.tools().await.iter().map(|tool| serde_json::to_value(tool).unwrap()).collect()
}

pub(crate) fn arguments(tool: &Value) -> &Map<String, Value> {
    tool["inputSchema"]["properties"].as_object().unwrap()
}

pub(crate) fn is_required(tool: &Value, argument: &str) -> bool {
    tool["inputSchema"]["required"].as_array().is_some_and(|names| names.contains(&json!(argument)))
}

fn assert_portable(place: &str, schema: &Value) {
    let known =
        ["type", "description", "enum", "default", "minimum", "maximum", "items", "properties", "required"];
    assert!(schema["type"].is_string(), "{place} needs exactly one type");
    for keyword in schema.as_object().unwrap().keys() {
        assert!(
            known.contains(&keyword.as_str()) || keyword == "additionalProperties",
            "{place} has {keyword}"
        );
    }
    let fields = schema["properties"].as_object().into_iter().flatten();
    fields.for_each(|(name, field)| assert_portable(&format!("{place}.{name}"), field));
    schema.get("items").into_iter().for_each(|items| assert_portable(place, items));
}

#[tokio::test]
async fn every_schema_is_portable_every_tool_is_annotated_and_the_list_is_small() {
    let tools = listed(&World::new().await.with_everything()).await;
    for tool in &tools {
        assert_eq!(tool["inputSchema"]["type"], "object");
        assert_portable(tool["name"].as_str().unwrap(), &tool["inputSchema"]);
        for hint in ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"] {
            assert!(tool["annotations"][hint].is_boolean(), "{} lacks {hint}", tool["name"]);
        }
    }
    let bytes = json!(tools).to_string().len();
    assert!(bytes <= 28_000, "the list takes {bytes} bytes");
}

#[tokio::test]
async fn the_originals_18_tools_keep_their_arguments() {
    let original: Map<String, Value> =
        serde_json::from_str(include_str!("../fixtures/original-arguments.json")).unwrap();
    let tools = listed(&World::new().await).await;
    assert_eq!(original.len(), 18);
    for (name, theirs) in &original {
        let ours =
            tools.iter().find(|tool| tool["name"] == *name).unwrap_or_else(|| panic!("{name} is missing"));
        for argument in arguments(ours).keys() {
            assert_eq!(
                is_required(ours, argument),
                theirs[argument]["required"] == true,
                "{name}.{argument}"
            );
        }
        for (argument, facts) in theirs.as_object().unwrap() {
            let field = &arguments(ours)[argument];
            for fact in ["type", "enum", "default", "minimum", "maximum", "items"]
                .into_iter()
                .filter(|fact| !facts[fact].is_null())
            {
                let same = field[fact] == facts[fact]
                    || (facts[fact].is_number() && field[fact].as_f64() == facts[fact].as_f64());
                assert!(same, "{name}.{argument} has the {fact} {}, not {}", field[fact], facts[fact]);
            }
        }
    }
}

#[tokio::test]
async fn numbers_and_booleans_may_be_strings_and_a_wrong_argument_is_named() {
    let world = World::new().await;
    let agent = world.embed().await;
    (0..12).for_each(|_| drop(world.some_post()));
    agent.call("moltbook_digest", json!({"limit": "10"})).await.has(json!({"scanned": 10}));
    agent
        .call("moltbook_digest", json!({"limit": 7.0, "submolt": null}))
        .await
        .has(json!({"scanned": 7}))
        .says("seven posts scanned");
    agent.ok("moltbook_bsky_discover", json!({"ai_only": "true", "follow_graph": "false"})).await;
    for (arguments, named, case) in [
        (json!({"limit": "ten"}), "`limit`", "limit is no number"),
        (json!({"limit": 51}), "`limit`", "limit out of range"),
        (json!({"sort": "best"}), "`sort`", "unknown sort"),
        (json!({"limt": 5}), "limt", "misspelt argument"),
    ] {
        assert_has(
            &agent.call("moltbook_digest", arguments).await.refused("bad_argument").says(case).text,
            &[named],
        );
    }
    assert_has(&agent.err("engage_reply", json!({"text": "Hello"})).await, &["`ref`"]);
    assert_has(&agent.err("engage_like", json!({"ref": "no-platform"})).await, &["`ref`"]);
}

#[tokio::test]
async fn an_oversized_message_or_answer_is_refused_and_the_next_call_works() {
    let world = World::new().await;
    let agent = world.stdio().await;
    let Agent::Stdio(client) = &agent else { unreachable!() };
    let arguments = Map::from_iter([("content".into(), json!("x".repeat(33 << 20)))]);
    let refused = client.call_tool(CallToolRequestParams::new("chatr_send").with_arguments(arguments)).await;
    assert_has(&refused.unwrap_err().to_string(), &["-32600"]);

    world.sandbox.inject(
        Service::Chatr,
        Fault::Canned { status: 200, body: " ".repeat(9 << 20) },
        When::next(1),
    );
    agent.call("chatr_read", json!({})).await.refused("too_large").says("oversized answer");
    agent.ok("chatr_read", json!({})).await;
}
