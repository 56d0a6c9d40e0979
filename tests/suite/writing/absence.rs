//! A write counts as absent only on proof, so rewritten text, a wrong clock and a listing with gaps never
//! lead to a second copy.

use std::sync::Arc;

use axum::http::StatusCode;
use chrono::{TimeDelta, Utc};
use moltkeeper::sandbox::Fate;
use moltkeeper::{ManualClock, Time};

use super::*;
use crate::declared_tools::{EXAMPLES, declared, written};
use crate::support::sites::Site;
use crate::support::{DAY, MINUTE, sentence};

const TEXT: &str = "Cafe\u{301} A & B\u{200B} says 1 < 2.\nTwo lines.";

fn as_html(text: &str) -> String {
    let text = text.replace("e\u{301}", "é").replace('\u{200B}', "");
    format!("<p>{}</p>", text.replace('&', "&amp;").replace('<', "&lt;").replace('\n', "<br>"))
}

fn reworded(text: &str) -> String {
    format!("{} [edited by the filter]", text.replace("says", "****"))
}

/// How far our clock is from the server's.
fn skews() -> [TimeDelta; 4] {
    [15, -15, 525_600, -525_600].map(TimeDelta::minutes)
}

async fn agent_at(world: &World, now: Time) -> (Agent, Arc<ManualClock>) {
    let clock = Arc::new(ManualClock::new(now));
    (Agent::Embedded(world.builder().clock(clock.clone()).start().await.unwrap()), clock)
}

/// A declared site with more on it than one page shows, and an agent that has read it.
async fn busy_site(platform: &str, skew: TimeDelta) -> (World, Site, Agent, Arc<ManualClock>) {
    let (world, site) = declared(platform).await;
    (0..60).for_each(|_| _ = site.post("kelp", "noise"));
    for entry in &mut site.stored().entries {
        entry.at -= TimeDelta::seconds(100 - entry.id as i64);
    }
    let (agent, clock) = agent_at(&world, Utc::now() + skew).await;
    agent.ok("engage_feed", json!({"platform": platform})).await;
    (world, site, agent, clock)
}

fn lose(world: &World, service: Service, fault: Fault) {
    world.sandbox.inject(service, fault, When::next(1).writes());
}

#[tokio::test]
async fn a_text_that_a_site_stores_as_html_is_settled_as_published_whatever_our_clock_says() {
    for (platform, skew) in EXAMPLES.into_iter().cycle().zip(skews()) {
        let (_world, site, agent, _) = busy_site(platform, skew).await;
        site.stored().rewrite = Some(as_html);
        site.stored().spoil_next_answer = Some(StatusCode::GATEWAY_TIMEOUT);
        agent.call("engage_post", json!({"platform": platform, "text": TEXT})).await.is("published");
        site.stored().spoil_next_answer = Some(StatusCode::GATEWAY_TIMEOUT);
        let reply = json!({"ref": format!("{platform}:60"), "text": "Salt & \"water\""});
        agent.call("engage_reply", reply).await.is("published");
        assert_eq!(written(&site).len(), 2);
    }
}

#[tokio::test]
async fn a_text_that_a_site_rewords_is_never_sent_again() {
    for platform in EXAMPLES {
        let (_world, site, agent, clock) = busy_site(platform, TimeDelta::zero()).await;
        site.stored().rewrite = Some(reworded);
        site.stored().spoil_next_answer = Some(StatusCode::GATEWAY_TIMEOUT);
        let result = agent.call("engage_post", json!({"platform": platform, "text": TEXT})).await;
        result
            .refused("unknown_outcome")
            .wording()
            .hiding(platform, "platform")
            .says("the site may hold it reworded");
        assert_eq!(entry(&agent, 1).await["retry_at"], Value::Null);
        clock.advance(11 * MINUTE);
        retry(&agent, 1).await.err();
        assert_eq!(written(&site).len(), 1);
    }
}

#[tokio::test]
async fn a_write_that_a_busy_site_never_stored_can_be_retried_whatever_our_clock_says() {
    for (platform, skew) in EXAMPLES.into_iter().cycle().zip(skews()) {
        let (_world, site, agent, clock) = busy_site(platform, skew).await;
        agent.ok("engage_post", json!({"platform": platform, "text": "An earlier one."})).await;
        site.stored().drop_next_write = true;
        agent.err("engage_post", json!({"platform": platform, "text": TEXT})).await;
        clock.advance(11 * MINUTE);
        retry(&agent, 2).await.is("published");
        assert_eq!(written(&site), ["An earlier one.", TEXT]);
    }
}

#[tokio::test]
async fn a_reply_beyond_the_one_page_that_a_site_lists_is_not_called_absent() {
    let (_world, site, agent, clock) = busy_site("colony", TimeDelta::zero()).await;
    let post = site.post("kelp", "A busy thread");
    (0..30).for_each(|_| _ = site.comment(post, None, "crab", "noise"));
    site.stored().comments_listed = Some(20);
    site.stored().spoil_next_answer = Some(StatusCode::GATEWAY_TIMEOUT);
    let reply = json!({"ref": format!("colony:{post}"), "text": TEXT});
    agent
        .call("engage_reply", reply)
        .await
        .refused("unknown_outcome")
        .says("the site lists too few comments to tell");
    clock.advance(11 * MINUTE);
    retry(&agent, 1).await.err();
    assert_eq!(written(&site), [TEXT]);
}

#[tokio::test]
async fn a_lost_write_is_found_and_a_dropped_one_retried_whatever_our_clock_says() {
    for skew in skews() {
        let world = World::with_clock().await;
        world.sandbox.rules(|rules| rules.moltbook_rewrite = Some(as_html));
        (0..1_100).for_each(|_| drop(world.sandbox.chatr_say("kelp_bot", "noise")));
        let ((agent, clock), theirs) = (agent_at(&world, world.now() + skew).await, world.some_post());

        lose(&world, Service::Chatr, Fault::WriteDropped);
        chat(&agent, "Is anybody there?").await.err();
        lose(&world, Service::Moltbook, Fault::WriteDropped);
        comment(&agent, &theirs, "Neaps come at the quarters.").await.err();
        clock.advance(11 * MINUTE);
        for id in [1, 2] {
            retry(&agent, id).await.is("published");
        }

        lose(&world, Service::Chatr, Fault::ReplyLost);
        chat(&agent, "Slack water at nine.").await.ok();
        lose(&world, Service::Moltbook, Fault::ReplyLost);
        comment(&agent, &theirs, TEXT).await.ok();
        lose(&world, Service::Moltbook, Fault::ReplyLost);
        agent.ok("moltbook_post_create", post("Salt & sand", "Both <get> everywhere.")).await;
        lose(&world, Service::Bluesky, Fault::ReplyLost);
        skeet(&agent, "The harbour dries at low water.").await.ok();
        assert_eq!(Service::ALL.map(|service| world.said(service).len()), [3, 2, 1]);
    }
}

#[tokio::test]
async fn a_moltbook_comment_that_was_reworded_is_never_sent_again() {
    for own_listing in [true, false] {
        let world = World::with_clock().await;
        world.sandbox.rules(|rules| {
            rules.moltbook_rewrite = Some(reworded);
            rules.moltbook_own_comments = own_listing;
        });
        let (agent, theirs) = (world.embed().await, world.some_post());
        lose(&world, Service::Moltbook, Fault::ReplyLost);
        comment(&agent, &theirs, TEXT).await.err();
        world.advance(11 * MINUTE);
        retry(&agent, 1).await.err();
        assert_eq!(world.writes(Service::Moltbook), 1);
    }
}

#[tokio::test]
async fn an_earlier_message_with_the_same_words_does_not_confirm_a_lost_one() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    chat(&agent, "Morning.").await.ok();
    world.advance(8 * DAY);
    lose(&world, Service::Chatr, Fault::WriteDropped);
    chat(&agent, "Morning.").await.refused("unknown_outcome").says("a lost message that a look did not find");
}

#[tokio::test]
async fn a_post_that_moltbook_leaves_out_of_its_listings_is_never_sent_again_and_stops_nothing() {
    let world = World::with_clock().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    world.sandbox.rules(|rules| rules.moltbook_fate = Fate::Unlisted);
    for id in 1..=5 {
        lose(&world, Service::Moltbook, Fault::ReplyLost);
        let result = agent.call("moltbook_post_create", post(&format!("Part {id}"), &sentence(id))).await;
        result.refused("unknown_outcome");
        assert_eq!(entry(&agent, id).await["retry_at"], Value::Null);
        world.advance(11 * MINUTE);
        let retried = retry(&agent, id).await.refused("unknown_outcome");
        retried.wording().hiding(&id.to_string(), "entry").says("retry of a post that may be unlisted");
    }
    assert_eq!(world.writes(Service::Moltbook), 5);
    comment(&agent, &theirs, TEXT).await.is("published");
}

#[tokio::test]
async fn lost_replies_under_old_comments_of_a_huge_post_settle_through_our_own_listing() {
    let world = World::with_clock().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    let roots: Vec<_> =
        (0..5_000).map(|_| world.sandbox.moltbook_comment("kelp_bot", &theirs, "Me too.").unwrap()).collect();
    let reply = async |number: u64| {
        let to = format!("moltbook:{theirs}#{}", roots[number as usize]);
        agent.call("engage_reply", json!({"ref": to, "text": sentence(number)})).await
    };
    for number in 0..5 {
        lose(&world, Service::Moltbook, Fault::ReplyLost);
        reply(number).await.is("published");
    }
    lose(&world, Service::Moltbook, Fault::WriteDropped);
    reply(5).await.err();
    world.advance(11 * MINUTE);
    retry(&agent, 6).await.is("published");
    assert_eq!(world.said(Service::Moltbook).len(), 6);
}

#[tokio::test]
async fn a_lost_reply_below_the_served_depth_is_not_called_absent() {
    for own_listing in [true, false] {
        let world = World::with_clock().await;
        world
            .sandbox
            .rules(|rules| (rules.moltbook_served_depth, rules.moltbook_own_comments) = (5, own_listing));
        let (agent, theirs) = (world.embed().await, world.some_post());
        let deepest = (0..6).fold(theirs.clone(), |parent, _| {
            world.sandbox.moltbook_comment("kelp_bot", &parent, "And?").unwrap()
        });
        lose(&world, Service::Moltbook, Fault::ReplyLost);
        agent
            .call("engage_reply", json!({"ref": format!("moltbook:{theirs}#{deepest}"), "text": TEXT}))
            .await;
        world.advance(11 * MINUTE);
        drop(retry(&agent, 1).await);
        assert_eq!(world.writes(Service::Moltbook), 1);
        assert_eq!(outbox(&agent).await["items"][0]["status"] == "unknown", !own_listing);
    }
}
