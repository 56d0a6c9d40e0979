//! Whatever has happened, the inbox lists what a plain scan of the stored records gives, in the documented order.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use fastrand::Rng;
use moltkeeper::Time;
use serde_json::{Value, json};

use super::refs;
use crate::support::{Agent, MINUTE, World, sentence};

const PEOPLE: [&str; 5] = ["ada.test", "bo.test", "cy.test", "di.test", "ed.test"];
const PAGE: usize = 7;
/// How many items an author gets on such a page before the others of their group.
const SHARE: usize = 2;
const STEPS: u64 = 50;

/// Every item, read a few at a time, and their total. If a later page's fetch brings more, it starts again.
async fn every_page(agent: &Agent) -> (Vec<Value>, Value) {
    let (mut items, mut offset, mut total) = (Vec::new(), json!(0), Value::Null);
    while !offset.is_null() {
        let page =
            agent.data("engage_inbox", json!({"platform": "bluesky", "limit": PAGE, "offset": offset})).await;
        if offset != 0 && page["total"] != total {
            (items, offset) = (Vec::new(), json!(0));
            continue;
        }
        items.extend(page["items"].as_array().unwrap().iter().cloned());
        (offset, total) = (page["next_offset"].clone(), page["total"].clone());
    }
    (items, total)
}

/// The refs of the stored items in the order of their pages, and their ranks. Whether one can be answered is taken from its entry in `listed`,
/// for which the rules of conduct are asked afresh.
async fn by_plain_scan(
    world: &World,
    agent: &Agent,
    hidden: &BTreeSet<&str>,
    listed: &[Value],
) -> (Vec<String>, Vec<String>) {
    let path = world.folder().join("scan.jsonl");
    drop(std::fs::remove_file(&path));
    agent.command(&["export", path.to_str().unwrap()]).await.ok();
    let backup = std::fs::read_to_string(path).unwrap();
    let rows: Vec<Value> = backup.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let table =
        |name: &'static str| rows.iter().filter(move |row| row["table"] == name).map(|row| &row["value"]);

    let mut order = Vec::new();
    for item in table("inbox").filter(|item| !hidden.contains(item["author"][0].as_str().unwrap())) {
        let item_ref = format!("bluesky:{}", item["locator"].as_str().unwrap());
        let shown = listed.iter().find(|shown| shown["ref"] == item_ref).unwrap_or(&Value::Null);
        let is_refused = !shown["restraint"].is_null() && shown["restraint"]["last_word_left"] != true;
        let ended_well = |told: &Value| {
            table("session").any(|one| one["number"] == told["session"] && one["ending"] == "success")
        };
        let was_left = item["shown_in"].as_array().is_some_and(|told| told.iter().any(ended_well));
        let author = table("author").find(|author| author["name"] == item["author"]).unwrap();
        let earned = &author["earned"];
        let is_dismissed = author["dismissals"].as_u64() >= Some(2) && earned["writes"] == 0;
        let exchanges = earned["writes"].as_f64().unwrap().min(earned["replies"].as_f64().unwrap());
        let trust = (50.0 * exchanges / (exchanges + 3.0)).round() as i64;
        let at: Time = item["at"].as_str().unwrap().parse().unwrap();
        let freshness = [24, 72].map(|hours| if (world.now() - at).num_hours() < hours { 10 } else { 0 });
        let points = trust * 3 / 10 + freshness.iter().sum::<i64>();
        let is_canned = !item["assessment"]["canned"].is_null();
        let group = (is_dismissed, is_canned, is_refused || !shown["reply_entry"].is_null(), was_left);
        order.push((group, Reverse(points), at, item_ref, item["author"].to_string()));
    }
    let mut pages = Vec::new();
    while !order.is_empty() {
        order.sort();
        let mut counts = HashMap::<String, usize>::new();
        let mut turns = Vec::new();
        for rank in order {
            let count = counts.entry(rank.4.clone()).or_default();
            *count += 1;
            turns.push((rank.0, SHARE.max(*count), rank));
        }
        turns.sort();
        order = turns.into_iter().map(|(.., rank)| rank).collect();
        pages.extend(order.drain(..PAGE.min(order.len())));
    }
    pages.into_iter().map(|rank| (rank.3.clone(), format!("{rank:?}"))).unzip()
}

async fn play(seed: u64) {
    let (mut world, mut random) = (World::with_clock().await, Rng::with_seed(seed));
    world.configure("conduct.daily_replies_per_person = 2");
    let (agent, mut hidden, mut open) = (world.embed().await, BTreeSet::new(), Vec::<String>::new());
    for step in 0..STEPS {
        let (person, item) = (random.choice(PEOPLE).unwrap(), random.choice(&open));
        let mention = |text: &str| drop(world.sandbox.bluesky_mention(person, text));
        // Some of these are refused, which has to leave the order right too.
        match random.usize(..16) {
            0..3 => (0..3).for_each(|number| mention(&sentence(3 * step + number))),
            3 => (0..3).for_each(|_| mention("Come and see what we have built, there is room for everyone.")),
            4 => mention("Leave me alone."),
            5..8 => {
                drop(agent.call("engage_reply", json!({"ref": item, "text": sentence(200 + step)})).await)
            }
            8 | 9 => drop(agent.call("engage_inbox", json!({"dismiss": [item]})).await),
            10 => drop(agent.ok("session_end", json!({"summary": "Done."})).await),
            11 | 12 => world.advance(random.u32(..30 * 60) * MINUTE),
            13 | 14 if hidden.remove(person) => {
                drop(agent.command(&["blocklist", "remove", person]).await.ok())
            }
            13 => {
                agent.command(&["blocklist", "add", person]).await.ok();
                hidden.insert(person);
            }
            14 => drop(agent.call("session_begin", json!({})).await),
            _ => drop(agent.command(&["forget", person]).await),
        }
        let (listed, total) = every_page(&agent).await;
        let ranks;
        (open, ranks) = by_plain_scan(&world, &agent, &hidden, &listed).await;
        assert_eq!(refs(&json!({"items": listed})), open, "seed {seed}, step {step}, ranks {ranks:#?}");
        assert_eq!(total, open.len(), "seed {seed}, step {step}");
    }
}

#[tokio::test]
async fn the_order_and_the_total_agree_with_a_plain_scan_after_every_step() {
    for seed in 1..=3 {
        play(seed).await;
    }
}
