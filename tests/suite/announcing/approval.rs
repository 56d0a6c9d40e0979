//! An announcement is one decision, in the shell and on the dashboard.

use moltkeeper::sandbox::Service;
use serde_json::json;

use super::{FIXED, NEWS, announce, copies, each, everywhere, send_all, standing, start};
use crate::support::{Browser, Daemon, World, assert_has, eventually, field};
use crate::writing::string;

const APPROVING: &str = "mode = 'approve'";

#[tokio::test]
async fn any_of_its_numbers_approves_every_copy_once() {
    for numbers in [&["3"][..], &["1", "2", "3", "4"]] {
        let (world, agent) = start(APPROVING).await;
        announce(&agent, NEWS, json!({})).await.says("an announcement is held");
        let agent = world.restart(agent).await;
        agent.command(&["outbox"]).await.says("an announcement waits");
        assert_eq!(copies(&world, NEWS), [0; 4]);
        agent
            .command(&[&["outbox", "approve"], numbers].concat())
            .await
            .succeeded()
            .says("an announcement is approved");
        send_all(&agent).await;
        assert_eq!(copies(&world, NEWS), [1; 4]);
    }
}

#[tokio::test]
async fn a_copy_that_is_edited_added_or_dropped_after_it_was_shown_stops_the_approval() {
    let changes = [
        ("outbox", json!({"action": "edit", "id": 1, "platform": "bluesky", "text": FIXED}), true),
        ("engage_post", everywhere(NEWS), true),
        ("outbox", json!({"action": "drop", "id": 1, "platform": "bluesky"}), false),
    ];
    for (tool, change, adds_words) in changes {
        let (world, agent) = start(APPROVING).await;
        announce(&agent, NEWS, json!({"also": ["bluesky", "chatr"]})).await.ok();
        let shown = each(&agent.command(&["outbox"]).await, "fingerprint");
        assert_eq!(shown[0], shown[2]);
        agent.ok(tool, change).await;
        for decision in ["approve", "reject"] {
            agent
                .command(&["outbox", decision, "1", "--shown", string(&shown[0])])
                .await
                .refused("not_allowed");
        }
        if adds_words {
            agent
                .command(&["outbox", "approve", "1"])
                .await
                .refused("not_allowed")
                .says("a copy changed unseen");
        }
        send_all(&agent).await;
        assert_eq!(copies(&world, NEWS), [0; 4]);

        let shown = each(&agent.command(&["outbox"]).await, "fingerprint");
        agent.command(&["outbox", "approve", "1", "--shown", string(&shown[0])]).await.ok();
        send_all(&agent).await;
        assert_eq!(agent.data("outbox", json!({})).await["total"], 0);
    }
}

#[tokio::test]
async fn the_operators_words_go_to_every_copy_or_to_none() {
    let (world, agent) = start(APPROVING).await;
    announce(&agent, NEWS, json!({})).await.ok();
    agent
        .command(&["outbox", "approve", "1", "--text", &"Too long for Bluesky. ".repeat(15)])
        .await
        .refused("rejected");
    assert_eq!(each(&agent.command(&["outbox"]).await, "status"), json!(vec!["held"; 4]));
    agent.command(&["outbox", "approve", "2", "--text", FIXED, "--title", "Tidewatch four"]).await.ok();
    send_all(&agent).await;
    assert_eq!((copies(&world, NEWS), copies(&world, FIXED)), ([0; 4], [1; 4]));
    assert_eq!(world.sandbox.published(Service::Moltbook)[0].title.as_deref(), Some("Tidewatch four"));
    announce(&agent, NEWS, json!({})).await.refused("vetoed");
}

#[tokio::test]
async fn one_rejection_ends_every_copy_for_good() {
    let (_world, agent) = start(APPROVING).await;
    announce(&agent, NEWS, json!({})).await.ok();
    let rejected = agent.command(&["outbox", "reject", "2", "--reason", "not yet"]).await;
    assert_eq!(each(&rejected, "status"), json!(vec!["not_sent"; 4]));
    announce(&agent, NEWS, json!({})).await.refused("vetoed");
}

#[tokio::test]
async fn if_one_copy_needs_approval_none_goes_ahead() {
    let mut world = World::with_clock().await.with_mastodon();
    world.configure(&format!("approval.hold = ['image']\nimages.folder = '{}'", world.folder().display()));
    image::RgbImage::new(8, 8).save(world.folder().join("chart.png")).unwrap();
    let agent = world.embed().await;
    let held =
        announce(&agent, NEWS, json!({"images": [{"path": "chart.png", "alt": "A tide chart"}]})).await;
    assert_eq!(each(&held, "held_for"), json!([["announcement"], ["image"], ["image"], ["announcement"]]));
    send_all(&agent).await;
    assert_eq!(copies(&world, NEWS), [0; 4]);
    agent.command(&["outbox", "approve", "1"]).await.ok();
    send_all(&agent).await;
    assert_eq!(copies(&world, NEWS), [1; 4]);
}

#[tokio::test]
async fn the_dashboard_shows_every_copy_above_one_button() {
    let mut world = World::new().await.with_mastodon();
    world.configure(APPROVING);
    let daemon = Daemon::start(&world).await;
    daemon.call("engage_post", everywhere(NEWS)).await.ok();
    let (browser, approve) = (Browser::log_in(&daemon).await, "/dashboard/outbox/1/approve");
    let page = browser.page().await;
    assert_eq!((page.matches(NEWS).count(), page.matches("/approve\"").count()), (4, 1));

    daemon
        .call("outbox", json!({"action": "edit", "id": 3, "platform": "mastodon", "text": FIXED}))
        .await
        .ok();
    let page = browser.press(approve, &[("shown", &field(&page, "shown"))]).await;
    assert_eq!((page.matches(NEWS).count(), page.matches(FIXED).count()), (3, 1));

    let (words, own_page) = ("Read **all** about Tidewatch.", "/dashboard/outbox/2");
    let shown = field(&browser.open(own_page).await, "shown");
    let form =
        [("shown", shown.as_str()), ("text", words), ("title", "Tidewatch"), ("back", "/dashboard/outbox/1")];
    let preview = browser.press_on(own_page, "/dashboard/outbox/1/preview", &form).await;
    assert_has(&preview, &[&format!(">{words}</p>"), ">Read all about Tidewatch.</p>"]);

    browser.press(approve, &[("shown", &shown)]).await;
    eventually("all but Moltbook's are sent", async || {
        copies(&world, NEWS) == [0, 1, 0, 1] && standing(&world, Service::Mastodon) == [FIXED]
    })
    .await;
    daemon.call("outbox", json!({"action": "send"})).await.ok();
    assert_eq!(copies(&world, NEWS), [1, 1, 0, 1]);
}
