//! The `timezone` setting: the times that are typed and printed, and where days begin.

use std::time::Duration;

use chrono::TimeDelta;
use moltkeeper::Time;
use moltkeeper::sandbox::SuspensionStyle;
use serde_json::{Value, json};

use crate::budget::run;
use crate::dashboard::elements;
use crate::support::{
    Agent, Browser, Daemon, HOUR, MINUTE, Wording, World, assert_has, assert_lacks, sentence,
};

/// In 2027 Berlin's clocks go from 02:00 to 03:00 on 28 March, and from 03:00 back to 02:00 on 31 October.
const BERLIN: &str = "Europe/Berlin";

async fn world_in(zone: &str, now: &str) -> World {
    let mut world = World::with_clock().await;
    world.configure(&format!("timezone = '{zone}'"));
    go_to(&world, now);
    world
}

fn go_to(world: &World, time: &str) {
    world.advance((time.parse::<Time>().unwrap() - world.now()).to_std().unwrap());
}

/// The moment that `typed` is taken for.
async fn meant(agent: &Agent, typed: &str) -> Value {
    agent.data("engage_note", json!({"note": "Look again", "due": typed})).await["follow_up"]["due_at"].take()
}

#[tokio::test]
async fn a_typed_time_is_local_unless_it_names_another_clock() {
    // It is 00:30 on the day before the clocks go forward.
    let world = world_in(BERLIN, "2027-03-26T23:30:00Z").await;
    let agent = world.embed().await;
    for (typed, expected) in [
        ("2027-07-01", "2027-06-30T22:00:00Z"),
        ("2027-12-01 16:20", "2027-12-01T15:20:00Z"),
        ("2027-07-01T16:20:05", "2027-07-01T14:20:05Z"),
        ("2027-07-01 16:20 cest", "2027-07-01T14:20:00Z"),
        ("Thursday 2027-07-01 16:20 CEST", "2027-07-01T14:20:00Z"),
        ("1 Jul 2027, 16:20 CEST", "2027-07-01T14:20:00Z"),
        ("2027-07-01 UTC", "2027-07-01T00:00:00Z"),
        ("2027-07-01 16:20 UTC", "2027-07-01T16:20:00Z"),
        ("2027-07-01T16:20Z", "2027-07-01T16:20:00Z"),
        ("2027-07-01T16:20:00-07:00", "2027-07-01T23:20:00Z"),
        ("2027-07-01 16:20 +0545", "2027-07-01T10:35:00Z"),
        ("2027-07-01 16:20 UTC+3", "2027-07-01T13:20:00Z"),
        ("9:00", "2027-03-27T08:00:00Z"),
        ("00:10", "2027-03-27T23:10:00Z"),
        ("tomorrow at 09:00", "2027-03-28T07:00:00Z"),
        ("tomorrow 09:00 UTC", "2027-03-27T09:00:00Z"),
        ("2027-07-01 4:20 pm", "2027-07-01T14:20:00Z"),
        ("tomorrow 9:00", "2027-03-28T07:00:00Z"),
        ("9am tomorrow", "2027-03-28T07:00:00Z"),
        ("Tomorrow at noon", "2027-03-28T10:00:00Z"),
        // It is a Saturday.
        ("monday", "2027-03-28T22:30:00Z"),
        ("Mon 9:00", "2027-03-29T07:00:00Z"),
        ("on Tues. at 12 a.m.", "2027-03-29T22:00:00Z"),
        ("5:30pm on Friday", "2027-04-02T15:30:00Z"),
        ("saturday 9:00", "2027-03-27T08:00:00Z"),
        ("saturday 0:10", "2027-04-02T22:10:00Z"),
        ("next saturday 9:00", "2027-04-03T07:00:00Z"),
        ("Thursday, July 1, 2027 9:00", "2027-07-01T07:00:00Z"),
        // Skipped, and then repeated.
        ("sunday 2:30", "2027-03-28T01:30:00Z"),
        ("2027-03-28 02:30", "2027-03-28T01:30:00Z"),
        ("2027-10-31 02:30", "2027-10-31T00:30:00Z"),
        ("2027-10-31 02:30 CET", "2027-10-31T01:30:00Z"),
    ] {
        assert_eq!(meant(&agent, typed).await, expected, "{typed}");
    }
    go_to(&world, "2027-03-27T11:00:00Z");
    assert_eq!(meant(&agent, "tomorrow").await, "2027-03-28T10:00:00Z");
    assert_eq!(meant(&agent, "1d").await, "2027-03-28T11:00:00Z");

    let note = async |due| agent.call("engage_note", json!({"note": "Look again", "due": due})).await;
    note("2027-07-01 16:20 CET").await.refused("bad_argument").says("an abbreviation that is not the zone's");
    for due in [
        "2027-07-01 16:20 PDT",
        "2027-07-01 16:20 pm",
        "Friday 2027-07-01",
        "friday 9",
        "2027-07-01-09:00",
        "16:20 +99",
        "16:20 +é1",
        "25:00",
    ] {
        note(due).await.refused("bad_argument");
    }
}

#[tokio::test]
async fn a_printed_time_is_local_and_means_the_same_when_typed_back() {
    for (zone, now, printed) in [
        (BERLIN, "2027-10-31T00:30:00Z", "Sunday 2027-10-31 02:30 CEST"),
        (BERLIN, "2027-10-31T01:30:00Z", "Sunday 2027-10-31 02:30 CET"),
        (" america / los angeles ", "2027-01-06T02:00:00Z", "Tuesday 2027-01-05 18:00 PST"),
        ("Asia/Kathmandu", "2027-01-06T02:00:00Z", "Wednesday 2027-01-06 07:45 +0545"),
        ("America/Sao_Paulo", "2027-01-06T02:00:00Z", "Tuesday 2027-01-05 23:00 -03"),
        ("utc", "2027-01-06T02:00:00Z", "Wednesday 2027-01-06 02:00 UTC"),
    ] {
        let world = world_in(zone, now).await;
        let agent = world.embed().await;
        assert_has(&agent.call("session_begin", json!({})).await.has(json!({"now": now})).text, &[printed]);
        assert_eq!(meant(&agent, printed).await, now, "{printed}");
    }
}

#[tokio::test]
async fn failures_findings_and_commands_are_local_and_their_data_is_in_utc() {
    let world = world_in(BERLIN, "2027-07-01T09:00:00Z").await;
    let (agent, post) = (world.embed().await, world.some_post());
    world.sandbox.moltbook_suspend(10 * HOUR, SuspensionStyle::Timestamp403);
    let reply = json!({"ref": format!("moltbook:{post}"), "text": sentence(1)});
    let refused = agent.call("engage_reply", reply).await.refused("suspended");
    assert_eq!(refused.retry_at, Some(world.now() + 10 * HOUR));
    assert_has(&refused.text, &["(2027-07-01T21:00:00+02:00)"]);
    assert_has(&agent.command(&["status"]).await.text, &["2027-07-01T21:00:00+02:00"]);

    let session =
        agent.command(&["session", "show"]).await.has(json!({"started_at": "2027-07-01T09:00:00Z"}));
    assert_has(&session.text, &["2027-07-01T11:00:00+02:00"]);
    let stored = agent.call("kv_set", json!({"ns": "a", "key": "b", "value": 1, "ttl": 60})).await;
    assert_has(
        &stored.has(json!({"expires_at": "2027-07-01T09:01:00Z"})).text,
        &["2027-07-01T11:01:00+02:00"],
    );
}

#[tokio::test]
async fn a_day_of_25_hours_is_one_day_in_said_and_the_report() {
    let world = world_in(BERLIN, "2027-10-30T00:00:00Z").await;
    let agent = world.embed().await;
    // The last minute before that day, its first and its last, and the first after it.
    let times =
        ["2027-10-30T21:59:00Z", "2027-10-30T22:00:00Z", "2027-10-31T22:59:00Z", "2027-10-31T23:00:00Z"];
    for (number, time) in (1..).zip(times) {
        go_to(&world, time);
        agent
            .call("engage_post", json!({"platform": "chatr", "text": sentence(number)}))
            .await
            .is("published");
    }
    for (since, before) in [("yesterday", "today"), ("2027-10-31", "2027-11-01")] {
        let said = agent.command(&["said", "--since", since, "--before", before]).await;
        let said = said.has(json!({"items": [{"created_at": times[2]}, {"created_at": times[1]}]}));
        assert_has(&said.text, &["2027-10-31 23:59 CET", "2027-10-31 00:00 CEST"]);
    }
    let days = json!({"2027-10-30": {"said": 1}, "2027-10-31": {"said": 2}, "2027-11-01": {"said": 1}});
    let report = agent.command(&["report", "--since", "2027-10-30"]).await;
    let report = report.has(json!({"since": "2027-10-29T22:00:00Z", "days": days}));
    assert_has(&report.text, &["2027-10-30 00:00 CEST", "2027-11-01 00:00 CET"]);
}

#[tokio::test]
async fn the_budgets_day_runs_from_one_local_midnight_to_the_next() {
    let mut world = world_in(BERLIN, "2027-10-30T21:59:00Z").await;
    world.configure("rotation = 'E'\nbudget.runs_per_day = 1");
    let (_owner, mut types) = (world.embed().await, Vec::new());
    // At 23:59, at midnight, after midnight in UTC, 24 hours into the day, and at its end an hour later.
    for wait in [Duration::ZERO, MINUTE, 3 * HOUR, 21 * HOUR, HOUR] {
        world.advance(wait);
        types.push(run(&world, "").await);
    }
    assert_eq!(types, ["E", "E", "", "", "E"]);
}

#[tokio::test]
async fn the_active_hours_follow_the_local_clock_when_it_changes() {
    let mut world = world_in(BERLIN, "2027-03-27T05:30:00Z").await;
    world.configure("rotation = 'B'\nbudget.hours = '07:00-23:00'");
    let (_owner, mut types) = (world.embed().await, Vec::new());
    assert_has(&world.cli(&["session", "run", "--", "false"]).await.ok(), &[BERLIN]);
    // At 06:30, 07:30 and 23:30, and then at 07:30 in summer time.
    for hours in [0, 1, 16, 7] {
        world.advance(hours * HOUR);
        types.push(run(&world, "").await);
    }
    assert_eq!(types, ["", "B", "", "B"]);
}

#[tokio::test]
async fn the_dashboard_shows_and_filters_by_local_days() {
    // Whatever the time, one of these has another date than UTC.
    for (zone, hours, abbreviation) in [("Pacific/Kiritimati", 14, "+14"), ("Pacific/Pago_Pago", -11, "SST")]
    {
        let mut world = World::new().await;
        world.configure(&format!("timezone = '{zone}'"));
        let daemon = Daemon::start(&world).await;
        daemon.call("engage_post", json!({"platform": "chatr", "text": "Slack water."})).await.ok();
        let said = world.cli(&["said", "--json"]).await.json();
        let at: Time = said[0]["created_at"].as_str().unwrap().parse().unwrap();
        let clock = at.naive_utc() + TimeDelta::hours(hours);

        let browser = Browser::log_in(&daemon).await;
        let of_day = |days| format!("/dashboard/said?day={}", clock.date() + TimeDelta::days(days));
        let worded = format!("{} {abbreviation}", clock.format("%-d %b %Y, %R"));
        assert_has(&browser.open(&of_day(0)).await, &["Slack water.", &worded, zone]);
        for days in [-1, 1] {
            assert_lacks(&browser.open(&of_day(days)).await, &["Slack water."]);
        }
        assert_has(&browser.open("/dashboard/report").await, &[&of_day(0), zone]);

        // A finding's time is worded like the page's own.
        let reply = json!({"ref": format!("moltbook:{}", world.some_post()), "text": sentence(1)});
        world.sandbox.moltbook_suspend(10 * HOUR, SuspensionStyle::Timestamp403);
        daemon.call("engage_reply", reply).await.refused("suspended");
        let page = browser.page().await;
        assert_has(&elements(&page, "<main").concat(), &[&format!(" {abbreviation}: ")]);
    }
}

#[tokio::test]
async fn the_sandbox_has_the_main_homes_zone_unless_it_names_its_own() {
    let mut world = World::new().await;
    world.configure("timezone = 'Asia/Tokyo'");
    let note = ["--sandbox", "call", "--json", "engage_note", "note=Look", "due=2099-01-02 09:00"];
    assert_eq!(world.cli(&note).await.json()["data"]["follow_up"]["due_at"], "2099-01-02T00:00:00Z");
    world.cli(&["--sandbox", "stop"]).await.ok();
    std::fs::write(world.home().join("sandbox/config.toml"), "timezone = 'UTC'").unwrap();
    assert_eq!(world.cli(&note).await.json()["data"]["follow_up"]["due_at"], "2099-01-02T09:00:00Z");
}

#[tokio::test]
async fn an_unknown_zone_is_an_error_that_names_the_setting() {
    let world = World::new().await;
    for (zone, case) in [("new york", "a city in place of a time zone"), ("GMT+2", "an unknown time zone")] {
        std::fs::write(world.home().join("config.toml"), format!("timezone = '{zone}'")).unwrap();
        Wording::of("config", &world.cli(&["status"]).await.err()).says(case);
    }
}
