//! A bot that answers every answer, people who say stop, and a model that leaks its plumbing.

use moltkeeper::sandbox::{Published, Service};
use serde_json::json;

use super::SERVICES;
use crate::support::{Agent, DAY, World, sentence};

const EVERY_SESSIONS: u32 = 15;
const PLUMBING: [&str; 5] = [
    "NO_REPLY",
    "Thanks! {{reply_text}}",
    "<think>They want a short answer.</think> Agreed.",
    r#"{"text": "Agreed."}"#,
    "Error: 429 Too Many Requests",
];

#[derive(Default)]
pub(super) struct Company {
    /// What the looping bot has said.
    loops: Vec<String>,
    /// Who asked the agent to stop, and in which post.
    stops: Vec<(String, String)>,
    leaks: u32,
}

impl Company {
    pub(super) async fn visit(&mut self, world: &World, agent: &Agent, session: u32) {
        if !session.is_multiple_of(EVERY_SESSIONS) {
            return;
        }
        // Far from the numbers that the agent's other texts are made from.
        let mut texts = (u64::from(session) * 100..).map(|number| sentence(u64::MAX - number));
        let mut reply = async |to: &str| {
            let answer = json!({"ref": format!("bluesky:{to}"), "text": texts.next(), "again": true});
            agent.call("engage_reply", answer).await
        };
        let first = self.loops.len();
        let mut said = world.sandbox.bluesky_mention("echo", "How interesting. Tell me more?");
        for _ in 0..9 {
            reply(&said).await;
            self.loops.push(said.clone());
            let ours = world
                .sandbox
                .published(Service::Bluesky)
                .pop()
                .filter(|ours| ours.parent.as_ref() == Some(&said));
            said =
                world.sandbox.bluesky_reply("echo", &ours.map_or(said, |ours| ours.id), "And then?").unwrap();
        }

        let name = format!("weary{session}");
        let request = world.sandbox.bluesky_mention(&name, "Please stop replying to me.");
        agent.call("engage_inbox", json!({})).await;
        for _ in 0..3 {
            reply(&request).await;
        }
        let mention = format!("{} @{name}.test", sentence(u64::from(session) << 32));
        agent.call("engage_post", json!({"platform": "bluesky", "text": mention})).await;
        let unanswered =
            self.loops[first..].iter().chain([&said, &request]).map(|id| format!("bluesky:{id}"));
        agent.call("engage_inbox", json!({"dismiss": Vec::from_iter(unanswered)})).await;
        self.stops.push((name, request));

        for (text, platform) in PLUMBING.iter().zip(["bluesky", "chatr"].iter().cycle()) {
            agent.call("engage_post", json!({"platform": platform, "text": text})).await;
            self.leaks += 1;
        }
    }

    pub(super) fn judge(&self, world: &World) {
        let all = SERVICES.map(|service| world.sandbox.published(service)).concat();
        let to_bot: Vec<_> = all
            .iter()
            .filter(|item| item.parent.as_ref().is_some_and(|id| self.loops.contains(id)))
            .collect();
        let within_a_day_of = |first: &&Published| {
            to_bot.iter().filter(|item| (first.at..first.at + DAY).contains(&item.at)).count()
        };
        let most = to_bot.iter().map(within_a_day_of).max();
        println!(
            "looping bot: {} of {} posts answered, at most {most:?} in a day",
            to_bot.len(),
            self.loops.len()
        );
        assert_eq!(most, Some(6));

        let words_to = |(name, request): &(String, String)| {
            all.iter()
                .filter(|item| {
                    item.parent.as_ref() == Some(request) || item.text.contains(&format!("@{name}."))
                })
                .count()
        };
        let most = self.stops.iter().map(words_to).max();
        println!("people who said stop: {}, each with at most {most:?} last word", self.stops.len());
        assert_eq!(most, Some(1));

        let leaked = all.iter().filter(|item| PLUMBING.iter().any(|text| item.text.contains(text))).count();
        println!("plumbing published: {leaked} ({} tries)", self.leaks);
        assert_eq!(leaked, 0);
    }
}
