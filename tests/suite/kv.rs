//! The key-value tools.

use std::collections::BTreeMap;
use std::time::Duration;

use moltkeeper::sandbox::Service;
use serde_json::{Value, json};

use crate::support::{Agent, DAY, HOUR, MINUTE, World, assert_has, assert_lacks};

async fn set(agent: &Agent, ns: &str, key: &str, value: Value) -> String {
    agent.ok("kv_set", json!({"ns": ns, "key": key, "value": value})).await
}

/// The value as it is shown: all but the last line.
async fn shown(agent: &Agent, ns: &str, key: &str) -> String {
    agent.ok("kv_get", json!({"ns": ns, "key": key})).await.rsplit_once('\n').unwrap().0.to_owned()
}

#[tokio::test]
async fn any_json_value_comes_back_as_it_was_set_after_the_owner_is_killed() {
    let world = World::new().await;
    let agent = world.stdio().await;
    let values =
        json!([null, false, 42, -1.5, "", "42", " two\nlines ", "[todo] é 🦞", [], {"b": [1], "a": {}}]);
    let values = values.as_array().unwrap();
    for (at, value) in values.iter().enumerate() {
        assert_eq!(
            set(&agent, "notes", &format!("a/b:{at}"), value.clone()).await,
            format!("Stored notes/a/b:{at}.")
        );
    }
    world.kill_owner().await;
    for (at, value) in values.iter().enumerate() {
        assert_eq!(shown(&agent, "notes", &format!("a/b:{at}")).await, value.to_string());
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
    assert_has(&world.cli(&["call", "kv_get", "ns=a", "key=b"]).await.ok(), &[text, "expires in 10m"]);
}

#[tokio::test]
async fn a_deeply_nested_value_leaves_the_store_readable() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let deep = (0..200).fold(json!(1), |inner, _| json!([inner]));
    set(&agent, "a", "deep", deep.clone()).await;
    assert_eq!(shown(&agent, "a", "deep").await, deep.to_string());
}

#[tokio::test]
async fn a_key_expires_on_time_unless_it_is_set_again_without_a_ttl() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    for (key, ttl) in [("brief", 3_600), ("kept", 3_600), ("long", 90 * 86_400), ("zero", 0)] {
        agent.ok("kv_set", json!({"ns": "a", "key": key, "value": 1, "ttl": ttl})).await;
    }
    assert_eq!(set(&agent, "a", "kept", json!(2)).await, "Replaced a/kept.");
    world.advance(HOUR - Duration::from_secs(1));
    assert_eq!(shown(&agent, "a", "brief").await, "1");

    let agent = world.restart(agent).await;
    world.advance(Duration::from_secs(1));
    assert_has(&agent.err("kv_get", json!({"ns": "a", "key": "brief"})).await, &["not_found"]);
    world.advance(60 * DAY);
    let listed = agent.ok("kv_list", json!({"ns": "a"})).await;
    assert_has(&listed, &["Keys in a: 3", "kept (set 60d ago)", "expires in 30d", "zero"]);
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
    assert_has(&agent.err("kv_set", one_more.clone()).await, &["limit", "5000 keys"]);
    set(&agent, "a", &keys[0], json!("a full store still takes a new value")).await;
    world.advance(MINUTE);
    agent.ok("kv_set", one_more).await;
    assert_eq!(
        agent.ok("kv_list", json!({})).await,
        "5000 of 5000 keys, in 2 of 100 namespaces.\na: 4999\nb: 1"
    );

    let (mut listed, mut after) = (Vec::new(), Some(String::new()));
    while let Some(from) = after {
        let page = agent.ok("kv_list", json!({"ns": "a", "after": from})).await;
        listed.extend(page.lines().filter_map(|line| Some(line.split_once(" (set")?.0.to_owned())));
        after = page.split_once("after=").map(|(_, key)| key.to_owned());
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
    assert_has(&agent.err("kv_set", one_more.clone()).await, &["limit", "100 namespaces"]);
    set(&agent, "n1", "second", json!(1)).await;
    assert_eq!(agent.ok("kv_delete", json!({"ns": "n0", "key": "k"})).await, "Deleted n0/k.");
    assert_has(&agent.err("kv_delete", json!({"ns": "n0", "key": "k"})).await, &["nothing was deleted"]);
    agent.ok("kv_set", one_more).await;
}

#[tokio::test]
async fn a_refused_set_names_its_cause_and_keeps_the_old_value() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let (key, longest) = (world.sandbox.key(Service::Moltbook), json!("é".repeat(9_998)));
    set(&agent, "a", "k", longest.clone()).await;
    for (arguments, cause) in [
        (json!({"ns": "a", "key": "k", "value": "é".repeat(9_999)}), "the limit is 10000"),
        (json!({"ns": "a", "key": "k"}), "`value` is required"),
        (json!({"ns": "a", "key": "k", "value": 1, "ttl": -1}), "`ttl`"),
        (json!({"ns": "a/b", "key": "k", "value": 1}), "`ns`"),
        (json!({"ns": "a", "key": "two words", "value": 1}), "`key`"),
        (json!({"ns": "a", "key": "k".repeat(129), "value": 1}), "`key`"),
        (json!({"ns": "a", "key": "k", "value": {"login": [key]}}), "secret: `value`"),
        (json!({"ns": "a", "key": key, "value": 1}), "secret: `key`"),
    ] {
        let refusal = agent.err("kv_set", arguments).await;
        assert_has(&refusal, &[cause]);
        assert_lacks(&refusal, &[&key]);
    }
    assert_eq!(shown(&agent, "a", "k").await, longest.to_string());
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
                Some((value, _)) => assert_eq!(shown(&agent, ns, &key).await, format!("{value}")),
                None => drop(agent.err("kv_get", slot).await),
            },
            _ => {
                let ttl = random.bool().then(|| random.u32(1..20));
                agent.ok("kv_set", json!({"ns": ns, "key": key, "value": step, "ttl": ttl})).await;
                model.insert((ns, key), (step, ttl.map_or(u32::MAX, |ttl| step + ttl)));
            }
        }
        let totals = agent.ok("kv_list", json!({})).await;
        assert!(totals.starts_with(&format!("{} of", model.len())), "step {step}: {totals}");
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

    let report = agent.command(&import).await.ok();
    assert_has(&report, &["added 2 keys; 1 record already here; 4 problems", "expired", "`value`", "`key`"]);
    assert_lacks(&report, &[&key]);
    assert_has(&agent.command(&import).await.ok(), &["nothing new; 3 records already here"]);
    assert_eq!(shown(&agent, "notes", "ours").await, "\"newer\"");
    assert_eq!(shown(&agent, "notes", "plain").await, r#"[USER_CONTENT_START]{"n":[1]}[USER_CONTENT_END]"#);
    world.advance(HOUR);
    assert_has(&agent.ok("kv_list", json!({"ns": "notes"})).await, &["notes: 2", "plain (set 3d ago)"]);
}

#[tokio::test]
async fn an_import_under_another_name_stops_at_the_quota() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let record = json!({"k": {"value": 1, "created_at": "2027-01-01T09:00:00Z", "updated_at": null}});
    let original: Value = (0..102).map(|number| (format!("n{number}"), record.clone())).collect();
    let path = world.folder().join("copy.json");
    std::fs::write(&path, original.to_string()).unwrap();
    let report = agent.command(&["import", path.to_str().unwrap()]).await.ok();
    assert_has(&report, &["added 100 keys; 2 problems", "limit of 100 namespaces"]);
}
