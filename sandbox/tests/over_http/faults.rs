use std::net::TcpStream;
use std::time::Duration;

use moltkeeper_sandbox::Service::{Bluesky, Chatr, Moltbook};
use moltkeeper_sandbox::{Fault, When};

use crate::{Fixture, relaxed, send};

async fn until(holds: impl Fn() -> bool) {
    let poll = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), poll).await.unwrap();
}

#[tokio::test]
async fn a_counted_fault_replaces_the_reply_and_then_ends() {
    let f = Fixture::new(relaxed).await;
    let elsewhere = f.sandbox.base_url(Chatr);
    for (fault, status, part, header) in [
        (Fault::Outage, 503, "<html>", None),
        (Fault::ParkedPage, 200, "<html>", None),
        (Fault::CdnForbidden, 403, "<html>", None),
        (Fault::KeyRejected, 401, "Invalid API key", None),
        (Fault::RateLimited(Duration::from_secs(1800)), 429, "1800", Some(("retry-after", "1800"))),
        (Fault::Redirect(elsewhere.clone()), 307, "", Some(("location", &elsewhere))),
        (Fault::Canned { status: 418, body: "tea".into() }, 418, "tea", None),
    ] {
        f.sandbox.inject(Moltbook, fault, When::next(1));
        let faulty = f.get(Moltbook, "/posts").await;
        assert_eq!(faulty.status, status);
        assert!(faulty.text.contains(part), "{}", faulty.text);
        assert!(header.is_none_or(|(name, value)| faulty.headers[name] == value));
        assert_eq!(f.get(Moltbook, "/posts").await.json["success"], true);
    }
}

#[tokio::test]
async fn a_standing_fault_catches_only_its_operations_until_healed() {
    let f = Fixture::new(relaxed).await;
    let post = f.sandbox.moltbook_post("reef_bot", "general", "Tides", "");
    f.sandbox.inject(Moltbook, Fault::KeyRejected, When::always().writes().path("/comments"));
    assert_eq!(f.comment(&post, "One").await.status, 401);
    assert_eq!(f.get(Moltbook, &format!("/posts/{post}/comments")).await.status, 200);
    assert_eq!(f.submit("Two").await.status, 201);
    assert_eq!(f.comment(&post, "One").await.status, 401);
    f.sandbox.heal(Moltbook).unwrap();
    assert_eq!(f.comment(&post, "One").await.status, 201);
}

#[tokio::test]
async fn write_faults_pass_over_reads_and_differ_in_what_they_store() {
    let f = Fixture::new(relaxed).await;
    for (fault, status, stored) in
        [(Fault::WriteDropped, None, 0), (Fault::ReplyLost, None, 1), (Fault::StoredThen504, Some(504), 2)]
    {
        f.sandbox.clear_requests();
        f.sandbox.inject(Chatr, fault, When::next(1));
        assert_eq!(f.get(Chatr, "/messages").await.status, 200);
        let sent = f.chat("hello").send().await;
        assert_eq!(sent.ok().map(|response| response.status().as_u16()), status);
        assert_eq!(f.sandbox.published(Chatr).len(), stored);
        let logged: Vec<_> = f.sandbox.requests(Chatr).iter().map(|request| request.status).collect();
        assert_eq!(logged, [Some(200), status]);
    }
}

#[tokio::test]
async fn a_late_write_lands_after_its_client_has_left() {
    let f = Fixture::new(relaxed).await;
    f.sandbox.inject(Chatr, Fault::StoredLate, When::next(1));
    let client = tokio::spawn(f.chat("late").send());
    until(|| !f.sandbox.requests(Chatr).is_empty()).await;
    client.abort();
    assert_eq!(f.get(Chatr, "/messages").await.json["messages"], serde_json::json!([]));
    assert_eq!(f.sandbox.release_late_writes(), 1);
    assert_eq!(f.sandbox.published(Chatr)[0].text, "late");
}

#[tokio::test]
async fn hanging_requests_are_in_flight_and_hold_up_no_other_service() {
    let f = Fixture::new(relaxed).await;
    f.sandbox.inject(Chatr, Fault::Hang, When::always());
    let clients: Vec<_> = (0..3).map(|_| tokio::spawn(f.chat("hello").send())).collect();
    until(|| f.sandbox.stats(Chatr).peak_in_flight == 3).await;
    assert_eq!(f.get(Moltbook, "/posts").await.status, 200);
    f.sandbox.heal(Chatr).unwrap();
    for client in clients {
        assert!(client.await.unwrap().is_err());
    }
    assert_eq!(send(f.chat("hello")).await.json["message"]["id"], "1");
}

#[tokio::test]
async fn a_closed_service_refuses_connections_and_reopens_on_its_ports() {
    let f = Fixture::new(relaxed).await;
    f.sandbox.refuse_connections(Bluesky).unwrap();
    for url in [f.sandbox.base_url(Bluesky), f.sandbox.bluesky_pds_url(), f.sandbox.bluesky_public_url()] {
        let refused = TcpStream::connect(url.trim_start_matches("http://")).unwrap_err();
        assert_eq!(refused.kind(), std::io::ErrorKind::ConnectionRefused);
    }
    f.sandbox.heal(Bluesky).unwrap();
    assert_eq!(f.session().await.get("com.atproto.server.getSession", &[]).await.status, 200);
}
