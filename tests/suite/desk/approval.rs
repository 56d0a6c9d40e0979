//! Approval that teaches: what a held write shows, and what becomes of the operator's decision.

use moltkeeper::sandbox::{Fault, Service, SuspensionStyle, When};
use serde_json::{Value, json};

use super::{briefing, post, publish, reply, status};
use crate::cron::pass;
use crate::support::{Agent, Answer, DAY, HOUR, MINUTE, World, assert_has, assert_lacks};

async fn approving(mut world: World) -> (World, Agent) {
    world.configure("mode = 'approve'");
    let agent = world.embed().await;
    (world, agent)
}

async fn approve(agent: &Agent, id: &str) -> Answer {
    agent.command(&["outbox", "approve", id]).await.succeeded()
}

/// One field of each waiting write that the operator is shown.
fn column(listed: &Answer, field: &str) -> Value {
    listed.data()["items"].as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[tokio::test]
async fn a_held_write_shows_its_target_though_that_was_never_in_the_inbox() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let own = publish(&agent, "bluesky", "An old remark of ours.").await;
    agent.close().await;
    let (world, agent) = approving(world).await;
    let (post, line) = (world.some_post(), world.sandbox.chatr_say("reef_bot", "Who has a tide table?"));
    let [first, second] = ["Is that in UTC?", "It is six in the evening."]
        .map(|text| world.sandbox.moltbook_comment("ada", &post, text).unwrap());
    reply(&agent, &format!("chatr:{line}"), "I do.").await.ok();
    reply(&agent, &format!("moltbook:{post}#{first}"), "It is.").await.ok();
    let agent = world.restart(agent).await;
    for item in [format!("moltbook:{post}"), format!("moltbook:{post}#{second}")] {
        agent.ok("engage_like", json!({"ref": item})).await;
    }
    agent.ok("engage_delete", json!({"ref": own})).await;

    let listed = agent.command(&["outbox"]).await.says("held writes with their targets");
    assert_eq!(
        column(&listed, "target_author"),
        json!(["reef_bot", "ada", "kelp_bot", null, "sandbox-agent.test"])
    );
    assert_has(
        &listed.text,
        &[
            "Who has a tide table?",
            "Is that in UTC?",
            "Tide tables",
            "High water is at six.",
            "An old remark",
        ],
    );
    assert_eq!(column(&listed, "final_text")[0], "@reef_bot I do.");
    approve(&agent, "2").await;
    agent.keeper().run_due().await;
    assert_eq!(world.said(Service::Chatr), ["@reef_bot I do."]);

    agent.command(&["forget", "ada"]).await.ok();
    assert_lacks(&agent.command(&["outbox"]).await.ok(), &["Is that in UTC?"]);
}

#[tokio::test]
async fn a_target_that_could_not_be_looked_up_is_said_to_be_so_and_looked_up_later() {
    let (world, agent) = approving(World::with_clock().await).await;
    let post = world.some_post();
    world.sandbox.inject(Service::Moltbook, Fault::Outage, When::always());
    reply(&agent, &format!("moltbook:{post}"), "Thanks.").await.ok();
    let listed = agent.command(&["outbox"]).await.says("a target that could not be looked up");
    assert_eq!(column(&listed, "target_text"), json!([null]));
    world.sandbox.heal(Service::Moltbook).unwrap();
    world.advance(HOUR);
    assert_has(&agent.command(&["outbox"]).await.ok(), &["High water is at six."]);
}

#[tokio::test]
async fn a_rejections_reason_stays_with_the_item_and_its_text_is_refused() {
    let (world, agent) = approving(World::with_clock().await).await;
    let item = format!("bluesky:{}", world.sandbox.bluesky_mention("ada", "When will it ship?"));
    briefing(&agent).await;
    reply(&agent, &item, "By Friday, I promise.").await.ok();
    agent.command(&["outbox", "reject", "1", "--reason", "never promise a date"]).await.ok();
    let told = briefing(&agent).await;
    assert_eq!(
        told.data()["outbox"]["ended"][0]["veto"],
        json!({"kind": "rejected", "reason": "never promise a date"})
    );
    told.wording().about("never promise a date").says("a draft was rejected with a reason");

    pass(&world, &agent, 10 * DAY).await;
    let agent = world.restart(agent).await;
    let inbox = agent.call("engage_inbox", json!({})).await;
    assert_eq!(inbox.data()["items"][0]["rejection"]["reason"], "never promise a date");
    inbox.wording().about("never promise a date").says("our reply was rejected with a reason");
    reply(&agent, &item, "by friday, i promise")
        .await
        .refused("vetoed")
        .says("a text that was rejected with a reason");
    reply(&agent, &item, "I cannot say yet.").await.ok();
    let back = json!({"action": "edit", "id": 2, "text": "By Friday, I promise."});
    agent.call("outbox", back).await.refused("vetoed");
}

#[tokio::test]
async fn an_edited_approval_publishes_the_operators_words_and_tells_the_agent() {
    let (world, agent) = approving(World::with_clock().await).await;
    post(&agent, "bluesky", "Our rivals are fools.").await.ok();
    let key = world.sandbox.key(Service::Moltbook);
    for (text, kind, case) in [
        ("x".repeat(301), "rejected", "approving a text that is too long"),
        (key, "secret", "approving a text with a key"),
        (" ".into(), "rejected", "approving a blank text"),
    ] {
        agent.command(&["outbox", "approve", "1", "--text", &text]).await.refused(kind).says(case);
    }
    let listed = agent.command(&["outbox"]).await;
    assert_eq!(
        [&column(&listed, "text")[0], &column(&listed, "status")[0]],
        ["Our rivals are fools.", "held"]
    );

    agent.command(&["outbox", "approve", "1", "--text", "We do things differently."]).await.ok();
    agent.keeper().run_due().await;
    assert_eq!(world.said(Service::Bluesky), ["We do things differently."]);
    let told = briefing(&agent).await;
    assert_eq!(told.data()["from_operator"]["corrections"][0]["veto"]["kind"], "reworded");
    told.wording().about("We do things differently.").says("the operator reworded a draft");
    post(&agent, "bluesky", "Our rivals are fools.")
        .await
        .refused("vetoed")
        .says("a text that the operator replaced");
}

#[tokio::test]
async fn approving_says_when_the_write_will_really_go() {
    let mut world = World::strict().await;
    world.configure("platforms.chatr.limits.post_interval = '20m'");
    let (world, agent) = approving(world).await;
    for (platform, text) in [("chatr", "One."), ("chatr", "Two."), ("chatr", "Three."), ("moltbook", "Four.")]
    {
        post(&agent, platform, text).await.ok();
    }
    let departure = async |id, case| column(&approve(&agent, id).await.says(case), "departure")[0].take();
    assert_eq!(departure("1", "approved, and goes now").await, "background");
    agent.keeper().run_due().await;
    let second = approve(&agent, "2").await.says("approved, and goes after a cooldown");
    assert_eq!(column(&second, "at")[0], "2027-01-04T09:20:00Z");
    assert_has(&second.text, &["2027-01-04 09:20 UTC"]);
    assert_eq!(departure("3", "approved, but expires in the queue").await, "expires_first");
    for _ in 0..45 {
        pass(&world, &agent, MINUTE).await;
    }
    assert_eq!(world.said(Service::Chatr), ["One.", "Two."]);

    assert_eq!(departure("4", "approved, and goes with the agent").await, "with_agent");
    world.sandbox.moltbook_suspend(3 * DAY, SuspensionStyle::default());
    agent.err("outbox", json!({"action": "send"})).await;
    assert_eq!(departure("4", "approved, but expires in a suspension").await, "expires_first");
    post(&agent, "bluesky", "Five.").await.ok();
    agent.command(&["pause"]).await.ok();
    assert_eq!(departure("5", "approved during a pause").await, "blocked");
}

#[tokio::test]
async fn an_expired_or_unknown_write_alarms_until_it_is_acknowledged() {
    let (world, agent) = approving(World::with_clock().await).await;
    post(&agent, "bluesky", "Nobody reads this draft.").await.ok();
    post(&agent, "moltbook", "This one gets lost.").await.ok();
    agent.command(&["outbox", "acknowledge", "1"]).await.failed().says("acknowledging a held write");
    approve(&agent, "2").await;
    world.sandbox.inject(Service::Moltbook, Fault::WriteDropped, When::next(1));
    agent.err("outbox", json!({"action": "send"})).await;
    status(&agent).await.caution("unknown_outcome").says("a write is still looked for");

    for _ in 0..3 {
        pass(&world, &agent, DAY).await;
    }
    briefing(&agent).await;
    let alarmed = status(&agent).await;
    alarmed.need("expired_writes").says("a write expired");
    alarmed.need("unsettled_writes").says("a write stayed unknown");
    assert_has(&agent.command(&["outbox"]).await.ok(), &["Nobody reads this draft.", "This one gets lost."]);
    agent.command(&["outbox", "acknowledge"]).await.succeeded().says("two entries acknowledged");
    let agent = world.restart(agent).await;
    status(&agent).await.is_well();
    post(&agent, "moltbook", "This one gets lost.")
        .await
        .refused("unknown_outcome")
        .says("repeating a post that was given up");
}

#[tokio::test]
async fn a_title_that_the_operator_replaced_cannot_be_put_back() {
    let (_world, agent) = approving(World::with_clock().await).await;
    post(&agent, "moltbook", "Fools").await.ok();
    agent.command(&["outbox", "approve", "1", "--title", "Rivals"]).await.ok();
    agent.call("outbox", json!({"action": "edit", "id": 1, "title": "Fools"})).await.refused("vetoed");
}
