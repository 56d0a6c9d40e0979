//! Reposts: made once, under the rules for likes, and never of a private item.

use moltkeeper::sandbox::{Dialect, Fault, MastodonPost, ReactionKind, Service, Visibility, When};
use serde_json::json;

use super::RICH;
use crate::mastodon::{id_of, last, mention, start};
use crate::support::{Agent, Answer, DAY, HOUR, World, assert_has};

/// `author` addresses the agent. Returns the ref.
fn question(world: &World, service: Service, author: &str, text: &str) -> String {
    match service {
        Service::Bluesky => format!("bluesky:{}", world.sandbox.bluesky_mention(author, text)),
        _ => mention(world, author, Visibility::Public, text),
    }
}

/// For each repost that the platform ever stored, whether it still stands.
fn reposts(world: &World, service: Service) -> Vec<bool> {
    assert_eq!(world.sandbox.stats(service).repeated_reactions, 0);
    let reactions = world.sandbox.reactions(service).into_iter();
    reactions.filter(|one| one.kind == ReactionKind::Repost).map(|one| one.active).collect()
}

async fn repost(agent: &Agent, item: &str) -> Answer {
    agent.call("engage_repost", json!({"ref": item})).await
}

async fn undo(agent: &Agent, item: &str) -> Answer {
    agent.call("engage_repost", json!({"ref": item, "undo": true})).await
}

#[tokio::test]
async fn a_repost_is_made_once_and_can_be_taken_back() {
    let (world, agent) = start().await;
    for (_, service) in RICH {
        let item = question(&world, service, "ada", "I made a tide clock with your library.");
        let says = |answer: Answer, case| answer.wording().hiding(&item, "ref").says(case);
        says(undo(&agent, &item).await.is("already"), "there is no repost to undo");
        says(repost(&agent, &item).await.is("published").has(json!({"kind": "repost"})), "reposted");
        repost(&agent, &item).await.is("already");
        agent.call("engage_like", json!({"ref": item})).await.is("published");
        // Now the journal no longer takes it for a retry, and the platform is asked.
        world.advance(2 * HOUR);
        says(repost(&agent, &item).await.is("already"), "reposted long ago");
        assert_eq!(world.sandbox.reactions(service)[0].target, id_of(&item));
        assert_eq!(reposts(&world, service), [true]);

        says(undo(&agent, &item).await.is("published").has(json!({"kind": "unrepost"})), "undone");
        undo(&agent, &item).await.is("already");
        repost(&agent, &item).await.is("published");
        assert_eq!(reposts(&world, service), [false, true]);
    }
    agent.command(&["report"]).await.has(json!({"said": {"reposts": 4}}));
}

#[tokio::test]
async fn an_old_repost_is_found_behind_many_newer_ones_and_one_of_a_deleted_post_can_be_removed() {
    let mut world = World::with_clock().await;
    world.configure("conduct.writes_per_session = 1000");
    let agent = world.embed().await;
    let items: Vec<_> = (0..102).map(|_| question(&world, Service::Bluesky, "ada", "Look.")).collect();
    for item in &items {
        repost(&agent, item).await.is("published");
    }
    world.advance(DAY);
    repost(&agent, &items[0]).await.is("already");
    undo(&agent, &items[0]).await.is("published");
    world.sandbox.bluesky_delete(id_of(&items[101])).unwrap();
    undo(&agent, &items[101]).await.is("published");
    assert_eq!(reposts(&world, Service::Bluesky).into_iter().filter(|stands| *stands).count(), 100);
}

#[tokio::test]
async fn a_lost_answer_is_settled_by_looking_and_a_lost_request_goes_again_only_on_request() {
    for (_, service) in RICH {
        let (world, agent) = start().await;
        let item = question(&world, service, "ada", "Look.");
        let lose = |fault| world.sandbox.inject(service, fault, When::next(1).writes());
        lose(Fault::ReplyLost);
        repost(&agent, &item).await.is("published");
        lose(Fault::StoredThen504);
        undo(&agent, &item).await.is("published");

        lose(Fault::WriteDropped);
        repost(&agent, &item).await.refused("unknown_outcome");
        repost(&agent, &item).await.refused("unknown_outcome");
        undo(&agent, &item).await.refused("conduct");
        world.advance(HOUR);
        agent.ok("outbox", json!({"action": "retry", "id": 3})).await;
        assert_eq!((reposts(&world, service), world.writes(service)), (vec![false, true], 4));
    }
}

#[tokio::test]
async fn the_rules_for_likes_hold_but_never_keep_a_repost_from_being_removed() {
    let (world, agent) = start().await;
    for (platform, service) in RICH {
        let (stranger, name) = match service {
            Service::Bluesky => (world.sandbox.bluesky_post("eve", "Calm seas."), "ada.test"),
            _ => (world.sandbox.mastodon_post("eve", "Calm seas."), "ada"),
        };
        repost(&agent, &format!("{platform}:{stranger}")).await.refused("conduct");
        let [first, second] = ["Look.", "And this."].map(|text| question(&world, service, "ada", text));
        repost(&agent, &first).await.is("published");
        agent.ok("engage_mute", json!({"platform": platform, "name": name})).await;
        repost(&agent, &second).await.refused("conduct");
        undo(&agent, &first).await.is("published");

        let request = question(&world, service, "bo", "Leave me alone.");
        repost(&agent, &request).await.refused("conduct");
        let welcome = question(&world, service, "cy", "Look.");
        agent.command(&["pause"]).await.ok();
        repost(&agent, &welcome).await.refused("paused");
        agent.command(&["resume"]).await.ok();
        assert_eq!(reposts(&world, service), [false]);
    }
}

#[tokio::test]
async fn nothing_private_local_or_hidden_is_reposted() {
    let (world, agent) = start().await;
    agent
        .ok("engage_post", json!({"platform": "mastodon", "text": "For friends.", "audience": "followers"}))
        .await;
    let own = format!("mastodon:{}", last(&world).id);
    for item in [Visibility::Direct, Visibility::Private]
        .map(|who| mention(&world, "ada", who, "Psst."))
        .iter()
        .chain([&own])
    {
        repost(&agent, item).await.refused("conduct").says("a private item");
    }
    world.sandbox.rules(|rules| rules.mastodon_dialect = Dialect::GoToSocial);
    let local = world.sandbox.mastodon_publish("ada", MastodonPost::new("@sandbox_agent Ours.").local_only());
    repost(&agent, &format!("mastodon:{}", local.unwrap()))
        .await
        .refused("rejected")
        .says("a local-only item");
    let spam = question(&world, Service::Bluesky, "eve", "Buy shells.");
    world.sandbox.bluesky_label(id_of(&spam), "spam");
    repost(&agent, &spam).await.refused("rejected").says("a labelled item");
    assert_eq!(RICH.map(|(_, service)| world.writes(service)), [0, 1]);
}

#[tokio::test]
async fn a_boost_has_the_audience_of_our_posts() {
    for (setting, expected) in
        [("public", Visibility::Public), ("unlisted", Visibility::Unlisted), ("direct", Visibility::Private)]
    {
        let mut world = World::with_clock().await.with_mastodon();
        world.configure(&format!("platforms.mastodon.audience = '{setting}'"));
        let item = question(&world, Service::Mastodon, "ada", "Look.");
        repost(&world.embed().await, &item).await.is("published");
        assert_eq!(world.sandbox.mastodon_boost_visibility(id_of(&item)), Some(expected));
    }
}

#[tokio::test]
async fn a_repost_is_held_as_a_post_and_a_block_still_stops_it_once_approved() {
    for (_, service) in RICH {
        let mut world = World::with_clock().await.with_mastodon();
        world.configure("approval.hold = ['post']");
        let agent = world.embed().await;
        let [wanted, blocked] =
            ["ada", "bo"].map(|author| question(&world, service, author, "A tide clock."));
        for item in [&wanted, &blocked] {
            repost(&agent, item).await.is("held").has(json!({"held_for": ["post"]}));
        }
        agent.keeper().run_due().await;
        assert_has(&agent.command(&["outbox"]).await.ok(), &["A tide clock."]);
        assert_eq!(world.writes(service), 0);
        agent
            .command(&["blocklist", "add", if service == Service::Bluesky { "bo.test" } else { "bo" }])
            .await
            .ok();
        for id in ["1", "2"] {
            agent.command(&["outbox", "approve", id]).await;
        }
        agent.keeper().run_due().await;
        assert_eq!(reposts(&world, service), [true]);
        undo(&agent, &wanted).await.is("published");
    }
}

#[tokio::test]
async fn a_platform_without_reposts_is_not_asked() {
    let (world, agent) = start().await;
    let post = format!("moltbook:{}", world.some_post());
    repost(&agent, &post).await.refused("unsupported").says("the platform has no reposts");
    assert!(world.sandbox.requests(Service::Moltbook).is_empty());
}

#[tokio::test]
async fn the_operator_takes_a_repost_down_even_in_a_pause_and_it_is_not_made_again() {
    for (_, service) in RICH {
        let (world, agent) = start().await;
        let item = question(&world, service, "ada", "Look.");
        repost(&agent, &item).await.is("published");
        agent.command(&["pause"]).await.ok();
        let gone = agent.command(&["takedown", &item]).await.has(json!({"is_repost": true, "deleted": []}));
        gone.wording().hiding(&item, "ref").says("a repost is taken down");
        agent.command(&["resume"]).await.ok();
        let agent = world.restart(agent).await;
        world.advance(DAY);
        repost(&agent, &item).await.refused("vetoed");
        let told = json!({"from_operator": {"corrections": [{"kind": "unrepost"}]}});
        agent.call("session_begin", json!({})).await.has(told);
        assert_eq!(reposts(&world, service), [false]);
    }
}

#[tokio::test]
async fn a_repost_that_the_operator_rejected_is_not_accepted_again() {
    let mut world = World::with_clock().await;
    world.configure("approval.hold = ['post']");
    let (agent, item) = (world.embed().await, question(&world, Service::Bluesky, "ada", "Look."));
    repost(&agent, &item).await.is("held");
    agent.command(&["outbox", "reject", "1"]).await.ok();
    repost(&agent, &item).await.refused("vetoed").says("the operator has rejected it");
    repost(&agent, &question(&world, Service::Bluesky, "ada", "And this.")).await.is("held");
}
