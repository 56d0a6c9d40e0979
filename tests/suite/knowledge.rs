//! The knowledge tools, and their exchange with peers.

mod import;
mod peers;
mod routes;

use serde_json::{Value, json};

use crate::support::{Agent, DAY, Daemon, World, assert_has, assert_lacks};

const START: &str = "[USER_CONTENT_START]";
const END: &str = "[USER_CONTENT_END]";

/// The arguments of `knowledge_add_pattern`.
fn own(title: &str, confidence: &str) -> Value {
    json!({
        "source": "self:session-1", "category": "reliability", "title": title,
        "description": format!("Why {title} works."), "tags": ["retry"], "confidence": confidence,
    })
}

/// A pattern as the original puts it on the wire.
fn wire(title: &str) -> Value {
    json!({
        "title": title, "description": format!("About {title}."), "category": "tooling",
        "confidence": "consensus", "tags": ["peer"],
    })
}

/// What an agent would take for our own words.
fn outside_markers(text: &str) -> String {
    assert_eq!(text.matches(START).count(), text.matches(END).count(), "{text}");
    text.split(START).map(|part| part.rsplit(END).next().unwrap()).collect()
}

async fn get(daemon: &Daemon, path: &str) -> Value {
    daemon.public(path).await.error_for_status().unwrap().json().await.unwrap()
}

fn titles(list: &Value) -> Vec<&str> {
    list["patterns"].as_array().unwrap().iter().map(|pattern| pattern["title"].as_str().unwrap()).collect()
}

async fn read(agent: &Agent, format: &str) -> String {
    agent.ok("knowledge_read", json!({"format": format})).await
}

#[tokio::test]
async fn a_pattern_is_added_once_and_its_id_is_never_reused() {
    let world = World::new().await;
    let agent = world.stdio().await;
    assert_has(&agent.ok("knowledge_add_pattern", own("Back off", "observed")).await, &["Added p001"]);
    assert_has(&agent.ok("knowledge_add_pattern", own("Journal", "observed")).await, &["Added p002"]);
    let again = agent.ok("knowledge_add_pattern", own(" back \u{200B} OFF ", "verified")).await;
    assert_has(&again, &["p001 already exists"]);
    agent.ok("knowledge_prune", json!({"action": "remove", "pattern_id": " P2 "})).await;
    agent.close().await;
    world.cli(&["stop"]).await.ok();

    let agent = world.stdio().await;
    assert_has(&agent.ok("knowledge_add_pattern", own("Journal", "observed")).await, &["Added p003"]);
    let full = read(&agent, "full").await;
    assert_has(&full, &["p001 [reliability] observed", "Why Back off works.", "self:session-1; tags: retry"]);
    assert_lacks(&full, &["p002", START]);
    let gone = agent.err("knowledge_validate", json!({"pattern_id": "p002", "agent": "me"})).await;
    assert_has(&gone, &["not_found", "p002"]);
    assert_has(
        &agent.err("knowledge_prune", json!({"action": "remove"})).await,
        &["`pattern_id` is required"],
    );
}

#[tokio::test]
async fn a_title_is_the_same_however_its_accents_are_encoded() {
    let world = World::new().await;
    let agent = world.embed().await;
    agent.ok("knowledge_add_pattern", own("Caf\u{E9} hours", "observed")).await;
    let again = agent.ok("knowledge_add_pattern", own("CAFE\u{301} hours", "observed")).await;
    assert_has(&again, &["p001 already exists"]);
}

#[tokio::test]
async fn confidence_ages_by_itself_until_a_validation() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    agent.ok("knowledge_add_pattern", own("Checked", "verified")).await;
    agent.ok("knowledge_add_pattern", own("Seen", "observed")).await;
    for (days, first, second) in [
        (29, "verified", "observed"),
        (1, "observed", "observed"),
        (29, "observed", "observed"),
        (1, "speculative", "speculative"),
    ] {
        world.advance(days * DAY);
        assert_has(&read(&agent, "digest").await, &[&format!("p001 ({first})"), &format!("p002 ({second})")]);
    }
    assert_has(&agent.ok("knowledge_prune", json!({})).await, &["for 30 days: 2", "60d p001"]);

    agent.ok("knowledge_prune", json!({"action": "validate", "pattern_id": "p001"})).await;
    agent.ok("knowledge_validate", json!({"pattern_id": "p002", "agent": "me"})).await;
    world.advance(8 * DAY);
    assert_has(&read(&agent, "digest").await, &["p001 (observed)", "p002 (verified)"]);
    let sooner = json!({"action": "age", "max_age_days": 7});
    assert_has(&agent.ok("knowledge_prune", sooner.clone()).await, &["Lowered: 1"]);
    assert_has(&agent.ok("knowledge_prune", sooner).await, &["Lowered: 0"]);
    assert_has(&read(&agent, "digest").await, &["p001 (observed)", "p002 (observed)"]);
}

#[tokio::test]
async fn no_claim_and_no_number_of_names_makes_a_consensus() {
    let world = World::new().await;
    let agent = world.stdio().await;
    assert_has(&agent.ok("knowledge_add_pattern", own("Agreed", "consensus")).await, &["as verified"]);
    for name in ["kelp", "reef", "wrack", "crab", "eel", "fluke", "FLUKE"] {
        let validation = json!({"pattern_id": "p001", "agent": name, "note": "works"});
        let dropped = if name == "fluke" { " The oldest remark, by kelp, made room." } else { "" };
        assert_eq!(
            agent.ok("knowledge_validate", validation).await,
            format!("Validated p001: verified.{dropped}")
        );
    }
    let full = read(&agent, "full").await;
    assert_eq!(full.matches("validated as").count(), 5, "{full}");
    assert_lacks(&full, &["consensus", "as kelp", "as fluke"]);
}

#[tokio::test]
async fn what_breaks_a_limit_or_holds_a_credential_is_refused() {
    let world = World::new().await;
    let agent = world.stdio().await;
    let key = world.env["MOLTBOOK_API_KEY"].as_str();
    for (field, value, said) in [
        ("title", json!("é".repeat(201)), "`title` has 201 characters; the limit is 200"),
        ("title", json!(" \u{200B}"), "`title` is empty"),
        ("description", json!("x".repeat(2_001)), "the limit is 2000"),
        ("tags", json!(vec!["tag"; 11]), "the limit is 10"),
        ("description", json!(format!("Use {key}")), "`description` holds one of our own credentials"),
        ("tags", json!([key]), "`tags` holds one of our own credentials"),
        ("source", json!(key), "`source` holds one of our own credentials"),
    ] {
        let mut arguments = own("Fine", "observed");
        arguments[field] = value;
        assert_has(&agent.err("knowledge_add_pattern", arguments).await, &[said]);
    }
    assert_has(&read(&agent, "digest").await, &["Patterns: 0"]);
}

#[tokio::test]
async fn the_digest_favours_the_session_type_and_the_best_patterns() {
    let mut world = World::new().await;
    world.set("SESSION_TYPE", "E");
    let agent = world.stdio().await;
    for number in 0..7 {
        let confidence = if number == 1 { "verified" } else { "observed" };
        agent.ok("knowledge_add_pattern", own(&format!("Habit {number}"), confidence)).await;
    }
    let engaging = read(&agent, "digest").await;
    assert!(
        engaging.ends_with("reliability (7):\n  p002 (verified) Habit 1\n  p007 (observed) Habit 6"),
        "{engaging}"
    );
    assert_eq!(agent.ok("knowledge_read", json!({"session_type": "b"})).await.matches("Habit").count(), 5);
    assert_lacks(&agent.ok("knowledge_read", json!({"category": "Security"})).await, &["Habit"]);
    let found = agent.ok("knowledge_read", json!({"format": "full", "query": "HABIT p004"})).await;
    assert_has(&found, &["Patterns: 1 ", "Habit 3"]);
}

#[tokio::test]
async fn long_patterns_are_paged_whole_and_each_once() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    for number in 0..25 {
        let mut arguments = own(&format!("Long {number}"), "observed");
        arguments["description"] = json!("é".repeat(2_000));
        agent.ok("knowledge_add_pattern", arguments).await;
    }
    let (mut all, mut offset) = (String::new(), Some("0".to_owned()));
    while let Some(from) = offset {
        let page = agent.ok("knowledge_read", json!({"format": "full", "offset": from})).await;
        offset = page.split_once("more: offset=").map(|(_, next)| next.into());
        all += &page;
    }
    assert_eq!(all.matches('é').count(), 25 * 2_000);
    assert!((0..25).all(|number| all.contains(&format!("Long {number}\n"))));
}
