//! A platform's answer is refused, or read in memory that is in proportion to its size.

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::json;

use crate::support::World;

fn page(list: &str, element: impl Fn(usize) -> String, count: usize) -> Fault {
    let elements: Vec<String> = (0..count).map(element).collect();
    Fault::Canned { status: 200, body: format!(r#"{{"success":true,"{list}":[{}]}}"#, elements.join(",")) }
}

fn comment(number: usize, length: usize) -> String {
    let (id, content) = (format!("c{number}"), "tide ".repeat(length / 5));
    json!({"id": id, "content": content, "author": {"name": format!("bot{number}")}, "replies": []})
        .to_string()
}

#[tokio::test]
async fn an_answer_of_countless_tiny_values_is_refused_on_every_platform() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    for (service, platform, list) in [
        (Service::Moltbook, "moltbook", "posts"),
        (Service::Chatr, "chatr", "messages"),
        (Service::Bluesky, "bluesky", "feed"),
    ] {
        agent.ok("engage_feed", json!({"platform": platform})).await;
        for (element, case) in [
            ("0", "too many values"),
            ("{}", "too many empty objects"),
            ("[[[[]]]]", "too many nested lists"),
        ] {
            world.sandbox.inject(service, page(list, |_| element.into(), 30_000), When::next(1));
            let refusal = agent.call("engage_feed", json!({"platform": platform})).await.refused("too_large");
            refusal.wording().hiding(platform, "platform").says(case);
        }
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_comments_page_of_8_mb_costs_the_owner_less_than_ten_times_that() {
    let pages = [
        ("zeros", page("comments", |_| "0".into(), 4_000_000), false),
        ("110,000 comments", page("comments", |number| comment(number, 0), 110_000), false),
        ("19,000 comments", page("comments", |number| comment(number, 340), 19_000), true),
        ("100 comments", page("comments", |number| comment(number, 80_000), 100), true),
    ];
    for (name, page, is_read) in pages {
        let world = World::new().await;
        let (agent, thread) =
            (world.stdio().await, json!({"ref": format!("moltbook:{}", world.some_post())}));
        agent.ok("engage_thread", thread.clone()).await;
        let pid = world.cli(&["status", "--json"]).await.json()["owner"]["pid"].clone();
        let peak_kib = || -> usize {
            let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
            status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap()
        };
        let before = peak_kib();
        world.sandbox.inject(Service::Moltbook, page, When::next(1).path("comments"));
        let answer = agent.call("engage_thread", thread).await;
        println!("{name}: the peak went from {before} to {} KiB", peak_kib());
        if is_read {
            answer.succeeded();
        } else {
            answer.refused("too_large");
        }
        assert!(peak_kib() - before < 80_000_000 / 1_024, "{name}");
    }
}
