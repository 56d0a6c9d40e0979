//! The dashboard's pages with a year of data.

use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};

use crate::rig::{Rig, backup, text, timed};
use crate::{median, report};

/// Each day brings 15 real and 25 canned comments, and the agent answers the real ones and posts five times.
const TEXTS_A_DAY: u64 = 60;
const TEXTS: u64 = 365 * TEXTS_A_DAY;
/// One session every 20 minutes, for the 100 days that sessions are kept.
const SESSIONS: u64 = 100 * 72;
/// Comments that nobody has dismissed for three months.
const WAITING: u64 = 90 * 25;

fn a_year() -> String {
    let mut rows = Vec::new();
    let mut put = |table: &str, key: &[String], value: Value| {
        rows.push(json!({"table": table, "key": key, "value": value}).to_string());
    };
    let (key, id) = (|number: u64| format!("{number:020}"), |number: u64| format!("{number:036}"));
    let (mut entries, mut waiting) = (0, WAITING);
    for number in (1..=TEXTS).rev() {
        let minutes = 24 * (TEXTS - number);
        let (at, session) =
            (Utc::now() - TimeDelta::minutes(minutes as i64), (SESSIONS * 4).saturating_sub(minutes / 20));
        let (ours, canned) = (number % 3 == 0, matches!(number % 12, 1 | 4 | 7 | 10 | 11));
        let (locator, person) =
            (format!("{}#{}", id(number / 12), id(number)), format!("author{}", number / 3 % 300));
        let past = json!({
            "platform": "moltbook", "locator": locator, "ours": ours, "person": person, "text": text(number), "at": at,
            "parent": id(number - 1), "answers": ours.then_some(number - 1), "session": session, "canned": canned,
        });
        put("history", &[key(number)], past);
        put("history.session", &[key(session), key(number)], Value::Null);
        if ours && number > TEXTS - 90 * TEXTS_A_DAY {
            entries = entries.max(number);
            put(
                "own",
                &["moltbook".into(), id(number)],
                json!({"entry": number, "at": at, "history": number}),
            );
            let entry = json!({
                "id": number, "platform": "moltbook", "action": {"do": "reply", "to": locator, "text": text(number)},
                "stage": {"stage": "published", "existed": false}, "created_at": at, "changed_at": at, "lifetime": "1d",
                "attempts": 1, "in_doubt": false, "challenged": false, "in_forum": true, "locator": locator,
            });
            put("journal", &[key(number)], entry);
        }
        if canned && waiting > 0 {
            waiting -= 1;
            let item = json!({
                "locator": locator, "author": person, "text": text(number), "directness": "comment", "at": at,
                "history": number,
            });
            put("inbox", &["moltbook".into(), id(number)], item);
        }
    }
    for age in 0..SESSIONS {
        let (number, at) = (SESSIONS * 4 - age, Utc::now() - TimeDelta::minutes(20 * age as i64));
        let session = json!({
            "number": number, "kind": "E", "seat": {"run": number}, "started_at": at, "active_at": at, "ended_at": at,
            "ending": "success", "calls": 4, "shown_bytes": 3_000, "summary": text(age),
            "api": {"moltbook": {"requests": 6, "errors": 0}, "bluesky": {"requests": 2, "errors": 0}},
        });
        put("session", &[key(number)], session);
    }
    for (counter, last) in [("history", TEXTS), ("session", SESSIONS * 4), ("journal", entries)] {
        put("counter", &[counter.into()], json!(last));
    }
    put("history.begun", &[], json!(u64::MAX));
    backup(&json!({"moltkeeper_backup": 1, "store_format": 2}).to_string(), &rows)
}

pub(crate) fn with_a_year() {
    let rig = Rig::new();
    let path = rig.path("year.jsonl");
    std::fs::write(&path, a_year()).unwrap();
    rig.command(&["import", path.to_str().unwrap()]);
    while rig.command(&["said", "--limit", "1"]).contains("being indexed") {}

    let daemon = rig.serve();

    let day = (Utc::now() - TimeDelta::days(200)).date_naive();
    let pages = [
        String::new(),
        "/said".into(),
        "/said?after=300".into(),
        "/said?q=w1+w2".into(),
        format!("/said?day={day}&platform=moltbook"),
        "/person?platform=moltbook&name=author7".into(),
        "/inbox".into(),
        "/received".into(),
        format!("/sessions?after={}", SESSIONS * 3 + 100),
        format!("/sessions/{}", SESSIONS * 4),
        "/report".into(),
        "/report?days=90".into(),
    ];
    for page in pages {
        let get = || {
            let answer = daemon.get(&format!("/dashboard{page}"));
            assert!(!answer.contains("Nothing matches"), "{page}: {answer}");
        };
        report(
            &format!("/dashboard{page}"),
            median((0..15).map(|_| timed(get)).collect()),
            "ms",
            Some(100.0),
        );
    }
}
