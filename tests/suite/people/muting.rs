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
