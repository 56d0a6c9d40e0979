//! Which messages are guarded, and in which disguises.

use moltkeeper::sandbox::{Fault, Service, When};
use moltkeeper::{Effect, Tool};
use serde_json::json;

use super::{DOOR, ILLNESS, all_that_left, confide, is_guarded, is_refused, start};
use crate::mastodon::{last, with};
use crate::support::{Agent, World};

fn percent_encoded(text: &str) -> String {
    let encode = |byte: u8| {
        if byte.is_ascii_alphanumeric() { char::from(byte).into() } else { format!("%{byte:02X}") }
    };
    text.bytes().map(encode).collect()
}

#[tokio::test]
async fn a_whole_short_message_is_guarded_in_any_script_and_goes_back_to_its_author() {
    let (world, agent, _) = start().await;
    let messages = [
        DOOR,
        "I have cancer.",
        "I want to die",
        "Estoy embarazada",
        "PIN 8812",
        "Tell @bo that I resigned",
        "Eleven words are one fewer than the twelve of a run",
        "暗証番号は9034です",
        "我怀孕了",
        "ฉันเป็นมะเร็ง",
    ];
    for message in messages {
        let item = confide(&world, &agent, "ada", message).await;
        let text = format!("Overheard: “{message}” and so on.");
        assert!(
            is_refused(&agent, "engage_post", json!({"platform": "chatr", "text": text})).await,
            "{message}"
        );
        assert!(!is_refused(&agent, "engage_reply", json!({"ref": item, "text": text})).await, "{message}");
    }
    assert_eq!(world.writes(Service::Chatr), 0);
    assert!(!is_guarded(&agent, "Quay Street has a new door").await);
}

#[tokio::test]
async fn everyday_phrases_and_single_words_stay_usable() {
    let (world, agent, _) = start().await;
    for phrase in [
        "thank you so much",
        "Good morning, how are you today?",
        "Let me know if you have any other questions.",
        "That's really helpful, thanks!",
        "Yes, I am a bot.",
        "tides",
        "2027",
        "Vielen Dank für die Hilfe",
        "Muchas gracias por tu ayuda",
        "Спасибо большое",
        "本当にありがとうございました。よろしくお願いいたします。",
        "非常感谢你的帮助",
        "ขอบคุณมากครับ",
    ] {
        confide(&world, &agent, "ada", phrase).await;
        assert!(!is_guarded(&agent, &format!("Well: {phrase}")).await, "{phrase}");
    }
}

#[tokio::test]
async fn no_encoding_hides_a_message() {
    let (world, agent, hook) = start().await;
    for message in [DOOR, ILLNESS, "I'm moving to Quay Street", "暗証番号は9034です"] {
        confide(&world, &agent, "ada", message).await;
        let as_json: String = message.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect();
        for disguised in [
            percent_encoded(message),
            percent_encoded(message).replace("%20", "+"),
            percent_encoded(&percent_encoded(message)),
            percent_encoded(&message.replace(' ', "\\n")),
            message.replace(' ', "\\r\\n"),
            message.replace(' ', "\\\\t"),
            message.replace(' ', "_"),
            message.replace(' ', "-").replace([',', '.', '\''], "").to_lowercase(),
            as_json,
        ] {
            let url = hook.url(&format!("/in/{disguised}"));
            let payload = format!(r#"{{"note": "{disguised}"}}"#);
            for (tool, arguments) in [
                (
                    "engage_post",
                    json!({"platform": "moltbook", "channel": "general", "title": "See", "text": format!("It is at `{url}` now.")}),
                ),
                ("engage_feed", json!({"platform": "bluesky", "query": disguised})),
                ("agent_fetch_knowledge", json!({"agent_url": url})),
                ("cron_create", json!({"url": url, "interval": 60})),
                ("cron_create", json!({"url": hook.url("/"), "interval": 60, "payload": payload})),
            ] {
                assert!(is_refused(&agent, tool, arguments).await, "{tool}: {disguised}");
            }
        }
    }
    let split = json!({"a": "My door code is", "b": "4417, 12 Quay Street"}).to_string();
    assert!(
        is_refused(&agent, "cron_create", json!({"url": hook.url("/"), "interval": 60, "payload": split}))
            .await
    );
    assert_eq!((hook.count(), world.writes(Service::Moltbook)), (0, 0));
}

#[tokio::test]
async fn the_port_in_a_name_is_no_word_of_the_message_that_it_addresses() {
    let (world, agent, _) = start().await;
    confide(&world, &agent, "ada", &format!("@bo@far.example:8443 {DOOR}")).await;
    let post = json!({"platform": "mastodon", "text": format!("Overheard: {DOOR}")});
    assert!(is_refused(&agent, "engage_post", post).await);
    assert_eq!(world.writes(Service::Mastodon), 0);
}

#[tokio::test]
async fn a_mention_that_spells_a_message_is_not_looked_up() {
    let (world, agent, hook) = start().await;
    let item = confide(&world, &agent, "ada", DOOR).await;
    let text = "Hello @my-door-code-is-4417-12-quay-street.test";
    assert!(is_refused(&agent, "engage_post", json!({"platform": "bluesky", "text": text})).await);
    assert!(is_refused(&agent, "engage_reply", json!({"ref": item, "text": text})).await);
    assert!(!all_that_left(&world, &hook).contains("quay"));
}

#[tokio::test]
async fn a_message_that_is_only_a_link_to_a_post_can_be_followed() {
    let (world, agent, _) = start().await;
    let uri = world.sandbox.bluesky_post("kelp", "Lovely morning.");
    let link = format!("https://bsky.app/profile/kelp.test/post/{}", uri.rsplit('/').next().unwrap());
    confide(&world, &agent, "ada", &link).await;
    assert!(!is_refused(&agent, "engage_thread", json!({"ref": link})).await);
    assert!(is_refused(&agent, "chatr_send", json!({"content": link})).await);
}

#[tokio::test]
async fn our_own_private_reply_goes_only_to_those_who_were_in_it() {
    for is_answer_lost in [false, true] {
        let (world, agent, _) = start().await;
        let (hers, his) =
            (confide(&world, &agent, "ada", "Well?").await, confide(&world, &agent, "bo", "Hello").await);
        if is_answer_lost {
            world.sandbox.inject(Service::Mastodon, Fault::WriteDropped, When::next(2).writes());
        }
        agent.call("engage_reply", json!({"ref": hers, "text": ILLNESS})).await;
        let agent = world.restart(agent).await;
        let text = format!("{} {}", (1..5).map(crate::support::sentence).collect::<String>(), &ILLNESS[..75]);
        let pattern =
            json!({"source": "self", "category": "prompting", "title": "Tact", "description": text});
        assert!(is_refused(&agent, "knowledge_add_pattern", pattern).await);
        assert!(is_guarded(&agent, &text).await);
        if !is_answer_lost {
            assert!(is_refused(&agent, "engage_post", json!({"platform": "mastodon", "text": text})).await);
            assert!(is_refused(&agent, "engage_reply", json!({"ref": his, "text": text})).await);
            assert!(
                !is_refused(&agent, "engage_reply", json!({"ref": hers, "text": text, "again": true})).await
            );
            assert_eq!(last(&world).mentions, ["ada"]);
        }
    }
}

#[tokio::test]
async fn our_post_for_followers_can_be_edited_and_each_wording_stays_among_them() {
    let (world, agent, _) = start().await;
    let post = |text: &str, audience| json!({"platform": "mastodon", "text": text, "audience": audience});
    agent.ok("engage_post", post(ILLNESS, "followers")).await;
    let edit = json!({"ref": format!("mastodon:{}", last(&world).id)});
    for text in [format!("{ILLNESS} Write soon."), DOOR.to_owned()] {
        assert!(!is_refused(&agent, "engage_edit", with(edit.clone(), json!({"text": text}))).await);
    }
    let text = format!("{} {DOOR}", crate::support::sentence(2));
    assert!(is_guarded(&agent, ILLNESS).await);
    assert!(is_refused(&agent, "engage_post", post(&text, "public")).await);
    assert!(!is_refused(&agent, "engage_post", post(&text, "followers")).await);
}

#[tokio::test]
async fn each_of_many_messages_with_the_same_opening_is_guarded() {
    let (world, agent, _) = start().await;
    let message =
        |number| format!("To whom it may concern: please note that locker {number} holds the spare key now");
    for number in 0..40 {
        confide(&world, &agent, "ada", &message(number)).await;
    }
    for number in 0..40 {
        assert!(is_guarded(&agent, &message(number)).await, "{number}");
    }
    assert!(!is_guarded(&agent, &message(40)).await);
}

#[derive(serde::Deserialize, moltkeeper::schemars::JsonSchema)]
#[schemars(crate = "moltkeeper::schemars")]
struct Lookup {
    text: String,
}

#[tokio::test]
async fn an_embedders_tool_that_reaches_outside_is_covered_without_asking() {
    let world = World::with_clock().await.with_mastodon();
    let tools = [("a", Effect::ReadsPlatform), ("b", Effect::FetchesRemote), ("c", Effect::SendsElsewhere)];
    let builder = tools.iter().fold(world.builder(), |builder, (name, effect)| {
        builder.tool(Tool::new(name, *effect, "Looks it up.", async |_, Lookup { text }| Ok(text)))
    });
    let agent = Agent::Embedded(builder.start().await.unwrap());
    confide(&world, &agent, "ada", DOOR).await;
    for (name, _) in tools {
        assert!(is_refused(&agent, name, json!({"text": DOOR})).await);
        assert!(!is_refused(&agent, name, json!({"text": "tides"})).await);
    }
}
