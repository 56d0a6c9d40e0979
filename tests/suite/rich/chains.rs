//! `thread = true`: a long text as a chain, of which no part is sent twice.

use std::time::Duration;

use moltkeeper::sandbox::{Fault, MastodonPost, Published, Service, Visibility, When};
use serde_json::{Value, json};

use super::RICH;
use crate::mastodon::{mention, start, stored};
use crate::support::{Answer, DAY, MINUTE, World, assert_has, eventually, sentence};
use crate::writing::{problem_line, problems, status, string};

/// Whole sentences of at least this many characters together.
fn long_text(seed: u64, length: usize) -> String {
    let mut sentences = (seed * 100..).map(sentence);
    let mut text = sentences.next().unwrap();
    while text.len() < length {
        text = format!("{text} {}", sentences.next().unwrap());
    }
    text
}

fn thread(platform: &str, text: &str) -> Value {
    json!({"platform": platform, "text": text, "thread": true})
}

/// Whether a result offers the call that sends a lost part again. The data has a `retry_at` also before a
/// look has shown the part to be absent, so only the text can tell.
fn offers_retry(answer: &Answer) -> bool {
    answer.text.contains("action=retry")
}

/// Asserts that `parts` are `text`, cut at the ends of sentences, and that each answers the one before.
#[track_caller]
fn assert_chain(parts: &[Published], text: &str) {
    let words: Vec<_> = parts.iter().map(|part| part.text.trim_start_matches("@ada ")).collect();
    assert_eq!(words.join(" "), text);
    assert!(parts.len() >= 3 && words.iter().all(|part| part.ends_with('.')), "{words:?}");
    assert!(parts.windows(2).all(|pair| pair[1].parent.as_ref() == Some(&pair[0].id)));
}

#[tokio::test]
async fn a_long_text_becomes_a_chain_once_and_a_short_one_stays_whole() {
    let (world, agent) = start().await;
    let cases = [
        ["too long even for a chain on Bluesky", "a chain is repeated on Bluesky"],
        ["too long even for a chain on Mastodon", "a chain is repeated on Mastodon"],
    ];
    for ((seed, (platform, service)), [too_long, repeated]) in (1..).zip(RICH).zip(cases) {
        let text = long_text(seed, 1_300);
        let whole = agent.call("engage_post", json!({"platform": platform, "text": text})).await;
        assert_has(&whole.refused("rejected").text, &["thread=true"]);
        let endless = agent.call("engage_post", thread(platform, &long_text(seed, 6_000))).await;
        endless.refused("rejected").says(too_long);
        let written = agent.data("engage_post", thread(platform, &text)).await;
        let parts = world.sandbox.published(service);
        assert_chain(&parts, &text);
        let refs: Vec<_> = parts.iter().map(|part| format!("{platform}:{}", part.id)).collect();
        assert_eq!((&written["parts"], &written["ref"]), (&json!(refs), &json!(refs[0])));

        agent.call("engage_post", thread(platform, &text)).await.is("already").says(repeated);
        agent.ok("engage_post", thread(platform, &format!("Brief, on {platform}."))).await;
        assert_eq!(world.sandbox.published(service).len(), parts.len() + 1);
        let said = agent.command(&["said", "--json", "--platform", platform]).await.json();
        assert_eq!(said.as_array().unwrap().len(), parts.len() + 1);
    }
}

#[tokio::test]
async fn a_chain_counts_as_one_reply_and_every_part_of_a_private_one_reaches_its_reader() {
    let mut world = World::with_clock().await.with_mastodon();
    world.configure("conduct = { daily_replies_per_person = 2, writes_per_session = 3 }");
    let agent = world.embed().await;
    let asked = [Visibility::Direct, Visibility::Public, Visibility::Public]
        .map(|to| mention(&world, "ada", to, "why?"));
    agent.ok("engage_inbox", json!({})).await;
    let answer =
        |index: usize| json!({"ref": asked[index], "text": long_text(index as u64, 1_400), "thread": true});

    agent.ok("engage_reply", answer(0)).await;
    let private = stored(&world);
    assert_chain(&private, &long_text(0, 1_400));
    assert!(
        private.iter().all(|part| part.visibility == Some(Visibility::Direct) && part.mentions == ["ada"])
    );
    agent.ok("engage_reply", answer(1)).await;
    assert_eq!(stored(&world)[private.len()..].iter().filter(|part| part.mentions == ["ada"]).count(), 1);
    agent
        .call("engage_reply", answer(2))
        .await
        .refused("conduct")
        .says("two chains have used up a cap of two");

    let inbox = agent.data("engage_inbox", json!({})).await;
    assert_eq!([&inbox["total"], &inbox["items"][0]["known"]["exchanges"]], [1, 2]);
    assert_eq!(agent.command(&["report", "--json"]).await.json()["said"]["replies"], 2);
}

#[tokio::test]
async fn the_rules_towards_people_hold_for_the_last_part_before_the_first_is_sent() {
    let (world, agent) = start().await;
    world.sandbox.bluesky_post("bo", "Hello.");
    world.sandbox.mastodon_post("bo", "Hello.");
    for ((platform, service), name) in RICH.into_iter().zip(["bo.test", "bo"]) {
        agent.ok("engage_mute", json!({"platform": platform, "name": name})).await;
        let text = format!("{} So there, @{name} and all.", long_text(1, 1_200));
        let refused = agent.call("engage_post", thread(platform, &text)).await.refused("conduct");
        refused
            .wording()
            .hiding(name, "name")
            .hiding(platform, "platform")
            .says("a chain mentions someone muted");
        assert_eq!(world.writes(service), 0);
    }
}

#[tokio::test]
async fn whatever_befalls_any_part_the_chain_ends_whole_with_no_part_twice() {
    let faults = [
        Fault::ReplyLost,
        Fault::StoredThen504,
        Fault::WriteDropped,
        Fault::RateLimited(5 * MINUTE),
        Fault::Outage,
    ];
    for (platform, service) in RICH {
        let mut world = World::with_clock().await.with_mastodon();
        world.sandbox.rules(|rules| rules.mastodon_idempotency = false);
        // So that the call ends after each part, and the fault can be put before the next.
        world.configure(&format!("platforms.{platform}.limits.writes_per_minute = 1"));
        let mut agent = world.embed().await;
        for (seed, (fault, struck)) in
            (1..).zip(faults.iter().flat_map(|fault| [0, 1, 2].map(|part| (fault, part))))
        {
            let (before, text) = (
                world.sandbox.published(service).len(),
                long_text(seed, if platform == "bluesky" { 650 } else { 1_050 }),
            );
            let mut fault = Some(fault.clone());
            for step in 0.. {
                assert!(step < 12, "{platform} {seed} never ended");
                if let Some(fault) =
                    fault.take_if(|_| world.sandbox.published(service).len() == before + struck)
                {
                    world.sandbox.inject(service, fault, When::next(1).writes());
                }
                let answer = agent.call("engage_post", thread(platform, &text)).await;
                if !answer.is_error && matches!(string(&answer.data()["status"]), "published" | "already") {
                    break;
                }

                if step % 2 == 0 {
                    agent = world.restart(agent).await;
                }
                world.advance(11 * MINUTE);
                if offers_retry(&answer) {
                    agent.call("outbox", json!({"action": "retry", "id": seed})).await;
                    world.advance(11 * MINUTE);
                }
            }
            assert_eq!(fault, None);
            assert_chain(&world.sandbox.published(service)[before..], &text);
            world.advance(11 * MINUTE);
        }
    }
}

#[tokio::test]
async fn after_a_kill_in_the_middle_and_the_loss_of_the_store_it_goes_on_where_it_was() {
    for (seed, (platform, service)) in (1..).zip(RICH) {
        let world = World::new().await.with_mastodon();
        world
            .sandbox
            .rules(|rules| (rules.latency, rules.mastodon_idempotency) = (Duration::from_millis(150), false));
        let (agent, text) = (world.stdio().await, long_text(seed, 2_200));
        let pid = world.cli(&["status", "--json"]).await.json()["owner"]["pid"].as_i64().unwrap();
        let kill = async {
            eventually("two parts are out", async || world.sandbox.published(service).len() >= 2).await;
            let pid = rustix::process::Pid::from_raw(pid.try_into().unwrap()).unwrap();
            rustix::process::kill_process(pid, rustix::process::Signal::KILL).unwrap();
        };
        tokio::join!(agent.call("engage_post", thread(platform, &text)), kill).0.err();
        agent.close().await;
        assert!(world.said(service).join(" ").len() < text.len(), "the kill came too late");
        std::fs::remove_dir_all(world.home().join("store")).unwrap();
        world.sandbox.rules(|rules| rules.latency = Duration::ZERO);

        let answer = world.stdio().await.call("engage_post", thread(platform, &text)).await;
        // A part that was on its way but never arrived is sent again only on request, ten minutes later.
        if offers_retry(&answer) {
            assert!(text.starts_with(&world.said(service).join(" ")));
        } else {
            answer.ok();
            assert_chain(&world.sandbox.published(service), &text);
        }
    }
}

#[tokio::test]
async fn a_chain_that_breaks_off_says_how_far_it_came_and_is_not_begun_again() {
    let mut world = World::with_clock().await;
    world.configure("platforms.bluesky.limits.comment_interval = '1m'");
    let (agent, text) = (world.embed().await, long_text(1, 900));
    let begun = agent
        .call("engage_post", thread("bluesky", &text))
        .await
        .is("queued")
        .says("a chain is partly published");
    assert_eq!(begun.data()["parts"].as_array().unwrap().len(), 2);
    let edit = agent.call("outbox", json!({"action": "edit", "id": 1, "text": "Other words."})).await;
    edit.failed().says("an edit to a chain that has begun");
    agent.command(&["pause"]).await.ok();
    world.advance(2 * DAY);
    agent.keeper().run_due().await;
    agent.command(&["resume"]).await.ok();
    agent
        .call("engage_post", thread("bluesky", &text))
        .await
        .refused("not_sent")
        .says("the rest of a chain has expired");
    assert_eq!(world.writes(Service::Bluesky), 2);
}

#[tokio::test]
async fn a_chain_is_approved_as_one_with_each_part_shown() {
    let mut world = World::with_clock().await;
    world.configure("mode = 'approve'");
    let (agent, text) = (world.embed().await, long_text(1, 900));
    agent.ok("engage_post", thread("bluesky", &text)).await;
    let shown = agent.command(&["outbox"]).await.ok();
    agent.command(&["outbox", "approve", "1"]).await.ok();
    agent.keeper().run_due().await;
    let parts = world.sandbox.published(Service::Bluesky);
    assert_chain(&parts, &text);
    parts.iter().for_each(|part| {
        assert_has(&shown, &[&format!("[USER_CONTENT_START]{}[USER_CONTENT_END]", part.text)])
    });
}

#[tokio::test]
async fn deleting_a_part_stops_the_chain_and_names_the_other_parts() {
    for by_operator in [true, false] {
        let mut world = World::with_clock().await;
        world.configure("platforms.bluesky.limits.comment_interval = '1m'");
        let agent = world.embed().await;
        let parts = agent.data("engage_post", thread("bluesky", &long_text(1, 900))).await["parts"].clone();
        let [first, second] = [0, 1].map(|index| parts[index].as_str().unwrap());
        let said = match by_operator {
            true => agent.command(&["takedown", first]).await,
            false => agent.call("engage_delete", json!({"ref": first})).await,
        };
        said.succeeded().wording().hiding(second, "second part").says("the first part of a chain is deleted");
        world.advance(5 * MINUTE);
        agent.keeper().run_due().await;
        let up = Vec::from_iter(world.sandbox.published(Service::Bluesky).iter().map(|part| !part.deleted));
        assert_eq!(up, [false, !by_operator]);
        assert_eq!(world.writes(Service::Bluesky), 3 + usize::from(by_operator));
        let status = status(&agent).await;
        assert_eq!((&status.data()["outbox"], problems(&status)), (&json!([]), vec![]));
    }
}

#[tokio::test]
async fn a_chain_whose_part_is_refused_needs_a_person_and_can_be_finished_by_a_reply() {
    let mut world = World::with_clock().await.with_mastodon();
    world.configure("platforms.mastodon.limits.writes_per_minute = 1");
    let (agent, text) = (world.embed().await, long_text(1, 1_700));
    let first = agent.data("engage_post", thread("mastodon", &text)).await["parts"][0].clone();
    let refusal = Fault::Canned { status: 422, body: r#"{"error": "No"}"#.into() };
    world.sandbox.inject(Service::Mastodon, refusal, When::next(1).writes());
    world.advance(2 * MINUTE);
    agent
        .call("engage_post", thread("mastodon", &text))
        .await
        .refused("rejected")
        .says("a part of a chain is refused");
    let status = status(&agent).await;
    assert_eq!(problems(&status), ["mastodon unfinished_thread"]);
    problem_line(&status).says("a chain has broken off");

    let finish = |text: &str| json!({"ref": first, "text": text, "thread": true});
    agent.call("engage_reply", finish(&text)).await.refused("duplicate");
    world.advance(2 * MINUTE);
    agent.ok("engage_reply", finish(&text[stored(&world)[0].text.len()..])).await;
    for _ in 0..4 {
        world.advance(2 * MINUTE);
        agent.keeper().run_due().await;
    }
    assert_chain(&stored(&world), &text);
}

#[tokio::test]
async fn a_direct_chain_must_name_its_reader_first_and_parts_leave_room_for_an_inherited_warning() {
    let (world, agent) = start().await;
    let asked =
        MastodonPost::new("@sandbox_agent why?").content_warning("storms, flooding and wrecked harbours");
    let asked = world.sandbox.mastodon_publish("ada", asked).unwrap();
    agent.ok("engage_inbox", json!({})).await;
    let late = format!("{} That was for @ada alone.", long_text(1, 900));
    let direct = json!({"platform": "mastodon", "text": late, "thread": true, "audience": "direct"});
    agent.call("engage_post", direct).await.failed().says("a direct chain names its reader late");
    assert_eq!(world.writes(Service::Mastodon), 0);

    let text = (0..150).map(|number| format!("Go {number}.")).collect::<Vec<_>>().join(" ");
    agent.ok("engage_reply", json!({"ref": format!("mastodon:{asked}"), "text": text, "thread": true})).await;
    assert_chain(&stored(&world), &text);
}
