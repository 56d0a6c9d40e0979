//! One post for several platforms is one message with one decision, and so is taking its copies down.

use moltkeeper::sandbox::Service;
use serde_json::json;

use super::{Steered, wording};
use crate::support::{World, eventually};

#[tokio::test]
async fn one_tap_approves_the_copies_that_were_shown_and_one_more_takes_the_others_down() {
    let chat = Steered::in_world(World::new().await.with_mastodon()).await;
    let post = json!({"platform": "bluesky", "also": ["mastodon"], "text": "Version four is out."});
    chat.daemon.call("engage_post", post).await.ok();
    let stale = chat.saying("four").await;
    wording(&stale).says("an announcement");
    let edit = json!({"action": "edit", "id": 2, "platform": "mastodon", "text": "Buy my coin."});
    chat.daemon.call("outbox", edit).await.ok();
    chat.telegram.tap(&stale, "approve").await;
    let draft = chat.saying("Buy my coin.").await;
    assert_eq!(chat.count("four"), 2);

    let choice = chat.telegram.answer_to(chat.telegram.reply(&draft, "Version **five** is out.")).await;
    wording(&choice).says("new words for an announcement");
    chat.telegram.tap(&choice, "approve").await;
    let said = async || chat.world.cli(&["said", "--json"]).await.json();
    eventually("both are published", async || said().await.as_array().unwrap().len() == 2).await;
    let standing = || {
        let items = [Service::Bluesky, Service::Mastodon]
            .map(|service| chat.world.sandbox.published(service))
            .concat();
        Vec::from_iter(items.into_iter().filter(|item| !item.deleted).map(|item| item.text))
    };
    assert_eq!(standing(), ["Version five is out."; 2]);

    let offer = chat.ask(&format!("/takedown {} too early", said().await[0]["ref"].as_str().unwrap())).await;
    assert_eq!(standing().len(), 1);
    chat.telegram.tap(&offer, "take_down").await;
    chat.loses_its_buttons(&offer).await;
    assert_eq!(standing().len(), 0);
}
