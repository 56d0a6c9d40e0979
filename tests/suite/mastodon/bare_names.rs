//! An `@name` without a host means the person in the conversation, and not a local namesake.

use moltkeeper::sandbox::{Service, Visibility};
use serde_json::json;

use super::{last, mention, post, reply, start, stored};
use crate::support::sentence;

#[tokio::test]
async fn a_bare_name_means_the_author_or_someone_whom_the_author_mentions() {
    let (world, agent) = start().await;
    for name in ["alice", "bo", "bo@other.example"] {
        world.sandbox.mastodon_set_bio(name, if name.contains('@') { "Sailor." } else { "#nobot" });
    }
    for (number, visibility) in (0..).zip([Visibility::Public, Visibility::Direct]) {
        let asked = mention(&world, "alice@far.example", visibility, "ask @bo@other.example too");
        let text = format!("@Alice, you and (@bo) are right. {}", sentence(number));
        let written = agent.data("engage_reply", json!({"ref": asked, "text": text})).await;
        assert_eq!(last(&world).mentions, ["alice@far.example", "bo@other.example"]);
        assert_eq!(written["warnings"], json!([]));

        let text = format!("@alice, only @bo is right. {}", sentence(number + 10));
        agent.ok("engage_edit", json!({"ref": written["ref"], "text": text})).await;
        assert_eq!(last(&world).mentions, ["alice@far.example", "bo@other.example"]);
    }
}

#[tokio::test]
async fn a_local_namesake_is_reached_by_its_full_name_or_outside_the_conversation() {
    let (world, agent) = start().await;
    world.sandbox.mastodon_follow("alice", "sandbox_agent");
    let asked = mention(&world, "alice@far.example", Visibility::Public, "who else?");
    reply(&agent, &asked, "Try @alice@mastodon.test as well.", json!({})).await.ok();
    assert_eq!(last(&world).mentions, ["alice@far.example", "alice"]);
    post(&agent, "Good morning, @alice.", json!({})).await.ok();
    assert_eq!(last(&world).mentions, ["alice"]);
}

#[tokio::test]
async fn the_checks_apply_to_the_person_who_is_meant_and_two_namesakes_are_refused() {
    let (world, agent) = start().await;
    for name in ["bo", "bo@one.example", "bo@two.example"] {
        world.sandbox.mastodon_set_bio(name, if name == "bo@one.example" { "#nobot" } else { "Sailor." });
    }
    let one = mention(&world, "ada", Visibility::Public, "ask @bo@one.example");
    reply(&agent, &one, "Well, @bo?", json!({}))
        .await
        .refused("conduct")
        .says("bare name of someone who wants no bots");
    let two = mention(&world, "cy", Visibility::Public, "ask @bo@one.example or @bo@two.example");
    reply(&agent, &two, "What say you, @bo?", json!({}))
        .await
        .refused("rejected")
        .says("bare name of two people");
    assert_eq!(world.writes(Service::Mastodon), 0);
}

#[tokio::test]
async fn a_name_means_the_same_in_the_last_part_of_a_chain() {
    let (world, agent) = start().await;
    world.sandbox.mastodon_set_bio("alice", "Someone else.");
    let asked = mention(&world, "alice@far.example", Visibility::Public, "at length, please");
    let text = format!("{} That is all, @alice.", "The tide comes in and then it goes out. ".repeat(32));
    reply(&agent, &asked, &text, json!({"thread": true})).await.ok();
    let mentions = Vec::from_iter(stored(&world).into_iter().map(|part| part.mentions.join(" ")));
    assert_eq!(mentions, ["alice@far.example", "", "alice@far.example"]);
}
