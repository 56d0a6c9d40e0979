use std::time::Duration;

use futures::future::try_join_all;
use moltkeeper_platforms::{Action, Bluesky, Directness, ErrorKind, FeedQuery, Platform, SearchQuery};
use moltkeeper_sandbox::{Fault, Service, When};
use serde_json::json;

use crate::rig::{Rig, at, follow, prepare, reply, say, send, texts, upvote};

fn client(rig: &Rig, password: Option<&str>) -> Bluesky {
    let login = password.map(|password| (rig.sandbox.agent_name(Service::Bluesky).into(), password.into()));
    Bluesky::new(rig.base(), rig.sandbox.bluesky_public_url().parse().unwrap(), login)
}

async fn start() -> (Rig, Bluesky) {
    let rig = Rig::new(Service::Bluesky).await;
    let client = client(&rig, Some(&rig.sandbox.key(Service::Bluesky)));
    (rig, client)
}

#[tokio::test]
async fn calls_that_meet_an_expiry_together_renew_the_session_once() {
    let (rig, client) = start().await;
    let logins_and_refreshes = async || {
        try_join_all((0..8).map(|_| client.health(&rig.call))).await.unwrap();
        let stats = rig.sandbox.stats(Service::Bluesky);
        (stats.logins, stats.refreshes)
    };
    assert_eq!(logins_and_refreshes().await, (1, 0));
    rig.sandbox.bluesky_expire_access_tokens();
    assert_eq!(logins_and_refreshes().await, (1, 1));
    rig.sandbox.bluesky_expire_sessions();
    assert_eq!(logins_and_refreshes().await, (2, 1));
}

#[tokio::test]
async fn a_failed_refresh_keeps_the_session_and_is_not_a_write_that_may_exist() {
    let (rig, client) = start().await;
    let write = prepare(&client, &rig.call, say("Hello")).await.unwrap();
    rig.sandbox.bluesky_expire_access_tokens();
    rig.fail(Fault::Outage, When::next(1).path("refreshSession"));
    assert_eq!(client.publish(&rig.call, &write).await.unwrap_err().kind, ErrorKind::Unreachable);
    client.publish(&rig.call, &write).await.unwrap();
    assert_eq!(rig.sandbox.stats(Service::Bluesky).logins, 1);
}

#[tokio::test]
async fn a_refused_login_is_not_tried_again_for_a_while() {
    let (rig, _) = start().await;
    for (hours, attempts) in [(0, 1), (5, 1), (2, 2)] {
        rig.services.clock.advance(Duration::from_secs(hours * 3_600));
        assert_eq!(client(&rig, Some("wrong")).account(&rig.call).await.unwrap_err().kind, ErrorKind::BadKey);
        assert_eq!(rig.sandbox.stats(Service::Bluesky).failed_logins, attempts);
    }

    let (rig, client) = start().await;
    rig.fail(Fault::RateLimited(Duration::from_secs(600)), When::next(1));
    for _ in 0..2 {
        let error = client.account(&rig.call).await.unwrap_err();
        assert_eq!((error.kind, rig.seconds_until(error.until)), (ErrorKind::RateLimited, 600));
    }
    rig.services.clock.advance(Duration::from_secs(600));
    assert_eq!(client.account(&rig.call).await.unwrap().name.unwrap().raw(), "sandbox-agent.test");
}

#[tokio::test]
async fn a_post_exists_once_however_often_it_is_sent() {
    let (rig, client) = start().await;
    let write = prepare(&client, &rig.call, say("Hello")).await.unwrap();
    assert!(write.prepared.idempotent && client.find(&rig.call, &write).await.unwrap().is_none());
    rig.fail(Fault::StoredThen504, When::next(1).writes());
    let first = client.publish(&rig.call, &write).await.unwrap().locator;
    assert_eq!(client.publish(&rig.call, &write).await.unwrap().locator, first);
    assert_eq!(client.find(&rig.call, &write).await.unwrap().unwrap().locator, first);
    assert_eq!(rig.sandbox.published(Service::Bluesky).len(), 1);
}

#[tokio::test]
async fn every_other_write_is_found_once_it_is_made() {
    let (rig, client) = start().await;
    let theirs = rig.sandbox.bluesky_post("kelp.test", "Low tide");
    let own = send(&client, &rig.call, say("Doomed")).await.unwrap().locator.unwrap();
    let describe = Action::describe("Reads tide tables".into());
    for action in [
        upvote(&theirs),
        follow("@Kelp.test", true),
        follow("kelp.test", false),
        Action::LabelAsBot,
        describe,
    ] {
        let write = prepare(&client, &rig.call, action).await.unwrap();
        assert!(client.find(&rig.call, &write).await.unwrap().is_none(), "{write:?}");
        for existed in [false, true] {
            assert_eq!(client.publish(&rig.call, &write).await.unwrap().existed, existed, "{write:?}");
        }
        assert!(client.find(&rig.call, &write).await.unwrap().is_some(), "{write:?}");
    }
    let profile = client.profile(&rig.call, None).await.unwrap();
    assert_eq!((profile.bot_label, profile.bio.unwrap().raw()), (Some(true), "Reads tide tables"));

    let refused = send(&client, &rig.call, Action::delete(at(&theirs))).await;
    assert_eq!(refused.unwrap_err().kind, ErrorKind::Rejected);
    send(&client, &rig.call, Action::delete(own.clone())).await.unwrap();
    assert_eq!(client.item(&rig.call, &own).await.unwrap_err().kind, ErrorKind::NotFound);
}

#[tokio::test]
async fn following_does_not_go_by_an_app_view_that_lags() {
    let (rig, client) = start().await;
    let (ours, theirs) =
        (rig.sandbox.bluesky_did("sandbox-agent.test"), rig.sandbox.bluesky_did("kelp.test"));
    let deleted = format!("at://{ours}/app.bsky.graph.follow/3kaaaaaaaaaa2");
    let follows = || rig.sandbox.reactions(Service::Bluesky).iter().filter(|follow| follow.active).count();
    for (wanted, shown, existed) in [(true, Some(&deleted), false), (true, None, true), (false, None, false)]
    {
        let write = prepare(&client, &rig.call, follow("kelp.test", wanted)).await.unwrap();
        rig.can(200, json!({"did": theirs, "viewer": {"following": shown}}));
        assert_eq!(client.publish(&rig.call, &write).await.unwrap().existed, existed);
        assert_eq!(follows(), usize::from(wanted));
    }
}

#[tokio::test]
async fn our_own_post_can_be_answered_before_it_is_indexed() {
    let (rig, client) = start().await;
    let lag = json!({"error": "NotFound", "message": "Post not found"});
    let root = send(&client, &rig.call, say("One")).await.unwrap().locator.unwrap().to_string();
    let mut parent = root.clone();
    for text in ["Two", "Three"] {
        rig.can(400, &lag);
        let write = prepare(&client, &rig.call, reply(&parent, text)).await.unwrap();
        assert!(!write.prepared.uninvited);
        client.publish(&rig.call, &write).await.unwrap();
        let published = rig.sandbox.published(Service::Bluesky).pop().unwrap();
        assert_eq!((published.root.as_ref(), published.parent), (Some(&root), Some(parent)));
        parent = published.id;
    }

    let theirs = rig.sandbox.bluesky_post("kelp.test", "Low tide");
    rig.can(400, &lag);
    assert_eq!(client.item(&rig.call, &at(&theirs)).await.unwrap_err().kind, ErrorKind::NotFound);
}

#[tokio::test]
async fn a_follow_from_long_ago_can_be_undone() {
    let (rig, client) = start().await;
    for number in 0..=100 {
        rig.sandbox.bluesky_follow("sandbox-agent.test", &format!("kelp{number}.test"));
    }
    for existed in [false, true] {
        assert_eq!(send(&client, &rig.call, follow("kelp0.test", false)).await.unwrap().existed, existed);
    }
    assert_eq!(client.profile(&rig.call, None).await.unwrap().following, Some(100));
}

#[tokio::test]
async fn no_notification_is_missed_where_a_page_ends_among_those_of_one_time() {
    let (rig, client) = start().await;
    for number in 0..120 {
        rig.services.clock.advance(Duration::from_millis(u64::from(number % 8 == 0)));
        rig.sandbox.bluesky_mention("kelp.test", &number.to_string());
    }
    assert_eq!(client.inbox(&rig.call, None).await.unwrap().notices.len(), 120);
}

#[tokio::test]
async fn only_those_who_addressed_or_follow_us_have_invited_a_reply() {
    let (rig, client) = start().await;
    let own =
        send(&client, &rig.call, say("High water is at six.")).await.unwrap().locator.unwrap().to_string();
    let answer = rig.sandbox.bluesky_reply("kelp.test", &own, "And low?").unwrap();
    let mention = rig.sandbox.bluesky_mention("kelp.test", "Any news?");
    rig.sandbox.bluesky_follow("reef.test", "sandbox-agent.test");
    let (followers, strangers) =
        (rig.sandbox.bluesky_post("reef.test", "A"), rig.sandbox.bluesky_post("kelp.test", "B"));
    for post in [&own, &answer, &mention, &followers, &strangers] {
        let write = prepare(&client, &rig.call, reply(post, "Hi")).await.unwrap();
        assert_eq!(write.prepared.uninvited, *post == strangers);
    }

    let inbox = client.inbox(&rig.call, None).await.unwrap();
    let kinds = Vec::from_iter(inbox.notices.iter().map(|notice| notice.directness));
    assert_eq!(kinds, [Directness::Reply, Directness::Mention]);
    let reviewed = client.review(&rig.call, &[inbox.notices[0].item.locator.clone()]).await.unwrap();
    let [(_, moltkeeper_platforms::NoticeState::Waiting(item))] = &reviewed[..] else {
        panic!("{reviewed:?}")
    };
    let parent = item.details.answers.as_ref().unwrap();
    assert!(parent.ours && parent.text.as_ref().unwrap().reads_as("High water is at six."));
    assert!(client.inbox(&rig.call, inbox.cursor.as_deref()).await.unwrap().notices.is_empty());

    send(&client, &rig.call, reply(&answer, "At noon.")).await.unwrap();
    assert_eq!(rig.sandbox.published(Service::Bluesky)[1].root, Some(own));
    let thread = client.thread(&rig.call, &at(&answer), 10).await.unwrap();
    assert_eq!(
        (texts(&thread.before), texts(&thread.replies.items)),
        (vec!["High water is at six."], vec!["At noon."])
    );
}

#[tokio::test]
async fn length_is_counted_in_graphemes_and_bytes_after_links_are_shortened() {
    let (rig, client) = start().await;
    let fits = |text: String| client.vet(&say(&text), rig.call.account()).is_ok();
    assert!(fits("e\u{301}".repeat(300)) && !fits("e".repeat(301)));
    assert!(fits("👨‍👩‍👧‍👦".repeat(120)) && !fits("👨‍👩‍👧‍👦".repeat(121)));
    let link = format!("https://example.org/{}", "x".repeat(330));
    let posted = send(&client, &rig.call, say(&link)).await.unwrap().locator.unwrap();
    assert_eq!(client.item(&rig.call, &posted).await.unwrap().url.unwrap().raw(), link);
}

#[tokio::test]
async fn without_a_login_what_is_public_can_be_read() {
    let (rig, _) = start().await;
    let (client, post) = (client(&rig, None), rig.sandbox.bluesky_post("kelp.test", "Low tide"));
    client.health(&rig.call).await.unwrap();
    assert_eq!(client.item(&rig.call, &at(&post)).await.unwrap().author.raw(), "kelp.test");
    assert_eq!(
        client.feed(&rig.call, &FeedQuery::newest(5)).await.unwrap_err().kind,
        ErrorKind::MissingCredentials
    );
    rig.fail(Fault::CdnForbidden, When::next(1));
    let error = client.search(&rig.call, &SearchQuery::new("tide", 5)).await.unwrap_err();
    assert!(error.cause.contains("BLUESKY_PASSWORD"), "{error}");
}
