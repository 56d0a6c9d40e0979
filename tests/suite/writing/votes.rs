//! The vote guard.

use futures::future::join_all;
use moltkeeper::sandbox::{Fault, ReactionKind, Service, VoteMode, When};

use super::*;
use crate::support::{DAY, World};

fn standing_votes(world: &World) -> Vec<ReactionKind> {
    let reactions = world.sandbox.reactions(Service::Moltbook).into_iter();
    reactions.filter(|reaction| reaction.active).map(|reaction| reaction.kind).collect()
}

#[tokio::test]
async fn a_vote_is_sent_once_in_parallel_across_restarts_and_a_year_later() {
    for (direction, case) in [("upvote", "upvoted a year ago"), ("downvote", "downvoted a year ago")] {
        let world = World::with_clock().await;
        let (agent, theirs) = (world.embed().await, world.some_post());
        join_all((0..5).map(|_| vote(&agent, &theirs, direction)))
            .await
            .into_iter()
            .for_each(|one| drop(one.ok()));
        let agent = world.restart(agent).await;
        world.advance(365 * DAY);
        agent.keeper().run_due().await;
        vote(&agent, &theirs, direction).await.is("already").says(case);
        assert_eq!((world.writes(Service::Moltbook), standing_votes(&world).len()), (1, 1));
    }
}

#[tokio::test]
async fn a_vote_can_be_changed_and_changed_back() {
    let world = World::with_clock().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    for (direction, kind) in [
        ("upvote", ReactionKind::Upvote),
        ("downvote", ReactionKind::Downvote),
        ("upvote", ReactionKind::Upvote),
    ] {
        vote(&agent, &theirs, direction).await.ok();
        assert_eq!(standing_votes(&world), [kind]);
    }
}

#[tokio::test]
async fn a_vote_whose_reply_was_lost_is_final_in_both_directions() {
    let world = World::with_clock().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    world.sandbox.inject(Service::Moltbook, Fault::ReplyLost, When::next(1).writes());
    for direction in ["upvote", "upvote", "downvote"] {
        vote(&agent, &theirs, direction).await.refused("unknown_outcome");
        world.advance(DAY);
    }
    assert_eq!((world.writes(Service::Moltbook), standing_votes(&world)), (1, vec![ReactionKind::Upvote]));
}

#[tokio::test]
async fn a_vote_that_we_had_no_record_of_is_reported_as_the_server_took_it() {
    for (mode, case) in [
        (VoteMode::Conflict, "the server had the vote already"),
        (VoteMode::NoOp, "the server ignores a second vote"),
        (VoteMode::Toggle, "the server withdraws the first vote"),
    ] {
        let mut world = World::with_clock().await;
        world.sandbox.rules(|rules| rules.vote_mode = mode);
        let theirs = world.some_post();
        vote(&world.embed().await, &theirs, "upvote").await.ok();

        world.set("MOLTKEEPER_HOME", &world.folder().join("another").display().to_string());
        let agent = world.embed().await;
        let repeated = vote(&agent, &theirs, "upvote").await.says(case);
        assert_eq!(repeated.is_error, mode == VoteMode::Toggle);
        vote(&agent, &theirs, "upvote").await.ok();
        assert_eq!(standing_votes(&world), [ReactionKind::Upvote]);
    }
}

#[tokio::test]
async fn a_change_of_vote_that_the_server_refuses_leaves_the_first_on_record() {
    let world = World::with_clock().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    vote(&agent, &theirs, "upvote").await.ok();
    can(&world, 409, json!({"error": "Already voted"}));
    vote(&agent, &theirs, "downvote").await.failed().says("the server keeps the earlier vote");
    vote(&agent, &theirs, "upvote").await.is("already").says("the first vote stands");
}

#[tokio::test]
async fn another_spelling_of_an_id_does_not_get_past_the_guards() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let post = world.some_post();
    vote(&agent, &post, "upvote").await.ok();
    vote(&agent, &post.to_uppercase(), "upvote").await.is("already");
    let uri = world.sandbox.bluesky_mention("kelp", "hello");
    agent.ok("engage_like", json!({"ref": format!("bluesky:{uri}")})).await;
    let by_handle = uri.replace(&world.sandbox.bluesky_did("kelp"), "kelp.test");
    agent.call("engage_like", json!({"ref": format!("bluesky:{by_handle}")})).await.is("already");
    assert_eq!(Service::ALL.map(|service| world.writes(service)), [1, 0, 1]);
}
