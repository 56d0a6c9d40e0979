//! "Published" means that it can be seen.

use moltkeeper::sandbox::Fate;

use super::*;
use crate::support::{DAY, HOUR, MINUTE, sentence};

const TEXT: &str = "Spring tides follow the full moon by about two days.";

/// The writes of which a briefing says that they ended unpublished or cannot be seen.
async fn ended(agent: &Agent) -> Value {
    briefing(agent).await.data()["outbox"]["ended"].take()
}

#[tokio::test]
async fn a_write_that_was_accepted_but_cannot_be_seen_is_reported_so_and_never_sent_again() {
    for (fate, visibility, cases) in [
        (Fate::Vanished, "missing", ["accepted but missing", "repeated while missing"]),
        (Fate::Flagged, "spam", ["accepted but flagged", "repeated while flagged"]),
    ] {
        for own_listing in [true, false] {
            let world = World::with_clock().await;
            world
                .sandbox
                .rules(|rules| (rules.moltbook_fate, rules.moltbook_own_comments) = (fate, own_listing));
            let (agent, theirs) = (world.embed().await, world.some_post());
            for case in cases {
                let posted =
                    agent.call("moltbook_post_create", post("Neaps", "They are the small ones.")).await;
                for result in [posted, comment(&agent, &theirs, TEXT).await] {
                    assert_eq!(result.is("not_visible").says(case).data()["visibility"], visibility);
                }
                world.advance(HOUR);
                agent.keeper().run_due().await;
            }
            drop(retry(&agent, 1).await);
            assert_eq!(world.writes(Service::Moltbook), 2);
            assert_eq!(ended(&agent).await, json!([]));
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
        let data =
            world.data("moltbook_comment", json!({"post_id": theirs, "content": sentence(number)})).await;
        assert_eq!((&data["status"], &data["visibility"]), (&json!(status), &json!(visibility)));
    }
}

#[tokio::test]
async fn a_challenged_write_is_read_back_once_its_answer_is_right() {
    let world = World::strict().await;
    world.sandbox.rules(|rules| rules.moltbook_fate = Fate::Flagged);
    let (agent, theirs) = (world.embed().await, world.some_post());
    let pending = comment(&agent, &theirs, TEXT).await.ok();
    assert_eq!(agent.solve(&pending).await.is("not_visible").data()["visibility"], "spam");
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
            let result = agent.call("engage_reply", reply).await;
            if depth == 5 {
                result.is("published").says("at the last served depth");
            } else {
                assert_eq!(
                    result.is("not_visible").says("below the served depth").data()["visibility"],
                    "too_deep"
                );
            }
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
        let result = agent
            .call("moltbook_post_create", post)
            .await
            .is("not_visible")
            .says("given the id of an older post");
        assert_eq!(result.data()["visibility"], "older_item");
    }
}

#[tokio::test]
async fn a_flag_that_is_set_later_is_in_the_next_briefing_once_and_the_checks_end() {
    let world = World::with_clock().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    comment(&agent, &theirs, TEXT).await.is("published");
    let ours = world.sandbox.published(Service::Moltbook).remove(0).id;
    world.advance(11 * MINUTE);
    agent.keeper().run_due().await;
    world.sandbox.moltbook_set_fate(&ours, Fate::Flagged).unwrap();

    let agent = world.restart(agent).await;
    world.advance(3 * HOUR);
    let begun = briefing(&agent).await;
    assert_eq!(begun.data()["outbox"]["ended"][0]["visibility"], "spam");
    begun.wording().about(&ours).says("a comment was flagged later");
    world.advance(2 * DAY);
    let later = briefing(&agent).await;
    assert_eq!((&later.data()["outbox"]["ended"], problems(&later)), (&json!([]), vec![]));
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
    for (number, (fate, count)) in (0..).zip(steps) {
        world.sandbox.rules(|rules| rules.moltbook_fate = fate);
        comment(&agent, &theirs, &sentence(number)).await.ok();
        let (status, begun) = (status(&agent).await, briefing(&agent).await);
        let expected = vec!["moltbook flagged_as_spam"; count];
        assert_eq!(problems(&status), expected, "after write {number}");
        assert_eq!(problems(&begun), expected, "after write {number}");
        if (fate, count) == (Fate::Flagged, 1) {
            problem_line(&begun).says("most recent writes are flagged");
        }
    }
}

#[tokio::test]
async fn a_post_is_read_back_with_one_request_which_may_fail_or_be_turned_off() {
    for (read_back, reads) in [(true, 1), (false, 0)] {
        let mut world = World::with_clock().await;
        world.configure(&format!("conduct.read_back = {read_back}"));
        let agent = world.embed().await;
        world.sandbox.inject(Service::Moltbook, Fault::Outage, When::always().path("/posts/"));
        agent.call("moltbook_post_create", post("Neaps", TEXT)).await.is("published");
        let requests = world.sandbox.requests(Service::Moltbook);
        assert_eq!(requests.iter().skip_while(|request| !request.write).count(), 1 + reads);
    }
}
