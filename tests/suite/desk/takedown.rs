//! `takedown`.

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::json;

use super::{briefing, post, publish, reply, said, status};
use crate::cron::pass;
use crate::support::{Agent, DAY, MINUTE, World};

fn standing(world: &World, service: Service) -> usize {
    world.sandbox.published(service).iter().filter(|item| !item.deleted).count()
}

/// How many take-downs and rewordings a briefing tells of.
async fn corrections(agent: &Agent) -> usize {
    briefing(agent).await.data()["from_operator"]["corrections"].as_array().unwrap().len()
}

#[tokio::test]
async fn it_works_in_every_mode_while_paused_and_defunct_and_in_no_session() {
    for mode in ["live", "approve", "dry-run", "read-only"] {
        let mut world = World::with_clock().await;
        let agent = world.embed().await;
        let item = publish(&agent, "moltbook", "We promise refunds.").await;
        world.configure(&format!("mode = '{mode}'"));
        world.set("SESSION_TYPE", "B");
        let agent = world.restart(agent).await;
        agent.command(&["pause"]).await.ok();
        agent.command(&["circuit", "defunct", "moltbook", "gone"]).await.ok();

        assert_eq!(
            agent.command(&["takedown", &item]).await.says("a post is deleted").data()["deleted"],
            json!([item])
        );
        assert_eq!(standing(&world, Service::Moltbook), 0, "{mode}");
        assert_eq!(
            agent.command(&["takedown", &item]).await.says("it was deleted before").data()["already"],
            true
        );
        assert_eq!(world.writes(Service::Moltbook), 2);
        assert_eq!(agent.command(&["session", "list", "--json"]).await.json().as_array().unwrap().len(), 1);
        assert_eq!(status(&agent).await.data["platforms"]["moltbook"]["circuit"], "defunct");
    }
}

#[tokio::test]
async fn the_agent_is_told_once_and_cannot_post_it_again_anywhere_or_ever() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let item = publish(&agent, "bluesky", "We promise refunds.").await;
    let page = agent.command(&["said", "--json"]).await.json()[0]["url"].as_str().unwrap().to_owned();
    agent.command(&["takedown", &page, "--reason", "we do not"]).await.ok();
    assert_eq!(standing(&world, Service::Bluesky), 0);
    assert!(said(&agent, &[]).await.is_empty());

    let told = briefing(&agent).await;
    let correction = &told.data()["from_operator"]["corrections"][0];
    assert_eq!([&correction["target"], &correction["veto"]["kind"]], [&item, "taken_down"]);
    told.wording().hiding(&item, "ref").about("we do not").says("the operator took a post down");
    assert_eq!(corrections(&agent).await, 0);
    for _ in 0..4 {
        pass(&world, &agent, 30 * DAY).await;
    }
    let agent = world.restart(agent).await;
    for (platform, text) in [("bluesky", "We promise refunds."), ("chatr", "we  PROMISE refunds!")] {
        post(&agent, platform, text).await.refused("vetoed").says("a text that was taken down with a reason");
    }
}

#[tokio::test]
async fn an_item_from_another_client_is_taken_down_and_someone_elses_is_refused() {
    let world = World::with_clock().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    let us = world.sandbox.agent_name(Service::Moltbook);
    let ours = world.sandbox.moltbook_comment(us, &theirs, "Typed by hand elsewhere.").unwrap();
    let page = format!("https://www.moltbook.com/post/{theirs}");
    agent.command(&["takedown", &page]).await.failed().says("someone else's post");
    assert_eq!(world.writes(Service::Moltbook), 0);

    agent.command(&["takedown", &format!("{page}#comment-{ours}")]).await.ok();
    let again = reply(&agent, &format!("moltbook:{theirs}"), "Typed by hand elsewhere.").await;
    again.refused("vetoed").says("a text that was taken down");
}

#[tokio::test]
async fn a_platform_that_cannot_delete_says_so_and_is_sent_nothing() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let item = publish(&agent, "chatr", "Said for good.").await;
    world.sandbox.clear_requests();
    agent.command(&["takedown", &item]).await.refused("unsupported").says("the platform cannot delete");
    assert!(world.sandbox.requests(Service::Chatr).is_empty());
    assert_eq!(said(&agent, &[]).await, ["Said for good."]);
}

#[tokio::test]
async fn one_that_cannot_go_now_says_so_and_goes_later_whatever_the_agent_does() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let item = publish(&agent, "moltbook", "We promise refunds.").await;
    agent.command(&["pause"]).await.ok();
    world.sandbox.inject(Service::Moltbook, Fault::RateLimited(5 * MINUTE), When::next(1).writes());
    agent.command(&["takedown", &item]).await.refused("rate_limited").says("it is not deleted yet");
    agent
        .call("outbox", json!({"action": "drop", "id": 2}))
        .await
        .refused("not_allowed")
        .says("dropping a take-down");
    assert_eq!(corrections(&agent).await, 0);

    pass(&world, &agent, 6 * MINUTE).await;
    assert_eq!(standing(&world, Service::Moltbook), 0);
    assert_eq!(corrections(&agent).await, 1);
}

#[tokio::test]
async fn it_replaces_the_agents_own_held_deletion() {
    let mut world = World::with_clock().await;
    let agent = world.embed().await;
    let item = publish(&agent, "bluesky", "We promise refunds.").await;
    world.configure("mode = 'approve'");
    let agent = world.restart(agent).await;
    agent.call("engage_delete", json!({"ref": item})).await.is("held");
    agent.command(&["takedown", &item]).await.ok();
    assert_eq!(standing(&world, Service::Bluesky), 0);
    let after = status(&agent).await;
    after.is_well();
    assert_eq!(after.data["outbox"], json!([]));
}

#[tokio::test]
async fn the_address_shown_for_a_comment_under_our_own_post_deletes_only_the_comment() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    reply(&agent, &publish(&agent, "moltbook", "A fine post.").await, "An awful comment.").await.ok();
    let found = agent.command(&["said", "--json", "--query", "awful"]).await.json();
    agent.command(&["takedown", found[0]["url"].as_str().unwrap()]).await.ok();
    assert_eq!(said(&agent, &[]).await, ["A fine post."]);
}

#[tokio::test]
async fn a_mistyped_ref_is_not_called_deleted() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let item = publish(&agent, "bluesky", "We promise refunds.").await;
    agent.command(&["takedown", &format!("{item}x")]).await.refused("not_found").says("a mistyped ref");
    assert_eq!(world.writes(Service::Bluesky), 1);
}

#[tokio::test]
async fn one_that_is_not_done_needs_a_person_even_on_a_defunct_platform() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let item = publish(&agent, "moltbook", "We promise refunds.").await;
    agent.command(&["circuit", "defunct", "moltbook", "gone"]).await.ok();
    world.sandbox.inject(Service::Moltbook, Fault::RateLimited(5 * MINUTE), When::next(1).writes());
    world.sandbox.inject(Service::Moltbook, Fault::CdnForbidden, When::always().writes());
    agent.command(&["takedown", &item]).await.err();
    for _ in 0..2 {
        pass(&world, &agent, 3 * MINUTE).await;
        status(&agent).await.need("unfinished_takedown").says("a take-down is not done");
    }
    agent
        .command(&["takedown", &item])
        .await
        .refused("cdn_blocked")
        .says("the platform refuses the deletion");
    agent.command(&["outbox", "acknowledge", "2"]).await.ok();
    status(&agent).await.is_well();
}

#[tokio::test]
async fn a_post_that_is_taken_down_before_its_challenge_is_answered_is_never_said() {
    let world = World::strict().await;
    let agent = world.embed().await;
    let pending = agent.keeper().call("engage_post", super::post_on("moltbook", "Tides")).await;
    agent.command(&["takedown", pending.data["ref"].as_str().unwrap()]).await.ok();
    agent.solve(&pending.text).await;
    assert!(said(&agent, &[]).await.is_empty());
}

#[tokio::test]
async fn what_the_agent_had_deleted_itself_is_barred_all_the_same() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let item = publish(&agent, "bluesky", "We promise refunds.").await;
    agent.ok("engage_delete", json!({"ref": item})).await;
    agent.command(&["takedown", &item, "--reason", "we do not"]).await.ok();
    post(&agent, "bluesky", "We promise refunds.")
        .await
        .refused("vetoed")
        .says("a text that was taken down with a reason");
}
