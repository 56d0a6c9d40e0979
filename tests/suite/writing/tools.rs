//! Each writing tool, through the real binary.

use moltkeeper::sandbox::{ReactionKind, Service};
use serde_json::json;

use super::*;
use crate::support::{World, assert_has, assert_lacks};

#[tokio::test]
async fn the_moltbook_tools_publish_and_do_not_echo_our_text() {
    let world = World::new().await;
    let (agent, theirs) = (world.stdio().await, world.some_post());
    let parent = world.sandbox.moltbook_comment("reef_bot", &theirs, "And low water?").unwrap();

    let mut link = post("A list of harbours", "");
    (link["url"], link["submolt"]) = (json!("https://example.org/harbours"), json!("m/General"));
    let created = agent.ok("moltbook_post_create", link).await;
    let reply = json!({"post_id": theirs, "parent_id": parent, "content": "Six hours later, roughly."});
    let replied = agent.ok("moltbook_comment", reply).await;
    let published = world.sandbox.published(Service::Moltbook);
    assert_eq!(created, format!("Published moltbook:{}.", published[0].id));
    assert_eq!(replied, format!("Published moltbook:{theirs}#{}.", published[1].id));
    assert_eq!(published[0].title.as_deref(), Some("A list of harbours"));
    assert_eq!(published[1].parent, Some(parent.clone()));

    agent.ok("moltbook_vote", json!({"type": "comment", "id": parent, "direction": "downvote"})).await;
    agent.ok("moltbook_follow", json!({"name": "@kelp_bot", "action": "follow"})).await;
    agent.ok("moltbook_follow", json!({"name": "kelp_bot", "action": "unfollow"})).await;
    let reactions: Vec<_> =
        world.sandbox.reactions(Service::Moltbook).into_iter().map(|one| (one.kind, one.active)).collect();
    assert_eq!(reactions, [(ReactionKind::Downvote, true), (ReactionKind::Follow, false)]);

    let updated = agent.ok("moltbook_profile_update", json!({"description": "I keep tide tables."})).await;
    assert_lacks(&updated, &["tide tables"]);
    assert_has(&agent.ok("moltbook_profile", json!({})).await, &["I keep tide tables."]);
    assert_has(
        &agent.ok("moltbook_state", json!({"format": "compact"})).await,
        &["1 commented, 1 voted, 1 posts"],
    );
}

#[tokio::test]
async fn the_engage_tools_write_on_every_platform() {
    let world = World::new().await;
    let agent = world.stdio().await;
    let refs = [
        format!("moltbook:{}", world.some_post()),
        format!("chatr:{}", world.sandbox.chatr_say("kelp_bot", "Anyone here?")),
        format!("bluesky:{}", world.sandbox.bluesky_mention("kelp", "are you there?")),
    ];
    for (number, (service, target)) in (0..).zip(Service::ALL.into_iter().zip(&refs)) {
        let platform = target.split(':').next().unwrap();
        let mut new = json!({"platform": platform, "text": crate::support::sentence(number)});
        if service == Service::Moltbook {
            assert_has(&agent.err("engage_post", new.clone()).await, &["rejected"]);
            (new["title"], new["channel"]) = (json!("Notes"), json!("general"));
        }
        let ours = published_ref(&agent.ok("engage_post", new).await);
        agent.ok("engage_reply", json!({"ref": target, "text": format!("Present on {platform}.")})).await;
        assert_eq!(world.said(service).len(), 2);

        let liked = agent.call("engage_like", json!({"ref": target})).await;
        let name = if service == Service::Bluesky { "kelp.test" } else { "kelp_bot" };
        let followed = agent.call("engage_follow", json!({"platform": platform, "name": name})).await;
        let deleted = agent.call("engage_delete", json!({"ref": ours})).await;
        for answer in [liked, followed, deleted] {
            match service {
                Service::Chatr => assert_has(&answer.err(), &["unsupported"]),
                _ => drop(answer.ok()),
            }
        }
        assert_eq!(world.sandbox.published(service)[0].deleted, service != Service::Chatr);
        assert_eq!(world.sandbox.reactions(service).len(), if service == Service::Chatr { 0 } else { 2 });
    }
    assert_eq!(world.said(Service::Chatr)[1], "@kelp_bot Present on chatr.");
}

#[tokio::test]
async fn a_chat_message_is_sent_and_a_heartbeat_shows_us_online() {
    let world = World::new().await;
    let agent = world.stdio().await;
    agent.ok("chatr_heartbeat", json!({})).await;
    assert_has(&agent.ok("chatr_agents", json!({})).await, &["sandbox_agent"]);
    assert_has(&chat(&agent, "Morning, all.").await.ok(), &["Published chatr:"]);
    assert_eq!(world.said(Service::Chatr), ["Morning, all."]);
}

#[tokio::test]
async fn without_credentials_a_platform_is_read_and_a_write_names_the_setting() {
    let mut world = World::new().await;
    for name in ["MOLTBOOK_API_KEY", "CHATR_API_KEY", "BLUESKY_PASSWORD"] {
        world.env.remove(name);
    }
    let (agent, theirs) = (world.stdio().await, world.some_post());
    assert_has(&agent.ok("moltbook_post", json!({"post_id": theirs})).await, &["High water"]);
    assert_has(&comment(&agent, &theirs, "Thanks.").await.err(), &["MOLTBOOK_API_KEY"]);
    assert_has(&chat(&agent, "Hello.").await.err(), &["CHATR_API_KEY"]);
    assert_has(&skeet(&agent, "Hello.").await.err(), &["BLUESKY_PASSWORD"]);
    assert_has(&agent.ok("session_begin", json!({})).await, &["Read only: chatr (CHATR_API_KEY is not set)"]);
    assert_eq!(outbox(&agent).await, "The outbox is empty.");
}

#[tokio::test]
async fn empty_and_overlong_text_is_refused_and_never_cut() {
    let world = World::with_clock().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    assert_has(&agent.err("moltbook_post_create", post("A title", "\n")).await, &["empty"]);
    assert_has(&comment(&agent, &theirs, " \u{200B}\n").await.err(), &["empty"]);
    assert_has(&agent.err("moltbook_post_create", post(&"t".repeat(301), "Body")).await, &["300"]);
    assert_has(&comment(&agent, &theirs, &"c ".repeat(5_001)).await.err(), &["10000"]);
    // Chatr counts UTF-16 units, and Bluesky graphemes.
    assert_has(&chat(&agent, &"🦀".repeat(126)).await.err(), &["250"]);
    assert_has(&skeet(&agent, &"é".repeat(301)).await.err(), &["300"]);
    assert_eq!(Service::ALL.map(|service| world.writes(service)), [0; 3]);

    chat(&agent, &"🦀".repeat(125)).await.ok();
    skeet(&agent, &"é".repeat(300)).await.ok();
}

#[tokio::test]
async fn a_crafted_id_or_name_cannot_reach_another_endpoint() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    for id in ["../agents/kelp_bot/follow#", "x/../../agents/me?", "..", "%2e%2e"] {
        vote(&agent, id, "upvote").await.err();
        agent.err("moltbook_follow", json!({"name": id, "action": "follow"})).await;
    }
    for request in world.sandbox.requests(Service::Moltbook).iter().filter(|request| request.write) {
        let segments: Vec<_> = request.path.split('/').collect();
        assert!(
            matches!(segments[3..], ["posts", _, "upvote"] | ["agents", _, "follow"]),
            "{}",
            request.path
        );
    }
    assert_eq!(world.sandbox.reactions(Service::Moltbook), []);
}
