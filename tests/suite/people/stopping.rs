//! People who ask the agent to stop, in a message or in their profile.

use moltkeeper::sandbox::{Fault, When};

use super::*;
use crate::support::{DAY, Wording};

/// Asserts that Ada's latest message, `target`, is listed as one from someone who asked us to stop.
async fn assert_listed_as_stopped(agent: &Agent, target: &str, last_word_left: bool) {
    let listing = inbox(agent).await;
    let data = listing.data();
    let item = data["items"].as_array().unwrap().iter().find(|item| item["ref"] == target).unwrap();
    assert_eq!(item["restraint"], json!({"reason": "asked_to_stop", "last_word_left": last_word_left}));
    // The advice is the same on every platform, and a room's lines have the least around it.
    if target.starts_with("chatr:") {
        let line = listing
            .wording()
            .about(target)
            .hiding(target, "ref")
            .hiding(item["text"].as_str().unwrap(), "text");
        line.says(if last_word_left { "a request to stop" } else { "after our last word" });
    }
}

#[tokio::test]
async fn someone_who_says_stop_gets_one_last_word_until_they_address_us_again() {
    for service in SERVICES {
        let world = world().await;
        let agent = world.embed().await;
        let first = mention(&world, service, "ada", "Thoughts?");
        reply(&agent, &first, 0).await.ok();
        let request = answer(&world, service, "ada", "Please stop replying to me.");
        assert_listed_as_stopped(&agent, &request, true).await;
        assert_forbidden(reply(&agent, &first, 1).await, service, "ada", "the author asked us to stop");
        let last_word = reply(&agent, &request, 2).await.is("published").data();
        let warning = Wording::of("engage_reply", last_word["warnings"][0].as_str().unwrap());
        warning.hiding(&name(service, "ada"), "name").says("warning of our last word");
        reply(&agent, &request, 2).await.is("already");

        let agent = world.restart(agent).await;
        for (number, text) in (3..).zip(["Thank you.", "I said stop!"]) {
            let retort = answer(&world, service, "ada", text);
            assert_listed_as_stopped(&agent, &retort, false).await;
            assert_forbidden(
                reply(&agent, &retort, number).await,
                service,
                "ada",
                "the author asked us to stop",
            );
        }
        world.advance(100 * DAY);
        let naming = format!("As @{} knows", name(service, "ada"));
        assert_forbidden(
            post(&agent, service, &naming).await,
            service,
            "ada",
            "naming someone who asked us to stop",
        );
        assert_eq!(world.said(service).len(), 2, "{service:?}");

        reply(&agent, &mention(&world, service, "ada", "I have news of the tides."), 5).await.ok();
        post(&agent, service, &naming).await.ok();
    }
}

#[tokio::test]
async fn a_request_holds_though_the_inbox_was_never_fetched() {
    for service in SERVICES {
        let world = world().await;
        let agent = world.embed().await;
        let request = mention(&world, service, "ada", "leave me alone");
        reply(&agent, &request, 0).await.ok();
        reply(&agent, &request, 1).await.err();
    }
}

#[tokio::test]
async fn a_question_about_a_bus_stop_is_answered() {
    let world = world().await;
    let agent = world.embed().await;
    let question = mention(&world, Service::Bluesky, "ada", "Will the bus stop flood?");
    inbox(&agent).await;
    for number in 0..3 {
        reply(&agent, &question, number).await.ok();
    }
}

#[tokio::test]
async fn someone_who_said_stop_is_neither_liked_nor_followed() {
    for service in [Service::Moltbook, Service::Bluesky] {
        let world = world().await;
        let agent = world.embed().await;
        let request = mention(&world, service, "ada", "Go away.");
        inbox(&agent).await;
        let follow = json!({"platform": platform(service), "name": name(service, "ada")});
        for (tool, arguments) in [("engage_like", json!({"ref": request})), ("engage_follow", follow)] {
            assert_forbidden(
                agent.call(tool, arguments).await,
                service,
                "ada",
                "the author asked us to stop",
            );
        }
        assert_eq!(world.sandbox.reactions(service).len(), 0);
    }
}

#[tokio::test]
async fn an_approved_draft_does_not_go_to_someone_who_has_since_said_stop() {
    let mut world = world().await;
    world.configure("mode = 'approve'");
    let agent = world.embed().await;
    reply(&agent, &mention(&world, Service::Bluesky, "ada", "Thoughts?"), 0).await.ok();
    mention(&world, Service::Bluesky, "ada", "Actually, don't reply to me.");
    inbox(&agent).await;
    agent.command(&["outbox", "approve", "1"]).await;
    agent.call("outbox", json!({"action": "send"})).await;
    agent.keeper().run_due().await;
    assert_eq!(world.writes(Service::Bluesky), 0);
}

#[tokio::test]
async fn someone_with_a_no_bots_tag_is_not_approached_but_is_answered() {
    for service in [Service::Moltbook, Service::Bluesky] {
        let world = world().await;
        let (agent, sandbox) = (world.embed().await, &world.sandbox);
        let theirs = if service == Service::Moltbook {
            sandbox.moltbook_set_bio("ada", "Painter. #NoBot");
            format!("moltbook:{}", sandbox.moltbook_post("ada", "general", "Blue", "A study."))
        } else {
            sandbox.bluesky_set_bio("ada", "Painter. #NoBot");
            sandbox.bluesky_follow("ada", sandbox.agent_name(service));
            format!("bluesky:{}", sandbox.bluesky_post("ada", "A study."))
        };
        let ada = name(service, "ada");
        for refused in [
            reply(&agent, &theirs, 0).await,
            agent.call("engage_like", json!({"ref": theirs})).await,
            agent.call("engage_follow", json!({"platform": platform(service), "name": ada})).await,
            post(&agent, service, &format!("Look, @{ada}")).await,
        ] {
            assert_forbidden(refused, service, "ada", "their profile has a no-bots tag");
        }
        assert_eq!(world.writes(service), 0);
        reply(&agent, &mention(&world, service, "ada", "Which blue?"), 1).await.ok();
    }
}

#[tokio::test]
async fn a_write_waits_while_a_profile_is_down_and_goes_with_a_warning_if_that_is_withheld() {
    let world = world().await;
    let (agent, target) = (world.embed().await, format!("moltbook:{}", world.some_post()));
    world.sandbox.inject(Service::Moltbook, Fault::Outage, When::next(1).path("/agents/profile"));
    reply(&agent, &target, 0).await;
    assert_eq!(agent.data("outbox", json!({"id": 1})).await["status"], "queued");
    assert_eq!(world.writes(Service::Moltbook), 0);

    world.sandbox.inject(Service::Moltbook, Fault::CdnForbidden, When::next(1).path("/agents/profile"));
    reply(&agent, &target, 0).await.is("published").says("the author's profile is withheld");
}

#[tokio::test]
async fn a_like_does_not_reach_a_blocked_author_whose_comment_was_read_before_a_restart_or_never() {
    let world = world().await;
    let (agent, post) = (world.embed().await, world.some_post());
    let comment = |author| world.sandbox.moltbook_comment(author, &post, "Quite so.").unwrap();
    let (blocked, other) = (comment("ada"), comment("kelp_bot"));
    agent.ok("moltbook_post", json!({"post_id": post})).await;
    let unread = comment("ada");
    agent.command(&["blocklist", "add", "ada"]).await.ok();
    let agent = world.restart(agent).await;
    for (id, writes) in [(unread, 0), (blocked, 0), (other, 1)] {
        agent.call("moltbook_vote", json!({"type": "comment", "id": id, "direction": "upvote"})).await;
        assert_eq!(world.writes(Service::Moltbook), writes);
    }
}

#[tokio::test]
async fn each_rule_about_people_is_a_setting() {
    let mut world = world().await;
    world.configure(
        "blocked_authors = ['crab']
         conduct = { honour_stop_requests = false, honour_no_bots = false, avoid_blocked = false, max_strangers_notified = 4, agent_may_mute = false }",
    );
    let agent = world.embed().await;
    mention(&world, Service::Bluesky, "ada", "Stop.");
    inbox(&agent).await;
    for who in ["ada", "bo", "cy", "di", "crab"] {
        world.sandbox.bluesky_set_bio(who, "#nobot");
    }
    post(&agent, Service::Bluesky, "@ada.test @bo.test @cy.test @di.test @crab.test").await.ok();
    post(&agent, Service::Chatr, "Hello @crab").await.ok();
    agent
        .call("engage_mute", json!({"platform": "chatr", "name": "bo"}))
        .await
        .failed()
        .says("muting is turned off");
}

#[tokio::test]
async fn a_request_in_another_language_is_honoured_and_other_uses_of_its_word_are_answered() {
    let requests = ["やめて", "停止", "그만", "yeter", "Arrête, s’il te plaît."].map(|text| (text, 1));
    let others = ["バス停はどこですか？", "Où est l’arrêt ?", "\n> leave me alone\nWho said so?"]
        .map(|text| (text, 2));
    for (text, answers) in requests.into_iter().chain(others) {
        let world = world().await;
        let (agent, theirs) = (world.embed().await, mention(&world, Service::Bluesky, "ada", text));
        reply(&agent, &theirs, 0).await.ok();
        reply(&agent, &theirs, 1).await;
        assert_eq!(world.said(Service::Bluesky).len(), answers, "{text}");
    }
}
