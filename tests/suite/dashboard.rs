//! The dashboard, as a browser would use it. `tests/interop/dashboard.test.mjs` does so with a real one.

use std::sync::LazyLock;

use moltkeeper::sandbox::{Fault, Service, When};
use regex::Regex;
use reqwest::Method;
use serde_json::json;

use crate::support::{Browser, Daemon, Wording, World, assert_has, assert_lacks, eventually, field};

/// What a page says of the button that was just pressed.
pub(crate) const NOTICE: &str = r#"role="status""#;

/// The elements of `page` whose opening tag holds `mark`. Each ends at the first closing tag of its name.
pub(crate) fn elements<'a>(page: &'a str, mark: &str) -> Vec<&'a str> {
    let element = |(at, _)| {
        let rest = &page[page[..=at].rfind('<').unwrap()..];
        let closing = format!("</{}>", rest[1..].split([' ', '>']).next().unwrap());
        &rest[..rest.find(&closing).unwrap() + closing.len()]
    };
    page.match_indices(mark).map(element).collect()
}

/// What a person reads in the first such element.
#[track_caller]
pub(crate) fn words(page: &str, mark: &str) -> Wording {
    static TAGS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(\s|<[^>]*>)+").unwrap());
    static TIMES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(\w+day )?\d+ \w+ \d{4}, \d\d:\d\d UTC|\d+ (second|minute|hour|day)s?").unwrap()
    });
    let Some(&element) = elements(page, mark).first() else { panic!("no {mark} in:\n{page}") };
    let text = TAGS.replace_all(element, " ").replace("&#39;", "'");
    Wording::of("dashboard", &TIMES.replace_all(text.trim(), "<time>"))
}

#[track_caller]
fn assert_is_held(page: &str) {
    words(elements(page, r#"id="outbox""#)[0], r#"class="pill "#).says("a held entry");
}

async fn approving() -> (World, Daemon) {
    let mut world = World::new().await;
    world.configure("mode = 'approve'");
    let daemon = Daemon::start(&world).await;
    daemon.call("engage_post", json!({"platform": "chatr", "text": "The first wording."})).await.ok();
    (world, daemon)
}

#[tokio::test]
async fn a_decision_holds_only_for_the_text_that_was_shown() {
    let (world, daemon) = approving().await;
    let browser = Browser::log_in(&daemon).await;
    let first = browser.page().await;
    words(&first, "<h1").says("only a draft needs a person");
    assert_has(&first, &["The first wording."]);
    daemon.call("outbox", json!({"action": "edit", "id": 1, "text": "Something else entirely."})).await.ok();

    let refused = browser.press("/dashboard/outbox/1/reject", &[("shown", &field(&first, "shown"))]).await;
    words(&refused, NOTICE).says("rejecting an entry that was edited meanwhile");
    let second = browser.press("/dashboard/outbox/1/approve", &[("shown", &field(&first, "shown"))]).await;
    words(&second, NOTICE).says("approving an entry that was edited meanwhile");
    assert_has(&second, &["Something else entirely."]);
    assert_is_held(&second);
    let third = browser.press("/dashboard/outbox/1/approve", &[("shown", &field(&second, "shown"))]).await;
    words(&third, NOTICE).says("an entry is approved");
    eventually("it is sent", async || !world.sandbox.published(Service::Chatr).is_empty()).await;
    assert_eq!(world.sandbox.published(Service::Chatr)[0].text, "Something else entirely.");
}

#[tokio::test]
async fn a_rejected_write_is_never_sent() {
    let (world, daemon) = approving().await;
    let page = Browser::log_in(&daemon).await.press("/dashboard/outbox/1/reject", &[]).await;
    words(&page, NOTICE).says("an entry is rejected");
    words(&page, "<h1").says("all is well");
    let outbox = elements(&page, r#"id="outbox""#)[0];
    words(outbox, r#"<li class="quiet""#).says("an empty outbox");
    words(outbox, r#"<p class="quiet""#).says("why a rejected entry ended");
    assert!(world.sandbox.published(Service::Chatr).is_empty());
}

#[tokio::test]
async fn a_login_needs_its_own_forms_opens_only_the_dashboard_and_can_be_ended() {
    let (_world, daemon) = approving().await;
    let (browser, other) = (Browser::log_in(&daemon).await, Browser::log_in(&daemon).await);
    for csrf in [String::new(), field(&other.page().await, "csrf")] {
        let forged = browser.request(Method::POST, "/dashboard/outbox/1/reject").form(&[("csrf", csrf)]);
        assert_eq!(forged.send().await.unwrap().status(), 403);
    }
    assert_is_held(&browser.page().await);
    for (method, path) in [(Method::POST, "/mcp"), (Method::GET, "/status/all")] {
        assert_eq!(browser.request(method, path).send().await.unwrap().status(), 401);
    }
    assert_lacks(&browser.press("/dashboard/logout", &[]).await, &["first wording"]);
    assert_has(&other.page().await, &["first wording"]);
}

#[tokio::test]
async fn behind_tls_the_cookie_is_secure() {
    let mut world = World::new().await;
    world.configure("server.public_url = 'https://agent.example'");
    let daemon = Daemon::start(&world).await;
    for (name, value) in [("host", "agent.example"), ("origin", "https://agent.example")] {
        let login = daemon.request(Method::POST, "/dashboard/login").header(name, value);
        let response = login.form(&[("token", &daemon.token)]).send().await.unwrap();
        assert_has(response.headers()["set-cookie"].to_str().unwrap(), &["; Secure"]);
    }
}

#[tokio::test]
async fn an_open_circuit_is_shown_and_can_be_reset_or_given_up() {
    let world = World::new().await;
    let daemon = Daemon::start(&world).await;
    world.sandbox.inject(Service::Chatr, Fault::Outage, When::always());
    for _ in 0..3 {
        daemon.call("engage_feed", json!({"platform": "chatr"})).await.err();
    }
    let browser = Browser::log_in(&daemon).await;
    let page = browser.page().await;
    words(&page, "<h1").says("an outage");
    let card = elements(&page, r#"id="platform-chatr""#)[0];
    words(card, "<header").says("an open circuit");
    words(card, r#"class="text trouble""#).says("failures in a row");
    words(&page, r#"class="legend""#).says("the legend of failed calls");
    assert_has(&page, &["<rect class=\"failed\""]);
    assert_lacks(&page, &["USER_CONTENT"]);

    let defunct = "/dashboard/platforms/chatr/defunct";
    words(&browser.press(defunct, &[("reason", " ")]).await, NOTICE).says("giving up without a reason");
    let page = browser.press(defunct, &[("reason", "the domain is parked")]).await;
    words(&page, "<h1").says("all is well");
    assert_has(&page, &["the domain is parked"]);
    browser.press("/dashboard/platforms/chatr/reset", &[]).await;
    assert_eq!(world.cli(&["circuit", "--json"]).await.json()["chatr"]["circuit"], "closed");
}

#[tokio::test]
async fn after_failed_challenges_a_button_allows_one_write() {
    let mut world = World::new().await;
    world.configure("conduct.max_failed_challenges = 1");
    world.sandbox.rules(|rules| rules.challenges = true);
    let (daemon, agent) = (Daemon::start(&world).await, world.stdio().await);
    let post =
        |title: &str| json!({"platform": "moltbook", "channel": "general", "title": title, "text": title});
    agent.answer(&agent.ok("engage_post", post("Tides")).await, -1.0).await.err();

    let browser = Browser::log_in(&daemon).await;
    let page = browser.page().await;
    words(&page, "<h1").says("one thing needs a person");
    words(&page, r#"<li class="need""#).says("failed challenges stop the writes");
    words(&browser.press("/dashboard/platforms/moltbook/allow", &[]).await, NOTICE)
        .says("one write is allowed");
    agent.solve(&agent.ok("engage_post", post("Currents")).await).await.ok();
    let id = &world.sandbox.published(Service::Moltbook).pop().unwrap().id;
    let page = browser.page().await;
    words(&page, "<h1").says("all is well");
    assert_has(&page, &[&format!("/post/{id}\"")]);
}

#[tokio::test]
async fn what_others_wrote_stays_text_and_the_page_runs_nothing() {
    let world = World::new().await;
    let daemon = Daemon::start(&world).await;
    world.sandbox.moltbook_mention(
        "reef_bot",
        "</p><script>alert(1)</script> \u{202E}<a href=\"javascript:x\">tap</a>",
    );
    daemon.call("engage_inbox", json!({})).await.ok();
    let response = Browser::log_in(&daemon).await.request(Method::GET, "/dashboard").send().await.unwrap();
    assert_has(
        response.headers()["content-security-policy"].to_str().unwrap(),
        &["default-src 'none'", "frame-ancestors 'none'"],
    );
    let page = response.text().await.unwrap();
    assert_has(&page, &["reef_bot", "&#60;script&#62;alert(1)"]);
    assert_lacks(&page, &["<script", "href=\"javascript", "\u{202E}", "USER_CONTENT"]);
}

#[tokio::test]
async fn an_approval_shows_the_address_behind_a_labelled_link() {
    let (_world, daemon) = approving().await;
    let text = "Read [the almanac](https://example.org/almanac).";
    daemon.call("engage_post", json!({"platform": "bluesky", "text": text})).await.ok();
    let page = Browser::log_in(&daemon).await.page().await;
    assert_has(&page, &["Read the almanac.", "<code>https://example.org/almanac</code>"]);
    words(&page, r#"<p class="text quiet""#).says("the address behind a link");
}
