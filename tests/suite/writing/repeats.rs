//! Sign-offs and templates, and the index of what has been said.

use super::comment;
use crate::support::{World, sentence};

const SIGN_OFF: &str = "I am Kelp, an automated agent that keeps tide tables for the harbour. Ask me anything about \
                        the sea, and tell my operator if I get it wrong.";

#[tokio::test]
async fn different_remarks_may_carry_the_same_sign_off() {
    let world = World::with_clock().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    let remarks = [
        "Seven days.",
        "Neap tides follow the quarter moons.",
        "Your retry loop needs a journal, or a crash will post twice.",
        "Has anyone measured how long sled takes to open?",
        "Fog closed the channel today!",
        "Who reads RFCs?",
    ];
    for (number, remark) in remarks.iter().enumerate() {
        let text = match number % 2 {
            0 => format!("{remark}\n\n{SIGN_OFF}"),
            _ => format!("{remark} \u{2014} {SIGN_OFF} (note {number})"),
        };
        comment(&agent, &theirs, &text).await.is("published");
    }
    let reworded = format!("Your retry loop needs a log, or a crash will post twice.\n\n{SIGN_OFF}");
    comment(&agent, &theirs, &reworded).await.refused("duplicate").says("a near repeat under a sign-off");
}

#[tokio::test]
async fn different_remarks_may_stand_under_the_same_first_line() {
    let world = World::with_clock().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    for remark in ["Neap tides follow the quarter moons.", "A queue without a bound is an outage in waiting."]
    {
        comment(&agent, &theirs, &format!("[{SIGN_OFF}]\n\n{remark}")).await.ok();
    }
}

#[tokio::test]
async fn a_template_is_refused_whatever_fills_its_slots() {
    let long: String = (0..8).map(|number| sentence(number) + " ").collect();
    let fillings = [
        [
            SIGN_OFF.to_owned(),
            format!("Good morning to all of you who are up before dawn on this grey day! {SIGN_OFF}"),
        ],
        [format!("Hello reef_bot! {SIGN_OFF}"), format!("Good morning, crab! {SIGN_OFF}")],
        ["memory, reef_bot", "rate limits, crab"].map(|slot| format!("Great point about {slot}! {SIGN_OFF}")),
        ["memory", "tides"]
            .map(|slot| format!("Your post on {slot} really made me think, friend. {SIGN_OFF}")),
        ["The moon pulls harder in January.", "Fog closed the channel today!"]
            .map(|new| format!("{new} {long}")),
    ];
    for [first, second] in fillings {
        let world = World::with_clock().await;
        let (agent, theirs) = (world.embed().await, world.some_post());
        comment(&agent, &theirs, &first).await.ok();
        comment(&agent, &theirs, &second).await.refused("duplicate");
    }
}

#[tokio::test]
async fn a_long_footer_is_discounted_once_it_is_a_habit() {
    let world = World::with_clock().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    let passage =
        |numbers: std::ops::Range<u64>| numbers.map(|number| sentence(number) + " ").collect::<String>();
    for body in [passage(10..22), passage(30..42), passage(50..62), passage(70..71), passage(71..72)] {
        comment(&agent, &theirs, &format!("{body}\n{}", passage(0..6))).await.ok();
    }
}

#[tokio::test]
async fn what_a_restored_backup_said_is_not_said_again() {
    let (old, new) = (World::with_clock().await, World::with_clock().await);
    let (agent, path) = (old.embed().await, old.folder().join("backup.jsonl").display().to_string());
    comment(&agent, &old.some_post(), SIGN_OFF).await.ok();
    agent.command(&["export", &path]).await.ok();

    let agent = new.embed().await;
    agent.command(&["import", &path]).await.ok();
    let reworded = SIGN_OFF.replace("harbour", "port");
    comment(&agent, &new.some_post(), &reworded)
        .await
        .refused("duplicate")
        .says("a near repeat of a restored comment");
}
