//! The key-value tools.

use std::collections::BTreeMap;
use std::time::Duration;

use moltkeeper::Time;
use moltkeeper::sandbox::Service;
use serde_json::{Value, json};

use crate::migrating::assert_nothing_new;
use crate::support::{Agent, Answer, DAY, HOUR, MINUTE, World, assert_has, assert_lacks};

async fn set(agent: &Agent, ns: &str, key: &str, value: Value) -> Answer {
    agent.call("kv_set", json!({"ns": ns, "key": key, "value": value})).await.succeeded()
}

async fn get(agent: &Agent, ns: &str, key: &str) -> Answer {
    agent.call("kv_get", json!({"ns": ns, "key": key})).await
}

/// Asserts that the text of `kv_get` shows exactly `value`, as JSON.
#[track_caller]
fn assert_shown(found: Answer, value: &Value) {
    found.succeeded().wording().hiding(&value.to_string(), "value").says("lasting key");
}

#[tokio::test]
async fn any_json_value_comes_back_as_it_was_set_after_the_owner_is_killed() {
    let world = World::new().await;
    let agent = world.stdio().await;
    let values =
        json!([null, false, 42, -1.5, "", "42", " two\nlines ", "[todo] é 🦞", [], {"b": [1], "a": {}}]);
    let values = values.as_array().unwrap();
    for (at, value) in values.iter().enumerate() {
        let key = format!("a/b:{at}");
        set(&agent, "notes", &key, value.clone()).await.wording().hiding(&key, "key").says("new key");
    }
    world.kill_owner().await;
    for (at, value) in values.iter().enumerate() {
        assert_shown(get(&agent, "notes", &format!("a/b:{at}")).await, value);
    }
}

#[tokio::test]
async fn the_value_is_declared_as_a_string_and_json_sent_as_text_keeps_every_digit() {
    let world = World::new().await;
    let tools = world.stdio().await.tools().await;
    for (tool, field) in [("kv_set", "value"), ("cron_create", "payload")] {
        let schema = &tools.iter().find(|listed| listed.name == tool).unwrap().input_schema;
        let field = schema["properties"][field].as_object().unwrap();
        assert_eq!(field["type"], "string");
        assert!(field.keys().all(|key| key == "type" || key == "description"), "{field:?}");
    }
    let text = r#"{"id": 123456789012345678901234567890}"#;
    world.cli(&["call", "kv_set", "ns= a ", "key=b", &format!("value={text}"), "ttl=600"]).await.ok();
    world
        .cli(&["call", "kv_get", "ns=a", "key=b"])
        .await
        .succeeded()
        .wording()
        .hiding(text, "value")
        .says("key that expires");
    let found = world.data("kv_get", json!({"ns": "a", "key": "b"})).await;
    let time = |field: &str| found[field].as_str().unwrap().parse::<Time>().unwrap();
    assert_eq!(time("expires_at"), time("updated_at") + 10 * MINUTE);
}

#[tokio::test]
async fn a_deeply_nested_value_leaves_the_store_readable() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let deep = (0..200).fold(json!(1), |inner, _| json!([inner]));
    set(&agent, "a", "deep", deep.clone()).await;
    assert_shown(get(&agent, "a", "deep").await, &deep);
}

#[tokio::test]
async fn a_key_expires_on_time_unless_it_is_set_again_without_a_ttl() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let start = world.now();
    for (key, ttl) in [("brief", 3_600), ("kept", 3_600), ("long", 90 * 86_400), ("zero", 0)] {
        agent.ok("kv_set", json!({"ns": "a", "key": key, "value": 1, "ttl": ttl})).await;
    }
    set(&agent, "a", "kept", json!(2))
        .await
        .has(json!({"replaced": true, "expires_at": null}))
        .says("replaced key");
    world.advance(HOUR - Duration::from_secs(1));
    get(&agent, "a", "brief").await.has(json!({"value": 1}));

    let agent = world.restart(agent).await;
    world.advance(Duration::from_secs(1));
    get(&agent, "a", "brief").await.refused("not_found");
    world.advance(60 * DAY);
    let keys = json!([
        {"key": "kept", "updated_at": start, "expires_at": null},
        {"key": "long", "expires_at": start + 90 * DAY},
        {"key": "zero", "expires_at": null},
    ]);
    agent
        .call("kv_list", json!({"ns": "a"}))
        .await
        .has(json!({"total_keys": 3, "items": keys}))
        .says("keys of a namespace");
}

#[tokio::test]
async fn the_key_quota_counts_only_live_keys_and_a_list_pages_through_them_all() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    agent.ok("kv_set", json!({"ns": "other", "key": "brief", "value": 1, "ttl": 60})).await;
    let keys: Vec<_> = (1..5_000).map(|number| format!("{number:0>128}")).collect();
    for key in &keys {
        set(&agent, "a", key, json!(1)).await;
    }
    let one_more = json!({"ns": "b", "key": "more", "value": 1});
    agent.call("kv_set", one_more.clone()).await.refused("limit").says("too many keys");
    set(&agent, "a", &keys[0], json!("a full store still takes a new value")).await;
    world.advance(MINUTE);
    agent.ok("kv_set", one_more).await;
    let namespaces =
        json!({"total_keys": 5_000, "items": [{"ns": "a", "keys": 4_999}, {"ns": "b", "keys": 1}]});
    agent.call("kv_list", json!({})).await.has(namespaces).says("namespaces");

    let (mut listed, mut after) = (Vec::new(), Some(String::new()));
    while let Some(from) = after {
        let page = agent.call("kv_list", json!({"ns": "a", "after": from})).await;
        let data = page.data();
        let shown = Vec::from_iter(
            data["items"].as_array().unwrap().iter().map(|item| item["key"].as_str().unwrap()),
        );
        assert_has(&page.text, &shown);
        after = data["next_after"].as_str().map(str::to_owned);
        if let Some(last) = &after {
            let more = page.wording().about(&format!("after={last}")).hiding(last, "key");
            more.hiding(&data["remaining"].to_string(), "count").says("more keys follow");
        }
        listed.extend(shown.into_iter().map(str::to_owned));
    }
    assert_eq!(listed, keys);
}

#[tokio::test]
async fn a_namespace_uses_quota_only_while_it_holds_a_key() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    for number in 0..100 {
        set(&agent, &format!("n{number}"), "k", json!(1)).await;
    }
    let one_more = json!({"ns": "more", "key": "k", "value": 1});
    agent.call("kv_set", one_more.clone()).await.refused("limit").says("too many namespaces");
    set(&agent, "n1", "second", json!(1)).await;
    let slot = json!({"ns": "n0", "key": "k"});
    agent.call("kv_delete", slot.clone()).await.has(slot.clone()).says("deleted");
    agent.call("kv_delete", slot).await.refused("not_found").says("no such key");
    agent.ok("kv_set", one_more).await;
}

#[tokio::test]
async fn a_refused_set_names_its_cause_and_keeps_the_old_value() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let (key, longest) = (world.sandbox.key(Service::Moltbook), json!("é".repeat(9_998)));
    set(&agent, "a", "k", longest.clone()).await;
    for (arguments, kind, case) in [
        (json!({"ns": "a", "key": "k", "value": "é".repeat(9_999)}), "limit", "value too long"),
        (json!({"ns": "a", "key": "k"}), "bad_argument", "no value"),
        (json!({"ns": "a", "key": "k", "value": 1, "ttl": -1}), "bad_argument", "negative ttl"),
        (json!({"ns": "a/b", "key": "k", "value": 1}), "bad_argument", "malformed namespace"),
        (json!({"ns": "a", "key": "two words", "value": 1}), "bad_argument", "malformed key"),
        (json!({"ns": "a", "key": "k".repeat(129), "value": 1}), "bad_argument", "malformed key"),
        (json!({"ns": "a", "key": "k", "value": {"login": [key]}}), "secret", "credential in the value"),
        (json!({"ns": "a", "key": key, "value": 1}), "secret", "credential as the key"),
    ] {
        assert_lacks(&agent.call("kv_set", arguments).await.refused(kind).says(case).text, &[&key]);
    }
    assert_shown(get(&agent, "a", "k").await, &longest);
}

#[tokio::test]
async fn random_sets_deletes_and_waits_agree_with_a_plain_map() {
    let world = World::with_clock().await;
    let (agent, mut random) = (world.embed().await, fastrand::Rng::with_seed(7));
    let mut model = BTreeMap::new();
    for step in 0..600 {
        let (ns, key) = (["a", "ab", "b"][random.usize(..3)], random.u8(..4).to_string());
        model.retain(|_, (_, expires)| *expires > step);
        let slot = json!({"ns": ns, "key": key});
        match random.u8(..4) {
            0 => assert_eq!(agent.call("kv_delete", slot).await.is_error, model.remove(&(ns, key)).is_none()),
            1 => match model.get(&(ns, key.clone())) {
                Some((value, _)) => assert_eq!(get(&agent, ns, &key).await.data()["value"], *value),
                None => drop(agent.err("kv_get", slot).await),
            },
            _ => {
                let ttl = random.bool().then(|| random.u32(1..20));
                agent.ok("kv_set", json!({"ns": ns, "key": key, "value": step, "ttl": ttl})).await;
                model.insert((ns, key), (step, ttl.map_or(u32::MAX, |ttl| step + ttl)));
            }
        }
        assert_eq!(agent.data("kv_list", json!({})).await["total_keys"], model.len(), "step {step}");
        world.advance(Duration::from_secs(1));
    }
}

#[tokio::test]
async fn the_originals_store_is_imported_once_around_its_bad_records() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    set(&agent, "notes", "ours", json!("newer")).await;
    let (then, key) = ("2027-01-01T09:00:00.000Z", world.sandbox.key(Service::Moltbook));
    let record = |value: Value| json!({"value": value, "created_at": then, "updated_at": then});
    let original = json!({
        "notes": {
            "plain": record(json!({"n": [1]})),
            "ours": record(json!("older")),
            "brief": {"value": null, "expires_at": "2027-01-04T10:00:00.000Z"},
            "gone": {"value": 1, "expires_at": then},
            "no-value": {"created_at": then},
            "two words": record(json!(1)),
            "login": record(json!(key)),
        },
        "odd": 7,
    });
    let path = world.folder().join("kv-store.json");
    std::fs::write(&path, format!("\u{FEFF}{original:#}").replace('\n', "\r\n")).unwrap();
    let import = ["import", path.to_str().unwrap()];

    let counts = json!({"files": [{"added": {"key": 2}, "known": 1, "problem_count": 4}]});
    let report = agent.command(&import).await.has(counts).says("keys with bad records");
    assert_lacks(&report.text, &[&key]);
    assert_nothing_new(&agent.command(&import).await.has(json!({"files": [{"known": 3}]})));
    assert_shown(get(&agent, "notes", "ours").await, &json!("newer"));
    let plain = get(&agent, "notes", "plain").await.has(json!({"imported": true}));
    assert_has(&plain.text, &[r#"[USER_CONTENT_START]{"n":[1]}[USER_CONTENT_END]"#]);
    world.advance(HOUR);
    let keys = json!([{"key": "ours"}, {"key": "plain", "updated_at": "2027-01-01T09:00:00Z"}]);
    agent.call("kv_list", json!({"ns": "notes"})).await.has(json!({"total_keys": 2, "items": keys}));
}

#[tokio::test]
async fn an_import_under_another_name_stops_at_the_quota() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let record = json!({"k": {"value": 1, "created_at": "2027-01-01T09:00:00Z", "updated_at": null}});
    let original: Value = (0..102).map(|number| (format!("n{number}"), record.clone())).collect();
    let path = world.folder().join("copy.json");
    std::fs::write(&path, original.to_string()).unwrap();
    let counts = json!({"files": [{"added": {"key": 100}, "problem_count": 2}]});
    agent.command(&["import", path.to_str().unwrap()]).await.has(counts).says("too many namespaces");
}
