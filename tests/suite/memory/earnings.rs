//! What our posts have earned.

use std::time::Duration;

use moltkeeper::sandbox::{Fault, Service, When};

use super::*;
use crate::mastodon::id_of;
use crate::support::{Browser, Daemon};

async fn publish(agent: &Agent, platform: &str, text: &str) -> String {
    let data = agent.data("engage_post", json!({"platform": platform, "text": text})).await;
    data["ref"].as_str().unwrap().into()
}

async fn pass(world: &World, agent: &Agent, time: Duration) {
    world.advance(time);
    agent.keeper().run_due().await;
}

async fn best(agent: &Agent) -> Answer {
    agent.call("engage_recall", json!({"best": true})).await
}

/// The last part of a Bluesky post's ref, which an address holds unescaped.
fn key_of(post: &str) -> &str {
    post.rsplit('/').next().unwrap()
}

fn requests(world: &World, service: Service, path: &str) -> usize {
    world.sandbox.requests(service).iter().filter(|request| request.path.contains(path)).count()
}

#[tokio::test]
async fn one_call_ranks_the_posts_of_every_platform_by_what_others_gave_them() {
    let world = World::with_clock().await.with_mastodon();
    let (agent, sandbox) = (world.embed().await, &world.sandbox);
    let forum = post(&world, &agent, "Tides", "High water is at six.").await;
    let sky = publish(&agent, "bluesky", "The ferry is back.").await;
    let toot = publish(&agent, "mastodon", "Seals on the bar.").await;
    let quiet = publish(&agent, "bluesky", "Rain later.").await;
    publish(&agent, "chatr", "Anyone awake?").await;

    sandbox.moltbook_set_votes(id_of(&forum), 3, 0).unwrap();
    let question = sandbox.moltbook_comment("ada", id_of(&forum), "Even in the lagoon?").unwrap();
    agent
        .ok("engage_reply", json!({"ref": format!("{forum}#{question}"), "text": "Ten minutes later."}))
        .await;
    sandbox.bluesky_like("ada", id_of(&sky)).unwrap();
    sandbox.bluesky_repost("bo", id_of(&sky)).unwrap();
    agent.ok("engage_reply", json!({"ref": sky, "text": "It leaves at nine."})).await;
    sandbox.mastodon_set_counts(id_of(&toot), 5, 2).unwrap();
    sandbox.mastodon_reply("ada", id_of(&toot), "How many?").unwrap();
    best(&agent).await.has(json!({"items": [], "uncounted": 4})).says("no post has been counted");

    pass(&world, &agent, HOUR).await;
    let counted_at = world.now();
    let fresh = publish(&agent, "mastodon", "Fog is lifting.").await;
    let agent = world.restart(agent).await;
    world.advance(10 * MINUTE);
    sandbox.clear_requests();
    let ranked = json!([
        {"ref": toot, "earned": {"replies": 1, "upvotes": null, "likes": 5, "reposts": 2, "counted_at": counted_at}},
        {"ref": forum, "earned": {"replies": 1, "upvotes": 3, "likes": null, "reposts": null}},
        {"ref": sky, "earned": {"replies": 0, "likes": 1, "reposts": 1}},
        {"ref": quiet, "earned": {"replies": 0, "likes": 0, "reposts": 0}},
    ]);
    best(&agent).await.has(json!({"items": ranked, "uncounted": 1})).says("posts by what they earned");
    recall(&agent, "fog").await.has(json!({"items": [{"ref": fresh, "earned": null}]}));
    recall(&agent, "seals").await.has(json!({"items": [ranked[0]]}));
    assert_eq!(
        found(&agent, json!({"best": true, "platform": "bluesky", "offset": 1})).await,
        ["Rain later."]
    );
    assert_eq!(found(&agent, json!({"best": true, "query": "ferry water"})).await.len(), 2);

    let totals = json!({"replies": 2, "upvotes": 3, "likes": 6, "reposts": 3});
    let posts =
        json!({"counted": 4, "uncounted": 1, "earned": totals, "best": ranked.as_array().unwrap()[..3]});
    let report = agent.command(&["report"]).await.has(json!({"posts": posts}));
    let origins = [Service::Moltbook, Service::Mastodon].map(|service| sandbox.base_url(service));
    let wording = report
        .wording()
        .hiding(key_of(&sky), "key")
        .hiding(origins[0].trim_end_matches("/api/v1"), "moltbook");
    wording.hiding(origins[1].trim_end_matches('/'), "mastodon").says("posts have earned something");
    assert_eq!(Service::ALL.map(|service| sandbox.requests(service).len()), [0; 3]);
}

#[tokio::test]
async fn a_post_is_asked_about_less_often_as_it_ages_and_then_keeps_its_figures() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let ours = post(&world, &agent, "Tides", "High water is at six.").await;
    pass(&world, &agent, 59 * MINUTE).await;
    best(&agent).await.has(json!({"uncounted": 1}));
    // By the end of these the post has been read back for the last time.
    pass(&world, &agent, 2 * DAY).await;
    pass(&world, &agent, DAY).await;
    world.sandbox.moltbook_set_votes(id_of(&ours), 7, 0).unwrap();
    world.sandbox.clear_requests();
    for _ in 0..4 * 45 {
        pass(&world, &agent, 6 * HOUR).await;
    }
    assert_eq!(requests(&world, Service::Moltbook, id_of(&ours)), 7);
    best(&agent).await.has(json!({"items": [{"earned": {"upvotes": 7}}]}));

    world.sandbox.moltbook_set_votes(id_of(&ours), 9, 0).unwrap();
    agent.ok("engage_thread", json!({"ref": ours})).await;
    best(&agent).await.has(json!({"items": [{"earned": {"upvotes": 9, "counted_at": world.now()}}]}));
}

#[tokio::test]
async fn a_backlog_of_posts_takes_a_few_requests_in_each_ten_minutes() {
    let mut world = World::with_clock().await;
    world.configure("conduct.writes_per_session = 1000");
    let agent = world.embed().await;
    for number in 0..30 {
        publish(&agent, "bluesky", &sentence(number)).await;
        post(&world, &agent, &format!("Note {number}"), &sentence(100 + number)).await;
    }
    world.advance(2 * HOUR);
    // The login has run out by now. It is renewed here, so that no count has to be asked for twice.
    agent.ok("engage_inbox", json!({"platform": "bluesky"})).await;
    let did = world.sandbox.bluesky_did(world.sandbox.agent_name(Service::Bluesky));
    let account = did.trim_start_matches("did:plc:");
    for (uncounted, batches) in [(25, 1), (10, 1), (0, 0)] {
        world.sandbox.clear_requests();
        pass(&world, &agent, 10 * MINUTE).await;
        pass(&world, &agent, Duration::ZERO).await;
        best(&agent).await.has(json!({"uncounted": uncounted}));
        assert_eq!(requests(&world, Service::Bluesky, account), batches);
    }
}

#[tokio::test]
async fn a_failed_count_leaves_the_earlier_figures_with_their_date_and_is_made_again_an_hour_later() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let ours = publish(&agent, "bluesky", "The ferry is back.").await;
    world.sandbox.bluesky_like("ada", id_of(&ours)).unwrap();
    pass(&world, &agent, HOUR).await;
    let earlier = json!({"items": [{"earned": {"likes": 1, "counted_at": world.now()}}]});
    world.sandbox.bluesky_like("bo", id_of(&ours)).unwrap();
    world.sandbox.inject(Service::Bluesky, Fault::RateLimited(MINUTE), When::next(1).path(key_of(&ours)));
    for time in [10 * DAY, 30 * MINUTE] {
        pass(&world, &agent, time).await;
        best(&agent).await.has(earlier.clone());
    }
    pass(&world, &agent, 30 * MINUTE).await;
    let latest = json!({"items": [{"earned": {"likes": 2, "counted_at": world.now()}}]});
    best(&agent).await.has(latest.clone());

    world.sandbox.bluesky_delete(id_of(&ours)).unwrap();
    pass(&world, &agent, 10 * DAY).await;
    best(&agent).await.has(latest);
}

#[tokio::test]
async fn a_count_that_the_platform_leaves_out_is_not_shown_as_zero() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let ours = publish(&agent, "bluesky", "The ferry is back.").await;
    let body = json!({"posts": [{"uri": id_of(&ours), "likeCount": 4, "replyCount": "many"}]}).to_string();
    let canned = Fault::Canned { status: 200, body };
    world.sandbox.inject(Service::Bluesky, canned, When::next(1).path(key_of(&ours)));
    pass(&world, &agent, HOUR).await;
    let earned = json!({"replies": null, "likes": 4, "reposts": null});
    assert_lacks(&best(&agent).await.has(json!({"items": [{"earned": earned}]})).text, &["repl", "repost"]);
    agent.command(&["report"]).await.has(json!({"posts": {"earned": earned}}));
}

#[tokio::test]
async fn figures_follow_an_edit_and_a_restore_and_a_chain_is_no_reply_to_itself() {
    let world = World::with_clock().await.with_mastodon();
    let (agent, backup) = (world.embed().await, world.folder().join("backup.jsonl").display().to_string());
    let edited = publish(&agent, "mastodon", "Seals on the bra.").await;
    let deleted = publish(&agent, "mastodon", "Barnacles are overrated.").await;
    let long = Vec::from_iter((0..11).map(sentence)).join(" ");
    agent.ok("engage_post", json!({"platform": "bluesky", "text": long, "thread": true})).await;
    for post in [&edited, &deleted] {
        world.sandbox.mastodon_set_counts(id_of(post), 2, 0).unwrap();
    }
    pass(&world, &agent, HOUR).await;
    agent.ok("engage_edit", json!({"ref": edited, "text": "Seals on the bar."})).await;
    agent.ok("engage_delete", json!({"ref": deleted})).await;
    agent.command(&["export", &backup]).await.ok();
    agent.close().await;
    std::fs::remove_dir_all(world.home().join("store")).unwrap();
    let agent = world.embed().await;
    agent.command(&["import", &backup]).await.ok();

    let ranked = json!([{"text": "Seals on the bar.", "earned": {"likes": 2}}, {"earned": {"replies": 0}}]);
    best(&agent).await.has(json!({"items": ranked, "uncounted": 0}));
    recall(&agent, "barnacles").await.has(json!({"items": [{"deleted": true, "earned": {"likes": 2}}]}));
    agent.command(&["said", "--query", "seals"]).await.has(json!({"items": [ranked[0]]}));
}

#[tokio::test]
async fn the_dashboard_shows_the_best_posts_as_text() {
    let world = World::new().await;
    let daemon = Daemon::start(&world).await;
    let posted = json!({"platform": "bluesky", "text": "Is 3 <b> 4 in any tide table?"});
    daemon.call("engage_post", posted).await.ok();
    let uri = world.sandbox.published(Service::Bluesky).pop().unwrap().id;
    world.sandbox.bluesky_like("ada", &uri).unwrap();
    daemon.call("engage_thread", json!({"ref": format!("bluesky:{uri}")})).await.ok();
    let page = Browser::log_in(&daemon).await.open("/dashboard/report").await;
    assert_has(
        &page,
        &["in any tide table?", "0 replies, 1 like and 0 reposts", "https://bsky.app/profile/"],
    );
    assert_lacks(&page, &["<b> 4"]);
}

#[tokio::test]
async fn the_agents_own_like_and_repost_earn_nothing() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let ours = publish(&agent, "bluesky", "The ferry is back.").await;
    world.sandbox.bluesky_like("ada", id_of(&ours)).unwrap();
    for tool in ["engage_like", "engage_repost"] {
        agent.call(tool, json!({"ref": ours})).await.is("published");
    }
    pass(&world, &agent, HOUR).await;
    best(&agent).await.has(json!({"items": [{"earned": {"likes": 1, "reposts": 0}}]}));
}
