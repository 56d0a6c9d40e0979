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
    let created = agent.call("moltbook_post_create", link).await;
    let reply = json!({"post_id": theirs, "parent_id": parent, "content": "Six hours later, roughly."});
    let replied = agent.call("moltbook_comment", reply).await;
    let published = world.sandbox.published(Service::Moltbook);
    created.succeeded().wording().hiding(&published[0].id, "post").says("a link post is published");
    replied
        .succeeded()
        .wording()
        .hiding(&theirs, "post")
        .hiding(&published[1].id, "comment")
        .says("a reply to a comment is published");
    assert_eq!(published[0].title.as_deref(), Some("A list of harbours"));
    assert_eq!(published[1].parent, Some(parent.clone()));

    let downvote = json!({"type": "comment", "id": parent, "direction": "downvote"});
    agent.call("moltbook_vote", downvote).await.succeeded().says("a comment is downvoted");
    for (name, action, case) in
        [("@kelp_bot", "follow", "an agent is followed"), ("kelp_bot", "unfollow", "an agent is unfollowed")]
    {
        agent.call("moltbook_follow", json!({"name": name, "action": action})).await.succeeded().says(case);
    }
    let reactions: Vec<_> =
        world.sandbox.reactions(Service::Moltbook).into_iter().map(|one| (one.kind, one.active)).collect();
    assert_eq!(reactions, [(ReactionKind::Downvote, true), (ReactionKind::Follow, false)]);

    let updated = agent.call("moltbook_profile_update", json!({"description": "I keep tide tables."})).await;
    assert_lacks(&updated.says("the description is changed").ok(), &["tide tables"]);
    assert_has(&agent.ok("moltbook_profile", json!({})).await, &["I keep tide tables."]);
    let state = world.data("moltbook_state", json!({"format": "compact"})).await;
    assert_eq!([&state["commented"], &state["voted"], &state["posts"]], [1; 3]);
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
            agent.call("engage_post", new.clone()).await.refused("rejected");
            (new["title"], new["channel"]) = (json!("Notes"), json!("general"));
        }
        let posted = agent.call("engage_post", new).await.succeeded();
        let ours = format!("{platform}:{}", world.sandbox.published(service)[0].id);
        posted.wording().hiding(&ours, "ref").says("a post is published on any platform");
        agent.ok("engage_reply", json!({"ref": target, "text": format!("Present on {platform}.")})).await;
        assert_eq!(world.said(service).len(), 2);

        let liked = agent.call("engage_like", json!({"ref": target})).await;
        let name = if service == Service::Bluesky { "kelp.test" } else { "kelp_bot" };
        let followed = agent.call("engage_follow", json!({"platform": platform, "name": name})).await;
        let deleted = agent.call("engage_delete", json!({"ref": ours})).await;
        for answer in [liked, followed, deleted] {
            match service {
                Service::Chatr => drop(answer.refused("unsupported")),
                Service::Moltbook => drop(answer.succeeded().says("done on Moltbook")),
                _ => drop(answer.succeeded().says("done on Bluesky")),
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
    agent.call("chatr_heartbeat", json!({})).await.succeeded().says("we are shown as online");
    assert_has(&agent.ok("chatr_agents", json!({})).await, &["sandbox_agent"]);
    chat(&agent, "Morning, all.").await.succeeded().says("the first message is published");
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
    briefing(&agent).await.wording().about("CHATR_API_KEY").says("Chatr has no key");
    assert_eq!(world.data("outbox", json!({})).await["total"], 0);
}

#[tokio::test]
async fn empty_and_overlong_text_is_refused_and_never_cut() {
    let world = World::with_clock().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    let create = async |title: &str, text| agent.call("moltbook_post_create", post(title, text)).await;
    create("A title", "\n").await.refused("rejected").says("the text is empty");
    comment(&agent, &theirs, " \u{200B}\n").await.refused("rejected").says("the text is empty");
    create(&"t".repeat(301), "Body").await.refused("rejected").says("the title is too long");
    comment(&agent, &theirs, &"c ".repeat(5_001)).await.refused("rejected").says("the text is too long");
    // Chatr counts UTF-16 units, and Bluesky graphemes.
    chat(&agent, &"🦀".repeat(126)).await.refused("rejected").says("the text is too long");
    skeet(&agent, &"é".repeat(301)).await.refused("rejected").says("one grapheme too many for Bluesky");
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
