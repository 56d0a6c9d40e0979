//! `agent_fetch_knowledge` and `agent_exchange_knowledge`.

use std::fmt::Write;

use moltkeeper_actors::{Answer, Ctx, Effect, Result, Tool};
use moltkeeper_platforms::Untrusted;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::pattern::MAX_NAME_CHARS;
use super::peer::{Exchanged, MAX_LISTED, Peer, Received};
use super::quarantine::{MAX_PER_SENDER, MAX_QUARANTINED};
use crate::render::{View, tool, warnings};

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        tool(
            "agent_fetch_knowledge",
            // Even a fetch counts as sending, because the model writes the URL and can put any words in it.
            Effect::SendsElsewhere,
            "Fetch another agent's patterns into quarantine.",
            fetch,
        )
        .idempotent(),
        tool(
            "agent_exchange_knowledge",
            Effect::SendsElsewhere,
            "Send another agent your patterns, and take theirs into quarantine.",
            exchange,
        )
        .idempotent(),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Address {
    /// Its base URL
    agent_url: String,
}

async fn fetch(ctx: Ctx, view: View, Address { agent_url }: Address) -> Result<Answer> {
    match Peer::at(&ctx, &agent_url)?.fetch().await? {
        Some(received) => view.answer(received.text(), &received),
        None => {
            let text = "Dry run: the address passed every check, and nothing was fetched.";
            view.answer(text.into(), &json!({"status": "dry_run"}))
        }
    }
}

async fn exchange(ctx: Ctx, view: View, Address { agent_url }: Address) -> Result<Answer> {
    let exchanged = Peer::at(&ctx, &agent_url)?.exchange().await?;
    view.answer(exchanged.text(&view), &exchanged)
}

impl Exchanged {
    fn text(&self, view: &View) -> String {
        let (unsent, warnings) = (self.unsent, warnings::appended(&self.warnings));
        let Some(received) = &self.received else {
            return format!("Dry run: nothing was sent or received. Patterns to offer: {unsent}.{warnings}");
        };
        let mut text = format!("Sent {}, of which the peer says it took {}.\n", self.sent, self.taken);
        if let Some(failure) = &self.stopped_by {
            let _ =
                writeln!(text, "Stopped with {unsent} unsent: {}", failure.describe(view.now(), view.zone()));
        }
        text + &received.text() + &warnings
    }
}

impl Received {
    fn text(&self) -> String {
        let Self { name, listed, malformed, unread, intake } = self;
        let peer = Untrusted::new(name.raw());
        let peer = if peer.is_blank() { String::new() } else { format!(" {}", peer.line(MAX_NAME_CHARS)) };
        let mut text = format!("The peer{peer} lists {listed}: {} new", intake.added.len());
        let no_room =
            format!("without room (quarantine holds {MAX_PER_SENDER} a peer, {MAX_QUARANTINED} in all)");
        let others = [
            (intake.known, "known or unwanted".into()),
            (*malformed, "malformed or too long".into()),
            (*unread, format!("unread past the first {MAX_LISTED}")),
            (intake.no_room, no_room),
        ];
        for (count, what) in others.into_iter().filter(|(count, _)| *count > 0) {
            let _ = write!(text, ", {count} {what}");
        }
        text.push('.');
        if let Some(first) = intake.added.first() {
            text += &format!(
                " The new ones, from {first} on, are in quarantine: knowledge_read format=quarantine."
            );
        }
        text
    }
}
