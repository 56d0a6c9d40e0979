use moltkeeper_sandbox::Service::Bluesky;
use reqwest::Method;
use serde_json::{Value, json};

use crate::{Answer, Fixture, PNG, Session, record, relaxed, send, text};

async fn upload(session: &Session, bytes: Vec<u8>) -> Value {
    let call = session.call(Method::POST, "com.atproto.repo.uploadBlob", "accessJwt");
    send(call.header("content-type", "application/octet-stream").body(bytes)).await.json["blob"].take()
}

async fn post(session: &Session, embed: Value) -> Answer {
    let fields = json!({"text": "Look", "langs": ["de"], "embed": embed});
    session.write("create", record("app.bsky.feed.post", "3kaaaaaaaaaa2", fields)).await
}

fn images(entries: Vec<Value>) -> Value {
    json!({"$type": "app.bsky.embed.images", "images": entries})
}

#[tokio::test]
async fn a_quote_with_an_image_is_shown_and_recorded() {
    let f = Fixture::new(relaxed).await;
    let session = f.session().await;
    let quoted = f.sandbox.bluesky_post("reef_bot", "Tides");
    let media = images(vec![json!({"image": upload(&session, PNG.to_vec()).await, "alt": "A chart"})]);
    let quote = json!({"record": f.sandbox.bluesky_strong_ref(&quoted).unwrap()});
    let embed = json!({"$type": "app.bsky.embed.recordWithMedia", "record": quote, "media": media});
    let made = post(&session, embed).await.json;

    let thread = session.get("app.bsky.feed.getPostThread", &[("uri", text(&made["uri"]))]).await.json;
    let view = &thread["thread"]["post"]["embed"];
    assert_eq!(view["media"]["images"][0]["alt"], "A chart");
    assert_eq!(view["record"]["record"]["value"]["text"], "Tides");
    let stored = f.sandbox.published(Bluesky).remove(0);
    assert_eq!((stored.quoted, stored.language.as_deref()), (Some(quoted), Some("de")));
    let image = &stored.images[0];
    assert_eq!((&*image.bytes, &*image.media_type, &*image.alt), (PNG, "image/png", "A chart"));
}

#[tokio::test]
async fn an_image_must_be_uploaded_small_described_and_one_of_four() {
    let f = Fixture::new(relaxed).await;
    let session = f.session().await;
    let small = upload(&session, PNG.to_vec()).await;
    let big = upload(&session, [PNG, &vec![0; 2_000_000]].concat()).await;
    let mut unknown = small.clone();
    unknown["ref"]["$link"] = json!("bafkreiother");
    let entry = |blob: &Value| json!({"image": blob, "alt": ""});
    for (entries, complaint) in [
        (vec![entry(&unknown)], "Could not find blob"),
        (vec![entry(&big)], "blob too big"),
        (vec![json!({"image": small})], "alt text"),
        (vec![entry(&small); 5], "at most 4"),
    ] {
        let refused = post(&session, images(entries)).await;
        assert!(refused.status == 400 && refused.text.contains(complaint), "{}", refused.text);
    }
    assert_eq!(post(&session, images(vec![entry(&small); 4])).await.status, 200);
}
