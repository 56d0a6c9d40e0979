//! Searching the history.

use moltkeeper::sandbox::Service;

use super::*;

#[tokio::test]
async fn both_sides_of_a_talk_are_found_by_other_forms_of_their_words_without_a_request() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let asked_at = world.now() + MINUTE;
    let theirs =
        exchange(&world, &agent, "ada", "my clocks drifted overnight", "Drifting is cured by NTP.").await;
    let ours = post(&world, &agent, "Café tides", "Spring tides follow the moon.").await;
    let agent = world.restart(agent).await;
    world.advance(200 * DAY);
    agent.keeper().run_due().await;
    world.sandbox.clear_requests();

    let talk = json!([
        {"ours": true, "person": "ada.test"},
        {"ref": theirs, "ours": false, "person": "ada.test", "session": 1, "created_at": asked_at},
    ]);
    assert_has(
        &recall(&agent, "DRIFT").await.has(json!({"items": talk})).says("both sides of a talk").text,
        &[&theirs],
    );
    let post =
        json!({"ref": ours, "ours": true, "channel": "general", "created_at": world.now() - 200 * DAY});
    assert_has(
        &recall(&agent, "what about the cafe").await.has(json!({"items": [post]})).says("our post").text,
        &[&ours],
    );
    recall(&agent, "zebra").await.has(json!({"items": []})).says("no match");
    recall(&agent, "?!").await.refused("bad_argument").says("a query without words");
    assert_eq!(Service::ALL.map(|service| world.sandbox.requests(service).len()), [0; 3]);
}

#[tokio::test]
async fn texts_are_found_in_scripts_with_and_without_spaces() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let cases = [
        ("昨日はメモリドリフトについて考えました。猫も好きです。", &["ドリフト", "猫", "ﾒﾓﾘ", "昨日の"][..]),
        ("ソフトを更新した", &["更新する"]),
        ("我们讨论了长期记忆的问题", &["记忆", "记忆漂移"]),
        ("기억은 중요하다", &["기억"]),
        ("Мы говорили о приливах", &["приливы"]),
        ("น้ำขึ้นน้ำลงวันนี้", &["วันนี้"]),
        ("See retry_budget in settings.toml", &["retries", "toml"]),
    ];
    for (text, _) in cases {
        agent.ok("engage_post", json!({"platform": "bluesky", "text": text})).await;
    }
    for (text, queries) in cases {
        for query in queries {
            assert_eq!(found(&agent, json!({"query": query})).await, [text], "{query}");
        }
    }
}

#[tokio::test]
async fn the_text_with_more_and_rarer_words_comes_first_and_is_shown_where_it_matches() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let filler: String = (0..30).map(|number| sentence(number) + " ").collect();
    let best =
        post(&world, &agent, "Long", &format!("{filler} The estuary silts up each winter. {filler}")).await;
    for (title, text) in
        [("A", "Winter is here."), ("B", "A mild winter, again."), ("C", "No winter storms yet?")]
    {
        post(&world, &agent, title, text).await;
    }
    let text = recall(&agent, "winter estuary").await.has(json!({"items": [{"ref": best}, {}, {}, {}]})).text;
    let line = text.lines().find(|line| line.contains(&best)).unwrap();
    assert!(line.contains("estuary silts") && line.len() < 500, "{text}");
}

#[tokio::test]
async fn a_search_is_narrowed_by_person_platform_and_time_and_pages_through_everything() {
    let mut world = World::with_clock().await;
    world.configure("conduct = { repeat_window = '0s', writes_per_session = 1000 }");
    let agent = world.embed().await;
    exchange(&world, &agent, "ada", "kelp question", "An old kelp answer.").await;
    world.advance(10 * DAY);
    exchange(&world, &agent, "bo", "kelp again", "A new kelp answer.").await;
    for number in 0..23 {
        world.advance(MINUTE);
        agent.ok("chatr_send", json!({"content": format!("kelp {number}")})).await;
    }
    let texts = found(&agent, json!({"query": "kelp", "person": "@Ada.test"})).await;
    assert!(texts.len() == 2 && texts.contains(&"An old kelp answer.".into()), "{texts:?}");
    assert_eq!(found(&agent, json!({"platform": "bluesky", "since_days": 2})).await[0], "A new kelp answer.");
    assert_eq!(found(&agent, json!({"platform": "bluesky", "since_days": 2})).await.len(), 2);

    let (mut all, mut offset) = (Vec::new(), json!(0));
    while !offset.is_null() {
        let arguments = json!({"query": "kelp", "platform": "chatr", "offset": offset});
        all.extend(found(&agent, arguments.clone()).await);
        offset = agent.data("engage_recall", arguments).await["next_offset"].clone();
    }
    assert_eq!(all, (0..23).rev().map(|number| format!("kelp {number}")).collect::<Vec<_>>());
}

#[tokio::test]
async fn drafts_are_not_history_a_deletion_is_marked_and_a_muted_author_is_left_out() {
    let mut world = World::with_clock().await;
    let agent = world.embed().await;
    let regretted = post(&world, &agent, "Regret", "Barnacles are overrated.").await;
    agent.ok("engage_delete", json!({"ref": regretted})).await;
    recall(&agent, "barnacle").await.has(json!({"items": [{"deleted": true}]})).says("our deleted post");
    exchange(&world, &agent, "crab", "buy my limpets", "No, thank you.").await;
    agent.ok("engage_mute", json!({"platform": "bluesky", "name": "crab.test"})).await;
    recall(&agent, "limpets").await.has(json!({"items": []}));

    world.configure("mode = 'approve'");
    let agent = world.restart(agent).await;
    agent.ok("chatr_send", json!({"content": "Urchins, anyone?"})).await;
    recall(&agent, "urchins").await.has(json!({"items": []}));
}

#[tokio::test]
async fn a_moltbook_comment_is_remembered_once_with_its_author_however_often_it_is_fetched() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let ours = post(&world, &agent, "Tides", "High water is at six.").await;
    world
        .sandbox
        .moltbook_comment("ada", ours.trim_start_matches("moltbook:"), "Even in the lagoon?")
        .unwrap();
    for tool in ["engage_inbox", "moltbook_thread_diff", "session_begin", "engage_inbox"] {
        agent.ok(tool, json!({})).await;
        world.advance(HOUR);
    }
    assert_eq!(found(&agent, json!({"person": "ada"})).await, ["Even in the lagoon?"]);
    assert_eq!(found(&agent, json!({"query": "lagoon"})).await.len(), 1);
}

#[tokio::test]
async fn a_backup_has_the_history_but_not_its_index_which_is_built_anew() {
    let (old, new) = (World::with_clock().await, World::with_clock().await);
    let (agent, path) = (old.embed().await, old.folder().join("backup.jsonl").display().to_string());
    exchange(&old, &agent, "ada", "any sandbars?", "Two sandbars.").await;
    assert_eq!(found(&agent, json!({"query": "sandbar"})).await.len(), 2);
    agent.command(&["export", &path]).await.ok();
    assert_lacks(&std::fs::read_to_string(&path).unwrap(), &["\"index."]);

    let agent = new.embed().await;
    recall(&agent, "sandbar").await.ok();
    agent.command(&["import", &path]).await.ok();
    assert_eq!(found(&agent, json!({"query": "sandbar"})).await.len(), 2);
}

#[tokio::test]
async fn a_setting_limits_how_long_texts_are_kept() {
    let mut world = World::with_clock().await;
    world.configure("history.keep = '3d'");
    let agent = world.embed().await;
    post(&world, &agent, "Old", "A shingle beach.").await;
    for _ in 0..4 * 24 {
        world.advance(HOUR);
        agent.keeper().run_due().await;
    }
    post(&world, &agent, "New", "A sandy beach.").await;
    assert_eq!(found(&agent, json!({"query": "beach"})).await, ["A sandy beach."]);
}

#[tokio::test]
async fn a_repeat_from_before_the_window_is_sent_with_a_warning_that_names_the_earlier_one() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let first = agent.data("engage_post", json!({"platform": "bluesky", "text": sentence(1)})).await;
    let earlier = first["ref"].as_str().unwrap();
    world.advance(120 * DAY);
    let again = json!({"platform": "bluesky", "text": sentence(1).to_uppercase()});
    let repeat = agent.call("engage_post", again.clone()).await.is("published");
    assert_has(repeat.data()["warnings"][0].as_str().unwrap(), &["120d", earlier]);
    repeat.says("a repeat of a much older post");
    agent.call("engage_post", again).await.has(json!({"warnings": []}));
    let other = json!({"platform": "bluesky", "text": sentence(2)});
    agent.call("engage_post", other).await.has(json!({"warnings": []}));
}
