//! "Published" means that it can be seen.

use moltkeeper::sandbox::Fate;

use super::*;
use crate::support::{DAY, HOUR, MINUTE, assert_has, assert_lacks, sentence};

const TEXT: &str = "Spring tides follow the full moon by about two days.";

async fn briefing(agent: &Agent) -> String {
    agent.ok("session_begin", json!({})).await
}

#[tokio::test]
async fn a_write_that_was_accepted_but_cannot_be_seen_is_reported_so_and_never_sent_again() {
    for (fate, why) in [(Fate::Vanished, "did not find it"), (Fate::Flagged, "flagged as spam")] {
        for own_listing in [true, false] {
            let world = World::with_clock().await;
            world
                .sandbox
                .rules(|rules| (rules.moltbook_fate, rules.moltbook_own_comments) = (fate, own_listing));
            let (agent, theirs) = (world.embed().await, world.some_post());
            for _ in 0..2 {
                let posted =
                    agent.ok("moltbook_post_create", post("Neaps", "They are the small ones.")).await;
                for result in [posted, comment(&agent, &theirs, TEXT).await.ok()] {
                    assert_has(&result, &["not visible", why, "Do not write it again"]);
                    assert_lacks(&result, &["ublished"]);
                }
                world.advance(HOUR);
                agent.keeper().run_due().await;
            }
            drop(retry(&agent, 1).await);
            assert_eq!(world.writes(Service::Moltbook), 2);
            assert_lacks(&briefing(&agent).await, &["not visible"]);
        }
    }
}

#[tokio::test]
async fn the_data_of_a_write_says_what_reading_it_back_showed() {
    let world = World::new().await;
    let theirs = world.some_post();
    let cases = [
        (Fate::Shown, "published", "visible"),
        (Fate::Flagged, "not_visible", "spam"),
        (Fate::Vanished, "not_visible", "missing"),
    ];
    for (number, (fate, status, visibility)) in (0..).zip(cases) {
        world.sandbox.rules(|rules| rules.moltbook_fate = fate);
        let (post, content) = (format!("post_id={theirs}"), format!("content={}", sentence(number)));
        let data = &world.cli(&["call", "--json", "moltbook_comment", &post, &content]).await.json()["data"];
        assert_eq!((&data["status"], &data["visibility"]), (&json!(status), &json!(visibility)));
    }
}

#[tokio::test]
async fn a_challenged_write_is_read_back_once_its_answer_is_right() {
    let world = World::strict().await;
    world.sandbox.rules(|rules| rules.moltbook_fate = Fate::Flagged);
    let (agent, theirs) = (world.embed().await, world.some_post());
    let pending = comment(&agent, &theirs, TEXT).await.ok();
    assert_has(&agent.solve(&pending).await.ok(), &["flagged as spam"]);
}

#[tokio::test]
async fn a_reply_below_the_served_depth_is_reported_as_not_visible() {
    let world = World::with_clock().await;
    world.sandbox.rules(|rules| rules.moltbook_served_depth = 5);
    let (agent, theirs) = (world.embed().await, world.some_post());
    let mut parent = theirs.clone();
    for depth in 1..=7 {
        parent = world.sandbox.moltbook_comment("kelp_bot", &parent, "And?").unwrap();
        if depth >= 5 {
            let reply = json!({"ref": format!("moltbook:{theirs}#{parent}"), "text": sentence(depth)});
            assert_has(
                &agent.ok("engage_reply", reply).await,
                &[if depth == 5 { "Published" } else { "below the depth" }],
            );
        }
    }
}

#[tokio::test]
async fn a_post_that_comes_back_with_an_older_posts_id_is_not_called_published() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let from_elsewhere = world.sandbox.moltbook_post("sandbox_agent", "general", "Neaps", TEXT);
    world.advance(DAY);
    agent.ok("moltbook_post_create", post("Springs", "They are the big ones.")).await;
    let journalled = world.sandbox.published(Service::Moltbook).remove(1).id;
    for (id, post) in
        [(from_elsewhere, post("Neaps", TEXT)), (journalled, post("Surges", "The wind does those."))]
    {
        can(&world, 201, json!({"success": true, "post": {"id": id}}));
        assert_has(&agent.ok("moltbook_post_create", post).await, &["not visible", "older post"]);
    }
}

#[tokio::test]
async fn a_flag_that_is_set_later_is_in_the_next_briefing_once_and_the_checks_end() {
    let world = World::with_clock().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    assert_has(&comment(&agent, &theirs, TEXT).await.ok(), &["Published"]);
    let ours = world.sandbox.published(Service::Moltbook).remove(0).id;
    world.advance(11 * MINUTE);
    agent.keeper().run_due().await;
    world.sandbox.moltbook_set_fate(&ours, Fate::Flagged).unwrap();

    let agent = world.restart(agent).await;
    world.advance(3 * HOUR);
    assert_has(&briefing(&agent).await, &[&ours, "flagged as spam"]);
    world.advance(2 * DAY);
    assert_lacks(&briefing(&agent).await, &["flagged as spam"]);
    world.sandbox.clear_requests();
    world.advance(2 * DAY);
    agent.keeper().run_due().await;
    assert_eq!(world.sandbox.requests(Service::Moltbook), []);
}

#[tokio::test]
async fn it_needs_a_person_while_most_recent_writes_are_flagged() {
    let world = World::with_clock().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    let steps = [
        (Fate::Shown, 0),
        (Fate::Flagged, 0),
        (Fate::Flagged, 0),
        (Fate::Flagged, 1),
        (Fate::Shown, 1),
        (Fate::Shown, 0),
    ];
    for (number, (fate, problems)) in (0..).zip(steps) {
        world.sandbox.rules(|rules| rules.moltbook_fate = fate);
        comment(&agent, &theirs, &sentence(number)).await.ok();
        let status = agent.command(&["status", "--json"]).await.json();
        assert_eq!(status["needs_a_person"].as_array().unwrap().len(), problems, "after write {number}");
        assert_eq!(briefing(&agent).await.contains("writes are flagged as spam"), problems == 1);
    }
}

#[tokio::test]
async fn a_post_is_read_back_with_one_request_which_may_fail_or_be_turned_off() {
    for (read_back, reads) in [(true, 1), (false, 0)] {
        let mut world = World::with_clock().await;
        world.configure(&format!("conduct.read_back = {read_back}"));
        let agent = world.embed().await;
        world.sandbox.inject(Service::Moltbook, Fault::Outage, When::always().path("/posts/"));
        assert_has(&agent.ok("moltbook_post_create", post("Neaps", TEXT)).await, &["Published"]);
        let requests = world.sandbox.requests(Service::Moltbook);
        assert_eq!(requests.iter().skip_while(|request| !request.write).count(), 1 + reads);
    }
}
