//! Approving a post before its time.

use super::*;

#[tokio::test]
async fn one_that_is_approved_in_advance_waits_for_its_time() {
    for settings in ["mode = 'approve'", "approval.hold = ['post']"] {
        let (world, agent) = start(settings).await;
        let held = schedule(&agent, 1, "2027-02-01 9:00").await.is("held");
        assert_has(&held.text, &["Monday 2027-02-01 09:00 UTC"]);
        // An ordinary draft would have expired by then.
        pass(&world, &agent, 10 * DAY).await;
        agent.command(&["outbox", "approve", "1"]).await.succeeded().says("a post is approved in advance");
        pass(&world, &agent, 18 * DAY - MINUTE).await;
        urge(&agent).await;
        assert_eq!(world.writes(Service::Bluesky), 0);
        pass(&world, &agent, MINUTE).await;
        assert_eq!(world.said(Service::Bluesky), [sentence(1)]);
    }
}

#[tokio::test]
async fn an_approval_covers_the_words_and_the_time_that_were_shown() {
    for change in [json!({"at": "now"}), json!({"text": sentence(2)})] {
        let (world, agent) = start("mode = 'approve'").await;
        schedule(&agent, 1, "1d").await.says("a scheduled post is held");
        agent.command(&["outbox", "approve", "1"]).await.ok();
        let edit = crate::mastodon::with(json!({"action": "edit", "id": 1}), change);
        agent.call("outbox", edit).await.is("held");
        agent.command(&["outbox", "approve", "1"]).await.refused("not_allowed");
        pass(&world, &agent, DAY).await;
        urge(&agent).await;
        assert_eq!(world.writes(Service::Bluesky), 0);
    }
}

#[tokio::test]
async fn a_decision_that_was_meant_to_be_in_advance_does_not_publish_late() {
    // The longer absence looks like a jump of the clock, until a platform bears it out.
    for hours in [2, 20] {
        let (world, agent) = start("mode = 'approve'").await;
        schedule(&agent, 1, "1h").await.ok();
        let shown = agent.command(&["outbox"]).await.data()["items"][0]["fingerprint"].take();
        agent.close().await;
        world.advance(hours * HOUR);
        let agent = world.embed().await;
        let approval = agent.command(&["outbox", "approve", "1", "--shown", shown.as_str().unwrap()]).await;
        approval.refused("not_allowed").says("a post missed its time after it was shown");
        for _ in hours..24 {
            pass(&world, &agent, HOUR).await;
        }
        assert_eq!(standing(&agent).await, json!(["held", ["mode", "late"]]));
        pass(&world, &agent, HOUR).await;
        agent.command(&["outbox"]).await.has(json!({"items": [], "ended": [{"status": "not_sent"}]}));
    }
}

#[tokio::test]
async fn the_operator_sets_another_time_or_rejects_it() {
    let (world, agent) = start("mode = 'approve'").await;
    schedule(&agent, 1, "now").await.is("held");
    schedule(&agent, 2, "1h").await.is("held");
    schedule(&agent, 3, "friday 9:00").await.is("held");
    pass(&world, &agent, 2 * HOUR).await;
    agent.command(&["outbox", "approve", "1", "--at", "yesterday"]).await.refused("bad_argument");
    agent.command(&["outbox", "approve", "1", "2", "3", "--at", "Fri 9am"]).await.ok();
    agent.command(&["outbox", "reject", "3"]).await.ok();
    schedule(&agent, 3, "saturday").await.refused("vetoed");
    pass(&world, &agent, 3 * DAY).await;
    assert_eq!(world.writes(Service::Bluesky), 0);
    pass(&world, &agent, 22 * HOUR).await;
    assert_eq!(world.said(Service::Bluesky), [sentence(1), sentence(2)]);
}
