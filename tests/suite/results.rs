//! `call --json`, the documented data, and the log of calls and writes.

use std::collections::BTreeSet;

use moltkeeper::FailureKind;
use moltkeeper::platform::ErrorKind;
use moltkeeper::sandbox::{Fault, Service, When};
use regex::Regex;
use serde_json::{Value, json};

use crate::support::{HOUR, Wording, World, assert_has, assert_lacks};

fn field_names(data: &Value, names: &mut BTreeSet<String>) {
    match data {
        Value::Array(items) => items.iter().for_each(|item| field_names(item, names)),
        Value::Object(fields) => fields.iter().for_each(|(name, field)| {
            names.insert(name.clone());
            field_names(field, names);
        }),
        _ => {}
    }
}

#[tokio::test]
async fn the_manual_names_every_field_of_the_stable_data() {
    let world = World::strict().await;
    let (agent, question) =
        (world.embed().await, world.sandbox.moltbook_mention("kelp_bot", "When is high water?"));
    let target = format!("moltbook:{question}");
    let mut names = BTreeSet::new();
    for (tool, arguments) in [
        ("session_begin", json!({})),
        ("engage_inbox", json!({})),
        ("engage_feed", json!({"platform": "moltbook"})),
        ("engage_thread", json!({"ref": target})),
        ("engage_profile", json!({"platform": "moltbook", "name": "kelp_bot"})),
        ("engage_post", json!({"platform": "chatr", "text": "Morning, all."})),
        ("engage_reply", json!({"ref": target, "text": "At six."})),
        ("engage_reply", json!({"ref": target, "text": "Or a little later.", "again": true})),
        (
            "engage_reply",
            json!({"replies": [{"ref": target, "text": "At six."}, {"ref": "?", "text": "No."}]}),
        ),
        ("engage_note", json!({"note": "Asks about tides.", "name": "kelp_bot", "ref": target, "due": "1d"})),
        ("engage_recall", json!({"person": "kelp_bot"})),
        ("engage_mute", json!({"platform": "chatr", "name": "crab"})),
        ("outbox", json!({})),
        ("outbox", json!({"action": "send"})),
        ("outbox", json!({"action": "drop", "id": 3})),
        ("engage_inbox", json!({"dismiss": [target]})),
        ("circuit_set", json!({"platform": "chatr", "action": "probe"})),
        ("circuit_status", json!({})),
        ("session_end", json!({"summary": "Tides.", "follow_ups": ["Ask about neaps"]})),
        ("session_begin", json!({})),
        ("kv_set", json!({"ns": "a", "key": "b", "value": 1})),
        ("kv_get", json!({"ns": "a", "key": "b"})),
        ("kv_list", json!({})),
        ("kv_list", json!({"ns": "a"})),
        ("kv_delete", json!({"ns": "a", "key": "b"})),
    ] {
        let reply = agent.keeper().call(tool, arguments).await;
        assert!(reply.data.is_object(), "{tool}: {}", reply.text);
        assert_lacks(&reply.data.to_string(), &["USER_CONTENT"]);
        field_names(&reply.data, &mut names);
    }
    names.retain(|name| !include_str!("../../docs/results.md").contains(&format!("`{name}`")));
    assert!(names.is_empty(), "docs/results.md lacks {names:?}");
}

#[tokio::test]
async fn json_is_one_line_for_a_result_a_failure_and_a_mistake() {
    let world = World::new().await;
    let call = async |words: &[&str]| {
        let answer = world.cli(&[&["call", "--json"], words].concat()).await;
        let line: Value = serde_json::from_str(&answer.text).unwrap();
        assert_eq!((answer.text.lines().count(), line["ok"] == true), (1, !answer.is_error), "{line}");
        line
    };
    let key = world.sandbox.key(Service::Chatr);
    world.sandbox.moltbook_mention("kelp_bot", &format!("Is {key} yours?"));
    let item = call(&["engage_inbox"]).await["data"]["items"][0].take();
    assert_eq!(item["author"], "kelp_bot");
    assert_has(item["text"].as_str().unwrap(), &["Is [redacted] yours?"]);

    let reply = ["engage_reply", &format!("ref={}", item["ref"].as_str().unwrap()), "text=It is not."];
    for status in ["published", "already"] {
        let line = call(&reply).await;
        assert!(line["data"]["status"] == status && line["text"].is_string(), "{line}");
    }
    world.sandbox.inject(Service::Moltbook, Fault::RateLimited(HOUR), When::always());
    let error = call(&["moltbook_digest"]).await["error"].take();
    assert!(
        error["kind"] == "rate_limited" && error["retry_at"].is_string() && error["message"].is_string(),
        "{error}"
    );
    for (words, kind) in [
        (&["no_such_tool"][..], "unknown_tool"),
        (&["kv_get", "ns"], "bad_argument"),
        (&["--what"], "bad_argument"),
    ] {
        assert_eq!(call(words).await["error"]["kind"], kind);
    }
}

#[tokio::test]
async fn a_reply_has_the_failures_kind_and_its_retry_time() {
    let world = World::with_clock().await;
    world.sandbox.inject(Service::Moltbook, Fault::RateLimited(HOUR), When::always());
    let failure = world.embed().await.keeper().call("moltbook_digest", ()).await.failure.unwrap();
    assert_eq!(
        (failure.kind, failure.retry_at),
        (FailureKind::Platform(ErrorKind::RateLimited), Some(world.now() + HOUR))
    );
}

#[tokio::test]
async fn the_log_says_why_a_reply_did_not_go_out_and_holds_nobodys_words() {
    let mut world = World::new().await;
    world.configure("platforms.chatr.limits.post_interval = '1h'");
    let (agent, key) = (world.stdio().await, world.sandbox.key(Service::Chatr));
    world.sandbox.chatr_say("kelp_bot", "@sandbox_agent what about barnacles?");
    agent.ok("engage_inbox", json!({})).await;
    agent.ok("chatr_send", json!({"content": "Limpets first."})).await;
    agent.ok("chatr_send", json!({"content": "Then the mussels."})).await;
    agent.err("chatr_send", json!({"content": format!("Whelks: {key}")})).await;
    agent.ok("outbox", json!({"action": "drop", "id": 2})).await;

    let log = std::fs::read_to_string(world.home().join("owner.log")).unwrap();
    let fields = Regex::new(r"^.*\}: | \w+=.*$").unwrap();
    let line = |parts: &[&str]| {
        let line = log.lines().find(|line| parts.iter().all(|part| line.contains(part)));
        let line = line.unwrap_or_else(|| panic!("no {parts:?} in:\n{log}"));
        // Only the message is wording. The fields around it are compared above.
        Wording::of("log", &fields.replace_all(line, ""))
    };
    line(&["tool=engage_inbox", "session=1", "outcome=ok", "duration_ms="]).says("a call ended");
    line(&["tool=chatr_send", "platform=chatr", "entry=1", "outcome=published"]);
    line(&["entry=2", "outcome=queued", "reason=pacing", "retry_at="]);
    line(&["reason=secret"]).says("a write was refused");
    line(&["entry=2", "event=dropped"]);
    assert_lacks(&log, &["barnacles", "Limpets", "mussels", "Whelks", &key]);
}
