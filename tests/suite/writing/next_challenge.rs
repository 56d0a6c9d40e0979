//! A right answer to a challenge sends the next waiting write, and a challenge is printed once.

use std::time::Duration;

use moltkeeper::sandbox::{Verification, solve};

use super::replies::{list, outcomes};
use super::*;
use crate::support::{HOUR, MINUTE, assert_has, assert_lacks, sentence};

/// Questions on Moltbook, each by another author.
fn questions(world: &World, count: u64) -> Vec<String> {
    let asks = |number| world.sandbox.moltbook_mention(&format!("asker{number}"), &sentence(100 + number));
    (0..count).map(|number| format!("moltbook:{}", asks(number))).collect()
}

fn challenge(answer: &Answer) -> Value {
    answer.data()["open_challenges"][0]["challenge"].take()
}

fn puzzle(answer: &Answer) -> String {
    string(&challenge(answer)["text"]).into()
}

/// Answers the challenge in the data of `answer` correctly.
async fn verify(agent: &Agent, answer: &Answer) -> Answer {
    let arguments = json!({"code": challenge(answer)["code"], "answer": solve(&puzzle(answer)).unwrap()});
    agent.call("engage_verify", arguments).await
}

/// An agent that has replied to `count` questions in one call, and that call's answer.
async fn replied(world: &World, count: u64) -> (Agent, Answer) {
    let (agent, call) = (world.embed().await, list(&questions(world, count)));
    let answer = agent.call("engage_reply", call).await;
    (agent, answer)
}

fn verified(world: &World) -> usize {
    let published = world.sandbox.published(Service::Moltbook);
    published.iter().filter(|item| item.verification == Verification::Verified).count()
}

#[tokio::test]
async fn ten_replies_take_thirteen_calls_at_moltbooks_pace() {
    let mut world = World::strict().await;
    world.set("MOLTKEEPER_LEAN", "1");
    let (agent, targets) = (world.embed().await, questions(&world, 10));
    briefing(&agent).await;
    let mut answer = agent.call("engage_reply", list(&targets)).await;
    assert_eq!(outcomes(&answer), [&["pending"][..], &["queued"; 9]].concat());
    for entry in 1..=10 {
        assert_eq!(answer.text.matches(&puzzle(&answer)).count(), 1);
        answer = verify(&agent, &answer)
            .await
            .has(json!({"status": "published", "entry": entry, "challenge": null}));
    }
    answer.has(json!({"open_challenges": [], "next": [], "queued": 0}));
    agent.call("session_end", json!({})).await.has(json!({"left_in_outbox": 0}));
    assert_eq!(world.said(Service::Moltbook), Vec::from_iter((0..10).map(sentence)));
    assert_eq!((verified(&world), world.writes(Service::Moltbook)), (10, 10));
}

#[tokio::test]
async fn a_repeated_answer_gets_the_verdict_and_the_next_challenge_again_and_is_not_sent() {
    let world = World::strict().await;
    let (agent, first) = replied(&world, 3).await;
    first.wording().hiding(&puzzle(&first), "puzzle").says("a list with a challenge");
    let second = verify(&agent, &first).await;
    second.wording().hiding(&puzzle(&second), "puzzle").says("the next reply brings a challenge");

    let agent = world.restart(agent).await;
    let again = verify(&agent, &first).await.has(json!({"status": "already", "entry": 1, "queued": 1}));
    assert_eq!(challenge(&again), challenge(&second));
    assert_has(&again.text, &[&puzzle(&second)]);
    agent.solve(&agent.solve(&again.text).await.ok()).await.ok();
    assert_eq!((verified(&world), world.writes(Service::Moltbook)), (3, 3));
}

#[tokio::test]
async fn after_a_wrong_answer_nothing_is_sent_until_the_agent_asks() {
    let world = World::strict().await;
    let (agent, first) = replied(&world, 3).await;
    for _ in 0..2 {
        agent
            .answer(&first.text, -1.0)
            .await
            .refused("challenge_failed")
            .says("a wrong answer with replies queued");
    }
    assert_eq!(world.writes(Service::Moltbook), 1);
    agent.solve(&agent.solve(&send_due(&agent).await.ok()).await.ok()).await.ok();
    assert_eq!(verified(&world), 2);
}

#[tokio::test]
async fn a_new_account_is_told_when_its_next_reply_can_go() {
    let world = World::strict().await;
    world.sandbox.moltbook_set_account_age(HOUR);
    let (agent, first) = replied(&world, 3).await;
    let waiting = json!([{"entry": 2, "status": "queued"}, {"entry": 3, "status": "queued"}]);
    let verdict = verify(&agent, &first)
        .await
        .has(json!({"status": "published", "open_challenges": [], "next": waiting}));
    assert_eq!(minutes(world.now(), time(&verdict.data()["next"][0]["retry_at"])), 1);
    verdict.says("the next reply has to wait");

    world.advance(Duration::from_secs(45));
    send_due(&agent).await.has(json!({"items": [{"entry": 2, "status": "pending"}]}));
}

#[tokio::test]
async fn it_goes_on_past_a_reply_that_is_refused_or_brings_no_challenge_and_past_a_post_that_has_to_wait() {
    let mut world = World::strict().await;
    world.sandbox.rules(|rules| rules.moltbook_limits = false);
    world.configure("platforms.moltbook.limits.comment_interval = '10s'");
    let (agent, targets) = (world.embed().await, questions(&world, 5));
    let pending = agent.ok("moltbook_post_create", post("Neaps", &sentence(20))).await;
    agent.call("moltbook_post_create", post("Springs", &sentence(21))).await.is("queued");
    agent.ok("engage_reply", list(&targets)).await;
    world.sandbox.moltbook_delete(targets[0].trim_start_matches("moltbook:")).unwrap();
    world.sandbox.rules(|rules| rules.challenges = false);
    let verdict = agent.solve(&pending).await.is("published").says("several replies follow an answer");
    let statuses =
        Vec::from_iter(verdict.data()["next"].as_array().unwrap().iter().map(|next| next["status"].clone()));
    assert_eq!(statuses, ["queued", "not_sent", "published", "published", "published", "queued"]);
}

#[tokio::test]
async fn the_verdict_stands_when_the_next_reply_is_paused_or_fails() {
    let world = World::strict().await;
    let (agent, first) = replied(&world, 2).await;
    agent.command(&["pause"]).await.ok();
    let paused = json!({"status": "published", "entry": 1, "next": [{"status": "queued"}], "queued": 1});
    verify(&agent, &first).await.has(paused).says("the next reply is paused");
    assert_eq!(world.writes(Service::Moltbook), 1);

    let world = World::strict().await;
    let (agent, first) = replied(&world, 2).await;
    world.sandbox.inject(Service::Moltbook, Fault::WriteDropped, When::next(1).writes());
    verify(&agent, &first)
        .await
        .has(json!({"status": "published", "entry": 1, "next": [{"status": "unknown"}]}));
}

#[tokio::test]
async fn an_answer_sends_an_approved_draft_and_never_a_held_one() {
    let mut world = World::strict().await;
    world.configure("mode = 'approve'");
    let (agent, _) = replied(&world, 3).await;
    agent.command(&["outbox", "approve", "1", "3"]).await.ok();
    let second = agent.solve(&send_due(&agent).await.ok()).await.has(json!({"next": [{"entry": 3}]}));
    verify(&agent, &second).await.has(json!({"status": "published", "next": []}));
    assert_eq!(world.said(Service::Moltbook), [sentence(0), sentence(2)]);
    assert_eq!(entry(&agent, 2).await["status"], "held");
}

#[tokio::test]
async fn a_queued_reply_prints_the_challenge_only_for_a_session_that_has_not_seen_it() {
    let world = World::strict().await;
    let ((agent, first), theirs) = (replied(&world, 1).await, world.some_post());
    let (puzzle, queue) = (puzzle(&first), async |number| comment(&agent, &theirs, &sentence(number)).await);
    let seen = queue(1).await.is("queued");
    assert_eq!(challenge(&seen), challenge(&first));
    assert_lacks(&seen.text, &[&puzzle]);
    for shown in [briefing(&agent).await.text, agent.ok("outbox", json!({})).await] {
        assert_has(&shown, &[&puzzle]);
    }

    world.advance(MINUTE);
    agent.ok("session_end", json!({})).await;
    assert_has(&queue(2).await.text, &[&puzzle]);
    assert_lacks(&queue(3).await.text, &[&puzzle]);

    agent.ok("session_end", json!({})).await;
    let listed =
        |number| json!({"replies": [{"ref": format!("moltbook:{theirs}"), "text": sentence(number)}]});
    assert_has(&agent.ok("engage_reply", listed(4)).await, &[&puzzle]);
    assert_lacks(&agent.ok("engage_reply", listed(5)).await, &[&puzzle]);

    agent.ok("session_end", json!({})).await;
    briefing(&agent).await;
    assert_lacks(&queue(6).await.text, &[&puzzle]);
}
