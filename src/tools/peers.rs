//! `agent_fetch_knowledge` and `agent_exchange_knowledge`.

use std::fmt::Write;

use moltkeeper_actors::{Ctx, Effect, Result, Tool};
use moltkeeper_platforms::Untrusted;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::services::knowledge::pattern::MAX_NAME_CHARS;
use crate::services::knowledge::peer::{MAX_LISTED, Peer, Received};
use crate::services::knowledge::quarantine::{MAX_PER_SENDER, MAX_QUARANTINED};
use crate::services::knowledge::view;

pub(super) fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "agent_fetch_knowledge",
            Effect::FetchesRemote,
            "Fetch another agent's patterns into quarantine.",
            fetch,
        )
        .idempotent(),
        Tool::new(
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

async fn fetch(ctx: Ctx, Address { agent_url }: Address) -> Result<String> {
    Ok(describe(&Peer::at(&ctx, &agent_url)?.fetch().await?))
}

async fn exchange(ctx: Ctx, Address { agent_url }: Address) -> Result<String> {
    let outcome = Peer::at(&ctx, &agent_url)?.exchange().await?;
    let (unsent, warnings) = (outcome.unsent, view::warnings(&outcome.warnings));
    let Some(received) = &outcome.received else {
        return Ok(format!("Dry run: nothing was sent or received. Patterns to offer: {unsent}.{warnings}"));
    };
    let mut text = format!("Sent {}, of which the peer says it took {}.\n", outcome.sent, outcome.taken);
    if let Some(failure) = &outcome.stopped_by {
        let _ = writeln!(text, "Stopped with {unsent} unsent: {}", failure.describe(ctx.now()));
    }
    Ok(text + &describe(received) + &warnings)
}

fn describe(Received { name, listed, malformed, intake }: &Received) -> String {
    let peer = Untrusted::new(name.raw());
    let peer = if peer.is_blank() { String::new() } else { format!(" {}", peer.line(MAX_NAME_CHARS)) };
    let mut text = format!("The peer{peer} lists {listed}: {} new", intake.added.len());
    let others = [
        (intake.known, "known or unwanted".into()),
        (*malformed, "malformed or too long".into()),
        (listed.saturating_sub(MAX_LISTED), format!("unread past the first {MAX_LISTED}")),
        (
            intake.no_room,
            format!("without room (quarantine holds {MAX_PER_SENDER} a peer, {MAX_QUARANTINED} in all)"),
        ),
    ];
    for (count, what) in others.into_iter().filter(|(count, _)| *count > 0) {
        let _ = write!(text, ", {count} {what}");
    }
    text.push('.');
    if let Some(first) = intake.added.first() {
        let _ = write!(
            text,
            " The new ones, from {first} on, are in quarantine: knowledge_read format=quarantine."
        );
    }
    text
}
