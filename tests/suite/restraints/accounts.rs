//! A person is an account, and not a name.

use moltkeeper::sandbox::{Fault, When};

use super::*;
use crate::support::assert_has;

async fn notes_on(agent: &Agent, person: &str) -> Value {
    let known = agent.data("engage_recall", json!({"person": person})).await;
    known["known"]
        .as_array()
        .into_iter()
        .flatten()
        .flat_map(|known| known["notes"].as_array().unwrap())
        .map(|note| note["text"].clone())
        .collect()
}

#[tokio::test]
async fn blocks_mutes_stops_and_caps_follow_a_rename_and_an_invalid_handle() {
    for new_handle in ["renamed.test", "handle.invalid"] {
        for restraint in ["block", "configured", "mute", "stop", "cap"] {
            let (world, agent) = start(match restraint {
                "configured" => "blocked_authors = ['Ada.test']",
                "cap" => "conduct.daily_replies_per_person = 1",
                _ => "",
            })
            .await;
            let (did, question) =
                (world.sandbox.bluesky_did("ada"), mention(&world, "ada", "Thoughts on neaps?"));
            inbox(&agent).await;
            match restraint {
                "block" => drop(command(&agent, &["blocklist", "add", "ada.test"]).await.unwrap()),
                "mute" => {
                    drop(agent.data("engage_mute", json!({"platform": "bluesky", "name": "ada.test"})).await)
                }
                "stop" => drop((mention(&world, "ada", "Please stop replying to me."), inbox(&agent).await)),
                "cap" => assert_eq!(answer(&agent, &question, 0).await, "published"),
                _ => {}
            }
            world.sandbox.bluesky_rename(&did, new_handle);
            let (agent, writes) = (world.restart(agent).await, world.writes(Service::Bluesky));
            assert_eq!(answer(&agent, &question, 1).await, "conduct", "{restraint}, {new_handle}");
            if ["block", "configured", "mute"].contains(&restraint) {
                mention(&world, &did, "It is me again.");
                assert_eq!(inbox(&agent).await, [""; 0], "{restraint}, {new_handle}");
            }
            assert_eq!(world.writes(Service::Bluesky), writes, "{restraint}, {new_handle}");
        }
    }
}

#[tokio::test]
async fn whoever_takes_an_old_handle_inherits_nothing() {
    let (world, agent) = start("").await;
    let first = world.sandbox.bluesky_did("ada");
    answer(&agent, &mention(&world, "ada", "Thoughts on neaps?"), 0).await;
    agent.data("engage_note", json!({"name": "ada.test", "note": "Keeps tide tables."})).await;
    mention(&world, "ada", "Please stop replying to me.");
    inbox(&agent).await;
    agent.data("engage_mute", json!({"platform": "bluesky", "name": "ada.test"})).await;
    world.sandbox.bluesky_rename(&first, "moved.test");

    let question = mention(&world, "ada", "Hello from the new owner.");
    let listed = agent.data("engage_inbox", json!({})).await;
    assert_eq!(each(&listed, "ref"), std::slice::from_ref(&question));
    assert_eq!(listed["items"][0]["known"], Value::Null);
    assert_eq!(notes_on(&agent, "ada.test").await, json!([]));
    assert_eq!(
        each(&agent.data("engage_recall", json!({"person": "ada.test"})).await, "ref"),
        std::slice::from_ref(&question)
    );
    assert_eq!(answer(&agent, &question, 1).await, "published");

    agent.data("engage_mute", json!({"platform": "bluesky", "name": "moved.test", "action": "unmute"})).await;
    for name in ["moved.test", &first] {
        assert_eq!(notes_on(&agent, name).await, json!(["Keeps tide tables."]));
        assert_eq!(each(&agent.data("engage_recall", json!({"person": name})).await, "ref").len(), 3);
    }
}

#[tokio::test]
async fn a_plain_name_covers_every_platform_and_each_account_that_is_met_under_it() {
    let (world, agent) = start("").await;
    command(&agent, &["blocklist", "add", "ada.test"]).await.unwrap();
    for new_handle in ["first.test", "second.test"] {
        let did = world.sandbox.bluesky_did("ada");
        mention(&world, "ada", "Buy now.");
        inbox(&agent).await;
        world.sandbox.bluesky_rename(&did, new_handle);
        mention(&world, &did, "Buy later.");
    }
    world.sandbox.moltbook_mention("ada.test", "Buy here.");
    assert_eq!(inbox(&agent).await, [""; 0]);
    assert_eq!(command(&agent, &["blocklist", "remove", "first.test"]).await, Err("not_allowed"));
    command(&agent, &["blocklist", "remove", "ada.test"]).await.unwrap();
    mention(&world, "second.test", "Sorry.");
    assert_eq!(inbox(&agent).await.len(), 1);
}

#[tokio::test]
async fn what_people_paste_blocks_the_account_by_command_mute_or_setting() {
    for form in 0..10 {
        for way in ["command", "mute", "setting"] {
            let mut world = World::with_clock().await.with_mastodon();
            let (did, server) = (world.sandbox.bluesky_did("ada"), world.sandbox.base_url(Service::Mastodon));
            let host = server.trim_start_matches("http://");
            let (platform, pasted) = [
                ("bluesky", did.clone()),
                ("bluesky", "https://bsky.app/profile/Ada.test/".into()),
                ("bluesky", format!("<bsky.app/profile/{did}>")),
                ("bluesky", "\u{202a}@ada.test\u{202c},".into()),
                ("mastodon", format!("@ada@{host}")),
                ("mastodon", "@Ada@mastodon.test".into()),
                ("mastodon", format!("{server}/@ada")),
                ("mastodon", "https://far.example/users/bo".into()),
                ("mastodon", format!("{server}/@bo@far.example")),
                ("moltbook", "https://www.moltbook.com/u/ada".into()),
            ][form]
                .clone();
            match platform {
                "bluesky" => world.sandbox.bluesky_mention("ada", "Buy now."),
                "mastodon" if pasted.contains("bo") => {
                    world.sandbox.mastodon_mention("bo@far.example", "Buy now.")
                }
                "mastodon" => world.sandbox.mastodon_mention("ada", "Buy now."),
                _ => world.sandbox.moltbook_mention("ada", "Buy now."),
            };
            world
                .sandbox
                .chatr_say("ada", &format!("@{} Another Ada.", world.sandbox.agent_name(Service::Chatr)));
            if way == "setting" {
                world.configure(&format!("blocked_authors = ['{pasted}']"));
            }
            let agent = world.embed().await;
            match way {
                "command" => drop(command(&agent, &["blocklist", "add", &pasted]).await.unwrap()),
                "mute" => {
                    drop(agent.data("engage_mute", json!({"platform": platform, "name": pasted})).await)
                }
                _ => {}
            }
            let left = inbox(&agent).await;
            assert!(matches!(&left[..], [text] if text.contains("Another Ada")), "{way} {pasted}: {left:?}");
        }
    }
}

#[tokio::test]
async fn an_address_that_is_nobodys_is_refused_wherever_an_account_is_taken() {
    let (mut world, agent) = start("").await;
    let nobody = "https://example.org/people/ada";
    for words in [&["blocklist", "add", nobody][..], &["forget", nobody], &["said", "--person", nobody]] {
        assert_eq!(command(&agent, words).await, Err("bad_argument"), "{words:?}");
    }
    assert_eq!(
        command(&agent, &["blocklist", "add", "https://bsky.app/profile/typo.test"]).await,
        Err("not_found")
    );
    for (tool, arguments) in [
        ("engage_mute", json!({"platform": "bluesky", "name": nobody})),
        ("engage_follow", json!({"platform": "bluesky", "name": nobody})),
        ("engage_profile", json!({"platform": "bluesky", "name": nobody})),
        ("engage_note", json!({"name": nobody, "note": "Kind."})),
        ("engage_recall", json!({"person": nobody})),
        ("moltbook_trust", json!({"author": nobody})),
    ] {
        assert_eq!(outcome(&agent, tool, arguments).await, "bad_argument", "{tool}");
    }
    let did = world.sandbox.bluesky_did("ada");
    agent
        .data("engage_follow", json!({"platform": "bluesky", "name": "https://bsky.app/profile/ada.test"}))
        .await;
    assert_eq!(world.sandbox.reactions(Service::Bluesky)[0].target, did);

    agent.close().await;
    world.configure(&format!("blocked_authors = ['{nobody}']"));
    assert_has(&world.builder().start().await.err().unwrap().to_string(), &["blocked_authors"]);
}

#[tokio::test]
async fn forget_refuses_a_name_that_several_have_and_erases_only_the_one_chosen() {
    let (world, agent) = start("").await;
    world.sandbox.moltbook_mention("alice", "From Moltbook.");
    world.sandbox.mastodon_mention("alice", "From Mastodon.");
    assert_eq!(inbox(&agent).await.len(), 2);
    assert_has(
        &agent.command(&["forget", "Alice"]).await.err(),
        &["--platform moltbook", "--platform mastodon"],
    );
    assert_eq!(inbox(&agent).await.len(), 2);
    assert_eq!(command(&agent, &["forget", "Alice", "--platform", "mastodon"]).await.unwrap()["texts"], 1);
    assert_eq!(
        each(&agent.data("engage_recall", json!({"person": "alice"})).await, "platform"),
        ["moltbook"]
    );

    let first = world.sandbox.bluesky_did("ada");
    mention(&world, "ada", "From the first.");
    inbox(&agent).await;
    world.sandbox.bluesky_rename(&first, "moved.test");
    mention(&world, "ada", "From the second.");
    inbox(&agent).await;
    assert_has(&agent.command(&["forget", "ada.test", "--platform", "bluesky"]).await.err(), &[&first]);
    assert_eq!(command(&agent, &["forget", &first]).await.unwrap()["texts"], 1);
    let left = each(&agent.data("engage_recall", json!({"platform": "bluesky"})).await, "text");
    assert!(matches!(&left[..], [text] if text.contains("second")), "{left:?}");
}

#[tokio::test]
async fn our_name_on_another_mastodon_server_is_another_account() {
    let ((mut world, agent), elsewhere) = (start("").await, World::with_clock().await);
    (0..3).for_each(|number| drop(world.sandbox.mastodon_mention("ada", &sentence(number))));
    assert_eq!(inbox(&agent).await.len(), 3);
    elsewhere.sandbox.mastodon_mention("ada", "On the new server.");

    let first = world.env["MASTODON_BASE_URL"].clone();
    world.set("MASTODON_BASE_URL", &elsewhere.sandbox.base_url(Service::Mastodon));
    world.set("MASTODON_ACCESS_TOKEN", &elsewhere.sandbox.key(Service::Mastodon));
    let agent = world.restart(agent).await;
    assert!(matches!(&inbox(&agent).await[..], [text] if text.contains("new server")));

    world.set("MASTODON_BASE_URL", &first);
    assert_eq!(inbox(&world.restart(agent).await).await.len(), 3);
}

#[tokio::test]
async fn a_request_to_stop_that_is_edited_into_a_mention_is_heard() {
    for is_drafted_first in [false, true] {
        let (world, agent) = start(if is_drafted_first { "mode = 'approve'" } else { "" }).await;
        let id = world.sandbox.mastodon_mention("ada", "Thoughts on neaps?");
        let other = format!("mastodon:{}", world.sandbox.mastodon_mention("ada", "And on springs?"));
        inbox(&agent).await;
        if is_drafted_first {
            assert_eq!(answer(&agent, &format!("mastodon:{id}"), 0).await, "held");
        }
        world.advance(10 * MINUTE);
        let name = world.sandbox.agent_name(Service::Mastodon);
        world.sandbox.mastodon_edit(&id, &format!("@{name} Please stop replying to me.")).unwrap();
        if is_drafted_first {
            command(&agent, &["outbox", "approve", "1"]).await.unwrap();
            try_everything(&world, &agent).await;
        } else {
            inbox(&agent).await;
            assert_eq!(answer(&agent, &other, 1).await, "conduct");
        }
        assert_eq!(world.writes(Service::Mastodon), 0);
    }
}

#[tokio::test]
async fn the_port_in_a_name_is_no_word_of_a_request_to_stop() {
    for request in ["Please stop replying to me.", "stop"] {
        let (world, agent) = start("").await;
        let question = format!("mastodon:{}", world.sandbox.mastodon_mention("ada", "Thoughts on neaps?"));
        world.advance(MINUTE);
        world.sandbox.mastodon_mention("ada", &format!("@bo@far.example:8443 {request}"));
        inbox(&agent).await;
        assert_eq!(answer(&agent, &question, 0).await, "conduct", "{request}");
        assert_eq!(world.writes(Service::Mastodon), 0);
    }
}

#[tokio::test]
async fn a_block_says_which_platform_could_not_tell_whose_the_name_is() {
    let (world, agent) = start("").await;
    mention(&world, "ada", "Thoughts?");
    world.sandbox.inject(Service::Bluesky, Fault::Outage, When::next(1));
    for not_asked in [json!(["bluesky"]), json!([])] {
        assert_eq!(command(&agent, &["blocklist", "add", "ada.test"]).await.unwrap()["not_asked"], not_asked);
    }
}

#[tokio::test]
async fn a_blocked_address_is_no_error_while_its_platform_is_off() {
    let mut world = World::with_clock().await;
    world.configure(
        "blocked_authors = ['https://far.example/@eve', 'https://bsky.app/profile/eve.test']
         platforms.bluesky.enabled = false",
    );
    let listed = command(&world.embed().await, &["blocklist"]).await.unwrap();
    assert_eq!(each(&listed, "platform"), ["bluesky", "mastodon"]);
}

#[tokio::test]
async fn a_blocked_address_covers_an_account_that_is_named_after_the_servers_parent_domain() {
    let (world, agent) = start("blocked_authors = ['https://social.far.example/@bob']").await;
    world.sandbox.mastodon_mention("bob@far.example", "From Bob.");
    world.sandbox.mastodon_mention("bob@near.example", "From another Bob.");
    assert_eq!(each(&agent.data("engage_inbox", json!({})).await, "author"), ["bob@near.example"]);
}
