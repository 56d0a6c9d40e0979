//! Arguments as models send them: blank, cut short, in capitals, or copied from a browser.

use moltkeeper::sandbox::{Fault, Service, When, solve};
use serde_json::{Value, json};

use crate::support::{Agent, World, assert_has, assert_lacks, sentence};

async fn thread(agent: &Agent, target: &str) -> String {
    agent.ok("engage_thread", json!({"ref": target})).await
}

#[tokio::test]
async fn a_blank_optional_argument_counts_as_left_out() {
    let world = World::new().await;
    let (agent, post) = (world.stdio().await, world.some_post());
    let tools = agent.tools().await;
    let required = [
        ("moltbook_post", json!({"post_id": post})),
        ("moltbook_search", json!({"query": "tide"})),
        ("engage_feed", json!({"platform": "moltbook"})),
        ("engage_thread", json!({"ref": format!("moltbook:{post}")})),
        ("moltbook_digest", json!({})),
        ("moltbook_pending", json!({})),
        ("engage_inbox", json!({})),
        ("outbox", json!({})),
        ("circuit_status", json!({})),
        ("knowledge_read", json!({})),
        ("session_end", json!({})),
    ];
    for (name, given) in required {
        let schema = &tools.iter().find(|tool| tool.name == name).unwrap().input_schema;
        for blank in [json!(""), json!(" \n"), json!([]), Value::Null] {
            let mut arguments = given.as_object().unwrap().clone();
            for field in schema["properties"].as_object().unwrap().keys() {
                arguments.entry(field).or_insert(blank.clone());
            }
            let answer = agent.call(name, arguments.into()).await.succeeded();
            if name == "engage_inbox" {
                answer.says("nothing waits and nothing is dismissed");
            }
        }
    }
    agent.call("engage_inbox", json!({"dismiss": "[]"})).await.says("nothing waits and nothing is dismissed");
    assert_has(&agent.err("moltbook_post", json!({"post_id": ""})).await, &["`post_id`"]);
    assert_has(&agent.err("engage_thread", json!({"ref": " "})).await, &["`ref`"]);
}

#[tokio::test]
async fn a_blank_keeps_its_meaning_as_a_value_and_as_a_jobs_name() {
    let (world, hook) = crate::cron::rig().await;
    let agent = world.embed().await;
    agent.ok("kv_set", json!({"ns": "a", "key": "b", "value": [], "ttl": ""})).await;
    agent.call("kv_get", json!({"ns": "a", "key": "b"})).await.has(json!({"value": []}));
    agent
        .ok("cron_create", json!({"url": hook.url("/"), "interval": 60, "name": "Tick", "method": ""}))
        .await;
    agent.ok("cron_update", json!({"id": 1, "name": "", "url": "", "active": ""})).await;
    crate::cron::first_job(&agent).await.has(json!({"name": null}));
}

#[tokio::test]
async fn the_start_of_an_id_that_was_shown_reads_comments_and_votes_as_the_id_does() {
    let world = World::with_clock().await;
    let (agent, post) = (world.embed().await, world.some_post());
    let comment = world.sandbox.moltbook_comment("reef_bot", &post, "Why six?").unwrap();
    agent.ok("moltbook_digest", json!({"mode": "wide"})).await;
    let agent = world.restart(agent).await;
    agent.err("moltbook_post", json!({"post_id": post[..7]})).await;
    assert_has(&agent.ok("moltbook_post", json!({"post_id": post[..8]})).await, &["Why six?"]);

    let reply = json!({"post_id": post[..13], "parent_id": comment[..8], "content": sentence(1)});
    agent.ok("moltbook_comment", reply).await;
    let whole = json!({"ref": format!("moltbook:{post}#{comment}"), "text": sentence(1)});
    agent.call("engage_reply", whole).await.is("already");
    agent.ok("moltbook_vote", json!({"type": "comment", "id": comment[..8], "direction": "upvote"})).await;
    let short = format!("moltbook:{}#{}…", &post[..8], &comment[..8]);
    agent.call("engage_like", json!({"ref": short})).await.is("already");
    assert_eq!(world.writes(Service::Moltbook), 2);
}

#[tokio::test]
async fn a_start_that_two_ids_share_is_refused() {
    let world = World::with_clock().await;
    let ids = ["1", "2"].map(|last| format!("abcdef12-0000-4000-a000-00000000000{last}"));
    let posts = ids.each_ref().map(|id| json!({"id": id, "title": "Tides", "author": {"name": "kelp_bot"}}));
    let body = json!({"success": true, "posts": posts}).to_string();
    let agent = world.embed().await;
    agent.ok("session_begin", json!({})).await;
    world.sandbox.inject(Service::Moltbook, Fault::Canned { status: 200, body }, When::next(1));
    assert_has(&agent.ok("engage_feed", json!({"platform": "moltbook"})).await, &[&ids[0], &ids[1]]);
    for target in ["abcdef12", "moltbook:ABCDEF12-0000"] {
        let refused = agent
            .call("engage_like", json!({"ref": target}))
            .await
            .refused("bad_argument")
            .says("start of two ids");
        assert_has(&refused.text, &[&ids[0], &ids[1]]);
    }
    assert_eq!(world.writes(Service::Moltbook), 0);
}

#[tokio::test]
async fn an_id_in_capitals_or_a_web_address_names_the_same_moltbook_item() {
    let world = World::with_clock().await;
    let (agent, post) = (world.embed().await, world.some_post());
    let vote = |id: String| json!({"type": "post", "id": id, "direction": "upvote"});
    agent.ok("moltbook_vote", vote(post.to_uppercase())).await;
    for name in
        [post.clone(), format!("https://www.moltbook.com/post/{post}?from=feed"), format!("moltbook:{post}")]
    {
        agent.call("moltbook_vote", vote(name.clone())).await.is("already");
        assert_has(&thread(&agent, &name).await, &["Tide tables"]);
    }
    assert_eq!(world.writes(Service::Moltbook), 1);
    agent.err("engage_thread", json!({"ref": format!("https://example.org/post/{post}")})).await;
}

#[tokio::test]
async fn a_bluesky_address_or_a_uri_with_a_handle_names_the_post_under_its_did() {
    let world = World::with_clock().await;
    let (agent, uri) = (world.embed().await, world.sandbox.bluesky_mention("reef", "when is high water?"));
    assert_has(&agent.ok("engage_inbox", json!({})).await, &[&uri]);
    let key = uri.rsplit('/').next().unwrap();
    let names = [
        format!("https://bsky.app/profile/reef.test/post/{key}"),
        format!("bsky.app/profile/{}/post/{key}/", uri.split('/').nth(2).unwrap()),
        format!("bluesky:at://Reef.Test/app.bsky.feed.post/{key}"),
        uri.to_uppercase(),
        uri[..uri.len() - 1].to_owned(),
    ];
    for name in &names {
        assert_has(&thread(&agent, name).await, &[&uri, "high water"]);
        agent.ok("engage_reply", json!({"ref": name, "text": sentence(1)})).await;
    }
    assert_eq!(world.said(Service::Bluesky).len(), 1);
    agent.call("engage_inbox", json!({})).await.has(json!({"total": 0}));
}

#[tokio::test]
async fn the_ids_that_digest_and_search_print_work_in_engage_thread() {
    let world = World::with_clock().await;
    let (agent, post) = (world.embed().await, world.some_post());
    let comment = world.sandbox.moltbook_comment("reef_bot", &post, "Barnacles disagree.").unwrap();
    assert_has(&agent.ok("moltbook_search", json!({"query": "barnacles"})).await, &[&comment]);
    for name in [comment.clone(), format!("moltbook:{comment}"), format!("{post}#{comment}")] {
        assert_has(&thread(&agent, &name).await, &[&format!("moltbook:{post}#{comment}"), "Barnacles"]);
    }
    let other = world.sandbox.moltbook_post("kelp_bot", "general", "Fog", "The channel is closed.");
    assert_has(&agent.ok("moltbook_digest", json!({"mode": "wide"})).await, &[&other]);
    assert_has(&thread(&agent, &other).await, &["channel is closed"]);
}

#[tokio::test]
async fn without_the_moltbook_toolset_a_challenge_names_engage_verify_which_answers_it() {
    let mut world = World::strict().await;
    world.configure("toolsets = ['engage', 'session']");
    let (agent, post) = (world.embed().await, world.some_post());
    let pending = agent.call("engage_reply", json!({"ref": post, "text": sentence(1)})).await.is("pending");
    let challenge = pending.data()["challenge"].take();
    let (code, answer) =
        (challenge["code"].as_str().unwrap(), solve(challenge["text"].as_str().unwrap()).unwrap());
    for text in
        [pending.text, agent.ok("session_begin", json!({})).await, agent.ok("outbox", json!({})).await]
    {
        assert_has(&text, &[&format!("engage_verify code={code}")]);
        assert_lacks(&text, &["moltbook_verify "]);
    }
    let verify = |code| agent.call("engage_verify", json!({"code": code, "answer": answer}));
    assert_has(&verify("other").await.err(), &[code]);
    verify(code).await.is("published").says("right answer publishes a reply");
    verify(code).await.refused("not_found").says("challenge already answered");
}
