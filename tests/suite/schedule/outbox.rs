//! Scheduled posts in the outbox: listed, repeated, edited and dropped.

use super::*;

#[tokio::test]
async fn it_is_listed_for_the_agent_and_the_operator_and_troubles_neither() {
    let (_world, agent) = start("").await;
    schedule(&agent, 1, "friday 9:00").await.ok();
    schedule(&agent, 2, "tomorrow 9:00").await.ok();
    let listed = json!({"items": [{"status": "scheduled", "at": "2027-01-08T09:00:00Z"}, {"entry": 2}]});
    agent.call("outbox", json!({})).await.has(listed.clone()).says("scheduled posts");
    agent.command(&["outbox"]).await.has(listed).says("scheduled posts");
    agent.call("session_end", json!({})).await.has(json!({"left_in_outbox": 0}));
    let outbox = json!({"total": 0, "scheduled": 2, "next_scheduled": [{"entry": 2}, {"entry": 1}]});
    briefing(&agent)
        .await
        .has(json!({"outbox": outbox}))
        .wording()
        .about("bluesky post")
        .says("scheduled posts");
    status(&agent).await.has(json!({"needs_a_person": [], "outbox": [{"stage": "scheduled"}, {}]}));
}

#[tokio::test]
async fn a_repeated_call_makes_no_second_post_and_keeps_the_time() {
    let (world, agent) = start("").await;
    schedule(&agent, 1, "30d").await.ok();
    world.advance(MINUTE);
    schedule(&agent, 1, "30d").await.has(json!({"entry": 1, "warnings": []})).says("it is scheduled already");
    schedule(&agent, 1, "friday").await.is("scheduled").says("it is scheduled for another time");
    // Long after the window for repeats, the text still counts as said.
    for _ in 0..20 {
        pass(&world, &agent, DAY).await;
    }
    schedule(&agent, 1, "now").await.is("scheduled");
    let similar = json!({"platform": "bluesky", "text": format!("{} Yes.", sentence(1))});
    agent.call("engage_post", similar).await.refused("duplicate").says("it repeats a scheduled post");
    pass(&world, &agent, 10 * DAY).await;
    schedule(&agent, 1, "1d").await.is("already");
    assert_eq!(world.said(Service::Bluesky), [sentence(1)]);
}

#[tokio::test]
async fn its_words_and_its_time_are_edited_apart_and_a_dropped_one_never_leaves() {
    let (world, agent) = start("").await;
    for number in 1..=3 {
        schedule(&agent, number, "tomorrow 9:00").await.ok();
    }
    let edit = json!({"action": "edit", "id": 1, "text": sentence(11)});
    agent.call("outbox", edit).await.has(json!({"status": "scheduled", "at": "2027-01-05T09:00:00Z"}));
    move_to(&agent, 2, "wed 9:00").await.is("scheduled").says("a post is moved");
    move_to(&agent, 2, "100d").await.refused("bad_argument");
    agent.ok("outbox", json!({"action": "drop", "id": 3})).await;
    pass(&world, &agent, DAY).await;
    assert_eq!(world.said(Service::Bluesky), [sentence(11)]);
    move_to(&agent, 1, "friday").await.refused("not_allowed");

    move_to(&agent, 2, "now").await.ok();
    pass(&world, &agent, Duration::ZERO).await;
    schedule(&agent, 3, "friday").await.has(json!({"entry": 4}));
    assert_eq!(world.said(Service::Bluesky), [sentence(11), sentence(2)]);
}

#[tokio::test]
async fn only_a_post_takes_a_time() {
    let (world, agent) = start("mode = 'approve'").await;
    let reply = json!({"ref": format!("moltbook:{}", world.some_post()), "text": sentence(1)});
    agent.call("engage_reply", reply).await.is("held");
    move_to(&agent, 1, "friday").await.refused("bad_argument").says("a reply takes no time");
}

#[tokio::test]
async fn a_hundred_can_wait_and_they_leave_room_for_other_writes() {
    let (_world, agent) = start("conduct.writes_per_session = 200").await;
    for number in 0..100 {
        schedule(&agent, number, "friday").await.is("scheduled");
    }
    schedule(&agent, 100, "friday").await.refused("limit").says("too many are scheduled");
    move_to(&agent, 1, "saturday").await.is("scheduled");
    schedule(&agent, 100, "now").await.is("published");
}
