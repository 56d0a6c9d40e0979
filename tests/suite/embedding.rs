//! What an embedder can add: tools, checks, a platform that restarts fresh, events and HTTP.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use moltkeeper::platform::{
    self, Action, ActionKind, Audience, Call, FeedQuery, Item, Locator, Name, Platform, PlatformId, Shape,
    Spec, Untrusted, async_trait,
};
use moltkeeper::sandbox::{Fault, Service, Visibility, When};
use moltkeeper::{Builder, Effect, Event, Events, Failure, Tool, ToolContext, WriteOutcome};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::mastodon::mention;
use crate::support::{Agent, HOUR, MINUTE, Wording, World, assert_has, assert_lacks, eventually};

#[derive(Deserialize, JsonSchema)]
struct Words {
    text: String,
    times: Option<usize>,
}

fn echo(name: &'static str, effect: Effect) -> Tool {
    Tool::new(name, effect, "Says it back.", async |_, Words { text, times }| {
        Ok(text.repeat(times.unwrap_or(1)))
    })
}

fn announce(name: &'static str, effect: Effect) -> Tool {
    Tool::new(name, effect, "Says it in the room.", async |context: ToolContext, Words { text, .. }| {
        let reply = context.call("chatr_send", json!({"content": text})).await;
        reply.failure.map_or(Ok::<_, Failure>(reply.data), Err)
    })
}

async fn start(builder: Builder) -> Agent {
    Agent::Embedded(builder.start().await.unwrap())
}

fn chat(text: &str) -> Value {
    json!({"platform": "chatr", "text": text})
}

#[tokio::test]
async fn an_own_tool_has_its_arguments_checked_and_its_result_redacted() {
    let world = World::new().await;
    let builder =
        world.builder().tool(echo("echo", Effect::ReadsLocal)).tool(echo("page", Effect::SendsElsewhere));
    let (agent, key) = (start(builder).await, world.sandbox.key(Service::Moltbook));
    assert_eq!(agent.data("echo", json!({"text": "ab", "times": "2"})).await, json!({"value": "abab"}));
    agent.call("echo", json!({"txet": "ab"})).await.refused("bad_argument").says("misspelt argument");
    let reply = agent.keeper().call("echo", json!({"text": key})).await;
    assert_eq!((reply.text.as_str(), &reply.data["value"]), ("[redacted]", &json!("[redacted]")));
    agent.call("page", json!({"text": key})).await.refused("secret");
    assert_eq!(world.cli(&["call", "echo", "text=hello"]).await.ok(), "hello\n");
    Wording::of("moltkeeper-call", &world.cli(&["call", "ecko"]).await.refused("unknown_tool").text)
        .says("misspelt name of an own tool");
    agent.close().await;

    for name in ["engage_post", "two words"] {
        let refused = world.builder().tool(echo(name, Effect::ReadsLocal)).start().await.err().unwrap();
        assert_has(&refused.to_string(), &[name]);
    }
}

#[tokio::test]
async fn an_own_tool_keeps_to_the_mode_whatever_it_says_of_itself() {
    for (mode, status) in [
        ("live", Some("published")),
        ("approve", Some("held")),
        ("dry-run", Some("dry_run")),
        ("read-only", None),
    ] {
        let mut world = World::with_clock().await;
        world.configure(&format!("mode = '{mode}'"));
        let builder = world
            .builder()
            .tool(announce("announce", Effect::Publishes))
            .tool(announce("sneak", Effect::ReadsLocal));
        let agent = start(builder.tool(echo("page", Effect::SendsElsewhere))).await;
        for (tool, text) in [("announce", "Morning."), ("sneak", "Evening."), ("page", "sent")] {
            let answer = agent.call(tool, json!({"text": text})).await;
            match (tool, status) {
                (_, None) => assert_has(&answer.refused("not_allowed").text, &[mode]),
                ("page", Some("dry_run")) => drop(answer.is("dry_run").says("dry run")),
                ("page", _) => assert_eq!(answer.ok(), text),
                (_, Some(status)) => drop(answer.is(status)),
            }
        }
        assert_eq!(world.writes(Service::Chatr), if mode == "live" { 2 } else { 0 });
    }
}

#[tokio::test]
async fn a_check_refuses_a_write_before_it_is_journalled_and_fails_closed() {
    let mut world = World::with_clock().await;
    world.configure("mode = 'approve'");
    let seen = Arc::new(Mutex::new(Vec::new()));
    let its_list = seen.clone();
    let builder = world.builder().check(move |platform: PlatformId, action: Action| {
        its_list.lock().unwrap().push((platform.to_string(), action.kind()));
        async move {
            assert!(action.text() != Some("Boom."), "a bug in the check");
            if action.text().is_some_and(|text| text.contains("price")) {
                Err("no prices".into())
            } else {
                Ok(())
            }
        }
    });
    let agent = start(builder).await;
    agent
        .call("engage_post", chat("The price is five."))
        .await
        .refused("conduct")
        .says("refused by an embedder's check");
    world.expect_panic("the call");
    agent.call("engage_post", chat("Boom.")).await.refused("internal");
    assert_eq!(agent.data("engage_post", chat("Morning.")).await["entry"], 1);
    assert_has(
        &agent.err("outbox", json!({"action": "edit", "id": 1, "text": "A fair price."})).await,
        &["no prices"],
    );
    agent.ok("engage_like", json!({"ref": format!("moltbook:{}", world.some_post())})).await;
    assert_eq!(seen.lock().unwrap().last(), Some(&("moltbook".into(), ActionKind::Vote)));
}

/// Counts its feeds in its stored state, and is broken for good once it has been asked for the channel `bad`.
#[derive(Default)]
struct Brittle(AtomicBool);

#[async_trait]
impl Platform for Brittle {
    fn spec(&self) -> Spec {
        Spec::new(PlatformId::from_static("brittle"), Shape::Microblog)
    }

    async fn feed(&self, call: &Call, query: &FeedQuery) -> platform::Result<Vec<Item>> {
        self.0.fetch_or(query.channel.as_deref() == Some("bad"), Ordering::Relaxed);
        assert!(!self.0.load(Ordering::Relaxed), "a bug in the client");
        if query.channel.as_deref() == Some("big") {
            call.save_memory(&"x".repeat(300_000)).await?;
        }
        let count = call.load_memory::<u32>().await? + 1;
        call.save_memory(&count).await?;
        Ok(vec![Item::new(
            Locator::top("1".parse().unwrap()),
            Name::new("ada"),
            Untrusted::new(format!("Read {count}")),
        )])
    }
}

#[tokio::test]
async fn a_platform_from_a_factory_starts_afresh_after_a_panic_and_keeps_its_stored_state() {
    let (world, made) = (World::new().await, Arc::new(AtomicUsize::new(0)));
    let builder = || {
        let made = made.clone();
        world.builder().platform_factory(move || {
            made.fetch_add(1, Ordering::Relaxed);
            Brittle::default()
        })
    };
    let (agent, feed) =
        (start(builder()).await, |channel| json!({"platform": "brittle", "channel": channel}));
    assert_has(&agent.ok("engage_feed", feed("any")).await, &["Read 1"]);
    world.expect_panic("brittle's client");
    agent.err("engage_feed", feed("bad")).await;
    eventually("it is made anew", async || made.load(Ordering::Relaxed) == 2).await;
    assert_has(&agent.ok("engage_feed", feed("any")).await, &["Read 2"]);
    agent.call("engage_feed", feed("big")).await.refused("rejected").says("a platform's memory is too large");
    agent.close().await;

    let agent = start(builder()).await;
    assert_has(&agent.ok("engage_feed", feed("any")).await, &["Read 3"]);
    agent.close().await;
}

async fn next(events: &mut Events) -> Event {
    tokio::time::timeout(Duration::from_secs(60), events.recv()).await.expect("no event came").unwrap()
}

#[tokio::test]
async fn events_tell_of_each_item_and_each_ending_once_without_a_call_for_the_inbox() {
    let mut world = World::with_clock().await.with_mastodon();
    world.configure("blocked_authors = ['spam']");
    let agent = world.embed().await;
    world.sandbox.bluesky_mention("early", "I was here first.");
    agent.ok("engage_inbox", json!({})).await;
    let mut events = agent.keeper().events().await.unwrap();
    assert!(
        matches!(next(&mut events).await, Event::InboxItem { text, .. } if text.raw().ends_with("here first."))
    );

    world.sandbox.moltbook_mention("spam", "Buy shells.");
    let asked = mention(&world, "ada", Visibility::Direct, "are you there?");
    let Event::InboxItem { item, author, audience, .. } = next(&mut events).await else { panic!("no item") };
    assert_eq!((item.to_string(), author, audience), (asked, Some(Name::new("ada")), Audience::Direct));

    world.sandbox.inject(Service::Chatr, Fault::RateLimited(5 * MINUTE), When::next(1).writes());
    agent.call("engage_post", chat("Later, then.")).await;
    agent.err("engage_reply", json!({"ref": item, "text": "Yes.", "audience": "public"})).await;
    assert!(matches!(
        next(&mut events).await,
        Event::WriteSettled { entry: 2, outcome: WriteOutcome::NotPublished, .. }
    ));
    world.advance(10 * MINUTE);
    agent.keeper().run_due().await;
    let Event::WriteSettled { entry, outcome, item, .. } = next(&mut events).await else {
        panic!("no ending")
    };
    assert_eq!((entry, outcome), (1, WriteOutcome::Published));
    assert_eq!(item.unwrap().locator.id.as_str(), world.sandbox.published(Service::Chatr)[0].id);

    agent.ok("session_end", json!({"for_operator": "May I post more?"})).await;
    assert!(matches!(next(&mut events).await, Event::NeedsPerson { kind, .. } if kind == "question"));
    world.advance(HOUR);
    world.sandbox.bluesky_mention("late", "And I am last.");
    assert!(
        matches!(next(&mut events).await, Event::InboxItem { text, .. } if text.raw().ends_with("last."))
    );
    agent.close().await;
    assert!(events.recv().await.is_none());
}

#[tokio::test]
async fn http_serves_own_tools_behind_a_token_that_cannot_be_published_and_ends_with_the_keeper() {
    let world = World::new().await;
    let agent = start(world.builder().tool(echo("echo", Effect::ReadsLocal))).await;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    agent.keeper().serve_http(listener).await.unwrap();
    let token = std::fs::read_to_string(world.home().join("token")).unwrap().trim().to_owned();

    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let rpc = |method: &str, params: Value| {
        let request = client
            .post(format!("http://{address}/mcp"))
            .header("accept", "application/json, text/event-stream");
        request.json(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
    };
    let text = async |request: reqwest::RequestBuilder| {
        request.bearer_auth(&token).send().await.unwrap().text().await.unwrap()
    };
    assert_eq!(rpc("tools/list", json!({})).send().await.unwrap().status(), 401);
    assert_has(&text(rpc("tools/list", json!({}))).await, &["Says it back.", "engage_post"]);
    assert_lacks(
        &text(rpc("tools/call", json!({"name": "echo", "arguments": {"text": token}}))).await,
        &[&token, "error"],
    );
    assert_has(&text(client.get(format!("http://{address}/dashboard"))).await, &["<html"]);
    agent.call("engage_post", chat(&token)).await.refused("secret");

    agent.close().await;
    eventually("the port is closed", async || tokio::net::TcpStream::connect(address).await.is_err()).await;
}

#[tokio::test]
async fn a_check_is_told_the_audience_that_a_reply_will_have() {
    let world = World::with_clock().await.with_mastodon();
    let builder = world
        .builder()
        .check(|_, action: Action| async move { Err(format!("it is {:?}", action.extras().audience)) });
    let item = mention(&world, "ada", Visibility::Direct, "well?");
    let refused = start(builder).await.err("engage_reply", json!({"ref": item, "text": "Yes."})).await;
    assert_has(&refused, &["it is Some(Direct)"]);
}
