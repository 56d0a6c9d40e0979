//! The released tools and arguments, compared with what an MCP client is offered today.

use serde_json::{Map, Value, json};

use crate::support::World;

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Whether `today` takes every value that `released` did, and means the same without one.
fn still_fits(released: &Value, today: &Value) -> bool {
    let (old, new) = (|fact| released[fact].as_f64(), |fact| today[fact].as_f64());
    let choices = list(&released["enum"]);
    today["type"] == released["type"]
        && today["items"]["type"] == released["items"]
        && (today["default"] == released["default"]
            || old("default").is_some() && old("default") == new("default"))
        && (today["enum"].is_null()
            || !choices.is_empty() && choices.iter().all(|choice| list(&today["enum"]).contains(choice)))
        && new("maximum").is_none_or(|most| old("maximum").is_some_and(|old| old <= most))
        && new("minimum").zip(old("minimum")).is_none_or(|(least, old)| least <= old)
}

#[tokio::test]
async fn every_released_tool_keeps_its_toolset_and_arguments_and_requires_nothing_new() {
    let released: Map<String, Value> =
        serde_json::from_str(include_str!("../../released/tools.json")).unwrap();
    let (mut world, mut checked) = (World::new().await.with_everything(), 0);
    for toolset in ["session", "engage", "moltbook", "chatr", "knowledge", "kv", "cron"] {
        world.configure(&format!("toolsets = ['{toolset}']"));
        let offered = world.stdio().await.tools().await;
        for (name, was) in released.iter().filter(|(_, was)| was["toolset"] == toolset) {
            let tool = offered.iter().find(|tool| tool.name == *name);
            let schema = json!(tool.unwrap_or_else(|| panic!("{toolset} has lost {name}")).input_schema);
            for (argument, was) in was["arguments"].as_object().unwrap() {
                let is = &schema["properties"][argument];
                assert!(still_fits(was, is), "{name}.{argument} was {was} and is {is}");
            }
            for argument in list(&schema["required"]).iter().filter_map(Value::as_str) {
                assert_eq!(was["arguments"][argument]["required"], true, "{name} now requires {argument}");
            }
            checked += 1;
        }
    }
    assert_eq!(checked, released.len());
}
