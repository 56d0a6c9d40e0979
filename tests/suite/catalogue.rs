//! The tool list is the public API: its schemas, its size and the reference made from it.

use std::fmt::Write;

use moltkeeper::sandbox::{Fault, Service, When};
use rmcp::model::CallToolRequestParams;
use serde_json::{Map, Value, json};

use crate::support::{Agent, World, assert_has};

const TOOLSETS: [&str; 7] = ["session", "engage", "moltbook", "chatr", "knowledge", "kv", "cron"];

async fn listed(world: &World) -> Vec<Value> {
    world.stdio().await.tools().await.iter().map(|tool| serde_json::to_value(tool).unwrap()).collect()
}

fn arguments(tool: &Value) -> &Map<String, Value> {
    tool["inputSchema"]["properties"].as_object().unwrap()
}

fn is_required(tool: &Value, argument: &str) -> bool {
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

fn describe_argument(tool: &Value, name: &str, field: &Value) -> String {
    let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let mut kind = match (field["enum"].as_array(), field.get("items")) {
        (Some(choices), _) => choices.iter().map(word).collect::<Vec<_>>().join(", "),
        (_, Some(items)) => format!("list of {}s", word(&items["type"])),
        _ => word(&field["type"]),
    };
    if let Some(maximum) = field.get("maximum") {
        write!(kind, ", {} to {maximum}", field["minimum"]).unwrap();
    }
    let default = if is_required(tool, name) {
        "required".into()
    } else {
        field.get("default").map(word).unwrap_or_default()
    };
    format!("| `{name}` | {kind} | {default} | {} |\n", field["description"].as_str().unwrap_or_default())
}

#[tokio::test]
async fn the_tool_reference_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/tools.md");
    let current = std::fs::read_to_string(path).unwrap();
    let (introduction, _) = current.split_once("\n## The session toolset").unwrap();
    let (mut world, mut reference) = (World::new().await.with_everything(), introduction.to_owned());
    let (total, mut documented) = (listed(&world).await.len(), 0);
    for toolset in TOOLSETS {
        world.configure(&format!("toolsets = ['{toolset}']"));
        write!(reference, "\n## The {toolset} toolset\n").unwrap();
        for tool in listed(&world).await {
            let hints = [
                ("readOnlyHint", "read-only"),
                ("destructiveHint", "destructive"),
                ("idempotentHint", "idempotent"),
                ("openWorldHint", "open-world"),
            ];
            let hints: Vec<_> = hints
                .iter()
                .filter(|(key, _)| tool["annotations"][key] == true)
                .map(|(_, word)| *word)
                .collect();
            let hints = if hints.is_empty() { String::new() } else { format!(" ({})", hints.join(", ")) };
            write!(
                reference,
                "\n### {}\n\n{}{hints}\n",
                tool["name"].as_str().unwrap(),
                tool["description"].as_str().unwrap()
            )
            .unwrap();
            if !arguments(&tool).is_empty() {
                reference += "\n| Argument | Values | Default | Note |\n|---|---|---|---|\n";
            }
            reference
                .extend(arguments(&tool).iter().map(|(name, field)| describe_argument(&tool, name, field)));
            documented += 1;
        }
    }
    assert_eq!(documented, total);
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        return std::fs::write(path, reference).unwrap();
    }
    assert!(
        reference == current,
        "docs/tools.md is stale; run `UPDATE_SNAPSHOTS=1 cargo test --workspace tool_reference`"
    );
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
