//! Each kind of write, and the manners that come with it.

use moltkeeper::sandbox::{Fault, MastodonPost, Service, Visibility, When};
use serde_json::json;

use super::{last, post, reply, start, stored};
use crate::support::{Answer, MINUTE, World};

#[tokio::test]
async fn posts_are_unlisted_unless_the_agent_or_the_operator_says_otherwise() {
    let (mut world, agent) = start().await;
    post(&agent, "A **quiet** start.", json!({}))
        .await
        .has(json!({"audience": "unlisted"}))
        .says("unlisted and without its Markdown");
    assert_eq!(
        (last(&world).visibility, last(&world).text),
        (Some(Visibility::Unlisted), "A quiet start.".into())
    );
    post(
        &agent,
        "Olá a todos.",
        json!({"audience": "public", "language": "PT_BR", "content_warning": "greeting"}),
    )
    .await
    .ok();
    let sent = last(&world);
    assert_eq!(sent.visibility, Some(Visibility::Public));
    assert_eq!(
        (sent.language.as_deref(), sent.content_warning.as_deref()),
        (Some("pt-BR"), Some("greeting"))
    );
    post(&agent, "Hello.", json!({"language": "English"}))
        .await
        .refused("bad_argument")
        .says("language is no tag");

    world.configure("platforms.mastodon.audience = 'Followers'");
    post(&world.restart(agent).await, "For those who care.", json!({})).await.ok();
    assert_eq!(last(&world).visibility, Some(Visibility::Private));
}

#[tokio::test]
async fn a_nested_reply_answers_the_very_status_and_takes_over_its_warning_and_language() {
    let (world, agent) = start().await;
    let root = world.sandbox.mastodon_post("bo", "Who knows about storms?");
    let asked = MastodonPost::new("@bo @sandbox_agent weißt du es?")
        .reply_to(&root)
        .content_warning("Sturm")
        .language("de");
    let asked = world.sandbox.mastodon_publish("ada@far.example", asked).unwrap();
    reply(&agent, &format!("mastodon:{asked}"), "Ja.", json!({})).await.ok();
    let sent = last(&world);
    assert_eq!(
        (sent.parent, sent.text, sent.mentions),
        (Some(asked), "@ada@far.example Ja.".into(), vec!["ada@far.example".into()])
    );
    assert_eq!((sent.language.as_deref(), sent.content_warning.as_deref()), (Some("de"), Some("Sturm")));
}

#[tokio::test]
async fn only_those_who_invited_us_are_answered_or_liked_and_no_bots_tags_hold() {
    let (world, agent) = start().await;
    let item = format!("mastodon:{}", world.sandbox.mastodon_post("ada", "Lovely weather."));
    reply(&agent, &item, "Is it not?", json!({})).await.refused("conduct").says("uninvited on Mastodon");
    agent.call("engage_like", json!({"ref": item})).await.refused("conduct").says("uninvited on Mastodon");
    world.sandbox.mastodon_set_bio("bo", "Sailor. #nobot");
    agent
        .call("engage_follow", json!({"platform": "mastodon", "name": "bo"}))
        .await
        .refused("conduct")
        .says("no-bots tag on Mastodon");
    let crowd = "Ahoy @a@one.example @b@two.example @c@three.example @d@four.example";
    post(&agent, crowd, json!({})).await.refused("conduct").says("four strangers on Mastodon");
    assert_eq!(world.writes(Service::Mastodon), 0);

    world.sandbox.mastodon_follow("ada", "sandbox_agent");
    reply(&agent, &item, "Is it not?", json!({})).await.ok();
    agent.ok("engage_like", json!({"ref": item})).await;
    agent.ok("engage_follow", json!({"platform": "mastodon", "name": "@ada"})).await;
    assert_eq!(world.sandbox.reactions(Service::Mastodon).len(), 2);
    agent.ok("engage_delete", json!({"ref": format!("mastodon:{}", last(&world).id)})).await;
    assert!(last(&world).deleted);
    agent
        .call("engage_delete", json!({"ref": item}))
        .await
        .refused("rejected")
        .says("someone else's Mastodon post");
}

#[tokio::test]
async fn length_is_the_servers_and_is_counted_its_way() {
    for limit in [500, 1_200] {
        let world = World::with_clock().await.with_mastodon();
        world.sandbox.rules(|rules| rules.mastodon_max_characters = limit);
        let (agent, link) = (world.embed().await, format!("https://tides.example/{}", "p".repeat(200)));
        let too_long = |answer: Answer, length: usize| {
            let wording = answer.refused("rejected").wording();
            wording.hiding(&length.to_string(), "length").hiding(&limit.to_string(), "limit")
        };
        let answer = post(&agent, &format!("{} {link}", "é".repeat(limit - 23)), json!({})).await;
        too_long(answer, limit + 1).says("too long for Mastodon");
        let answer = post(&agent, &"x".repeat(limit), json!({"content_warning": "y"})).await;
        too_long(answer, limit + 1).says("too long with its content warning");
        let asked = format!("mastodon:{}", world.sandbox.mastodon_mention("ada", "well?"));
        let answer = reply(&agent, &asked, &"z".repeat(limit), json!({})).await;
        too_long(answer, limit + "@ada ".len()).says("too long with the name in front");
        assert_eq!(world.writes(Service::Mastodon), 0);
        post(&agent, &format!("{} {link}", "é".repeat(limit - 24)), json!({})).await.ok();
        assert_eq!(stored(&world).len(), 1);
    }
}

#[tokio::test]
async fn a_long_wait_holds_only_its_kind_of_write_and_a_short_one_holds_all() {
    for (minutes, others_go) in [(120, true), (4, false)] {
        let (world, agent) = start().await;
        post(&agent, "To be taken down.", json!({})).await.ok();
        let own = format!("mastodon:{}", last(&world).id);
        let limit = Fault::RateLimited(minutes * MINUTE);
        world.sandbox.inject(Service::Mastodon, limit, When::next(1).writes());
        post(&agent, "One too many.", json!({})).await.err();
        reply(&agent, &own, "Posts and replies share a limit.", json!({})).await;
        assert_eq!(world.writes(Service::Mastodon), 2);
        assert_eq!(agent.command(&["takedown", &own]).await.is_error, !others_go);
    }
}

#[tokio::test]
async fn a_post_with_a_poll_is_not_edited() {
    let (world, agent) = start().await;
    let asked = MastodonPost::new("Which tide?").poll(&[("High", 3), ("Low", 4)]);
    let own = format!("mastodon:{}", world.sandbox.mastodon_publish("sandbox_agent", asked).unwrap());
    agent
        .call("engage_edit", json!({"ref": own, "text": "Which tide is best?"}))
        .await
        .refused("rejected")
        .says("post with a poll");
    assert_eq!(last(&world).poll, Some(vec![("High".into(), 3), ("Low".into(), 4)]));
}
