//! What answers or quotes a local-only status stays on the server too.

use moltkeeper::sandbox::{Dialect, MastodonPost, Service, Visibility};
use serde_json::json;

use super::{last, mention, post, reply, start, stored};
use crate::support::{Agent, World};

/// Also returns the ref of a local-only question.
async fn asked_locally(dialect: Dialect) -> (World, Agent, String) {
    let (world, agent) = start().await;
    world.sandbox.rules(|rules| rules.mastodon_dialect = dialect);
    world.sandbox.mastodon_set_bio("bo@far.example", "Sailor.");
    let question = MastodonPost::new("@sandbox_agent among us, or ask @bo@far.example?").local_only();
    let asked = format!("mastodon:{}", world.sandbox.mastodon_publish("ada", question).unwrap());
    (world, agent, asked)
}

#[tokio::test]
async fn every_part_of_a_reply_and_of_a_quote_is_local_only() {
    let (world, agent, asked) = asked_locally(Dialect::GoToSocial).await;
    let chain = "The tide comes in and then it goes out. ".repeat(32);
    reply(&agent, &asked, &chain, json!({"thread": true})).await.ok();
    let chain = "Nobody has put this better than my neighbour did. ".repeat(12);
    post(&agent, &chain, json!({"quote": asked, "thread": true})).await.ok();
    assert_eq!(Vec::from_iter(stored(&world).iter().map(|status| status.local_only)), [true; 5]);

    reply(&agent, &mention(&world, "cy", Visibility::Public, "and openly?"), "Yes.", json!({})).await.ok();
    assert!(!last(&world).local_only);
}

#[tokio::test]
async fn nobody_on_another_server_is_named_in_it() {
    for dialect in [Dialect::GoToSocial, Dialect::Pleroma] {
        let (world, agent, asked) = asked_locally(dialect).await;
        reply(&agent, &asked, "Do ask @bo.", json!({}))
            .await
            .refused("rejected")
            .says("local-only reply names another server");
        let from_afar = mention(&world, "cy@far.example", Visibility::Public, "any news?");
        reply(&agent, &from_afar, "See this.", json!({"quote": asked})).await.err();
        assert_eq!(world.writes(Service::Mastodon), 0);
    }
}

#[tokio::test]
async fn a_server_that_would_federate_the_answer_gets_none() {
    let (world, agent, asked) = asked_locally(Dialect::OldGlitch).await;
    reply(&agent, &asked, "Among us.", json!({}))
        .await
        .refused("rejected")
        .says("local-only would be federated");
    post(&agent, "Well asked.", json!({"quote": asked}))
        .await
        .refused("rejected")
        .says("local-only would be federated");
    assert_eq!(world.writes(Service::Mastodon), 0);
}

#[tokio::test]
async fn where_local_is_a_visibility_the_answer_goes_to_its_author_alone() {
    let (world, agent, asked) = asked_locally(Dialect::Pleroma).await;
    reply(&agent, &asked, "Among us.", json!({})).await.ok();
    let sent = last(&world);
    assert_eq!((sent.visibility, sent.mentions), (Some(Visibility::Direct), vec!["ada".into()]));
}
