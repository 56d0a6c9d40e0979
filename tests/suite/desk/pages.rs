//! The dashboard's pages and forms, without a browser. `tests/interop/dashboard/` uses a real one.

use std::collections::BTreeSet;

use moltkeeper::sandbox::{Fault, Service, SuspensionStyle, When};
use regex::Regex;
use reqwest::Method;
use serde_json::json;

use super::{post_on, shell_status};
use crate::dashboard::{NOTICE, elements, words};
use crate::support::{
    Browser, DAY, Daemon, MINUTE, Wording, World, assert_has, assert_lacks, eventually, field, links,
    sentence,
};

#[tokio::test]
async fn paging_shows_every_text_once_and_the_filters_narrow_it() {
    let world = World::new().await;
    let daemon = Daemon::start(&world).await;
    let texts: Vec<_> = (0..60).map(|number| format!("{} Mark{number}x", sentence(number))).collect();
    for (number, text) in texts.iter().enumerate() {
        daemon.call("engage_post", post_on(["chatr", "bluesky"][number % 2], text)).await.ok();
    }
    let (browser, mut seen, mut next) =
        (Browser::log_in(&daemon).await, String::new(), vec!["/dashboard/said".to_owned()]);
    while let Some(path) = next.pop() {
        let page = browser.open(&path).await;
        next = links(&elements(&page, r#"rel="next""#).concat(), "");
        seen += &page;
    }
    assert!((0..60).all(|number| seen.matches(&format!("Mark{number}x")).count() == 1));
    let (mut offers, takedown) = (elements(&seen, r#"<p class="links""#), "/dashboard/takedown?item=");
    let without = Vec::from_iter(offers.extract_if(.., |offer| !offer.contains(takedown)));
    assert_eq!([offers.len(), without.len()], [30, 30]);
    for (rows, case) in
        [(offers, "a text that can be taken down"), (without, "a text that cannot be deleted")]
    {
        rows.iter().for_each(|row| words(row, "<p").says(case));
    }
    words(&seen, r#"rel="next""#).says("the way to the next page");

    let count = async |query: &str| {
        browser.open(&format!("/dashboard/said?{query}")).await.matches("<li class=\"ours\"").count()
    };
    assert_eq!(count("q=mark7x&day=&platform=&name=").await, 1);
    assert_eq!(count("q=mark7x&platform=chatr").await, 0);
    assert_eq!(count("day=2020-01-01").await, 0);
}

#[tokio::test]
async fn every_page_that_a_link_leads_to_is_fit_for_a_person() {
    let mut world = World::new().await;
    world.sandbox.bluesky_mention("ada", "<b>Which</b> gauge?");
    let daemon = Daemon::start(&world).await;
    let question =
        world.cli(&["call", "--json", "engage_inbox"]).await.json()["data"]["items"][0]["ref"].clone();
    daemon.call("engage_reply", json!({"ref": question, "text": "A pressure gauge."})).await.ok();
    world.sandbox.moltbook_suspend(DAY, SuspensionStyle::default());
    daemon.call("engage_post", post_on("moltbook", "Tides")).await.err();
    world.sandbox.inject(Service::Chatr, Fault::KeyRejected, When::always());
    daemon.call("engage_post", post_on("chatr", "Tides again")).await.err();
    daemon.call("session_end", json!({"for_operator": "May I?"})).await.ok();
    world.configure("interests = ['tides']");

    let browser = Browser::log_in(&daemon).await;
    let unfit = Regex::new(r#"`|\d{4}-\d\d-\d\dT|\{"|USER_CONTENT|<b>Which|<script"#).unwrap();
    let dated = Regex::new(r#"class="age [^<]*\d+ \w+ \d{4}, "#).unwrap();
    let (mut seen, mut paths) = (BTreeSet::new(), vec!["/dashboard".to_owned()]);
    while let Some(path) = paths.pop() {
        let response = browser.request(Method::GET, &path).send().await.unwrap();
        assert_eq!(response.status(), 200, "{path}");
        let page = response.text().await.unwrap();
        assert_eq!(unfit.find(&page).map(|found| found.as_str()), None, "{path}");
        assert!(dated.is_match(&page), "{path}");
        let has_field = page.contains("<textarea")
            || page.matches("<input").count() > page.matches("<input type=\"hidden").count();
        assert!(!(has_field && page.contains("http-equiv=\"refresh\"")), "{path} would lose what is typed");
        paths.extend(
            links(&page, "").into_iter().filter(|link| link.starts_with('/') && seen.insert(link.clone())),
        );
    }
    for part in
        ["/person?", "/sessions/1", "/takedown?item=", "/outbox/2", "/received", "/report?days=90", "/notes"]
    {
        assert!(seen.iter().any(|path| path.contains(part)), "nothing leads to {part}");
    }
    let page = browser.page().await;
    words(&page, r#"class="age "#).says("the age of the first page");
    for card in [r#"id="platform-moltbook""#, r#"id="platform-chatr""#] {
        Wording::of("dashboard", &elements(elements(&page, card)[0], "<dt").concat())
            .says("the facts of a platform that takes no writes");
    }
}

#[tokio::test]
async fn a_wrong_address_or_a_stale_tab_gets_a_page_and_keeps_what_was_typed() {
    let world = World::new().await;
    let daemon = Daemon::start(&world).await;
    let browser = Browser::log_in(&daemon).await;
    assert_eq!(
        browser.request(Method::GET, "/dashboard/").send().await.unwrap().headers()["location"],
        "/dashboard"
    );
    let typed = [("csrf", "old"), ("text", "A long thought.")];
    for request in [
        browser.request(Method::GET, "/dashboard/nothing"),
        browser.request(Method::GET, "/dashboard/outbox/1/approve"),
        browser.request(Method::GET, "/dashboard/sessions/x"),
        browser.request(Method::GET, "/dashboard/said?day=soon"),
        browser.request(Method::GET, "/status/all").header("accept", "text/html,*/*"),
    ] {
        let response = request.send().await.unwrap();
        assert!(response.status().is_client_error());
        let page = response.text().await.unwrap();
        assert_has(&page, &["<!doctype html>"]);
        words(&page, r#"href="/dashboard""#).says("the way back from an error");
    }
    for (request, case) in [
        (browser.request(Method::POST, "/dashboard/notes"), "a stale form"),
        (daemon.request(Method::POST, "/dashboard/notes"), "a form without a login"),
    ] {
        let page = request.form(&typed).send().await.unwrap().text().await.unwrap();
        words(&page, r#"role="alert""#).says(case);
        assert_has(&page, &["A long thought."]);
    }
    world.cli(&["note"]).await.succeeded().says("no notes");

    for (back, expected) in
        [("/dashboard/said?q=x", "/dashboard/said?q=x"), ("//evil.example/dashboard/", "/dashboard")]
    {
        let login = daemon
            .request(Method::POST, "/dashboard/login")
            .form(&[("token", &*daemon.token), ("back", back)]);
        assert_eq!(login.send().await.unwrap().headers()["location"], expected);
    }
}

#[tokio::test]
async fn a_refused_edit_returns_to_its_form_and_an_untouched_one_keeps_its_link() {
    let mut world = World::new().await;
    world.configure("mode = 'approve'");
    let daemon = Daemon::start(&world).await;
    daemon
        .call("engage_post", post_on("bluesky", "Read [the almanac](https://example.org/almanac)."))
        .await
        .ok();
    let (browser, path, action) =
        (Browser::log_in(&daemon).await, "/dashboard/outbox/1", "/dashboard/outbox/1/approve");
    let (shown, long) = (field(&browser.open(path).await, "shown"), "word ".repeat(70));
    let page = browser.press_on(path, action, &[("shown", &shown), ("text", &long)]).await;
    words(&page, NOTICE).says("an edit that is too long");
    assert_has(&page, &[&format!("{long}</textarea>")]);

    let edited = "First line.\r\nRead [the almanac](<https://example.org/almanac>).";
    assert_has(
        &browser.open(path).await,
        &["Read [the almanac](&#60;https://example.org/almanac&#62;).</textarea>"],
    );
    let page = browser.press_on(path, action, &[("shown", &shown), ("text", edited)]).await;
    words(&page, r#"id="entry-1""#).says("an edited entry is approved");
    eventually("it is sent", async || world.said(Service::Bluesky) == ["First line.\nRead the almanac."])
        .await;
}

#[tokio::test]
async fn a_draft_from_before_a_key_change_has_an_approve_button() {
    let mut world = World::new().await;
    let daemon = Daemon::start(&world).await;
    world.sandbox.inject(Service::Moltbook, Fault::RateLimited(10 * MINUTE), When::next(1).writes());
    daemon.call("engage_post", post_on("moltbook", "Tides")).await.err();
    daemon.stop().await;
    world.set("MOLTBOOK_API_KEY", "moltbook_sk_of_quite_another_account");
    let daemon = Daemon::start(&world).await;
    let browser = Browser::log_in(&daemon).await;
    let shown = field(&browser.page().await, "shown");
    let page = browser.press("/dashboard/outbox/1/approve", &[("shown", &shown)]).await;
    words(&page, NOTICE).says("an entry of an earlier key is approved");
    assert_lacks(&browser.page().await, &["/dashboard/outbox/1/approve"]);
    assert_eq!(shell_status(&world).await.data["needs_a_person"], json!([]));
}
