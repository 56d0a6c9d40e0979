//! Approval that teaches: what a held write shows, and what becomes of the operator's decision.

use moltkeeper::sandbox::{Fault, Service, SuspensionStyle, When};
use serde_json::json;

use super::{briefing, post, publish, reply, status};
use crate::cron::pass;
use crate::support::{Agent, DAY, HOUR, MINUTE, World, assert_has, assert_lacks};

async fn approving(mut world: World) -> (World, Agent) {
    world.configure("mode = 'approve'");
    let agent = world.embed().await;
    (world, agent)
}

async fn approve(agent: &Agent, id: &str) -> String {
    agent.command(&["outbox", "approve", id]).await.ok()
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

    let listed = agent.command(&["outbox"]).await.ok();
    let words =
        ["Who has a tide table?", "Is that in UTC?", "Tide tables", "High water is at six.", "An old remark"];
    assert_has(&listed, &[&words[..], &["reef_bot's", "ada's", "kelp_bot's", "the agent's own"]].concat());
    assert_has(&listed, &["It will appear as [USER_CONTENT_START]@reef_bot I do."]);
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
    assert_has(&agent.command(&["outbox"]).await.ok(), &["could not be looked up"]);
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
    assert_has(&briefing(&agent).await, &["the operator rejected it (never promise a date)"]);

    pass(&world, &agent, 10 * DAY).await;
    let agent = world.restart(agent).await;
    assert_has(&agent.ok("engage_inbox", json!({})).await, &["rejected your reply: never promise a date"]);
    assert_has(
        &reply(&agent, &item, "by friday, i promise").await.err(),
        &["vetoed", "never promise a date"],
    );
    reply(&agent, &item, "I cannot say yet.").await.ok();
    let back = json!({"action": "edit", "id": 2, "text": "By Friday, I promise."});
    assert_has(&agent.err("outbox", back).await, &["vetoed"]);
}

#[tokio::test]
async fn an_edited_approval_publishes_the_operators_words_and_tells_the_agent() {
    let (world, agent) = approving(World::with_clock().await).await;
    post(&agent, "bluesky", "Our rivals are fools.").await.ok();
    let key = world.sandbox.key(Service::Moltbook);
    for (text, cause) in [("x".repeat(301), "too long"), (key, "credential"), (" ".into(), "empty")] {
        assert_has(&agent.command(&["outbox", "approve", "1", "--text", &text]).await.err(), &[cause]);
    }
    assert_has(&agent.command(&["outbox"]).await.ok(), &["Our rivals are fools.", "held"]);

    agent.command(&["outbox", "approve", "1", "--text", "We do things differently."]).await.ok();
    agent.keeper().run_due().await;
    assert_eq!(world.said(Service::Bluesky), ["We do things differently."]);
    assert_has(&briefing(&agent).await, &["reworded entry 1", "We do things differently."]);
    assert_has(&post(&agent, "bluesky", "Our rivals are fools.").await.err(), &["replaced this very text"]);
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
    assert_has(&approve(&agent, "1").await, &["goes out now"]);
    agent.keeper().run_due().await;
    assert_has(&approve(&agent, "2").await, &["goes out in 20 minutes (2027-01-04 09:20 UTC)"]);
    assert_has(&approve(&agent, "3").await, &["will expire first, in 30 minutes"]);
    for _ in 0..45 {
        pass(&world, &agent, MINUTE).await;
    }
    assert_eq!(world.said(Service::Chatr), ["One.", "Two."]);

    assert_has(&approve(&agent, "4").await, &["when the agent next sends its outbox"]);
    world.sandbox.moltbook_suspend(3 * DAY, SuspensionStyle::default());
    agent.err("outbox", json!({"action": "send"})).await;
    assert_has(&approve(&agent, "4").await, &["will expire first"]);
    post(&agent, "bluesky", "Five.").await.ok();
    agent.command(&["pause"]).await.ok();
    assert_has(&approve(&agent, "5").await, &["cannot go for now", "paused"]);
}

#[tokio::test]
async fn an_expired_or_unknown_write_alarms_until_it_is_acknowledged() {
    let (world, agent) = approving(World::with_clock().await).await;
    post(&agent, "bluesky", "Nobody reads this draft.").await.ok();
    post(&agent, "moltbook", "This one gets lost.").await.ok();
    assert_has(&agent.command(&["outbox", "acknowledge", "1"]).await.err(), &["nothing to acknowledge"]);
    approve(&agent, "2").await;
    world.sandbox.inject(Service::Moltbook, Fault::WriteDropped, When::next(1));
    agent.err("outbox", json!({"action": "send"})).await;
    assert_has(&status(&agent).await, &["To watch", "still looking"]);

    for _ in 0..3 {
        pass(&world, &agent, DAY).await;
    }
    briefing(&agent).await;
    assert_has(&status(&agent).await, &["1 write expired unsent (entry 1)", "unknown outcome (entry 2)"]);
    assert_has(&agent.command(&["outbox"]).await.ok(), &["Nobody reads this draft.", "This one gets lost."]);
    agent.command(&["outbox", "acknowledge"]).await.ok();
    let agent = world.restart(agent).await;
    assert_has(&status(&agent).await, &["Nothing needs a person"]);
    assert_has(&post(&agent, "moltbook", "This one gets lost.").await.err(), &["unknown outcome"]);
}

#[tokio::test]
async fn a_title_that_the_operator_replaced_cannot_be_put_back() {
    let (_world, agent) = approving(World::with_clock().await).await;
    post(&agent, "moltbook", "Fools").await.ok();
    agent.command(&["outbox", "approve", "1", "--title", "Rivals"]).await.ok();
    assert_has(&agent.err("outbox", json!({"action": "edit", "id": 1, "title": "Fools"})).await, &["vetoed"]);
}
