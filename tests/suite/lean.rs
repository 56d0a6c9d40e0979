//! `--lean`: few tools, and short refs.

use moltkeeper::sandbox::Service;
use regex::Regex;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::formats::fixtures;
use crate::support::{Agent, DAY, World, assert_has, assert_lacks};

/// Two items with the same short ref.
const TWINS: [&str; 2] = ["chatr:18998", "chatr:26493"];

/// The first word of the line that has `part`.
fn first_word(text: &str, part: &str) -> String {
    let line =
        text.lines().find(|line| line.contains(part)).unwrap_or_else(|| panic!("no {part} in:\n{text}"));
    line.split_whitespace().next().unwrap().to_owned()
}

async fn lean(world: &World) -> Agent {
    Agent::Embedded(world.builder().env([("MOLTKEEPER_LEAN", "1")]).start().await.unwrap())
}

#[tokio::test]
async fn only_what_a_session_needs_is_listed_in_8000_bytes_and_other_clients_keep_everything() {
    let mut world = World::new().await.with_everything();
    world.set("MOLTKEEPER_LEAN", "1");
    let agent = world.stdio().await;
    let tools = agent.tools().await;
    assert_eq!(tools.len(), 18);
    let bytes = json!({"tools": tools}).to_string().len();
    assert!(bytes <= 8_000, "{bytes} bytes");
    let others: Vec<_> =
        tools.iter().map(|tool| &*tool.name).filter(|name| !name.starts_with("engage_")).collect();
    assert_eq!(others, ["outbox", "session_begin", "session_end"]);
    agent.call("kv_list", json!({})).await.failed().says("not offered with --lean");
    agent.ok("session_begin", json!({})).await;

    world.set("MOLTKEEPER_LEAN", "0");
    world.cli(&["call", "kv_list"]).await.ok();
    world.cli(&["--lean", "call", "kv_list"]).await.err();
    let passed_on = world.cli(&["session", "run", "--lean", "--", "printenv", "MOLTKEEPER_LEAN"]).await.ok();
    assert!(passed_on.starts_with("1\n"), "{passed_on}");
}

#[tokio::test]
async fn each_item_starts_with_a_short_ref_that_serves_a_whole_session() {
    let world = World::strict().await;
    let (agent, post) = (lean(&world).await, world.sandbox.moltbook_mention("ada", "when is high tide?"));
    world.sandbox.moltbook_comment("bo", &post, "At six, I think.").unwrap();
    world.sandbox.bluesky_mention("cy", "and low tide?");
    let briefing = agent.ok("session_begin", json!({})).await;
    let short = first_word(&briefing, "high tide");
    assert!(short.len() <= 8 && first_word(&briefing, "low tide").len() <= 8, "{briefing}");

    let mut shown = briefing;
    for (tool, arguments) in [
        ("engage_inbox", json!({})),
        ("engage_feed", json!({"platform": "moltbook"})),
        ("engage_recall", json!({"query": "high"})),
    ] {
        let text = agent.ok(tool, arguments).await;
        assert_eq!(first_word(&text, "high tide"), short);
        shown += &text;
    }
    let thread = agent.ok("engage_thread", json!({"ref": short.to_uppercase()})).await;
    let pending =
        agent.ok("engage_reply", json!({"ref": first_word(&thread, "I think"), "text": "Six it is."})).await;
    assert_has(&pending, &["engage_verify"]);
    assert_lacks(&format!("{shown}{thread}{pending}"), &[&post, "at://"]);
    assert!(
        world.sandbox.published(Service::Moltbook)[0].parent.as_ref().is_some_and(|parent| *parent != post)
    );
    assert_eq!(
        agent.data("engage_inbox", json!({"platform": "moltbook"})).await["items"][0]["ref"],
        format!("moltbook:{post}")
    );
}

#[tokio::test]
async fn a_short_ref_works_later_and_without_the_flag_in_every_tool_that_takes_an_item() {
    let world = World::with_clock().await;
    let (agent, post) = (lean(&world).await, world.some_post());
    let comment = world.sandbox.moltbook_comment("bo", &post, "Seven here.").unwrap();
    world.sandbox.chatr_say("cy", "First.");
    let short_post =
        first_word(&agent.ok("engage_feed", json!({"platform": "moltbook"})).await, "Tide tables");
    let short_comment =
        first_word(&agent.ok("engage_thread", json!({"ref": short_post})).await, "Seven here");
    let short_message = first_word(&agent.ok("engage_feed", json!({"platform": "chatr"})).await, "First.");
    world.sandbox.chatr_say("cy", "Second.");

    let agent = world.restart(agent).await;
    assert_has(&agent.ok("moltbook_post", json!({"post_id": short_post})).await, &[&post]);
    agent
        .ok("moltbook_comment", json!({"post_id": short_post, "parent_id": short_comment, "content": "Odd."}))
        .await;
    assert_eq!(world.sandbox.published(Service::Moltbook)[0].parent, Some(comment.clone()));
    let vote = json!({"type": "comment", "id": short_comment, "direction": "upvote"});
    assert_has(&agent.ok("moltbook_vote", vote).await, &[&comment]);
    agent
        .call("chatr_read", json!({"since_id": short_message}))
        .await
        .has(json!({"items": [{"text": "Second."}]}));
    let elsewhere =
        agent.call("moltbook_post", json!({"post_id": short_message})).await.refused("bad_argument");
    elsewhere.wording().hiding(&short_message, "short ref").says("a short ref of another platform");
}

#[tokio::test]
async fn a_mistyped_short_ref_is_refused_and_so_is_one_that_a_lost_store_forgot() {
    let world = World::with_clock().await;
    world.some_post();
    let agent = lean(&world).await;
    let short = first_word(&agent.ok("engage_feed", json!({"platform": "moltbook"})).await, "Tide tables");
    let other = if short.ends_with('x') { "y" } else { "x" };
    for typo in [format!("{}{other}", &short[..7]), short[..7].to_owned(), format!("{short}{other}")] {
        let refusal = agent.call("engage_like", json!({"ref": typo})).await.refused("bad_argument");
        refusal.wording().hiding(&typo, "short ref").says("an unknown short ref");
    }
    agent.close().await;
    std::fs::remove_dir_all(world.home().join("store")).unwrap();
    world.sandbox.moltbook_post("ada", "general", "Another", "Text.");
    let agent = lean(&world).await;
    agent.ok("engage_feed", json!({"platform": "moltbook", "limit": 1})).await;
    let refusal = agent.call("engage_like", json!({"ref": short})).await.refused("bad_argument");
    refusal.wording().hiding(&short, "short ref").says("an unknown short ref");
    assert_eq!(world.writes(Service::Moltbook), 0);
}

#[tokio::test]
async fn a_row_in_a_list_of_several_platforms_names_its_own() {
    let mut world = World::with_clock().await;
    world.configure("platforms.bluesky.limits.comment_interval = '1h'");
    let agent = lean(&world).await;
    world.sandbox.chatr_say("ada", "@sandbox_agent when is high tide?");
    let [first, second] = ["is it a neap?", "is it ebbing?"]
        .map(|text| format!("bluesky:{}", world.sandbox.bluesky_mention("cy", text)));
    agent.ok("engage_post", json!({"platform": "bluesky", "text": "Slack water."})).await;
    agent.ok("engage_inbox", json!({})).await;
    agent.ok("engage_note", json!({"note": "Look it up", "ref": first})).await;
    agent.ok("engage_reply", json!({"ref": first, "text": "It is."})).await;
    agent.ok("engage_reply", json!({"ref": second, "text": "Not yet."})).await;
    for (tool, part, platform) in [
        ("engage_inbox", "high tide", "chatr"),
        ("engage_recall", "high tide", "chatr"),
        ("engage_recall", "Slack water", "bluesky"),
        ("session_begin", "high tide", "chatr"),
        ("session_begin", "Slack water", "bluesky"),
        ("session_begin", "Look it up", "bluesky"),
        ("outbox", "Not yet", "bluesky"),
    ] {
        let text = agent.ok(tool, json!({})).await;
        assert_has(text.lines().find(|line| line.contains(part)).unwrap(), &[&format!(" {platform}")]);
    }
}

#[tokio::test]
async fn two_items_with_one_hash_never_print_the_same_ref() {
    let world = World::with_clock().await;
    let agent = lean(&world).await;
    // A short ref is `r` and seven letters or digits, and its platform follows it.
    let pattern = Regex::new(r"\b(r\w{7}|chatr:\d+) chatr\b").unwrap();
    let printed = |text: &str| Vec::from_iter(pattern.captures_iter(text).map(|found| found[1].to_owned()));
    let mut names = Vec::new();
    for item in TWINS {
        names.extend(printed(&agent.ok("engage_note", json!({"note": "Look", "ref": item})).await));
    }
    assert_eq!((names[0].len(), names[1].as_str()), (8, TWINS[1]));

    // In one result, with the item that came second on top.
    let listed = agent.ok("engage_recall", json!({"follow_ups": true})).await;
    names.extend(printed(&listed));
    assert_eq!(names.len(), 4);
    for (name, item) in names.iter().zip([TWINS[0], TWINS[1], TWINS[1], TWINS[0]]) {
        assert_eq!(
            agent.data("engage_note", json!({"note": "Look", "ref": name})).await["follow_up"]["ref"],
            item
        );
    }
}

/// Has a result print `item`, and returns the name that it was given there.
async fn print(agent: &Agent, item: &str) -> String {
    let text = agent.ok("engage_note", json!({"note": "Look", "ref": item})).await;
    Regex::new(r"\b(r\w{7}|chatr:\d+) chatr\b").unwrap().captures(&text).unwrap()[1].to_owned()
}

/// The item that `short` leads to. That prints it again.
async fn item_of(agent: &Agent, short: &str) -> Value {
    agent.data("engage_note", json!({"note": "Look", "ref": short})).await["follow_up"]["ref"].take()
}

async fn assert_forgotten(agent: &Agent, short: &str) {
    let refusal = agent.call("engage_like", json!({"ref": short})).await.refused("bad_argument");
    refusal.wording().hiding(short, "short ref").says("an unknown short ref");
}

#[tokio::test]
async fn a_short_ref_is_forgotten_90_days_after_its_last_printing_and_never_given_to_another_item() {
    let world = World::with_clock().await;
    let agent = lean(&world).await;
    let pass = async |days| {
        for _ in 0..days {
            world.advance(DAY);
            agent.keeper().run_due().await;
        }
    };
    let (old, in_use) = (print(&agent, TWINS[0]).await, print(&agent, "chatr:7").await);
    pass(90).await;
    assert_eq!(item_of(&agent, &in_use).await, "chatr:7");
    // A jump of the clock counts only once the clock has run on from it.
    pass(10).await;
    assert_eq!(item_of(&agent, &in_use).await, "chatr:7");
    assert_forgotten(&agent, &old).await;

    assert_eq!(print(&agent, TWINS[1]).await, TWINS[1]);
    assert_forgotten(&agent, &old).await;
    assert_eq!(print(&agent, TWINS[0]).await, old);
    assert_eq!(item_of(&agent, &old).await, TWINS[0]);
}

#[tokio::test]
async fn the_short_refs_of_format_2_still_work_unless_several_items_had_one() {
    let (earlier, world) = (World::with_clock().await, World::with_clock().await);
    let agent = lean(&earlier).await;
    let (shared, own) = (print(&agent, TWINS[0]).await, print(&agent, "chatr:7").await);
    let backup = std::fs::read_to_string(fixtures().join("format-2/backup.jsonl")).unwrap();
    let mut lines: Vec<_> = backup.lines().map(str::to_owned).collect();
    lines.pop();
    for (short, items) in [(&shared, &TWINS[..]), (&own, &["chatr:7"])] {
        lines.push(json!({"table": "short_ref", "key": [short], "value": items}).to_string());
    }
    let checksum = hex::encode(Sha256::digest(lines[1..].concat()));
    lines.push(json!({"records": lines.len() - 1, "sha256": checksum}).to_string());
    let path = world.folder().join("backup.jsonl");
    std::fs::write(&path, lines.join("\n")).unwrap();

    let agent = lean(&world).await;
    agent.command(&["import", path.to_str().unwrap()]).await.ok();
    assert_eq!(item_of(&agent, &own).await, "chatr:7");
    for twin in TWINS {
        assert_eq!(print(&agent, twin).await, twin);
    }
    assert_forgotten(&agent, &shared).await;
}
