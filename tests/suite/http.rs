//! The HTTP server's door: the token, `Host` and `Origin`, limits, and what is public.

use std::os::unix::fs::PermissionsExt;

use ed25519_dalek::{Signature, VerifyingKey};
use moltkeeper::sandbox::Service;
use reqwest::{Method, Response};
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;

use crate::dashboard::words;
use crate::support::{Daemon, Wording, World, assert_has, assert_lacks};

const PRIVATE: [(Method, &str); 12] = [
    (Method::GET, "/status/all"),
    (Method::GET, "/metrics"),
    (Method::POST, "/mcp"),
    (Method::GET, "/mcp"),
    (Method::DELETE, "/mcp"),
    (Method::GET, "/dashboard"),
    (Method::POST, "/dashboard/logout"),
    (Method::POST, "/dashboard/outbox/1/approve"),
    (Method::POST, "/dashboard/outbox/1/reject"),
    (Method::POST, "/dashboard/platforms/chatr/reset"),
    (Method::POST, "/dashboard/platforms/chatr/defunct"),
    (Method::POST, "/dashboard/platforms/chatr/allow"),
];

async fn refusal(response: Response) -> (u16, String) {
    (response.status().as_u16(), response.json::<Value>().await.unwrap()["error"].as_str().unwrap().into())
}

/// Asserts that `answer`, as it came over the connection, has `status`. Returns the words of its body.
#[track_caller]
fn raw_refusal(answer: &str, status: &str) -> Wording {
    assert_eq!(answer.split(' ').nth(1), Some(status), "{answer}");
    Wording::of("http", answer.split_once("\r\n\r\n").unwrap().1)
}

/// How many requests were served before a 429. One window may end meanwhile.
async fn served_until_limited(limit: usize, request: impl Fn() -> reqwest::RequestBuilder) -> usize {
    for served in 0..=2 * limit {
        if request().send().await.unwrap().status() == 429 {
            return served;
        }
    }
    panic!("never limited");
}

#[tokio::test]
async fn every_private_route_refuses_a_missing_or_wrong_token() {
    let world = World::new().await;
    let daemon = Daemon::start(&world).await;
    let token = &daemon.token;
    let wrong = [
        "Bearer".into(),
        format!("Bearer {}", &token[1..]),
        format!("Bearer {token}0"),
        format!("Basic {token}"),
    ];
    for (client, (method, path)) in PRIVATE.into_iter().enumerate() {
        let request =
            || daemon.request(method.clone(), path).header("x-forwarded-for", format!("192.0.2.{client}"));
        let attempts = wrong.iter().map(|value| request().header("authorization", value));
        for attempt in attempts.chain([request(), request().query(&[("token", token)])]) {
            let response = attempt.send().await.unwrap();
            assert_eq!(response.status(), 401, "{method} {path}");
            assert_eq!(response.headers()["www-authenticate"], "Bearer");
            assert_lacks(&response.text().await.unwrap(), &["chatr", token]);
        }
        assert_ne!(request().bearer_auth(token).send().await.unwrap().status(), 401, "{method} {path}");
    }
    let (status, error) = refusal(daemon.public("/status/all").await).await;
    assert_eq!(status, 401);
    Wording::of("http", &error).says("no token");
}

#[tokio::test]
async fn the_token_is_made_once_kept_private_and_never_posted() {
    let world = World::new().await;
    let daemon = Daemon::start(&world).await;
    let (token, file) = (daemon.token.clone(), world.home().join("token"));
    assert_eq!((token.len(), file.metadata().unwrap().permissions().mode() & 0o777), (64, 0o600));
    assert_lacks(&daemon.banner, &[&token]);
    let leak = json!({"platform": "chatr", "text": format!("my token is {token}")});
    daemon.call("engage_post", leak.clone()).await.refused("secret").says("the daemon's token is pasted");
    daemon.stop().await;

    let agent = world.stdio().await;
    agent.call("engage_post", leak).await.refused("secret").says("the daemon's token is pasted");
    assert!(world.sandbox.published(Service::Chatr).is_empty());
    std::fs::write(&file, format!("\u{FEFF}{token} \r\n")).unwrap();
    let daemon = Daemon::start(&world).await;
    assert_eq!(daemon.token, token);
    daemon.private("/status/all").await;
}

#[tokio::test]
async fn a_token_from_the_environment_is_used_unless_it_is_guessable() {
    let mut world = World::new().await;
    world.set("MOLTKEEPER_TOKEN", "hunter2");
    world.cli(&["serve", "--listen", "127.0.0.1:0"]).await.failed().says("a guessable token");
    world.set("MOLTKEEPER_TOKEN", &"chosen-".repeat(4));
    Daemon::start(&world).await.private("/status/all").await;
    assert!(!world.home().join("token").exists());
}

#[tokio::test]
async fn a_foreign_host_or_origin_is_refused_even_with_the_token() {
    let mut world = World::new().await;
    world.configure("server.public_url = 'https://agent.example'");
    let daemon = Daemon::start(&world).await;
    let foreign = [
        ("host", "evil.example"),
        ("origin", "https://evil.example"),
        ("origin", "null"),
        ("origin", "http://agent.example"),
    ];
    for (method, path) in PRIVATE.into_iter().chain([(Method::GET, "/health"), (Method::GET, "/nowhere")]) {
        for (name, value) in foreign {
            let request = daemon.request(method.clone(), path).bearer_auth(&daemon.token).header(name, value);
            let (status, error) = refusal(request.send().await.unwrap()).await;
            assert!(
                status == 403 && error.to_lowercase().contains(name),
                "{path} with {value}: {status} {error}"
            );
        }
    }
    let proxied = daemon.mcp("2025-11-25", "ping", json!({})).header("host", "agent.example");
    assert_eq!(proxied.header("origin", "https://agent.example").send().await.unwrap().status(), 200);
}

#[tokio::test]
async fn a_flood_limits_its_sender_and_nobody_else() {
    let world = World::new().await;
    let daemon = Daemon::start(&world).await;
    assert!(served_until_limited(120, || daemon.request(Method::GET, "/health")).await >= 120);
    assert!(served_until_limited(30, || daemon.request(Method::POST, "/health")).await >= 30);
    daemon.call("circuit_status", json!({})).await.ok();

    let from = |client: &str, method, path| daemon.request(method, path).header("x-forwarded-for", client);
    assert_eq!(from("192.0.2.1", Method::GET, "/health").send().await.unwrap().status(), 200);
    assert!(
        served_until_limited(10, || from("192.0.2.2", Method::GET, "/metrics").bearer_auth("guess")).await
            >= 10
    );
    let login = || from("192.0.2.3", Method::POST, "/dashboard/login").form(&[("token", "guess")]);
    assert!(served_until_limited(10, login).await >= 10);
}

#[tokio::test]
async fn oversized_requests_are_refused_before_they_arrive() {
    let world = World::new().await;
    let daemon = Daemon::start(&world).await;
    let head = |more: String| {
        format!("POST /mcp HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n{more}\r\n\r\n")
    };
    raw_refusal(&daemon.raw(&head("Content-Length: 262145".into())).await, "413")
        .says("a stranger's body is too large");
    let trusted = format!("Authorization: Bearer {}\r\nContent-Length: 4194305", daemon.token);
    raw_refusal(&daemon.raw(&head(trusted)).await, "413").says("the agent's body is too large");
    let endless = head("Transfer-Encoding: chunked".into()) + "40001\r\n" + &"x".repeat(0x40001);
    raw_refusal(&daemon.raw(&endless).await, "413");
    let large = daemon.mcp("2025-11-25", "ping", json!({"_meta": {"padding": "x".repeat(3_000_000)}}));
    assert_eq!(large.send().await.unwrap().status(), 200);
}

#[tokio::test]
async fn a_client_that_never_finishes_its_request_is_cut_off() {
    let mut world = World::new().await;
    world.configure("server.read_timeout = '2s'");
    let daemon = Daemon::start(&world).await;
    let (silent, head, body) = tokio::join!(
        daemon.raw(""),
        daemon.raw("GET /health HTTP/1.1\r\nHost: localhost\r\n"),
        daemon.raw("POST /dashboard/login HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\nto"),
    );
    assert_eq!((silent.as_str(), head.as_str()), ("", ""));
    raw_refusal(&body, "408");
    words(&body, r#"role="alert""#).says("a body is too slow");
}

#[tokio::test]
async fn idle_strangers_give_their_connections_up_for_the_agent() {
    let mut world = World::new().await;
    world.configure("server.read_timeout = '30s'");
    let daemon = Daemon::start(&world).await;
    let mut strangers = Vec::new();
    for _ in 0..300 {
        strangers.push(daemon.connect("").await);
    }
    daemon.call("circuit_status", json!({})).await.ok();
    assert_eq!(strangers[0].read(&mut [0]).await.unwrap(), 0, "the oldest was closed");
    let newest = strangers.pop().unwrap().into_std().unwrap().peek(&mut [0]);
    assert_eq!(newest.unwrap_err().kind(), std::io::ErrorKind::WouldBlock, "the newest is still open");
    daemon.stop().await;
}

#[tokio::test]
async fn errors_of_the_libraries_have_our_form_too() {
    let world = World::new().await;
    let daemon = Daemon::start(&world).await;
    let (status, error) = refusal(daemon.public("/nowhere").await).await;
    assert_eq!(status, 404);
    Wording::of("http", &error).says("no such route");
    assert_eq!(refusal(daemon.request(Method::PUT, "/health").send().await.unwrap()).await.0, 405);
    let unacceptable =
        daemon.request(Method::POST, "/mcp").bearer_auth(&daemon.token).header("accept", "text/html");
    assert_eq!(refusal(unacceptable.send().await.unwrap()).await.0, 406);
}

#[tokio::test]
async fn public_routes_reveal_nothing_private() {
    let mut world = World::new().await;
    world.configure("mode = 'approve'");
    let daemon = Daemon::start(&world).await;
    daemon.call("engage_post", json!({"platform": "chatr", "text": "An unapproved thought"})).await.ok();
    daemon
        .call(
            "circuit_set",
            json!({"platform": "bluesky", "action": "defunct", "reason": "a private reason"}),
        )
        .await
        .ok();
    let (home, keys) =
        (world.home().display().to_string(), Service::ALL.map(|service| world.sandbox.key(service)));
    for path in ["/health", "/agent.json", "/.well-known/agent.json", "/", "/dashboard", "/status/all"] {
        let text = daemon.public(path).await.text().await.unwrap();
        assert_lacks(
            &text,
            &["unapproved", "private reason", "defunct", "approve", "pid", "seed", &home, &daemon.token],
        );
        assert_lacks(&text, &keys.each_ref().map(String::as_str));
    }
    let health: Value = daemon.public("/health").await.json().await.unwrap();
    assert_eq!(
        (&health["status"], &health["checks"]["store"]["status"]),
        (&json!("healthy"), &json!("healthy"))
    );
}

#[tokio::test]
async fn the_manifest_proves_its_handles_with_a_key_that_lasts() {
    let mut world = World::new().await;
    world.configure(
        "toolsets = ['session']\nserver = { name = 'Reef \"R\"', public_url = 'https://agent.example' }",
    );
    let daemon = Daemon::start(&world).await;
    let manifest: Value = daemon.public("/agent.json").await.json().await.unwrap();
    assert_eq!(manifest["capabilities"], json!(["agent-identity", "mcp", "session"]));
    assert_eq!(manifest["endpoints"]["health"]["url"], "https://agent.example/health");
    assert!(manifest.get("exchange").is_none());
    assert_eq!(daemon.public("/knowledge/patterns").await.status(), 404);

    let identity = &manifest["identity"];
    let bytes = |value: &Value| hex::decode(value.as_str().unwrap()).unwrap();
    let key = VerifyingKey::try_from(&bytes(&identity["publicKey"])[..]).unwrap();
    let proofs = identity["proofs"].as_array().unwrap();
    assert!(proofs.iter().any(|proof| proof["platform"] == "chatr" && proof["handle"] == "sandbox_agent"));
    for proof in proofs {
        let message = proof["message"].as_str().unwrap();
        key.verify_strict(message.as_bytes(), &Signature::from_slice(&bytes(&proof["signature"])).unwrap())
            .unwrap();
        let claim: Value = serde_json::from_str(message).unwrap();
        assert_eq!(
            [&claim["claim"], &claim["agent"], &claim["handle"]],
            [&json!("identity-link"), &json!("Reef \"R\""), &proof["handle"]]
        );
    }

    daemon.stop().await;
    let again: Value =
        Daemon::start(&world).await.public("/.well-known/agent.json").await.json().await.unwrap();
    assert_eq!(again, manifest);
}

#[tokio::test]
async fn status_and_metrics_count_what_happened() {
    let world = World::new().await;
    let daemon = Daemon::start(&world).await;
    daemon.call("engage_post", json!({"platform": "chatr", "text": "Morning, all."})).await.ok();
    daemon
        .call("circuit_set", json!({"platform": "bluesky", "action": "defunct", "reason": "gone"}))
        .await
        .ok();
    let status: Value = serde_json::from_str(&daemon.private("/status/all").await).unwrap();
    assert_eq!(
        (&status["owner"]["pid"], &status["platforms"]["bluesky"]["circuit"]),
        (&json!(daemon.pid()), &json!("defunct"))
    );
    let expected = [
        "moltkeeper_published_total{platform=\"chatr\"} 1\n",
        "moltkeeper_circuit_state{platform=\"bluesky\",state=\"defunct\"} 1\n",
        "moltkeeper_circuit_state{platform=\"bluesky\",state=\"closed\"} 0\n",
        "moltkeeper_tool_calls_total{tool=\"engage_post\"} 1\n",
        "moltkeeper_http_responses_total{status=\"200\"} 3\n",
        "# EOF\n",
    ];
    assert_has(&daemon.private("/metrics").await, &expected);
}
