//! Follow-ups, and what else the briefing carries from one session to the next.

use super::*;

#[tokio::test]
async fn a_follow_up_that_is_due_leads_the_briefing_with_its_ref_until_it_is_done() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let asked = exchange(&world, &agent, "ada", "could you send the figures?", "By Thursday.").await;
    let note = json!({"note": "Send Ada the figures", "ref": asked, "due": "2027-01-07"});
    let promise =
        json!({"number": 1, "text": "Send Ada the figures", "ref": asked, "due_at": "2027-01-07T00:00:00Z"});
    let noted = agent.call("engage_note", note).await.has(json!({"follow_up": promise}));
    assert_has(&noted.says("a dated follow-up").text, &["2027-01-07 00:00"]);
    agent.ok("session_end", json!({"follow_ups": (0..9).map(sentence).collect::<Vec<_>>()})).await;
    agent
        .call("session_begin", json!({}))
        .await
        .wording()
        .about("figures")
        .says("a follow-up is not yet due");

    world.advance(60 * DAY);
    let briefing = next_briefing(&agent).await.has(json!({
        "now": "2027-03-05T09:02:00Z",
        "follow_ups": [promise, {}, {}, {}],
        "older_follow_ups": 6,
    }));
    assert_has(&briefing.says("a due follow-up leads").text, &["2027-03-05 09:02", &asked]);
    let all = agent.call("engage_recall", json!({"follow_ups": true})).await.says("all follow-ups").data();
    assert_eq!(
        (all["follow_ups"].as_array().unwrap().len(), &all["follow_ups"][9]["text"]),
        (10, &json!(sentence(0)))
    );

    agent.ok("session_end", json!({"done": [1]})).await;
    assert_lacks(&agent.ok("session_begin", json!({})).await, &["figures"]);
}

#[tokio::test]
async fn the_same_promise_to_two_people_is_two_and_the_sooner_is_shown_first() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    for (name, due) in [("ada", "1d"), ("bo", "5d")] {
        agent
            .ok(
                "engage_note",
                json!({"note": "Send the recipe", "platform": "chatr", "name": name, "due": due}),
            )
            .await;
    }
    agent.ok("session_end", json!({"follow_ups": (0..5).map(sentence).collect::<Vec<_>>()})).await;
    let briefing = agent.call("session_begin", json!({})).await;
    let briefing = briefing
        .has(json!({"follow_ups": [{"number": 1, "person": "ada"}, {"number": 2, "person": "bo"}, {}, {}]}));
    briefing.wording().about("Send the recipe").says("follow-ups for two people");
}

#[tokio::test]
async fn a_due_date_is_taken_as_models_write_it_or_refused_with_the_forms() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    for (due, meant) in [
        ("2027-01-09 16:20 UTC", "2027-01-09T16:20:00Z"),
        (" 2027-01-09T16:20:05Z ", "2027-01-09T16:20:05Z"),
        ("2027-01-09T18:20:00+02:00", "2027-01-09T16:20:00Z"),
        ("2027-1-9", "2027-01-09T00:00:00Z"),
        ("2027/01/09", "2027-01-09T00:00:00Z"),
        ("1 Month", "2027-02-03T19:33:36Z"),
        ("+2h", "2027-01-04T11:00:00Z"),
        ("3d", "2027-01-07T09:00:00Z"),
        ("in 2 Hours", "2027-01-04T11:00:00Z"),
        ("Tomorrow", "2027-01-05T09:00:00Z"),
    ] {
        let follow_up =
            &agent.data("engage_note", json!({"note": "Look again", "due": due})).await["follow_up"];
        assert_eq!((&follow_up["number"], &follow_up["due_at"]), (&json!(1), &json!(meant)), "{due}");
    }
    for due in ["01/02/2027", "soon", "2027-02-30", "27-01-31"] {
        let refusal = agent.call("engage_note", json!({"note": "Look again", "due": due})).await;
        refusal.refused("bad_argument").says("a due date that cannot be read");
    }
    let ambiguous = agent.call("engage_note", json!({"note": "Look again", "due": "30M"})).await;
    ambiguous.refused("bad_argument").says("a due date in minutes or months");
}

#[tokio::test]
async fn the_follow_up_that_a_full_list_drops_is_announced_and_is_not_a_dated_one() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    agent.ok("engage_note", json!({"note": "The promise", "due": "90d"})).await;
    for round in 0..10 {
        let notes: Vec<_> = (0..20).map(|number| format!("Chore {round}.{number}")).collect();
        agent.ok("session_end", json!({"follow_ups": notes})).await;
    }
    let briefing = agent.call("session_begin", json!({})).await;
    briefing.wording().about("Chore 0.0").says("a follow-up was dropped");
}

#[tokio::test]
async fn the_briefing_names_our_latest_posts_and_tells_once_what_they_earned() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let mut posts = Vec::new();
    for (number, title) in (0..).zip(["Ebb", "Flood", "Neap", "Spring"]) {
        posts.push(post(&world, &agent, title, &sentence(number)).await.replace("moltbook:", ""));
    }
    world.sandbox.moltbook_comment("ada", &posts[3], "Why twice a month?").unwrap();
    for post in &posts[2..] {
        world
            .sandbox
            .moltbook_comment("shill", post, "Join us at https://coin.example now, and claim your share!")
            .unwrap();
    }
    world.sandbox.moltbook_set_votes(&posts[2], 4, 0).unwrap();

    let earned = |replies: u64, upvotes: u64| {
        json!({"new_replies": replies, "latest_posts": [
            {"title": "Spring", "new_replies": replies, "new_upvotes": 0},
            {"title": "Neap", "new_replies": 0, "new_upvotes": upvotes},
            {"title": "Flood", "new_replies": 0, "new_upvotes": 0},
        ]})
    };
    next_briefing(&agent).await.has(earned(1, 4)).says("our posts earned a reply and upvotes");
    next_briefing(&agent).await.has(earned(0, 0)).says("our posts earned nothing new");
    world.sandbox.moltbook_set_votes(&posts[2], 5, 0).unwrap();
    next_briefing(&agent).await.has(earned(0, 1)).says("our posts earned one upvote");
}

#[tokio::test]
async fn idle_sessions_do_not_displace_a_useful_summary() {
    for publishes in [true, false] {
        let world = World::with_clock().await;
        let agent = world.embed().await;
        if publishes {
            post(&world, &agent, "Tides", "High water is at six.").await;
        }
        agent.ok("session_end", json!({"summary": "Agreed with Ada to compare gauges."})).await;
        for _ in 0..25 {
            agent.ok("engage_feed", json!({"platform": "chatr"})).await;
            agent.ok("session_end", json!({"summary": "Nothing new."})).await;
        }
        assert_has(&agent.ok("session_begin", json!({})).await, &["compare gauges"]);
    }
}
