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
        let muted = mute(&agent, service, "Crab", "mute").await;
        let muted = muted.has(json!({"muted": true, "changed": true, "inbox_items": 1}));
        let author = muted.data()["author"].take();
        muted
            .wording()
            .hiding(author.as_str().unwrap(), "name")
            .hiding(platform(service), "platform")
            .says("muted");

        let agent = world.restart(agent).await;
        mention(&world, service, "crab", "Buy more");
        inbox(&agent).await.has(json!({"total": 0}));
        assert_lacks(&agent.call("engage_thread", json!({"ref": theirs})).await.text, &["barnacles"]);
        assert_forbidden(reply(&agent, &theirs, 0).await, service, "crab", "the author is muted");

        let listed = agent.command(&["blocklist"]).await;
        let listed = listed.has(json!({"items": [{"muted": {"platform": platform(service)}}]}));
        assert_has(&listed.text, &[&crab]);
        if service == Service::Moltbook {
            listed.says("an author whom the agent muted");
        }
        agent.command(&["blocklist", "remove", &crab]).await.ok();
        assert_has(&inbox(&agent).await.text, &["barnacles"]);
    }
}

#[tokio::test]
async fn a_mute_holds_on_one_platform_and_cannot_lift_a_block() {
    let world = world().await;
    let agent = world.embed().await;
    mute(&agent, Service::Moltbook, "crab", "mute").await.ok();
    mention(&world, Service::Chatr, "crab", "Another crab");
    assert_has(&inbox(&agent).await.text, &["Another crab"]);
    let unmuted = mute(&agent, Service::Moltbook, "crab", "unmute").await;
    unmuted.has(json!({"muted": false, "changed": true})).says("unmuted");

    agent.command(&["blocklist", "add", "crab"]).await.ok();
    mute(&agent, Service::Chatr, "crab", "mute").await.ok();
    mute(&agent, Service::Chatr, "crab", "unmute").await.failed().says("unmuting cannot lift a block");
    inbox(&agent).await.has(json!({"items": []}));
}

#[tokio::test]
async fn muted_and_blocked_authors_leave_every_count() {
    let world = world().await;
    let (agent, service) = (world.embed().await, Service::Moltbook);
    post(&agent, service, &sentence(0)).await.ok();
    let ours = world.sandbox.published(service).remove(0).id;
    let comment = |who| world.sandbox.moltbook_comment(who, &ours, &format!("Words of {who}")).unwrap();
    let thread = || agent.call("moltbook_post", json!({"post_id": ours}));
    for who in ["ada", "crab", "eel"] {
        comment(who);
    }
    agent.command(&["blocklist", "add", "eel"]).await.ok();
    inbox(&agent).await;
    thread().await.has(json!({"thread": {"reply_count": 2}}));
    mute(&agent, service, "crab", "mute").await.ok();
    comment("crab");

    thread().await.has(json!({"thread": {"reply_count": 1, "previous_reply_count": 1}}));
    comment("eel");
    agent.call("moltbook_thread_diff", json!({})).await.has(json!({"checked": 1, "new_comments": 0}));
    inbox(&agent).await.has(json!({"total": 1}));
    agent.call("engage_inbox", json!({"dismiss_older_than_days": 9})).await.has(json!({"total": 1}));
    let plan = json!([{}, {}, {"platform": "moltbook", "writes": 1, "replies_earned": 1}]);
    let briefing = agent.call("session_begin", json!({})).await.has(json!({"platforms": plan}));
    assert_lacks(&briefing.text, &["crab", "eel"]);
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
    let listed = inbox(&agent).await.has(json!({"total": 1, "items": [{"text": "A fair question?"}]}));
    assert_lacks(&listed.text, &["barnacles"]);
    assert_forbidden(reply(&agent, &buried, 1).await, service, "crab", "the author is muted");
}
