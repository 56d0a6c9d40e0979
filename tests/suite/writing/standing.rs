//! Suspensions, bad keys and other things that need a person.

use moltkeeper::sandbox::{Fault, Sandbox, Service, SuspensionStyle, When};
use serde_json::json;

use super::*;
use crate::breaker::assert_no_failure_counted;
use crate::support::{HOUR, MINUTE, World, assert_has, sentence};

#[tokio::test]
async fn a_suspension_pauses_writes_for_its_length_and_is_not_called_a_bad_key() {
    for (style, case) in [
        (SuspensionStyle::Prose401, "suspended for a span"),
        (SuspensionStyle::Timestamp403, "suspended until a time"),
    ] {
        let world = World::with_clock().await;
        let (agent, theirs) = (world.embed().await, world.some_post());
        world.sandbox.moltbook_suspend(10 * HOUR, style);
        let refused = comment(&agent, &theirs, &sentence(1)).await.refused("suspended");
        assert_eq!(minutes_to_wait(world.now(), &refused), 10 * 60);
        let sent = world.writes(Service::Moltbook);

        let agent = world.restart(agent).await;
        world.advance(9 * HOUR);
        agent.ok("circuit_set", json!({"platform": "moltbook", "action": "reset"})).await;
        retry(&agent, 1).await.err();
        vote(&agent, &theirs, "upvote").await.err();
        let begun = briefing(&agent).await;
        assert_eq!(problems(&begun), ["moltbook suspended"]);
        problem_line(&begun).says(case);
        assert_eq!(world.writes(Service::Moltbook), sent);

        world.advance(2 * HOUR);
        send_due(&agent).await.ok();
        assert_eq!(world.said(Service::Moltbook), [sentence(1)]);
        assert_eq!(status(&agent).await.data()["all_is_well"], true);
    }
}

#[tokio::test]
async fn a_401_on_comments_pauses_only_comments_and_keeps_the_draft() {
    let world = World::with_clock().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    world.sandbox.inject(Service::Moltbook, Fault::KeyRejected, When::always().writes().path("/comments"));
    for (number, case) in [(1, "the key is refused, and the text kept"), (2, "the key was refused before")] {
        comment(&agent, &theirs, &sentence(number)).await.refused("bad_key").says(case);
        assert_eq!(entry(&agent, number).await["status"], "queued");
    }
    assert_eq!(world.writes(Service::Moltbook), 1);
    agent.ok("moltbook_post_create", post("Still here", &sentence(3))).await;
    let refused = status(&agent).await;
    assert_eq!(problems(&refused), ["moltbook bad_key"]);
    problem_line(&refused).says("the key is refused for comments only");

    world.sandbox.heal(Service::Moltbook).unwrap();
    agent.ok("moltbook_pending", json!({"action": "retry"})).await;
    assert_eq!(world.said(Service::Moltbook), [3, 1, 2].map(sentence));
    let healed = status(&agent).await;
    assert_eq!(healed.data()["all_is_well"], true);
    whole_status(&healed).says("all is well once the key works again");
}

#[tokio::test]
async fn a_key_that_fails_everywhere_is_one_message_and_a_new_key_recovers() {
    let mut world = World::with_clock().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    agent.ok("session_begin", json!({})).await;
    world.sandbox.inject(Service::Moltbook, Fault::KeyRejected, When::always());
    world.sandbox.clear_requests();
    for _ in 0..4 {
        comment(&agent, &theirs, &sentence(1)).await.refused("bad_key");
        agent.keeper().run_due().await;
    }
    assert_eq!(world.sandbox.requests(Service::Moltbook).len(), 1);
    assert_eq!(problems(&briefing(&agent).await), ["moltbook bad_key"]);
    assert_no_failure_counted(&agent, "moltbook").await;

    world.sandbox.heal(Service::Moltbook).unwrap();
    world.set("MOLTBOOK_API_KEY", &world.sandbox.add_key(Service::Moltbook));
    let agent = world.restart(agent).await;
    assert_eq!(problems(&briefing(&agent).await), [""; 0]);
    world.advance(20 * MINUTE);
    send_due(&agent).await.ok();
    assert_eq!(world.said(Service::Moltbook), [sentence(1)]);
}

#[tokio::test]
async fn an_unclaimed_account_says_what_a_person_has_to_do() {
    let world = World::with_clock().await;
    world.sandbox.rules(|rules| rules.moltbook_claimed = false);
    let agent = world.embed().await;
    comment(&agent, &world.some_post(), &sentence(1)).await.refused("unclaimed");
    let begun = briefing(&agent).await;
    assert_eq!(problems(&begun), ["moltbook unclaimed"]);
    problem_line(&begun).says("the account is unclaimed");
    assert_has(
        &agent.command(&["doctor"]).await.err(),
        &[string(&begun.data()["needs_a_person"][0]["remedy"])],
    );
}

#[tokio::test]
async fn a_redirect_is_not_followed_and_the_error_names_the_base_url() {
    let (world, elsewhere) = (World::with_clock().await, Sandbox::builder().start().await.unwrap());
    let (agent, theirs) = (world.embed().await, world.some_post());
    let target = format!("{}/posts", elsewhere.base_url(Service::Moltbook));
    world.sandbox.inject(Service::Moltbook, Fault::Redirect(target), When::always());
    let base_url = world.sandbox.base_url(Service::Moltbook).replace("/api/v1", "");
    assert_has(&comment(&agent, &theirs, &sentence(1)).await.refused("redirected").text, &[&base_url]);
    assert_has(&agent.call("moltbook_submolts", json!({})).await.refused("redirected").text, &[&base_url]);
    assert_eq!(elsewhere.stats(Service::Moltbook).requests, 0);
}
