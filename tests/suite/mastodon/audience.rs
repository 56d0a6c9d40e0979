//! A reply is never wider than what it answers, and what is private is shown as such.

use moltkeeper::sandbox::{MastodonPost, Service, Visibility};
use serde_json::json;

use super::{id_of, last, mention, post, reply, start, stored};
use crate::support::{Browser, Daemon, Wording, World, assert_has, sentence};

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
    for (rank, (parent, parents_word)) in NARROW_TO_WIDE.into_iter().enumerate() {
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
                let refused = answer.refused("conduct").wording().hiding(word, "wider");
                refused.hiding(parents_word, "narrower").says("wider than its parent");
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
        let answer = reply(&agent, &item, &format!("Let me ask {outsider} about it."), json!({})).await;
        answer.refused("conduct").wording().hiding(&outsider[1..], "name").says("outsider named in private");
    }
    assert_eq!(world.writes(Service::Mastodon), 0);
    reply(&agent, &item, "Ask away, and @bo too.", json!({})).await.ok();
    assert_eq!(last(&world).mentions, ["ada", "bo"]);

    let edit = json!({"ref": format!("mastodon:{}", last(&world).id), "text": "Ask away, @cy knows too."});
    agent.call("engage_edit", edit).await.refused("conduct").says("outsider named in private");
    post(&agent, "Look at this.", json!({"quote": item}))
        .await
        .refused("conduct")
        .says("quote of a direct message");
}

#[tokio::test]
async fn a_direct_post_goes_only_to_someone_who_has_addressed_or_followed_us() {
    let (world, agent) = start().await;
    world.sandbox.mastodon_post("stranger", "Minding my own business.");
    world.sandbox.mastodon_follow("ada", "sandbox_agent");
    let direct = || json!({"audience": "direct"});
    post(&agent, "A note to nobody.", direct()).await.refused("conduct").says("direct post to nobody");
    post(&agent, "@stranger a word in private?", direct())
        .await
        .refused("conduct")
        .says("direct post to a stranger");
    post(&agent, "@ada the figures are ready.", direct())
        .await
        .has(json!({"audience": "direct"}))
        .says("direct post");
    assert_eq!((stored(&world).len(), last(&world).visibility), (1, Some(Visibility::Direct)));
}

#[tokio::test]
async fn a_platform_with_one_audience_refuses_any_other_before_sending() {
    let (world, agent) = start().await;
    for platform in ["bluesky", "chatr"] {
        let with = |audience| json!({"platform": platform, "text": format!("Hello, {platform}."), "audience": audience});
        let refused = agent.call("engage_post", with("followers")).await.refused("unsupported");
        refused.wording().hiding(platform, "platform").says("audience on a platform that has only one");
        agent.ok("engage_post", with("public")).await;
        let retry = json!({"platform": platform, "text": format!("Hello, {platform}.")});
        agent.call("engage_post", retry).await.is("already");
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

    let feed = daemon.call("engage_feed", json!({"platform": "mastodon"})).await.succeeded();
    feed.wording().about("Moving house").says("post for followers");
    for tool in ["engage_inbox", "session_begin", "engage_recall"] {
        daemon
            .call(tool, json!({}))
            .await
            .succeeded()
            .wording()
            .about("gauge is broken")
            .says("direct mention");
    }
    daemon.call("engage_thread", json!({"ref": item})).await.succeeded().says("direct mention");
    assert_eq!(world.data("engage_inbox", json!({})).await["items"][0]["audience"], "direct");
    let page = async |path| Wording::of("dashboard", &browser.open(path).await);
    page("/dashboard/inbox").await.about(" direct").says("direct mention in the inbox");

    daemon.call("engage_reply", json!({"ref": item, "text": "I will keep that quiet."})).await.ok();
    let drafts = world.cli(&["outbox"]).await.succeeded();
    drafts.wording().about("direct").says("direct reply");
    assert_has(&drafts.text, &["@ada I will"]);
    page("/dashboard/outbox/1").await.about(" direct").says("direct reply as a draft");
    assert_has(&browser.open("/dashboard/outbox/1").await, &["@ada I will"]);
    world.cli(&["outbox", "approve", "1"]).await.ok();
    daemon.call("outbox", json!({"action": "send"})).await.ok();
    let recalled = daemon.call("engage_recall", json!({"query": "quiet"})).await.succeeded();
    recalled.wording().about("keep that quiet").says("direct reply");
    world.cli(&["said"]).await.succeeded().says("direct reply");
    page("/dashboard/said").await.about(" direct").says("direct reply among what was said");

    world.sandbox.mastodon_mention("cy", "and in public?");
    daemon.call("engage_inbox", json!({})).await.succeeded().says("public mention on Mastodon");
    daemon.stop().await;
}

#[tokio::test]
async fn a_reply_to_our_own_post_is_no_way_to_write_to_a_stranger_in_private() {
    let (world, agent) = start().await;
    world.sandbox.mastodon_post("bo", "Hello.");
    post(&agent, "A start.", json!({})).await.ok();
    let own = format!("mastodon:{}", last(&world).id);
    let answer = reply(&agent, &own, "@bo a word with you.", json!({"audience": "direct"})).await;
    answer.refused("conduct").says("direct reply to a stranger under our own post");
    assert_eq!(world.writes(Service::Mastodon), 1);
}
