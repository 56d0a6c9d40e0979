//! Steering from Telegram: `serve` against a stand-in for the Bot API.

mod announcements;
mod drafts;
mod orders;
mod private_words;
mod trouble;

use serde_json::{Value, json};

use crate::support::telegram::{Message, Telegram};
use crate::support::{Daemon, Wording, World, eventually};

/// A daemon that holds every write for approval, and its chat.
struct Steered {
    daemon: Daemon,
    telegram: Telegram,
    world: World,
}

impl Steered {
    async fn start() -> Self {
        Self::in_world(World::new().await).await
    }

    async fn in_world(mut world: World) -> Self {
        world.configure("mode = 'approve'");
        let telegram = Telegram::paired_with(&mut world).await;
        Self { daemon: Daemon::start(&world).await, telegram, world }
    }

    async fn restart(self) -> Self {
        let Self { daemon, telegram, world } = self;
        daemon.stop().await;
        Self { daemon: Daemon::start(&world).await, telegram, world }
    }

    async fn post(&self, text: &str) {
        self.daemon.call("engage_post", json!({"platform": "bluesky", "text": text})).await.ok();
    }

    /// Has the agent post `text`, and returns the message with its draft.
    async fn draft(&self, text: &str) -> Message {
        self.post(text).await;
        self.saying(text).await
    }

    async fn saying(&self, words: &str) -> Message {
        self.telegram.message(|message| message.text.contains(words)).await
    }

    /// Sends `text`, and returns the answer.
    async fn ask(&self, text: &str) -> Message {
        self.telegram.answer_to(self.telegram.say(text)).await
    }

    async fn loses_its_buttons(&self, message: &Message) {
        self.telegram.message(|now| now.id == message.id && now.buttons().is_empty()).await;
    }

    fn count(&self, words: &str) -> usize {
        self.telegram.messages().iter().filter(|message| message.text.contains(words)).count()
    }

    async fn status(&self) -> Value {
        self.world.cli(&["status", "--json"]).await.json()
    }

    /// The text of every task.
    async fn tasks(&self) -> Vec<Value> {
        let listing = self.world.cli(&["tell", "--json"]).await.json();
        listing["tasks"].as_array().unwrap().iter().map(|task| task["text"].clone()).collect()
    }

    /// Whether the verdict has a finding of `kind` among those of `sort`.
    async fn finds(&self, sort: &str, kind: &str) -> bool {
        self.status().await[sort].as_array().unwrap().iter().any(|finding| finding["kind"] == kind)
    }

    async fn comes_to_find(&self, sort: &str, kind: &str, is_found: bool) {
        eventually(kind, async || self.finds(sort, kind).await == is_found).await;
    }
}

fn wording(message: &Message) -> Wording {
    Wording::of("telegram", &message.text)
}
