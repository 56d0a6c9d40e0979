//! Taking down a post that is on other platforms too.

use serde_json::json;

use super::{FIXED, NEWS, announce, copies, each, everywhere, post, send_all, start};
use crate::support::{Browser, Daemon, World, assert_has, field};
use crate::writing::string;

#[tokio::test]
async fn a_take_down_offers_the_other_copies_and_deletes_them_only_when_told() {
    let (world, agent) = start("").await;
    let refs = each(&announce(&agent, NEWS, json!({})).await, "ref");
    let (agent, item) = (world.restart(agent).await, string(&refs[1]));
    let offer = agent.command(&["takedown", item, "--reason", "too early"]).await;
    let shown = offer.data()["fingerprint"].take();
    offer.wording().hiding(string(&shown), "fingerprint").says("the copies are offered");
    assert_eq!(copies(&world, NEWS), [1, 0, 1, 1]);
    let rest = agent.command(&["takedown", item, "--everywhere", "--shown", string(&shown)]).await;
    rest.has(json!({"deleted": [refs[0], refs[2]], "fingerprint": null})).says("the copies are deleted");
    assert_eq!(copies(&world, NEWS), [0, 0, 0, 1]);
}

#[tokio::test]
async fn copies_from_separate_calls_are_found_and_an_offer_that_has_changed_deletes_nothing() {
    let (world, agent) = start("").await;
    let line = post(&agent, "chatr", NEWS).await.data()["ref"].take();
    post(&agent, "bluesky", FIXED).await.ok();
    let offer = agent.command(&["takedown", string(&line)]).await.refused("unsupported").report();
    post(&agent, "mastodon", NEWS).await.ok();
    let stale = ["takedown", string(&line), "--everywhere", "--shown", string(&offer["fingerprint"])];
    agent.command(&stale).await.refused("not_allowed");
    assert_eq!((copies(&world, NEWS), copies(&world, FIXED)), ([0, 0, 1, 1], [0, 1, 0, 0]));
    agent.command(&stale[..3]).await.refused("unsupported");
    assert_eq!((copies(&world, NEWS), copies(&world, FIXED)), ([0, 0, 0, 1], [0; 4]));
}

#[tokio::test]
async fn a_copy_that_still_waits_is_never_sent_even_in_the_operators_own_words() {
    let (world, agent) = start("mode = 'approve'").await;
    announce(&agent, NEWS, json!({"also": ["bluesky"]})).await.ok();
    agent.command(&["outbox", "approve", "1", "--text", FIXED]).await.ok();
    agent.keeper().run_due().await;
    let item = agent.data("outbox", json!({"id": 2})).await["ref"].take();
    agent
        .command(&["takedown", string(&item)])
        .await
        .has(json!({"withdrawn": [1]}))
        .says("a waiting copy is withdrawn");
    send_all(&agent).await;
    assert_eq!(copies(&world, FIXED), [0; 4]);
}

#[tokio::test]
async fn the_dashboard_lists_the_copies_and_has_a_button_for_all() {
    let world = World::new().await.with_mastodon();
    let daemon = Daemon::start(&world).await;
    let item = world.data("engage_post", everywhere(NEWS)).await["items"][2]["ref"].take();
    let (browser, path) =
        (Browser::log_in(&daemon).await, format!("/dashboard/takedown?item={}", string(&item)));
    let page = browser.open(&path).await;
    assert_has(&page, &["<b>moltbook</b>", "<b>bluesky</b>", "<b>chatr</b>"]);
    for (shown, left) in [
        ("0123456789ab".into(), [1; 4]),
        (String::new(), [1, 1, 0, 1]),
        (field(&page, "shown"), [0, 0, 0, 1]),
    ] {
        browser.press_on(&path, "/dashboard/takedown", &[("item", string(&item)), ("shown", &shown)]).await;
        assert_eq!(copies(&world, NEWS), left);
    }
}

#[tokio::test]
async fn a_copy_that_waits_for_its_challenge_never_appears() {
    let world = World::strict().await;
    let agent = world.embed().await;
    let sent = announce(&agent, NEWS, json!({"also": ["bluesky"]})).await;
    let refs = each(&sent, "ref");
    assert_eq!(each(&sent, "status"), json!(["pending", "published"]));
    agent.command(&["takedown", string(&refs[1])]).await.has(json!({"deleted": [refs[1], refs[0]]}));
    agent.solve(&sent.text).await;
    assert_eq!(copies(&world, NEWS), [0; 4]);
}
