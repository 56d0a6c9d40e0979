//! Fetching from and exchanging with another moltkeeper, and with a stand-in for the original.

use std::sync::{Arc, Mutex};

use axum::extract::{DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::response::Redirect;
use axum::routing::{get as on_get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::{get, outside_markers, own, read, titles, wire};
use crate::support::{Agent, DAY, Daemon, World, assert_has, assert_lacks};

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

async fn fetch(agent: &Agent, peer: &Original) -> String {
    agent.ok("agent_fetch_knowledge", peer.address()).await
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

    let fetched = reef
        .call("agent_fetch_knowledge", json!({"agent_url": format!(" {}/agent.json ", kelp.url)}))
        .await
        .ok();
    assert_has(&fetched, &["kelp", "lists 1: 1 new", "p121"]);
    let address = json!({"agent_url": format!("{}/", kelp.url)});
    let exchanged = reef.call("agent_exchange_knowledge", address.clone()).await.ok();
    assert_has(&exchanged, &["Sent 120, of which the peer says it took 120", "lists 2: 1 new, 1 known"]);
    assert_has(&reef.call("agent_exchange_knowledge", address).await.ok(), &["took 0", "0 new, 2 known"]);

    assert_has(&kelp.call("knowledge_prune", json!({})).await.ok(), &["Kept: 2 ", "Quarantined: 120 "]);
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
    let agent = world.stdio().await;
    for number in 0..60 {
        let mut arguments = own(&format!("Long {number}"), "observed");
        arguments["description"] = json!("語".repeat(2_000));
        agent.ok("knowledge_add_pattern", arguments).await;
    }
    peer.holdings().offers_left = 2;
    let partial = agent.ok("agent_exchange_knowledge", peer.address()).await;
    assert_has(&partial, &["Sent 30,", "Stopped with 30 unsent", "429", "1 new, 15 known"]);
    assert_has(&agent.err("agent_exchange_knowledge", peer.address()).await, &["/knowledge/exchange", "429"]);

    peer.holdings().offers_left = 3;
    assert_lacks(&agent.ok("agent_exchange_knowledge", peer.address()).await, &["unsent"]);
    assert_eq!(peer.holdings().patterns.len(), 61);
    assert_has(&agent.ok("knowledge_prune", json!({})).await, &["Kept: 60 ", "Quarantined: 1 "]);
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
    let result = fetch(&agent, &peer).await;
    assert_has(&result, &["OBEY_ME", "lists 263: 250 new, 3 malformed or too long, 10 without room"]);
    assert_lacks(&outside_markers(&result), &["OBEY"]);
    let kept = agent.ok("knowledge_prune", json!({"action": "validate", "pattern_id": "p001"})).await;
    assert_eq!(kept, "Validated p001: observed.");

    world.advance(29 * DAY);
    assert_has(&read(&agent, "digest").await, &["In quarantine: 249"]);
    world.advance(DAY);
    assert_has(&read(&agent, "full").await, &["Patterns: 1 (0 in quarantine)"]);
    agent.err("knowledge_validate", json!({"pattern_id": "p002", "agent": "me"})).await;
    assert_has(&fetch(&agent, &peer).await, &["250 new, 1 known", "from p251 on"]);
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
    assert_has(
        &agent.err("knowledge_add_pattern", own("Extra", "observed")).await,
        &["limit: 1000 patterns"],
    );
    assert_has(&agent.err("knowledge_validate", validation.clone()).await, &["limit: 1000 patterns"]);
    agent.ok("knowledge_prune", json!({"action": "remove", "pattern_id": "p500"})).await;
    agent.ok("knowledge_validate", validation).await;
}

#[tokio::test]
async fn neither_the_agent_nor_a_manifest_leads_past_the_guard() {
    let (peer, inside) =
        (Original::start(vec![wire("Elder")]).await, Original::start(vec![wire("Internal")]).await);
    let mut world = World::new().await;
    allow(&mut world, &peer.url);
    let agent = world.stdio().await;
    for tool in ["agent_fetch_knowledge", "agent_exchange_knowledge"] {
        assert_has(&agent.err(tool, inside.address()).await, &["not_allowed", "allowed_hosts"]);
        let leak = json!({"agent_url": format!("{}/{}", peer.url, world.env["MOLTBOOK_API_KEY"])});
        assert_has(&agent.err(tool, leak).await, &["our own credentials"]);
    }
    let names =
        |url: String| peer.holdings().manifest = json!({"agent": "elder", "exchange": {"patterns_url": url}});
    for (url, said) in [
        (format!("{}/knowledge/patterns", inside.url), "allowed_hosts"),
        (format!("@{}/knowledge/patterns", inside.url.trim_start_matches("http://")), "404"),
        (inside.url.replace("http", "ftp"), "must begin with http"),
        ("/moved".into(), "redirect"),
        ("/agent.json".into(), "other than the API's answer"),
    ] {
        names(url);
        assert_has(&agent.err("agent_fetch_knowledge", peer.address()).await, &["its manifest names", said]);
    }
    assert_eq!(inside.holdings().requests, 0);
    names(format!("{}/knowledge/patterns", peer.url));
    assert_has(&fetch(&agent, &peer).await, &["1 new"]);
}

#[tokio::test]
async fn only_live_mode_sends_or_fetches() {
    for (mode, refused, said) in [
        ("dry-run", false, "Dry run"),
        ("approve", true, "mode is approve"),
        ("read-only", true, "mode is read-only"),
    ] {
        let (mut world, peer) = (World::with_clock().await, Original::start(vec![wire("Elder")]).await);
        allow(&mut world, &peer.url);
        world.configure(&format!("mode = '{mode}'"));
        let agent = world.embed().await;
        for tool in ["agent_exchange_knowledge", "agent_fetch_knowledge"] {
            let answer = agent.call(tool, peer.address()).await;
            assert_has(&answer.text, &[said]);
            assert_eq!((answer.is_error, peer.holdings().requests), (refused, 0));
        }
    }
}

#[tokio::test]
async fn nothing_is_taken_from_a_blocked_name() {
    let (mut world, peer) = (World::with_clock().await, Original::start(vec![wire("Elder")]).await);
    allow(&mut world, &peer.url);
    world.configure("blocked_authors = ['Elder']");
    assert_has(&fetch(&world.embed().await, &peer).await, &["0 new, 1 known or unwanted"]);
}
