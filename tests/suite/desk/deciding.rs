//! Deciding on the dashboard: each press does one thing, to what was shown, and loses nothing that was typed.

use moltkeeper::sandbox::{Fault, Service, SuspensionStyle, When};
use reqwest::Method;
use serde_json::json;

use super::post_on;
use crate::dashboard::{NOTICE, elements, words};
use crate::support::{
    Browser, DAY, Daemon, World, assert_has, assert_lacks, eventually, field, links, sentence,
};

const NOTES: &str = "/dashboard/notes";

async fn approving(mut world: World) -> (World, Daemon) {
    world.configure("mode = 'approve'");
    let daemon = Daemon::start(&world).await;
    (world, daemon)
}

/// The class that colours the page's notice.
fn tone(page: &str) -> &str {
    elements(page, NOTICE)[0].split('"').nth(1).unwrap().rsplit(' ').next().unwrap()
}

#[tokio::test]
async fn a_form_that_arrives_twice_runs_once_and_another_tab_does_not_take_its_outcome() {
    let (world, daemon) = approving(World::new().await).await;
    daemon.call("engage_post", post_on("chatr", "High water is at six.")).await.ok();
    let browser = Browser::log_in(&daemon).await;
    let page = browser.page().await;
    let form = ["csrf", "showing", "from", "shown"].map(|name| (name, field(&page, name)));
    let send = || browser.request(Method::POST, "/dashboard/outbox/1/approve").form(&form).send();
    let (first, second) = tokio::join!(send(), send());
    assert_eq!([first, second, send().await].map(|response| response.unwrap().status()), [303; 3]);
    assert_lacks(&browser.open(NOTES).await, &[NOTICE]);
    words(&browser.page().await, NOTICE).says("an entry is approved");
    assert_lacks(&browser.page().await, &[NOTICE]);
    eventually("it is sent", async || world.said(Service::Chatr).len() == 1).await;

    for _ in 0..2 {
        browser.press("/dashboard/pause", &[]).await;
        assert_eq!(world.cli(&["status", "--json"]).await.json()["cautions"][0]["kind"], "paused");
        world.cli(&["resume"]).await.ok();
    }
}

#[tokio::test]
async fn a_draft_shows_a_cut_link_a_kept_name_and_a_quote_as_they_are_published() {
    let (world, daemon) = approving(World::new().await.with_mastodon()).await;
    let (browser, link) =
        (Browser::log_in(&daemon).await, "https://example.org/tide-tables/2027/january/north");
    let quoted = world.sandbox.bluesky_post("limpet", "Crabs can count.");
    let post =
        json!({"platform": "bluesky", "text": format!("See {link}"), "quote": format!("bluesky:{quoted}")});
    daemon.call("engage_post", post).await.ok();
    let page = browser.page().await;
    assert_has(&page, &["limpet.test", "Crabs can count.", &format!("<code>{link}</code>")]);
    world.cli(&["outbox"]).await.succeeded().wording().about("Crabs").says("a draft that quotes someone");
    world.cli(&["outbox", "approve", "1"]).await.ok();
    eventually("it is sent", async || world.said(Service::Bluesky).len() == 1).await;
    assert_has(&page, &[&format!(">{}</p>", world.said(Service::Bluesky)[0])]);

    let mention = format!("mastodon:{}", world.sandbox.mastodon_mention("ada", "When is high water?"));
    daemon.call("engage_reply", json!({"ref": mention, "text": "At six."})).await.ok();
    world.cli(&["outbox", "approve", "2"]).await.ok();
    let ours =
        async || world.cli(&["said", "--json", "--platform", "mastodon"]).await.json()[0]["ref"].clone();
    eventually("it is recorded", async || ours().await.is_string()).await;
    daemon.call("engage_edit", json!({"ref": ours().await, "text": "At seven."})).await.ok();
    assert_has(&browser.page().await, &[">@ada At seven.</p>"]);
    assert_has(
        &world.cli(&["outbox", "preview", "3", "--text", "At eight."]).await.ok(),
        &["@ada At eight."],
    );
    world.cli(&["outbox", "approve", "3"]).await.ok();
    eventually("it is edited", async || world.said(Service::Mastodon) == ["@ada At seven."]).await;
}

#[tokio::test]
async fn new_words_for_a_chain_are_approved_from_a_preview_of_their_parts() {
    let (world, daemon) = approving(World::new().await).await;
    let long = |first: u64| Vec::from_iter((first..first + 11).map(sentence)).join(" ");
    daemon.call("engage_post", json!({"platform": "bluesky", "text": long(0), "thread": true})).await.ok();
    let (browser, path) = (Browser::log_in(&daemon).await, "/dashboard/outbox/1");
    assert_lacks(&browser.open(path).await, &["/approve"]);
    let typed = [("text", &*long(50)), ("reason", "half a thought"), ("back", path)];
    let page = browser.press_on(path, "/dashboard/outbox/1/preview", &typed).await;
    assert_has(&page, &["half a thought</textarea>", &format!("{}</textarea>", long(50))]);
    assert_eq!(world.writes(Service::Bluesky), 0);

    let preview = elements(&page, r#"id="preview""#)[0];
    let form = ["csrf", "shown", "text"].map(|name| (name, field(preview, name)));
    browser.request(Method::POST, "/dashboard/outbox/1/approve").form(&form).send().await.unwrap();
    let shown = elements(preview, r#"<p class="text"#);
    assert!(shown.len() > 1);
    eventually("every part is sent", async || world.said(Service::Bluesky).len() == shown.len()).await;
    for (shown, published) in shown.iter().zip(world.said(Service::Bluesky)) {
        assert_has(shown, &[&format!(">{published}</p>")]);
    }
}

#[tokio::test]
async fn an_approved_write_says_what_it_waits_for() {
    let (world, daemon) = approving(World::new().await).await;
    for platform in ["moltbook", "bluesky", "chatr"] {
        daemon.call("engage_post", post_on(platform, &format!("Tides for {platform}"))).await.ok();
    }
    world.cli(&["pause", "--platform", "bluesky"]).await.ok();
    world.cli(&["circuit", "defunct", "chatr", "parked"]).await.ok();
    let browser = Browser::log_in(&daemon).await;
    for (id, expected, case) in [
        (1, "good", "an approved write waits for the agent"),
        (2, "warn", "an approved write waits out a pause"),
        (3, "warn", "an approved write for a defunct platform"),
    ] {
        let path = format!("/dashboard/outbox/{id}");
        let shown = field(&browser.open(&path).await, "shown");
        assert_eq!(tone(&browser.press(&format!("{path}/approve"), &[("shown", &shown)]).await), expected);
        words(&browser.open(&path).await, r#"<p class="quiet""#).says(case);
    }
    world
        .cli(&["outbox"])
        .await
        .succeeded()
        .wording()
        .about("for chatr")
        .says("a write for a defunct platform");
}

#[tokio::test]
async fn an_answer_cannot_be_dismissed_and_stays_readable_after_the_agent_has_had_it() {
    let world = World::new().await;
    let daemon = Daemon::start(&world).await;
    daemon.call("session_end", json!({"for_operator": "May I quote prices?"})).await.ok();
    let browser = Browser::log_in(&daemon).await;
    browser.press_on(NOTES, "/dashboard/notes/1/answer", &[("answer-1", "Only list prices.")]).await;
    for is_news in [true, false, false] {
        world
            .cli(&["note", "remove", "1"])
            .await
            .refused("not_allowed")
            .says("dismissing an answered question");
        assert_eq!(daemon.call("session_begin", json!({})).await.ok().contains("Only list prices."), is_news);
        daemon.call("session_end", json!({})).await.ok();
        assert_has(&browser.open(NOTES).await, &["May I quote prices?", "Only list prices."]);
    }
    world.cli(&["note"]).await.succeeded().says("an answered question");
    world.cli(&["note", "answer", "1", "No."]).await.refused("not_allowed").says("answering too late");
}

#[tokio::test]
async fn whatever_was_typed_comes_back_in_its_own_field_or_for_copying() {
    let world = World::new().await;
    let daemon = Daemon::start(&world).await;
    for question in ["May I quote prices?", "May I name rivals?", "May I joke?"] {
        daemon.call("session_end", json!({"for_operator": question})).await.ok();
    }
    let (browser, long) = (Browser::log_in(&daemon).await, "word ".repeat(112));
    let press = async |action: &str| {
        let typed = [("answer-1", "Yes."), ("answer-2", &long), ("answer-3", "Rarely."), ("text", "A rule.")];
        browser.press_on(NOTES, action, &[&typed[..], &[("back", NOTES)]].concat()).await
    };
    let holds =
        |page: &str, mark: &str, typed: &str| assert_has(elements(page, mark)[0], &[&format!(">{typed}<")]);
    let refused = press("/dashboard/notes/2/answer").await;
    words(&refused, NOTICE).says("an answer that is too long");
    assert_lacks(&refused, &["maxlength", r#"id="unsaved""#]);

    world.cli(&["note", "remove", "3"]).await.ok();
    let answered = press("/dashboard/notes/1/answer").await;
    for page in [&refused, &answered] {
        holds(page, r#"name="answer-2""#, &long);
        holds(page, r#"name="text""#, "A rule.");
    }
    holds(&answered, r#"id="unsaved""#, "Rarely.");
    words(&browser.press_on(NOTES, NOTES, &[("text", " ")]).await, NOTICE).says("a blank note");
}

#[tokio::test]
async fn a_take_down_returns_to_its_list_and_is_marked_while_the_platform_is_down() {
    let world = World::new().await;
    let daemon = Daemon::start(&world).await;
    daemon.call("engage_post", post_on("bluesky", "We promise refunds.")).await.ok();
    let (browser, list) = (Browser::log_in(&daemon).await, "/dashboard/said?q=refund&platform=bluesky");
    let path = links(&browser.open(list).await, "").into_iter().find(|link| link.contains("item=")).unwrap();
    let asking = browser.open(&path).await;
    let [item, back, row] = ["item", "back", "row"].map(|name| field(&asking, name).replace("&#38;", "&"));
    assert_eq!(back, list);

    world.sandbox.inject(Service::Bluesky, Fault::Outage, When::always());
    let page = browser
        .press_on(&path, "/dashboard/takedown", &[("item", &item), ("back", &back), ("row", &row)])
        .await;
    assert_has(&page, &[r#"name="q" value="refund""#, r#"id="outcome""#]);
    words(elements(&page, r#"<li class="ours""#)[0], r#"class="pill "#).says("a take-down under way");
    assert_eq!(world.cli(&["said", "--json"]).await.json()[0]["takedown_under_way"], true);
}

#[tokio::test]
async fn news_that_is_not_good_is_not_green_and_a_reason_is_kept_whole() {
    let world = World::new().await;
    let daemon = Daemon::start(&world).await;
    world.sandbox.moltbook_suspend(DAY, SuspensionStyle::default());
    daemon.call("engage_post", post_on("moltbook", "Tides")).await.err();
    world.sandbox.inject(Service::Chatr, Fault::Outage, When::always());
    for _ in 0..3 {
        daemon.call("engage_feed", json!({"platform": "chatr"})).await.err();
    }
    let browser = Browser::log_in(&daemon).await;
    for button in ["moltbook/check-suspension", "chatr/reset"] {
        assert_ne!(tone(&browser.press(&format!("/dashboard/platforms/{button}"), &[]).await), "good");
    }
    let (defunct, reason) = ("/dashboard/platforms/chatr/defunct", "a word ".repeat(70));
    let longer = reason.repeat(2);
    assert_has(
        &browser.press_on(defunct, defunct, &[("reason", &longer)]).await,
        &[&format!("\"{longer}\"")],
    );
    assert_has(&browser.press_on(defunct, defunct, &[("reason", &reason)]).await, &[reason.trim()]);

    for path in
        ["sessions/abc", "outbox/abc", "outbox/abc/images/1", "report?days=abc", "said?after=abc", "abc"]
    {
        words(&browser.open(&format!("/dashboard/{path}")).await, r#"role="alert""#).says("no such page");
    }
}

#[tokio::test]
async fn a_task_is_given_withdrawn_or_done_and_its_draft_says_why_it_is_held() {
    let mut world = World::new().await;
    world.configure("timezone = 'America/Los_Angeles'\napproval.hold = ['link']");
    let daemon = Daemon::start(&world).await;
    let (browser, path) = (Browser::log_in(&daemon).await, "/dashboard/tasks");
    let give =
        async |text, at| browser.press_on(path, path, &[("text", text), ("at", at), ("back", path)]).await;
    for (at, case) in [("2020-01-01T09:00", "a task for the past"), ("soon", "a task for no time")] {
        let page = give("Announce 0.4", at).await;
        words(&page, NOTICE).hiding("PST", "zone").says(case);
        assert_has(&page, &[">Announce 0.4</textarea>", &format!("value=\"{at}\"")]);
    }
    give("Announce 0.4", "").await;
    give("Ask how it went", "2099-01-31T09:00").await;
    let tasks = async || world.cli(&["tell", "--json"]).await.json()["tasks"].take();
    assert_eq!(tasks().await[1]["due_at"], "2099-01-31T17:00:00Z");
    browser.press_on(path, "/dashboard/tasks/2/withdraw", &[]).await;
    assert_eq!(tasks().await[1]["status"], "withdrawn");

    daemon.call("session_begin", json!({})).await.ok();
    daemon.call("engage_post", post_on("bluesky", "0.4 is out: https://example.org")).await.ok();
    daemon.call("session_end", json!({"done": [1], "summary": "Drafted the <b>notice</b>."})).await.ok();
    let page = browser.page().await;
    words(elements(&page, r#"id="outbox""#)[0], r#"<p class="quiet""#).says("why a draft is held");
    for page in [page, browser.open(path).await] {
        assert_has(
            elements(&page, r#"id="tasks""#)[0],
            &["Drafted the &#60;b&#62;notice", "/dashboard/sessions/1"],
        );
    }
}

#[tokio::test]
async fn a_scheduled_post_shows_its_time_and_is_approved_in_advance_or_for_another() {
    let (world, daemon) = approving(World::new().await).await;
    let browser = Browser::log_in(&daemon).await;
    for number in [1, 2] {
        daemon
            .call("engage_post", json!({"platform": "bluesky", "text": sentence(number), "at": "3d"}))
            .await
            .ok();
    }
    let outbox = async || world.cli(&["status", "--json"]).await.json()["outbox"].take();
    let when = crate::writing::time(&outbox().await[0]["at"]).format("%A %-d %b %Y, %R UTC").to_string();
    let page = browser.page().await;
    assert_has(&page, &[&when]);
    let approved = browser.press("/dashboard/outbox/1/approve", &[("shown", &field(&page, "shown"))]).await;
    words(&approved, NOTICE).says("a post is approved in advance");

    let (path, action) = ("/dashboard/outbox/2", "/dashboard/outbox/2/approve");
    let shown = field(&browser.open(path).await, "shown");
    let refused = browser.press_on(path, action, &[("shown", &shown), ("at", "some day")]).await;
    assert_eq!(field(&refused, "at"), "some day");
    browser.press_on(path, action, &[("shown", &shown), ("at", "now")]).await;
    eventually("it is sent", async || !world.said(Service::Bluesky).is_empty()).await;
    assert_eq!(world.said(Service::Bluesky), [sentence(2)]);
    assert_eq!(outbox().await[0]["stage"], "scheduled");
}
