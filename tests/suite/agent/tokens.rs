//! The built-in agent's tokens a day.

use moltkeeper::sandbox::{Service, Verification};
use serde_json::json;

use super::{findings, run, with_model};
use crate::support::model::{ANSWER_TOKENS, Model, Says, call, end};
use crate::support::{DAY, World, sentence};

fn billed(model: &Model) -> u64 {
    model.requests().iter().map(|request| request.tokens() + ANSWER_TOKENS).sum()
}

#[tokio::test]
async fn a_model_that_never_stops_ends_within_the_days_tokens_and_a_restart_gives_it_no_more() {
    let mut world = World::with_clock().await;
    let model = with_model(&mut world, "openai").await;
    world.configure("budget.tokens_per_day = 20000");
    model.follow(|_| call("outbox", json!({})));
    let owner = world.embed().await;
    run(&owner).await.has(json!({"outcome": "cut_off"}));
    let used = billed(&model);
    assert!((15_000..=20_000).contains(&used), "{used}");
    for (made, request) in model.requests().iter().enumerate() {
        let before: u64 =
            model.requests()[..made].iter().map(|earlier| earlier.tokens() + ANSWER_TOKENS).sum();
        assert!(before + request.tokens() + request.body["max_tokens"].as_u64().unwrap() <= 20_000);
    }

    let owner = world.restart(owner).await;
    run(&owner)
        .await
        .has(json!({"held": {"kind": "tokens_spent"}, "exit_code": 0}))
        .says("run, with the tokens spent");
    owner
        .command(&["status"])
        .await
        .has(json!({"budget": {"tokens": used, "tokens_per_day": 20000, "cost": null}}));
    assert_eq!((billed(&model), findings(&owner, "cautions").await), (used, vec!["token_budget".into()]));

    model.say([]);
    world.advance(DAY);
    run(&owner).await.has(json!({"outcome": "success"}));
    owner.command(&["report"]).await.has(json!({"spent": {"runs": 2, "tokens": used + billed(&model)}}));
}

#[tokio::test]
async fn whatever_the_budget_no_challenge_is_left_unanswered() {
    let mut outcomes = std::collections::BTreeSet::new();
    for limit in (5_000..=32_000).step_by(3_000) {
        let mut world = World::strict().await;
        let model = with_model(&mut world, "anthropic").await;
        world.configure(&format!("budget.tokens_per_day = {limit}"));
        let posts: Vec<_> = (0..3)
            .map(|number| world.sandbox.moltbook_post("ada", "general", "Tides", &sentence(number)))
            .collect();
        for number in 0..40 {
            world.sandbox.moltbook_comment("bo", &posts[0], &sentence(10 + number).repeat(5)).unwrap();
        }
        model.follow(move |request| {
            let told = request.told();
            let answer = told.iter().rev().take(4).find_map(|text| crate::support::model::answer_to(text));
            let replies = posts.iter().enumerate().map(|(at, post)| {
                (
                    "engage_reply",
                    json!({"ref": format!("moltbook:{post}"), "text": sentence(100 + at as u64)}),
                )
            });
            match told.len() {
                // The long result that follows the writes must not take the tokens that their challenge needs.
                1 => Says::Calls(
                    replies
                        .chain([("engage_thread", json!({"ref": format!("moltbook:{}", posts[0])}))])
                        .collect(),
                ),
                5 => answer.map_or_else(end, |answer| call("engage_verify", answer)),
                _ => request.verification().unwrap_or_else(end),
            }
        });
        run(&world.embed().await).await.ok();
        let published = world.sandbox.published(Service::Moltbook);
        assert!(published.iter().all(|one| one.verification == Verification::Verified), "under {limit}");
        assert!(billed(&model) <= limit);
        outcomes.insert(published.len());
    }
    assert!(outcomes.contains(&0) && outcomes.len() > 1, "{outcomes:?}");
}

#[tokio::test]
async fn the_use_is_shown_in_money_with_cached_tokens_at_their_own_prices() {
    let mut world = World::with_clock().await;
    let model = with_model(&mut world, "anthropic").await;
    world.configure("agent.price = { input = 3, output = 15.0 }");
    let usage = json!({"input_tokens": 100_000, "cache_read_input_tokens": 200_000, "cache_creation_input_tokens": 40_000, "output_tokens": 10_000});
    model.say([Says::Raw(200, None, json!({"content": [], "stop_reason": "end_turn", "usage": usage}))]);
    let owner = world.embed().await;
    run(&owner).await.has(json!({"tokens": 350_000}));
    let today = json!({"runs": 1, "tokens": 350_000, "cost": 0.66});
    owner
        .command(&["status"])
        .await
        .has(json!({"budget": today}))
        .wording()
        .about("350,000")
        .says("today's use, with a price");
    owner
        .command(&["report"])
        .await
        .has(json!({"spent": today}))
        .wording()
        .about("350,000")
        .says("the use, with a price");
}
