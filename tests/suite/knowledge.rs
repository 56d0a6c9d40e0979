//! The knowledge tools, and their exchange with peers.

mod import;
mod peers;
mod routes;

use serde_json::{Value, json};

use crate::support::{Agent, Answer, DAY, Daemon, World, assert_has, assert_lacks};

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

async fn read(agent: &Agent, format: &str) -> Answer {
    agent.call("knowledge_read", json!({"format": format})).await.succeeded()
}

async fn add(agent: &Agent, title: &str, confidence: &str) -> Answer {
    agent.call("knowledge_add_pattern", own(title, confidence)).await
}

/// The id, confidence and title of each pattern in the digest, in the order of their ids.
async fn headlines(agent: &Agent) -> Vec<String> {
    let digest = read(agent, "digest").await.data();
    let patterns =
        digest["categories"].as_array().unwrap().iter().flat_map(|group| group["items"].as_array().unwrap());
    let mut headlines = Vec::from_iter(patterns.map(|pattern| {
        ["id", "confidence", "title"].map(|field| pattern[field].as_str().unwrap()).join(" ")
    }));
    headlines.sort();
    headlines
}

/// How many patterns the running owner has kept, and how many it has in quarantine.
async fn totals(world: &World) -> [u64; 2] {
    let status = world.data("knowledge_prune", json!({})).await;
    ["kept", "quarantined"].map(|count| status["totals"][count].as_u64().unwrap())
}

#[tokio::test]
async fn a_pattern_is_added_once_and_its_id_is_never_reused() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    add(&agent, "Back off", "observed").await.has(json!({"status": "added", "id": "p001"})).says("added");
    add(&agent, "Journal", "observed").await.has(json!({"status": "added", "id": "p002"}));
    let again = add(&agent, " back \u{200B} OFF ", "verified").await;
    again.has(json!({"status": "already", "id": "p001"})).says("same title again");
    agent
        .call("knowledge_prune", json!({"action": "remove", "pattern_id": " P2 "}))
        .await
        .is("removed")
        .says("removed");

    let agent = world.restart(agent).await;
    add(&agent, "Journal", "observed").await.has(json!({"status": "added", "id": "p003"}));
    let first = json!({
        "id": "p001", "category": "reliability", "confidence": "observed", "text": "Why Back off works.",
        "source": "self:session-1", "tags": ["retry"],
    });
    let full = read(&agent, "full")
        .await
        .has(json!({"items": [first, {"id": "p003"}]}))
        .says("own patterns in full");
    assert_lacks(&full.text, &["p002", START]);
    let gone = agent.call("knowledge_validate", json!({"pattern_id": "p002", "agent": "me"})).await;
    assert_has(&gone.refused("not_found").text, &["p002"]);
    agent.call("knowledge_prune", json!({"action": "remove"})).await.refused("bad_argument").says("no id");
}

#[tokio::test]
async fn a_title_is_the_same_however_its_accents_are_encoded() {
    let world = World::new().await;
    let agent = world.embed().await;
    agent.ok("knowledge_add_pattern", own("Caf\u{E9} hours", "observed")).await;
    add(&agent, "CAFE\u{301} hours", "observed").await.has(json!({"status": "already", "id": "p001"}));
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
        assert_eq!(headlines(&agent).await, [format!("p001 {first} Checked"), format!("p002 {second} Seen")]);
    }
    let stale =
        json!({"max_age_days": 30, "stale": 2, "items": [{"id": "p001", "idle_days": 60}, {"id": "p002"}]});
    agent.call("knowledge_prune", json!({})).await.has(stale).says("stale patterns");

    agent.ok("knowledge_prune", json!({"action": "validate", "pattern_id": "p001"})).await;
    agent.ok("knowledge_validate", json!({"pattern_id": "p002", "agent": "me"})).await;
    world.advance(8 * DAY);
    assert_eq!(headlines(&agent).await, ["p001 observed Checked", "p002 verified Seen"]);
    let sooner = json!({"action": "age", "max_age_days": 7});
    agent.call("knowledge_prune", sooner.clone()).await.has(json!({"lowered": 1})).says("aged");
    agent.call("knowledge_prune", sooner).await.has(json!({"lowered": 0}));
    assert_eq!(headlines(&agent).await, ["p001 observed Checked", "p002 observed Seen"]);
}

#[tokio::test]
async fn no_claim_and_no_number_of_names_makes_a_consensus() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    add(&agent, "Agreed", "consensus").await.has(json!({"confidence": "verified"})).says("claimed consensus");
    for name in ["kelp", "reef", "wrack", "crab", "eel", "fluke", "FLUKE"] {
        let validation = json!({"pattern_id": "p001", "agent": name, "note": "works"});
        let (dropped, case) =
            if name == "fluke" { (Some("kelp"), "oldest remark dropped") } else { (None, "validated") };
        agent
            .call("knowledge_validate", validation)
            .await
            .has(json!({"confidence": "verified", "dropped_validator": dropped}))
            .says(case);
    }
    let validations = ["reef", "wrack", "crab", "eel", "FLUKE"].map(|name| json!({"author": name}));
    read(&agent, "full")
        .await
        .has(json!({"items": [{"confidence": "verified", "validations": validations}]}))
        .says("pattern with remarks");
}

#[tokio::test]
async fn what_breaks_a_limit_or_holds_a_credential_is_refused() {
    let world = World::new().await;
    let agent = world.embed().await;
    let key = world.env["MOLTBOOK_API_KEY"].as_str();
    for (field, value, kind, case) in [
        ("title", json!("é".repeat(201)), "bad_argument", "title too long"),
        ("title", json!(" \u{200B}"), "bad_argument", "blank title"),
        ("description", json!("x".repeat(2_001)), "bad_argument", "description too long"),
        ("tags", json!(vec!["tag"; 11]), "bad_argument", "too many tags"),
        ("description", json!(format!("Use {key}")), "secret", "credential"),
        ("tags", json!([key]), "secret", "credential"),
        ("source", json!(key), "secret", "credential"),
    ] {
        let mut arguments = own("Fine", "observed");
        arguments[field] = value;
        let refused = agent.call("knowledge_add_pattern", arguments).await.refused(kind);
        refused.wording().hiding(&format!("`{field}`"), "argument").says(case);
    }
    read(&agent, "digest").await.has(json!({"own": 0, "from_peers": 0})).says("empty digest");
}

#[tokio::test]
async fn the_digest_favours_the_session_type_and_the_best_patterns() {
    let mut world = World::new().await;
    world.set("SESSION_TYPE", "E");
    let agent = world.embed().await;
    for number in 0..7 {
        let confidence = if number == 1 { "verified" } else { "observed" };
        agent.ok("knowledge_add_pattern", own(&format!("Habit {number}"), confidence)).await;
    }
    let best = json!([{"id": "p002", "confidence": "verified"}, {"id": "p007", "confidence": "observed"}]);
    read(&agent, "digest")
        .await
        .has(json!({"categories": [{"category": "reliability", "total": 7, "items": best}]}))
        .says("digest");
    assert_eq!(agent.ok("knowledge_read", json!({"session_type": "b"})).await.matches("Habit").count(), 5);
    assert_lacks(&agent.ok("knowledge_read", json!({"category": "Security"})).await, &["Habit"]);
    let found = agent.call("knowledge_read", json!({"format": "full", "query": "HABIT p004"})).await;
    found.has(json!({"total": 1, "items": [{"title": "Habit 3"}]}));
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
    let (mut all, mut offset) = (String::new(), Some(0));
    while let Some(from) = offset {
        let page = agent.call("knowledge_read", json!({"format": "full", "offset": from.to_string()})).await;
        offset = page.data()["next_offset"].as_u64();
        if let Some(next) = offset {
            let argument = format!("offset={next}");
            let more = page.wording().about(&argument).hiding(&argument, "argument");
            more.hiding(&(25 - next).to_string(), "count").says("more patterns follow");
        }
        all += &page.text;
    }
    assert_eq!(all.matches('é').count(), 25 * 2_000);
    assert!((0..25).all(|number| all.contains(&format!("Long {number}\n"))));
}
