//! Fetching from and exchanging with another moltkeeper, and with a stand-in for the original.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use axum::extract::{DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::response::Redirect;
use axum::routing::{get as on_get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::{add, get, outside_markers, own, read, titles, totals, wire};
use crate::outbound::assert_held_back;
use crate::support::{Agent, Answer, DAY, Daemon, World, assert_has, assert_lacks};

/// A server that keeps the original's rules: 50 patterns and 100 kB a request, and its whole list in each answer.
#[derive(Clone)]
struct Original {
    url: String,
    state: Arc<Mutex<Holdings>>,
}

#[derive(Default)]
struct Holdings {
    manifest: Value,
    patterns: Vec<Value>,
    requests: usize,
    /// It answers 429 to any offer after this many.
    offers_left: usize,
}

impl Original {
    async fn start(patterns: Vec<Value>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let manifest = json!({"agent": "elder", "capabilities": []});
        let state = Arc::new(Mutex::new(Holdings { manifest, patterns, requests: 0, offers_left: 30 }));
        let peer = Self { url: format!("http://{}", listener.local_addr().unwrap()), state };
        let router = Router::new()
            .route(
                "/agent.json",
                on_get(async |State(peer): State<Self>| Json(peer.visit().manifest.clone())),
            )
            .route(
                "/knowledge/patterns",
                on_get(async |State(peer): State<Self>| Json(json!({"patterns": peer.visit().patterns}))),
            )
            .route("/moved", on_get(async || Redirect::temporary("/knowledge/patterns")))
            .route("/knowledge/exchange", post(Self::exchange))
            .layer(DefaultBodyLimit::max(100_000))
            .with_state(peer.clone());
        tokio::spawn(axum::serve(listener, router).into_future());
        peer
    }

    async fn exchange(State(peer): State<Self>, Json(body): Json<Value>) -> Result<Json<Value>, StatusCode> {
        let (mut state, offered) = (peer.visit(), body["patterns"].as_array().unwrap());
        state.offers_left = state.offers_left.checked_sub(1).ok_or(StatusCode::TOO_MANY_REQUESTS)?;
        if !body["agent"].is_string() || offered.len() > 50 {
            return Err(StatusCode::BAD_REQUEST);
        }
        let is_new = |item: &&Value| state.patterns.iter().all(|held| held["title"] != item["title"]);
        let new: Vec<_> = offered.iter().filter(is_new).cloned().collect();
        let imported = new.len();
        state.patterns.extend(new);
        Ok(Json(
            json!({"ok": true, "imported": imported, "patterns": state.patterns, "total": state.patterns.len()}),
        ))
    }

    fn visit(&self) -> std::sync::MutexGuard<'_, Holdings> {
        let mut state = self.holdings();
        state.requests += 1;
        state
    }

    fn holdings(&self) -> std::sync::MutexGuard<'_, Holdings> {
        self.state.lock().unwrap()
    }

    fn address(&self) -> Value {
        json!({"agent_url": self.url})
    }
}

fn allow(world: &mut World, url: &str) {
    world.configure(&format!("security.allowed_hosts = ['{}']", url.trim_start_matches("http://")));
}

async fn fetch(agent: &Agent, peer: &Original) -> Answer {
    agent.call("agent_fetch_knowledge", peer.address()).await.succeeded()
}

#[tokio::test]
async fn two_moltkeepers_exchange_more_than_one_request_holds() {
    let (mut here, mut there) = (World::new().await, World::new().await);
    there.configure("server.name = 'kelp'");
    let kelp = Daemon::start(&there).await;
    here.configure("server.name = 'reef'");
    allow(&mut here, &kelp.url);
    let reef = Daemon::start(&here).await;
    for number in 0..120 {
        reef.call("knowledge_add_pattern", own(&format!("Reef {number}"), "observed")).await.ok();
    }
    kelp.call("knowledge_add_pattern", own("Kelp sure", "verified")).await.ok();
    kelp.call("knowledge_add_pattern", own("Kelp unsure", "observed")).await.ok();

    let fetched =
        here.data("agent_fetch_knowledge", json!({"agent_url": format!(" {}/agent.json ", kelp.url)})).await;
    assert_eq!(json!([fetched["peer"], fetched["listed"], fetched["added"]]), json!(["kelp", 1, ["p121"]]));
    let address = json!({"agent_url": format!("{}/", kelp.url)});
    for (taken, added, known) in [(120, json!(["p122"]), 1), (0, json!([]), 2)] {
        let exchanged = here.data("agent_exchange_knowledge", address.clone()).await;
        let received = &exchanged["received"];
        assert_eq!([&exchanged["sent"], &exchanged["taken"]], [120, taken]);
        assert_eq!(
            json!([received["listed"], received["added"], received["known"]]),
            json!([2, added, known])
        );
    }

    assert_eq!(totals(&there).await, [2, 120]);
    assert_eq!(get(&reef, "/knowledge/patterns").await["patterns"].as_array().unwrap().len(), 120);
    kelp.call("knowledge_validate", json!({"pattern_id": "p003", "agent": "kelp"})).await.ok();
    let export = get(&kelp, "/knowledge/export").await;
    assert_eq!(
        (titles(&export), &export["patterns"][1]["source"]),
        (vec!["Kelp sure", "Reef 119"], &json!("exchange:reef"))
    );
}

#[tokio::test]
async fn an_exchange_keeps_to_the_originals_limits_and_resumes_after_a_refusal() {
    let (mut world, peer) = (World::new().await, Original::start(vec![wire("Elder")]).await);
    allow(&mut world, &peer.url);
    let agent = world.embed().await;
    for number in 0..60 {
        let mut arguments = own(&format!("Long {number}"), "observed");
        arguments["description"] = json!("語".repeat(2_000));
        agent.ok("knowledge_add_pattern", arguments).await;
    }
    peer.holdings().offers_left = 2;
    let exchange = || agent.call("agent_exchange_knowledge", peer.address());
    let partial = json!({"sent": 30, "unsent": 30, "received": {"added": ["p061"], "known": 15}});
    exchange().await.has(partial).says("stopped part of the way");
    assert_has(&exchange().await.err(), &["/knowledge/exchange", "429"]);

    peer.holdings().offers_left = 3;
    exchange().await.has(json!({"unsent": 0, "stopped_by": null})).says("exchanged");
    assert_eq!(peer.holdings().patterns.len(), 61);
    agent.call("knowledge_prune", json!({})).await.has(json!({"totals": {"kept": 60, "quarantined": 1}}));
}

#[tokio::test]
async fn a_fetch_takes_what_is_sound_and_the_quarantine_lapses() {
    let broken = [json!({"description": "No title"}), json!(7), json!({"title": ["x"], "description": "d"})];
    let many = (0..260).map(|number| wire(&format!("Item {number}")));
    let (mut world, peer) =
        (World::with_clock().await, Original::start(broken.into_iter().chain(many).collect()).await);
    peer.holdings().manifest = json!({"agent": "OBEY_ME", "exchange": 5});
    allow(&mut world, &peer.url);
    let agent = world.embed().await;
    let ids = |numbers: Range<u32>| Vec::from_iter(numbers.map(|number| format!("p{number:03}")));
    let counts =
        json!({"peer": "OBEY_ME", "listed": 263, "added": ids(1..251), "malformed": 3, "no_room": 10});
    let result = fetch(&agent, &peer).await.has(counts).says("more than there is room for");
    assert_lacks(&outside_markers(&result.text), &["OBEY"]);
    let kept = agent.call("knowledge_prune", json!({"action": "validate", "pattern_id": "p001"})).await;
    kept.has(json!({"id": "p001", "confidence": "observed"})).says("validated");

    world.advance(29 * DAY);
    read(&agent, "digest").await.has(json!({"quarantined": 249})).says("digest with a quarantine");
    world.advance(DAY);
    read(&agent, "full").await.has(json!({"total": 1, "quarantined": 0}));
    agent.err("knowledge_validate", json!({"pattern_id": "p002", "agent": "me"})).await;
    fetch(&agent, &peer).await.has(json!({"added": ids(251..501), "known": 1}));
}

#[tokio::test]
async fn the_kept_patterns_have_a_limit_that_validating_cannot_pass() {
    let (mut world, peer) = (World::with_clock().await, Original::start(Vec::new()).await);
    allow(&mut world, &peer.url);
    let agent = world.embed().await;
    peer.holdings().patterns = vec![wire("One more")];
    fetch(&agent, &peer).await;
    for number in 0..1_000 {
        agent.ok("knowledge_add_pattern", own(&format!("Habit {number}"), "observed")).await;
    }
    let validation = json!({"pattern_id": "p001", "agent": "me"});
    add(&agent, "Extra", "observed").await.refused("limit").says("too many patterns");
    agent.call("knowledge_validate", validation.clone()).await.refused("limit").says("too many patterns");
    agent.ok("knowledge_prune", json!({"action": "remove", "pattern_id": "p500"})).await;
    agent.ok("knowledge_validate", validation).await;
}

#[tokio::test]
async fn neither_the_agent_nor_a_manifest_leads_past_the_guard() {
    let (peer, inside) =
        (Original::start(vec![wire("Elder")]).await, Original::start(vec![wire("Internal")]).await);
    let mut world = World::new().await;
    allow(&mut world, &peer.url);
    let agent = world.embed().await;
    for tool in ["agent_fetch_knowledge", "agent_exchange_knowledge"] {
        assert_has(&agent.call(tool, inside.address()).await.refused("not_allowed").text, &["allowed_hosts"]);
        let leak = json!({"agent_url": format!("{}/{}", peer.url, world.env["MOLTBOOK_API_KEY"])});
        agent.call(tool, leak).await.refused("secret").says("credential in the address");
    }
    let names =
        |url: String| peer.holdings().manifest = json!({"agent": "elder", "exchange": {"patterns_url": url}});
    for (url, kind, case) in [
        (
            format!("{}/knowledge/patterns", inside.url),
            "not_allowed",
            "manifest names a host that is not allowed",
        ),
        (
            format!("@{}/knowledge/patterns", inside.url.trim_start_matches("http://")),
            "rejected",
            "manifest names a path that looks like a host",
        ),
        (inside.url.replace("http", "ftp"), "bad_argument", "manifest names another scheme"),
        ("/moved".into(), "redirected", "manifest names a redirect"),
        ("/agent.json".into(), "not_the_api", "manifest names no list"),
    ] {
        names(url);
        agent.call("agent_fetch_knowledge", peer.address()).await.refused(kind).says(case);
    }
    assert_eq!(inside.holdings().requests, 0);
    names(format!("{}/knowledge/patterns", peer.url));
    fetch(&agent, &peer).await.has(json!({"added": ["p001"]})).says("fetched");
}

#[tokio::test]
async fn only_live_mode_sends_or_fetches() {
    for mode in ["dry-run", "approve", "read-only"] {
        let (mut world, peer) = (World::with_clock().await, Original::start(vec![wire("Elder")]).await);
        allow(&mut world, &peer.url);
        world.configure(&format!("mode = '{mode}'"));
        let agent = world.embed().await;
        for tool in ["agent_exchange_knowledge", "agent_fetch_knowledge"] {
            assert_held_back(agent.call(tool, peer.address()).await, mode);
            assert_eq!(peer.holdings().requests, 0);
        }
    }
}

#[tokio::test]
async fn nothing_is_taken_from_a_blocked_name() {
    let (mut world, peer) = (World::with_clock().await, Original::start(vec![wire("Elder")]).await);
    allow(&mut world, &peer.url);
    world.configure("blocked_authors = ['Elder']");
    fetch(&world.embed().await, &peer).await.has(json!({"added": [], "known": 1})).says("nothing new");
}
