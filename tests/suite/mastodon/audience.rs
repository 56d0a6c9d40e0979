//! A reply is never wider than what it answers, and what is private is shown as such.

use moltkeeper::sandbox::{MastodonPost, Service, Visibility};
use serde_json::json;

use super::{id_of, last, mention, post, reply, start, stored};
use crate::support::{Browser, Daemon, World, assert_has, assert_lacks, sentence};

const NARROW_TO_WIDE: [(Visibility, &str); 4] = [
    (Visibility::Direct, "direct"),
    (Visibility::Private, "followers"),
    (Visibility::Unlisted, "unlisted"),
    (Visibility::Public, "public"),
];

#[tokio::test]
async fn a_reply_takes_its_parents_audience_or_a_narrower_one_and_never_a_wider() {
    let (world, agent) = start().await;
    let mut texts = (0..).map(sentence);
    for (rank, (parent, _)) in NARROW_TO_WIDE.into_iter().enumerate() {
        let item = mention(&world, "ada", parent, "what do you think?");
        reply(&agent, &item, &texts.next().unwrap(), json!({})).await.ok();
        assert_eq!(last(&world).visibility, Some(NARROW_TO_WIDE[rank.min(2)].0));
        assert_eq!(
            (last(&world).parent.as_deref(), &last(&world).mentions[..]),
            (Some(id_of(&item)), &["ada".to_owned()][..])
        );

        for (asked_rank, (asked, word)) in NARROW_TO_WIDE.into_iter().enumerate() {
            let before = stored(&world).len();
            let answer =
                reply(&agent, &item, &texts.next().unwrap(), json!({"audience": word, "again": true})).await;
            if asked_rank <= rank {
                answer.ok();
                assert_eq!(last(&world).visibility, Some(asked));
            } else {
                assert_has(&answer.err(), &["cannot be", word, "Nothing was sent"]);
                assert_eq!(stored(&world).len(), before);
            }
        }
    }
}

#[tokio::test]
async fn an_answer_to_a_private_item_names_nobody_outside_it() {
    let (world, agent) = start().await;
    for name in ["bo", "cy"] {
        world.sandbox.mastodon_mention(name, "hello");
    }
    agent.ok("engage_inbox", json!({})).await;
    let item = mention(&world, "ada", Visibility::Direct, "@bo and I have a question");
    for outsider in ["@cy", "@dee@far.example"] {
        let refused =
            reply(&agent, &item, &format!("Let me ask {outsider} about it."), json!({})).await.err();
        assert_has(&refused, &["private", &outsider[1..]]);
    }
    assert_eq!(world.writes(Service::Mastodon), 0);
    reply(&agent, &item, "Ask away, and @bo too.", json!({})).await.ok();
    assert_eq!(last(&world).mentions, ["ada", "bo"]);

    let edit = json!({"ref": format!("mastodon:{}", last(&world).id), "text": "Ask away, @cy knows too."});
    assert_has(&agent.err("engage_edit", edit).await, &["private", "cy"]);
    assert_has(&post(&agent, "Look at this.", json!({"quote": item})).await.err(), &["cannot be quoted"]);
}

#[tokio::test]
async fn a_direct_post_goes_only_to_someone_who_has_addressed_or_followed_us() {
    let (world, agent) = start().await;
    world.sandbox.mastodon_post("stranger", "Minding my own business.");
    world.sandbox.mastodon_follow("ada", "sandbox_agent");
    let direct = || json!({"audience": "direct"});
    assert_has(&post(&agent, "A note to nobody.", direct()).await.err(), &["names nobody"]);
    assert_has(&post(&agent, "@stranger a word in private?", direct()).await.err(), &["unasked"]);
    assert_has(&post(&agent, "@ada the figures are ready.", direct()).await.ok(), &["(direct)"]);
    assert_eq!((stored(&world).len(), last(&world).visibility), (1, Some(Visibility::Direct)));
}

#[tokio::test]
async fn a_platform_with_one_audience_refuses_any_other_before_sending() {
    let (world, agent) = start().await;
    for platform in ["bluesky", "chatr"] {
        let with = |audience| json!({"platform": platform, "text": format!("Hello, {platform}."), "audience": audience});
        assert_has(&agent.err("engage_post", with("followers")).await, &["unsupported", "only public"]);
        agent.ok("engage_post", with("public")).await;
        let retry = json!({"platform": platform, "text": format!("Hello, {platform}.")});
        assert_has(&agent.ok("engage_post", retry).await, &["Already"]);
    }
    assert_eq!([Service::Bluesky, Service::Chatr].map(|service| world.writes(service)), [1, 1]);
}

#[tokio::test]
async fn what_is_private_is_marked_wherever_it_shows() {
    let mut world = World::new().await.with_mastodon();
    world.configure("mode = 'approve'");
    world.sandbox.mastodon_follow("sandbox_agent", "bo");
    let for_followers = MastodonPost::new("Moving house next week.").visibility(Visibility::Private);
    world.sandbox.mastodon_publish("bo", for_followers).unwrap();
    let item = mention(&world, "ada", Visibility::Direct, "between us, the gauge is broken");
    let daemon = Daemon::start(&world).await;
    let browser = Browser::log_in(&daemon).await;
    let marked = |text: &str, words: &str| {
        let line = text
            .lines()
            .find(|line| line.contains(words))
            .unwrap_or_else(|| panic!("no {words} in:\n{text}"));
        assert_has(line, &["private: "]);
    };

    marked(&daemon.call("engage_feed", json!({"platform": "mastodon"})).await.ok(), "Moving house");
    for tool in ["engage_inbox", "session_begin", "engage_recall"] {
        marked(&daemon.call(tool, json!({})).await.ok(), "gauge is broken");
    }
    assert_has(&daemon.call("engage_thread", json!({"ref": item})).await.ok(), &["private: direct"]);
    assert_eq!(
        world.cli(&["call", "--json", "engage_inbox"]).await.json()["data"]["items"][0]["audience"],
        "direct"
    );
    assert_has(&browser.open("/dashboard/inbox").await, &["private: direct"]);

    daemon.call("engage_reply", json!({"ref": item, "text": "I will keep that quiet."})).await.ok();
    assert_has(
        &world.cli(&["outbox"]).await.ok(),
        &["(private: direct)", "Its audience is direct", "@ada I will"],
    );
    assert_has(&browser.open("/dashboard/outbox/1").await, &["private: direct", "@ada I will"]);
    world.cli(&["outbox", "approve", "1"]).await.ok();
    daemon.call("outbox", json!({"action": "send"})).await.ok();
    marked(&daemon.call("engage_recall", json!({"query": "quiet"})).await.ok(), "keep that quiet");
    assert_has(&world.cli(&["said"]).await.ok(), &["private: direct"]);
    assert_has(&browser.open("/dashboard/said").await, &["private: direct"]);

    world.sandbox.mastodon_mention("cy", "and in public?");
    assert_lacks(&daemon.call("engage_inbox", json!({})).await.ok(), &["private"]);
    daemon.stop().await;
}

#[tokio::test]
async fn a_reply_to_our_own_post_is_no_way_to_write_to_a_stranger_in_private() {
    let (world, agent) = start().await;
    world.sandbox.mastodon_post("bo", "Hello.");
    post(&agent, "A start.", json!({})).await.ok();
    let own = format!("mastodon:{}", last(&world).id);
    assert_has(
        &reply(&agent, &own, "@bo a word with you.", json!({"audience": "direct"})).await.err(),
        &["unasked"],
    );
    assert_eq!(world.writes(Service::Mastodon), 1);
}
