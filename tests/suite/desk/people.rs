//! People on the dashboard: blocking and forgetting them, and what is filed under them.

use moltkeeper::sandbox::Service;
use serde_json::json;

use super::{post_on, reply, said};
use crate::dashboard::{NOTICE, elements, words};
use crate::support::{Browser, Daemon, MINUTE, World, assert_has, assert_lacks, field, links};

/// The first link of `page` whose address starts with `start`.
fn link(page: &str, start: &str) -> String {
    links(page, "").into_iter().find(|link| link.starts_with(start)).unwrap()
}

/// Sends the form for `action` as the page at `path` has it.
async fn confirm(browser: &Browser<'_>, path: &str, action: &str) -> String {
    let page = browser.open(path).await;
    let form = elements(&page, &format!(r#"action="{action}""#))[0];
    let [item, platform, back] =
        ["item", "platform", "back"].map(|name| field(form, name).replace("&#38;", "&"));
    browser.press_on(path, action, &[("item", &item), ("platform", &platform), ("back", &back)]).await
}

#[tokio::test]
async fn a_harasser_is_blocked_read_unblocked_and_forgotten_from_their_page() {
    let world = World::new().await.with_mastodon();
    let (daemon, sandbox) = (Daemon::start(&world).await, &world.sandbox);
    let browser = Browser::log_in(&daemon).await;
    for platform in ["moltbook", "bluesky", "mastodon", "chatr"] {
        let abuse = format!("You are the worst bot on {platform}.");
        match platform {
            "moltbook" => sandbox.moltbook_mention("pest", &abuse),
            "bluesky" => sandbox.bluesky_mention("pest", &abuse),
            "mastodon" => sandbox.mastodon_mention("pest", &abuse),
            _ => sandbox.chatr_say("pest", &format!("@{} {abuse}", sandbox.agent_name(Service::Chatr))),
        };
        let is_shown = async || daemon.call("engage_inbox", json!({})).await.ok().contains(&abuse);
        assert!(is_shown().await);
        let person = link(&browser.open("/dashboard/inbox").await, "/dashboard/person");

        let asking = link(&browser.open(&person).await, "/dashboard/block");
        let page = confirm(&browser, &asking, "/dashboard/block").await;
        assert!(!is_shown().await, "{platform}");
        assert_has(&page, &[&abuse, "notice settling good"]);
        words(elements(&page, r#"<li class="theirs""#)[0], r#"class="pill "#).says("a blocked author's text");

        let page = confirm(&browser, "/dashboard/people", "/dashboard/unblock").await;
        words(&page, NOTICE).says("someone is unblocked");
        assert!(is_shown().await, "{platform}");

        let asking = link(&browser.open(&person).await, "/dashboard/forget");
        assert_lacks(&confirm(&browser, &asking, "/dashboard/forget").await, &[&abuse]);
        assert!(!is_shown().await, "{platform}");
    }
}

#[tokio::test]
async fn the_operator_still_reads_whom_the_agent_has_muted_and_the_agents_shell_does_not() {
    let mut world = World::new().await;
    let daemon = Daemon::start(&world).await;
    world.sandbox.bluesky_mention("pest", "You are the worst bot.");
    daemon.call("engage_inbox", json!({})).await.ok();
    daemon.call("engage_mute", json!({"platform": "bluesky", "name": "pest.test"})).await.ok();
    let browser = Browser::log_in(&daemon).await;
    let page = browser.open("/dashboard/sessions/1").await;
    assert_has(&page, &["the worst bot"]);
    words(elements(&page, r#"<li class="theirs""#)[0], r#"class="pill "#).says("a muted author's text");
    words(&browser.open("/dashboard/people").await, r#"<li class="beside""#)
        .hiding("just now", "time")
        .says("a mute");
    assert_eq!(world.cli(&["said", "--both-sides", "--json"]).await.json()[0]["hidden"], "muted");
    let earned = world.cli(&["report", "--json"]).await.json()["earned"].take();
    assert_eq!([&earned["real"], &earned["hidden"]], [0, 1]);

    let program = env!("CARGO_BIN_EXE_moltkeeper");
    world.set("PATH", "/usr/bin:/bin");
    let run = world
        .cli(&["session", "run", "--type", "E", "--", program, "said", "--both-sides", "--json"])
        .await
        .ok();
    assert_has(&run, &["[]"]);
    assert_lacks(&run, &["the worst bot"]);
}

#[tokio::test]
async fn a_reply_outside_the_inbox_and_a_post_to_a_name_are_filed_under_that_person() {
    let world = World::with_clock().await;
    let (agent, post) = (world.embed().await, world.some_post());
    let comment = world.sandbox.moltbook_comment("limpet", &post, "Crabs can count to eight.").unwrap();
    reply(&agent, &format!("moltbook:{post}#{comment}"), "Only with both claws.").await.ok();
    world.sandbox.bluesky_post("ada", "Hello.");
    world.sandbox.chatr_say("bo", "Hello.");
    agent.ok("engage_feed", json!({"platform": "chatr"})).await;
    for (platform, text) in [("bluesky", "@ada.test the tables are up."), ("chatr", "@bo the gauge is back.")]
    {
        agent.ok("engage_post", post_on(platform, text)).await;
    }
    agent.ok("engage_post", post_on("bluesky", "Thanks go to @ada.test.")).await;
    for (person, text) in [
        ("limpet", "Only with both claws."),
        ("ada.test", "@ada.test the tables are up."),
        ("bo", "@bo the gauge is back."),
    ] {
        assert_eq!(said(&agent, &["--person", person]).await, [text]);
        assert_eq!(agent.data("engage_recall", json!({"person": person})).await["known"][0]["exchanges"], 1);
    }
    let answered =
        async || agent.command(&["said", "--json", "--person", "limpet"]).await.json()[0]["answers"].take();
    assert_eq!(answered().await, "Crabs can count to eight.");
    world.advance(MINUTE);
    agent.command(&["forget", "limpet"]).await.ok();
    assert!(answered().await.is_null());
}
