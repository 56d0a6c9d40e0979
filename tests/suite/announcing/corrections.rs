//! Deleting a text and writing it anew, and what the agent is advised about that.

use moltkeeper::sandbox::Service;
use serde_json::{Value, json};

use super::{FIXED, NEWS, announce, copies, each, post, send_all, standing, start};
use crate::support::{Agent, Answer, HOUR, sentence};
use crate::writing::{entry, string};

async fn delete(agent: &Agent, item: &Value) -> Answer {
    agent.call("engage_delete", json!({"ref": item})).await.succeeded()
}

async fn advice(agent: &Agent, item: &Value, text: &str) -> Answer {
    agent.call("engage_edit", json!({"ref": item, "text": text})).await.refused("unsupported")
}

async fn reply(agent: &Agent, to: &Value, text: &str) -> Answer {
    agent.call("engage_reply", json!({"ref": to, "text": text})).await
}

#[tokio::test]
async fn following_the_advice_corrects_an_announcement_on_every_platform() {
    let (world, agent) = start("").await;
    let refs = each(&announce(&agent, NEWS, json!({})).await, "ref");
    advice(&agent, &refs[0], FIXED).await.says("a correction where repeats are punished");
    reply(&agent, &refs[0], "Correction: a month ahead.").await.is("published");
    advice(&agent, &refs[1], FIXED).await.says("a correction by deleting");
    delete(&agent, &refs[1]).await.says("a post with copies is deleted");
    post(&agent, "bluesky", FIXED).await.is("published").has(json!({"warnings": []}));
    agent.ok("engage_edit", json!({"ref": refs[2], "text": FIXED})).await;
    advice(&agent, &refs[3], FIXED).await.says("a correction where nothing is deleted");
    reply(&agent, &refs[3], "I meant a month, not a week.").await.is("published");
    assert_eq!((copies(&world, NEWS), copies(&world, FIXED)), ([1, 0, 0, 1], [0, 1, 1, 0]));
}

#[tokio::test]
async fn a_deleted_post_comes_back_only_changed_and_only_once() {
    for (platform, service) in [("bluesky", Service::Bluesky), ("mastodon", Service::Mastodon)] {
        let (world, agent) = start("").await;
        delete(&agent, &post(&agent, platform, NEWS).await.data()["ref"]).await;
        let (agent, with_a_comma_less) = (world.restart(agent).await, NEWS.replace(',', ""));
        post(&agent, platform, NEWS).await.refused("duplicate");
        post(&agent, platform, &with_a_comma_less).await.is("published").has(json!({"warnings": []}));
        post(&agent, platform, FIXED).await.refused("duplicate");
        assert_eq!(standing(&world, service), [with_a_comma_less]);
    }
}

#[tokio::test]
async fn what_the_operator_took_down_is_not_corrected_back_on_any_platform() {
    let (world, agent) = start("").await;
    let item = post(&agent, "bluesky", NEWS).await.data()["ref"].take();
    agent.command(&["takedown", string(&item)]).await.ok();
    for platform in ["bluesky", "mastodon"] {
        post(&agent, platform, NEWS).await.refused("vetoed");
        post(&agent, platform, FIXED).await.refused("duplicate");
    }
    assert_eq!(copies(&world, FIXED), [0; 4]);
}

#[tokio::test]
async fn no_deletion_is_advised_if_the_new_text_would_be_refused() {
    let (_world, agent) = start("conduct.writes_per_session = 4").await;
    agent.ok("session_begin", json!({})).await;
    let item = post(&agent, "bluesky", NEWS).await.data()["ref"].take();
    post(&agent, "bluesky", &sentence(1)).await.ok();
    advice(&agent, &item, &FIXED.repeat(4)).await.says("a correction that is too long");
    advice(&agent, &item, &format!("{}!", sentence(1)))
        .await
        .wording()
        .hiding(&sentence(1), "text")
        .says("a correction that repeats another post");
    advice(&agent, &item, FIXED).await.says("a correction by deleting");
    post(&agent, "bluesky", &sentence(2)).await.ok();
    advice(&agent, &item, FIXED).await.says("a correction with one write left");
}

#[tokio::test]
async fn a_reply_is_corrected_in_its_own_place_and_within_the_caps() {
    let (world, agent) = start("conduct.daily_replies_per_person = 2").await;
    let [ada, bob] = ["ada", "bob"]
        .map(|name| json!(format!("bluesky:{}", world.sandbox.bluesky_mention(name, "Any news?"))));
    let first = reply(&agent, &ada, NEWS).await.data()["ref"].take();
    advice(&agent, &first, FIXED).await.says("a reply is corrected by deleting");
    delete(&agent, &first).await;
    reply(&agent, &bob, FIXED).await.refused("duplicate");
    let second = reply(&agent, &ada, FIXED).await.is("published").data()["ref"].take();
    advice(&agent, &second, &FIXED.replace("month", "year"))
        .await
        .says("a correction beyond the cap on replies");
}

#[tokio::test]
async fn a_thread_is_written_anew_only_once_none_of_its_words_would_stand_twice() {
    let (world, agent) = start("").await;
    let text = Vec::from_iter((0..7).map(sentence)).join(" ");
    let thread = async |text: &str| {
        agent.call("engage_post", json!({"platform": "bluesky", "text": text, "thread": true})).await
    };
    let (parts, fixed) = (thread(&text).await.data()["parts"].take(), format!("Note: {text}"));
    advice(&agent, &parts[0], FIXED).await.says("a correction in a thread");
    for part in parts.as_array().unwrap() {
        thread(&fixed).await.refused("duplicate");
        delete(&agent, part).await;
    }
    thread(&fixed).await.is("published");
    assert_eq!(standing(&world, Service::Bluesky).join(" "), fixed);
}

#[tokio::test]
async fn a_correction_waits_for_a_deletion_that_is_held_and_ends_with_one_that_is_rejected() {
    for (decision, left) in [("approve", FIXED), ("reject", NEWS)] {
        for is_reply in [false, true] {
            let (world, agent) = start("mode = 'approve'").await;
            let ada = json!(format!("bluesky:{}", world.sandbox.bluesky_mention("ada", "Any news?")));
            let say = async |text: &str| {
                if is_reply { reply(&agent, &ada, text).await } else { post(&agent, "bluesky", text).await }
            };
            say(NEWS).await.ok();
            agent.command(&["outbox", "approve", "1"]).await.ok();
            send_all(&agent).await;
            delete(&agent, &entry(&agent, 1).await["ref"]).await.is("held");
            say(FIXED).await.is("held");
            say(&FIXED.replace("month", "year")).await.refused("duplicate");
            if is_reply {
                say(&sentence(1)).await.refused("conduct");
            }
            agent
                .command(&["outbox", "approve", "3"])
                .await
                .succeeded()
                .says("a correction is approved first");
            send_all(&agent).await;
            assert_eq!(standing(&world, Service::Bluesky), [NEWS]);

            agent.command(&["outbox", decision, "2"]).await.ok();
            if decision == "reject" {
                world.advance(HOUR);
            }
            send_all(&agent).await;
            send_all(&agent).await;
            assert_eq!(standing(&world, Service::Bluesky), [left]);
            assert_eq!(agent.data("outbox", json!({})).await["total"], 0);
        }
    }
}

#[tokio::test]
async fn a_private_copy_of_a_public_post_does_not_bar_its_correction() {
    let (world, agent) = start("").await;
    let corrected = NEWS.replace("as fast", "as quickly");
    let item = post(&agent, "bluesky", NEWS).await.data()["ref"].take();
    agent.ok("engage_post", json!({"platform": "mastodon", "text": NEWS, "audience": "followers"})).await;
    advice(&agent, &item, &corrected).await.says("a correction by deleting");
    delete(&agent, &item).await;
    post(&agent, "bluesky", &corrected).await.is("published");
    assert_eq!(standing(&world, Service::Bluesky), [corrected]);
}

#[tokio::test]
async fn no_deletion_is_advised_if_only_the_new_text_would_wait_for_approval() {
    let (_world, agent) = start("approval.hold = ['post']").await;
    post(&agent, "bluesky", NEWS).await.is("held");
    agent.command(&["outbox", "approve", "1"]).await.ok();
    send_all(&agent).await;
    let item = agent.data("outbox", json!({"id": 1})).await["ref"].take();
    advice(&agent, &item, FIXED).await.says("a correction that the operator could reject");
}

#[tokio::test]
async fn a_correction_is_told_of_the_arguments_and_the_waiting_copies_that_it_could_forget() {
    let (_world, agent) = start("").await;
    let quoted = post(&agent, "bluesky", &sentence(1)).await.data()["ref"].take();
    let first = json!({"platform": "bluesky", "text": NEWS, "quote": quoted, "language": "en"});
    let item = agent.data("engage_post", first).await["ref"].take();
    let toot = post(&agent, "mastodon", NEWS).await.data()["ref"].take();
    agent.call("engage_post", json!({"platform": "chatr", "text": NEWS, "at": "3h"})).await.is("scheduled");
    advice(&agent, &item, FIXED).await.says("a correction of a post with a quote");
    agent.call("engage_edit", json!({"ref": toot, "text": FIXED})).await.says("a post with copies is edited");
    delete(&agent, &item).await.says("a post with a waiting copy is deleted");
}
