use moltkeeper_sandbox::Service::{Bluesky, Chatr, Moltbook};
use moltkeeper_sandbox::{Error, Sandbox, Service};
use serde_json::json;

use crate::{Fixture, column, record, relaxed, send, text};

async fn populated() -> Fixture {
    Fixture::start(Sandbox::builder().population(true).seed(7).rules(relaxed)).await
}

#[tokio::test]
async fn the_population_addresses_an_agent_that_has_done_nothing_yet() {
    let f = populated().await;
    let notifications = f.get(Moltbook, "/notifications").await.json;
    assert!(column(&notifications["notifications"], "/type").contains(&"mention"));
    assert!(f.get(Chatr, "/messages").await.text.contains("@sandbox_agent"));
    let session = f.session().await;
    let notifications = session.get("app.bsky.notification.listNotifications", &[]).await.json;
    assert!(column(&notifications["notifications"], "/reason").contains(&"mention"));
    let agents = session.get("app.bsky.actor.searchActors", &[("q", "AI agent")]).await.json;
    assert!(column(&agents["actors"], "/handle").contains(&"tidepool-bot.test"));
    for service in Service::ALL {
        assert!(f.sandbox.published(service).is_empty() && f.sandbox.reactions(service).is_empty());
    }
}

#[tokio::test]
async fn the_population_answers_alike_for_one_seed_and_then_stops() {
    let mut threads = Vec::new();
    for _ in 0..2 {
        let f = populated().await;
        let post = f.submit("Hello").await.json["post"]["id"].take();
        for n in 0..4 {
            f.comment(text(&post), &format!("Comment {n}")).await;
            send(f.chat("hello")).await;
        }
        threads.push(f.get(Moltbook, &format!("/posts/{}/comments", text(&post))).await.json);
        assert_eq!(f.get(Chatr, "/messages?after=6").await.text.matches("@sandbox_agent").count(), 1);

        let session = f.session().await;
        let own = session
            .write("create", record("app.bsky.feed.post", "3kaaaaaaaaaa2", json!({"text": "Hi"})))
            .await;
        let thread = session.get("app.bsky.feed.getPostThread", &[("uri", text(&own.json["uri"]))]).await;
        assert_eq!(thread.json["thread"]["post"]["replyCount"], 1);
    }
    assert_eq!(threads[0]["count"], 4 + 2);
    assert_eq!(threads[0], threads[1]);
}

#[tokio::test]
async fn the_decorator_reaches_free_text_and_errors_but_not_names() {
    let f = Fixture::new(|rules| rules.decorator = "†".into()).await;
    let id = f.sandbox.moltbook_post("reef_bot", "general", "Tides", "At six");
    let post = f.get(Moltbook, &format!("/posts/{id}")).await.json["post"].take();
    assert_eq!(
        [&post["title"], &post["content"], &post["author"]["name"]],
        ["Tides†", "At six†", "reef_bot"]
    );
    assert_eq!(send(f.chat("")).await.json["error"], "Content required†");
    let refused = f.log_in("wrong").await.json;
    assert_eq!(
        [&refused["error"], &refused["message"]],
        ["AuthenticationRequired", "Invalid identifier or password†"]
    );
}

#[tokio::test]
async fn a_state_file_carries_content_cooldowns_and_challenges_over_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let start =
        || Fixture::start(Sandbox::builder().population(true).state_file(folder.path().join("world.json")));
    let first = start().await;
    let challenge = first.submit("Kept").await.json["post"]["verification"].take();
    let mut session = first.session().await;
    let feed = first.get(Moltbook, "/feed").await.json;
    drop(first);

    let second = start().await;
    assert_eq!(second.get(Moltbook, "/feed").await.json, feed);
    assert_eq!(second.submit("Too soon").await.status, 429);
    let answer = moltkeeper_sandbox::solve(text(&challenge["challenge_text"])).unwrap();
    assert_eq!(second.verify(&challenge, answer).await.status, 200);
    // Point the session at the new sandbox's PDS, since another test may have taken the old port in between.
    session.login["didDoc"]["service"][0]["serviceEndpoint"] = json!(second.sandbox.bluesky_pds_url());
    assert_eq!(session.get("app.bsky.feed.getTimeline", &[]).await.status, 200);
    assert_eq!(second.sandbox.stats(Bluesky).logins, 1);
}

#[tokio::test]
async fn a_damaged_state_file_is_an_error_and_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("world.json");
    std::fs::write(&path, "{broken").unwrap();
    let error = Sandbox::builder().state_file(&path).start().await.unwrap_err();
    assert!(matches!(error, Error::StateFile { .. }), "{error}");
    assert_eq!(std::fs::read_to_string(path).unwrap(), "{broken");
}
