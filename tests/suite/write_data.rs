//! The data of writes, the outbox and circuits, and of the operator's commands about them.

use moltkeeper::sandbox::{Fault, Service, When, solve};
use serde_json::{Value, json};

use crate::support::{World, sentence};

fn post(number: usize) -> Value {
    json!({"platform": "moltbook", "channel": "general", "title": format!("Note {number}"), "text": sentence(number as _)})
}

#[tokio::test]
async fn a_program_can_take_a_write_through_its_challenge_from_the_data_alone() {
    let world = World::strict().await;
    let agent = world.embed().await;
    let pending = agent.data("engage_post", post(1)).await;
    assert_eq!(pending["status"], "pending");
    let queued = agent.data("engage_post", post(2)).await;
    assert_eq!(queued["status"], "queued");
    assert_eq!(queued["ref"], Value::Null);
    assert_eq!(queued["open_challenges"][0]["entry"], 1);

    let challenge = &pending["challenge"];
    let answer = solve(challenge["text"].as_str().unwrap()).unwrap();
    let verified = agent
        .data("moltbook_verify", json!({"verification_code": challenge["code"], "answer": answer}))
        .await;
    let id = world.sandbox.published(Service::Moltbook).remove(0).id;
    assert_eq!([&verified["status"], &verified["ref"]], ["published", &format!("moltbook:{id}")]);
    assert_eq!(verified["challenge"], Value::Null);

    let repeated = agent.data("engage_post", post(1)).await;
    assert_eq!(repeated["status"], "already");
    assert_eq!(repeated["ref"], verified["ref"]);
}

#[tokio::test]
async fn a_second_like_is_already_done_and_a_dry_run_has_no_entry() {
    let mut world = World::with_clock().await;
    let agent = world.embed().await;
    let like = json!({"ref": format!("moltbook:{}", world.some_post())});
    assert_eq!(agent.data("engage_like", like.clone()).await["status"], "published");
    assert_eq!(agent.data("engage_like", like).await["status"], "already");

    world.configure("mode = 'dry-run'");
    let agent = world.restart(agent).await;
    let tried = agent.data("engage_post", post(1)).await;
    assert_eq!([&tried["status"], &tried["kind"]], ["dry_run", "post"]);
    assert_eq!(tried["entry"], Value::Null);
}

#[tokio::test]
async fn the_outbox_shows_a_held_write_in_its_public_form_until_it_is_dropped() {
    let mut world = World::with_clock().await;
    world.configure("mode = 'approve'");
    let agent = world.embed().await;
    let target = format!("moltbook:{}", world.some_post());
    let held = agent.data("engage_reply", json!({"ref": target, "text": sentence(1)})).await;
    assert_eq!(held["status"], "held");
    assert!(held["expires_at"].is_string());

    let entry = json!({
        "status": "held", "platform": "moltbook", "kind": "reply", "entry": 1, "ref": null, "reason": null,
        "retry_at": null, "expires_at": held["expires_at"], "challenge": null, "target": target, "channel": null,
        "name": null, "title": null, "text": sentence(1), "url": null, "created_at": world.now(),
        "held_for": ["mode"],
    });
    let listing =
        json!({"result": "listing", "total": 1, "items": [entry], "next_offset": null, "ended": []});
    assert_eq!(agent.data("outbox", json!({})).await, listing);

    let edited = agent.data("outbox", json!({"action": "edit", "id": 1, "text": sentence(2)})).await;
    assert_eq!([&edited["result"], &edited["text"]], ["edited", &sentence(2)]);
    let both =
        agent.data("moltbook_pending", json!({"action": "clear", "id": 1, "content": sentence(3)})).await;
    assert_eq!(
        [&both["edited"]["status"], &both["result"], &both["status"]],
        ["held", "dropped", "not_sent"]
    );
}

#[tokio::test]
async fn approving_reports_on_each_entry_and_fails_if_any_is_refused() {
    let mut world = World::with_clock().await;
    world.configure("mode = 'approve'");
    let agent = world.embed().await;
    agent.data("engage_post", post(1)).await;
    let reply = agent.keeper().command(["outbox", "approve", "1", "7"]).await;
    assert!(reply.is_error);
    assert_eq!(reply.data["items"][0]["status"], "queued");
    assert_eq!(reply.data["items"][1]["error"]["kind"], "not_found");
}

#[tokio::test]
async fn circuits_and_the_doctor_give_their_findings_as_data() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    for _ in 0..3 {
        agent.data("circuit_set", json!({"platform": "chatr", "action": "failure", "reason": "down"})).await;
    }
    let circuit = &agent.data("circuit_status", json!({"platform": "chatr"})).await["items"][0];
    assert_eq!([&circuit["circuit"], &circuit["last_error"]], ["open", "down"]);
    assert_eq!(circuit["calls"], json!({"ok": 0, "failed": 3}));
    assert!(circuit["open_until"].is_string());

    world.sandbox.inject(Service::Moltbook, Fault::Outage, When::always());
    let doctor = agent.keeper().command(["doctor"]).await;
    assert!(doctor.is_error);
    let platforms = doctor.data["platforms"].as_array().unwrap();
    let finding = &platforms.iter().find(|one| one["platform"] == "moltbook").unwrap()["findings"][0];
    assert_eq!([&finding["finding"], &finding["verdict"]], ["failed", "fault"]);
}
