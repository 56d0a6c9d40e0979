//! What a model's server can answer in place of a good answer. The bodies follow each maker's documents.

use moltkeeper::sandbox::Service;
use serde_json::{Value, json};

use super::{APIS, KEY, calls, findings, run, with_model};
use crate::support::model::{Says, call};
use crate::support::{HOUR, MINUTE, World, assert_has, assert_lacks};

fn error(status: u16, error: Value) -> Says {
    Says::Raw(status, None, json!({"error": error}))
}

fn post() -> (&'static str, Value) {
    ("engage_post", json!({"platform": "chatr", "text": "The tide is"}))
}

#[tokio::test]
async fn what_needs_a_person_is_not_retried_and_is_in_the_verdict_and_doctor_until_it_is_mended() {
    let message = |text: &str| json!({"type": "invalid_request_error", "message": text});
    let spend_cap =
        json!({"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}});
    let anthropic = [
        ("wrong_key", error(401, json!({"type": "authentication_error", "message": "invalid x-api-key"}))),
        ("quota", error(402, json!({"type": "billing_error"}))),
        ("quota", error(400, message("Your credit balance is too low to access the Anthropic API."))),
        ("quota", error(400, message("You have reached your specified workspace API usage limits."))),
        ("quota", error(429, spend_cap)),
        ("rejected", error(404, json!({"type": "not_found_error", "message": "model: reef-1"}))),
        ("context_full", error(400, message("prompt is too long: 2100 tokens > 2000 maximum"))),
    ];
    let openai = [
        (
            "wrong_key",
            error(401, json!({"code": "invalid_api_key", "message": format!("Incorrect API key: {KEY}")})),
        ),
        ("quota", error(429, json!({"type": "insufficient_quota", "code": "credit_balance_exhausted"}))),
        ("quota", error(200, json!({"code": 402, "message": "Insufficient credits"}))),
        ("quota", error(403, json!({"code": 403, "message": "Key limit exceeded"}))),
        ("rejected", error(500, json!({"message": "tools param requires --jinja flag"}))),
        ("rejected", error(200, json!({"code": 400, "message": format!("No model for {KEY}")}))),
        ("rejected", Says::Raw(200, None, json!("<html>"))),
        ("context_full", error(400, json!({"code": "context_length_exceeded"}))),
        (
            "context_full",
            error(429, json!({"code": "rate_limit_exceeded", "message": "Request too large for reef-1"})),
        ),
    ];
    for (api, answers) in APIS.into_iter().zip([&anthropic[..], &openai]) {
        let mut world = World::with_clock().await;
        let model = with_model(&mut world, api).await;
        let owner = world.embed().await;
        for (fault, answer) in answers {
            model.say([answer.clone(), answer.clone(), call("ping", json!({}))]);
            let ran = run(&owner).await.has(json!({"outcome": "error", "exit_code": 1}));
            assert_eq!(model.requests().len(), 1);
            assert!(findings(&owner, "needs_a_person").await.contains(&"model".into()));
            let doctor = owner.command(&["doctor"]).await.failed();
            assert_eq!(doctor.report()["agent"][0]["fault"], *fault, "{}", doctor.text);
            assert_lacks(&(ran.text + &doctor.text), &[KEY]);

            assert_eq!(owner.command(&["doctor"]).await.report()["agent"][0]["finding"], "model_answers");
            // A small request cannot show that a whole session fits.
            assert_eq!(
                findings(&owner, "needs_a_person").await.contains(&"model".into()),
                *fault == "context_full"
            );
        }
    }
}

#[tokio::test]
async fn a_rate_limit_or_an_overload_is_tried_twice_more_and_a_long_wait_holds_the_next_run() {
    for api in APIS {
        let mut world = World::with_clock().await;
        let model = with_model(&mut world, api).await;
        let (owner, start) = (world.embed().await, world.now());
        let limited = |seconds| Says::Raw(429, Some(seconds), json!({"error": {"type": "rate_limit_error"}}));
        let overloaded = error(if api == "anthropic" { 529 } else { 503 }, json!({"message": "Overloaded"}));

        model.say([limited(30), overloaded.clone()]);
        run(&owner).await.has(json!({"outcome": "success"}));
        assert_eq!((model.requests().len(), (world.now() - start).num_seconds()), (3, 35));

        model.follow(move |_| overloaded.clone());
        run(&owner)
            .await
            .has(json!({"outcome": "error"}))
            .wording()
            .about("Overloaded")
            .hiding("529", "status")
            .hiding("503", "status")
            .says("run, with the model overloaded");
        assert_eq!(model.requests().len(), 3);
        assert_eq!(findings(&owner, "needs_a_person").await, [""; 0]);
        assert_eq!(findings(&owner, "cautions").await, ["model_run"]);

        model.say([limited(3_600)]);
        run(&owner).await.has(json!({"outcome": "error"}));
        world.advance(HOUR - MINUTE);
        run(&owner).await.has(json!({"opened": null, "held": {"kind": "backing_off"}}));
        world.advance(MINUTE);
        run(&owner).await.has(json!({"outcome": "success"}));
        assert_eq!((model.requests().len(), findings(&owner, "cautions").await.len()), (2, 0));
    }
}

#[tokio::test]
async fn a_request_that_times_out_is_made_again_and_paid_for_in_full() {
    let mut world = World::with_clock().await;
    let model = with_model(&mut world, "anthropic").await;
    world.configure("agent.timeout = '1s'");
    model.follow(|_| Says::Nothing);
    let owner = world.embed().await;
    run(&owner)
        .await
        .has(json!({"outcome": "error", "requests": 0}))
        .wording()
        .about("stopped")
        .says("run, with a silent model");
    assert!(owner.command(&["status"]).await.data()["budget"]["tokens"].as_u64().unwrap() > 3 * 4_096);
}

#[tokio::test]
async fn malformed_arguments_go_back_to_the_model_and_do_not_stop_the_other_calls() {
    for api in APIS {
        let mut world = World::with_clock().await;
        let model = with_model(&mut world, api).await;
        let broken = ("engage_post", json!("{\"platform\": \"chatr\", \"text\": \"unfinished"));
        model.say([Says::Calls(vec![broken.clone(), ("engage_post", json!({"platfrom": "chatr"})), post()])]);
        let owner = world.embed().await;
        run(&owner).await.has(json!({"outcome": "success"}));
        let second = &model.requests()[1];
        assert!(
            second.told()[1..3].iter().all(|result| result.starts_with("bad_argument: "))
                && second.told().len() == 4
        );
        assert_lacks(&second.body.to_string(), &["unfinished"]);
        assert_eq!(world.said(Service::Chatr), ["The tide is"]);

        model.follow(move |_| Says::Calls(vec![broken.clone()]));
        run(&owner).await.has(json!({"outcome": "error", "requests": 6}));
    }
}

#[tokio::test]
async fn no_call_of_an_answer_that_was_cut_off_or_declined_is_made() {
    for api in APIS {
        let mut world = World::with_clock().await;
        let model = with_model(&mut world, api).await;
        let owner = world.embed().await;
        model.say([Says::Stopped(["max_tokens", "length"], post())]);
        run(&owner).await.has(json!({"outcome": "success"}));
        let limits: Vec<_> =
            model.requests().iter().map(|request| request.body["max_tokens"].clone()).collect();
        assert_eq!(limits, [4_096, 8_192]);
        assert_lacks(&model.requests()[1].body.to_string(), &["The tide is"]);

        model.say([Says::Stopped(["refusal", "content_filter"], post())]);
        run(&owner).await.has(json!({"outcome": "error", "requests": 1}));
        assert_eq!(world.writes(Service::Chatr), 0);
    }
}

#[tokio::test]
async fn a_full_context_starts_afresh_once() {
    let mut world = World::with_clock().await;
    let model = with_model(&mut world, "anthropic").await;
    let (owner, feed) = (world.embed().await, call("engage_feed", json!({"platform": "moltbook"})));
    world.some_post();
    let refused = error(400, json!({"message": "prompt is too long: 9000 tokens > 8000 maximum"}));
    let filled = Says::Stopped(["model_context_window_exceeded", ""], post());
    for full in [refused.clone(), filled] {
        model.say([feed.clone(), full]);
        run(&owner).await.has(json!({"outcome": "success"}));
        let requests = model.requests();
        assert_has(requests[1].last(), &["Tide tables"]);
        assert_eq!(requests[2].told().len(), 1);
        assert_eq!(calls(&owner).await[2]["tool"], "session_begin");
    }
    model.say([feed.clone(), refused.clone(), feed, refused]);
    run(&owner).await.has(json!({"outcome": "error"}));
    assert_eq!(
        (world.writes(Service::Chatr), findings(&owner, "needs_a_person").await),
        (0, vec!["model".into()])
    );
}

#[tokio::test]
async fn reasoning_goes_back_unchanged() {
    let thinking = json!({"type": "thinking", "thinking": "Look first.", "signature": "c2ln"});
    let tool_use = json!({"type": "tool_use", "id": "toolu_1", "name": "outbox", "input": {}});
    let tool_call =
        json!({"id": "call_1", "type": "function", "function": {"name": "outbox", "arguments": "{}"}});
    let message = json!({"role": "assistant", "content": "", "reasoning_content": "Look first.", "tool_calls": [tool_call]});
    let blocks = json!({"role": "assistant", "content": [thinking, tool_use]});
    for (api, body, repeated) in [
        ("anthropic", blocks.clone(), blocks),
        ("openai", json!({"choices": [{"message": message}]}), message),
    ] {
        let mut world = World::with_clock().await;
        let model = with_model(&mut world, api).await;
        model.say([Says::Raw(200, None, body)]);
        let ran = run(&world.embed().await).await.data();
        let second = &model.requests()[1];
        assert!(second.body["messages"].as_array().unwrap().contains(&repeated));
        // The first answer did not say what it used, and is counted all the same.
        assert!(ran["tokens"].as_u64().unwrap() > second.tokens() + model.requests()[0].tokens());
    }
}

#[tokio::test]
async fn a_new_key_or_a_good_trial_ends_the_wait_after_failures() {
    let mut world = World::with_clock().await;
    let model = with_model(&mut world, "openai").await;
    let mut owner = world.embed().await;
    for new_key in [true, false] {
        model.follow(|_| error(401, json!({})));
        for _ in 0..5 {
            run(&owner).await.has(json!({"outcome": "error"}));
        }
        owner = world.restart(owner).await;
        run(&owner).await.has(json!({"held": {"kind": "backing_off", "failures": 5}}));
        model.say([]);
        if new_key {
            world.set("OPENAI_API_KEY", "another-key-that-is-right");
            owner = world.restart(owner).await;
        } else {
            owner.command(&["doctor"]).await.report();
        }
        run(&owner).await.has(json!({"outcome": "success"}));
    }
}

#[tokio::test]
async fn a_model_that_takes_tools_only_without_reasoning_is_asked_so() {
    let mut world = World::with_clock().await;
    let model = with_model(&mut world, "openai").await;
    model.say([error(400, json!({"param": "reasoning_effort"})), call("outbox", json!({}))]);
    run(&world.embed().await).await.has(json!({"outcome": "success"}));
    let efforts: Vec<_> =
        model.requests().iter().map(|request| request.body["reasoning_effort"].clone()).collect();
    assert_eq!(efforts, [Value::Null, json!("none"), json!("none")]);
}

#[tokio::test]
async fn a_failure_that_is_billed_counts_and_one_that_is_turned_away_does_not() {
    let mut world = World::with_clock().await;
    let model = with_model(&mut world, "openai").await;
    let usage = json!({"prompt_tokens": 5_000, "completion_tokens": 1_000});
    let billed = Says::Raw(200, None, json!({"choices": [{"error": {"code": 502}}], "usage": usage}));
    model.say([billed.clone(), error(503, json!({})), billed]);
    let owner = world.embed().await;
    run(&owner).await.has(json!({"outcome": "error"}));
    owner.command(&["status"]).await.has(json!({"budget": {"tokens": 12_000}}));
}
