//! `also`, and the rule that a post may go once to each platform.

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::json;

use super::{FIXED, NEWS, SERVICES, announce, copies, each, post, send_all, start};
use crate::support::{HOUR, World, sentence};

#[tokio::test]
async fn a_post_may_go_once_to_each_platform_and_a_reply_only_once() {
    let (world, agent) = start("").await;
    for platform in ["bluesky", "mastodon", "chatr"] {
        post(&agent, platform, NEWS).await.is("published").has(json!({"warnings": []}));
        post(&agent, platform, NEWS).await.is("already");
        post(&agent, platform, FIXED).await.refused("duplicate");
    }
    assert_eq!(copies(&world, NEWS), [0, 1, 1, 1]);

    let (line, theirs) = (world.sandbox.chatr_say("ada", "Any news?"), world.some_post());
    let reply =
        async |to: String, text: &str| agent.call("engage_reply", json!({"ref": to, "text": text})).await;
    reply(format!("moltbook:{theirs}"), NEWS).await.refused("duplicate");
    reply(format!("moltbook:{theirs}"), &sentence(1)).await.is("published");
    reply(format!("chatr:{line}"), &sentence(1)).await.refused("duplicate");
    post(&agent, "bluesky", &sentence(1)).await.refused("duplicate");
}

#[tokio::test]
async fn one_call_reaches_every_platform_and_hands_over_the_challenge() {
    let world = World::strict().await.with_mastodon();
    let agent = world.embed().await;
    let sent =
        announce(&agent, NEWS, json!({"also": "Bluesky, mastodon,chatr,bluesky,moltbook", "language": "en"}))
            .await;
    assert_eq!(each(&sent, "status"), json!(["pending", "published", "published", "published"]));
    assert_eq!(each(&sent, "platform"), json!(["moltbook", "bluesky", "mastodon", "chatr"]));
    agent.solve(&sent.text).await.ok();
    let again = announce(&agent, NEWS, json!({"language": "en"})).await.says("an announcement is repeated");
    assert_eq!(each(&again, "status"), json!(vec!["already"; 4]));
    assert_eq!((copies(&world, NEWS), world.sandbox.suspensions().len()), ([1; 4], 0));
}

#[tokio::test]
async fn nothing_is_sent_if_one_platform_would_refuse_and_the_answer_says_what_fits() {
    let (world, agent) = start("").await;
    let long = format!("{NEWS} {}", "It also draws charts. ".repeat(12));
    let refused = announce(&agent, &long, json!({}))
        .await
        .refused("rejected")
        .says("an announcement is too long for one");
    assert_eq!(each(&refused, "fits"), json!([true, false, true, false]));
    announce(&agent, NEWS, json!({"also": ["twitter"]}))
        .await
        .refused("bad_argument")
        .says("also names no platform");
    for narrowing in [json!({"audience": "followers"}), json!({"content_warning": "tides"})] {
        assert_eq!(
            each(&announce(&agent, NEWS, narrowing).await.refused("unsupported"), "fits"),
            json!([false, false, true, false])
        );
    }
    // Only asking Bluesky tells whom this names.
    world.sandbox.bluesky_post("limpet", "Leave me be.");
    agent.command(&["blocklist", "add", "limpet.test", "--platform", "bluesky"]).await.ok();
    let naming =
        announce(&agent, &format!("{NEWS} Thanks, @limpet.test"), json!({"also": ["bluesky"]})).await;
    assert_eq!(each(&naming.refused("conduct"), "fits"), json!([true, false]));
    assert_eq!(SERVICES.map(|service| world.said(service).len()), [0; 4]);
    assert_eq!(agent.data("outbox", json!({})).await["total"], 0);

    announce(&agent, long.trim(), json!({"also": ["bluesky", "mastodon"], "thread": true})).await.ok();
    assert_eq!(SERVICES.map(|service| world.said(service).len()), [1, 2, 1, 0]);
}

#[tokio::test]
async fn a_repeat_on_one_platform_or_the_cap_on_a_session_stops_all_copies() {
    let (world, agent) = start("conduct.writes_per_session = 4").await;
    agent.ok("session_begin", json!({})).await;
    post(&agent, "mastodon", FIXED).await.ok();
    let refused = announce(&agent, NEWS, json!({})).await.refused("duplicate");
    assert_eq!(each(&refused, "fits"), json!([true, true, false, true]));
    announce(&agent, &sentence(1), json!({})).await.refused("conduct");
    assert_eq!((copies(&world, NEWS), copies(&world, &sentence(1))), ([0; 4], [0; 4]));
    assert_eq!(agent.data("outbox", json!({})).await["total"], 0);
}

#[tokio::test]
async fn an_outage_or_a_pause_keeps_back_only_its_own_copy_and_a_retry_completes_it() {
    let (world, agent) = start("").await;
    agent.command(&["pause", "--platform", "chatr"]).await.ok();
    world.sandbox.inject(Service::Bluesky, Fault::Outage, When::always());
    let first = announce(&agent, NEWS, json!({})).await.succeeded().says("an announcement goes out in part");
    assert_eq!(each(&first, "status"), json!(["published", "error", "published", "error"]));

    world.sandbox.heal(Service::Bluesky).unwrap();
    agent.command(&["resume", "--platform", "chatr"]).await.ok();
    let agent = world.restart(agent).await;
    world.advance(HOUR);
    announce(&agent, NEWS, json!({})).await.ok();
    send_all(&agent).await;
    assert_eq!(copies(&world, NEWS), [1; 4]);
}

#[tokio::test]
async fn pictures_go_where_they_can_and_the_other_copies_say_so() {
    let mut world = World::with_clock().await.with_mastodon();
    world.configure(&format!("images.folder = '{}'", world.folder().display()));
    image::RgbImage::new(8, 8).save(world.folder().join("chart.png")).unwrap();
    let agent = world.embed().await;
    let sent =
        announce(&agent, NEWS, json!({"images": [{"path": "chart.png", "alt": "A tide chart"}]})).await;
    sent.wording()
        .hiding(&format!("chatr:{}", world.sandbox.published(Service::Chatr)[0].id), "ref")
        .says("an announcement with a picture");
    assert_eq!(SERVICES.map(|service| world.sandbox.published(service)[0].images.len()), [0, 1, 1, 0]);
}

#[tokio::test]
async fn a_dry_run_checks_every_copy_and_keeps_none() {
    let (world, agent) = start("mode = 'dry-run'").await;
    assert_eq!(each(&announce(&agent, NEWS, json!({})).await, "status"), json!(vec!["dry_run"; 4]));
    assert_eq!((copies(&world, NEWS), &agent.data("outbox", json!({})).await["total"]), ([0; 4], &json!(0)));
}

#[tokio::test]
async fn a_private_message_that_still_waits_has_no_public_copy() {
    let (world, agent) = start("").await;
    let private = json!({"platform": "mastodon", "text": NEWS, "audience": "followers", "at": "3d"});
    agent.call("engage_post", private).await.is("scheduled");
    post(&agent, "bluesky", NEWS).await.refused("duplicate");
    post(&agent, "chatr", FIXED).await.refused("duplicate");
    assert_eq!(SERVICES.map(|service| world.said(service).len()), [0; 4]);
}
