//! The operator decides on what they saw, and on the world as it is when the draft goes.

use super::*;

#[tokio::test]
async fn a_draft_that_was_edited_since_it_was_listed_is_neither_approved_nor_rejected() {
    let (world, agent) = start("mode = 'approve'").await;
    outcome(&agent, "engage_post", json!({"platform": "bluesky", "text": sentence(1)})).await;
    let first = each(&command(&agent, &["outbox"]).await.unwrap(), "fingerprint").remove(0);
    agent.data("outbox", json!({"action": "edit", "id": 1, "text": sentence(2)})).await;
    agent.data("outbox", json!({})).await;
    let agent = world.restart(agent).await;
    for decision in ["approve", "reject", "approve"] {
        assert_eq!(command(&agent, &["outbox", decision, "1"]).await, Err("not_allowed"));
    }
    command(&agent, &["outbox"]).await.unwrap();
    for decision in ["approve", "reject"] {
        assert_eq!(command(&agent, &["outbox", decision, "1", "--shown", &first]).await, Err("not_allowed"));
    }
    try_everything(&world, &agent).await;
    assert_eq!(world.writes(Service::Bluesky), 0);

    command(&agent, &["outbox", "approve", "1"]).await.unwrap();
    try_everything(&world, &agent).await;
    assert_eq!(world.said(Service::Bluesky), [sentence(2)]);
}

#[tokio::test]
async fn a_question_that_another_client_answered_gets_no_second_answer_unless_that_is_meant() {
    for service in [Service::Moltbook, Service::Chatr, Service::Bluesky, Service::Mastodon] {
        for is_approved_first in [false, true] {
            let (world, agent) = start("mode = 'approve'").await;
            let (sandbox, us) = (&world.sandbox, world.sandbox.agent_name(service));
            let id = match service {
                Service::Moltbook => sandbox.moltbook_mention("ada", "Thoughts?"),
                Service::Chatr => sandbox.chatr_say("ada", &format!("@{us} Thoughts?")),
                Service::Bluesky => sandbox.bluesky_mention("ada", "Thoughts?"),
                _ => sandbox.mastodon_mention("ada", "Thoughts?"),
            };
            let item = each(&agent.data("engage_inbox", json!({})).await, "ref").remove(0);
            assert_eq!(
                outcome(&agent, "engage_reply", json!({"ref": item, "text": sentence(1)})).await,
                "held"
            );
            if is_approved_first {
                command(&agent, &["outbox", "approve", "1"]).await.unwrap();
            }
            match service {
                Service::Moltbook => sandbox.moltbook_comment(us, &id, "By hand.").unwrap(),
                Service::Chatr => sandbox.chatr_say(us, "@ada By hand."),
                Service::Bluesky => sandbox.bluesky_reply(us, &id, "By hand.").unwrap(),
                _ => sandbox.mastodon_reply(us, &id, "@ada By hand.").unwrap(),
            };
            if is_approved_first {
                try_everything(&world, &agent).await;
                assert_eq!(world.writes(service), 0, "{service:?}");
                continue;
            }
            assert_eq!(command(&agent, &["outbox", "approve", "1"]).await, Err("conduct"), "{service:?}");
            command(&agent, &["outbox", "approve", "1", "--again"]).await.unwrap();
            try_everything(&world, &agent).await;
            assert_eq!(world.writes(service), 1, "{service:?}");
        }
    }
}

#[tokio::test]
async fn a_reply_to_someone_who_has_been_blocked_is_not_approved_and_a_later_block_is_reported() {
    let (world, agent) = start("mode = 'approve'").await;
    for (number, who) in ["ada", "ben"].into_iter().enumerate() {
        answer(&agent, &mention(&world, who, "Thoughts?"), number as u64).await;
    }
    command(&agent, &["blocklist", "add", "ada.test"]).await.unwrap();
    assert_eq!(command(&agent, &["outbox", "approve", "1"]).await, Err("conduct"));
    command(&agent, &["outbox", "reject", "1"]).await.unwrap();

    command(&agent, &["pause"]).await.unwrap();
    command(&agent, &["outbox", "approve", "2"]).await.unwrap();
    command(&agent, &["blocklist", "add", "ben.test"]).await.unwrap();
    command(&agent, &["resume"]).await.unwrap();
    agent.keeper().run_due().await;
    let status = command(&agent, &["status", "--json"]).await.unwrap();
    assert_eq!(
        (&status["needs_a_person"][0]["kind"], world.writes(Service::Bluesky)),
        (&json!("refused_writes"), 0)
    );
}
