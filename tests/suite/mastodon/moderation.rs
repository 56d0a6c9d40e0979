//! What the server only marks as hidden is neither listed nor answered.

use moltkeeper::sandbox::{MastodonPost, Service, Visibility};
use serde_json::{Value, json};

use super::{id_of, mention, post, reply, start};
use crate::support::{MINUTE, assert_lacks};

/// Who wrote the items of a result, in alphabetical order.
fn authors(result: Value) -> Vec<String> {
    let items = result["items"].as_array().unwrap();
    let mut names = Vec::from_iter(items.iter().map(|item| item["author"].as_str().unwrap().to_owned()));
    names.sort();
    names
}

#[tokio::test]
async fn limited_filtered_and_muted_mentions_are_left_out_and_left_alone() {
    let (world, agent) = start().await;
    world.sandbox.mastodon_set_limited("troll", true);
    world.sandbox.mastodon_filter("crypto", "hide", &["notifications", "thread", "public"]);
    let hidden =
        [("troll", "limited"), ("seller", "filtered"), ("bore", "muted_thread")].map(|(name, why)| {
            let words = if name == "seller" { "unwanted crypto" } else { "unwanted words" };
            (mention(&world, name, Visibility::Public, words), why)
        });
    world.sandbox.mastodon_mute_thread(id_of(&hidden[2].0)).unwrap();
    mention(&world, "ada", Visibility::Public, "wanted words");

    assert_eq!(authors(agent.data("engage_inbox", json!({})).await), ["ada"]);
    for more in [json!({"channel": "public"}), json!({"query": "wanted"})] {
        let feed = agent.data("engage_feed", super::with(json!({"platform": "mastodon"}), more)).await;
        assert_eq!(authors(feed), ["ada"]);
    }
    for (item, why) in hidden {
        let thread = agent.data("engage_thread", json!({"ref": item})).await;
        assert_eq!(thread["item"]["withheld"], why);
        assert_lacks(&thread.to_string(), &["unwanted"]);
        for answer in [
            reply(&agent, &item, "Go on.", json!({})).await,
            post(&agent, "Look.", json!({"quote": item})).await,
            agent.call("engage_like", json!({"ref": item})).await,
        ] {
            answer.refused("rejected").says("post that Mastodon hides");
        }
    }
    assert_eq!(world.writes(Service::Mastodon), 0);
}

#[tokio::test]
async fn a_followed_account_a_mere_warning_and_a_filter_for_elsewhere_hide_no_mention() {
    let (world, agent) = start().await;
    world.sandbox.mastodon_set_limited("ada", true);
    world.sandbox.mastodon_follow("sandbox_agent", "ada");
    world.sandbox.mastodon_filter("storm", "warn", &["notifications"]);
    world.sandbox.mastodon_filter("ferry", "hide", &["public"]);
    for (name, text) in [("ada", "well?"), ("bo", "is a storm due?"), ("cy", "is the ferry due?")] {
        let item = mention(&world, name, Visibility::Public, text);
        assert_eq!(authors(agent.data("engage_inbox", json!({})).await), [name]);
        reply(&agent, &item, &format!("You ask: {text} Yes."), json!({})).await.ok();
    }
}

#[tokio::test]
async fn a_waiting_mention_leaves_the_inbox_once_its_author_is_limited() {
    let (world, agent) = start().await;
    mention(&world, "troll", Visibility::Public, "well?");
    assert_eq!(agent.data("engage_inbox", json!({})).await["total"], 1);
    world.sandbox.mastodon_set_limited("troll", true);
    world.advance(10 * MINUTE);
    assert_eq!(agent.data("engage_inbox", json!({})).await["total"], 0);
}

#[tokio::test]
async fn hidden_words_do_not_come_in_as_a_quote_a_parent_or_a_reply() {
    let (world, agent) = start().await;
    let [muted, limited] = ["bore", "troll"].map(|name| world.sandbox.mastodon_post(name, "Unwanted words."));
    world.sandbox.mastodon_mute("bore");
    world.sandbox.mastodon_set_limited("troll", true);
    let asking = |text: &str| MastodonPost::new(format!("@sandbox_agent {text}"));
    world.sandbox.mastodon_publish("ada", asking("is this so?").quoting(muted)).unwrap();
    world.sandbox.mastodon_publish("bo", asking("and that?").quoting(&limited)).unwrap();
    let answer = world.sandbox.mastodon_publish("cy", asking("what of it?").reply_to(limited)).unwrap();
    world.sandbox.mastodon_reply("troll", &answer, "Unwanted too.").unwrap();

    let inbox = agent.data("engage_inbox", json!({})).await;
    let thread = agent.data("engage_thread", json!({"ref": format!("mastodon:{answer}")})).await;
    assert_lacks(&format!("{inbox}{thread}"), &["Unwanted"]);
    assert_eq!((&inbox["total"], &thread["thread"]["withheld_replies"]), (&json!(3), &json!(1)));
}
