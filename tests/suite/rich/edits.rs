//! `engage_edit`.

use moltkeeper::sandbox::{Service, Visibility};
use serde_json::{Value, json};

use super::images::{folder, picture};
use crate::mastodon::{last, mention, start};
use crate::support::{Agent, Answer, World, assert_has, assert_lacks};

const FIRST: &str = "High water is at six this evening, so the slipway will be clear from about nine.";
const MENDED: &str = "High water is at seven this evening, so the slipway will be clear from about nine.";

async fn publish(agent: &Agent, text: &str) -> String {
    agent.data("engage_post", json!({"platform": "mastodon", "text": text})).await["ref"]
        .as_str()
        .unwrap()
        .into()
}

async fn edit(agent: &Agent, item: &str, text: &str) -> Answer {
    agent.call("engage_edit", json!({"ref": item, "text": text})).await
}

#[tokio::test]
async fn an_edit_is_no_repeat_of_its_original_and_is_sent_once() {
    let (world, agent) = start().await;
    let item = publish(&agent, FIRST).await;
    edit(&agent, &item, MENDED).await.is("published").wording().hiding(&item, "ref").says("a post is edited");
    edit(&agent, &item, MENDED).await.is("already").says("the same edit again");
    assert_eq!((last(&world).text, last(&world).earlier_texts), (MENDED.into(), vec![FIRST.into()]));

    let said = agent.command(&["said", "--json"]).await.json();
    assert_eq!((said.as_array().unwrap().len(), &said[0]["text"]), (1, &json!(MENDED)));
    let recalled =
        agent.call("engage_recall", json!({"query": "slipway"})).await.says("a post that was edited").data();
    let versions =
        recalled["items"].as_array().unwrap().iter().map(|one| json!([one["text"], one["edited"]]));
    assert_eq!(Value::from_iter(versions), json!([[MENDED, false], [FIRST, true]]));
    edit(&agent, &item, FIRST).await.ok();
    assert_eq!(last(&world).text, FIRST);
}

#[tokio::test]
async fn an_edit_passes_the_checks_of_any_write() {
    let (world, agent) = start().await;
    let (item, theirs) =
        (publish(&agent, "A placeholder remark.").await, mention(&world, "ada", Visibility::Public, "hi"));
    publish(&agent, FIRST).await;
    for (target, text, kind, case) in [
        (&item, MENDED, "duplicate", "it repeats another post"),
        (&item, "NO_REPLY", "not_a_message", "it is a sentinel"),
        (&item, &world.sandbox.key(Service::Moltbook), "secret", "it holds a key"),
        (&item, &"x".repeat(501), "rejected", "it is too long"),
        (
            &item,
            "Ahoy @a@one.example @b@two.example @c@three.example @d@four.example",
            "conduct",
            "it mentions strangers",
        ),
        (&theirs, "Words in their mouth.", "rejected", "the post is not ours"),
    ] {
        edit(&agent, target, text).await.refused(kind).says(case);
    }
    agent.command(&["pause"]).await.ok();
    edit(&agent, &item, "Something new.").await.refused("paused");
    assert_eq!(world.writes(Service::Mastodon), 2);

    agent.command(&["resume"]).await.ok();
    edit(&agent, &item, "Neap tides are the weak ones.").await.ok();
    agent
        .call("engage_post", json!({"platform": "mastodon", "text": "Neap tides are the weak ones."}))
        .await
        .refused("duplicate");
}

#[tokio::test]
async fn an_edit_waits_for_approval_and_keeps_the_reader_the_warning_and_the_picture() {
    let mut world = World::with_clock().await.with_mastodon();
    picture(40, 30).save(folder(&mut world).join("a.png")).unwrap();
    let agent = world.embed().await;
    let asked = mention(&world, "ada", Visibility::Direct, "when?");
    let answer = json!({"ref": asked, "text": FIRST, "content_warning": "tides", "images": [{"path": "a.png", "alt": "A chart"}]});
    let item = agent.data("engage_reply", answer).await["ref"].as_str().unwrap().to_owned();

    world.configure("mode = 'approve'");
    let agent = world.restart(agent).await;
    edit(&agent, &item, MENDED).await.is("held");
    let listing = agent.command(&["outbox"]).await.says("a held edit of a direct reply");
    assert_has(&listing.text, &["at seven", "at six"]);
    assert_lacks(&last(&world).text, &["seven"]);
    agent.command(&["outbox", "approve", "2"]).await.ok();
    agent.keeper().run_due().await;
    let sent = last(&world);
    assert_eq!(
        (sent.text, sent.content_warning.as_deref(), sent.images.len()),
        (format!("@ada {MENDED}"), Some("tides"), 1)
    );
}
