//! What a session is made of, and what binds it.

use moltkeeper::sandbox::{Service, Verification};
use serde_json::json;

use super::{APIS, KEY, calls, findings, run, with_model};
use crate::support::model::{Says, call, end};
use crate::support::{DAY, World, assert_has, assert_lacks, files_under};

#[tokio::test]
async fn two_replies_a_challenge_and_the_end_take_three_requests_over_either_api() {
    for api in APIS {
        let mut world = World::strict().await;
        let model = with_model(&mut world, api).await;
        world.sandbox.moltbook_mention("ada", "when is high tide?");
        world.sandbox.bluesky_mention("cy", "and low tide?");
        model.follow(|request| match request.told().len() {
            1 => Says::Calls(vec![
                ("engage_reply", json!({"ref": request.item("low tide"), "text": "At noon."})),
                ("engage_reply", json!({"ref": request.item("high tide"), "text": "At six."})),
            ]),
            _ => request.verification().unwrap_or_else(end),
        });
        let owner = world.embed().await;
        let ran = run(&owner).await.has(json!({"outcome": "success", "exit_code": 0, "requests": 3}));
        let tokens = indicatif::HumanCount(ran.data()["tokens"].as_u64().unwrap()).to_string();
        ran.wording().hiding(&tokens, "count").says("run, of the built-in agent");

        assert_eq!(world.said(Service::Bluesky), ["At noon."]);
        assert_eq!(world.sandbox.published(Service::Moltbook)[0].verification, Verification::Verified);
        let made: Vec<_> = calls(&owner).await.into_iter().map(|call| call["tool"].clone()).collect();
        assert_eq!(made, ["session_begin", "engage_reply", "engage_reply", "engage_verify", "session_end"]);

        let requests = model.requests();
        let others: Vec<_> =
            requests[0].tools().into_iter().filter(|name| !name.starts_with("engage_")).collect();
        assert_eq!(others, ["outbox", "session_end"]);
        if api == "anthropic" {
            assert_eq!(
                (&*requests[0].path, requests[0].headers["x-api-key"].to_str().unwrap()),
                ("/v1/messages", KEY)
            );
            // One mark is on the prompt, and one has moved to the end.
            let last = &requests[2].body;
            assert_eq!(last.to_string().matches("cache_control").count(), 2);
            assert_eq!(
                last["messages"][4]["content"][0]["cache_control"],
                last["system"][0]["cache_control"]
            );
        } else {
            assert_eq!(requests[0].path, "/v1/chat/completions");
            assert_eq!(requests[0].headers["authorization"], format!("Bearer {KEY}"));
        }
    }
}

#[tokio::test]
async fn a_base_url_works_with_or_without_the_version_and_the_route() {
    for (api, given, path) in [
        ("Anthropic", "/v1/", "/v1/messages"),
        ("anthropic", "/proxy", "/proxy/v1/messages"),
        ("anthropic", "/v1/messages", "/v1/messages"),
        ("OpenAI", "/api/v1", "/api/v1/chat/completions"),
        ("openai", "/v1beta/openai/chat/completions", "/v1beta/openai/chat/completions"),
    ] {
        let mut world = World::with_clock().await;
        let model = with_model(&mut world, api).await;
        world.configure(&format!("agent.base_url = '{}{given}'", model.url));
        run(&world.embed().await).await.has(json!({"outcome": "success"}));
        assert_eq!(model.requests()[0].path, path);
    }
}

#[tokio::test]
async fn the_persona_ends_the_prompt_and_is_in_the_briefing_of_other_agents() {
    let mut world = World::with_clock().await;
    let model = with_model(&mut world, "openai").await;
    let saved = format!("\u{FEFF}You are Reef.\r\nYou know tides. {KEY}\r\n");
    std::fs::write(world.home().join("Persona.MD"), saved).unwrap();
    let owner = world.embed().await;
    run(&owner).await.ok();
    let (request, persona) = (&model.requests()[0], "You are Reef.\nYou know tides. [redacted]");
    assert!(request.prompt().ends_with(persona) && request.prompt().len() > persona.len());
    assert_has(request.last(), &["Monday", world.sandbox.agent_name(Service::Moltbook)]);
    assert_lacks(request.last(), &["Reef"]);
    assert_has(
        &owner.call("session_begin", json!({})).await.has(json!({"persona": persona})).text,
        &[persona],
    );

    std::fs::write(world.home().join("persona.md"), "Tides. ".repeat(2_000)).unwrap();
    run(&owner).await.refused("needs_a_person").says("run, with too long a persona");
    assert_eq!(
        (model.requests().len(), findings(&owner, "needs_a_person").await),
        (1, vec!["persona".into()])
    );
}

#[tokio::test]
async fn every_mode_binds_it_and_it_has_no_other_tools() {
    for (mode, held) in [("approve", 1), ("dry-run", 0), ("read-only", 0)] {
        let mut world = World::with_clock().await;
        let model = with_model(&mut world, "anthropic").await;
        world.configure(&format!("mode = '{mode}'"));
        let post = json!({"platform": "chatr", "text": "Morning, all."});
        model.say([
            call("engage_post", post),
            call("kv_list", json!({})),
            call("outbox approve", json!({"id": 1})),
        ]);
        let owner = world.embed().await;
        run(&owner).await.has(json!({"outcome": "success"}));
        let refused: Vec<_> = calls(&owner).await.iter().map(|call| call["is_error"] == true).collect();
        assert_eq!(refused, [false, mode == "read-only", true, true, false]);
        assert_eq!(model.requests()[0].tools().contains(&"engage_post"), mode != "read-only");
        assert_eq!(world.writes(Service::Chatr), 0);
        assert_eq!(owner.command(&["status"]).await.data()["outbox"].as_array().unwrap().len(), held);
    }
}

#[tokio::test]
async fn the_models_key_is_neither_published_nor_stored() {
    let mut world = World::with_clock().await;
    let model = with_model(&mut world, "openai").await;
    let post = json!({"platform": "chatr", "text": format!("It is {KEY}.")});
    model.say([call("engage_post", post.clone()), Says::Words(format!("I tried {KEY}."))]);
    let owner = world.embed().await;
    run(&owner).await.ok();
    owner.call("engage_post", post).await.refused("secret");
    owner.close().await;
    assert_eq!(world.writes(Service::Chatr), 0);
    for file in files_under(&world.home()) {
        assert_lacks(&String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()), &[KEY]);
    }
}

#[tokio::test]
async fn words_are_never_published_and_a_model_that_only_talks_is_reported() {
    let mut world = World::with_clock().await;
    let model = with_model(&mut world, "anthropic").await;
    model.follow(|_| Says::Words("High tide is at six, Ada.".into()));
    let owner = world.embed().await;
    run(&owner).await.has(json!({"outcome": "success", "requests": 1}));
    assert_eq!(findings(&owner, "needs_a_person").await, [""; 0]);

    world.sandbox.moltbook_mention("ada", "when is high tide?");
    run(&owner).await.has(json!({"outcome": "success", "requests": 2}));
    assert_eq!(
        (world.writes(Service::Moltbook), findings(&owner, "needs_a_person").await),
        (0, vec!["model".into()])
    );
    owner.command(&["session", "show"]).await.wording().about("Ada.").says("show, the model's own words");
}

#[tokio::test]
async fn a_session_does_not_end_with_a_challenge_open_or_a_refusal_unseen() {
    let mut world = World::strict().await;
    let model = with_model(&mut world, "openai").await;
    let post =
        json!({"platform": "moltbook", "channel": "general", "title": "Tides", "text": "Six o'clock."});
    model.follow(move |request| match request.told().len() {
        1 => Says::Calls(vec![("engage_like", json!({"ref": "nothing"})), ("session_end", json!({}))]),
        3 => Says::Calls(vec![("engage_post", post.clone()), ("session_end", json!({}))]),
        5 => Says::Words("Done.".into()),
        6 => call("engage_verify", crate::support::model::answer_to(request.told()[3]).unwrap()),
        _ => end(),
    });
    run(&world.embed().await).await.has(json!({"outcome": "success", "requests": 5}));
    assert_eq!(world.sandbox.published(Service::Moltbook)[0].verification, Verification::Verified);
}

#[tokio::test]
async fn the_steps_are_shown_until_someone_is_forgotten_or_two_weeks_pass() {
    let mut world = World::with_clock().await;
    let model = with_model(&mut world, "openai").await;
    world.sandbox.bluesky_mention("ada", "my lighthouse is painted vermilion");
    let note = json!({"platform": "bluesky", "name": "ada.test", "note": "Keeps a vermilion lighthouse."});
    model.say([call("engage_note", note), Says::Words("So it is vermilion.".into())]);
    let (owner, show) = (world.embed().await, ["session", "show", "1"]);
    run(&owner).await.ok();
    assert_has(calls(&owner).await[0]["result"].as_str().unwrap(), &["vermilion"]);
    assert_has(&owner.command(&show).await.ok(), &["engage_note", "Keeps a vermilion"]);

    owner.command(&["forget", "ada.test"]).await.ok();
    let shown = owner.command(&show).await;
    assert_lacks(&format!("{}{}", shown.text, shown.data()), &["vermilion"]);
    shown.wording().about("engage_note").says("show, a call after forget");
    for file in files_under(&world.home()) {
        assert_lacks(&String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()), &["vermilion"]);
    }

    // The last few days do not count yet, since each is a jump of the clock.
    for (days, is_kept) in [(13, true), (6, false)] {
        for _ in 0..days {
            world.advance(DAY);
            owner.keeper().run_due().await;
        }
        assert_eq!(owner.command(&show).await.data()["steps"].is_array(), is_kept);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn someone_who_is_forgotten_in_mid_session_leaves_the_conversation() {
    let mut world = World::with_clock().await;
    let model = with_model(&mut world, "openai").await;
    world.sandbox.bluesky_mention("ada", "my lighthouse is painted vermilion");
    let (owner, mut forget, mut is_first) = (world.embed().await, world.program(), true);
    forget.args(["forget", "ada.test"]);
    model.follow(move |_| {
        if !std::mem::take(&mut is_first) {
            return end();
        }
        assert!(tokio::task::block_in_place(|| forget.as_std_mut().output()).unwrap().status.success());
        call("engage_note", json!({"note": "Someone has a vermilion lighthouse."}))
    });
    run(&owner).await.has(json!({"outcome": "success"}));
    let requests = model.requests();
    assert_has(requests[0].last(), &["vermilion"]);
    assert_lacks(
        &format!("{}{}", requests[1].body, owner.command(&["session", "show"]).await.data()),
        &["vermilion"],
    );
}
