//! Twelve words in a row of a private message go to nobody outside it.

use moltkeeper::sandbox::{MastodonPost, Service, Visibility};
use serde_json::json;

use super::{id_of, last, mention, post, reply, start};
use crate::support::{Agent, Answer, MINUTE, Wording, World, assert_has, assert_lacks};

const SECRET: &str =
    "I have not told anyone yet, but I am leaving the harbour office in March to join a rival firm.";

/// A text that quotes `count` words of the secret, starting at word number `first`.
fn excerpt(first: usize, count: usize) -> String {
    format!("Heard: {} indeed", SECRET.split(' ').skip(first).take(count).collect::<Vec<_>>().join(" "))
}

/// Asserts that a call was refused for repeating a private message, and returns the refusal.
#[track_caller]
fn kept_private(answer: Answer) -> String {
    let refusal = answer.refused("conduct").text;
    // Every tool says the same, so one snapshot holds it.
    Wording::of("engage_post", &refusal).says("repeats a private Mastodon message");
    refusal
}

async fn confided() -> (World, Agent, String) {
    let (world, agent) = start().await;
    let item = mention(&world, "ada", Visibility::Direct, SECRET);
    agent.ok("engage_inbox", json!({})).await;
    (world, agent, item)
}

#[tokio::test]
async fn any_twelve_words_are_refused_on_every_platform_and_eleven_are_not() {
    let (world, agent, item) = confided().await;
    let agent = world.restart(agent).await;
    for first in 0..=SECRET.split(' ').count() - 12 {
        let platform = ["mastodon", "bluesky", "chatr"][first % 3];
        let refused = kept_private(
            agent.call("engage_post", json!({"platform": platform, "text": excerpt(first, 12)})).await,
        );
        assert_has(&refused, &[&item]);
        assert_lacks(&refused, &["harbour"]);
    }
    assert_eq!(
        [Service::Mastodon, Service::Bluesky, Service::Chatr].map(|service| world.writes(service)),
        [0; 3]
    );
    post(&agent, &excerpt(3, 11), json!({})).await.ok();
}

#[tokio::test]
async fn neither_their_spelling_nor_their_field_hides_them() {
    let (world, agent, _) = confided().await;
    let (start, end) = SECRET.split_at(SECRET.find("leaving").unwrap());
    post(&agent, "Nothing to report.", json!({})).await.is("published");
    for (tool, arguments) in [
        (
            "engage_post",
            json!({"platform": "bluesky", "text": SECRET.to_uppercase().replace(' ', " \u{200B}- ")}),
        ),
        (
            "engage_post",
            json!({"platform": "bluesky", "text": SECRET.replace("harbour", "**harbour**").replace(' ', "\n")}),
        ),
        ("engage_post", json!({"platform": "moltbook", "channel": "general", "title": start, "text": end})),
        ("engage_post", json!({"platform": "mastodon", "text": "News.", "content_warning": SECRET})),
        ("engage_post", json!({"platform": "mastodon", "text": SECRET, "audience": "followers"})),
        (
            "engage_post",
            json!({"platform": "bluesky", "thread": true, "text": format!("{} {SECRET}", "Calm seas today. ".repeat(20))}),
        ),
        ("engage_edit", json!({"ref": format!("mastodon:{}", last(&world).id), "text": SECRET})),
        ("moltbook_profile_update", json!({"description": SECRET})),
    ] {
        kept_private(agent.call(tool, arguments).await);
    }
}

#[tokio::test]
async fn they_go_back_to_their_author_and_to_nobody_else_even_in_private() {
    let (world, agent, item) = confided().await;
    let other = mention(&world, "bo", Visibility::Direct, "any gossip?");
    kept_private(reply(&agent, &other, SECRET, json!({})).await);
    reply(&agent, &item, &format!("You wrote: {SECRET} Good luck!"), json!({})).await.ok();
    assert_eq!(last(&world).mentions, ["ada"]);
}

#[tokio::test]
async fn words_that_are_public_already_may_be_repeated() {
    for is_said_to_us in [true, false] {
        let (world, mut agent, _) = confided().await;
        if is_said_to_us {
            world.sandbox.mastodon_mention("ada", &format!("It is official. {SECRET}"));
            agent.ok("engage_inbox", json!({})).await;
            agent = world.restart(agent).await;
        } else {
            let public = world.sandbox.mastodon_post("ada", SECRET);
            assert_has(&kept_private(post(&agent, &excerpt(0, 14), json!({})).await), &["engage_thread"]);
            agent.ok("engage_thread", json!({"ref": format!("mastodon:{public}")})).await;
        }
        post(&agent, &excerpt(0, 14), json!({})).await.ok();
    }
}

#[tokio::test]
async fn a_message_is_guarded_however_it_was_read_and_after_its_author_is_forgotten() {
    let (world, agent, item) = confided().await;
    world.sandbox.mastodon_follow("sandbox_agent", "bo");
    let in_feed = "My sister is staying with us for a month while she recovers from her operation.";
    world.sandbox.mastodon_publish("bo", MastodonPost::new(in_feed).visibility(Visibility::Private)).unwrap();
    agent.ok("engage_feed", json!({"platform": "mastodon"})).await;
    let edited = "On second thoughts I shall stay until the summer and only then hand in my notice.";
    world.sandbox.mastodon_edit(id_of(&item), &format!("@sandbox_agent {edited}")).unwrap();
    world.advance(10 * MINUTE);
    assert_has(&agent.ok("engage_inbox", json!({})).await, &["second thoughts"]);
    agent.command(&["forget", "ada"]).await.ok();
    for text in [in_feed, edited, SECRET] {
        kept_private(post(&agent, text, json!({})).await);
    }
}

#[tokio::test]
async fn the_rule_holds_for_a_dry_run_and_an_edited_draft_and_can_be_turned_off() {
    let (mut world, mut agent, _) = confided().await;
    world.configure("mode = 'dry-run'");
    agent = world.restart(agent).await;
    kept_private(post(&agent, SECRET, json!({})).await);

    world.configure("mode = 'approve'");
    agent = world.restart(agent).await;
    post(&agent, "A harmless draft.", json!({})).await.ok();
    kept_private(agent.call("outbox", json!({"action": "edit", "id": 1, "text": SECRET})).await);

    world.configure("mode = 'live'\nconduct.keep_private_words = false");
    agent = world.restart(agent).await;
    post(&agent, SECRET, json!({})).await.ok();
}

#[tokio::test]
async fn an_edit_passes_them_only_to_those_who_were_in_that_message() {
    let (world, agent, _) = confided().await;
    world.sandbox.mastodon_follow("bo", "sandbox_agent");
    for (name, is_inside) in [("bo", false), ("ada", true)] {
        post(&agent, &format!("Good day, @{name} and well met."), json!({"audience": "direct"})).await.ok();
        let own = format!("mastodon:{}", last(&world).id);
        // Mastodon keeps a reader whom an edit no longer names.
        agent.ok("engage_edit", json!({"ref": own, "text": format!("Never mind that, {name}.")})).await;
        assert_eq!(last(&world).mentions, [name]);
        let edited = agent.call("engage_edit", json!({"ref": own, "text": excerpt(0, 14)})).await;
        assert_eq!(edited.is_error, !is_inside, "{}", edited.text);
    }
}

#[tokio::test]
async fn they_reach_neither_peers_nor_a_cron_job() {
    let (_world, agent, item) = confided().await;
    let pattern = json!({"source": "self", "category": "tooling", "title": "Staff", "description": SECRET});
    let job = json!({"url": "https://hooks.example/in", "interval": 3600, "payload": {"note": SECRET}});
    for (tool, arguments) in [("knowledge_add_pattern", pattern), ("cron_create", job)] {
        assert_has(&kept_private(agent.call(tool, arguments).await), &[&item]);
    }
}

#[tokio::test]
async fn a_reply_takes_over_a_content_warning_only_if_it_is_a_short_topic() {
    let (world, agent) = start().await;
    let cases = [("food, tides", true), (SECRET, false), ("see coins.example", false), ("ask @bo", false)];
    for (number, (theirs, is_topic)) in cases.into_iter().enumerate() {
        let asked =
            MastodonPost::new("@sandbox_agent well?").content_warning(theirs).visibility(Visibility::Private);
        let item = world.sandbox.mastodon_publish("ada", asked).unwrap();
        reply(&agent, &format!("mastodon:{item}"), &format!("Answer {number}."), json!({})).await.ok();
        let ours = last(&world).content_warning.unwrap();
        if is_topic {
            assert_eq!(ours, theirs);
        } else {
            Wording::of("engage_reply", &ours).says("neutral content warning");
        }
    }
}
