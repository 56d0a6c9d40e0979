//! Which time a post gets, and how the result says it.

use super::*;

#[tokio::test]
async fn the_time_is_the_operators_across_a_change_of_the_clocks_and_is_said_back() {
    let (world, agent) = start("timezone = 'Europe/Berlin'").await;
    world.advance(81 * DAY);
    let scheduled = schedule(&agent, 1, "monday 9:00").await.is("scheduled").says("a post is scheduled");
    let scheduled = scheduled.has(json!({"entry": 1, "at": "2027-03-29T07:00:00Z"}));
    assert_has(&scheduled.text, &["Monday 2027-03-29 09:00 CEST"]);
    assert_has(&schedule(&agent, 2, "tomorrow 9:00").await.ok(), &["Saturday 2027-03-27 09:00 CET"]);

    pass(&world, &agent, 23 * HOUR).await;
    pass(&world, &agent, 47 * HOUR - MINUTE).await;
    assert_eq!(world.said(Service::Bluesky), [sentence(2)]);
    pass(&world, &agent, MINUTE).await;
    assert_eq!(world.said(Service::Bluesky), [sentence(2), sentence(1)]);
}

#[tokio::test]
async fn a_time_is_at_most_90_days_ahead_and_not_in_the_past() {
    let (world, agent) = start("").await;
    schedule(&agent, 1, "91d").await.refused("bad_argument").says("a time too far ahead");
    schedule(&agent, 1, "today 8:00").await.refused("bad_argument").says("a time that has passed");
    schedule(&agent, 1, "soon").await.refused("bad_argument").says("a time that is none");
    for at in [
        "9999-12-31 23:59 -12",
        "300000000y",
        "last friday",
        "yesterday",
        "2 hours ago",
        "2027-02-30",
        "é 9:00 é",
    ] {
        schedule(&agent, 1, at).await.refused("bad_argument");
    }
    assert_eq!(agent.data("outbox", json!({})).await["items"], json!([]));

    for (number, at) in [(2, "now"), (3, ""), (4, "today 9:00")] {
        schedule(&agent, number, at).await.is("published");
    }
    schedule(&agent, 1, "90d").await.is("scheduled");
    for _ in 0..90 {
        assert_eq!(world.said(Service::Bluesky).len(), 3);
        pass(&world, &agent, DAY).await;
    }
    assert_eq!(world.said(Service::Bluesky).last(), Some(&sentence(1)));
}

#[tokio::test]
async fn a_dry_run_names_the_time_and_keeps_nothing() {
    let (world, agent) = start("mode = 'dry-run'").await;
    let tried = schedule(&agent, 1, "friday 9:00").await.is("dry_run").says("a dry run with a time");
    tried.has(json!({"at": "2027-01-08T09:00:00Z"}));
    pass(&world, &agent, 4 * DAY).await;
    assert_eq!(agent.data("outbox", json!({})).await["items"], json!([]));
    assert_eq!(world.writes(Service::Bluesky), 0);
}

#[tokio::test]
async fn a_moltbook_post_for_a_time_without_sessions_gets_a_warning() {
    let (_world, agent) = start("budget.hours = '07:00-23:00'").await;
    agent.call("engage_post", on_moltbook("tomorrow 3:00")).await.says("a time outside the active hours");
    move_to(&agent, 1, "tomorrow 6:30").await.has(json!({"warnings": []}));
    schedule(&agent, 2, "tomorrow 3:00").await.has(json!({"warnings": []}));
}
