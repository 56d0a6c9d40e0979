//! `engage_mute`, and what muted and blocked authors leave.

use super::*;
use crate::support::{assert_has, assert_lacks};

async fn mute(agent: &Agent, service: Service, who: &str, action: &str) -> Answer {
    let arguments = json!({"platform": platform(service), "name": name(service, who), "action": action});
    agent.call("engage_mute", arguments).await
}

#[tokio::test]
async fn a_muted_author_is_hidden_and_not_answered_until_the_operator_undoes_it() {
    for service in SERVICES {
        let world = world().await;
        let (agent, crab) = (world.embed().await, name(service, "crab"));
        let theirs = mention(&world, service, "crab", "Buy barnacles");
        inbox(&agent).await;
        assert_has(&mute(&agent, service, "Crab", "mute").await.ok(), &["Muted", "1 item left"]);

        let agent = world.restart(agent).await;
        mention(&world, service, "crab", "Buy more");
        assert_has(&inbox(&agent).await, &["0 waiting"]);
        assert_lacks(&agent.call("engage_thread", json!({"ref": theirs})).await.text, &["barnacles"]);
        assert_has(&reply(&agent, &theirs, 0).await.err(), &["muted", "unmute"]);

        assert_has(
            &agent.command(&["blocklist"]).await.ok(),
            &[&crab, "muted by the agent", platform(service)],
        );
        agent.command(&["blocklist", "remove", &crab]).await.ok();
        assert_has(&inbox(&agent).await, &["barnacles"]);
    }
}

#[tokio::test]
async fn a_mute_holds_on_one_platform_and_cannot_lift_a_block() {
    let world = world().await;
    let agent = world.embed().await;
    mute(&agent, Service::Moltbook, "crab", "mute").await.ok();
    mention(&world, Service::Chatr, "crab", "Another crab");
    assert_has(&inbox(&agent).await, &["Another crab"]);
    assert_has(&mute(&agent, Service::Moltbook, "crab", "unmute").await.ok(), &["Unmuted"]);

    agent.command(&["blocklist", "add", "crab"]).await.ok();
    mute(&agent, Service::Chatr, "crab", "mute").await.ok();
    assert_has(&mute(&agent, Service::Chatr, "crab", "unmute").await.err(), &["only the operator"]);
    assert_lacks(&inbox(&agent).await, &["Another crab"]);
}

#[tokio::test]
async fn muted_and_blocked_authors_leave_every_count() {
    let world = world().await;
    let (agent, service) = (world.embed().await, Service::Moltbook);
    post(&agent, service, &sentence(0)).await.ok();
    let ours = world.sandbox.published(service).remove(0).id;
    let comment = |who| world.sandbox.moltbook_comment(who, &ours, &format!("Words of {who}")).unwrap();
    let thread = || agent.ok("moltbook_post", json!({"post_id": ours}));
    for who in ["ada", "crab", "eel"] {
        comment(who);
    }
    agent.command(&["blocklist", "add", "eel"]).await.ok();
    inbox(&agent).await;
    assert_has(&thread().await, &["2 comments"]);
    mute(&agent, service, "crab", "mute").await.ok();
    comment("crab");

    assert_has(&thread().await, &["1 comment (no change since last read)"]);
    comment("eel");
    assert_has(&agent.ok("moltbook_thread_diff", json!({})).await, &["no new comments"]);
    assert_has(&inbox(&agent).await, &["1 waiting"]);
    assert_has(&agent.ok("engage_inbox", json!({"dismiss_older_than_days": 9})).await, &["1 still waiting"]);
    let briefing = agent.ok("session_begin", json!({})).await;
    assert_has(&briefing, &["1.0 replies a write"]);
    assert_lacks(&briefing, &["crab", "eel"]);
    let status = agent.command(&["status", "--json"]).await.json();
    assert_eq!(status["platforms"]["moltbook"]["inbox"], 1);
    for breakdown in ["platforms", "channels"] {
        assert_eq!(status["analytics"][breakdown]["top"][0]["replies"], 1, "{breakdown}");
    }
}

#[tokio::test]
async fn a_hidden_author_stays_hidden_deep_in_a_huge_thread() {
    let world = world().await;
    let (agent, service) = (world.embed().await, Service::Moltbook);
    let theirs = world.some_post();
    reply(&agent, &format!("moltbook:{theirs}"), 0).await.ok();
    let buried = answer(&world, service, "crab", "Buy barnacles");
    answer(&world, service, "ada", "A fair question?");
    world.advance(MINUTE);
    for _ in 0..2_100 {
        world.sandbox.moltbook_comment("shoal", &theirs, "Me too.").unwrap();
    }
    mute(&agent, service, "crab", "mute").await.ok();
    let listed = inbox(&agent).await;
    assert_has(&listed, &["1 waiting", "A fair question?"]);
    assert_lacks(&listed, &["barnacles"]);
    assert_has(&reply(&agent, &buried, 1).await.err(), &["muted"]);
}
