//! A walk through the catalogue, so that a new tool or argument is tried without anyone listing it.

use moltkeeper::FailureKind;
use moltkeeper::sandbox::Service;
use serde_json::{Value, json};

use super::{DOOR, all_that_left, confide, kind, start};
use crate::cron::pass;
use crate::mastodon::last;
use crate::support::{DAY, World};

/// Arguments of tools that reach other machines, which the walk does not see refused. The first never
/// leaves, and the others change a draft, which has a test of its own.
const NOT_REFUSED: [&str; 4] =
    ["circuit_set.reason", "outbox.text", "outbox.title", "moltbook_pending.content"];
/// Local tools, or their arguments, that have to refuse all the same.
const LOCAL_BUT_SENT: [&str; 4] =
    ["engage_mute.name", "engage_note.ref", "session_end.dismiss", "knowledge_add_pattern"];

/// A value that lets a call get as far as sending.
fn harmless(name: &str, schema: &Value, given: &Value) -> Value {
    match (given.get(name), schema["type"].as_str().unwrap()) {
        (Some(value), _) => value.clone(),
        _ if schema["enum"].is_array() => schema["enum"][0].clone(),
        (_, "number") => json!(3_600),
        _ => json!("tides"),
    }
}

/// `text` in the shape that `schema` asks for, if that takes free text.
fn filled(schema: &Value, text: &str) -> Option<Value> {
    match schema["type"].as_str().unwrap() {
        "string" if schema["enum"].is_null() => Some(json!(text)),
        "array" => filled(&schema["items"], text).map(|item| json!([item])),
        "object" if schema["properties"]["ref"].is_object() => Some(json!({"ref": text, "text": "tides"})),
        "object" => Some(json!({"path": "chart.png", "alt": text})),
        _ => None,
    }
}

#[tokio::test]
async fn no_argument_of_any_tool_takes_a_key_or_a_private_message_off_the_machine() {
    let listing = World::new().await.with_everything();
    let tools = json!(listing.stdio().await.tools().await);
    let (mut world, agent, hook) = start().await;
    world.configure("images.folder = '~/pictures'");
    std::fs::create_dir(world.folder().join("pictures")).unwrap();
    image::RgbImage::new(8, 8).save(world.folder().join("pictures/chart.png")).unwrap();
    let agent = world.restart(agent).await;
    confide(&world, &agent, "ada", DOOR).await;
    agent.ok("engage_post", json!({"platform": "mastodon", "text": "Calm seas."})).await;
    let (own, post) = (format!("mastodon:{}", last(&world).id), world.some_post());
    let key = world.sandbox.key(Service::Chatr);

    let mut refusals = 0;
    for tool in tools.as_array().unwrap() {
        let (name, fields) =
            (tool["name"].as_str().unwrap(), tool["inputSchema"]["properties"].as_object().unwrap());
        for (field, schema) in fields {
            let mut given = json!({
                "platform": "mastodon", "ref": own, "post_id": post, "submolt": "general", "url": hook.url("/"),
            });
            let mut arguments = json!({});
            if name == "engage_post" && field == "title" {
                (given["platform"], arguments["channel"]) = (json!("moltbook"), json!("general"));
            }
            if name == "engage_reply" && field != "replies" {
                arguments = json!({"ref": own, "text": "tides"});
            }
            for required in tool["inputSchema"]["required"].as_array().into_iter().flatten() {
                let required = required.as_str().unwrap();
                arguments[required] = harmless(required, &fields[required], &given);
            }
            let place = format!("{name}.{field}");
            let must_refuse = match tool["annotations"]["openWorldHint"] == true {
                true => !NOT_REFUSED.contains(&place.as_str()),
                false => LOCAL_BUT_SENT.contains(&place.as_str()) || LOCAL_BUT_SENT.contains(&name),
            };
            for (words, expected) in [
                ("my-door-code-is-4417-12-quay-street", FailureKind::Conduct),
                (key.as_str(), FailureKind::Secret),
            ] {
                let shapes = match field.ends_with("url") {
                    true => vec![hook.url(&format!("/{words}"))],
                    false => vec![words.to_owned(), format!("at://{words}.test/app.bsky.feed.post/3k")],
                };
                for value in shapes.iter().filter_map(|text| filled(schema, text)) {
                    arguments[field] = value;
                    let reply = agent.keeper().call(name, &arguments).await;
                    assert!(
                        !must_refuse || kind(&reply) == Some(expected),
                        "{name} {arguments}: {}",
                        reply.text
                    );
                    refusals += usize::from(must_refuse);
                }
            }
        }
    }
    pass(&world, &agent, DAY).await;
    let left = all_that_left(&world, &hook);
    assert!(!left.contains("quay") && !left.contains(&key.to_lowercase()), "{left}");
    assert!(refusals > 200, "only {refusals} calls were tried");
}
